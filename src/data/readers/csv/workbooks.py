"""An Excel workbook's table as CSV text, so that both are read by the same rules."""

import warnings
from functools import lru_cache
from pathlib import Path

from ....errors import DataError
from ....wording import listing
from ..archives import opened_zip
from .paths import names_a_picture


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def sheet_as_csv(path: Path) -> str:
    """The sheet that names pictures, or else the first that is filled. Rows keep their numbers."""
    status = path.stat()
    return _converted(path.resolve(), str(path), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4)
def _converted(path: Path, name: str, *_version: int) -> str:
    import pandas as pd

    with opened_zip(path), warnings.catch_warnings(action="ignore"):  # Remarks on styles.
        sheets = pd.read_excel(
            path, None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    filled = {title: sheet.fillna("#N/A") for title, sheet in sheets.items() if not sheet.empty}
    naming = [
        t for t, sheet in filled.items() if sheet.head(40).map(names_a_picture).any(axis=None)
    ]
    if not filled:
        raise DataError(f"{name}: the workbook is empty")
    if len(naming) > 1:
        raise DataError(
            f"{name}: the sheets {listing([*map(repr, naming)], 'and')} each name pictures; put"
            " them on one sheet, with a column that says train or test"
        )
    return str(filled[(naming or [*filled])[0]].to_csv(header=False, index=False))
