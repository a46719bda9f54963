"""Predictions as a table, CSV or JSON, written a batch at a time."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from ..models.export.features import csv_line
from .console import pad, plain


class Prediction(NamedTuple):
    source: str
    prediction: str
    confidence: float
    flag: str
    probabilities: Sequence[float]
    unfamiliar: str = ""
    """The sentence that is out of its range."""
    counts: Mapping[str, int] | None = None
    """Of each class's finds."""


Batches = Iterable[list[Prediction]]
HEADERS = Prediction._fields[:4]


def table_lines(
    batches: Batches, classes: Sequence[str], found: Sequence[str], least: Sequence[int] = ()
) -> Iterator[str]:
    """``found`` and ``classes`` get a column each.

    The first columns begin with the ``least`` widths. All widen when a later batch needs it.
    """
    headers = [*HEADERS, *(plain(f"n({name})") for name in found), *map(plain, classes)]
    widths, rows = [*least, *[0] * (len(headers) - len(least))], [headers]
    for batch in batches:
        rows += [_cells(row, 3) for row in batch]
        rows = [[plain(row[0]), plain(row[1]), *row[2:]] for row in rows]
        columns = zip(widths, zip(*rows, strict=True), strict=True)
        widths = [max(width, *map(cell_len, column)) for width, column in columns]
        yield "".join(pad(row, widths, [2, *range(4, len(row))]) + "\n" for row in rows)
        rows = []


def csv_lines(batches: Batches, classes: Sequence[str], found: Sequence[str]) -> Iterator[str]:
    rows = [[*HEADERS, *(f"n({name})" for name in found), *(f"p({name})" for name in classes)]]
    for batch in batches:
        rows += [_cells(row, 6) for row in batch]
        yield "".join(csv_line(row) + "\n" for row in rows)
        rows = []


def json_lines(batches: Batches, classes: Sequence[str], found: Sequence[str]) -> Iterator[str]:
    """One JSON list, with an object on each line."""
    before = "[\n"
    for batch in batches:
        objects = []
        for row in batch:
            each: dict[str, object] = dict(zip(HEADERS, row, strict=False))
            each["flag"] = row.flag or None
            if row.unfamiliar:
                each["unfamiliar"] = row.unfamiliar
            if found:
                each["counts"] = row.counts
            if classes:
                each["probabilities"] = dict(zip(classes, row.probabilities, strict=True))
            objects.append(json.dumps(each))
        yield before + ",\n".join(objects)
        before = ",\n"
    yield "\n]\n"


def _cells(row: Prediction, digits: int) -> list[str]:
    confidence, *rest = (f"{value:.{digits}f}" for value in (row.confidence, *row.probabilities))
    counts = map(str, (row.counts or {}).values())
    return [row.source, row.prediction, confidence, row.flag, *counts, *rest]
