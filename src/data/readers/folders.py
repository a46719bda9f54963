"""Folders of pictures: one folder for each class, with or without train and test folders."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...errors import DataError
from ...wording import counted, listed
from .chunks import PARTS, Chunk, Reading, label_text, natural_order
from .pictures import is_picture

CLUTTER = {"__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini"}
PATHS_PER_CHUNK = 256


def entries(folder: Path) -> Iterator[Path]:
    """What a folder holds, in natural order, without hidden files and system clutter."""
    names = (name for name in os.listdir(folder) if name.lower() not in CLUTTER)  # noqa: PTH208
    return (folder / name for name in sorted(names, key=natural_order) if name[0] != ".")


def pictures_under(
    folder: Path, strays: list[Path] | None = None, above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Every picture at any depth. Other files are added to ``strays``."""
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    for entry in entries(folder):
        if entry.is_dir():
            yield from pictures_under(entry, strays, (*above, real))
        elif is_picture(entry.name):
            yield entry
        elif strays is not None:
            strays.append(entry)


def picture_folders(folder: Path) -> list[Path]:
    here = (folder.resolve(),)
    return [e for e in entries(folder) if e.is_dir() and any(pictures_under(e, above=here))]


def read_pictures(folder: Path, reading: Reading) -> Iterator[Chunk]:
    if not reading.labelled:
        yield from _chunks(folder, pictures_under(folder), None, None, reading)
        return
    inside = picture_folders(folder)
    parts = {entry: PARTS[entry.name.lower()] for entry in inside if entry.name.lower() in PARTS}
    # A class may be called "train" or "valid"; then it holds pictures, not class folders.
    fewest = 1 if len(parts) == len(inside) else 2
    if not any(len(picture_folders(entry)) >= fewest for entry in parts):
        yield from _read_classes(folder, folder, None, reading)
        return
    if others := [entry.name for entry in inside if entry not in parts]:
        reading.note(f"{folder}: left out {listed(others)}, beside the train and test folders")
    for entry, part in sorted(parts.items(), key=lambda item: item[1] != "train"):
        if part == "test" and not picture_folders(entry):
            yield from _chunks(folder, pictures_under(entry), None, part, reading)
        else:
            yield from _read_classes(folder, entry, part, reading)


def _read_classes(root: Path, folder: Path, part: str | None, reading: Reading) -> Iterator[Chunk]:
    classes = picture_folders(folder)
    if not classes or (len(classes) == 1 and not reading.known and part in (None, "train")):
        raise DataError(_too_few_classes(folder, classes))
    strays: list[Path] = []
    for entry in entries(folder):
        if entry in classes:
            label = label_text(os.fsencode(entry.name))
            yield from _chunks(root, pictures_under(entry, strays), label, part, reading)
        elif entry.is_dir():
            reading.note(f"{entry} holds no pictures, so it is not a class")
        elif is_picture(entry.name):
            strays.append(entry)
    if strays:
        names = listed((stray.relative_to(folder) for stray in strays), 3)
        reading.note(
            f"{folder}: left out {counted(len(strays), 'file')}, as only pictures in class folders"
            f" are read: {names}"
        )


def _too_few_classes(folder: Path, classes: list[Path]) -> str:
    cause = f"there is only one class, {classes[0].name!r}" if classes else "there are no labels"
    if tables := [entry for entry in entries(folder) if entry.suffix.lower() == ".csv"]:
        return f"{folder}: {cause}; if {tables[0]} lists the labels, give that file instead"
    if classes and len(picture_folders(classes[0])) > 1:
        return f"{folder}: {cause}; if the classes are the folders in {classes[0]}, give that"
    return f"{folder}: {cause}; put the pictures of two or more classes in a folder each"


def _chunks(
    root: Path, pictures: Iterator[Path], label: str | None, part: str | None, reading: Reading
) -> Iterator[Chunk]:
    while paths := list(islice(pictures, PATHS_PER_CHUNK)):
        yield Chunk(
            str(root),
            paths=[str(path) for path in paths],
            labels=None if label is None else [label] * len(paths),
            groups=[_group(root, p, reading.groups) for p in paths] if reading.groups else None,
            part=part,
        )


def _group(root: Path, path: Path, pattern: str) -> str:
    relative = path.relative_to(root).as_posix()
    try:
        found = re.search(pattern, relative)
    except re.error as error:
        raise DataError(f"--groups {pattern} is not a regular expression: {error}") from None
    if not found:
        raise DataError(f"{root}: the pattern of --groups, {pattern}, is not found in {relative}")
    return found[found.lastindex or 0]
