"""A detector's pooling as instructions."""

from functools import lru_cache

import numpy as np

from ...graph.pooling import Pooling
from ..geometry import side_weights
from ..plan import Output
from . import operations as ops
from .builder import Builder, power_of
from .operations import Operation
from .records import Finish, Peaks, Pool, Read, Regions, Span, Write


class Pooler:
    """Takes one output's turned copies as they are made, and writes its features after the last."""

    def __init__(self, output: Output, cell: int, builder: Builder) -> None:
        self._output, self._cell, self._builder = output, cell, builder
        self._levels = _regions(output.pooling, builder.size(cell))
        self._best: list[Read] = []
        """For each level of the pyramid, the greatest or least of the copies so far."""
        self._missing = len(output.slots)

    def take(self, copy: Read) -> None:
        builder, cell, output = self._builder, self._cell, self._output
        if output.pooling.pool == "count":
            copy = builder.shared(Peaks(cell, (copy,)))
        pooled = [builder.shared(Pool(regions, cell, (copy,))) for regions in self._levels]
        choice = ops.minimum if output.least else ops.maximum
        for level, best in enumerate(self._best):
            length = self._levels[level].count
            pooled[level] = builder.add(Finish(choice, length, (best, pooled[level])))
        self._best, self._missing = pooled, self._missing - 1
        if not self._missing:
            self._write()

    def _write(self) -> None:
        """What follows pooling never decreases, so it can wait until a copy is chosen."""
        builder, column = self._builder, self._output.columns.start
        for regions, vector in zip(self._levels, self._best, strict=True):
            for operation, constants in _finishing(self._output.pooling):
                vector = builder.add(Finish(operation, regions.count, (vector,), constants))
            builder.add(Write(range(column, column := column + regions.count), (vector,)))


def _finishing(pooling: Pooling) -> list[tuple[Operation, tuple[float, ...]]]:
    steps: list[tuple[Operation, tuple[float, ...]]] = []
    if pooling.pool == "count":
        steps.append((ops.whole_if_near, ()))
    if pooling.power != 1:
        steps.append(power_of(pooling.power))
    if pooling.ramp:
        low, high = pooling.ramp
        steps.append((ops.ramp, (low, high - low)))
    return steps


@lru_cache(maxsize=256)
def _regions(pooling: Pooling, size: tuple[int, int]) -> list[Regions]:
    """For each level of the pyramid, over a map of this size."""
    greatest, crop = pooling.pool == "max", pooling.crop

    def spans(grid: tuple[int, int], axis: int) -> tuple[Span, ...]:
        found = []
        for weights in side_weights(size[axis] - 2 * crop, pooling, grid, axis):
            covered = np.flatnonzero(weights)
            own = np.ones(len(covered)) if greatest else weights[covered]
            found.append(Span(int(covered[0]) + crop, tuple(own.tolist())))
        return tuple(found)

    kept = tuple(row * pooling.grid[1] + column for row, column in pooling.regions or ()) or None
    return [Regions(spans(grid, 0), spans(grid, 1), kept, greatest, crop) for grid in pooling.grids]
