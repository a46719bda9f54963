"""A spec as written, one statement a line, with the place of every part."""

from typing import NamedTuple

from ...graph.diagnostics import Span
from ...graph.kinds.expression import Definition, Expression, Name, Number, Setting


class Says(NamedTuple):
    text: str
    span: Span


class Sentence(NamedTuple):
    name: Name | None
    body: Expression
    regions: Name | None
    """The ``in`` or ``over`` clause."""
    settings: tuple[Setting, ...]
    says: Says | None
    span: Span


class Import(NamedTuple):
    name: str
    is_file: bool
    """Or else it is a bundled library."""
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
    ignored: Name | None = None
    """The regions after ``not``."""


class SettingsLine(NamedTuple):
    settings: tuple[Setting, ...]
    span: Span


class Vote(NamedTuple):
    points: Number
    sentence: Name | None
    """None for the points that the class starts with."""


class VotesLine(NamedTuple):
    name: Name | None
    """The class, as it is spelled; None on a line that continues the one above."""
    votes: tuple[Vote, ...]
    span: Span


class Unreadable(NamedTuple):
    """A line that did not parse, and what it seems to have been about."""

    keyword: str
    name: str
    span: Span
    worded: bool = False
    """A ``says`` line follows it."""


Statement = (
    Import | Definition | LayerLine | HeadLine | SettingsLine | Sentence | VotesLine | Unreadable
)
