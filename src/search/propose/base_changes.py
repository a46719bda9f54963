"""The move ``base``: a few changes to the first layer and the head, each tried by a full refit."""

from collections.abc import Callable

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.nodes import Word
from ..evaluate.held_out import Bench


def _first_layer(graph: Graph, change: Callable[[Detector], Detector]) -> Graph:
    first, *rest = graph.layers
    detectors = tuple(dict.fromkeys(map(change, first.detectors)))
    changed = first.model_copy(update={"detectors": detectors})
    return graph.model_copy(update={"layers": (changed, *rest)})


def _pooled(key: str, usual: object, value: object) -> Callable[[Graph], Graph]:
    def change(detector: Detector) -> Detector:
        if getattr(detector.pooling, key) != usual:
            return detector
        pooling = detector.pooling.model_copy(update={key: value})
        return detector.model_copy(update={"pooling": pooling})

    return lambda graph: _first_layer(graph, change)


def _contrasted(detector: Detector) -> Detector:
    word = detector.node
    if not isinstance(word, Word) or word.style.get("contrast") != 0 or detector.call:
        return detector
    return detector.model_copy(update={"node": word.model_copy(update={"contrast": 2})})


def _more_prototypes(graph: Graph) -> Graph:
    count = getattr(graph.head, "per_class", None)
    if count is None or count > 100:
        return graph
    return graph.with_head(graph.head.model_copy(update={"per_class": 2 * count}))


_CHANGES: dict[str, Callable[[Graph], Graph]] = {
    "power=0.5": _pooled("power", 1, 0.5),
    "contrast=2": lambda graph: _first_layer(graph, _contrasted),
    "pool=smooth": _pooled("pool", "mean", "smooth"),
    "twice the prototypes": _more_prototypes,
}


def tune(base: Graph, bench: Bench) -> tuple[Graph, tuple[str, ...]]:
    """The base with each change that gains clearly on held-out images, and their names."""
    kept: list[str] = []
    standing = bench.predictions(base)
    for name, change in _CHANGES.items():
        changed = change(base)
        if changed != base:
            predictions = bench.predictions(changed)
            if bench.difference(predictions, standing)[0] > 0:
                base, standing = changed, predictions
                kept.append(name)
    return base, tuple(kept)
