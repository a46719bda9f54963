"""Reading the pictures as they suit a model: at its size, and with near-copies kept together."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..data import likeness
from ..data.dataset import Dataset
from ..data.prepare.arrays import Survey
from ..graph.pooling import Grid
from ..search.propose.ignoring import Change
from .survey import Surveyed, sizes_within

Load = Callable[..., Dataset]

_MOST_VALUES = 1_000_000_000
"""In all the pictures, at the largest size that is tried."""
_UNEVEN = 1.5


def suited(
    source: Dataset | Load,
    stated: Mapping[str, Any],
    ignore: Collection[Change],
    survey: Callable[[Dataset, list[Grid]], Surveyed],
) -> tuple[Dataset, Surveyed]:
    """``stated`` are options of ``load_data``. A Dataset keeps its size and its test part."""
    square = "turns" in ignore  # A quarter turn must give a picture of the same shape.
    if isinstance(source, Dataset):
        train = source.train
        if likeness.sampled(train.images, train.images).copies:
            train = replace(train, groups=likeness.groups_of(train.images, train.groups))
        data = replace(source, train=train)
        return data, survey(data, [data.preprocessing.shape[1:]])

    def largest(found: Survey, size: tuple[int, ...]) -> Grid:
        values = found.sizes.total() * math.prod(size) * (3 if found.colour else 1)
        shrink = min(1, math.sqrt(_MOST_VALUES / values))
        height, width = (max(1, round(side * shrink)) for side in size)
        return max(sizes_within((height, width), square), key=math.prod)

    def load(**more: Any) -> tuple[Dataset, list[warnings.WarningMessage]]:
        options.update(more)
        with warnings.catch_warnings(record=True, action="always") as raised:
            return source(**options), raised

    options = {"size": largest, **stated}
    data, raised = load()
    if not options.get("group_alike") and likeness.sampled(*[data.train.images] * 2).copies:
        data, raised = load(group_alike=True)
    size = data.preprocessing.shape[1:]
    surveyed = survey(data, [size] if "size" in stated else sizes_within(size, square))
    if surveyed.design.size != size:  # Shrinking twice would blur more than a later picture is.
        del data
        data, raised = load(size=surveyed.design.size)
    for each in raised:
        warnings.warn(each.message, stacklevel=3)
    return data, surveyed


def is_uneven(data: Dataset) -> bool:
    """Whether plain accuracy would reward passing over the rarer classes."""
    counts = np.unique(data.train.targets, return_counts=True)[1]
    return bool(counts.max() >= _UNEVEN * counts.min())
