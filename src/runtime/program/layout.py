"""Cuts pictures into tiles that fit in the cache, and gives each value a place in scratch memory.

A map is held for one tile, with margins as wide as later instructions reach. Margins inside the
picture are computed again for each tile; those beyond it are filled in.

A vector register holds one cell of a block of pictures, or a run of cells of a single one. A
single picture's tiles are wider but no taller, so that its sums run in the order of a block's. Its
registers overrun a row at either end, into a gap that is left for that.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..geometry import cells
from .records import (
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
    Repeat,
)

LANES = 16
VECTOR = 4 * LANES
"""The bytes of a register."""
IN_BLOCKS, ALONE = VECTOR, 4
"""The two pitches: the bytes from one cell of a map to the next."""

_TILE = 32
"""The side of a tile in pixels, at least."""
_MARGINS_IN_TILE = 6
"""A tile is also at least this many times as wide as the widest margin."""
_WIDER = 8
"""A single picture's tiles are so many times as wide."""
_COMPUTED_IN_PART = Load, Compute, Coarsen
_NEEDING_WHOLE_MAPS = MapMean, Peaks, Repeat


@dataclass(slots=True)
class Place:
    """Which cells one instruction works on, and where its result lies."""

    inset: int = 0
    """The cells along each border of the picture that nothing reads."""
    beyond_y: int = 0
    beyond_x: int = 0
    """How far its map is read beyond the picture."""
    margin_y: int = 0
    margin_x: int = 0
    """How far its map is read beyond a tile."""
    target: int = 0
    """The offset of the tile's first cell, or of a vector's first value."""
    stride: int = 0
    """The bytes from row to row: 0 for a mean, which is alike in all."""
    workspace: int = 0
    """The offset of the memory that Peaks needs, and that of Pool's unfinished sums."""


class Extent(NamedTuple):
    """Of a whole map and of its tiles, in cells."""

    height: int
    width: int
    tile_y: int
    tile_x: int


class Layout(NamedTuple):
    """Scratch memory begins with one row of a tile, which Pool and Peaks work in."""

    pitch: int
    tiles: tuple[int, int]
    extents: dict[int, Extent]
    """By the size of the cell."""
    places: list[Place]
    scratch_bytes: int


def lay_out(program: Program, pitch: int) -> Layout:
    code, (_, height, width) = program.instructions, program.shape
    places = _traced(code, max(height, width))
    sizes = {step.cell for step in code} - {0} or {1}
    tall, wide = height, width
    if not any(type(step) in _NEEDING_WHOLE_MAPS for step in code):
        pairs, unit = [*zip(code, places, strict=True)], math.lcm(*sizes)
        down = max((step.cell * place.margin_y for step, place in pairs), default=0)
        across = max((step.cell * place.margin_x for step, place in pairs), default=0)
        tall = _tile_side(height, down, unit, 1)
        wide = _tile_side(width, across, unit, _WIDER if pitch == ALONE else 1)
    for place in places:
        if tall == height:
            place.margin_y = place.beyond_y
        if wide == width:
            place.margin_x = place.beyond_x
    extents = {n: Extent(*(cells(side, n) for side in (height, width, tall, wide))) for n in sizes}
    tiles = cells(height, tall), cells(width, wide)
    memory = _Memory(pitch, extents, tiles)
    for step, place, dead in zip(code, places, _deaths(code), strict=True):
        memory.take(step, place)
        memory.free(dead)
    # Coarsening a single picture reads up to a register of squares past the end of a row.
    return Layout(pitch, tiles, extents, places, memory.end + VECTOR * max(sizes))


