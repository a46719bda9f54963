"""Cuts images into tiles that fit in the cache, and gives each map a place in scratch memory.

A map is stored for one tile, with margins as wide as later instructions reach. Margins inside
the image are computed again for each tile; those beyond it are filled in.

A lone image's tiles are wider but no taller, so that its sums run in the order of a block's. Its
vectors overrun a row at either end, into a gap that is left for that.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import cells
from .assembly import Assembly
from .instructions import INSTRUCTION, READS, WRITTEN, Op
from .jit import entry
from .lanes import CELL

_TILE = 32
"""The side of a tile in pixels, at least."""
_MARGINS_IN_TILE = 6
"""A tile is also at least this many times as wide as the widest margin."""
_WIDER = 8


class Program(NamedTuple):
    code: NDArray[Any]
    tables: NDArray[np.int64]
    constants: NDArray[np.float32]
    tiles: tuple[int, int]
    pitch: int
    scratch_bytes: int
    work: int
    """The cells of all of one image's maps."""
    relative: int
    """The images must be followed by so many of their channels, in relative light."""


def lay_out(assembly: Assembly, pitch: int) -> Program:
    """``pitch`` is CELL for a block of images, and ALONE for one."""
    matrix = np.zeros((assembly.count, INSTRUCTION.itemsize // 8), np.int64)
    matrix[:, : len(WRITTEN)] = np.fromiter(assembly.fields, np.int64).reshape(assembly.count, -1)
    code = matrix.view(INSTRUCTION)[:, 0].copy()
    reads = np.fromiter(assembly.reads, np.int64).reshape(-1, READS, 3)
    code["repeats"][list(assembly.repeating)] = 1
    cell, makes_map = code["cell"], code["op"] < Op.POOL
    code["inset"][makes_map] = max(assembly.height, assembly.width)
    _trace_reach(code, reads)

    unit = math.lcm(*set(cell.tolist()))
    tiles = []
    for axis, side, pixels in ("y", "height", assembly.height), ("x", "width", assembly.width):
        margin, beyond = code[f"margin_{axis}"], code[f"beyond_{axis}"]
        wanted = max(_TILE, _MARGINS_IN_TILE * int((margin * cell).max()))
        wanted *= _WIDER if axis == "x" and pitch != CELL else 1
        wanted = pixels if (code["op"] == Op.REPEAT).any() else wanted  # A loop reaches anywhere.
        tile = cells(cells(pixels, max(1, pixels // wanted)), unit) * unit
        tiles.append(cells(pixels, tile))
        code[side] = -(-pixels // cell)
        code[f"tile_{axis}"] = tile // cell if tile < pixels else code[side]
        if tile >= pixels:
            margin[:] = beyond

    # Scratch memory holds POOL's line, then the waiting features, then the maps.
    line = cells(int(code["tile_x"].max()) * pitch, CELL) + 1
    waiting = code["column"] - (code["run"] if tiles == [1, 1] else 0) + line
    counts = np.where(code["op"] == Op.REPEAT, 0, code["count"])
    code["target"] = waiting * CELL
    end = _allocate(code, reads, int((waiting + counts).max()) * CELL, pitch)
    end += CELL * int(cell.max()) * (pitch != CELL)  # Coarsening reads that far past a row.
    tables, constants = np.array(assembly.tables, np.int64), np.array(assembly.constants, "f4")
    work, relative = int((code["height"] * code["width"]).sum()), assembly.relative
    return Program(
        code,
        tables,
        constants,
        (tiles[0], tiles[1]),
        pitch,
        end,
        work,
        relative * assembly.channels,
    )


@entry
def _trace_reach(code: NDArray[Any], reads: NDArray[np.int64]) -> None:
    """From the last instruction back, find how much of each map is read."""
    for index in range(len(code) - 1, -1, -1):
        reader = code[index]
        for place in range(READS):
            if reads[index, place, 0] < 0:
                break
            source = code[reads[index, place, 0]]
            dx, dy = abs(reads[index, place, 1]), abs(reads[index, place, 2])
            factor = reader.cell // source.cell
            inset = reader.inset if factor == 1 else 0
            source.inset = max(0, min(source.inset, inset - max(dx, dy)))
            source.beyond_y = max(source.beyond_y, dy - inset)
            source.beyond_x = max(source.beyond_x, dx - inset)
            source.margin_y = max(source.margin_y, reader.margin_y * factor + dy)
            source.margin_x = max(source.margin_x, reader.margin_x * factor + dx)


@entry
def _allocate(code: NDArray[Any], reads: NDArray[np.int64], end: int, pitch: int) -> int:
    """Give out memory from ``end`` on, and return the new end.

    A map takes over the memory freed most recently that suits it, which is likely still cached.
    """
    book = np.empty((4, len(code)), np.int64)
    last_reader, starts, sizes, free = book[0], book[1], book[2], book[3]
    for index in range(len(code)):
        for place in range(READS):
            if reads[index, place, 0] >= 0:
                last_reader[reads[index, place, 0]] = index
    freed, gap = 0, 0 if pitch == CELL else CELL
    for index in range(len(code)):
        step = code[index]
        if step.op < Op.POOL:
            before = -(-step.margin_x * pitch // CELL) * CELL
            step.stride = -(-(step.tile_x + 2 * step.margin_x) * pitch // CELL) * CELL + gap
            size = (step.tile_y + 2 * step.margin_y) * step.stride + 2 * gap
            found = freed - 1
            while found >= 0 and not size <= sizes[free[found]] <= 2 * size:
                found -= 1
            if found < 0:
                starts[index], sizes[index] = end, size
                end += size
            else:
                starts[index], sizes[index] = starts[free[found]], sizes[free[found]]
                freed -= 1
                for later in range(found, freed):
                    free[later] = free[later + 1]
            step.target = starts[index] + gap + step.margin_y * step.stride + before
        for place in range(READS):
            read, dx, dy = reads[index, place, 0], reads[index, place, 1], reads[index, place, 2]
            if read < 0:
                break
            source = code[read]
            step.sources[place] = source.target + dy * source.stride + dx * pitch
            step.strides[place] = source.stride
            if last_reader[read] == index:
                last_reader[read], free[freed] = -1, read
                freed += 1
    return end
