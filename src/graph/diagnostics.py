"""Mistakes in a spec as data, and how they are shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from pydantic import ValidationError

from ..errors import SightwordError

_EXCERPT = 160
Item = TypeVar("Item")
Result = TypeVar("Result")


class Span(NamedTuple):
    """A stretch of one line. Lines and columns count from 1; line 0 is the whole file."""

    line: int = 0
    column: int = 1
    width: int = 1

    def through(self, last: "Span") -> "Span":
        return Span(self.line, self.column, last.column + last.width - self.column)


@dataclass(frozen=True)
class Diagnostic:
    """One mistake or warning: where, why, and what to try."""

    reason: str
    hint: str = ""
    file: str = "<spec>"
    line: int = 0
    column: int = 1
    width: int = 1
    text: str = ""
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        lines = [f"{place}: {self.severity}: {self.reason}"]
        if self.line:
            start = 0 if self.column < _EXCERPT else self.column - _EXCERPT // 2
            excerpt = self.text[start : start + _EXCERPT].rstrip()
            shown = "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in excerpt)
            indent = self.column - 1 - start
            carets = "^" * max(1, min(self.width, _EXCERPT - indent))
            lines += [f"  {shown}", f"  {' ' * indent}{carets}"]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class SpecError(SightwordError):
    """A spec that cannot be used. ``diagnostics`` holds every mistake found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class SpecWarning(UserWarning):
    """Something in a spec that compiles but is probably not meant."""


class Mistake(Exception):
    """Abandons one line; the compiler notes it and goes on to the next."""

    def __init__(self, span: Span, reason: str, hint: str = "") -> None:
        super().__init__(reason)
        self.span, self.reason, self.hint = span, reason, hint


class Fatal(Mistake):
    """A limit on the whole file is passed, so the compiler stops."""


class Consequence(Exception):
    """Abandons a line that only fails because of a mistake already noted."""


@dataclass(frozen=True)
class SpecText:
    """The text that a spec came from."""

    file: str
    lines: tuple[str, ...]

    def diagnose(
        self, mistake: Mistake, severity: Literal["error", "warning"] = "error"
    ) -> Diagnostic:
        line, column, width = mistake.span
        text = self.lines[line - 1] if line else ""
        return Diagnostic(
            mistake.reason, mistake.hint, self.file, line, column, width, text, severity
        )


def for_each(items: Iterable[Item], action: Callable[[Item], Result]) -> list[Result]:
    """Goes on past a spec with mistakes, so that one SpecError reports those of them all."""
    results, mistakes = [], list[Diagnostic]()
    for item in items:
        try:
            results.append(action(item))
        except SpecError as error:
            mistakes += error.diagnostics
    if mistakes:
        raise SpecError(mistakes)
    return results


def reason_of(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ")
