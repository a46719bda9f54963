"""Labelled images from any source, as a Dataset in memory."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import memory
from ..errors import DataError
from ..wording import counted, listed, listing
from . import likeness
from .batches import ShapeOption, batches_of
from .classes import number_labels
from .dataset import Dataset, Split
from .prepare.arrays import Prepared, Survey, describe_flags, faintest, with_scale
from .prepare.axes import parse_shape, written
from .prepare.pixels import as_float
from .preprocessing import Preprocessing, Resize
from .readers.choose import DataPath, DataSource, add_to_survey, called, fixed_scale, read_source
from .readers.chunks import Chunk, Reading, label_key, picked_classes
from .splits import holdout
from .warning_signs import warn_of_classes, warn_of_leaks, warn_of_near_copies

SizeRule = Callable[[Survey, tuple[int, ...]], tuple[int, ...]]
"""Chooses the size from what is known of the images, and the size that they would get."""

_KEPT_BYTES = 2**28


class Fitted(Protocol):
    """What reading needs of a model."""

    @property
    def preprocessing(self) -> Preprocessing: ...

    @property
    def classes(self) -> Sequence[str]: ...


def load_data(
    source: DataSource,
    *,
    train: int | None = None,
    test: DataSource | None = None,
    labels: DataPath | None = None,
    label_column: str | None = None,
    groups: str | None = None,
    group_alike: bool = False,
    classes: str | Iterable[object] | None = None,
    shape: ShapeOption = None,
    size: ShapeOption | SizeRule = None,
    resize: Resize | None = None,
    scale: float | None = None,
    like: Fitted | None = None,
) -> Dataset:
    """Read a folder, a file, ``(images, labels)``, "digits", "fashion-mnist", "mnist" or "kmnist".

    ``classes`` keeps some classes, and ``train`` then the first so many training images. Without
    a test part, in the source or in ``test``, a fifth of the images are held out. The other
    options are the commands' own.

    With ``like``, a model, images are read as its training images were, its classes come first in
    ``classes``, and nothing is held out: a source without parts is both ``train`` and ``test``.

    >>> data = load_data("digits")
    >>> data.train.images.shape, data.classes[:3]
    ((1438, 1, 8, 8), ('0', '1', '2'))
    """
    name = called(source)
    if train is not None and train < 1:
        raise DataError(f"the number of training images must be at least 1, not {train}")
    if like and (size or resize):
        raise DataError("a model remembers its image size; leave out --size and --resize")
    classes = None if classes is None else [classes] if isinstance(classes, str) else [*classes]
    reading = Reading(
        label_column=None if label_column is None else str(label_column),
        labels=None if labels is None else Path(labels),
        groups=groups,
        shape=parse_shape(shape, "shape"),
        known=like.preprocessing if like else None,
        wanted=[*map(str, classes or ())],
        met={*map(label_key, like.classes if like else ())},
    )
    wanted_size = size if callable(size) else parse_shape(size, "size")
    chunks = _read_parts(source, test, reading)
    names, targets = number_labels(name, chunks, reading, like.classes if like else None)
    members = None
    if all(chunk.groups for chunk in chunks):
        members = np.unique([g for c in chunks for g in c.groups or ()], return_inverse=True)[1]
    scale = scale if scale is not None else fixed_scale(source)
    if group_alike:
        members = _grouped_by_likeness(name, chunks, members, scale, reading)
    train_rows, test_rows = _split(name, chunks, targets, members, reading, made=not like)
    shared = train_rows is test_rows
    if classes is not None:  # After the split, so that an image is held out whatever is picked.
        picked = np.isin(names, picked_classes(classes, names))
        train_rows, test_rows = (rows[picked[targets[rows]]] for rows in (train_rows, test_rows))
        if not like:
            names, targets = tuple(compress(names, picked)), (np.cumsum(picked) - 1)[targets]
    if train is not None and train > len(train_rows):
        warnings.warn(f"{name} has only {len(train_rows):,} training images", stacklevel=2)
    if not like:
        warn_of_classes(name, names, targets[train_rows], targets[test_rows], train)
    train_rows = train_rows[:train]
    training = _select(chunks, train_rows)
    if like:
        preprocessing = with_scale(like.preprocessing, scale)
    else:
        preprocessing = _settle(training, wanted_size, scale, resize or "stretch", reading)

    def gather(rows: NDArray[Any], chosen: list[Chunk], rule: Preprocessing) -> Split:
        paths = tuple(path for chunk in chosen for path in chunk.paths or ())
        return Split(
            _images(name, chosen, rule),
            targets[rows],
            paths if len(paths) == len(rows) > 0 else None,
            None if members is None else members[rows],
        )

    first = gather(train_rows, training, preprocessing)
    if not like:
        preprocessing = preprocessing.model_copy(update={"faintest": faintest(first.images)})
    if shared and len(first) == len(test_rows):
        second = first
    else:
        second = gather(test_rows, _select(chunks, test_rows), preprocessing)
    if not shared:
        warn_of_leaks(name, first, second)
    if not shared and not (group_alike and not chunks[0].part):
        warn_of_near_copies(name, first, second)
    sizes = f"{len(first):,}" + ("" if shared else f" training and {len(second):,} test")
    present = [names[index] for index in np.union1d(first.targets, second.targets)]
    reading.note(
        f"{name} is read as {listing([*dict.fromkeys(reading.layouts)], 'and')}: {sizes} images,"
        f" {preprocessing}, in {len(present):,} {'classes' if present[1:] else 'class'}"
        f" ({listed(present, 10)})"
    )
    return Dataset(name, first, second, names, preprocessing, tuple(reading.notes))


Data = Dataset | DataSource


def as_dataset(data: Data, like: Fitted | None = None, **options: Any) -> Dataset:
    """The options are for data that is still to be read."""
    return data if isinstance(data, Dataset) else load_data(data, like=like, **options)


def _read_parts(source: DataSource, test: DataSource | None, reading: Reading) -> list[Chunk]:
    """All the labelled chunks, each in the part "train" or "test", or all in none."""
    chunks, source = list(read_source(source, reading)), called(source)
    for part in dict.fromkeys(chunk.part or "test" for chunk in chunks if chunk.labels is None):
        reading.note(f"{source}: its {part} images have no labels, so they are left out")
    chunks = [chunk for chunk in chunks if chunk.labels is not None]
    if not chunks:
        raise DataError(f"{source}: the images have no labels")
    if test is not None:
        if any(chunk.part == "test" for chunk in chunks):
            raise DataError(f"{source} has a test part of its own; leave out --test-data")
        more = list(read_source(test, replace(reading, labels=None)))
        if any(chunk.labels is None for chunk in more):
            raise DataError(f"{called(test)}: the test images have no labels")
        if bool(chunks[0].groups) != bool(more[0].groups):
            raise DataError("give groups for both the training and the test images, or for neither")
        chunks += [replace(chunk, part="test") for chunk in more]
    parts = {chunk.part or "train" for chunk in chunks}
    if len(parts) == 1:
        return [replace(chunk, part=None) for chunk in chunks]
    held = "test" if "test" in parts else "validation"
    if "validation" in parts:
        use = "are the test part" if held == "validation" else "join the training images"
        reading.note(f"{source}: the validation images {use}")
    return [replace(chunk, part="test" if chunk.part == held else "train") for chunk in chunks]


def _grouped_by_likeness(
    name: str,
    chunks: list[Chunk],
    given: NDArray[Any] | None,
    scale: float | None,
    reading: Reading,
) -> NDArray[np.int64]:
    """From thumbnails of their own, so that the split is the same at any ``--size``."""
    with warnings.catch_warnings(action="ignore"):  # They come again with the images themselves.
        rule = _settle(
            chunks,
            lambda _, usual: tuple(min(side, likeness.COARSE.side) for side in usual),
            scale,
            "stretch",
            Reading(),
        )
        groups = likeness.groups_of(
            _images(name, chunks, rule.model_copy(update={"channels": 1})), given
        )
    reading.note(
        f"{name}: near-copies are kept together, which makes {counted(groups.max() + 1, 'group')}"
        f" of its {len(groups):,} images"
    )
    return groups


def _split(
    name: str,
    chunks: list[Chunk],
    targets: NDArray[np.int64],
    groups: NDArray[Any] | None,
    reading: Reading,
    *,
    made: bool,
) -> tuple[NDArray[Any], NDArray[Any]]:
    if chunks[0].part:
        held = np.repeat([chunk.part == "test" for chunk in chunks], [len(c) for c in chunks])
        return np.flatnonzero(~held), np.flatnonzero(held)
    if not made:
        everything = np.arange(len(targets))
        return everything, everything
    try:
        train, test = holdout(targets, groups=groups)
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
    rule = "stratified" if groups is None else "stratified, in whole groups"
    reading.note(
        f"{name} has no test part, so {len(test):,} of its {len(targets):,} images are held out"
        f" ({rule}, seed 0)"
    )
    return train, test


def _select(chunks: list[Chunk], rows: NDArray[Any]) -> list[Chunk]:
    """The images in these ascending rows of all the chunks."""
    chosen, start = [], 0
    for chunk in chunks:
        low, high = np.searchsorted(rows, [start, start + len(chunk)])
        inside, start = rows[low:high] - start, start + len(chunk)
        if len(inside) == len(chunk):
            chosen.append(replace(chunk, labels=None))
        elif len(inside):
            chosen.append(replace(chunk, labels=None, groups=None).take(inside.tolist()))
    return chosen


def _settle(
    chunks: list[Chunk],
    size: tuple[int, ...] | SizeRule | None,
    scale: float | None,
    resize: Resize,
    reading: Reading,
) -> Preprocessing:
    survey = Survey(min(_KEPT_BYTES, memory.limit() // 16))
    for chunk in chunks:
        add_to_survey(survey, chunk)
    size = size(survey, survey.usual_size()) if callable(size) else size
    settled = survey.settle(size, scale, resize)
    if not size and set(survey.sizes) != {settled.shape[1:]}:
        sizes = list(survey.sizes)
        found = f"come in {len(sizes):,} sizes" if sizes[1:] else f"are {written(sizes[0])}"
        reading.note(
            f"the images {found} and are resized to {written(settled.shape[1:])} ({resize});"
            " --size and --resize change that"
        )
    if scale is None and (settled.offset or settled.scale not in (1, 255, 65535)):
        reading.note(
            f"pixels run from {survey.low:g} to {survey.high:g}, which is read as black to white;"
            " --scale changes that"
        )
    if scale is not None and survey.low == math.inf:
        reading.note("--scale changes nothing here: these pictures state their own white")
    return settled.model_copy(update={"faintest": 0.0})


def _images(name: str, chunks: list[Chunk], preprocessing: Preprocessing) -> NDArray[Any]:
    shape = (sum(map(len, chunks)), *preprocessing.shape)

    def room_for(kind: type[np.generic]) -> NDArray[Any]:
        if (size := math.prod(shape) * np.dtype(kind).itemsize) > memory.limit() / 2:
            raise DataError(
                f"{name}: {counted(shape[0], 'image')} at {preprocessing} take {size / 1e9:.1f} GB,"
                " over half of the memory; use --size or --train"
            )
        return np.empty(shape, kind)

    images, start, flags = room_for(np.uint8), 0, Counter[str]()
    for batch in (batch for chunk in chunks for batch in batches_of(chunk, preprocessing)):
        if images.dtype != batch.images.dtype == np.float32:
            images, before = room_for(np.float32), images[:start]
            np.divide(before, np.float32(255), out=images[:start])
        ready = batch.images if images.dtype == np.uint8 else as_float(batch.images)
        images[start : start + len(batch)], start = ready, start + len(batch)
        flags.update(batch.flags)
    for sentence in describe_flags(flags, preprocessing):
        warnings.warn(f"{name}: {sentence}", stacklevel=4)
    natural = (0, 255 if images.dtype == np.uint8 else 1)
    return (
        images if (preprocessing.offset, preprocessing.scale) == natural else images.view(Prepared)
    )
