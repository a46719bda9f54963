"""Predictions as a table, CSV or JSON, written a batch at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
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


Batches = Iterable[list[Prediction]]
HEADERS = Prediction._fields[:4]


def table_lines(batches: Batches, classes: Sequence[str]) -> Iterator[str]:
    """``classes`` get a column each. Columns widen when a later batch needs it."""
    headers = [*HEADERS, *map(plain, classes)]
    widths, rows = [0] * len(headers), [headers]
    for batch in batches:
        rows += [_cells(row, 3) for row in batch]
        rows = [[plain(row[0]), plain(row[1]), *row[2:]] for row in rows]
        columns = zip(widths, zip(*rows, strict=True), strict=True)
        widths = [max(width, *map(cell_len, column)) for width, column in columns]
        yield "".join(pad(row, widths, [2, *range(4, len(row))]) + "\n" for row in rows)
        rows = []


def csv_lines(batches: Batches, classes: Sequence[str]) -> Iterator[str]:
    rows = [[*HEADERS, *(f"p({name})" for name in classes)]]
    for batch in batches:
        rows += [_cells(row, 6) for row in batch]
        yield "".join(csv_line(row) + "\n" for row in rows)
        rows = []


def json_lines(batches: Batches, classes: Sequence[str]) -> Iterator[str]:
    """One JSON list, with an object on each line."""
    before = "[\n"
    for batch in batches:
        objects = []
        for row in batch:
            each = dict(zip(HEADERS, row, strict=False)) | {"flag": row.flag or None}
            if row.unfamiliar:
                each["unfamiliar"] = row.unfamiliar
            if classes:
                each["probabilities"] = dict(zip(classes, row.probabilities, strict=True))
            objects.append(json.dumps(each))
        yield before + ",\n".join(objects)
        before = ",\n"
    yield "\n]\n"


def _cells(row: Prediction, digits: int) -> list[str]:
    confidence, *rest = (f"{value:.{digits}f}" for value in (row.confidence, *row.probabilities))
    return [row.source, row.prediction, confidence, row.flag, *rest]
