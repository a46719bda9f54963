"""Images in batches, for work whose memory must not grow with their number."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, as_given
from .dataset import Split
from .prepare.arrays import Prepared, Survey, describe_flags, flags_of, rows_per_block, with_scale
from .prepare.axes import parse_shape
from .prepare.pixels import conform, join, to_unit
from .preprocessing import Preprocessing, Resize, Stated, with_channels
from .readers.choose import DataPath, add_to_survey, fixed_scale, read_source
from .readers.chunks import Chunk, Reading
from .readers.memory import array_chunks
from .readers.opened import as_arrays
from .readers.picture_runs import read_pictures_as
from .readers.pictures import is_picture, unread_kind

ShapeOption = int | str | Sequence[int] | None


@dataclass(frozen=True, eq=False)
class Batch:
    """Prepared images, each with a name and a flag.

    A name is a picture's path, or ``file[row]`` with rows counted from 0. A flag is "", "blank",
    "out of range" or "too dark". ``skipped`` holds the path and the cause for each unreadable
    picture met on the way; those have no row, so a batch may be empty. ``part`` is "train",
    "validation" or "test" where the source says so.
    """

    images: NDArray[Any]
    names: list[str]
    flags: list[str]
    labels: list[str] | None = None
    part: str | None = None
    skipped: list[tuple[str, str]] = field(default_factory=list)
    sizes: list[tuple[int, int]] = field(default_factory=list)
    """Each picture's own height and width."""

    def __len__(self) -> int:
        return len(self.images)


def read_batches(
    inputs: Any,
    preprocessing: Preprocessing,
    *,
    skip_unreadable: bool = False,
    labelled: bool = False,
    labels: DataPath | None = None,
    label_column: str | None = None,
    shape: ShapeOption = None,
    scale: float | None = None,
) -> Iterator[Batch]:
    """Stream an array, a Split, a path, a data set's name, or a list of paths and names.

    ``scale`` replaces the remembered value of white. With ``labelled``, labels are required.
    """
    reading = Reading(labelled, label_column, Path(labels) if labels else None, known=preprocessing)
    reading.shape = parse_shape(shape, "shape")
    sources = _sources(inputs)
    if sources is None and preprocessing.magnify and isinstance(inputs, list | tuple):
        for each in inputs:  # Each may have a size of its own.
            yield from read_batches(each, preprocessing, scale=scale)
        return
    if sources is None:
        images = inputs.images if isinstance(inputs, Split) else as_arrays(inputs, preprocessing)
        if isinstance(inputs, Split) or isinstance(images, Prepared):
            scale = 255 if images.dtype == np.uint8 else 1
        paths = inputs.paths if isinstance(inputs, Split) else None
        for chunk in array_chunks(images, reading):
            for batch in batches_of(chunk, with_scale(preprocessing, scale)):
                rows = slice(chunk.start, chunk.start + len(chunk))
                yield replace(batch, names=list(paths[rows])) if paths else batch
        return
    for source, chunk in _source_chunks(sources, reading):
        rule = with_scale(preprocessing, scale if scale is not None else fixed_scale(source))
        yield from batches_of(chunk, rule, skip_unreadable=skip_unreadable)


def read_images(inputs: Any, rule: Preprocessing) -> Iterable[NDArray[Any]]:
    """The images of ``read_batches``, with a warning for each kind of flag."""
    # The readers would take longer over one ordinary grey frame than a page does.
    if (
        type(inputs) is np.ndarray
        and inputs.shape in (shape := rule.shape, shape[1:], (1, *shape))
        and (inputs.dtype, rule.channels, rule.offset, rule.scale) == (np.uint8, 1, 0, 255)
        and flags_of(image := inputs.reshape(1, *shape), rule) == [""]
    ):
        return [image]
    return (batch.images for batch in with_warnings(read_batches(inputs, rule), rule))


