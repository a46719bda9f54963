"""How large marked things are, and how far apart, in the picture's own pixels."""

from collections.abc import Sequence

import numpy as np

from .things import Thing

_LONE = 20.0
"""The spacing that is assumed if no picture has two things."""


def thickness_of(thing: Thing) -> float:
    """The width of a stroke, or the shorter side of a box."""
    from scipy import ndimage

    if thing.inside.all():
        return float(min(thing.inside.shape))
    inward = ndimage.distance_transform_edt(np.pad(thing.inside, 1))
    return float(max(1, 4 * inward[inward > 0].mean() - 2))


def usual_side(things: Sequence[Thing]) -> float:
    return float(np.median([np.sqrt(thing.inside.size) for thing in things] or 1))


def spacing_of(pictures: Sequence[Sequence[Thing]]) -> float:
    """The median distance from a thing to the next in its picture."""
    from scipy.spatial import KDTree

    distances: list[float] = []
    for things in (things for things in pictures if len(things) > 1):
        middles = [[(side.start + side.stop) / 2 for side in thing.box] for thing in things]
        distances += KDTree(middles).query(middles, 2)[0][:, 1].tolist()
    return float(np.median(distances or _LONE))
