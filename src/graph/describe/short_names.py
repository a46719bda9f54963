"""Names for a page's sentences. Each says what is measured and where, never what it may be."""

import itertools

from .. import rewrite
from ..frozen import changed
from ..graph import Graph
from ..kinds.library import library_of
from ..layers import Detector, named_in
from ..nodes import And, Node, Not, Of, Ref, Turned, Use, Word
from ..spelling import BUILTIN
from ..trees import leaves
from ..words import PERIODS, WORDS
from .english import lean
from .places import bands

_NOUNS = {"pixel": "light", "texture": "grain", "brightspot": "spot"}
_LINES = {"brightline": "line", "darkline": "darkline"}
_ROWS = "top", "upper", "mid", "lower", "bottom"
_COLUMNS = "left", "left", "", "right", "right"


def short_noun(node: Node, turned: bool = False) -> str:
    """A sentence's first word, in at most eight letters."""
    if isinstance(node, Ref | Use):
        name = node.name if isinstance(node, Ref) else node.call.kind.removeprefix(BUILTIN)
        return name[:8].rstrip("_")
    if not isinstance(node, Word | Of):
        turned |= isinstance(node, Turned) and node.how != "mirror"
        return (
            "no_" * isinstance(node, Not)
            + short_noun(node.children[0], turned)[: 5 if isinstance(node, Not) else 8]
        )
    word = node.word if isinstance(node, Of) else node
    if WORDS[word.name].domain in PERIODS:
        return _LINES.get(word.name) or ("edge" if turned else lean(word.value or 0.0))
    if word.name == "band":
        return {0: "dark", 25: "dark", 50: "tone"}.get(int(word.value or 0), "pale")
    return _NOUNS.get(word.name, word.name)


def _unturned(node: Node) -> Node:
    return _unturned(node.source) if isinstance(node, Turned) else node


def short_name(detector: Detector) -> str:
    """``flat_low_left``: a sentence's first word, and its place."""
    what = short_noun(detector.node)
    things = [*dict.fromkeys(short_noun(leaf) for leaf, _, _ in leaves(_unturned(detector.node)))]
    related = isinstance(_unturned(detector.node), And) and not detector.node.is_simple
    match bands(detector.pooling.kept[0]):
        case None, None if related and things[1:]:
            where = f"by_{things[1]}"
        case None, None:
            where = {"max": "anywhere", "count": "count"}.get(detector.pooling.pool, "overall")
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
