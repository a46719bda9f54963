"""A Plan as instructions."""

from functools import lru_cache

import numpy as np

from ...graph.pooling import Pooling
from ..geometry import cells, side_weights
from ..plan import Output, Plan, needed
from .assembly import Assembly
from .instructions import Op, Read
from .maps import Maps

_RUN = 256
"""Features that share no norm are written out about this many at a time."""


def assemble(plan: Plan, channels: int, height: int, width: int) -> Assembly:
    """Each map is pooled as soon as its turn comes, so that few are alive at once.

    The plan's outputs are bare: see ``finishing``.
    """
    assembly = Assembly(channels, height, width, plan.ready)
    maps, features = Maps(plan.steps, assembly), _Features(plan, assembly)
    waiting = plan.outputs[::-1]
    for slot in needed(plan.steps, [output.slots[0] for output in waiting]):
        maps.make(slot)
        while waiting and waiting[-1].slots[0] <= slot:
            output = waiting.pop()
            (own,) = output.slots
            features.pool(output, maps.read(own), plan.steps[own].cell)
    return assembly


class _Features:
    def __init__(self, plan: Plan, assembly: Assembly) -> None:
        self._assembly = assembly
        self._norms = {run.start: run.stop for run in plan.norms}
        self._end = plan.outputs[-1].columns.stop
        self._run = 0
        self._grids: dict[tuple[Pooling, int], list[tuple[int, int, int]]] = {}

    def pool(self, output: Output, source: Read, cell: int) -> None:
        assembly, pooling, run = self._assembly, output.pooling, self._run
        grids = self._grids.setdefault((pooling, cell), [])
        if not grids:
            grids += [self._place(pooling, grid, cell) for grid in pooling.grids]
        column = output.columns.start
        for constants, table, count in grids:
            fields = Op.POOL, cell, constants, table, pooling.crop, column, count, run
            assembly.write(fields, [source])
            column += count
        if run in self._norms:
            complete = column == self._norms[run]
        else:
            complete = column - run >= _RUN or column in self._norms or column == self._end
        if complete:
            assembly.write((Op.EMIT, cell, 0, run in self._norms, 0, run, column - run, run), [])
            self._run = column

    def _place(self, pooling: Pooling, grid: tuple[int, int], cell: int) -> tuple[int, int, int]:
        assembly = self._assembly
        place = len(assembly.constants), len(assembly.tables)
        size = cells(assembly.height, cell), cells(assembly.width, cell)
        constants, table = _grid(pooling, grid, size)
        assembly.constants += constants
        assembly.tables += table
        return *place, len(pooling.regions or ()) or table[0] * table[1]


@lru_cache(maxsize=256)
def _grid(
    pooling: Pooling, grid: tuple[int, int], size: tuple[int, int]
) -> tuple[list[float], list[int]]:
    """POOL's constants (the power, the ramp's start and length or 0, then weights) and its table.

    The table has the grid's rows and columns and whether it takes the maximum; for each row and
    then each column, its first cell, the one after its last, and where cell 0's weight would lie;
    and for each region, its place among the features or −1.
    """
    greatest = pooling.pool == "max"
    sides = [side_weights(side - 2 * pooling.crop, pooling, grid, n) for n, side in enumerate(size)]
    low, high = pooling.ramp or (0, 0)
    constants, table = [pooling.power, low, high - low], [*map(len, sides), int(greatest)]
    for side in sides:
        for weights in side:
            covered = np.flatnonzero(weights)
            first = int(covered[0]) + pooling.crop
            table += first, first + len(covered), len(constants) - first
            constants += [1.0] * len(covered) if greatest else weights[covered].tolist()
    places = list(range(table[0] * table[1]))
    if pooling.regions:
        kept = {row * grid[1] + column: i for i, (row, column) in enumerate(pooling.regions)}
        places = [kept.get(place, -1) for place in places]
    return constants, table + places
