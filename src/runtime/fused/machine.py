"""The interpreter: for each block of images and each tile of them, it runs every instruction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import NORM_EPSILON
from . import formulas
from .instructions import Op, Record
from .jit import entry, inlined, inner
from .lanes import (
    CELL,
    LANES,
    constant,
    gather_byte,
    gather_float,
    least,
    load,
    most,
    root,
    scatter_float,
    spread,
    store,
    transpose_bytes,
    transpose_floats,
)

Area = tuple[int, int, int, int]
"""Top, bottom, left and right, in cells from the tile's first cell."""


@inlined
def _area(step: Record, block: Record, grow_y: int, grow_x: int) -> Area:
    """The tile with its margins, as far as it lies in the image grown by so many cells."""
    y, x = block.tile_row * step.tile_y, block.tile_column * step.tile_x
    return (
        max(-step.margin_y, -grow_y - y),
        min(step.tile_y + step.margin_y, step.height + grow_y - y),
        max(-step.margin_x, -grow_x - x),
        min(step.tile_x + step.margin_x, step.width + grow_x - x),
    )


def _sweep(formula: Any) -> Any:
    @inner
    def sweep(step: Record, block: Record, area: Area) -> None:
        top, bottom, left, right = area
        sources, strides, stride = step.sources, step.strides, step.stride
        sa, sb, sc, sd = strides[0], strides[1], strides[2], strides[3]
        start, k = block.scratch + left * CELL, block.constants + 4 * step.constants
        a, b = start + sources[0] + top * sa, start + sources[1] + top * sb
        c, d = start + sources[2] + top * sc, start + sources[3] + top * sd
        target, end = start + step.target + top * stride, (right - left) * CELL
        for _ in range(top, bottom):
            x = 0
            while x < end:
                store(target + x, formula(a + x, b + x, c + x, d + x, k))
                x += CELL
            a, b, c, d, target = a + sa, b + sb, c + sc, d + sd, target + stride

    return sweep


_minimum, _maximum = _sweep(formulas.minimum), _sweep(formulas.maximum)
_product, _quotient = _sweep(formulas.product), _sweep(formulas.quotient)
_excess, _sum = _sweep(formulas.excess), _sweep(formulas.weighted_sum)
_ramp, _tent = _sweep(formulas.ramp), _sweep(formulas.tent)
_power, _root = _sweep(formulas.power), _sweep(formulas.square_root)
_luma, _corner = _sweep(formulas.luma), _sweep(formulas.corner)
_energy, _magnitude = _sweep(formulas.energy), _sweep(formulas.magnitude)
_position, _bin = _sweep(formulas.position), _sweep(formulas.binned)
_line, _spot, _flicker = _sweep(formulas.line), _sweep(formulas.spot), _sweep(formulas.flicker)


@inner
def _load(step: Record, block: Record, area: Area) -> None:
    top, bottom, left, right = area
    size, apart, last, count = block.pixel_bytes, block.image_bytes, block.last, right - left
    first_row = step.argument * step.height + block.tile_row * step.tile_y
    for y in range(top, bottom):
        pixel = (first_row + y) * step.width + block.tile_column * step.tile_x + left
        source = block.images + pixel * size
        target = block.scratch + step.target + y * step.stride + left * CELL
        if count >= LANES:
            for start in range(0, count, LANES):
                x = min(start, count - LANES)
                if size == 1:
                    transpose_bytes(source + x, apart, last, target + x * CELL, CELL, LANES)
                else:
                    transpose_floats(source + 4 * x, apart, last, target + x * CELL, CELL, LANES)
        else:
            for x in range(count):
                if size == 1:
                    gather_byte(source + x, apart, last, target + x * CELL, CELL, LANES)
                else:
                    gather_float(source + 4 * x, apart, last, target + x * CELL, CELL, LANES)
        if size == 1:
            for x in range(count):
                store(target + x * CELL, load(target + x * CELL) / 255.0)


@inner
def _coarsen(step: Record, block: Record, area: Area, tables: NDArray[np.int64]) -> None:
    """Its table has the factor and the last cell's size; its constants are 1 / each area."""
    top, bottom, left, right = area
    table, stride = step.argument, step.strides[0]
    factor, last_rows, last_columns = tables[table], tables[table + 1], tables[table + 2]
    k = block.constants + 4 * step.constants
    last_row = step.height - 1 - block.tile_row * step.tile_y
    last_column = step.width - 1 - block.tile_column * step.tile_x
    for y in range(top, bottom):
        rows = last_rows if y == last_row else factor
        source = block.scratch + step.sources[0] + y * factor * stride
        target = block.scratch + step.target + y * step.stride
        for x in range(left, right):
            columns = last_columns if x == last_column else factor
            at = source + x * factor * CELL
            if rows == 2 and columns == 2:
                total = load(at) + load(at + CELL) + load(at + stride) + load(at + stride + CELL)
            else:
                total = spread(0.0)
                for row in range(rows):
                    for column in range(columns):
                        total = total + load(at + row * stride + column * CELL)
            store(target + x * CELL, total * constant(k, 2 * (y == last_row) + (x == last_column)))


