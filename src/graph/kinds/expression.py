"""A sentence as it was written, before its kinds and parameters are filled in.

A Graph holds its definitions in this form. Places are outside equality, the hash and JSON.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ..diagnostics import Span

Place = Annotated[SkipJsonSchema[Span], Field(exclude=True)]
_NOWHERE: Any = field(default=Span(), compare=False, repr=False)


@dataclass(frozen=True)
class Number:
    value: float
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Name:
    text: Annotated[str, Field(pattern=r"^\S+$")]
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Arithmetic:
    """Operands of equal precedence, worked left to right; an operator stands between each two."""

    operands: Annotated[tuple[Value, ...], Field(min_length=2)]
    operators: Annotated[str, Field(pattern=r"^([+-]+|[*/]+)$")]
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Size:
    rows: int
    columns: int
    span: Place = _NOWHERE


@dataclass(frozen=True)
class All:
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Setting:
    key: Name
    value: Value | Size


@dataclass(frozen=True)
class Term:
    """A word, kind or named sentence, with what follows it."""

    name: Name
    items: tuple[Value | Setting | All | Operand, ...] = ()
    """An Operand is a sentence in parentheses, given as an argument."""


@dataclass(frozen=True)
class Move:
    """An offset, or another form that takes the operand so far. ``not`` is written before it."""

    kind: MoveKind
    values: Annotated[tuple[Value, ...], Field(max_length=2)] = ()
    span: Place = _NOWHERE
    source: Operand | None = None
    """What follows ``of``."""

    def __post_init__(self) -> None:
        counts: dict[str, tuple[int, ...]] = {
            "at": (2,),
            "along": (1, 2),
            "across": (1, 2),
            ">": (1,),
        }
        counts |= dict.fromkeys(SIZED, (1,))
        wrong = len(self.values) not in counts.get(self.kind, (0,))
        if wrong or (self.kind == "of") != bool(self.source):
            raise ValueError(f"`{self.kind}` is given the wrong values")


@dataclass(frozen=True)
class Some:
    """``2 of (a, b, c)``."""

    count: Value
    among: Annotated[tuple[Expression, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Operand:
    """A term or a parenthesis, shifted. ``settings`` are those after its last part."""

    base: Term | Some | Expression
    moves: tuple[Move, ...] = ()
    settings: tuple[Setting, ...] = ()
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Chain:
    operator: Operator
    parts: Annotated[tuple[Expression, ...], Field(min_length=2)]
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Template:
    """A kind's English: text, with a value wherever it had braces."""

    parts: tuple[Annotated[str, Field(pattern=r"^[^\r\n]*$")] | Value, ...]
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Parameter:
    name: Name
    default: Value | None = None


@dataclass(frozen=True)
class Definition:
    name: Name
    parameters: tuple[Parameter, ...]
    body: Expression
    says: Template | None = None
    builtin: bool = False
    """It comes from the prelude, and not from a ``define`` line of the spec."""
    span: Place = _NOWHERE
    library: Annotated[str, Field(pattern=r"^\w*$")] = ""
    """For a built-in one, what a spec must ``import`` to have it."""


Value = Number | Name | Arithmetic
Expression = Operand | Chain
Operator = Literal["unless", "or", "and"]
OPERATORS: tuple[Operator, ...] = get_args(Operator)
"""Loosest first."""
MoveKind = Literal[
    "at", "along", "across", "slack", "average", "length", "mirror", "any", "strongest", "weakest",
    "above", "below", "left", "right", ">", "of", "not",
]  # fmt: skip
SIZED: tuple[MoveKind, ...] = "slack", "average", "length"
"""The forms that are written `with slack 2`."""
OFFSETS = "at", "along", "across"


def template(text: str, read: Callable[[str], Value], place: Span) -> Template:
    """``read`` gives the value of what stands between two braces."""
    pieces = re.split(r"\{([^{}]*)\}", text)
    return Template(tuple(read(p) if n % 2 else p for n, p in enumerate(pieces)), place)


def operand(base: Term | Some | Expression, rest: Sequence[Move | Setting], place: Span) -> Operand:
    """The settings at the end of a term belong to the operand, with those among its moves."""
    while isinstance(base, Term) and base.items and isinstance(last := base.items[-1], Setting):
        base, rest = Term(base.name, base.items[:-1]), [last, *rest]
    moves = tuple(part for part in rest if isinstance(part, Move))
    return Operand(base, moves, tuple(part for part in rest if isinstance(part, Setting)), place)


def parts(tree: object) -> Iterator[Any]:
    """Every part of anything written, itself included, left to right."""
    if isinstance(tree, tuple):
        for each in tree:
            yield from parts(each)
    elif is_dataclass(tree):
        yield tree
        yield from parts(tuple(value for key, value in vars(tree).items() if key != "span"))


def mapped(tree: Any, change: Callable[[Any, Any], Any]) -> Any:
    """Rebuilt from the leaves up. ``change`` gets each part as it was, and as it has become."""
    if type(tree) is tuple:
        return tuple(mapped(each, change) for each in tree)
    if not is_dataclass(tree) or isinstance(tree, type):
        return tree
    new = type(tree)(**{key: mapped(value, change) for key, value in vars(tree).items()})
    return change(tree, new)


def placed(definition: Definition, place: Span) -> Definition:
    """As if all of it stood in one place."""
    found: Definition = mapped(
        definition, lambda _, new: replace(new, span=place) if hasattr(new, "span") else new
    )
    return found


def terms(expression: Expression) -> Iterator[Term]:
    return (part for part in parts(expression) if isinstance(part, Term))


def last_operand(expression: Expression) -> Operand:
    """The operand that carries the settings written at the end of an expression."""
    while isinstance(expression, Chain):
        expression = expression.parts[-1]
    return expression


def names(value: Value) -> Iterator[Name]:
    """Every name in a value, left to right."""
    if isinstance(value, Name):
        yield value
    elif isinstance(value, Arithmetic):
        for part in value.operands:
            yield from names(part)
