"""Whether an array that is given to a model is one picture, or a stack of them."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..preprocessing import Preprocessing
from .axes import Shape, fold, written

_CLEARLY = 1.5
"""How many times smoother one reading of an array must be than the other."""
_FRAME_SIDE = 200
"""From so many rows, a table of flat images could be mistaken for a camera's frame."""


def is_one_frame(given: Any, array: NDArray[Any], rule: Preprocessing) -> bool:
    """``array`` holds the values of what was ``given``."""
    if array.ndim == 2:
        return bool(rule.magnify) or _is_grey_frame(array, rule)
    if not _may_be_colour_or_three_greys(array.shape, rule):
        return is_frame_shape(array.shape, rule)
    # torch puts a picture's channels first; with NumPy they usually come last.
    is_tensor, is_resized = hasattr(given, "detach"), array.shape[1:] != rule.shape[1:]
    if is_tensor != is_resized:
        warnings.warn(
            f"the array of {written(array.shape)} is read as three grey images; give one colour"
            " picture as x[None], and three grey ones as x[:, None]",
            stacklevel=2,
        )
    return is_tensor and is_resized


def is_frame_shape(shape: Shape, rule: Preprocessing) -> bool:
    """As far as the shape alone tells."""
    size = rule.shape[1:]
    if len(shape) == 2:
        return (
            bool(rule.magnify)
            or (shape == size and size[0] > 1)
            or (min(shape) > 4 and not fold(shape[1], None, rule) and not _is_flat_colour(shape[1]))
        )
    if len(shape) != 3 or shape[1:] == rule.row_shape:
        return False
    first, middle, last = shape
    if first == rule.channels > 1:
        return True
    has_sides = min(first, middle) > 4 or shape[:2] == size
    return (last <= 4 or last == rule.channels) and has_sides and shape[1:] != size


def _may_be_colour_or_three_greys(shape: Shape, rule: Preprocessing) -> bool:
    is_three_planes = len(shape) == 3 and shape[0] == 3 and min(shape[1:]) > 4
    return is_three_planes and rule.channels == 1 and shape[1:] != rule.row_shape


def _is_flat_colour(length: int) -> bool:
    """Such rows get a message that asks for their shape, unless a frame could be as wide."""
    return length > 2000 and 3 * math.isqrt(length // 3) ** 2 == length


def _is_grey_frame(array: NDArray[Any], rule: Preprocessing) -> bool:
    """Where each row could be a flat image, the reading that is smoother downward is taken."""
    if is_frame_shape(array.shape, rule):
        return True
    height, length = array.shape
    if not (folded := fold(length, None, rule)) or height < min(length // 4, _FRAME_SIDE):
        return False
    is_models_own = folded in (rule.row_shape, rule.shape[1:], (*rule.shape[1:], 3))
    if height < 2 or folded[0] < 2 or (is_models_own and height < _FRAME_SIDE):
        return False
    some = array[max(0, height // 2 - 128) :][:256].astype(np.float32)
    as_frame = np.abs(np.diff(some, axis=0)).mean()
    as_rows = np.abs(np.diff(some.reshape(-1, *folded), axis=1)).mean()
    seems_frame = bool(_CLEARLY * as_frame < as_rows)
    readings = f"give one picture as x[None], and flat images as x.reshape(-1, {str(folded)[1:-1]})"
    if is_models_own:
        if seems_frame and as_frame:
            text = f"the array of {written(array.shape)} is read as flat images; {readings}"
            warnings.warn(text, stacklevel=2)
        return False
    if not seems_frame and _CLEARLY * as_rows >= as_frame:
        raise DataError(f"an array of {written(array.shape)} could be read two ways; {readings}")
    return seems_frame
