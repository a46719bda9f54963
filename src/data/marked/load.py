"""A folder of pictures and their marks, listed and split. Pictures are read as they are needed."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...wording import counted, listed
from .. import splits
from ..readers.archives import is_zip, unpacked
from ..readers.choose import DataPath
from ..readers.chunks import natural_order, words_of
from ..readers.folders import files_under
from ..readers.layouts import group_of
from ..readers.marks import Marks, marks_among, marks_in
from ..readers.parts import part_called, part_in
from ..readers.pictures import is_picture
from .outlines import Outlines, read_coco, read_labelme, read_voc, read_yolo, yolo_names
from .things import (
    CLEARED,
    MOST_VALUES,
    Thing,
    mask_values,
    things_masked,
    things_outlined,
    value_name,
)

UNNAMED = "marked"
"""The class of a mask's things, if it has only one value."""

_GOOD = {"good", "ok", "normal", "pass", "clear"}
"""The names of a folder of good pictures."""

Reader = Callable[[tuple[int, int]], list[Thing]]
"""Reads one file's things, given its picture's height and width."""


class MarkedPicture(NamedTuple):
    path: Path
    readers: tuple[Reader, ...]
    names: frozenset[str]
    """The classes that are marked in it. With none, it is clear."""
    digest: str
    """Of its file and those of its marks."""
    group: str
    """Pictures of one group, and copies of one file, stay on one side of every split."""
    is_test: bool = False
    """Whether its marks say so. The editor's do, since new marks would change a drawn split."""

    def things(self, size: tuple[int, int]) -> list[Thing]:
        return [each for each in self.drawn(size) if each.name != CLEARED]

    def drawn(self, size: tuple[int, int]) -> list[Thing]:
        """Its things, and the places that are marked as clear."""
        return [thing for read in self.readers for thing in read(size)]


@dataclass(frozen=True)
class MarkedSet:
    name: str
    train: list[MarkedPicture]
    test: list[MarkedPicture]
    classes: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def is_good_only(self) -> bool:
        return not any(each.names for each in self.train)


class Marking(NamedTuple):
    """One file's marks on one picture."""

    picture: Path
    file: Path
    read: Reader
    names: set[str]
    is_test: bool = False


class _Folder(NamedTuple):
    path: Path
    pictures: list[Path]
    marks: Marks


def load_marked(
    data: DataPath,
    marks: DataPath | None = None,
    *,
    good_only: bool = False,
    test: DataPath | None = None,
    groups: str | None = None,
) -> MarkedSet:
    """Without ``marks``, a folder or a COCO file, they are looked for among the pictures.

    With ``good_only`` none is needed, and no faulty picture is trained on. ``test`` is a second
    folder, and ``groups`` a regular expression that finds each picture's group in its path.
    """
    folders = _folders([data] if test is None else [data, test], marks, good_only)
    (every, *others), found = _listed(folders, good_only, groups), folders[0].marks
    if others:
        train, held, how = every, others[0], f"those of {test}"
        if not (good_only or any(each.readers for each in held)):
            raise DataError(f"{test}: none of its pictures has marks, beside it or in --marks")
    else:
        train, held, how = _split(every, _folder(data), good_only)
    notes = []
    if good_only and (faulty := [each for each in train if each.names]):
        train = [each for each in train if not each.names]
        notes.append(f"{counted(len(faulty), 'faulty training picture')} left out: --good-only")
    if not train:
        raise DataError(f"{data}: there is no {'good ' if good_only else ''}picture to train on")
    names = {name for each in train + held for name in each.names}
    classes = tuple(sorted(names, key=natural_order))
    if not (classes or good_only):
        raise DataError(f"{marks or data}: it has {found}, but nothing is marked in them")
    marked = f"; classes: {listed(classes, 10)}" if found and classes else ""
    opening = f"{data} is read with {found or 'no marks'}: {len(train):,} training and"
    notes.insert(0, f"{opening} {len(held):,} test pictures ({how}){marked}")
    if found and not good_only and (bare := sum(not each.readers for each in every)):
        notes.append(f"{counted(bare, 'picture')} with no file of marks: taken to be clear")
    return MarkedSet(str(data), train, held, classes, tuple(notes))


