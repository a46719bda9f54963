"""A page's layers. The search works on one, and the reader gets one for each way of pooling."""

from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.settings import PoolKind
from ...graph.trees import written

_LAYERS = {"mean": "amounts", "max": "peaks", "count": "counts", "smooth": "smoothed"}


def in_one_layer(page: Graph) -> Graph:
    """With the top layers joined, as far as they have one cell and do not read one another."""
    *below, top = page.layers
    while below and not (last := below[-1]).hidden and (last.cell, last.rounds) == (top.cell, None):
        joined = changed(last, detectors=tuple(dict.fromkeys([*last.detectors, *top.detectors])))
        if joined.is_linked or top.rounds:
            break
        below, top = below[:-1], joined
    return changed(page, layers=(*below, top))


def laid_out(page: Graph) -> Graph:
    """So that no sentence has to state its own grid, pool or contrast."""
    page = _on_one_grid(rewrite.remove(page, lambda *_: False))
    if not page.layers or page.layers[-1].hidden:
        return page
    top, raised = page.layers[-1], any(_contrasts(d) - {0} for d in page.layers[-1].detectors)
    groups: dict[tuple[bool, PoolKind], list[Detector]] = {}
    for detector in top.detectors:
        # The library's shapes are made for a picture's own contrast.
        key = raised and _contrasts(detector) == {0}, detector.pooling.pool
        groups.setdefault(key, []).append(detector)
    layers = [*page.layers[:-1]]
    for key in sorted(groups, key=lambda key: (key[0], [*_LAYERS].index(key[1]))):
        wanted = top.name if len(layers) < len(page.layers) else _LAYERS[key[1]]
        name = rewrite.new_layer_name(rewrite.values_of(layers, page.head), wanted)
        layers.append(changed(top, name=name, detectors=groups[key]))
    return changed(page, layers=layers)


def _contrasts(detector: Detector) -> set[int]:
    return {part.style["contrast"] for part in written(detector.node) if "contrast" in part.style}


def _on_one_grid(graph: Graph) -> Graph:
    """A sentence that looks at the whole image says so with `over all`, on the others' grid."""
    grid = max((s.detector.pooling.grid for s in graph.sentences if s.columns), default=(1, 1))

    def moved(detector: Detector) -> Detector:
        if detector.pooling.grid != (1, 1) or not detector.pooling.over or detector.name:
            return detector
        return rewrite.repooled(detector, grid=grid, over=[(0, side - 1) for side in grid])

    return rewrite.replace(graph, moved)
