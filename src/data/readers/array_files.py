"""Images and labels among the arrays of a .npz file, of a folder, or of a pair of files."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ...wording import listed
from ..prepare.arrays import rows_per_block
from ..prepare.axes import as_real, channels_first, check_finite, row_shape_of
from ..prepare.frames import is_frame_shape
from .array_formats import Stored, arrays_in, is_array_file
from .chunks import Chunk, Reading, words_of
from .csv.cells import read_label_list
from .memory import label_texts
from .parts import PARTS, part_in

IMAGE_WORDS = {"x", "image", "images", "img", "imgs", "data", "pixels"}
LABEL_WORDS = {"y", "label", "labels", "target", "targets", "class", "classes"}
# How the name of a file of images turns into the name of its labels.
SIBLINGS = {"images": "labels", "imgs": "labels", "data": "labels", "idx3": "idx1", "x": "y"}


def read_array_file(path: Path, reading: Reading) -> Iterator[Chunk]:
    arrays = arrays_in(path)
    if len(arrays) > 1 and not reading.labels:
        yield from _read_set(str(path), arrays, reading)
        return
    images = _images_among(arrays, str(path))
    labels = None
    if reading.labelled:
        if not (source := reading.labels or _sibling(path)):
            raise DataError(f"{path}: the images have no labels; give them with --labels FILE")
        if not reading.labels:
            reading.note(f"the labels of {path} are read from {source}")
        labels = _label_file(source, len(images), reading)
    groups = _groups_among(arrays, str(path), reading)
    yield from _chunks(images, labels, groups, None, (), reading)


def read_array_folder(folder: Path, files: list[Path], reading: Reading) -> Iterator[Chunk]:
    # Some tools keep each IDX file both gzipped and not.
    files = [file for file in files if file.suffix != ".gz" or file.with_suffix("") not in files]
    arrays = []
    for file in files:
        inside = arrays_in(file)
        stem = re.sub(r"(\.np[yz])?(\.gz)?$", "", file.name)
        arrays += [replace(a, key=f"{stem}/{a.key}" if inside[1:] else stem) for a in inside]
    yield from _read_set(str(folder), arrays, reading)


def _read_set(name: str, arrays: list[Stored], reading: Reading) -> Iterator[Chunk]:
    lists = [a for a in arrays if _is_class_list(a, arrays)]
    names = tuple(
        text for a in lists[:1] for rows in a.rows(4096) for text in label_texts(rows, a.name)
    )
    reading.classes = names or reading.classes
    arrays = [a for a in arrays if a.shape and a not in lists]
    parts = {part_in(a.key) for a in arrays if len(a.shape) > 1} or {None}
    for part in ("train", "validation", "test", None):
        if part not in parts or (part is None and "train" in parts):
            continue
        members = [a for a in arrays if part_in(a.key) == part]
        images = _images_among(members, name)
        groups = _groups_among(members, name, reading)
        others = [a for a in members if a not in (images, groups)]
        labels = _labels_among(others, images, reading) if reading.labelled else None
        if reading.labelled and labels is None and part != "test":
            raise DataError(
                f"{images.name}: the images have no labels beside them, such as an array or file"
                " called labels or y"
            )
        yield from _chunks(images, labels, groups, part, names, reading)


def _is_class_list(array: Stored, arrays: list[Stored]) -> bool:
    words = set(words_of(array.key))
    if len(array.shape) != 1 or not words & LABEL_WORDS:
        return False
    one_per_image = any(len(a) == len(array) for a in arrays if len(a.shape) > 1)
    return not one_per_image and ("names" in words or array.key == "classes")


def _is_column(array: Stored) -> bool:
    return array.shape[1:] in ((), (1,))


def _images_among(arrays: list[Stored], name: str) -> Stored:
    found = [a for a in arrays if not _is_column(a)]
    for likely in (
        lambda a: not LABEL_WORDS & set(words_of(a.key)),
        lambda a: IMAGE_WORDS & set(words_of(a.key)),
        lambda a: len(a.shape) > 2,
    ):
        found = list(filter(likely, found)) or found
    if len(found) > 1:
        raise DataError(
            f"{name}: any of {listed(a.key for a in found)} could be the images; give one set"
        )
    if not found:
        held = listed(f"{a.key} {a.shape}" for a in arrays)
        raise DataError(f"{name}: there is no array of images, only {held or 'single values'}")
    return found[0]


def _called(arrays: list[Stored], wanted: str, name: str) -> Stored:
    """The array with this name, whichever part (train_, _test) the name also mentions."""
    for array in arrays:
        words = [word for word in words_of(array.key.split("/")[-1]) if word not in PARTS]
        if wanted == array.key or words == words_of(wanted):
            return array
    raise DataError(f"{name}: no array is called {wanted!r}, only {listed(a.key for a in arrays)}")


def _groups_among(arrays: list[Stored], name: str, reading: Reading) -> Stored | None:
    return _called(arrays, reading.groups, name) if reading.groups else None


def _labels_among(arrays: list[Stored], images: Stored, reading: Reading) -> Stored | None:
    if reading.label_column:
        return _called(arrays, reading.label_column, images.name)
    found = [a for a in arrays if LABEL_WORDS & set(words_of(a.key))] or [
        a for a in arrays if _is_column(a)
    ]
    if len(found) > 1:
        raise DataError(
            f"{images.name}: any of {listed(a.key for a in found)} could be the labels; choose with"
            " --label-column NAME"
        )
    return found[0] if found else None


def _sibling(path: Path) -> Path | None:
    name = re.sub(r"[a-z0-9]+", lambda word: SIBLINGS.get(word[0], word[0]), path.name.lower())
    beside = (file for file in sorted(path.parent.iterdir()) if file.name.lower() == name)
    return next((file for file in beside if file.name != path.name), None)


def _label_file(path: Path, count: int, reading: Reading) -> Stored | NDArray[Any]:
    if not is_array_file(path):
        texts = read_label_list(path, count, reading)
        if len(texts) != count:
            raise DataError(f"{path}: there are {len(texts):,} labels for {count:,} images")
        return np.array(texts)
    arrays = arrays_in(path)
    if not (labels := _labels_among(arrays, arrays[0], reading) if arrays[1:] else arrays[0]):
        raise DataError(f"{path}: there is no array of labels")
    return labels


def _chunks(
    images: Stored,
    labels: Stored | NDArray[Any] | None,
    groups: Stored | None,
    part: str | None,
    names: tuple[str, ...],
    reading: Reading,
) -> Iterator[Chunk]:
    if reading.known and not reading.shape and is_frame_shape(images.shape, reading.known):
        images = replace(images, shape=(1, *images.shape))
    row_shape = row_shape_of(images.shape, reading.shape, reading.known, images.name)
    step = rows_per_block(math.prod(row_shape))
    reading.layouts.append("arrays")
    label_blocks = _column(labels, images, "label", step, names)
    group_blocks = _column(groups, images, "group", step, ())
    for index, rows in enumerate(images.rows(step)):
        pixels = channels_first(as_real(rows, images.name), row_shape, images.name)
        check_finite(pixels, images.name, index * step)
        texts, members = next(label_blocks, None), next(group_blocks, None)
        yield Chunk(images.name, index * step, pixels, None, texts, members, part, row_shape)
    for rest in (label_blocks, group_blocks):
        next(rest, None)  # Reaching the end of a file checks its length and checksum.


def _column(
    column: Stored | NDArray[Any] | None,
    images: Stored,
    what: str,
    step: int,
    names: tuple[str, ...],
) -> Iterator[list[str]]:
    if isinstance(column, np.ndarray):
        yield from (column[start : start + step].tolist() for start in range(0, len(column), step))
    elif column is not None:
        if len(column) != len(images):
            raise DataError(
                f"{column.name}: there are {len(column):,} {what}s for the {len(images):,} images"
                f" of {images.name}"
            )
        lookup = {str(index): name for index, name in enumerate(names)}
        for index, rows in enumerate(column.rows(step)):
            texts = label_texts(rows, column.name, index * step)
            if names and rows.dtype.kind not in "SU" and not set(names).issuperset(texts):
                if unknown := set(texts) - set(lookup):
                    raise DataError(
                        f"{column.name}: the label {min(unknown)} is not among the"
                        f" {len(names)} named classes, which count from 0"
                    )
                texts = [lookup[text] for text in texts]
            yield texts
