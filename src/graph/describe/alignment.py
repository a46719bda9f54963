"""The columns of a page, which canonical text and ``fmt`` both keep to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

WIDTH = 80
_WIDEST_LABEL = 24


class PageRow(NamedTuple):
    """``gap:``, the sentence or the votes, and ``from=… to=…``. A line that runs on is bare."""

    label: str
    body: str
    ramp: str = ""


def label_width(labels: Iterable[str]) -> int:
    """A wider label pushes only its own line, and counts as a short indent."""
    return max((len(label) if len(label) <= _WIDEST_LABEL else 3 for label in labels), default=0)


def aligned(rows: Sequence[PageRow]) -> list[str]:
    """Indented lines, in columns as far as the width allows."""

    def line(row: PageRow, first: int, second: int) -> str:
        body = row.body.ljust(second + 1) if row.body and second else row.body
        return ("  " + " ".join(filter(None, [row.label.ljust(first), body, row.ramp]))).rstrip()

    first = label_width(row.label for row in rows)
    room = WIDTH - first - 5 - max((len(row.ramp) for row in rows if row.body), default=0)
    second = max((len(row.body) for row in rows if row.ramp and len(row.body) <= room), default=0)
    choices = (
        [line(row, *widths) for widths in ((first, second), (first, 0), (0, 0))] for row in rows
    )
    return [next((text for text in each if len(text) <= WIDTH), each[-1]) for each in choices]
