"""Pictures that are handed over one by one: opened with Pillow, or as arrays in a list."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..prepare.arrays import Prepared, prepare
from ..prepare.axes import as_real
from ..prepare.pixels import conform, join
from ..preprocessing import Preprocessing
from .decoded import AS_STORED, Decoded
from .pictures import decode, decode_opened


def as_arrays(given: Any, rule: Preprocessing | None) -> Any:
    """An opened picture, or a list of pictures, as (N, C, H, W). Anything else comes back as it is.

    Pictures that differ in size are brought to that of the ``rule``.
    """
    pictures = given if isinstance(given, list | tuple) else [given]
    if rule and pictures is given and all(getattr(each, "ndim", 0) in (2, 3) for each in given):
        return _stacked(given, rule) if given else given
    if not (pictures and all(isinstance(each, Image.Image) for each in pictures)):
        return given
    own = rule or AS_STORED
    images = [_decoded(picture, own.decode).shown(own) for picture in pictures]
    if len({image.shape[2:] for image in images}) > 1:
        if rule is None:
            return images
        images = [conform(image, rule) for image in images]
    channels = max(image.shape[1] for image in images)
    return join([image.repeat(channels // image.shape[1], 1) for image in images]).view(Prepared)


def _stacked(frames: Sequence[Any], rule: Preprocessing) -> Any:
    """Each is one picture, so three grey ones are never the channels of one."""
    arrays = [as_real(frame, "images") for frame in frames]
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)[:, None] if arrays[0].ndim == 2 else np.stack(arrays)
    return join([prepare(array[None], rule, shape=array.shape) for array in arrays]).view(Prepared)


def _decoded(picture: Image.Image, version: int) -> Decoded:
    """Until Pillow has loaded its pixels they cannot have changed, and its file may hold more."""
    path = getattr(picture, "filename", "")
    if getattr(picture, "tile", None) and not picture.tell() and Path(path).is_file():
        return decode(str(path), version)
    return decode_opened(picture, version)
