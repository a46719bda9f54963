"""Names for a page's sentences. Each says what is measured and where, never what it may be."""

import itertools

from .. import rewrite
from ..frozen import changed
from ..graph import Graph
from ..kinds.library import library_of
from ..layers import Detector, named_in
from ..nodes import Ref, leaves
from ..words import PERIODS, WORDS
from .english import lean
from .places import bands

_NOUNS = {"pixel": "light", "texture": "grain", "band": "tone", "brightspot": "spot"}
_LINES = {"brightline": "line", "darkline": "darkline"}
_ROWS = "top", "upper", "mid", "lower", "bottom"
_COLUMNS = "left", "left", "", "right", "right"
LONGEST_NAME = 23


def short_name(detector: Detector) -> str:
    """``flat_low_left``: a sentence's first word, and its place."""
    leaf = next(leaves(detector.node)).leaf
    if isinstance(leaf, Ref):
        what = leaf.name[:8].rstrip("_")
    elif WORDS[leaf.name].domain in PERIODS:
        what = _LINES.get(leaf.name) or lean(leaf.value or 0.0)
    else:
        what = _NOUNS.get(leaf.name, leaf.name)
    match bands(detector.pooling.kept[0]):
        case None, None:
            where = "anywhere" if detector.pooling.pool == "max" else "overall"
        case ((None | 2), 2):
            where = "centre"
        case row, column:
            parts = (
                ("" if row is None else _ROWS[row]),
                ("" if column is None else _COLUMNS[column]),
            )
            where = "_".join(filter(None, parts))
    return f"{what}_{where}"


def with_names(graph: Graph) -> Graph:
    """The Graph with a name for each sentence that the head sees and that has none."""
    taken = {*named_in(graph.layers), *library_of(graph.kinds).own}

    def named(detector: Detector) -> Detector:
        if detector.name:
            return detector
        stem = short_name(detector)
        options = itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))
        taken.add(name := next(name for name in options if name not in taken))
        return changed(detector, name=name)

    for layer in graph.layers:
        graph = graph if layer.hidden else rewrite.replace(graph, named, layer.name)
    return graph
