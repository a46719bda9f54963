"""Which cells of each map a Program needs, and which maps need not be held at all."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ....runtime.geometry import cells
from ....runtime.program import operations as ops
from ....runtime.program.records import (
    Advance,
    Coarsen,
    Compute,
    Finish,
    Instruction,
    Load,
    MapMean,
    Peaks,
    PictureMean,
    Pool,
    Program,
    Regions,
    Repeat,
    Store,
    Write,
)
from .operations import is_stencil

_FAR = 128
"""A map that is read more cells away than this gets no margin for it. Each read is checked."""
_MOST_FUSED = 12
"""The operations in one loop."""


class Area(NamedTuple):
    """The cells with top ≤ y < bottom and left ≤ x < right."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def size(self) -> int:
        return (self.bottom - self.top) * self.width

    def moved(self, dx: int, dy: int) -> "Area":
        return Area(self.top + dy, self.bottom + dy, self.left + dx, self.right + dx)

    def joined(self, other: "Area") -> "Area":
        top, left = min(self.top, other.top), min(self.left, other.left)
        return Area(top, max(self.bottom, other.bottom), left, max(self.right, other.right))

    def nearest_in(self, whole: "Area") -> "Area":
        """The part of ``whole`` that it covers, or else the cells there that are nearest to it."""
        top, last_row = (min(max(y, 0), whole.bottom - 1) for y in (self.top, self.bottom - 1))
        left, last = (min(max(x, 0), whole.right - 1) for x in (self.left, self.right - 1))
        return Area(top, last_row + 1, left, last + 1)


def covered_by(regions: Regions) -> Area:
    places = [divmod(n, len(regions.columns)) for n in regions.kept or range(regions.count)]
    rows, columns = [regions.rows[y] for y, _ in places], [regions.columns[x] for _, x in places]
    top, left = (min(span.first for span in spans) for spans in (rows, columns))
    bottom, right = (max(span.stop for span in spans) for spans in (rows, columns))
    return Area(top, bottom, left, right)


def with_fresh_loads(program: Program) -> Program:
    """Each sentence loads the pixels that it reads, which takes less memory than keeping them."""
    code, replicated = list[Instruction](), set[int]()
    moved, loaded = dict[int, int](), set[int]()

    def add(index: int, step: Instruction) -> None:
        moved[index] = len(code)
        code.append(step)
        if index in program.replicated:
            replicated.add(moved[index])

    for index, step in enumerate(program.instructions):
        for source, _, _ in step.reads:
            if isinstance(load := program.instructions[source], Load) and source not in loaded:
                add(source, load)
                loaded.add(source)
        if isinstance(step, Repeat):
            add(index, step._replace(start=moved[step.start]))
        elif not isinstance(step, Load):
            reads = tuple(read._replace(source=moved[read.source]) for read in step.reads)
            add(index, step._replace(reads=reads))
        if isinstance(step, Write):
            loaded.clear()
    return replace(program, instructions=tuple(code), replicated=frozenset(replicated))


