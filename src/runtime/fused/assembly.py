"""Writes instructions, with the numbers and tables that they point to."""

from collections.abc import Sequence

from ..plan import TINY
from .instructions import NOTHING, READS, Op, Read

_UNUSED = [NOTHING * count for count in range(READS, -1, -1)]


class Assembly:
    """A program under construction, for images of one size."""

    def __init__(self, channels: int, height: int, width: int, ready: int) -> None:
        self.channels, self.height, self.width = channels, height, width
        self.planes = channels + ready
        """Of each image as it comes in."""
        self.count = 0
        self.fields: list[int] = []
        """Each instruction's WRITTEN fields, end to end."""
        self.reads: list[int] = []
        self.constants: list[float] = []
        self.tables: list[int] = []
        self.repeating: set[int] = set()
        """The maps that repeat their border beyond the image."""
        self.relative = False

    def add(
        self,
        op: Op,
        cell: int,
        reads: Sequence[Read],
        constants: Sequence[float] = (),
        argument: int = 0,
    ) -> Read:
        """Append an instruction that makes a map."""
        self.write((op, cell, len(self.constants), argument, 0, 0, 0, 0), reads)
        self.constants += constants
        return self.count - 1, 0, 0

    def write(self, fields: tuple[int, ...], reads: Sequence[Read]) -> None:
        self.count += 1
        self.fields += fields
        for read in reads:
            self.reads += read
        self.reads += _UNUSED[len(reads)]

    def weighted(self, cell: int, terms: Sequence[tuple[Read, float]]) -> Read:
        """The weighted sum of any number of maps, added from first to last."""
        first = [*terms[:READS], *[(terms[0][0], 0.0)] * (READS - len(terms))]
        reads, weights = zip(*first, strict=True)
        total = self.add(Op.SUM, cell, reads, weights)
        return self.weighted(cell, [(total, 1.0), *terms[READS:]]) if terms[READS:] else total

    def raised(self, cell: int, source: Read, power: float) -> Read:
        if power == 0.5:
            return self.add(Op.ROOT, cell, [source], (0.0, TINY))
        return source if power == 1 else self.add(Op.POWER, cell, [source], (power,))
