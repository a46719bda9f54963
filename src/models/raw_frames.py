"""Shrinking for frames that come as the training arrays did, by the start of the model's Program.

It gives the bytes that the readers would, several times as fast. Lowering takes longer than one
resize, so only the shape that a model knows, and will meet again, is lowered.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ..data.preprocessing import Preprocessing
from ..runtime.machine.preparing import Preparer
from ..runtime.program.preparation import preparation
from ..runtime.program.records import Shape

_FEWEST_PIXELS = 128 * 128
"""In a smaller frame, the calls cost as much as they save."""


def shrunk(images: Any, rule: Preprocessing) -> Any:
    """A stack of such frames at the model's size. Anything else comes back as it is."""
    if type(images) is not np.ndarray or images.shape[1:] != rule.row_shape or not len(images):
        return images
    height, width, *channels = images.shape[1:]
    is_grey_or_rgb = channels in ([], [3]) and min(height, width) > 4
    is_bytes = (images.dtype, rule.offset, rule.scale) == (np.uint8, 0, 255)
    is_worth_it = height * width > max(_FEWEST_PIXELS, rule.height * rule.width)
    if not (is_grey_or_rgb and is_bytes and is_worth_it):
        return images
    planes = images.transpose(0, 3, 1, 2) if channels else images[:, None]
    return _preparer(Shape(*planes.shape[1:]), rule)(planes)


@lru_cache(maxsize=32)
def _preparer(raw: Shape, rule: Preprocessing) -> Preparer:
    return Preparer(preparation(raw, rule))
