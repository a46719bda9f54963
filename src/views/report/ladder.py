"""The ladder for any spec: what each layer and each kind of sentence buys."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...compiler.compile import compile_spec
from ...data.dataset import Dataset
from ...errors import DataError
from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.nodes import And, Node
from ...graph.settings import AndForm
from ...graph.trees import substitute, written
from ...models.baselines.baseline import Baseline
from ...models.model import Model, answers_of
from ...models.pages import stand_in
from ...models.scoring.metrics import paired_interval
from ...models.scoring.result import Score, Truth

MOST_KINDS = 6
PIXEL_GRID = 28

Scorer = Callable[[dict[str, Graph]], list[Score]]


class Rung(NamedTuple):
    """The score's difference is from the base rung. ``centroid`` is its value under that head."""

    name: str
    role: str
    score: Score
    centroid: float | None = None
    gain: tuple[float, float, float] | None = None
    """For a step, its lead over the rung before, with the ends of the paired interval."""


def designs(graph: Graph, shape: Sequence[int]) -> list[tuple[str, str, Graph]]:
    """Name, role and graph of each rung. One has the role "base", and the last step is the spec."""
    if graph.head.kind == "votes":
        pixels = _pixels(graph.with_head("ridge"), shape)
        real = "the same sentences, real weights", "variant", stand_in(graph)
        return [("raw pixels, ridge", "control", pixels), ("the page", "base", graph), real]
    steps = list(_steps(graph))
    found = [("raw pixels", "control", _pixels(graph, shape))]
    found += [(name, "step" if n else "base", each) for n, (name, each) in enumerate(steps)]
    *below, top = graph.layers
    if not top.hidden and not all(layer.hidden for layer in below):
        found.append(
            (
                f"{top.name} alone",
                "variant",
                rewrite.excerpt(graph, [*rewrite.hidden(below), top]),
            )
        )
    parts = (part for each in graph.sentences for part in written(each.detector.node))
    if forms := {part.form for part in parts if isinstance(part, And)}:
        form: AndForm = "min" if forms == {"geomean"} else "geomean"
        found.append((f"all, with and={form}", "variant", _with_and(graph, form)))
    return found


def climb(found: Sequence[tuple[str, str, Graph]], score: Scorer) -> list[Rung]:
    """The rungs, each with its centroid control."""
    base = next(graph for _, role, graph in found if role == "base")
    graphs = {graph: name for name, _, graph in found}
    # The first graph is the one that the others are paired with.
    order = dict.fromkeys([base, *graphs, *(graph.with_head("centroid") for graph in graphs)])
    labels = (f"{n}. {graphs.get(graph, 'centroid control')}" for n, graph in enumerate(order, 1))
    scores = dict(zip(order, score(dict(zip(labels, order, strict=True))), strict=True))
    return [
        Rung(name, role, scores[graph], scores[graph.with_head("centroid")].value)
        for name, role, graph in found
    ]


def with_gains(rungs: list[Rung], data: Dataset) -> list[Rung]:
    found = rungs[:1]
    for before, rung in itertools.pairwise(rungs):
        ours, theirs, groups = rung.score, before.score, data.test.together
        if ours.split == "validation":
            groups = data.train.take(data.train.holdout()[1]).together
        if rung.role == "step":
            answers = ours.labels, ours.predictions, theirs.predictions
            ends = paired_interval(ours.metric, *answers, len(data.classes), groups=groups)
            rung = rung._replace(gain=(ours.value - theirs.value, *ends))
        found.append(rung)
    return found


def trained_rung(
    name: str, network: Baseline | Model, data: Dataset, metric: str, base: Rung | None
) -> Rung:
    """A trained baseline or a fitted model on the test images."""
    if unknown := [each for each in network.classes if each not in data.classes]:
        raise DataError(
            f"{name} was trained on other data: {data.name} has no class {unknown[0]!r}"
        )
    if isinstance(network, Model):
        graph, answers = network.graph, answers_of(network, data.test, data.classes)
    else:
        indices = np.array([data.classes.index(each) for each in network.classes])
        graph, answers = None, indices[network.predict(data.test)]
    score = Truth.of(data, metric).judge(name, graph, answers[None], base.score if base else None)
    return Rung(name, "trained", score)


def _steps(graph: Graph) -> Iterator[tuple[str, Graph]]:
    """The first layer that the head sees, then each later one a kind of sentence at a time."""
    started = False
    for depth, layer in enumerate(graph.layers):
        if layer.hidden:
            continue
        own = [each for each in graph.sentences if each.layer is layer]
        kinds = list(dict.fromkeys(each.kind for each in own))
        worded = all(each.call for each in own) and not layer.is_linked
        if started and worded and len(kinds) <= MOST_KINDS:
            for count, kind in enumerate(kinds, 1):
                kept = tuple(each.detector for each in own if each.kind in kinds[:count])
                part = changed(layer, detectors=kept)
                yield (
                    f"+ {layer.name}: {kind}",
                    rewrite.excerpt(graph, [*graph.layers[:depth], part]),
                )
        else:
            name = f"+ {layer.name}" if started else f"layer {layer.name}"
            yield name, rewrite.excerpt(graph, graph.layers[: depth + 1])
        started = True


def _with_and(graph: Graph, form: AndForm) -> Graph:
    def change(node: Node) -> Node:
        return changed(node, form=form) if isinstance(node, And) else node

    def rewritten(d: Detector) -> Detector:
        return Detector(node=substitute(d.node, change), pooling=d.pooling, name=d.name)

    return rewrite.replace(rewrite.excerpt(graph, graph.layers), rewritten)


def _pixels(graph: Graph, shape: Sequence[int]) -> Graph:
    """The pixels under the spec's head; those of a large image are averaged to a small one."""
    channels, height, width = shape
    grid = f"{min(height, PIXEL_GRID)}x{min(width, PIXEL_GRID)}"
    each = "\n".join(f"channel {index}" for index in range(channels))
    words = {1: "pixel", 3: "red\ngreen\nblue"}.get(channels, each)
    return compile_spec(f"layer pixels grid={grid} normalise=none\n{words}").with_head(graph.head)
