"""Editing nodes and Graphs. Every result is canonical and validated, as compiled text is."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, assert_never

from .frozen import changed
from .graph import Graph
from .heads import HeadSpec, Prototypes, Votes
from .kinds.expression import terms
from .kinds.library import Library, library_of
from .layers import Detector, Layer
from .nodes import And, Node, Or, Ref, Shift, Unless, Word, all_of, any_of, leaves, shifted


def substitute(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node with ``change`` applied to each of its parts, innermost first."""
    return change(_rebuilt(node, [substitute(child, change) for child in node.children]))


def shift(node: Node, dx: float, dy: float) -> Node:
    """The node as read ``dx`` cells to the right and ``dy`` down."""
    if isinstance(node, Word | Ref):
        return shifted(node, dx, dy)
    if isinstance(node, Shift):
        return shifted(node.source, node.dx + dx, node.dy + dy)
    return _rebuilt(node, [shift(child, dx, dy) for child in node.children])


def _rebuilt(node: Node, children: list[Node]) -> Node:
    match node:
        case Word() | Ref():
            return node
        case Shift():
            return shift(children[0], node.dx, node.dy)
        case And():
            return all_of(children, node.form)
        case Or():
            return any_of(children)
        case Unless():
            return Unless(term=children[0], veto=children[1], k=node.k)
    assert_never(node)


def add(graph: Graph, layer: Layer, library: Library | None = None, **more: Any) -> Graph:
    """The Graph with a layer on top. ``library`` has the kinds that its sentences use."""
    layers = (*graph.layers, layer)
    return changed(
        graph, layers=layers, kinds=(library or library_of(graph.kinds)).stored(layers), **more
    )


def replace(
    graph: Graph, change: Callable[[Detector], Detector], layer: str | None = None
) -> Graph:
    """The Graph with each detector, or each of one layer, changed. Equal ones then merge."""

    def replaced(detector: Detector) -> Detector:
        new = change(detector)
        return changed(new, call=None) if new.node != detector.node else new

    layers = [
        changed(each, detectors=tuple(dict.fromkeys(map(replaced, each.detectors))))
        if layer in (None, each.name)
        else each
        for each in graph.layers
    ]
    return changed(graph, layers=layers, kinds=library_of(graph.kinds).stored(layers))


def repooled(detector: Detector, **settings: Any) -> Detector:
    return changed(detector, pooling=changed(detector.pooling, **settings))


def values_of(layers: Iterable[Layer], head: HeadSpec) -> Graph:
    """A Graph that computes these layers and knows no kinds, which may name sentences it lacks."""
    bare = (
        changed(layer, detectors=[changed(d, call=None) if d.call else d for d in layer.detectors])
        for layer in layers
    )
    return Graph(layers=tuple(bare), head=head)


def hidden(layers: Iterable[Layer]) -> list[Layer]:
    return [changed(layer, hidden=True) for layer in layers]


def new_layer_name(graph: Graph, preferred: str = "shapes") -> str:
    taken = {layer.name for layer in graph.layers}
    names = itertools.chain([preferred], (f"{preferred}{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)


def only(graph: Graph, layer: Layer, detector: Detector) -> Graph:
    """A Graph of one sentence's values, before any norm that it shares."""
    reads = any(isinstance(each.leaf, Ref) for each in leaves(detector.node))
    below = graph.layers[: graph.layers.index(layer)] if reads else ()
    own = changed(layer, normalise="none", detectors=[changed(detector, name=None, says=None)])
    return values_of([*hidden(below), own], Prototypes())


def remove(graph: Graph, unwanted: Callable[[Layer, Detector], bool]) -> Graph:
    """The Graph without some sentences, nor the hidden ones that nothing reads any longer.

    One that a later sentence or a kind reads stays. If the head is left with nothing to see, the
    result is an empty page.
    """
    read = {term.name.text for kind in graph.kinds for term in terms(kind.body)}
    layers: list[Layer] = []
    for layer in reversed(graph.layers):
        kept = [
            d for d in layer.detectors if d.name in read or not (layer.hidden or unwanted(layer, d))
        ]
        read |= {
            each.leaf.name for d in kept for each in leaves(d.node) if isinstance(each.leaf, Ref)
        }
        layers[:0] = [changed(layer, detectors=kept)] if kept else []
    head = (
        graph.head if graph.head.kind == "votes" or any(y.dimensions for y in layers) else Votes()
    )
    return changed(graph, layers=layers, kinds=library_of(graph.kinds).stored(layers), head=head)
