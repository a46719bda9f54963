"""Where a table keeps its labels: in one column, one-hot in several, or in its paths."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from ....errors import DataError
from ..chunks import SEVERAL_LABELS, Reading, label_text
from ..parts import part_called
from .cells import LABEL_NAMES, Table, ambiguous_labels, texts_in

if TYPE_CHECKING:
    import pandas as pd

_TRUTH = {"0": False, "false": False, "1": True, "true": True}


@dataclass(frozen=True)
class Labels:
    table: Table
    columns: Sequence[int]
    in_paths: bool = False

    def of(self, rows: "pd.DataFrame") -> list[str]:
        if self.in_paths:
            return [_folder_of(cell) for cell in rows[self.columns[0]]]
        if len(self.columns) == 1:
            return texts_in(self.table, rows[self.columns[0]], "label")
        names, labels = self._headings(), []
        for line, *cells in rows[[*self.columns]].itertuples():
            marks = [_truth(cell) for cell in cells]
            if marks.count(True) > 1 and None not in marks:
                raise DataError(
                    f"{self.table.path}, line {line}: the columns of the classes must hold one 1."
                    f" This picture has {SEVERAL_LABELS}; choose one with --label-column"
                )
            if marks.count(True) != 1 or None in marks:
                raise DataError(
                    f"{self.table.path}, line {line}: the columns of the classes must hold one 1"
                    " and otherwise 0; or choose one column with --label-column"
                )
            labels.append(names[marks.index(True)])
        return labels

    def _headings(self) -> list[str]:
        """Without the ``label_`` that pandas puts before each."""
        header = self.table.header
        names = [label_text(header[c] if header else n) for n, c in enumerate(self.columns)]
        bare = [re.sub(f"(?i)^({'|'.join(LABEL_NAMES)})_(?=.)", "", name) for name in names]
        return bare if all(map(str.__ne__, names, bare)) else names

    def __str__(self) -> str:
        if self.in_paths:
            return "the folders in its paths"
        first, *more = map(self.table.describe, self.columns)
        return f"the one-hot columns {first} to {more[-1]}" if more else first


def labels_among(table: Table, columns: list[int], reading: Reading) -> Labels:
    """The only one of these columns, those that are one-hot, or the one with known classes."""
    if len(columns) == 1:
        return Labels(table, columns)
    marks = {c: [_truth(cell) for cell in table.values(c)] for c in columns}
    binary = [c for c in columns if 2 * marks[c].count(None) < len(marks[c])]
    sums = [row.count(True) for row in zip(*(marks[c] for c in binary), strict=False)]
    if len(binary) > 1 and sums.count(1) >= 0.8 * len(sums):
        return Labels(table, binary)
    known = [c for c in columns if reading.knows(table.values(c))]
    if len(known) != 1 or any(map(str.isdecimal, table.values(known[0]))):
        raise ambiguous_labels(table, columns)
    return Labels(table, known)


def labels_in_paths(table: Table, column: int, reading: Reading, part: str | None) -> Labels | None:
    """For a plain list of pictures that lie in class folders."""
    folders = {_folder_of(cell) for cell in table.whole(column)}
    several = len(folders) > 1 and part in (None, "train") and not all(map(part_called, folders))
    found = "" not in folders and (several or reading.knows(folders))
    return Labels(table, [column], in_paths=True) if found else None


def _folder_of(cell: str) -> str:
    return label_text(PurePath(cell.strip().replace("\\", "/")).parent.name)


def _truth(cell: str) -> bool | None:
    return _TRUTH.get(label_text(cell).lower())
