"""A spec as written, one statement a line, with the place of every part."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...graph.diagnostics import Span

KEYWORDS = frozenset(
    {"define", "layer", "head", "hidden", "says", "all", "in"}
    | {"and", "or", "unless", "at", "along", "across"}
    | {"builtin", "import", "not", "with"}  # Held back for later use.
)
BUILTIN = "builtin."
"""Reaches a built-in word or kind that the user's own name shadows."""


class Number(NamedTuple):
    value: float
    span: Span


class Name(NamedTuple):
    text: str
    span: Span


class Arithmetic(NamedTuple):
    """Operands of equal precedence, worked left to right."""

    first: Value
    rest: tuple[tuple[str, Value], ...]
    span: Span


Value = Number | Name | Arithmetic


class Size(NamedTuple):
    rows: int
    columns: int
    span: Span


class All(NamedTuple):
    span: Span


class Setting(NamedTuple):
    key: Name
    value: Value | Size


class Term(NamedTuple):
    """A word, kind or named sentence, with what follows it."""

    name: Name
    items: tuple[Value | All | Setting, ...]


class Move(NamedTuple):
    kind: str
    values: tuple[Value, ...]
    span: Span


class Operand(NamedTuple):
    """A term or a parenthesis, shifted. ``settings`` are those after its last part."""

    base: Term | Expression
    moves: tuple[Move, ...]
    settings: tuple[Setting, ...]
    span: Span


class Chain(NamedTuple):
    operator: Literal["and", "or", "unless"]
    parts: tuple[Expression, ...]
    span: Span


Expression = Operand | Chain


class Says(NamedTuple):
    text: str
    span: Span


class Sentence(NamedTuple):
    name: Name | None
    body: Expression
    regions: Name | None
    settings: tuple[Setting, ...]
    says: Says | None
    span: Span


class Parameter(NamedTuple):
    name: Name
    default: Value | None


class Define(NamedTuple):
    name: Name
    parameters: tuple[Parameter, ...]
    body: Expression
    says: Says | None
    span: Span


class LayerLine(NamedTuple):
    name: Name
    hidden: bool
    settings: tuple[Setting, ...]
    span: Span


class HeadLine(NamedTuple):
    kind: Name
    settings: tuple[Setting, ...]
    span: Span


class SettingsLine(NamedTuple):
    settings: tuple[Setting, ...]
    span: Span


class Unreadable(NamedTuple):
    """A line that did not parse, and what it seems to have been about."""

    keyword: str
    name: str
    span: Span


Statement = Define | LayerLine | HeadLine | SettingsLine | Sentence | Unreadable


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
        for part in (value.first, *(operand for _, operand in value.rest)):
            yield from names(part)
