"""Giving a name to a part that recurs in a layer's sentences, where that shortens the spec."""

from collections import Counter
from collections.abc import Iterable

from .describe.short_names import short_noun
from .frozen import changed
from .graph import Graph
from .kinds.library import library_of
from .layers import Detector, Layer, named_in
from .nodes import Node, Of, Ref, Shift, Use
from .pooling import Pooling
from .rewrite import new_layer_name
from .settings import default_grid
from .trees import pooled_turns, substitute


def parts_of(nodes: Iterable[Node]) -> Counter[Node]:
    """How often each stretch of two terms or more occurs that a name could stand for."""
    found: Counter[Node] = Counter()

    def note(part: Node) -> Node:
        if part.length > 1 and not (isinstance(part, Shift) or pooled_turns(part)):
            found[part] += 1
        # A name is read in its layer's cells, and `of` would read this map in finer ones.
        if isinstance(part, Of) and isinstance(part.source, Of | Use):
            unnameable.add(part.source)
        return part

    unnameable: set[Node] = set()
    for node in nodes:
        substitute(node, note)
    return Counter({part: count for part, count in found.items() if part not in unnameable})


def with_parts(graph: Graph) -> Graph:
    """With the top layer's recurring parts named in a hidden layer. Every value stays the same."""
    if not graph.layers or graph.layers[-1].rounds:
        return graph
    top, parts = graph.layers[-1], list[Detector]()
    own = named_in([top]).keys()
    taken = {*named_in(graph.layers), *library_of(graph.kinds).own}
    sentences, plain = [*top.detectors], Pooling(grid=default_grid(len(graph.layers) - 1))
    while True:
        counts = parts_of(d.node for d in (*parts, *sentences) if not d.call)
        savings = {p: (n - 1) * p.length - n for p, n in counts.items() if p.names.isdisjoint(own)}
        best = max(savings, key=savings.__getitem__, default=None)
        if best is None or savings[best] < 1:
            break
        stems = (f"{short_noun(best)}_part{number or ''}" for number in [0, *range(2, 10_000)])
        taken.add(name := next(stem for stem in stems if stem not in taken))
        parts, sentences = ([_reading(d, best, name) for d in each] for each in (parts, sentences))
        # It goes before its first reader, and so after any part that it reads itself.
        place = next((n for n, d in enumerate(parts) if name in d.node.names), len(parts))
        parts.insert(place, Detector(node=best, name=name, pooling=plain))
    if not parts:
        return graph
    hidden = Layer(
        name=new_layer_name(graph, "parts"),
        cell=top.cell,
        hidden=True,
        normalise=top.normalise,
        detectors=(*parts,),
    )
    return changed(graph, layers=(*graph.layers[:-1], hidden, changed(top, detectors=sentences)))


def _reading(detector: Detector, part: Node, name: str) -> Detector:
    if detector.call:
        return detector
    return changed(
        detector, node=substitute(detector.node, lambda n: Ref(name=name) if n == part else n)
    )
