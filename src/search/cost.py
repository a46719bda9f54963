"""What a sentence costs its reader, in terms. The search pays for each with a share of the loss."""

from collections.abc import Callable, Sequence

from ..graph.describe.line import assignments, prevailing, rectangles
from ..graph.layers import Detector
from ..graph.nodes import Node, Of, Rank, Use, Wrapper
from ..graph.parts import parts_of
from ..graph.settings import STYLE

_SETTING = 0.25
_FORM = 0.5
"""Such as `with slack 2` or `not`."""
_RECTANGLE = 0.5
"""Each but the first of an ``in`` clause."""
_SHARED = ("grid", "pool", "power")
"""The settings that a layer's first sentence may choose freely for the others."""


def cost_beside(beside: Sequence[Detector], parts: bool) -> Callable[[Detector], float]:
    """A sentence's terms and forms, each setting that its line must state, and its ragged regions.

    With ``parts``, a stretch that the others have already costs what a name for it would.
    """
    shared = prevailing((dict(other.pooling) for other in beside), _SHARED)
    known = parts_of(other.node for other in beside if parts)

    def reading(node: Node) -> float:
        if node in known:
            return 1 + _FORM
        below = node.call.sentences if isinstance(node, Use) else node.children
        own = (
            1
            if isinstance(node, Of | Use) or not below
            else _FORM * isinstance(node, Wrapper | Rank)
        )
        return own + _SETTING * len(assignments(node.style, STYLE)) + sum(map(reading, below))

    def cost(detector: Detector) -> float:
        pooling, node = detector.pooling, detector.node
        usual = {"crop": 0, "overlap": 0, "pyramid": 1, **shared}
        odd = sum(getattr(pooling, key) != value for key, value in usual.items())
        pieces = len(rectangles(pooling.regions or ()))
        words = reading(node) - (node.length - detector.terms)
        return max(words, 1) + _SETTING * odd + _RECTANGLE * max(pieces - 1, 0)

    return cost
