"""A Plan as instructions."""

from functools import lru_cache

import numpy as np

from ...graph.pooling import Pooling
from ..plan import Output, Plan, Step, cells, side_weights, taps
from .assembly import Assembly
from .instructions import Op, Read
from .words import RECIPES, Words

_RUN = 256
"""Features that share no norm are written out about this many at a time."""
_PAIRWISE = {"min": Op.MIN, "or": Op.MAX, "product": Op.PRODUCT, "geomean": Op.PRODUCT}


def has_recipes(plan: Plan) -> bool:
    """Whether every word, operation and pooling is one that this path knows."""
    operations = {"word", "coarsen", "shift", "unless", *_PAIRWISE}
    return (
        all(step.operation in operations for step in plan.steps)
        and all(step.word.name in RECIPES for step in plan.steps if step.word)
        and all(output.pooling.pool in ("mean", "max", "smooth") for output in plan.outputs)
    )


def assemble(plan: Plan, channels: int, height: int, width: int) -> Assembly:
    """Each map is pooled as soon as its turn comes, so that few are alive at once."""
    assembly = Assembly(channels, height, width)
    maps, features = _Maps(plan, assembly), _Features(plan, assembly)
    waiting = plan.outputs[::-1]
    for slot in plan.needed([output.slot for output in waiting]):
        maps.make(slot)
        while waiting and waiting[-1].slot <= slot:
            output = waiting.pop()
            features.pool(output, maps.read(output.slot), plan.steps[output.slot].cell)
    return assembly


class _Maps:
    def __init__(self, plan: Plan, assembly: Assembly) -> None:
        self._steps, self._assembly, self._words = plan.steps, assembly, Words(assembly)
        self._made: dict[int, Read] = {}

    def make(self, slot: int) -> None:
        step, assembly = self._steps[slot], self._assembly
        if step.word:
            self._made[slot] = self._words.measure(step.word)
        elif step.operation != "shift":
            self._made[slot] = self._combine(step, [self.read(each) for each in step.inputs])
        elif step.inputs[0] not in self._made:
            # Two shifts do not add up to one: what the first moves out of the image is lost.
            source = step.inputs[0]
            self._made[source] = assembly.weighted(step.cell, [(self.read(source), 1.0)])

    def read(self, slot: int) -> Read:
        """A whole shift is only an offset. Others are cheaper to redo at each use than to keep."""
        if slot in self._made:
            return self._made[slot]
        step, assembly = self._steps[slot], self._assembly
        source = self._made[step.inputs[0]]
        inside = _taps(*step.values, step.cell, assembly.height, assembly.width)
        terms = [((source[0], dx, dy), weight) for dx, dy, weight in inside]
        if len(terms) == 1 and terms[0][1] == 1:
            return terms[0][0]
        return assembly.weighted(step.cell, terms or [(source, 0.0)])

    def _combine(self, step: Step, reads: list[Read]) -> Read:
        assembly, cell = self._assembly, step.cell
        if step.operation == "coarsen":
            return self._coarsen(reads[0], cell, int(step.values[0]))
        if step.operation == "unless":
            return assembly.add(Op.EXCESS, cell, reads, step.values)
        if step.operation == "geomean":
            reads = [assembly.raised(cell, read, 1 / len(reads)) for read in reads]
        total = reads[0]
        for read in reads[1:]:
            total = assembly.add(_PAIRWISE[step.operation], cell, (total, read))
        return total

    def _coarsen(self, source: Read, cell: int, factor: int) -> Read:
        assembly = self._assembly
        sides = assembly.height, assembly.width
        rows, columns = ((cells(side, cell // factor) - 1) % factor + 1 for side in sides)
        shares = [1 / (high * wide) for high in (factor, rows) for wide in (factor, columns)]
        table = len(assembly.tables)
        assembly.tables += factor, rows, columns
        return assembly.add(Op.COARSEN, cell, [source], shares, table)


@lru_cache(maxsize=1024)
def _taps(dx: float, dy: float, cell: int, height: int, width: int) -> list[tuple[int, int, float]]:
    rows, columns = cells(height, cell), cells(width, cell)
    return [(x, y, weight) for x, y, weight in taps(dx, dy) if abs(x) < columns and abs(y) < rows]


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
