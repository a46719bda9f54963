"""A Program and its Layout as the tables that the interpreter reads."""

import ctypes
import itertools
from array import array
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, assert_never
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from ..program import records
from ..program.layout import LANES, Extent, Layout
from ..program.records import Instruction, Program, Regions, Resample, Span
from .structs import PLACE, READS, STEP, WEIGHT_BITS, Action, Grid, Kind

_NO_EXTENT = Extent(0, 0, 0, 0)
_UNREAD = [(0, 0) * (READS - count) for count in range(READS + 1)]
_fields_of_place = attrgetter(*PLACE)


class _Tables:
    """Holds the memory that its addresses point to."""

    def __init__(self) -> None:
        self._arrays: list[array[Any]] = []

    def _held(self, code: str, values: Sequence[Any]) -> int:
        self._arrays.append(array(code, values))
        return self._arrays[-1].buffer_info()[0]

    def _spans(self, code: str, spans: Sequence[Span]) -> int:
        """``code`` is the type of the weights: float32 or int32."""
        at = self._held(code, [weight for span in spans for weight in span.weights])
        fields: list[int] = []
        for span in spans:
            fields += span.first, span.stop, at - 4 * span.first
            at += 4 * len(span.weights)
        return self._held("q", fields)


class Encoded(_Tables):
    def __init__(self, program: Program, layout: Layout) -> None:
        super().__init__()
        self.pitch, self.tiles = layout.pitch, layout.tiles
        self.scratch_bytes = layout.scratch_bytes
        self.work = 0
        """The cells that one picture takes, over all instructions."""
        self._program = program
        """Its Regions keep their tables alive."""
        self._constants: list[float] = []
        self._map_starts = [0, *itertools.accumulate(rows * each for rows, each in program.maps)]
        places, pitch, fields = layout.places, layout.pitch, []
        for index, (step, place) in enumerate(zip(program.instructions, places, strict=True)):
            extent = layout.extents.get(step.cell, _NO_EXTENT)
            self.work += extent.height * extent.width
            action = self._action(step, layout)
            fields += [*action, *extent, *_fields_of_place(place), index in program.replicated]
            for source, dx, dy in step.reads:
                read = places[source]
                fields += read.target + dy * read.stride + dx * pitch, read.stride
            fields += _UNREAD[len(step.reads)]
        self.steps, self.step_count = self._held("q", fields), len(program.instructions)
        self.constants = self._held("f", self._constants)

    def _floats(self, values: Sequence[float]) -> int:
        self._constants.extend(values)
        return len(self._constants) - len(values)

    def _action(self, step: Instruction, layout: Layout) -> Action:
        match step:
            case records.Compute():
                across, down = step.spacing
                down = down and down * layout.places[step.reads[0].source].stride
                constants = self._floats(step.constants)
                code = step.operation.code
                return Action(Kind.COMPUTE, code, 0, constants, across * layout.pitch, down)
            case records.Pool():
                kind = Kind.POOL_GREATEST if step.regions.greatest else Kind.POOL_SUM
                return Action(kind, _grid_of(step.regions).address)
            case records.Write():
                return Action(Kind.WRITE, step.columns.start, len(step.columns))
            case records.Finish():
                constants = self._floats(step.constants)
                return Action(Kind.FINISH, step.operation.code, step.length, constants)
            case records.Coarsen():
                factor, fine = step.factor, layout.extents[step.cell // step.factor]
                rows, columns = ((side - 1) % factor + 1 for side in (fine.height, fine.width))
                shares = [
                    1 / (high * wide) for high in (factor, rows) for wide in (factor, columns)
                ]
                return Action(Kind.COARSEN, factor, rows, self._floats(shares), across=columns)
            case records.Load():
                return Action(Kind.LOAD, step.channel)
            case records.Normalise():
                return Action(Kind.NORMALISE, step.columns.start, len(step.columns))
            case records.Peaks():
                return Action(Kind.PEAKS)
            case records.PictureMean():
                return Action(Kind.PICTURE_MEAN, self._held("d", step.weights), len(step.weights))
            case records.MapMean():
                return Action(Kind.MAP_MEAN)
            case records.Advance():
                return Action(Kind.ADVANCE)
            case records.Repeat():
                return Action(Kind.REPEAT, step.start, step.rounds)
            case records.Store():
                return Action(Kind.STORE, self._map_starts[step.output])
        assert_never(step)


class _EncodedGrid(_Tables):
    def __init__(self, regions: Regions) -> None:
        super().__init__()
        rows, columns = regions.rows, regions.columns
        places = list(range(len(rows) * len(columns)))
        if regions.kept:
            kept = {region: index for index, region in enumerate(regions.kept)}
            places = [kept.get(region, -1) for region in places]
        many = len(columns) >= LANES and not regions.kept
        taps = max(len(span.weights) for span in columns) if many else 0
        pairs = [(tap, span) for tap in range(taps) for span in columns]
        grid = Grid(
            rows=len(rows),
            columns=len(columns),
            taps=taps,
            row_spans=self._spans("f", rows),
            column_spans=self._spans("f", columns),
            places=self._held("i", places),
            tap_cells=self._held("i", [min(s.first + tap, s.stop - 1) for tap, s in pairs]),
            tap_weights=self._held("f", [sum(s.weights[tap : tap + 1]) for tap, s in pairs]),
        )
        self.address = self._held("q", grid)


class EncodedResample(_Tables):
    """One step, for planes of bytes of one size."""

    def __init__(self, step: Resample, height: int, width: int) -> None:
        super().__init__()
        count = len(step.spans)
        self.given, self.made = (height, width), (height, count) if step.axis else (count, width)
        fixed = [
            Span(span.first, tuple(int(w * 2**WEIGHT_BITS + 0.5) for w in span.weights))
            for span in step.spans
        ]
        kind = Kind.RESAMPLE_COLUMNS if step.axis else Kind.RESAMPLE_ROWS
        fields = Action(kind, self._spans("i", fixed), count)._asdict()
        fields |= {"height": height, "width": width}
        self.step = self._held("q", [fields.get(name, 0) for name in STEP])


_grids = WeakKeyDictionary[Regions, _EncodedGrid]()
"""Programs share their Regions, and each table lives as long as its Regions do."""


def _grid_of(regions: Regions) -> _EncodedGrid:
    return _grids.get(regions) or _grids.setdefault(regions, _EncodedGrid(regions))


def address_of(values: NDArray[Any]) -> int:
    """Of a contiguous array. The first way takes a third of the time, which one picture feels."""
    if values.flags.writeable and values.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(values))  # type: ignore[arg-type]
    return int(values.ctypes.data)