@inner
def _extend(step: Record, block: Record, area: Area) -> None:
    """Fill in the cells beyond the image that later instructions read."""
    top, bottom, left, right = area
    outer = _area(step, block, step.beyond_y, step.beyond_x)
    start, stride, repeats = block.scratch + step.target, step.stride, step.repeats
    for y in range(outer[0], outer[1]):
        row, nearest = start + y * stride, start + min(max(y, top), bottom - 1) * stride
        x = outer[2]
        while x < outer[3]:
            if x == left and row == nearest:
                x = right
                continue
            border = nearest + min(max(x, left), right - 1) * CELL
            store(row + x * CELL, load(border) if repeats else spread(0.0))
            x += 1


@inner
def _pool(step: Record, block: Record, area: Area, tables: NDArray[np.int64]) -> None:
    """Pool down the columns into one line, then along it. ``program._grid`` has the form."""
    top, bottom, left, right = area
    table, stride = step.argument, step.strides[0]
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
            x, end = left * CELL, right * CELL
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
                value = load(line + x * CELL)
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
def _emit(step: Record, block: Record) -> None:
    start, count = block.scratch + step.target, step.count
    if step.argument:
        # Summing in batches keeps float32's error small in a long run.
        squares = spread(0.0)
        for first in range(0, count, 64):
            batch = spread(0.0)
            for index in range(first, min(first + 64, count)):
                batch = batch + load(start + index * CELL) * load(start + index * CELL)
            squares = squares + batch
        scale = 1.0 / (root(squares) + NORM_EPSILON)
        for index in range(count):
            store(start + index * CELL, load(start + index * CELL) * scale)
    target, apart, last = block.features + 4 * step.column, block.feature_bytes, block.last
    if count >= LANES:
        for first in range(0, count, LANES):
            index = min(first, count - LANES)
            transpose_floats(start + index * CELL, CELL, LANES, target + 4 * index, apart, last)
    else:
        for index in range(count):
            scatter_float(start + index * CELL, CELL, LANES, target + 4 * index, apart, last)


@inner
def _make(step: Record, block: Record, area: Area) -> None:
    op = step.op
    if op == Op.MIN:
        _minimum(step, block, area)
    elif op == Op.MAX:
        _maximum(step, block, area)
    elif op == Op.PRODUCT:
        _product(step, block, area)
    elif op == Op.QUOTIENT:
        _quotient(step, block, area)
    elif op == Op.EXCESS:
        _excess(step, block, area)
    elif op == Op.RAMP:
        _ramp(step, block, area)
    elif op == Op.TENT:
        _tent(step, block, area)
    elif op == Op.SUM:
        _sum(step, block, area)
    elif op == Op.POWER:
        _power(step, block, area)
    elif op == Op.ROOT:
        _root(step, block, area)
    elif op == Op.LUMA:
        _luma(step, block, area)
    elif op == Op.ENERGY:
        _energy(step, block, area)
    elif op == Op.MAGNITUDE:
        _magnitude(step, block, area)
    elif op == Op.POSITION:
        _position(step, block, area)
    elif op == Op.BIN:
        _bin(step, block, area)
    elif op == Op.CORNER:
        _corner(step, block, area)
    elif op == Op.LINE:
        _line(step, block, area)
    elif op == Op.SPOT:
        _spot(step, block, area)
    elif op == Op.FLICKER:
        _flicker(step, block, area)
    else:
        _load(step, block, area)


@entry
def run(
    code: NDArray[Any],
    tables: NDArray[np.int64],
    constants: NDArray[np.float32],
    state: NDArray[Any],
    tiles: tuple[int, int],
    images: int,
) -> None:
    """Fill in the features of so many images, from the addresses in ``state[0]`` on."""
    block = state[0]
    for done in range(0, images, LANES):
        block.last = min(images - done, LANES) - 1
        for tile in range(tiles[0] * tiles[1]):
            block.tile_row, block.tile_column = tile // tiles[1], tile % tiles[1]
            finishing = tile == tiles[0] * tiles[1] - 1
            for index in range(len(code)):
                step = code[index]
                area = _area(step, block, -step.inset, -step.inset)
                if step.op == Op.POOL:
                    start = block.scratch + step.target
                    for place in range(step.count if tile == 0 else 0):
                        store(start + place * CELL, spread(0.0))
                    _pool(step, block, area, tables)
                    if finishing and constants[step.constants] != 1:
                        _compress(start, step.count, constants[step.constants])
                    low, length = constants[step.constants + 1], constants[step.constants + 2]
                    if finishing and length:
                        _rescale(start, step.count, low, length)
                elif step.op == Op.EMIT:
                    if finishing:
                        _emit(step, block)
                else:
                    if step.op == Op.COARSEN:
                        _coarsen(step, block, area, tables)
                    else:
                        _make(step, block, area)
                    if step.beyond_y or step.beyond_x:
                        _extend(step, block, area)
        block.images += LANES * block.image_bytes
        block.features += LANES * block.feature_bytes
