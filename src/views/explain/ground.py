"""What the things in some pictures stand on, which decides between "gap" and "stroke"."""

import numpy as np

from ...data.prepare.pixels import as_float
from ...graph.describe.things import Ground
from ..inputs import Pixels
from ..visible import camera_white

_PIXELS = 2_000_000
_BLACK, _WHITE = 0.1, 0.8
_MOST = 0.6
"""The share of the pictures' rims that a ground must cover."""
_BUSIER = 1.5
"""How many times more of their insides something else must cover, or they are just dark or pale."""


def ground_of(images: Pixels) -> Ground:
    """Black or white if the rims of these (N, C, H, W) pictures mostly are, with things inside."""
    if not len(images) or min(images.shape[2:]) < 3:
        return None
    sample = as_float(images[:: 1 + images.size // max(_PIXELS, images[0].size + 1)])
    sample = sample if images.dtype == np.uint8 else sample / camera_white(sample)
    inside = np.zeros(images.shape[2:], bool)
    inside[1:-1, 1:-1] = True
    grounds: dict[Ground, Pixels] = {
        "black": sample.max(axis=1) < _BLACK,
        "white": sample.min(axis=1) > _WHITE,
    }
    for ground, bare in grounds.items():
        rim, middle = bare[:, ~inside].mean(), bare[:, inside].mean()
        if rim >= _MOST and 1 - middle > _BUSIER * (1 - rim):
            return ground
    return None
