"""Folders of pictures: which are parts, which are classes, and when a table has the labels."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ...errors import DataError
from ...wording import counted, listed, listing
from .chunks import Chunk, NoClasses, Reading, label_text, words_of
from .csv.cells import is_table
from .csv.images import headed_labels, names_pictures, read_table
from .folders import PATHS_PER_CHUNK, entries, files_under, picture_folders, pictures_under
from .marks import marks_among
from .parts import part_called, part_in
from .pictures import is_picture
from .unlabelled import every_picture

_MOST_TABLES = 12
"""More of them in a folder describe a picture each, and are not looked into."""
_ORDINARY_WORDS = ("train", "training", "valid", "dev")
"""Parts that make good names for classes."""


def read_pictures(folder: Path, reading: Reading) -> Iterator[Chunk]:
    if not reading.labelled:
        yield from _chunks(folder, every_picture(folder), None, None, reading)
        return
    marks = marks_among(files_under(folder), folder)
    for mask in [mask for mask in marks.masks if reading.is_wanted(mask.parent.name)]:
        del marks.masks[mask]  # --classes says that its folder is a class.
    reading.marks |= {*marks.masks, *marks.annotations}
    inside = picture_folders(folder, reading.marks)
    # The classes may be inside the one folder that is left, as in images/cat beside masks/cat.
    is_wrapped = len(inside) == 1 and len(picture_folders(inside[0], reading.marks)) > 1
    top = inside[0] if marks and is_wrapped and not _label_tables(folder, reading) else folder
    try:
        yield from _read_labelled(top, reading)
    except NoClasses:
        if not marks:
            raise
        classed = (e for e in inside if part_in(e.name) and picture_folders(e, reading.marks)[1:])
        remedy = next(
            (f"give {part}, which alone has class folders" for part in classed),
            "put the pictures in class folders, or list them with their labels in a table",
        )
        raise DataError(
            f"{folder}: it has {marks}, which mark places in its pictures, but a model needs a"
            f" class for each whole picture; {remedy}. `build` and `fit` learn to find from marks"
        ) from None
    if marks:
        reading.note(f"{folder}: left out {marks}, which mark places and are not examples")


def _read_labelled(folder: Path, reading: Reading) -> Iterator[Chunk]:
    inside = picture_folders(folder, reading.marks)
    if parts := _parts_among(folder, inside, reading):
        if others := [entry.name for entry in inside if entry not in parts]:
            reading.note(f"{folder}: left out {listed(others)}, beside the train and test folders")
        yield from _read_parts(folder, parts, reading)
    elif _are_classes(inside, reading):
        _check_tables_agree(folder, inside, reading)
        yield from _read_classes(folder, folder, None, reading)
    elif tables := _label_tables(folder, reading):
        yield from read_tables(folder, tables, reading)
    elif inside and reading.known:
        yield from _read_classes(folder, folder, None, reading)
    else:
        raise NoClasses(_too_few_classes(folder, inside, reading))


def read_tables(folder: Path, tables: list[Path], reading: Reading) -> Iterator[Chunk]:
    """One table, or one for each part."""
    if len(tables) == 1:
        return read_table(tables[0], reading)
    parts = [(part, file) for file in tables if (part := part_in(file.name))]
    if not parts or len(dict(parts)) < len(parts):
        raise DataError(f"{folder}: give one of {listed(file.name for file in tables)}")
    parts.sort(key=lambda item: item[0] != "train")
    return (chunk for part, file in parts for chunk in read_table(file, reading, part))


def _parts_among(folder: Path, inside: list[Path], reading: Reading) -> dict[Path, str]:
    """The folders that are parts, the training part first. There are none if they are classes."""
    depth = {
        e: len(picture_folders(_unwrapped(e, reading), reading.marks))
        for e in inside
        if part_in(e.name)
    }
    named = {e: str(part_in(e.name)) for e in depth if depth[e] or not reading.is_wanted(e.name)}
    plain = {entry: part for entry, part in named.items() if part_called(entry.name)}
    paired = len({*named.values()}) > 1
    if len({*plain.values()}) > 1:
        parts = plain
    elif paired and (2 * len(named) > len(inside) or max(depth.values()) > 1):
        parts = {e: part for e, part in named.items() if e in plain or part not in plain.values()}
    else:  # A class may be called "train"; then it holds pictures, not class folders.
        fewest = 1 if len(plain) == len(inside) else 2
        return plain if any(depth[entry] >= fewest for entry in plain) else {}
    if len(trains := [e.name for e in parts if parts[e] == "train" and e not in plain]) > 1:
        raise DataError(
            f"{folder}: {listing(trains)} could be the training part; give one as --data, and the"
            " test part as --test-data"
        )
    return dict(sorted(parts.items(), key=lambda item: item[1] != "train"))


def _unwrapped(part: Path, reading: Reading) -> Path:
    """An archive often unpacks to ``train/train/cat``."""
    inner = picture_folders(part, reading.marks)
    wraps = len(inner) == 1 and (part_in(inner[0].name) or inner[0].name.lower() == "images")
    return inner[0] if wraps and picture_folders(inner[0], reading.marks) else part


def _are_classes(folders: list[Path], reading: Reading) -> bool:
    return len(folders) > 1 or (bool(folders) and reading.knows([folders[0].name]))


def _read_parts(root: Path, parts: dict[Path, str], reading: Reading) -> Iterator[Chunk]:
    """Each part's labels are its class folders, or in a table inside it or beside it."""
    unlabelled = {}
    for entry, part in parts.items():
        inner = _unwrapped(entry, reading)
        if _are_classes(picture_folders(inner, reading.marks), reading):
            yield from _read_classes(root, inner, part, reading)
        elif tables := _label_tables(entry, reading) or [
            table for table in _label_tables(root, reading) if part_in(table.name) == part
        ]:
            yield from read_table(_only(tables), reading, part)
        else:
            unlabelled[entry] = part
    shared = [t for t in _label_tables(root, reading) if not part_in(t.name)] if unlabelled else []
    if shared and ("train" in unlabelled.values() or len(shared) == 1):
        flat = dict(unlabelled)
        for chunk in read_table(_only(shared), reading):
            homes = [next(filter(Path(p).is_relative_to, parts), None) for p in chunk.paths or ()]
            for home in filter(None, dict.fromkeys(homes)):
                if home in flat:
                    own = chunk.take([row for row, each in enumerate(homes) if each == home])
                    yield replace(own, part=own.part or flat[home])
                    unlabelled.pop(home, None)
            if None in homes:
                yield chunk.take([row for row, each in enumerate(homes) if each is None])
    for entry, part in unlabelled.items():
        if part != "train" and len(unlabelled) < len(parts):
            yield from _chunks(
                root, pictures_under(entry, None, reading.marks), None, part, reading
            )
        elif inside := picture_folders(entry, reading.marks):
            raise NoClasses(_too_few_classes(entry, inside, reading))
        else:
            names = [each.name for each in parts]
            raise NoClasses(
                f"{root}: {listing(names, 'and')} look like parts, but {entry.name} has no class"
                " folders and no table of labels; if they are the classes, name all the classes"
                " with --classes"
            )


