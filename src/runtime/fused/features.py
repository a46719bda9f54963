"""The kernels that turn maps into features."""

import numpy as np
from numpy.typing import NDArray

from ..plan import NORM_EPSILON
from . import formulas
from .instructions import Area, Record
from .jit import inner
from .lanes import (
    CELL,
    LANES,
    constant,
    least,
    load,
    most,
    root,
    scatter_float,
    spread,
    store,
    transpose_floats,
)


@inner
def add_tile(step: Record, block: Record, area: Area, tables: NDArray[np.int64]) -> None:
    """Pool down the columns into one line, then along it. ``program._grid`` has the form."""
    top, bottom, left, right = area
    table, stride, pitch = step.argument, step.strides[0], block.pitch
    rows, columns, greatest = tables[table], tables[table + 1], tables[table + 2]
    across = table + 3 + 3 * rows
    places = across + 3 * columns
    y0, x0 = block.tile_row * step.tile_y, block.tile_column * step.tile_x
    line, k = block.scratch, block.constants + 4 * step.constants
    source, target = line + step.sources[0], line + step.target
    for row in range(rows):
        span = table + 3 + 3 * row
        first, stop = max(tables[span] - y0, top), min(tables[span + 1] - y0, bottom)
        if first >= stop:
            continue
        weights = tables[span + 2] + y0
        for y in range(first, stop):
            at, weight = source + y * stride, constant(k, weights + y)
            x, end = left * pitch, right * pitch
            if y == first:
                while x < end:
                    store(line + x, load(at + x) * weight)
                    x += CELL
            elif greatest:
                while x < end:
                    store(line + x, most(load(line + x), load(at + x)))
                    x += CELL
            else:
                while x < end:
                    store(line + x, load(line + x) + load(at + x) * weight)
                    x += CELL
        for column in range(columns):
            span, place = across + 3 * column, tables[places + row * columns + column]
            x, end = max(tables[span] - x0, left), min(tables[span + 1] - x0, right)
            if place < 0 or x >= end:
                continue
            total, weights = load(target + place * CELL), tables[span + 2] + x0
            while x < end:
                value = formulas.one_cell(line + x * pitch, pitch)
                total = most(total, value) if greatest else total + value * constant(k, weights + x)
                x += 1
            store(target + place * CELL, total)


@inner
def _compress(start: int, count: int, power: float) -> None:
    for at in range(start, start + count * CELL, CELL):
        value = load(at)
        store(at, formulas.rooted(value) if power == 0.5 else formulas.raised(value, spread(power)))


@inner
def _rescale(start: int, count: int, low: float, length: float) -> None:
    for at in range(start, start + count * CELL, CELL):
        store(at, least(most((load(at) - low) / length, 0.0), 1.0))


@inner
def emit(step: Record, block: Record) -> None:
    start, count = block.scratch + step.target, step.count
    if step.argument:
        # Summing in batches keeps float32's error small in a long run.
        squares = spread(0.0)
        for first in range(0, count, 64):
            batch = spread(0.0)
            for index in range(first, min(first + 64, count)):
                batch = batch + load(start + index * CELL) * load(start + index * CELL)
            squares = squares + batch
        length = root(squares) + NORM_EPSILON
        for index in range(count):
            store(start + index * CELL, load(start + index * CELL) / length)
    target, apart, last = block.features + 4 * step.column, block.feature_bytes, block.last
    if count >= LANES:
        for first in range(0, count, LANES):
            index = min(first, count - LANES)
            transpose_floats(start + index * CELL, CELL, LANES, target + 4 * index, apart, last)
    else:
        for index in range(count):
            scatter_float(start + index * CELL, CELL, LANES, target + 4 * index, apart, last)


@inner
def finish(step: Record, block: Record, constants: NDArray[np.float32]) -> None:
    """The power and the ramp, once every tile is pooled."""
    start, first = block.scratch + step.target, step.constants
    if constants[first] != 1:
        _compress(start, step.count, constants[first])
    if constants[first + 2]:
        _rescale(start, step.count, constants[first + 1], constants[first + 2])
