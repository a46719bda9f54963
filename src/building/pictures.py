"""The pictures of a build, which are looked at in part before they are read at the chosen size."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..data import likeness
from ..data.dataset import Dataset, Split
from ..data.load import Data, load_data
from ..data.marked.load import MarkedSet, is_for_finding
from ..data.prepare.axes import Shape
from ..data.preprocessing import Preprocessing
from ..data.readers.choose import DataPath
from ..data.source import Source
from ..data.splits import Rows
from ..errors import DataError
from ..graph.graph import Graph
from ..graph.pooling import Grid
from ..models.finding.fit import FINDING_OPTIONS, marked_with
from ..models.reading import data_for, stated

USUAL_SIDE = 128
_MOST_VALUES = 1_000_000_000
"""In all the training pictures, at the largest size that is tried."""


class Pictures(Protocol):
    """A ``Source``, or a Dataset that stands in for one."""

    classes: tuple[str, ...]

    @property
    def labels(self) -> NDArray[np.int64]: ...
    @property
    def has_size(self) -> bool: ...
    def rule(self) -> Preprocessing: ...
    def training(self, rows: Rows, size: Shape) -> Split: ...
    def dataset(self, size: Shape) -> Dataset: ...


class _Loaded:
    """A Dataset keeps its size and its test part."""

    has_size = True

    def __init__(self, data: Dataset) -> None:
        train = data.train
        if likeness.sampled(train.images, train.images).copies:
            train = replace(
                train, groups=likeness.groups_of(train.images, train.targets, train.groups)
            )
        self._data, self.classes, self.labels = (
            replace(data, train=train),
            data.classes,
            train.targets,
        )

    def rule(self) -> Preprocessing:
        return self._data.preprocessing

    def training(self, rows: Rows, size: Shape) -> Split:
        return self._data.train.take(rows)

    def dataset(self, size: Shape) -> Dataset:
        return self._data


def pictures_of(data: Data | Callable[..., Dataset], start: Graph) -> Pictures:
    """Near-copies are kept together, if there are any."""
    if isinstance(data, partial) and data.func is load_data:
        return Source(*data.args, **data.keywords, stated=stated(start))
    if callable(data) or isinstance(data, Dataset):
        return _Loaded(data_for(start, data() if callable(data) else data))
    return Source(data, stated=stated(start))


def marked_of(
    data: Data | Callable[..., Dataset], marks: DataPath | None, good_only: bool, is_asked: bool
) -> MarkedSet | None:
    """The pictures, if finding is asked for, or if they have marks and no class folders."""
    is_partial = isinstance(data, partial) and data.func is load_data
    source, options = (data.args[0], data.keywords) if is_partial else (data, {})  # type: ignore[union-attr]
    if not isinstance(source, str | os.PathLike):
        if is_asked:
            raise DataError("a page that finds is learnt from a folder or a zip of pictures")
        return None
    if not (is_asked or (not options.keys() - FINDING_OPTIONS and is_for_finding(source))):
        return None
    return marked_with(source, marks, good_only, options)


def sizes_to_try(pictures: Pictures, square: bool) -> list[Grid]:
    """The usual working size first, and then half and twice that, none above the pictures' own."""
    channels, height, width = pictures.rule().shape
    if pictures.has_size:
        return [(height, width)]
    side = math.sqrt(height * width)
    affordable = math.sqrt(_MOST_VALUES / (len(pictures.labels) * channels))
    found = []
    for wanted in (USUAL_SIDE, USUAL_SIDE // 2, 2 * USUAL_SIDE):
        shrink = min(1, wanted / side, affordable / side)
        rows, columns = (side, side) if square else (height, width)
        if shrink == 1 and (rows, columns) == (height, width):
            found.append((height, width))
        else:
            found.append(
                (max(2, 2 * round(rows * shrink / 2)), max(2, 2 * round(columns * shrink / 2)))
            )
    return list(dict.fromkeys(found))