def _label_tables(folder: Path, reading: Reading) -> list[Path]:
    tables = [e for e in entries(folder) if is_table(e) and "submission" not in e.name.lower()]
    tables = [table for table in tables if table not in reading.marks]
    few = [table for table in tables if table.suffix != ".txt" or len(tables) <= _MOST_TABLES]
    return [table for table in few[:_MOST_TABLES] if table.is_file() and names_pictures(table)]


def _only(tables: list[Path]) -> Path:
    if len(tables) > 1:
        raise DataError(f"{listing([*map(str, tables)])} could hold the labels; give one as --data")
    return tables[0]


def _check_tables_agree(folder: Path, classes: list[Path], reading: Reading) -> None:
    """Folders such as ``images`` and ``masks`` are no classes if a table beside them has others."""
    for table in () if reading.wanted else _label_tables(folder, reading):
        pairs = headed_labels(table)
        for each in classes:
            if len({label for path, label in pairs if Path(path).is_relative_to(each)}) > 1:
                raise DataError(
                    f"{folder}: the classes could be the folders, or the labels in {table.name};"
                    f" give {table} as --data, or name the folders with --classes"
                )


def _read_classes(root: Path, folder: Path, part: str | None, reading: Reading) -> Iterator[Chunk]:
    classes = picture_folders(folder, reading.marks)
    kept = [entry for entry in classes if part or _is_class(entry, classes, reading)]
    if reading.marks and any(_is_only_pictures(entry, reading) for entry in kept):
        raise NoClasses(f"{folder}: its folders are not classes")
    within = {entry: {} if part else _own_parts(entry, reading) for entry in kept}
    found = {each for own in within.values() for each in own.values()}
    divided = "test" in found or len(found) > 1
    if part:
        reading.layouts.append(f"class folders in {folder.relative_to(root)}")
    else:
        reading.layouts.append("class folders with parts" if divided else "class folders")
    strays: list[Path] = []
    for entry in entries(folder):
        label = label_text(os.fsencode(entry.name))
        if divided and (own := within.get(entry)):
            for inner, inner_part in own.items():
                yield from _chunks(
                    root, pictures_under(inner, strays, reading.marks), label, inner_part, reading
                )
            strays += [
                each for each in entries(entry) if each not in own and not _is_marks(each, reading)
            ]
        elif entry in kept:
            yield from _chunks(
                root, pictures_under(entry, strays, reading.marks), label, part, reading
            )
        elif _is_marks(entry, reading):
            continue
        elif entry.is_dir() and entry not in classes:
            reading.note(f"{entry} holds no pictures, so it is not a class")
        elif is_picture(entry.name):
            strays.append(entry)
    if strays:
        names = listed((stray.relative_to(folder) for stray in strays), 3)
        reading.note(
            f"{folder}: left out {counted(len(strays), 'file')}, as only pictures in class folders"
            f" are read: {names}"
        )


