"""One Program as C statements: a function for each sentence, and the tables that those read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....graph.describe.names import Sentence
from ....runtime.program.operations import Operation
from ....runtime.program.records import (
    Advance,
    Coarsen,
    Compute,
    Finish,
    Load,
    MapMean,
    Normalise,
    Peaks,
    PictureMean,
    Pool,
    Program,
    Regions,
    Repeat,
    Span,
    Store,
    Write,
)
from .areas import Area, Needs, covered_by, with_fresh_loads
from .schedule import schedule
from .text import number, wrapped

_TILE = 64, 512
"""The rows and columns of a tile at least, in pixels."""
_MARGINS_IN_TILE = 6
LARGEST_SIDE = 32_768


@dataclass
class Shared:
    """What the Routines of one file have between them."""

    maps: list[str] = field(default_factory=list)
    """The initialiser of each held map."""
    weights: list[float] = field(default_factory=list)
    spans: list[str] = field(default_factory=list)
    kept: list[int] = field(default_factory=list)
    grids: list[str] = field(default_factory=list)
    operations: set[Operation] = field(default_factory=set)
    helpers: set[str] = field(default_factory=set)
    """The functions of maps.c that are called."""
    loops: int = 0
    calls: int = 0
    _places: dict[object, int] = field(default_factory=dict)

    def grid(self, regions: Regions) -> int:
        if regions not in self._places:
            covered, kept = covered_by(regions), len(self.kept) if regions.kept else -1
            self.kept += regions.kept or ()
            rows, columns = self._spans(regions.rows), self._spans(regions.columns)
            fields = rows, columns, len(regions.columns), kept, regions.count
            self._places[regions] = len(self.grids)
            self.grids.append(_braced(*fields, covered.left, covered.right, int(regions.greatest)))
        return self._places[regions]

    def _spans(self, spans: tuple[Span, ...]) -> int:
        if spans not in self._places:
            self._places[spans] = len(self.spans)
            for span in spans:
                if span.weights not in self._places:
                    self._places[span.weights] = len(self.weights)
                    self.weights += span.weights
                self.spans.append(_braced(span.first, span.stop, self._places[span.weights]))
        return self._places[spans]


class Function(NamedTuple):
    name: str
    sentence: Sentence
    lines: list[str]


class Routine:
    """A Program that writes the features of some sentences, or stores the map of each."""

    def __init__(
        self,
        name: str,
        program: Program,
        sentences: Sequence[Sentence],
        shared: Shared,
        any_size: bool,
    ) -> None:
        program = program if any_size else with_fresh_loads(program)
        self.name, self._shared, self._code = name, shared, program.instructions
        self._needs = needs = Needs(program, any_size)
        self.square, self.dimensions = needs.square, program.dimensions
        planned = schedule(needs, self._outputs(sentences), {i: self._size(i) for i in needs.held})
        self.size = planned.size
        """In floats; for any size, in units that each hold a map of the coarsest cells."""
        made = [index for own in planned.groups.values() for index in own if index in needs.held]
        self.first_map, self.stop_map = len(shared.maps), len(shared.maps) + len(made)
        self._numbers = {index: number for number, index in enumerate(made, self.first_map)}
        shared.maps += [self._map(index, planned.offsets[index]) for index in made]
        self.functions = [
            Function(f"{name}_{place + 1}", sentences[place], [*self._lines(own)])
            for place, own in planned.groups.items()
        ]
        self.norms = [step.columns for step in self._code if isinstance(step, Normalise)]
        stores = sorted(step for step in self._code if isinstance(step, Store))
        self.stored = [self._numbers[step.reads[0].source] for step in stores]
        self.needs_mean = any(isinstance(step, PictureMean) for step in self._code)
        peaks = [needs.whole(i).size for i in made if isinstance(self._code[i], Peaks)]
        self.queue = max(peaks, default=0)
        """The cells of the largest map whose peaks are found."""

    @property
    def margins(self) -> tuple[int, int]:
        """For any size: the most rows and columns of pixels that a map has around its tile."""
        needs, rows, columns = self._needs, [0], [0]
        for index in (index for index in needs.held if not needs.is_vector(index)):
            above, below, left, right = self._margins(index)
            rows.append(self._code[index].cell * (above + below))
            columns.append(self._code[index].cell * (left + right))
        return max(rows), max(columns)

    @property
    def tile(self) -> tuple[int, int]:
        """For any size: its rows and columns in pixels."""
        wanted = (
            max(a, _MARGINS_IN_TILE * b // 2) for a, b in zip(_TILE, self.margins, strict=True)
        )
        sides = (LARGEST_SIDE, LARGEST_SIDE) if self._needs.is_one_tile else wanted
        rows, columns = (-(-side // self.square) * self.square for side in sides)
        return rows, columns

    def _outputs(self, sentences: Sequence[Sentence]) -> list[list[int]]:
        owners = {column: n for n, sentence in enumerate(sentences) for column in sentence.columns}
        found = defaultdict(list)
        for index, step in enumerate(self._code):
            if isinstance(step, Write):
                found[owners[step.columns.start]].append(index)
            elif isinstance(step, Store):
                found[step.output].append(index)
        return [found[place] for place in range(len(sentences))]

    def _size(self, index: int) -> int:
        """A Pool has one line of sums after its values, and Peaks has a plane of summits."""
        needs, step = self._needs, self._code[index]
        if needs.any_size:
            return 1 if needs.is_vector(index) else (needs.square // step.cell) ** 2
        spare = covered_by(step.regions).width if isinstance(step, Pool) else 0
        return needs.held[index].size + (needs.whole(index).size if type(step) is Peaks else spare)

    def _margins(self, index: int) -> Area:
        needs = self._needs
        held, whole = needs.held[index], needs.whole(index)
        found = -held.top, held.bottom - whole.bottom, -held.left, held.right - whole.right
        return Area(*(min(n, needs.beyond[index]) if needs.is_one_tile else n for n in found))

    def _map(self, index: int, offset: int) -> str:
        needs, held = self._needs, self._needs.held[index]
        if needs.any_size:
            cell = 0 if needs.is_vector(index) else self._code[index].cell
            return _braced(offset, cell, needs.beyond[index], _braced(*self._margins(index)))
        origin, whole = offset - held.top * held.width - held.left, needs.whole(index)
        areas = _braced(*held), _braced(*needs.inside(index))
        return _braced(origin, held.width, whole.bottom, whole.right, *areas)

    def _lines(self, group: Sequence[int]) -> Iterator[str]:
        indent = 4
        for index in group:
            step, end = self._code[index], self._needs.loop_of.get(index)
            if indent == 4 and end is not None and index not in self._needs.states:
                repeat, indent = self._code[end], 8
                assert isinstance(repeat, Repeat)
                yield f"    for (int n = 0, moved = 1; moved && n < {repeat.rounds}; n++) {{"
                yield "        moved = 0;"
            if isinstance(step, Repeat):
                indent = 4
                yield "    }"
            else:
                yield from (wrapped(f"{each};", indent) for each in self._statements(index))

    def _statements(self, index: int) -> Iterator[str]:
        needs, step, own = self._needs, self._code[index], self._numbers.get(index)
        match step:
            case Load() | Compute() | Finish():
                self._shared.loops += 1
                yield f"COMPUTE({own}, {self._value(index)})"
            case Write():
                yield f"WRITE({step.columns.start}, {len(step.columns)}, {self._read(index, 0)})"
            case Advance():
                yield "moved |= " + self._call(
                    "advance", self._numbers[step.reads[1].source], index
                )
            case Coarsen():
                yield self._call("coarsen", own, index, step.factor)
            case MapMean():
                yield self._call("pool_whole", own, index, 0)
            case Pool() if needs.any_size:  # Only the watch pools, and over whole maps.
                yield self._call("pool_whole", own, index, int(step.regions.greatest))
            case Pool():
                yield self._call("pool", own, index, f"&grids[{self._shared.grid(step.regions)}]")
            case Peaks():
                yield self._call("find_peaks", own, index, "job.queue")
        if own is not None:
            yield from self._border(index)

    def _border(self, index: int) -> Iterator[str]:
        needs = self._needs
        if needs.beyond[index] if needs.any_size else needs.held[index] != needs.inside(index):
            self._shared.helpers.add("extend")
            self._shared.calls += 1
            kind = "REPEATED" if index in needs.program.replicated else "ZEROS"
            yield f"extend(job.memory, &MAP({self._numbers[index]}), {kind})"

    def _call(self, helper: str, target: int | None, index: int, *more: object) -> str:
        source, dx, dy = self._code[index].reads[0]
        self._shared.helpers.add(helper)
        self._shared.calls += 1
        arguments = "job.memory", f"&MAP({target})", f"&MAP({self._numbers[source]})", dx, dy, *more
        return f"{helper}({', '.join(map(str, arguments))})"

    def _value(self, index: int) -> str:
        """Of the cell at x, y."""
        step = self._code[index]
        if isinstance(step, Load):
            return f"PIXEL({step.channel}, x, y)"
        if isinstance(step, PictureMean):
            return "job.mean"
        assert isinstance(step, Compute | Finish)
        self._shared.operations.add(step.operation)
        self._shared.calls += 1
        reads = [self._read(index, place) for place in range(len(step.reads))]
        return f"{step.operation.name}({', '.join([*reads, *map(number, step.constants)])})"

    def _read(self, index: int, place: int) -> str:
        needs, step = self._needs, self._code[index]
        source, dx, dy = step.reads[place]
        if needs.is_inline(index, place):
            return self._value(source)
        own, cell = self._numbers[source], f"{_plus('x', dx)}, {_plus('y', dy)}"
        if isinstance(self._code[source], MapMean):
            return f"AT({own}, 0, 0)"
        if needs.is_far(index, place):
            self._shared.helpers.add("far")
            return f"FAR({own}, {cell})"
        if isinstance(step, Compute) and needs.has_neighbours(index, place):
            across, down = step.spacing
            return f"&AT({own}, {cell}), {across}, ROWS({own}, {down})"
        return f"AT({own}, {cell})"


def _plus(name: str, count: int) -> str:
    return f"{name} {'-' if count < 0 else '+'} {abs(count)}" if count else name


def _braced(*fields: object) -> str:
    return f"{{{', '.join(map(str, fields))}}}"
