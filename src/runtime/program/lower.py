"""A Graph, or a whole model, as a Program."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...data.preprocessing import Preprocessing
from ...errors import ModelError
from ...graph.graph import Graph
from ...graph.heads import CLEAR, ClassVotes, Voting
from ..plan import Plan, check_channels, needed
from ..planner import plan_of
from .builder import Builder
from .features import Pooler
from .maps import Maps
from .preparation import preparation
from .records import Linear, Normalise, Program, Shape, Store


def lower(plan: Plan, shape: Shape, stored: Sequence[int] = ()) -> Program:
    """From prepared pictures to the plan's features, and to the maps of the ``stored`` slots.

    Each map is pooled or stored as soon as it is made, so that few are alive at once.
    """
    builder = Builder(shape)
    maps = Maps(plan.steps, builder)
    poolers: dict[int, list[Pooler]] = defaultdict(list)
    for output in plan.outputs:
        pooler = Pooler(output, plan.steps[output.slots[0]].cell, builder)
        for slot in output.slots:
            poolers[slot].append(pooler)
    stores: dict[int, list[int]] = defaultdict(list)
    for index, slot in enumerate(stored):
        stores[slot].append(index)
    for slot in needed(plan.steps, [*poolers, *stores]):
        maps.make(slot)
        for pooler in poolers.get(slot, ()):
            pooler.take(maps.read(slot))
        for index in stores.get(slot, ()):
            builder.add(Store(index, plan.steps[slot].cell, (maps.read(slot),)))
    return Program(
        raw=shape,
        preparation=(),
        shape=shape,
        ready=plan.ready,
        instructions=(*builder.instructions, *map(Normalise, plan.norms)),
        replicated=frozenset(builder.replicated),
        dimensions=sum(len(output.columns) for output in plan.outputs),
        maps=tuple(builder.size(plan.steps[slot].cell) for slot in stored),
    )


def lower_model(
    graph: Graph, rule: Preprocessing, head: Linear | None = None, raw: Shape | None = None
) -> Program:
    """From raw pixels to probabilities.

    ``head`` is a fitted ``LinearHead.lowered``, which a page does not need. ``raw`` is the shape
    of the pictures as they come, if it is not the model's own.
    """
    graph.check_names_pictures("naming whole pictures")
    shape, head = Shape(*rule.shape), head or page_head(graph)
    graph.check_size(shape.height, shape.width)
    check_channels(graph, shape.channels, shape.width)
    if (taken := head.weights.shape[1]) != graph.dimensions:
        raise ModelError(f"the head takes {taken} features, but the spec gives {graph.dimensions}")
    raw = Shape(*(raw or shape))
    program = lower(plan_of(graph), shape)
    return replace(program, raw=raw, preparation=preparation(raw, rule), head=head)


def page_head(graph: Graph) -> Linear:
    page = graph.head
    if not isinstance(page, Voting) or not page.classes:
        raise ModelError("only a page with votes states its head; give a fitted linear one")
    columns = {s.detector.name: s.columns.start for s in graph.sentences if s.columns}
    classes = (ClassVotes(name=CLEAR), *page.classes) if page.kind == "finds" else page.classes
    weights = np.zeros((len(classes), graph.dimensions))
    for row, each in zip(weights, classes, strict=True):
        for name, votes in each.votes:
            row[columns[name]] = votes
    starts = np.array([each.start for each in classes], np.float64)
    return Linear(weights, starts, float(np.float32(page.temperature)))  # As a head stores it.