def _is_only_pictures(entry: Path, reading: Reading) -> bool:
    """Beside marks, a folder called ``images`` or ``val_imgs`` holds pictures of any class."""
    words = words_of(entry.name)
    is_general = bool(words) and re.fullmatch(r"(jpe?g|png)?(images|imgs?)", words[-1])
    is_plain = len(words) == 1 or part_in(entry.name)
    return bool(is_general and is_plain) and not reading.is_wanted(entry.name)


def _is_marks(entry: Path, reading: Reading) -> bool:
    files = files_under(entry, in_order=False) if entry.is_dir() else [entry]
    return bool(reading.marks) and not reading.marks.isdisjoint(files)


def _own_parts(folder: Path, reading: Reading) -> dict[Path, str]:
    return {
        e: part for e in picture_folders(folder, reading.marks) if (part := part_called(e.name))
    }


def _is_class(entry: Path, among: list[Path], reading: Reading) -> bool:
    """A folder called ``test`` beside two classes may hold pictures that have no label."""
    name = entry.name.lower()
    doubtful = (part_called(name) and name not in _ORDINARY_WORDS) or name.startswith("unlabel")
    if not doubtful or len(among) < 3 or reading.knows([entry.name]):
        return True
    if not reading.wanted:
        raise DataError(
            f"{entry} could be a class, or pictures without labels; name the classes with"
            " --classes, with or without it"
        )
    return reading.is_wanted(entry.name)


def _too_few_classes(folder: Path, classes: list[Path], reading: Reading) -> str:
    cause = f"there is only one class, {classes[0].name!r}" if classes else "there are no labels"
    if tables := [entry for entry in entries(folder) if entry.suffix.lower() == ".csv"]:
        return f"{folder}: {cause}; if {tables[0]} lists the labels, give that file instead"
    if classes and len(picture_folders(classes[0], reading.marks)) > 1:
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
            groups=[group_of(root, p, reading.groups) for p in paths] if reading.groups else None,
            part=part,
        )


def group_of(root: Path, path: Path, pattern: str) -> str:
    relative = path.relative_to(root).as_posix()
    try:
        found = re.search(pattern, relative)
    except re.error as error:
        raise DataError(f"--groups {pattern} is not a regular expression: {error}") from None
    if not found:
        raise DataError(f"{root}: the pattern of --groups, {pattern}, is not found in {relative}")
    return found[found.lastindex or 0]
