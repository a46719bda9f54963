"""Runs a Program's preparation, in NumPy."""

from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from ..program.records import Mix, Preparation, Resample, Scale

_BITS = 22
"""Pillow resamples bytes in fixed point, with so many bits after the point."""


def prepared(picture: NDArray[Any], steps: Sequence[Preparation]) -> NDArray[Any]:
    """Raw (C, H, W) values to uint8, or to float32 in 0..1."""
    for step in steps:
        match step:
            case Scale():
                picture = _scaled(picture, step)
            case Resample():
                picture = _resampled(picture, step)
            case Mix():
                rows = [sum(map(np.multiply, picture, np.array(row))) for row in step.weights]
                picture = _like(picture, np.array(rows))
            case _:
                assert_never(step)
    return picture


def _scaled(picture: NDArray[Any], step: Scale) -> NDArray[Any]:
    if picture.dtype == np.uint8 and step == (0, 255):
        return picture
    unit = ((picture.astype(np.float64) - step.black) / step.range).clip(0, 1).astype(np.float32)
    levels = np.rint(unit * 255)
    return levels.astype(np.uint8) if (np.abs(unit * 255 - levels) < 1e-3).all() else unit


def _resampled(picture: NDArray[Any], step: Resample) -> NDArray[Any]:
    lines, made = picture.swapaxes(1 + step.axis, 2), []
    for span in step.spans:
        some, weights = lines[..., span.first : span.stop], np.array(span.weights)
        if picture.dtype == np.uint8:
            fixed = (weights * 2**_BITS + 0.5).astype(np.int64)
            made.append((some @ fixed + 2 ** (_BITS - 1)) >> _BITS)
        else:
            made.append(some @ weights)
    return _like(picture, np.stack(made, axis=2).swapaxes(1 + step.axis, 2))


def _like(picture: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    values = np.rint(values).clip(0, 255) if picture.dtype == np.uint8 else values.clip(0, 1)
    return values.astype(picture.dtype)
