"""The steps of a Plan as instructions."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import assert_never

from ..geometry import cells, points_along, sweeps, taps
from ..plan import Loop, Step, needed
from . import operations as ops
from .builder import Builder
from .operations import Operation
from .records import Advance, Coarsen, Compute, Load, Read, Repeat, Shape
from .words import Words

_SHORT_REACH = 4
"""Up to here, adding each cell of a window takes no more instructions than adding runs."""


class Maps:
    def __init__(self, steps: Sequence[Step], builder: Builder, given: Sequence[Read] = ()) -> None:
        """``given`` are the maps that a loop hands to one round."""
        self._steps, self._builder, self._given = steps, builder, given
        self._words: dict[tuple[int, ...], Words] = {}
        self._loops: dict[tuple[tuple[int, ...], Loop], list[Read]] = {}
        self._window_sizes: dict[tuple[int, int], Read] = {}
        self._made: dict[int, Read] = {}

    def make(self, slot: int) -> None:
        """Its inputs must have been made. A shift is put off until it is read."""
        step = self._steps[slot]
        if step.operation == "shift":
            (source,) = step.inputs
            self._made[source] = self._unshifted(self.read(source), step.cell)
        else:
            self._made[slot] = self._lowered(step)

    def read(self, slot: int) -> Read:
        """A whole shift is only an offset. Others are cheaper to redo at each use than to keep."""
        if slot in self._made:
            return self._made[slot]
        cell, (source, inside) = self._steps[slot].cell, self._sampled(slot)
        terms = [(Read(source, dx, dy), weight) for dx, dy, weight in inside]
        if not terms:
            return self._builder.compute(ops.fill, cell, [], 0.0)
        if len(terms) == 1 and terms[0][1] == 1:
            return terms[0][0]
        return self._builder.weighted(cell, terms)

    def _lowered(self, step: Step) -> Read:
        builder, cell = self._builder, step.cell
        reads = map(self.read, step.inputs)
        match step.operation:
            case "word":
                assert step.word
                if step.inputs not in self._words:
                    self._words[step.inputs] = Words(builder, cell, *reads)
                return self._words[step.inputs].measure(step.word)
            case "min":
                return self._least(step)
            case "or":
                return self._greatest(cell, [*reads])
            case "product":
                return self._joined(ops.product, cell, [*reads])
            case "geomean":
                roots = [builder.raised(cell, read, 1 / len(step.inputs)) for read in reads]
                return self._joined(ops.product, cell, roots)
            case "unless":
                return builder.compute(ops.excess, cell, [*reads], *step.values)
            case "exceeds":
                return builder.compute(ops.exceeds, cell, [*reads], *step.values)
            case "not":
                return builder.compute(ops.clipped, cell, [*reads], -1, 1, 1)
            case "coarsen":
                return builder.add(Coarsen(int(step.values[0]), cell, (*reads,)))
            case "slack" | "ray":
                (total,) = reads
                for sweep in sweeps(step, *builder.size(cell)):
                    source = self._unshifted(total, cell).source
                    total = self._greatest(cell, [Read(source, *offset) for offset in sweep])
                return total
            case "average":
                reach = int(step.values[0])
                if (cell, reach) not in self._window_sizes:
                    full = builder.compute(ops.fill, cell, [], 1.0)
                    self._window_sizes[cell, reach] = self._window_sum(full, cell, reach)
                total = self._window_sum(self._unshifted(next(reads), cell), cell, reach)
                return builder.compute(ops.quotient, cell, [total, self._window_sizes[cell, reach]])
            case "along":
                return self._mean_along(next(reads), step)
            case "ramp":
                powered = builder.raised(cell, next(reads), step.values[0])
                return builder.compute(ops.clipped, cell, [powered], *step.values[1:])
            case "points":
                start, *votes = step.values
                terms = [(builder.compute(ops.fill, cell, [], start), 1.0)]
                return builder.weighted(cell, [*terms, *zip(reads, votes, strict=True)])
            case "border":
                ones = builder.compute(ops.fill, cell, [], 1.0).source
                inner = self._joined(ops.minimum, cell, [Read(ones, -1, -1), Read(ones, 1, 1)])
                return builder.compute(ops.clipped, cell, [inner], -1, 1, 1)
            case "loop":
                assert step.loop
                if (key := (step.inputs, step.loop)) not in self._loops:
                    self._loops[key] = self._loop(step.loop, cell, [*reads])
                return self._loops[key][int(step.values[0])]
            case "given":
                return self._given[int(step.values[0])]
            case "ready":
                return builder.add(Load(builder.shape.channels + int(step.values[0])))
            case "shift":
                raise AssertionError("a shift is made where it is read")
        assert_never(step.operation)

    def _joined(self, operation: Operation, cell: int, reads: list[Read]) -> Read:
        return reduce(lambda a, b: self._builder.compute(operation, cell, (a, b)), reads)

    def _greatest(self, cell: int, reads: list[Read]) -> Read:
        while len(reads) > 2:
            reads = [self._builder.compute(ops.maximum_of_3, cell, reads[:3]), *reads[3:]]
        return self._joined(ops.maximum, cell, reads)

    def _mean_along(self, read: Read, step: Step) -> Read:
        """As for a word, the picture repeats its border, which its other readers must not see."""
        source = self._builder.compute(ops.copy, step.cell, [read]).source
        points = points_along(step)
        self._builder.replicated.add(source)
        terms = [(Read(source, *point), 1 / len(points)) for point in points]
        return self._builder.weighted(step.cell, terms)

    def _window_sum(self, read: Read, cell: int, reach: int) -> Read:
        """Over the square within ``reach`` cells: down the columns, and then along the rows."""
        for (dx, dy), side in zip([(0, 1), (1, 0)], self._builder.size(cell), strict=True):
            if (own := min(reach, side - 1)) <= _SHORT_REACH:
                terms = [Read(read.source, n * dx, n * dy) for n in range(-own, own + 1)]
            else:
                before = self._run_sum(read, cell, own, -dx, -dy, {})
                terms = [
                    Read(before.source, -dx, -dy),
                    self._run_sum(read, cell, own + 1, dx, dy, {}),
                ]
            read = self._builder.weighted(cell, [(term, 1.0) for term in terms])
        return read

    def _run_sum(
        self, read: Read, cell: int, count: int, dx: int, dy: int, made: dict[int, Read]
    ) -> Read:
        """The sum of so many cells from each on, as that of up to four shorter runs.

        Runs go one way, so one that starts beyond the picture is rightly read as 0.
        """
        if count > 1 and count not in made:
            part = 4 ** (((count - 1).bit_length() - 1) // 2)
            starts = range(0, count, part)
            runs = [self._run_sum(read, cell, min(part, count - n), dx, dy, made) for n in starts]
            terms = zip(runs, starts, strict=True)
            made[count] = self._builder.weighted(
                cell, [(Read(run.source, n * dx, n * dy), 1.0) for run, n in terms]
            )
        return made.get(count, read)

    def _least(self, step: Step) -> Read:
        """A term that lies between four cells is sampled and compared by one instruction."""
        first, *others = sorted(step.inputs, key=lambda slot: slot not in self._made)
        total, cell = self.read(first), step.cell
        for slot in others:
            source, inside = (0, []) if slot in self._made else self._sampled(slot)
            if len(inside) == 4:
                across, down, weights = zip(*inside, strict=True)
                reads = Read(source, across[0], down[0]), total
                total = self._builder.add(
                    Compute(ops.minimum_between, cell, reads, weights, (1, 1))
                )
            else:
                total = self._builder.compute(ops.minimum, cell, (total, self.read(slot)))
        return total

    def _unshifted(self, read: Read, cell: int) -> Read:
        """Two shifts do not add up to one: what the first moves out of the picture is lost."""
        return self._builder.compute(ops.copy, cell, [read]) if read.dx or read.dy else read

    def _loop(self, loop: Loop, cell: int, inputs: list[Read]) -> list[Read]:
        builder = self._builder
        state = [builder.compute(ops.fill, cell, [], 0.0) for _ in loop.results]
        start, body = len(builder.instructions), Maps(loop.steps, builder, [*state, *inputs])
        for slot in needed(loop.steps, loop.results):
            body.make(slot)
        # A result that is just one of the state's maps is copied before that map moves on.
        results = [
            builder.compute(ops.copy, cell, [read]) if read.source < start else read
            for read in map(body.read, loop.results)
        ]
        for pair in zip(results, state, strict=True):
            builder.add(Advance(cell, pair))
        builder.add(Repeat(start, loop.rounds))
        return state

    def _sampled(self, slot: int) -> tuple[int, list[tuple[int, int, float]]]:
        """The map that a shift reads, and its ``taps`` that can lie inside the picture."""
        step, shape = self._steps[slot], self._builder.shape
        return self._made[step.inputs[0]].source, _taps_inside(step.values, step.cell, shape)


@lru_cache(maxsize=4096)
def _taps_inside(
    offset: tuple[float, ...], cell: int, shape: Shape
) -> list[tuple[int, int, float]]:
    rows, columns = cells(shape.height, cell), cells(shape.width, cell)
    return [(x, y, weight) for x, y, weight in taps(*offset) if abs(x) < columns and abs(y) < rows]
