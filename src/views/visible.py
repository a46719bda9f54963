"""A picture as it is drawn: grey or RGB, and bright enough to see."""

import colorsys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.prepare.pixels import as_float

_CAMERA_WHITES = (2**8 - 1) / 65535, (2**10 - 1) / 65535, (2**12 - 1) / 65535, (2**14 - 1) / 65535
"""The white of cameras that fill only some of a file's 16 bits."""


def visible(image: NDArray[Any]) -> NDArray[np.float32]:
    """(C, H, W), as uint8 or in 0..1, to (1 or 3, H, W) in 0..1.

    Other numbers of channels are each brightened alone, given a hue, and added up.
    """
    unit = np.asarray(as_float(image).clip(0, 1), np.float32)
    if len(unit) in (1, 3):
        return unit if image.dtype == np.uint8 else unit / np.float32(camera_white(unit))
    hues = np.array([colorsys.hsv_to_rgb(n / len(unit), 1, 1) for n in range(len(unit))])
    brightest = unit.max(axis=(1, 2), keepdims=True)
    # A channel that is nearly empty stays dark, or its noise would cover the others.
    planes = unit / np.maximum(brightest, brightest.max() / 4 + 1e-9)
    mixed = np.tensordot(hues.T, planes, 1)
    return np.asarray(mixed / max(mixed.max(), 1e-9), np.float32)


def camera_white(unit: NDArray[Any]) -> float:
    """1, unless these values in 0..1 would fit in the range of such a camera."""
    brightest = float(unit.max(initial=0))
    return next((white for white in _CAMERA_WHITES if brightest <= white * 1.0001), 1.0)
