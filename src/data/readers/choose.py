"""Choosing the reader for a name, a file, a folder or arrays."""

import difflib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError
from ...wording import listed
from ..prepare.arrays import Prepared, Survey
from .archives import is_zip, unpacked
from .array_files import read_array_file, read_array_folder
from .array_formats import is_array_file
from .chunks import Chunk, Reading, label_key, words_of
from .csv.cells import is_table
from .csv.images import read_table
from .folders import entries, files_under, picture_folders
from .layouts import read_pictures, read_tables
from .marks import format_of
from .memory import IN_MEMORY, read_arrays
from .named import DIGITS_WHITE, NAMES, read_named
from .picture_runs import survey_pictures
from .pictures import is_picture, unread_kind

DataPath = str | os.PathLike[str]
DataSource = DataPath | tuple[Any, ...]
"""A path, the name of a data set, or ``(images, labels)`` in memory."""


def called(source: DataSource) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else IN_MEMORY


def name_of(source: DataSource) -> str | None:
    """The public data set that a source means. A path of that name is written ./mnist."""
    name = source.lower().replace("_", "-") if isinstance(source, str) else None
    return name if name in NAMES else None


def fixed_scale(source: DataSource) -> float | None:
    """The value of white, for a source that is known to have its own."""
    if isinstance(source, tuple) and isinstance(source[0], Prepared):
        return 255 if source[0].dtype == np.uint8 else 1
    return DIGITS_WHITE if name_of(source) == "digits" else None


def read_source(source: DataSource, reading: Reading) -> Iterator[Chunk]:
    empty = True
    for chunk in _reader(source, reading):
        empty = False
        if chunk.part in (None, "train"):
            reading.met.update(map(label_key, set(chunk.labels or ())))
        yield _upright(chunk, reading)
    if empty:
        raise DataError(f"{called(source)}: there are no images")


def _upright(chunk: Chunk, reading: Reading) -> Chunk:
    """EMNIST's IDX files, and the CSV files made from them, hold each image column by column."""
    name = Path(chunk.file).name.lower()
    if chunk.pixels is None or words_of(name)[:1] != ["emnist"] or ".np" in name:
        return chunk
    reading.note("EMNIST's files hold their images transposed, so they are turned upright")
    return replace(chunk, pixels=chunk.pixels.swapaxes(2, 3))


def add_to_survey(survey: Survey, chunk: Chunk) -> None:
    if chunk.pixels is not None:
        survey.add(chunk.pixels)
        survey.row_shape = chunk.row_shape
    survey_pictures(chunk.paths or (), survey, chunk.kept)


def _reader(source: DataSource, reading: Reading) -> Iterator[Chunk]:
    if not isinstance(source, str | os.PathLike):
        return read_arrays(source, reading)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for "~$book.csv")
    name = name_of(source)
    if not name and not (os.fspath(source) and path.exists()):
        near = difflib.get_close_matches(str(source).lower(), NAMES, 1)
        hint = f"did you mean {near[0]}?" if near else f"the named sets are {listed(NAMES)}"
        raise DataError(f"{source}: there is no such file, folder or data set; {hint}")
    if not name and is_zip(path) and path.is_file():
        path = unpacked(path)
    if reading.labels and (name or path.is_dir() or is_table(path) or is_picture(path.name)):
        raise DataError(f"{source}: --labels goes with a .npy, .npz or IDX file of images")
    if name:
        if reading.groups:
            raise DataError(f"{name} has no groups")
        if path.exists():
            reading.note(f"{source} is read as the public data set; for yours, write ./{source}")
        return read_named(name, reading)
    if path.is_dir():
        return _folder_reader(path, reading)
    if not path.is_file():
        raise DataError(f"{source}: images are read from files, not from pipes or devices")
    if is_picture(path.name):
        if reading.labelled:
            raise DataError(f"{source}: one picture has no label; give a folder of class folders")
        return iter([Chunk(str(path), paths=[str(path)])])
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise DataError(f"{source}: this kind of spreadsheet is not read; save it as .xlsx or CSV")
    if not is_table(path) and (format := format_of(path)):
        raise DataError(
            f"{source}: its {format} annotations mark places in pictures, but a model needs a class"
            " for each whole picture; give class folders, or a table of pictures and labels"
        )
    if kind := unread_kind(path.name):
        raise DataError(f"{source}: {kind}")
    return read_table(path, reading) if is_table(path) else read_array_file(path, reading)


def _folder_reader(folder: Path, reading: Reading) -> Iterator[Chunk]:
    files = [entry for entry in entries(folder) if entry.is_file()]
    arrays = [file for file in files if is_array_file(file)]
    tables = [file for file in files if is_table(file) and ".txt" not in file.suffixes]
    loose, nested = any(is_picture(file.name) for file in files), len(picture_folders(folder))
    # A preview or a folder of samples beside IDX files does not make a folder of pictures.
    idx = any(".np" not in file.name.lower() for file in arrays)
    if arrays and (idx or not (nested or (loose and not reading.labelled))):
        return read_array_folder(folder, arrays, reading)
    if loose or nested:
        return read_pictures(folder, reading)
    if tables:
        return read_tables(folder, tables, reading)
    for file in (file for file in files_under(folder) if unread_kind(file.name)):
        raise DataError(f"{file}: {unread_kind(file.name)}")
    is_below = any(map(is_array_file, files_under(folder)))
    hint = " of its own; stack the arrays in its subfolders into one .npz file" if is_below else ""
    raise DataError(
        f"{folder}: the folder holds no pictures and no IDX, .npy, .npz or .csv files{hint}"
    )