class Needs:
    """A Program traced from its outputs back to the picture.

    For a picture of one size, areas are cells of that picture. For ``any_size`` they lie around
    one tile in the middle of an endless picture, so they tell each map's margins.
    """

    def __init__(self, program: Program, any_size: bool) -> None:
        self.program, self.code, self.any_size = program, program.instructions, any_size
        self.square = math.lcm(*(step.cell for step in self.code if step.cell))
        """The fewest pixels that are a whole number of every kind of cell."""
        self.states = {step.reads[1].source for step in self.code if isinstance(step, Advance)}
        self.loop_of = self._loops()
        """For the instructions and the states of each loop, the index of its Repeat."""
        self._fused = self._fusable()
        self.held: dict[int, Area] = {}
        """Of each map or vector in memory. It may reach beyond the picture."""
        self.beyond = Counter[int]()
        """The furthest from a cell that its readers look."""
        self._trace()

    def whole(self, index: int) -> Area:
        step = self.code[index]
        if isinstance(step, Pool | Finish | MapMean):
            length = step.regions.count if isinstance(step, Pool) else getattr(step, "length", 1)
            return Area(0, 1, 0, length)
        return self._in_cells(step.cell)

    def inside(self, index: int) -> Area:
        """The cells that are worked out. The others that are held lie beyond the picture."""
        held = self.held[index]
        return held if self.any_size else held.nearest_in(self.whole(index))

    def is_vector(self, index: int) -> bool:
        return isinstance(self.code[index], Pool | Finish | MapMean)

    def is_advance(self, index: int) -> bool:
        return isinstance(self.code[index], Advance)

    def is_far(self, reader: int, place: int) -> bool:
        step = self.code[reader]
        source, dx, dy = step.reads[place]
        is_distant = max(abs(dx), abs(dy)) > _FAR and source not in self.program.replicated
        return is_distant and isinstance(step, Compute) and not self.has_neighbours(reader, place)

    def has_neighbours(self, reader: int, place: int) -> bool:
        step = self.code[reader]
        return isinstance(step, Compute) and place == 0 and is_stencil(step.operation)

    def is_inline(self, reader: int, place: int) -> bool:
        """Whether one of an instruction's reads is worked out where it is used (loop fusion)."""
        step = self.code[reader]
        read = step.reads[place]
        source = self.code[read.source]
        is_cheap = isinstance(source, PictureMean) or (
            isinstance(source, Compute) and source.operation is ops.fill
        )
        if not self._is_pointwise(reader, place) or read.source in self.states:
            return False
        return is_cheap or read.source in self._fused

    def sources(self, index: int) -> Iterator[int]:
        """The held maps that an instruction reads, itself or through what is fused into it."""
        for place, read in enumerate(self.code[index].reads):
            yield from self.sources(read.source) if self.is_inline(index, place) else [read.source]

    @cached_property
    def is_one_tile(self) -> bool:
        return any(
            isinstance(step, MapMean | Peaks | Repeat | Pool)
            or any(self.is_far(index, place) for place in range(len(step.reads)))
            for index, step in enumerate(self.code)
        )

    def _in_cells(self, cell: int) -> Area:
        size = (self.square, self.square) if self.any_size else self.program.shape[1:]
        return Area(0, cells(size[0], cell), 0, cells(size[1], cell))

    def _loops(self) -> dict[int, int]:
        found = {}
        for end, step in enumerate(self.code):
            for index in range(step.start, end + 1) if isinstance(step, Repeat) else ():
                found[index] = end
                if isinstance(inner := self.code[index], Advance):
                    found[inner.reads[1].source] = end
        return found

    def _is_pointwise(self, reader: int, place: int) -> bool:
        step = self.code[reader]
        if self.has_neighbours(reader, place):
            return False
        return isinstance(step, Compute | Finish | Write) and step.reads[place][1:] == (0, 0)

    def _fusable(self) -> set[int]:
        """The instructions with one reader, which takes each cell where it lies.

        A Load may have several, if they all do.
        """
        readers = Counter(read.source for step in self.code for read in step.reads)
        fused = {index for index, step in enumerate(self.code) if isinstance(step, Load)}
        sizes = [1] * len(self.code)
        for index, step in enumerate(self.code):
            for place, (source, _, _) in enumerate(step.reads):
                if not self._is_pointwise(index, place):
                    fused.discard(source)
                elif (
                    isinstance(self.code[source], Compute | Finish)
                    and readers[source] == 1
                    and self.loop_of.get(source) == self.loop_of.get(index)
                    and sizes[index] + sizes[source] <= _MOST_FUSED
                ):
                    fused.add(source)
                    sizes[index] += sizes[source]
        return fused

    def _trace(self) -> None:
        for index in reversed(range(len(self.code))):
            step = self.code[index]
            if isinstance(step, Advance | Store | Peaks | MapMean):
                self._read(index, self._in_cells(step.cell))
                if isinstance(step, Peaks):
                    self._need(index, self.whole(index))
            elif isinstance(step, Pool):
                self._read(
                    index, self._in_cells(step.cell) if self.any_size else covered_by(step.regions)
                )
            elif isinstance(step, Write):
                self._read(index, Area(0, 1, 0, len(step.columns)))
            elif isinstance(step, Coarsen) and index in self.held:
                fine = Area(*(side * step.factor for side in self.inside(index)))
                whole = self.whole(step.reads[0].source)
                self._read(index, fine if self.any_size else fine.nearest_in(whole))
            elif index in self.held:
                self._read(index, self.inside(index))

    def _read(self, index: int, area: Area) -> None:
        step = self.code[index]
        for place, (source, dx, dy) in enumerate(step.reads):
            if self.is_inline(index, place):
                self._read(source, area)
            elif self.is_vector(source) or self.is_far(index, place):
                self._need(source, self.whole(source))
            elif isinstance(step, Compute) and self.has_neighbours(index, place):
                for tap in step.operation.taps:
                    x, y = dx + tap * step.spacing[0], dy + tap * step.spacing[1]
                    self._need(source, area.moved(x, y), max(abs(x), abs(y)))
            else:
                self._need(source, area.moved(dx, dy), max(abs(dx), abs(dy)))

    def _need(self, index: int, area: Area, reach: int = 0) -> None:
        whole = self.whole(index)
        area = area.joined(whole if self.any_size else area.nearest_in(whole))
        self.held[index] = area.joined(self.held.get(index, area))
        self.beyond[index] = max(self.beyond[index], reach)
