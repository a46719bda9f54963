"""A sentence as it was written, before its kinds and parameters are filled in.

A Graph holds its definitions in this form. Places are outside equality, the hash and JSON.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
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
    items: tuple[Value | Setting | All, ...] = ()


@dataclass(frozen=True)
class Move:
    kind: Literal["at", "along", "across"]
    values: Annotated[tuple[Value, ...], Field(min_length=1, max_length=2)]
    span: Place = _NOWHERE


@dataclass(frozen=True)
class Operand:
    """A term or a parenthesis, shifted. ``settings`` are those after its last part."""

    base: Term | Expression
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


Value = Number | Name | Arithmetic
Expression = Operand | Chain
Operator = Literal["unless", "or", "and"]
OPERATORS: tuple[Operator, ...] = get_args(Operator)
"""Loosest first."""


def template(text: str, read: Callable[[str], Value], place: Span) -> Template:
    """``read`` gives the value of what stands between two braces."""
    pieces = re.split(r"\{([^{}]*)\}", text)
    return Template(tuple(read(p) if n % 2 else p for n, p in enumerate(pieces)), place)


def operand(base: Term | Expression, rest: Sequence[Move | Setting], place: Span) -> Operand:
    """The settings at the end of a term belong to the operand, with those among its moves."""
    while isinstance(base, Term) and base.items and isinstance(last := base.items[-1], Setting):
        base, rest = Term(base.name, base.items[:-1]), [last, *rest]
    moves = tuple(part for part in rest if isinstance(part, Move))
    return Operand(base, moves, tuple(part for part in rest if isinstance(part, Setting)), place)


def terms(expression: Term | Expression) -> Iterator[Term]:
    """Every term, left to right."""
    if isinstance(expression, Term):
        yield expression
    elif isinstance(expression, Operand):
        yield from terms(expression.base)
    else:
        for part in expression.parts:
            yield from terms(part)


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