def is_for_finding(data: DataPath) -> bool:
    """Whether it is a folder or a zip with marks, whose training pictures have no class folders."""
    path = Path(os.path.expanduser(data))  # noqa: PTH111
    if not (path.is_dir() or (is_zip(path) and path.is_file())):
        return False
    folder = _folder(data)
    files = [*files_under(folder)]
    found = marks_among(files, folder)
    has_table = any(file.suffix.lower() in (".csv", ".tsv", ".xlsx") for file in folder.iterdir())
    pictures = [file for file in files if is_picture(file.name) and file not in found.masks]
    folders = {
        tuple(name for name in file.relative_to(folder).parts[:-1] if not _is_no_class(name))
        for file in pictures
        if _part_of(file, folder) == "train"
    }
    return bool(found) and not has_table and len(folders - {()}) < 2


def has_marks(data: DataPath) -> bool:
    folder = _folder(data)
    return bool(marks_among(files_under(folder), folder))


def _is_no_class(name: str) -> bool:
    return bool(part_in(name) or {*words_of(name)} & {"image", "images", "img", "imgs"})


def _folders(given: Sequence[DataPath], marks: DataPath | None, good_only: bool) -> list[_Folder]:
    """``marks`` are those of the first folder, and of any other that has none of its own."""
    folders = []
    for folder in map(_folder, given):
        files = [*files_under(folder)]
        found = marks_among(files, folder)
        pictures = [file for file in files if is_picture(file.name) and file not in found.masks]
        folders.append(_Folder(folder, pictures, found))
    if marks is not None:
        place = Path(marks) if Path(marks).suffix.lower() == ".json" else _folder(marks)
        if place.resolve() != folders[0].path.resolve():
            files = [*files_under(place)] if place.is_dir() else [place]
            apart = {file.resolve() for file in files}
            for each in folders:
                each.pictures[:] = [path for path in each.pictures if path.resolve() not in apart]
            found = marks_in(files, [path for each in folders for path in each.pictures])
            folders[0] = folders[0]._replace(marks=found)
    if not folders[0].marks and (marks or not good_only):
        raise DataError(
            f"{marks or given[0]}: there are no masks, nor YOLO, Pascal VOC, COCO or LabelMe"
            " files; if they lie elsewhere, give --marks"
        )
    for name, each in zip(given, folders, strict=True):
        if not each.pictures:
            raise DataError(f"{name}: there are no pictures in it")
        for file in (file for file, picture in each.marks.masks.items() if picture is None):
            raise DataError(f"{file}: this mask has no picture in {name}")
    return folders


def _listed(
    folders: Sequence[_Folder], good_only: bool, groups: str | None
) -> list[list[MarkedPicture]]:
    """All masks are read together, so that a value means one class in every folder."""
    markings = _masked(
        {k: v for f in folders if not f.marks.annotations for k, v in f.marks.masks.items()}
    )
    for number, each in enumerate(folders):
        if each.marks.annotations:
            pictures = [path for later in folders[number:] for path in later.pictures]
            markings += _annotated(each.marks, pictures, each.path)
    own: dict[Path, dict[Path, Marking]] = defaultdict(dict)
    for marking in markings:
        own[marking.picture][marking.file] = marking
    digest = cache(lambda file: hashlib.sha256(file.read_bytes()).hexdigest())

    def of_folder(folder: Path, pictures: list[Path]) -> Iterator[MarkedPicture]:
        is_bare = not any(path in own for path in pictures)
        faulty = _faulty_by_folder(pictures, folder) if good_only and is_bare else set()
        joined = _groups(pictures, [*map(digest, pictures)], folder, groups)
        for path, group in zip(pictures, joined, strict=True):
            marks = own.get(path, {})
            names = {UNNAMED} if path in faulty else {n for m in marks.values() for n in m.names}
            readers = tuple(each.read for each in marks.values())
            digests = "".join(map(digest, [path, *marks]))
            is_test = any(each.is_test for each in marks.values())
            yield MarkedPicture(path, readers, frozenset(names), digests, group, is_test)

    return [[*of_folder(each.path, each.pictures)] for each in folders]


def _faulty_by_folder(pictures: Sequence[Path], folder: Path) -> set[Path]:
    """Those in the class folders beside one that is called good."""
    names = {path: path.relative_to(folder).parts[:-1] for path in pictures}
    classes = {
        path: {name.casefold() for name in own if not _is_no_class(name)}
        for path, own in names.items()
    }
    common = set.intersection(*classes.values())
    if any(own & _GOOD for own in classes.values()):
        return {path for path, own in classes.items() if own - common and not own & _GOOD}
    trained = [own for path, own in classes.items() if _part_of(path, folder) == "train"]
    if len(others := set().union(*trained) - common) > 1:
        raise DataError(
            f"{folder}: it has the folders {listed(sorted(others), 5)}, and none is called good;"
            " name the folder of good pictures itself, or put them all under one called good"
        )
    return {path for path, own in classes.items() if own - common - others}


