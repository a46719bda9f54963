"""A picture's embedded ICC profile, applied so that its colours are sRGB."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_UNNOTICED = 2
"""Levels of 255. The many profiles that are called sRGB differ by up to so many."""
_SPACES = {b"RGB ": ("rgb", 3), b"GRAY": ("gray", 1), b"CMYK": ("cmyk", 4)}


def in_srgb(images: NDArray[Any], profile: bytes) -> NDArray[Any]:
    """(1, C, H, W), as uint8 or in 0..1. A profile for other channels is passed over."""
    _, channels = _SPACES[profile[16:20]]
    is_grey = images.shape[1] == 1 or bool((images[:, :1] == images[:, 1:]).all())
    if channels == 4 or (channels == 1 and not is_grey):
        return images
    given = images[0, :1].repeat(channels, axis=0) if is_grey else images[0]
    converted = converted_to_srgb(given.transpose(1, 2, 0), profile).transpose(2, 0, 1)[None]
    converted = converted if images.dtype == np.uint8 else converted.clip(0, 1)
    return converted[:, 1:2].repeat(images.shape[1], axis=1) if is_grey else converted


def converted_to_srgb(pixels: NDArray[Any], profile: bytes) -> NDArray[Any]:
    """(H, W, the profile's channels) to (H, W, 3), of the same type."""
    import imagecodecs

    space, channels = _SPACES[profile[16:20]]
    given = np.ascontiguousarray(pixels if channels > 1 else pixels[..., 0])
    srgb = imagecodecs.cms_profile("srgb")
    return np.asarray(
        imagecodecs.cms_transform(given, profile, srgb, colorspace=space, outcolorspace="rgb")
    )


def alters(profile: object, space: bytes | None = None) -> bool:
    """Whether it is a sound profile, of that colour ``space`` if one is given, and not sRGB.

    As in a viewer, one that is damaged is passed over.
    """
    return isinstance(profile, bytes) and space in (None, profile[16:20]) and _alters(profile)


@lru_cache(maxsize=64)
def _alters(profile: bytes) -> bool:
    if profile[16:20] not in _SPACES:
        return False
    _, channels = _SPACES[profile[16:20]]
    levels = np.array([0, 16, 48, 128, 208, 255], np.uint8)
    chart = np.stack(np.meshgrid(*[levels] * channels), axis=-1).reshape(len(levels), -1, channels)
    try:
        converted = converted_to_srgb(chart, profile)
    except RuntimeError:
        return False
    return channels == 4 or bool(np.abs(converted.astype(int) - chart).max() > _UNNOTICED)
