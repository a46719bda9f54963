"""A folder of pictures and their marks, listed and split. Pictures are read as they are needed."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...wording import counted, listed
from .. import splits
from ..readers.archives import is_zip, unpacked
from ..readers.choose import DataPath
from ..readers.chunks import natural_order
from ..readers.folders import files_under
from ..readers.marks import Marks, marks_among, marks_in
from ..readers.parts import part_called
from ..readers.pictures import is_picture
from .outlines import Outlines, read_coco, read_labelme, read_voc, read_yolo, yolo_names
from .things import MOST_VALUES, Thing, mask_values, things_masked, things_outlined, value_name

UNNAMED = "marked"
"""The class of a mask's things, if it has only one value."""

Reader = Callable[[tuple[int, int]], list[Thing]]
"""Reads one file's things, given its picture's height and width."""


class MarkedPicture(NamedTuple):
    path: Path
    readers: tuple[Reader, ...]
    names: frozenset[str]
    """The classes that are marked in it. With none, it is clear."""

    def things(self, size: tuple[int, int]) -> list[Thing]:
        return [thing for read in self.readers for thing in read(size)]


@dataclass(frozen=True)
class MarkedSet:
    name: str
    train: list[MarkedPicture]
    test: list[MarkedPicture]
    classes: tuple[str, ...]
    notes: tuple[str, ...]


Marking = tuple[Path, Reader, set[str]]
"""A picture, the reader of one of its files, and the classes in that."""


def load_marked(data: DataPath, marks: DataPath | None = None) -> MarkedSet:
    """Without ``marks``, a folder or a COCO file, they are looked for among the pictures."""
    folder = _folder(data)
    files = [*files_under(folder)]
    found = marks_among(files, folder)
    pictures = [file for file in files if is_picture(file.name) and file not in found.masks]
    if marks is not None:
        place = Path(marks) if Path(marks).suffix.lower() == ".json" else _folder(marks)
        given = [*files_under(place)] if place.is_dir() else [place]
        if place.resolve() != folder.resolve():
            apart = {file.resolve() for file in given}
            pictures = [picture for picture in pictures if picture.resolve() not in apart]
            found = marks_in(given, pictures)
    if not found:
        raise DataError(
            f"{marks or data}: there are no masks, nor YOLO, Pascal VOC, COCO or LabelMe files;"
            " if they lie elsewhere, give --marks"
        )
    for file in (file for file, picture in found.masks.items() if picture is None):
        raise DataError(f"{file}: this mask has no picture in {data}")
    markings = _annotated(found, pictures, folder) if found.annotations else _masked(found)
    own: dict[Path, list[Marking]] = defaultdict(list)
    for marking in markings:
        own[marking[0]].append(marking)
    every = [
        MarkedPicture(
            path,
            tuple(reader for _, reader, _ in own[path]),
            frozenset(name for *_, names in own[path] for name in names),
        )
        for path in pictures
    ]
    classes = tuple(sorted({name for each in every for name in each.names}, key=natural_order))
    if not classes:
        raise DataError(f"{marks or data}: it has {found}, but nothing is marked in them")
    train, test, how = _split(every, folder)
    notes = [
        f"{data} is read with {found}: {len(train):,} training and {len(test):,} test pictures"
        f" ({how}), with marks of {listed(classes, 10)}"
    ]
    if bare := sum(not each.readers for each in every):
        notes.append(f"{counted(bare, 'picture')} with no file of marks: taken to be clear")
    return MarkedSet(str(data), train, test, classes, tuple(notes))


def _folder(given: DataPath) -> Path:
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
    if is_zip(path) and path.is_file():
        return unpacked(path)
    if not path.is_dir():
        raise DataError(f"{given}: pictures and their marks are read from a folder or a zip")
    return path


def _masked(found: Marks) -> list[Marking]:
    """Each value is a class, if the masks have several between them, and not too many."""
    values = {file: {*np.unique(mask_values(file)).tolist()} - {0} for file in found.masks}
    every = set().union(*values.values())
    names = {int(v): value_name(int(v)) for v in every} if 1 < len(every) <= MOST_VALUES else {}
    return [
        (
            picture,
            partial(things_masked, file, names=names, otherwise=UNNAMED),
            {names.get(int(value), UNNAMED) for value in values[file]},
        )
        for file, picture in found.masks.items()
        if picture
    ]


def _annotated(found: Marks, pictures: Sequence[Path], folder: Path) -> list[Marking]:
    def marking(picture: Path | None, marks: Outlines, file: Path) -> Marking:
        if picture is None:
            raise DataError(f"{file}: it marks a picture that is not in {folder}")
        names = {outline.name for outline in marks.outlines}
        return picture, partial(things_outlined, marks, file=file), names

    files = found.annotations
    if found.format == "COCO":
        called: dict[str, list[Path]] = defaultdict(list)
        for picture in pictures:
            called[picture.name].append(picture)
        return [
            marking(_nearest(called[Path(name).name], file.parent / name), marks, file)
            for file in files
            for name, marks in read_coco(file).items()
        ]
    read: Callable[[Path], Outlines] = read_voc if found.format == "Pascal VOC" else read_labelme
    if found.format == "YOLO":
        read = partial(read_yolo, names=yolo_names([*next(iter(files)).parents[:3], folder]))
    return [marking(picture, read(file), file) for file, picture in files.items()]


def _nearest(namesakes: list[Path], written: Path) -> Path | None:
    return max(namesakes, key=lambda each: len({*each.parts} & {*written.parts}), default=None)


def _split(
    pictures: list[MarkedPicture], folder: Path
) -> tuple[list[MarkedPicture], list[MarkedPicture], str]:
    """By their folders, if these are parts and the training part has marks."""
    names = (each.path.relative_to(folder).parts[:-1] for each in pictures)
    parts = [next(filter(None, map(part_called, own)), "train") for own in names]
    held = "test" if "test" in parts else "validation"
    train = [each for each, part in zip(pictures, parts, strict=True) if part != held]
    test = [each for each, part in zip(pictures, parts, strict=True) if part == held]
    if test and any(each.names for each in train):
        return train, test, "as its folders part them"
    return *held_out(pictures), "a fifth held out, with seed 0"


def held_out(pictures: list[MarkedPicture]) -> tuple[list[MarkedPicture], list[MarkedPicture]]:
    """A fifth of those with marks and of those without. Copies of a file stay together."""
    labels = np.array([bool(each.names) for each in pictures], np.int64)
    digests = (hashlib.sha256(each.path.read_bytes()).digest() for each in pictures)
    kept, held = splits.holdout(labels, groups=splits.with_copies(labels, None, digests))
    return [pictures[row] for row in kept], [pictures[row] for row in held]
