"""Scaling, flattening, greying and resizing (N, C, H, W) images.

An image whose values are all whole 255ths is treated as 8-bit, however it was stored. That is
what makes every lossless format give the same pixels after resizing, to the last bit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..preprocessing import Preprocessing

LUMA = (0.299, 0.587, 0.114)
_FAINT = 0.15


def to_unit(images: NDArray[Any], preprocessing: Preprocessing) -> NDArray[Any]:
    """Stored values → uint8 if that is what they are, else float32 clipped to 0..1."""
    if images.dtype == np.uint8 and (preprocessing.offset, preprocessing.scale) == (0, 255):
        return images
    unit = (images.astype(np.float64) - preprocessing.offset) / preprocessing.scale
    return unit.clip(0, 1).astype(np.float32)


def conform(
    images: NDArray[Any], preprocessing: Preprocessing, name: str = "the images"
) -> NDArray[Any]:
    """Bring uint8 or 0..1 images to a model's channels and size."""
    check_channels(images.shape[1], images.shape[1] > 4, preprocessing, name)
    preprocessing = preprocessing.for_picture(*images.shape[2:])
    if images.dtype != np.uint8:
        levels = np.rint(images * 255)
        eight_bit = (np.abs(images * 255 - levels) < 1e-3).all(axis=(1, 2, 3))
        if eight_bit.all():
            images = levels.astype(np.uint8)
        elif eight_bit.any():
            mixed = np.empty((len(images), *preprocessing.shape), np.float32)
            for rows in (eight_bit, ~eight_bit):
                mixed[rows] = as_float(conform(images[rows], preprocessing))
            return mixed
    if images.shape[1] in (2, 4) and images.shape[1] != preprocessing.channels:
        images = flattened(images)
    if images.shape[2:] != preprocessing.shape[1:]:
        images = np.array([[_resize(plane, preprocessing) for plane in image] for image in images])
    if images.shape[1] > preprocessing.channels:
        images = _greyed(images)
    elif images.shape[1] < preprocessing.channels:
        images = images.repeat(3, axis=1)
    return np.require(images, requirements=["C", "W"])


def check_channels(count: int, measured: bool, preprocessing: Preprocessing, name: str) -> None:
    """Grey and colour turn into each other. Measured channels are neither made up nor dropped."""
    if count != preprocessing.channels and (preprocessing.measured or (measured and count != 3)):
        found = "is one grey channel" if count == 1 else f"are {count} channels"
        hint = f"; a page for such pictures says channels={count}" if measured else ""
        raise DataError(f"{name}: there {found}, but {preprocessing} images are needed{hint}")


def flattened(images: NDArray[Any]) -> NDArray[Any]:
    """Images whose last channel is opacity, on white; or on black if they vanish on white."""
    white = _white(images)
    opacity = images[:, -1:] / np.float32(white)
    on_black = images[:, :-1] * opacity
    on_white = on_black + white * (1 - opacity)
    dark, light = (np.ptp(each, axis=(1, 2, 3), keepdims=True) for each in (on_black, on_white))
    vanish = (light < _FAINT * white) & (dark > light)
    return _like(images, np.where(vanish, on_black, on_white))


def as_float(images: NDArray[Any]) -> NDArray[np.float32]:
    """The one form as float32 in 0..1."""
    return images / np.float32(255) if images.dtype == np.uint8 else images


def join(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate prepared images, as uint8 if all of them are."""
    if any(part.dtype != np.uint8 for part in parts):
        parts = [as_float(part) for part in parts]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _greyed(images: NDArray[Any]) -> NDArray[Any]:
    """Some rows at a time, since the sum is in double precision."""
    grey, step = np.empty_like(images[:, :1], order="C"), 1 + 2**20 // images.shape[3]
    for top in range(0, images.shape[2], step):
        rows = images[:, :, top : top + step]
        luma = sum(rows[:, c, None] * np.float64(LUMA[c]) for c in range(3))
        grey[:, :, top : top + step] = _like(rows, luma)
    return grey


def _white(images: NDArray[Any]) -> int:
    return 255 if images.dtype == np.uint8 else 1


def _like(images: NDArray[Any], values: Any) -> NDArray[Any]:
    if values.dtype == images.dtype == np.uint8:
        return np.asarray(values)
    values = np.rint(values) if images.dtype == np.uint8 else values
    return np.asarray(np.clip(values, 0, _white(images)), images.dtype)


def _resize(plane: NDArray[Any], preprocessing: Preprocessing) -> NDArray[Any]:
    from PIL import Image, ImageOps

    picture = Image.fromarray(np.ascontiguousarray(plane))
    height, width, smooth = preprocessing.height, preprocessing.width, Image.Resampling.BILINEAR
    if preprocessing.resize == "crop":
        return _like(plane, np.asarray(ImageOps.fit(picture, (width, height), smooth)))
    zoom = min(height / picture.height, width / picture.width)
    rows, columns = (
        (max(1, round(side * zoom)) for side in plane.shape)
        if preprocessing.resize == "pad"
        else (height, width)
    )
    inner = _like(plane, np.asarray(picture.resize((columns, rows), smooth)))
    if (rows, columns) == (height, width):
        return inner
    # Repeating the border, unlike a black bar, draws no edge that the picture does not have.
    margins = [(spare // 2, spare - spare // 2) for spare in (height - rows, width - columns)]
    return np.pad(inner, margins, mode="edge")