def _groups(
    pictures: Sequence[Path], digests: list[str], folder: Path, pattern: str | None
) -> list[str]:
    if pattern is None:
        return digests
    named = [group_of(folder, path, pattern) for path in pictures]
    return [digests[row] for row in _firsts(splits.joined_groups(named, digests))]


def _firsts(codes: splits.Rows) -> splits.Rows:
    """For each row, the first with its code."""
    return np.unique(codes, return_index=True)[1][codes]


def _folder(given: DataPath) -> Path:
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
    if is_zip(path) and path.is_file():
        return unpacked(path)
    if not path.is_dir():
        raise DataError(f"{given}: pictures and their marks are read from a folder or a zip")
    return path


def _masked(masks: Mapping[Path, Path | None]) -> list[Marking]:
    """Each value is a class, if the masks have several between them, and not too many."""
    values = {file: {*np.unique(mask_values(file)).tolist()} - {0} for file in masks}
    every = set().union(*values.values())
    names = {int(v): value_name(int(v)) for v in every} if 1 < len(every) <= MOST_VALUES else {}
    return [
        Marking(
            picture,
            file,
            partial(things_masked, file, names=names, otherwise=UNNAMED),
            {names.get(int(value), UNNAMED) for value in values[file]},
        )
        for file, picture in masks.items()
        if picture
    ]


def _annotated(found: Marks, pictures: Sequence[Path], folder: Path) -> list[Marking]:
    def marking(picture: Path | None, marks: Outlines, file: Path) -> Marking:
        if picture is None:
            raise DataError(f"{file}: it marks a picture that is not in {folder}")
        names = {outline.name for outline in marks.outlines} - {CLEARED}
        read = partial(things_outlined, marks, file=file)
        return Marking(picture, file, read, names, marks.is_test)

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


def _part_of(picture: Path, folder: Path) -> str:
    return next(filter(None, map(part_called, picture.relative_to(folder).parts[:-1])), "train")


def _split(
    pictures: list[MarkedPicture], folder: Path, good_only: bool
) -> tuple[list[MarkedPicture], list[MarkedPicture], str]:
    """By their marks or their folders, if these give parts."""
    parts = ["test" if each.is_test else _part_of(each.path, folder) for each in pictures]
    held = "test" if "test" in parts else "validation"
    train = [each for each, part in zip(pictures, parts, strict=True) if part != held]
    test = [each for each, part in zip(pictures, parts, strict=True) if part == held]
    if test and train:
        by = "marks" if any(each.is_test for each in test) else "folders"
        return train, test, f"split as its {by} say"
    if not good_only:
        return *held_out(pictures), "a fifth held out, with seed 0"
    train, test = held_out([each for each in pictures if not each.names])
    faulty = [each for each in pictures if each.names]
    how = "a fifth of the good ones" + (" and all the faulty ones" if faulty else "")
    return train, test + faulty, how


def fingerprint(pictures: Sequence[MarkedPicture]) -> str:
    said = [(each.digest, each.group, sorted(each.names)) for each in pictures]
    return hashlib.sha256(repr(said).encode()).hexdigest()


def groups_of(pictures: Sequence[MarkedPicture]) -> splits.Rows | None:
    """None if each is a group of its own, or if the groups would leave nothing to hold out."""
    labels = [bool(each.names) for each in pictures]
    return splits.with_copies(labels, None, (each.group for each in pictures)) if labels else None


def held_out(
    pictures: Sequence[MarkedPicture], fraction: float = 0.2, name: str | None = None
) -> tuple[list[MarkedPicture], list[MarkedPicture]]:
    """That share of those with marks, or with marks of one class, and of those without."""
    if len(pictures) < 2:
        raise DataError(f"one of {counted(len(pictures), 'picture')} cannot be held out to test on")
    labels = np.array([name in p.names if name else bool(p.names) for p in pictures], np.int64)
    kept, held = splits.holdout(labels, groups=groups_of(pictures), fraction=fraction)
    return [pictures[row] for row in kept], [pictures[row] for row in held]
