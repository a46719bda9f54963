"""A list of instructions under construction."""

from collections.abc import Sequence

from ..geometry import cells
from ..plan import TINY
from . import operations as ops
from .operations import Operation
from .records import Compute, Instruction, Peaks, Pool, Read, Shape

_SUMS = ops.sum_of_1, ops.sum_of_2, ops.sum_of_3, ops.sum_of_4
_USUAL_POWERS: dict[float, tuple[Operation, tuple[float, ...]]] = {
    0.25: (ops.fourth_root, ()),
    0.5: (ops.square_root, (TINY, 0.0)),
    2: (ops.square, ()),
}


class Builder:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.instructions: list[Instruction] = []
        self.replicated: set[int] = set()
        self._shared: dict[Peaks | Pool, Read] = {}

    def size(self, cell: int) -> tuple[int, int]:
        """The rows and columns of a map."""
        return cells(self.shape.height, cell), cells(self.shape.width, cell)

    def add(self, instruction: Instruction) -> Read:
        self.instructions.append(instruction)
        return Read(len(self.instructions) - 1)

    def shared(self, instruction: Peaks | Pool) -> Read:
        """``add``, unless the same is there already."""
        if instruction not in self._shared:
            self._shared[instruction] = self.add(instruction)
        return self._shared[instruction]

    def compute(self, operation: Operation, cell: int, reads: Sequence[Read], *k: float) -> Read:
        return self.add(Compute(operation, cell, tuple(reads), k))

    def weighted(self, cell: int, terms: Sequence[tuple[Read, float]]) -> Read:
        """The weighted sum of any number of maps, added from first to last."""
        reads, weights = zip(*terms[: len(_SUMS)], strict=True)
        total, rest = (
            self.compute(_SUMS[len(reads) - 1], cell, reads, *weights),
            terms[len(reads) :],
        )
        return self.weighted(cell, [(total, 1.0), *rest]) if rest else total

    def raised(self, cell: int, source: Read, power: float) -> Read:
        if power == 1:
            return source
        operation, constants = power_of(power)
        return self.compute(operation, cell, [source], *constants)


def power_of(power: float) -> tuple[Operation, tuple[float, ...]]:
    """The operation that raises to this power, and its constants."""
    return _USUAL_POWERS.get(power, (ops.power, (power,)))
