"""A Graph as a flat list of steps, each distinct map computed once. Free of torch."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from ..graph.graph import Graph
from ..graph.nodes import And, Node, Or, Ref, Shift, Unless, Word
from ..graph.pooling import Grid, Pooling
from ..graph.settings import PoolKind

Operation = Literal["word", "coarsen", "shift", "min", "geomean", "product", "or", "unless"]

LUMA = (0.299, 0.587, 0.114)
"""How much red, green and blue count in grey."""
NORM_EPSILON = 1e-6
"""Added to a vector's length before dividing by it."""
TINY = 1e-12
"""A root of anything up to this is 0, which keeps its gradient finite."""


class Step(NamedTuple):
    """Makes one map. Its slot is its index in the plan, and ``inputs`` are earlier slots."""

    operation: Operation
    cell: int
    inputs: tuple[int, ...] = ()
    values: tuple[float, ...] = ()
    """The factor of ``coarsen``, ``dx, dy`` of ``shift``, or ``k`` of ``unless``."""
    word: Word | None = None


class Output(NamedTuple):
    """A detector that the head sees: its map, and the features that pooling it fills."""

    slot: int
    pooling: Pooling
    columns: range


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    maps: dict[str, list[int]] = field(default_factory=dict)
    """The slots of each layer's detectors."""
    outputs: list[Output] = field(default_factory=list)
    norms: list[range] = field(default_factory=list)
    """Runs of features that are each divided by their own length."""
    _slots: dict[Step, int] = field(default_factory=dict)
    _named: dict[str, int] = field(default_factory=dict)
    _leaves: dict[object, int] = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Graph) -> "Plan":
        plan = cls()
        column = 0
        for layer in graph.layers:
            slots = plan.maps[layer.name] = [plan.add(d.node, layer.cell) for d in layer.detectors]
            first = column
            for detector, slot in zip(layer.detectors, slots, strict=True):
                if detector.name:
                    plan._named[detector.name] = slot
                if not layer.hidden:
                    columns = range(column, column := column + detector.pooling.dimensions)
                    plan.outputs.append(Output(slot, detector.pooling, columns))
                    plan.norms += [columns] if layer.normalise == "detector" else []
            if layer.normalise == "layer" and column > first:
                plan.norms.append(range(first, column))
        return plan

    def add(self, node: Node, cell: int) -> int:
        """The slot of a node's map in cells of the given size."""
        inputs = tuple([self.add(child, cell) for child in node.children])
        match node:
            case Word() | Ref():
                key = node.key, cell  # The search plans thousands of graphs, and == is slow.
                if key not in self._leaves:
                    self._leaves[key] = self._add_leaf(node, cell)
                return self._leaves[key]
            case Shift():
                return self._slot(Step("shift", cell, inputs, (node.dx, node.dy)))
            case And():
                return self._slot(Step(node.form, cell, inputs))
            case Or():
                return self._slot(Step("or", cell, inputs))
            case Unless():
                return self._slot(Step("unless", cell, inputs, (node.k,)))
        assert_never(node)

    def _add_leaf(self, node: Word | Ref, cell: int) -> int:
        if node.op == "ref":
            source = self._named[node.name]
        else:
            source = self._slot(Step("word", 1, word=node))
        factor = cell // self.steps[source].cell
        return self._slot(Step("coarsen", cell, (source,), (factor,))) if factor > 1 else source

    def _slot(self, step: Step) -> int:
        slot = self._slots.setdefault(step, len(self.steps))
        if slot == len(self.steps):
            self.steps.append(step)
        return slot

    def needed(self, wanted: list[int]) -> list[int]:
        """The slots that the wanted ones depend on, themselves included, in order."""
        live = set(wanted)
        for slot in range(max(wanted, default=-1), -1, -1):
            if slot in live:
                live.update(self.steps[slot].inputs)
        return sorted(live)


def cells(pixels: int, cell: int) -> int:
    """Cells along one side. Where the size does not divide, the last cell is a partial one."""
    return -(-pixels // cell)


def taps(dx: float, dy: float) -> list[tuple[int, int, float]]:
    """The whole offsets and weights, ``(dx, dy, weight)``, that sample an offset bilinearly."""

    def along(offset: float) -> list[tuple[int, float]]:
        low = math.floor(offset)
        return [(at, w) for at, w in ((low, 1 + low - offset), (low + 1, offset - low)) if w]

    return [(x, y, wx * wy) for y, wy in along(dy) for x, wx in along(dx)]


@lru_cache(maxsize=1024)
def region_weights(size: int, regions: int, pool: PoolKind, overlap: float) -> NDArray[np.float64]:
    """``(regions, size)``: how much each cell along one side counts in each region.

    Rows add up to 1. A cell that a region covers in part counts in part; ``max`` takes every
    cell with any weight.
    """
    width = size / regions
    centres = (np.arange(regions)[:, None] + 0.5) * width
    starts = np.arange(size)
    match pool:
        case "smooth":
            weights = 1 - np.abs(starts + 0.5 - centres) / ((1 + overlap) * width)
        case "mean" | "max":
            half = (0.5 + overlap) * width
            weights = np.minimum(starts + 1, centres + half) - np.maximum(starts, centres - half)
        case _:
            assert_never(pool)
    weights = np.where(weights > 1e-9, weights, 0.0)
    normalised: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
    normalised.flags.writeable = False
    return normalised


def side_weights(size: int, pooling: Pooling, grid: Grid, axis: int) -> NDArray[np.float64]:
    """``region_weights`` down (axis 0) or across a map. With ``over``, one row: their mean."""
    weights = region_weights(size, grid[axis], pooling.pool, pooling.overlap)
    if pooling.over is None:
        return weights
    first, last = pooling.over[axis]
    return np.asarray(weights[first : last + 1].mean(axis=0, keepdims=True))


def windows(weights: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The first cell of each region along one side, and the one after its last."""
    return [(int(inside[0]), int(inside[-1]) + 1) for inside in map(np.flatnonzero, weights)]
