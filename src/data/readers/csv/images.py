"""The rows of a CSV file as pixels, or as paths of pictures."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....errors import DataError
from ...prepare.arrays import rows_per_block
from ...prepare.axes import channels_first
from ..chunks import Chunk, NoClasses, Reading, label_key
from ..folders import PATHS_PER_CHUNK
from ..parts import part_called, part_in
from .cells import LABEL_NAMES, Table, numbers_in, open_table, texts_in
from .paths import Finder
from .roles import Columns, assign, path_column
from .totals import without_totals

if TYPE_CHECKING:
    import pandas as pd


def read_table(path: Path, reading: Reading, part: str | None = None) -> Iterator[Chunk]:
    table = open_table(path, reading)
    columns = assign(table, reading, part)
    if reading.labelled and columns.labels is None and part in (None, "train"):
        raise NoClasses(
            f"{path}: no column holds labels; add one headed label, or name it with --label-column"
        )
    reading.layouts.append(f"{'pixels' if columns.pixels else 'pictures named'} in {path.name}")
    step = rows_per_block(math.prod(columns.row_shape)) if columns.row_shape else PATHS_PER_CHUNK
    finder, start = None, 0
    if columns.path is not None:
        own = "" if columns.part is not None else part or part_in(path.name)
        finder = Finder(table.pictures, table.values(columns.path), own)
    numbers = [] if columns.packed else columns.pixels
    for rows in without_totals(table, table.blocks(step, numbers), columns, reading):
        labels = columns.labels.of(rows) if columns.labels else None
        groups = None if columns.group is None else texts_in(table, rows[columns.group], "group")
        parts = [part] * len(rows) if columns.part is None else _parts(table, rows[columns.part])
        pixels, paths = None, None
        if finder:
            cells = rows[columns.path].str.strip()
            if (cells == "").any():
                raise DataError(f"{path}, line {(cells == '').idxmax()}: the path is empty")
            each: list[str | None] = [*labels] if labels else [None] * len(rows)
            paths = list(map(finder.find, cells, each, parts))
            if not any(parts) and reading.labelled:
                parts = [_part_of(path.parent, *pair) for pair in zip(paths, each, strict=True)]
        elif columns.row_shape:
            values = _pixels(table, _unpacked(table, rows, columns))
            pixels = channels_first(values, columns.row_shape, str(path))
        chunk = Chunk(str(path), start, pixels, paths, labels, groups, None, columns.row_shape)
        yield from chunk.by_part(parts)
        start += len(rows)


def names_pictures(path: Path) -> bool:
    """Whether a file is a table of pictures that are there."""
    with suppress(DataError):
        table = open_table(path, Reading())
        column = path_column(table, Reading())
        return column is not None and any(map(table.pictures.has, table.values(column)))
    return False


def headed_labels(path: Path) -> list[tuple[str, str]]:
    """The first pictures of such a table with their labels, if a column is headed as labels."""
    with suppress(DataError):
        table = open_table(path, Reading())
        if not LABEL_NAMES.isdisjoint(map(table.name, table.columns)):
            chunks = itertools.islice(read_table(path, Reading()), 20)
            return [p for c in chunks for p in zip(c.paths or (), c.labels or (), strict=False)]
    return []


def _parts(table: Table, cells: "pd.Series") -> list[str | None]:
    parts = {cell: part_in(cell) for cell in cells.unique()}
    for cell in (cell for cell, part in parts.items() if part is None):
        raise DataError(
            f"{table.path}, line {(cells == cell).idxmax()}: {cell.strip()!r} is not train,"
            " validation or test"
        )
    return [parts[cell] for cell in cells]


def _part_of(folder: Path, path: str, label: str | None) -> str | None:
    """The part whose folder a picture lies in."""
    inside = Path(path).relative_to(folder).parts[:-1] if Path(path).is_relative_to(folder) else ()
    names = (name for name in inside if label_key(name).lower() != label_key(label).lower())
    return next(filter(None, map(part_called, names)), None)


def _unpacked(table: Table, rows: "pd.DataFrame", columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    if not columns.packed:
        return rows[columns.pixels]
    (column,), count = columns.pixels, math.prod(columns.row_shape or ())
    pieces = [numbers_in(cell) for cell in rows[column]]
    for line, own in zip(rows.index, pieces, strict=True):
        if len(own) != count:
            raise DataError(
                f"{table.path}, line {line}: the cell holds {len(own):,} pixels, and the first"
                f" holds {count:,}"
            )
    values = pd.to_numeric(pd.Series([*itertools.chain(*pieces)]), errors="coerce")
    return pd.DataFrame(values.to_numpy().reshape(-1, count), rows.index, [column] * count)


def _pixels(table: Table, cells: "pd.DataFrame") -> NDArray[Any]:
    import pandas as pd

    # Between commas, "1,234" could be a thousand or a fraction.
    point = "." if table.separator == "," else ","
    mended = {
        column: pd.to_numeric(
            text.astype(str).str.normalize("NFKC").str.strip().str.replace(point, "."),
            errors="coerce",
        )
        for column, text in cells.select_dtypes(exclude="number").items()
    }
    values = np.stack([mended.get(column, each) for column, each in cells.items()], 1, dtype=float)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        cell = str(cells.iat[row, column]).strip()
        odd = {"": "is missing", "nan": "is NaN", "inf": "is inf"}.get(cell.lower().lstrip("+-"))
        raise DataError(
            f"{table.path}, line {cells.index[row]}, column {cells.columns[column] + 1}: the pixel"
            f" {odd or f'{cell!r} is not a number'}"
        )
    small = values.clip(0, 255).astype(np.uint8)
    return small if (small == values).all() else values
