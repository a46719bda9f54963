"""A class's nearest look-alike, and the dimensions that tell the two apart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST = 3
_MINOR = 0.25
"""A dimension that does less than this share of what the best one does is left out."""


class Contrast(NamedTuple):
    rival: int
    columns: list[int]
    higher: list[bool]
    """For each column, whether it is higher in the class than in its rival."""


def by_weights(weights: Floats, own: int, rivals: list[int]) -> Contrast:
    """The rival is the class whose weights point most nearly the same way."""
    centred = weights - weights[[own, *rivals]].mean(axis=0)
    lengths = np.linalg.norm(centred[rivals], axis=1) + 1e-12
    rival = rivals[int((centred[rivals] @ centred[own] / lengths).argmax())]
    difference = weights[own] - weights[rival]
    return _contrast(rival, np.abs(difference), difference)


def by_pictures(
    weights: Floats,
    features: NDArray[np.float32],
    scores: Floats,
    labels: NDArray[np.int64],
    own: int,
    rivals: list[int],
) -> Contrast:
    """The rival is the class from which the scores separate this one least.

    Separation is the distance between the two classes' mean leads, in standard deviations. A
    dimension counts by what it adds to that distance, so it is always one that the model uses.
    """

    def separation(rival: int) -> float:
        lead = scores[:, own] - scores[:, rival]
        ours, theirs = lead[labels == own], lead[labels == rival]
        return float((ours.mean() - theirs.mean()) / (np.sqrt(ours.var() + theirs.var()) + 1e-9))

    rival = min(rivals, key=separation)
    gap = (features[labels == own].mean(axis=0) - features[labels == rival].mean(axis=0)).astype(
        float
    )
    return _contrast(rival, gap * (weights[own] - weights[rival]), gap)


def _contrast(rival: int, worth: Floats, direction: Floats) -> Contrast:
    best = np.argsort(-worth, kind="stable")[:_MOST].tolist()
    columns = [each for each in best if worth[each] > max(0.0, _MINOR * worth[best[0]])]
    return Contrast(rival, columns, [bool(direction[each] > 0) for each in columns])
