"""The rows of a CSV file as pixels, or as paths of pictures."""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....errors import DataError
from ...prepare.arrays import rows_per_block
from ...prepare.axes import channels_first
from ..chunks import PARTS, Chunk, Reading
from ..folders import PATHS_PER_CHUNK, picture_folders
from .cells import Row, Table, is_number, open_table, text_in
from .roles import Columns, assign


def read_table(path: Path, reading: Reading, part: str | None = None) -> Iterator[Chunk]:
    table = open_table(path, reading)
    columns = assign(table, reading)
    if reading.labelled and columns.label is None and part != "test":
        raise DataError(
            f"{path}: no column holds labels; add one headed label, or name it with --label-column"
        )
    # Cells are Python strings, some fifty bytes each, so a block has fewer rows than an array's.
    step = rows_per_block(8 * len(columns.pixels)) if columns.pixels else PATHS_PER_CHUNK
    home = path.parent if columns.path is None else _home(table, columns.path)
    start = 0
    for row_part, run in groupby(table.rows(), lambda row: _part(table, columns, row) or part):
        while rows := list(islice(run, step)):
            pixels, paths = None, None
            if columns.path is not None:
                paths = [str(home / _path(table, row, columns.path)) for row in rows]
            elif columns.row_shape:
                pixels = channels_first(_pixels(table, columns, rows), columns.row_shape, str(path))
            labels, groups = (
                None if column is None else [text_in(table, row, column, what) for row in rows]
                for column, what in ((columns.label, "label"), (columns.group, "group"))
            )
            yield Chunk(
                str(path), start, pixels, paths, labels, groups, row_part, columns.row_shape
            )
            start += len(rows)


def _part(table: Table, columns: Columns, row: Row) -> str | None:
    if columns.part is None:
        return None
    if (cell := row[1][columns.part].strip()).lower() not in PARTS:
        raise DataError(f"{table.path}, line {row[0]}: {cell!r} is not train, validation or test")
    return PARTS[cell.lower()]


def _path(table: Table, row: Row, column: int) -> Path:
    if not (cell := row[1][column].strip()):
        raise DataError(f"{table.path}, line {row[0]}: the path is empty")
    return Path(cell.replace("\\", "/"))


def _home(table: Table, column: int) -> Path:
    """Where relative paths start: beside the file, in the working folder, or one folder down."""
    names = [cell.replace("\\", "/") for cell in table.values(column) if cell]
    folder = table.path.parent
    for home in (folder, Path()):
        if any((home / name).exists() for name in names):
            return home
    below = [home for home in picture_folders(folder) if any((home / n).exists() for n in names)]
    # train.csv lists the pictures in train/, even if test/ has pictures with the same names.
    below = [home for home in below if home.name == table.path.name.split(".")[0]] or below
    return below[0] if len(below) == 1 else folder


def _pixels(table: Table, columns: Columns, rows: list[Row]) -> NDArray[Any]:
    pick = itemgetter(*columns.pixels)
    try:
        values = np.array([pick(cells) for _, cells in rows], np.float64)
    except ValueError:
        values = np.array([[_number(table, row, c) for c in columns.pixels] for row in rows])
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        cell = f"{table.path}, line {rows[row][0]}, column {columns.pixels[column] + 1}"
        raise DataError(f"{cell}: the pixel is {'NaN' if np.isnan(values[row, column]) else 'inf'}")
    small = values.clip(0, 255).astype(np.uint8)
    return small if (small == values).all() else values


def _number(table: Table, row: Row, column: int) -> float:
    cell = row[1][column].strip()
    # Between commas, "1,234" could be a thousand or a fraction.
    if is_number(cell) and not ("," in cell and table.separator == ","):
        return float(cell.replace(",", "."))
    cause = f"the pixel {cell!r} is not a number" if cell else "the pixel is missing"
    raise DataError(f"{table.path}, line {row[0]}, column {column + 1}: {cause}")
