"""The rows of a CSV file as pixels, or as paths of pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....errors import DataError
from ...prepare.arrays import rows_per_block
from ...prepare.axes import channels_first
from ..chunks import PARTS, Chunk, Reading
from ..folders import PATHS_PER_CHUNK, picture_folders
from .cells import Table, open_table, texts_in
from .roles import assign

if TYPE_CHECKING:
    import pandas as pd


def read_table(path: Path, reading: Reading, part: str | None = None) -> Iterator[Chunk]:
    table = open_table(path, reading)
    columns = assign(table, reading)
    if reading.labelled and columns.label is None and part != "test":
        raise DataError(
            f"{path}: no column holds labels; add one headed label, or name it with --label-column"
        )
    step = rows_per_block(len(columns.pixels)) if columns.pixels else PATHS_PER_CHUNK
    home = path.parent if columns.path is None else _home(table, columns.path)
    start = 0
    for block in table.blocks(step, columns.pixels):
        for own, rows in _by_part(table, block, columns.part):
            pixels, paths = None, None
            if columns.path is not None:
                cells = rows[columns.path].str.strip()
                if (cells == "").any():
                    raise DataError(f"{path}, line {(cells == '').idxmax()}: the path is empty")
                paths = [str(home / cell.replace("\\", "/")) for cell in cells]
            elif columns.row_shape:
                values = _pixels(table, rows[columns.pixels])
                pixels = channels_first(values, columns.row_shape, str(path))
            labels, groups = (
                None if column is None else texts_in(table, rows[column], what)
                for column, what in ((columns.label, "label"), (columns.group, "group"))
            )
            yield Chunk(
                str(path), start, pixels, paths, labels, groups, own or part, columns.row_shape
            )
            start += len(rows)


def _by_part(
    table: Table, block: "pd.DataFrame", column: int | None
) -> list[tuple[str | None, "pd.DataFrame"]]:
    """Runs of rows that are in one part."""
    if column is None or block.empty:
        return [] if block.empty else [(None, block)]
    cells = block[column].str.strip()
    if (parts := cells.str.lower().map(PARTS)).isna().any():
        line = parts.isna().idxmax()
        raise DataError(
            f"{table.path}, line {line}: {cells[line]!r} is not train, validation or test"
        )
    runs = block.groupby((parts != parts.shift()).cumsum())
    return [(parts[rows.index[0]], rows) for _, rows in runs]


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
