"""The rows of totals and averages that a spreadsheet adds, which are no images."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..chunks import Reading
from .cells import Table
from .roles import Columns

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY = re.compile(r"(?i)\s*((.* )?(sub)?totals?|sum|average|mean|count)\W*")


def without_totals(
    table: Table, blocks: Iterable["pd.DataFrame"], columns: Columns, reading: Reading
) -> Iterator["pd.DataFrame"]:
    """A row that alone is called Total or the like, or whose pixels are the sums of all above."""
    whole, count = cache(table.whole), 0
    sums: Any = 0.0
    texts = [c for c in table.columns if c not in columns.pixels]
    for block in blocks:
        lines = []
        for column in texts:
            for cell in filter(_SUMMARY.fullmatch, block[column].unique()):
                line = (block[column] == cell).idxmax()
                pictured = columns.path is not None and table.pictures.has(
                    block[columns.path][line]
                )
                if whole(column).count(cell.strip()) == 1 and not pictured:
                    lines.append(line)
        values = block[columns.pixels].drop(lines)
        if values.size and all(kind.kind in "iuf" for kind in values.dtypes):
            rows, count = values.to_numpy(float), count + len(values)
            with np.errstate(all="ignore"):
                sums = sums + rows.sum(axis=0)
                is_sum = np.allclose(rows[-1], sums - rows[-1], rtol=0.005, atol=0)
            if is_sum and count > 4 and rows[-1].any():
                lines.append(values.index[-1])
        for line in lines:
            reading.note(f"{table.path}: left out line {line}, a row of totals")
        if len(block) > len(set(lines)):
            yield block.drop(lines)
