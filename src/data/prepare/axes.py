"""Which axis of an array is which."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..preprocessing import MAX_CHANNELS, MAX_PIXELS, Preprocessing

Shape = tuple[int, ...]


def parse_shape(value: int | str | Sequence[int] | None, what: str) -> Shape | None:
    """Read 28, "28", "20x30" or (20, 30, 3). One number means a square."""
    if value is None:
        return None
    sides = re.split(r"[x×,]", value.lower()) if isinstance(value, str) else np.ravel(value)
    texts = [str(side).strip() for side in sides]
    if not 1 <= len(texts) <= 3 or not all(re.fullmatch("0*[1-9][0-9]{0,8}", t) for t in texts):
        raise DataError(f"the {what} is written as height x width, such as 48x64, not {value!r}")
    return tuple(int(text) for text in texts) * (2 if len(texts) == 1 else 1)


def written(shape: Shape) -> str:
    return "×".join(map(str, shape))


def as_real(images: Any, name: str) -> NDArray[Any]:
    """A NumPy view of an array, tensor, data frame or list of real numbers."""
    if hasattr(images, "detach"):
        images = images.detach().cpu()
        images = images.float() if "bfloat" in str(images.dtype) else images  # NumPy has none.
    if np.ma.is_masked(images):
        raise DataError(f"{name}: some pixels are masked; fill them in first")
    try:
        array = np.asarray(images)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise DataError(f"{name}: not an array of equally sized images ({error})") from None
    if array.dtype.kind not in "buif":
        raise DataError(f"{name}: pixels must be real numbers, not {array.dtype.name}")
    return array


def fold(
    length: int, shape: Shape | None = None, known: Preprocessing | None = None
) -> Shape | None:
    """The shape of the image in a flat row of this length, if it can be told."""
    if shape:
        options = [shape]
    else:
        options = [(math.isqrt(length),) * 2]
        if known:
            size = (known.height, known.width)
            options = [known.row_shape or size, size, (*size, 3), *options]
    return next((option for option in options if length and math.prod(option) == length), None)


def row_shape_of(
    array: Shape, shape: Shape | None, known: Preprocessing | None, name: str
) -> Shape:
    """The shape of one image in an array of shape ``array``."""
    if len(array) not in (2, 3, 4):
        raise DataError(
            f"{name}: images come as (N, height, width), with channels first or last, or as flat"
            f" rows, but the shape is {array}"
        )
    if 0 in array[1:]:
        raise DataError(f"{name}: the images have no pixels (the shape is {array})")
    if not (row_shape := array[1:] if len(array) > 2 else fold(array[1], shape, known)):
        raise DataError(f"{name}: {cannot_fold(array[1], shape)}")
    height, width = row_shape[:2] if _channels_last(row_shape, name) else row_shape[-2:]
    check_size(height, width, name)
    return row_shape


def cannot_fold(length: int, shape: Shape | None) -> str:
    if shape:
        return (
            f"rows of {length:,} values do not fit the shape {written(shape)},"
            f" which has {math.prod(shape):,}"
        )
    side = math.isqrt(length // 3)
    if length and 3 * side * side == length:
        return (
            f"rows of {length:,} values look like colour images: give --shape {side}x{side}x3 if"
            f" each pixel's red, green and blue stand together, or --shape 3x{side}x{side} if all"
            " the red comes first"
        )
    return f"rows of {length:,} values are not square images: give --shape HEIGHTxWIDTH"


def channels_first(array: NDArray[Any], row_shape: Shape, name: str) -> NDArray[Any]:
    """View images as (N, C, H, W)."""
    array = array.reshape(len(array), *row_shape)
    if array.ndim == 3:
        return array[:, None]
    return array.transpose(0, 3, 1, 2) if _channels_last(row_shape, name) else array


def _channels_last(row_shape: Shape, name: str) -> bool:
    if len(row_shape) == 2:
        return False
    first, middle, last = row_shape
    if min(first, last) <= 4:
        return first > 4 or (first in (2, 4) and last in (1, 3))
    # Further channels stand beside two equal sides, or are clearly fewer than either side.
    if (first == middle) != (middle == last):
        is_last = first == middle
    elif 4 * min(first, last) <= 3 * min(middle, max(first, last)):
        is_last = last < first
    else:
        raise DataError(
            f"{name}: images of shape {written(row_shape)} have no axis of 1 to 4 channels, nor"
            " one that is clearly shorter than their sides; if they are stacks, take one plane"
        )
    check_channel_count(last if is_last else first, name)
    return is_last


def check_channel_count(count: int, name: str) -> None:
    if count > MAX_CHANNELS:
        raise DataError(f"{name}: {count:,} channels are past the limit of {MAX_CHANNELS}")


def check_size(height: int, width: int, name: str) -> None:
    if height * width > MAX_PIXELS:
        raise DataError(
            f"{name}: an image of {height}×{width} is past the limit of"
            f" {MAX_PIXELS // 10**6} million pixels"
        )


def check_finite(images: NDArray[Any], name: str, start: int = 0) -> None:
    if images.dtype.kind == "f" and not np.isfinite(images).all():
        row = int(np.argmin(np.isfinite(images).reshape(len(images), -1).all(axis=1)))
        kind = "NaN" if np.isnan(images[row]).any() else "infinite"
        raise DataError(f"{name}: image {start + row} (counting from 0) has {kind} pixels")