def _tile_side(pixels: int, margin: int, unit: int, times: int) -> int:
    """Tiles of about equal size, each a whole number of every kind of cell."""
    wanted = times * max(_TILE, _MARGINS_IN_TILE * margin)
    return min(pixels, cells(cells(pixels, max(1, pixels // wanted)), unit) * unit)


def _traced(code: Sequence[Instruction], side: int) -> list[Place]:
    """From the last instruction back, how much of each map is read."""
    places = [Place(side if type(step) in _COMPUTED_IN_PART else 0) for step in code]
    for step, own in zip(reversed(code), reversed(places), strict=True):
        if not step.cell:
            continue
        if type(step) is Pool:
            own.inset = step.regions.crop
        inset, margin_y, margin_x = own.inset, own.margin_y, own.margin_x
        if type(step) is Coarsen:
            inset, margin_y, margin_x = 0, margin_y * step.factor, margin_x * step.factor
        is_stencil = type(step) is Compute and step.spacing != (0, 0)
        for source, dx, dy in step.reads:
            if is_stencil:
                assert type(step) is Compute
                (low, high), (across, down) = step.operation.taps, step.spacing
                dx = max(abs(dx + low * across), abs(dx + high * across))
                dy = max(abs(dy + low * down), abs(dy + high * down))
                is_stencil = False  # Only in its first map.
            place = places[source]
            if dx or dy or margin_y or margin_x:
                dx, dy = abs(dx), abs(dy)
                if place.inset:
                    place.inset = max(0, min(place.inset, inset - dx, inset - dy))
                if dy - inset > place.beyond_y:
                    place.beyond_y = dy - inset
                if dx - inset > place.beyond_x:
                    place.beyond_x = dx - inset
                if margin_y + dy > place.margin_y:
                    place.margin_y = margin_y + dy
                if margin_x + dx > place.margin_x:
                    place.margin_x = margin_x + dx
            elif inset < place.inset:
                place.inset = inset
    return places


def _deaths(code: Sequence[Instruction]) -> list[list[int]]:
    """For each instruction, the values that no later one reads (liveness analysis)."""
    last: dict[int, int] = {}
    for index, step in enumerate(code):
        for read in step.reads:
            last[read.source] = index
        if type(step) is Repeat:  # What comes into a loop is read again in the next round.
            reads = (read for inner in code[step.start : index] for read in inner.reads)
            last.update((read.source, index) for read in reads if read.source < step.start)
    deaths: list[list[int]] = [[] for _ in code]
    for source, index in last.items():
        deaths[index].append(source)
    return deaths


class _Memory:
    """A linear-scan allocator. A value takes the suitable block freed last, likely still cached."""

    def __init__(self, pitch: int, extents: dict[int, Extent], tiles: tuple[int, int]) -> None:
        self._pitch, self._extents, self._tiles = pitch, extents, tiles
        self._gap = VECTOR if pitch == ALONE else 0
        self.end = self._bytes(max(extent.tile_x for extent in extents.values())) + VECTOR
        self._blocks: list[tuple[int, int] | None] = []
        """Each instruction's start and size, if they can be used again."""
        self._free: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """By the number of bits in the size."""
        self._peak_workspaces: dict[int, int] = {}

    def take(self, step: Instruction, place: Place) -> None:
        """What lasts from one tile to the next shares its memory with nothing."""
        block = None
        if type(step) in _COMPUTED_IN_PART or type(step) is Peaks:
            height, width, tile_y, tile_x = self._extents[step.cell]
            stride = place.stride = self._bytes(tile_x + 2 * place.margin_x) + self._gap
            block = self._block((tile_y + 2 * place.margin_y) * stride + 2 * self._gap)
            margins = place.margin_y * stride + self._bytes(place.margin_x)
            place.target = block[0] + self._gap + margins
            if type(step) is Peaks:
                if step.cell not in self._peak_workspaces:
                    planes = 3 * 4 * (height + 2) * (width + 2)
                    self._peak_workspaces[step.cell] = self._fresh(planes + VECTOR)
                place.workspace = self._peak_workspaces[step.cell]
        elif type(step) is Pool and self._tiles != (1, 1):
            size = self._bytes(step.regions.count)
            place.target = self._fresh(size)
            place.workspace = self._fresh(size if self._tiles[1] > 1 else 0)
        elif type(step) is Pool or type(step) is Finish:
            length = step.regions.count if isinstance(step, Pool) else step.length
            block = self._block(self._bytes(length))
            place.target = block[0]
        elif type(step) in (PictureMean, MapMean):
            row = self._bytes(self._extents[step.cell].tile_x + 2 * place.margin_x)
            place.target = self._fresh(row + 2 * VECTOR) + self._bytes(place.margin_x)
        self._blocks.append(block)

    def free(self, dead: list[int]) -> None:
        for index in dead:
            if block := self._blocks[index]:
                self._free[block[1].bit_length()].append(block)

    def _bytes(self, count: int) -> int:
        """Of so many cells, in whole registers."""
        return -(-count * self._pitch // VECTOR) * VECTOR

    def _fresh(self, size: int) -> int:
        start, self.end = self.end, self.end + cells(size, VECTOR) * VECTOR
        return start

    def _block(self, size: int) -> tuple[int, int]:
        for bits in size.bit_length(), size.bit_length() + 1:
            free = self._free[bits]
            for index in range(len(free) - 1, -1, -1):
                if free[index][1] >= size:
                    return free.pop(index)
        return self._fresh(size), size
