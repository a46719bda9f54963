"""What a sentence costs its reader, in terms. The search pays for each with a share of the loss."""

from collections.abc import Sequence

from ..graph.describe.line import assignments, prevailing, rectangles
from ..graph.layers import Detector
from ..graph.nodes import walk
from ..graph.settings import STYLE

_SETTING = 0.25
_RECTANGLE = 0.5
"""Each but the first of an ``in`` clause."""
_SHARED = ("grid", "pool", "power")
"""The settings that a layer's first sentence may choose freely for the others."""


def cost(detector: Detector, beside: Sequence[Detector]) -> float:
    """Its terms, each setting that its line must state, and its ragged regions."""
    pooling = detector.pooling
    shared = prevailing((dict(other.pooling) for other in beside or [detector]), _SHARED)
    usual = {"crop": 0, "overlap": 0, "pyramid": 1, **shared}
    odd = sum(getattr(pooling, key) != value for key, value in usual.items())
    odd += sum(len(assignments(node.style, STYLE)) for node in walk(detector.node))
    pieces = len(rectangles(pooling.regions or ()))
    return detector.terms + _SETTING * odd + _RECTANGLE * max(pieces - 1, 0)
