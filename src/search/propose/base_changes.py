"""The move ``base``: a few changes to the first layer and the head, each tried by a full refit."""

from collections.abc import Callable

from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.nodes import Word
from ..evaluate.held_out import HeldOut


def _first_layer(change: Callable[[Detector], Detector]) -> Callable[[Graph], Graph]:
    return lambda graph: rewrite.replace(graph, change, graph.layers[0].name)


def _pooled(key: str, usual: object, value: object) -> Callable[[Graph], Graph]:
    return _first_layer(
        lambda d: rewrite.repooled(d, **{key: value}) if getattr(d.pooling, key) == usual else d
    )


def _contrasted(detector: Detector) -> Detector:
    word = detector.node
    if not isinstance(word, Word) or word.style.get("contrast") != 0 or detector.call:
        return detector
    return changed(detector, node=changed(word, contrast=2))


def _more_prototypes(graph: Graph) -> Graph:
    count = getattr(graph.head, "per_class", None)
    if count is None or count > 100:
        return graph
    return graph.with_head(changed(graph.head, per_class=2 * count))


_CHANGES: dict[str, Callable[[Graph], Graph]] = {
    "power=0.5": _pooled("power", 1, 0.5),
    "contrast=2": _first_layer(_contrasted),
    "pool=smooth": _pooled("pool", "mean", "smooth"),
    "twice the prototypes": _more_prototypes,
}


def tune(base: Graph, held_out: HeldOut) -> tuple[Graph, tuple[str, ...]]:
    """The base with each change that gains clearly on held-out images, and their names."""
    kept: list[str] = []
    standing = held_out.predictions(base)
    for name, change in _CHANGES.items():
        if (other := change(base)) != base:
            predictions = held_out.predictions(other)
            if held_out.difference(predictions, standing)[0] > 0:
                base, standing = other, predictions
                kept.append(name)
    return base, tuple(kept)
