"""The steps of a Plan as instructions."""

from collections.abc import Sequence
from functools import lru_cache, reduce

from ..geometry import cells, sweeps, taps
from ..plan import Loop, Step, needed
from .assembly import Assembly
from .instructions import Op, Read
from .words import RECIPES, Words

_PAIRWISE = {"or": Op.MAX, "product": Op.PRODUCT, "geomean": Op.PRODUCT}


def has_recipes(steps: Sequence[Step]) -> bool:
    """Whether this path knows every word. It cannot take the mean of a map before using it."""
    measured = ((step.word, step.inputs) for step in steps if step.word)
    return all(
        word.name in RECIPES and not (inputs and word.light == "relative")
        for word, inputs in measured
    ) and all(has_recipes(step.loop.steps) for step in steps if step.loop)


class Maps:
    def __init__(
        self, steps: Sequence[Step], assembly: Assembly, given: Sequence[Read] = ()
    ) -> None:
        """``given`` are the maps that a loop hands to one round."""
        self._steps, self._assembly, self._given = steps, assembly, given
        self._words: dict[tuple[int, ...], Words] = {}
        self._loops: dict[tuple[tuple[int, ...], Loop], list[Read]] = {}
        self._made: dict[int, Read] = {}

    def make(self, slot: int) -> None:
        step, assembly = self._steps[slot], self._assembly
        if step.word:
            if step.inputs not in self._words:
                self._words[step.inputs] = Words(assembly, step.cell, *map(self.read, step.inputs))
            self._made[slot] = self._words[step.inputs].measure(step.word)
        elif step.loop:
            if (key := (step.inputs, step.loop)) not in self._loops:
                self._loops[key] = self._loop(step.loop, step.cell, [*map(self.read, step.inputs)])
            self._made[slot] = self._loops[key][int(step.values[0])]
        elif step.operation == "min":
            self._made[slot] = self._least(step)
        elif step.operation != "shift":
            self._made[slot] = self._combine(step, [self.read(each) for each in step.inputs])
        else:
            (source,) = step.inputs
            self._made[source] = self._whole(self.read(source), step.cell)

    def _least(self, step: Step) -> Read:
        """A term that lies between four cells is sampled and compared in one sweep."""
        first, *others = sorted(step.inputs, key=lambda slot: slot not in self._made)
        total = self.read(first)
        for slot in others:
            terms = [] if slot in self._made else self._sampled(slot)
            if len(terms) == 4:
                reads, weights = zip(*terms, strict=True)
                total = self._assembly.add(Op.MIN_BETWEEN, step.cell, [*reads[:3], total], weights)
            else:
                total = self._assembly.add(Op.MIN, step.cell, (total, self.read(slot)))
        return total

    def _whole(self, read: Read, cell: int) -> Read:
        """Two shifts do not add up to one: what the first moves out of the image is lost."""
        return self._assembly.weighted(cell, [(read, 1.0)]) if any(read[1:]) else read

    def _loop(self, loop: Loop, cell: int, inputs: list[Read]) -> list[Read]:
        assembly = self._assembly
        own = [assembly.add(Op.FILL, cell, [], [0.0]) for _ in loop.results]
        start, body = assembly.count, Maps(loop.steps, assembly, [*own, *inputs])
        for slot in needed(loop.steps, loop.results):
            body.make(slot)
        # A result that is just one of the loop's maps is copied before that map moves on.
        results = [
            assembly.weighted(cell, [(read, 1.0)]) if read[0] < start else read
            for read in map(body.read, loop.results)
        ]
        for pair in zip(results, own, strict=True):
            assembly.write((Op.ADVANCE, cell, 0, 0, 0, 0, 0, 0), pair)
        assembly.write((Op.REPEAT, cell, 0, start, 0, 0, loop.rounds, 0), [])
        for read in (*own, *inputs):
            assembly.write((Op.KEEP, cell, 0, 0, 0, 0, 0, 0), [read])
        return own

    def read(self, slot: int) -> Read:
        """A whole shift is only an offset. Others are cheaper to redo at each use than to keep."""
        if slot in self._made:
            return self._made[slot]
        step, terms = self._steps[slot], self._sampled(slot)
        if len(terms) == 1 and terms[0][1] == 1:
            return terms[0][0]
        return self._assembly.weighted(step.cell, terms or [(self._made[step.inputs[0]], 0.0)])

    def _sampled(self, slot: int) -> list[tuple[Read, float]]:
        """The cells that a shift reads, in reading order, with their weights."""
        step, assembly = self._steps[slot], self._assembly
        inside = _taps(*step.values, step.cell, assembly.height, assembly.width)
        return [((self._made[step.inputs[0]][0], dx, dy), weight) for dx, dy, weight in inside]

    def _combine(self, step: Step, reads: list[Read]) -> Read:
        assembly, cell = self._assembly, step.cell
        match step.operation:
            case "given":
                return self._given[int(step.values[0])]
            case "ready":
                return assembly.add(Op.LOAD, cell, [], (), assembly.channels + int(step.values[0]))
            case "coarsen":
                return self._coarsen(reads[0], cell, int(step.values[0]))
            case "unless":
                return assembly.add(Op.EXCESS, cell, reads, step.values)
            case "exceeds":
                return assembly.add(Op.EXCEEDS, cell, reads, step.values)
            case "not":
                return assembly.add(Op.RAMP, cell, reads, (-1, 1, 1))
            case "border":
                ones = assembly.add(Op.FILL, cell, [], [1.0])[0]
                inner = self._joined(Op.MIN, cell, [(ones, -1, -1), (ones, 1, 1)])
                return assembly.add(Op.RAMP, cell, [inner], (-1, 1, 1))
            case "slack" | "ray":
                (total,) = reads
                for sweep in sweeps(
                    step, cells(assembly.height, cell), cells(assembly.width, cell)
                ):
                    source = self._whole(total, cell)[0]
                    total = self._joined(Op.MAX, cell, [(source, *offset) for offset in sweep])
                return total
            case "geomean":
                reads = [assembly.raised(cell, read, 1 / len(reads)) for read in reads]
        return self._joined(_PAIRWISE[step.operation], cell, reads)

    def _joined(self, op: Op, cell: int, reads: list[Read]) -> Read:
        return reduce(lambda total, read: self._assembly.add(op, cell, (total, read)), reads)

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
