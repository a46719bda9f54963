"""Editing Graphs. Every result is canonical and validated, as compiled text is."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from .frozen import changed
from .graph import Graph
from .heads import VOTING, HeadSpec, Prototypes, Votes
from .kinds.library import Library, library_of
from .layers import Detector, Layer, named_in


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


def excerpt(graph: Graph, layers: Iterable[Layer]) -> Graph:
    """Some of a Graph's layers under its head, without the kinds that may name the others."""
    kept = tuple(layers)
    return Graph(
        layers=kept, kinds=library_of(graph.kinds).stored(kept, idle=False), head=graph.head
    )


def values_of(layers: Iterable[Layer], head: HeadSpec) -> Graph:
    """A Graph that computes these layers, which come from sound Graphs. It has no text."""
    return Graph.model_construct(layers=tuple(layers), head=head)


def hidden(layers: Iterable[Layer]) -> list[Layer]:
    return [changed(layer, hidden=True) for layer in layers]


def new_layer_name(graph: Graph, preferred: str = "shapes") -> str:
    taken = {layer.name for layer in graph.layers}
    names = itertools.chain([preferred], (f"{preferred}{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)


def only(graph: Graph, layer: Layer, detector: Detector) -> Graph:
    """One sentence's values, before any norm. It must read nothing of its own layer."""
    below = graph.layers[: graph.layers.index(layer)] if detector.node.names else ()
    own = changed(layer, normalise="none", detectors=[changed(detector, name=None, says=None)])
    return values_of([*hidden(below), own], Prototypes())


def remove(graph: Graph, unwanted: Callable[[Layer, Detector], bool]) -> Graph:
    """The Graph without some sentences, nor the hidden ones that nothing reads any longer.

    One that a later sentence or a kind reads stays. If the head is left with nothing to see, the
    result is an empty page.
    """
    read = {term.name.text for kind in library_of(graph.kinds).own.values() for term in kind.terms}
    layers: list[Layer] = []
    for layer in reversed(graph.layers):
        wanted = {d for d in layer.detectors if not (layer.hidden or unwanted(layer, d))}
        waiting, named = [*wanted], named_in([layer])
        waiting += [named[name] for name in read & named.keys()]
        for detector in waiting:
            waiting += [named[name] for name in (detector.node.names - read) & named.keys()]
            read |= detector.node.names
        kept = [d for d in layer.detectors if d in wanted or d.name in read]
        layers[:0] = [changed(layer, detectors=kept)] if kept else []
    head = graph.head if graph.head.kind in VOTING or any(y.dimensions for y in layers) else Votes()
    return changed(graph, layers=layers, kinds=library_of(graph.kinds).stored(layers), head=head)