def settle_inputs(
    inputs: DataPath | Sequence[DataPath],
    *,
    skip_unreadable: bool = False,
    label_column: str | None = None,
    shape: ShapeOption = None,
    scale: float | None = None,
    size: ShapeOption = None,
    resize: Resize | None = None,
    channels: int | None = None,
    stated: Stated | None = None,
) -> Preprocessing:
    """The Preprocessing that suits files for which there is no model, in one pass over them."""
    survey, sources = Survey(decode=(stated or {}).get("decode", 2)), _sources(inputs) or []
    reading = Reading(False, label_column, shape=parse_shape(shape, "shape"))
    for source, chunk in _source_chunks(sources, reading):
        scale = scale if scale is not None else fixed_scale(source)
        for piece in [replace(chunk, paths=[path]) for path in chunk.paths or ()] or [chunk]:
            try:
                add_to_survey(survey, piece)
            except DataError:
                if not skip_unreadable:
                    raise
    if not survey.sizes:
        raise DataError("none of the pictures can be read")
    settled = survey.settle(
        parse_shape(size, "size"), scale, resize, with_channels(stated, channels)
    )
    return settled.model_copy(update={"faintest": 0.0})


def batches_of(
    chunk: Chunk,
    preprocessing: Preprocessing,
    *,
    skip_unreadable: bool = False,
    only: Sequence[int] | None = None,
) -> Iterator[Batch]:
    """Prepare a chunk, or ``only`` some rows, in pieces that suit the size of its images."""
    step = 1 if preprocessing.magnify else rows_per_block(math.prod(preprocessing.shape))
    wanted = range(len(chunk)) if only is None else only
    for first in range(0, len(wanted), step):
        rows = wanted[first : first + step]
        skipped = []
        if chunk.pixels is not None:
            raw = chunk.pixels[slice(first, first + step) if only is None else list(rows)]
            images = conform(to_unit(raw, preprocessing), preprocessing, chunk.file)
            names = [f"{as_given(chunk.file)}[{chunk.start + row}]" for row in rows]
            flags, kept = flags_of(images, preprocessing, raw), list(rows)
            sizes = [(raw.shape[2], raw.shape[3])] * len(kept)
        else:
            paths, read = chunk.paths or [], {}
            found = read_pictures_as([paths[row] for row in rows], preprocessing, chunk.kept)
            for row, each in zip(rows, found, strict=True):
                if not isinstance(each, DataError):
                    read[row] = each
                elif skip_unreadable:
                    name = as_given(paths[row])
                    skipped.append((name, str(each).removeprefix(f"{name}: ")))
                else:
                    raise each
            kept, none = list(read), np.zeros((0, *preprocessing.shape), np.uint8)
            images = join([each.image for each in read.values()] or [none])
            names = [as_given(paths[row]) for row in kept]
            flags = [each.flag for each in read.values()]
            sizes = [each.size for each in read.values()]
        labels = chunk.labels and [chunk.labels[row] for row in kept]
        yield Batch(images, names, flags, labels, chunk.part, skipped, sizes)


def _sources(inputs: Any) -> list[DataPath] | None:
    """The paths and names in ``inputs``; None if it is pixels."""
    if isinstance(inputs, str | os.PathLike):
        return [inputs]
    if isinstance(inputs, list | tuple) and all(isinstance(i, str | os.PathLike) for i in inputs):
        return list(inputs)
    return None


def _source_chunks(
    sources: Iterable[DataPath], reading: Reading
) -> Iterator[tuple[DataPath, Chunk]]:
    """Pictures that are named one by one share a chunk, where a missing one can be skipped."""
    waiting: list[str] = []
    for source in sources:
        is_one = is_picture(str(source)) or unread_kind(str(source))
        if is_one and not reading.labelled and not Path(source).is_dir():
            waiting.append(os.fspath(source))
            continue
        if waiting:
            yield waiting[0], Chunk(waiting[0], paths=waiting)
            waiting = []
        yield from ((source, chunk) for chunk in read_source(source, reading))
    if waiting:
        yield waiting[0], Chunk(waiting[0], paths=waiting)


def with_warnings(batches: Iterable[Batch], rule: Preprocessing) -> Iterator[Batch]:
    """The batches, and then one warning for each kind of flag that they raised."""
    flags = Counter[str]()
    for batch in batches:
        flags.update(batch.flags)
        yield batch
    for sentence in describe_flags(flags, rule):
        warnings.warn(sentence, stacklevel=4)
