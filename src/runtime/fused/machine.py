"""The interpreter: for each block of images and each tile of them, it runs every instruction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import LOOP_CEILING
from . import features, formulas
from .instructions import Area, Op, Record
from .jit import entry, inlined, inner
from .lanes import (
    ALONE,
    CELL,
    LANES,
    Lanes,
    absolute,
    any_lane,
    constant,
    gather_byte,
    gather_float,
    if_less,
    lane_numbers,
    least,
    load,
    load_apart,
    load_bytes,
    most,
    spread,
    store,
    transpose_bytes,
    transpose_floats,
)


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
        start, k = block.scratch + left * block.pitch, block.constants + 4 * step.constants
        a, b = start + sources[0] + top * sa, start + sources[1] + top * sb
        c, d = start + sources[2] + top * sc, start + sources[3] + top * sd
        target, end = start + step.target + top * stride, (right - left) * block.pitch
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
_minimum_between = _sweep(formulas.minimum_between)
_fill, _exceeds = _sweep(formulas.fill), _sweep(formulas.exceeds)
_line, _spot, _flicker = _sweep(formulas.line), _sweep(formulas.spot), _sweep(formulas.flicker)


@inner
def _load(step: Record, block: Record, area: Area) -> None:
    top, bottom, left, right = area
    size, apart, last, count = block.pixel_bytes, block.image_bytes, block.last, right - left
    first_row, pitch = step.argument * step.height + block.tile_row * step.tile_y, block.pitch
    for y in range(top, bottom):
        pixel = (first_row + y) * step.width + block.tile_column * step.tile_x + left
        source = block.images + pixel * size
        target = block.scratch + step.target + y * step.stride + left * pitch
        if pitch != CELL and count >= LANES:
            for start in range(0, count, LANES):
                x = min(start, count - LANES)
                pixels = load_bytes(source + x) if size == 1 else load(source + 4 * x)
                store(target + x * pitch, pixels / 255.0 if size == 1 else pixels)
            continue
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
                    gather_byte(source + x, apart, last, target + x * pitch, CELL, LANES)
                else:
                    gather_float(source + 4 * x, apart, last, target + x * pitch, CELL, LANES)
        if size == 1:
            for at in range(target, target + count * pitch, CELL):
                store(at, load(at) / 255.0)


@inlined
def _square_sum(at: int, stride: int, pitch: int, factor: int, rows: int, columns: int) -> Lanes:
    if pitch == CELL and rows == 2 and columns == 2:
        return load(at) + load(at + CELL) + load(at + stride) + load(at + stride + CELL)
    total = spread(0.0)
    for row in range(rows):
        for column in range(columns):
            cell = at + row * stride + column * pitch
            total = total + (load(cell) if pitch == CELL else load_apart(cell, factor * pitch))
    return total


@inner
def _coarsen(step: Record, block: Record, area: Area, tables: NDArray[np.int64]) -> None:
    """Its table has the factor and the last cell's size; its constants are 1 / each area."""
    top, bottom, left, right = area
    table, stride, pitch = step.argument, step.strides[0], block.pitch
    factor, last_rows, last_columns = tables[table], tables[table + 1], tables[table + 2]
    k = block.constants + 4 * step.constants
    last_row = step.height - 1 - block.tile_row * step.tile_y
    last_column = step.width - 1 - block.tile_column * step.tile_x
    whole = right if last_columns == factor else min(right, last_column)
    for y in range(top, bottom):
        rows, shares = (last_rows, 2) if y == last_row else (factor, 0)
        source = block.scratch + step.sources[0] + y * factor * stride
        target = block.scratch + step.target + y * step.stride
        for x in range(left * pitch, whole * pitch, CELL):
            total = _square_sum(source + x * factor, stride, pitch, factor, rows, factor)
            store(target + x, total * constant(k, shares))
        if whole < right:
            x = whole * pitch
            total = _square_sum(source + x * factor, stride, pitch, factor, rows, last_columns)
            store(target + x, total * constant(k, shares + 1))


@inner
def _extend(step: Record, block: Record, area: Area) -> None:
    """Fill in the cells beyond the image that later instructions read."""
    top, bottom, pitch, zeros = area[0], area[1], block.pitch, spread(0.0)
    outer = _area(step, block, step.beyond_y, step.beyond_x)
    left, right, far_left, far_right = area[2] * pitch, area[3] * pitch, outer[2], outer[3]
    start, stride, repeats = block.scratch + step.target, step.stride, step.repeats
    for y in range(outer[0], outer[1]):
        row, nearest = start + y * stride, start + min(max(y, top), bottom - 1) * stride
        for x in range(left, right if row != nearest else left, CELL):
            store(row + x, load(nearest + x) if repeats else zeros)
        for x in range(far_left * pitch - left, 0, CELL):
            border = formulas.one_cell(nearest + left, pitch) if repeats else zeros
            store(row + left + min(x, -CELL), border)
        for x in range(right, far_right * pitch, CELL):
            store(row + x, formulas.one_cell(nearest + right - pitch, pitch) if repeats else zeros)


@inner
def _advance(step: Record, block: Record, area: Area) -> None:
    top, bottom, left, right = area
    moved, end = spread(0.0), right * block.pitch
    for y in range(top, bottom):
        new = block.scratch + step.sources[0] + y * step.strides[0]
        old = block.scratch + step.sources[1] + y * step.strides[1]
        for x in range(left * block.pitch, end, CELL):
            before, inside = load(old + x), (end - x) // ALONE
            value = if_less(lane_numbers(), inside, least(load(new + x), LOOP_CEILING), before)
            moved = most(moved, if_less(lane_numbers(), inside, absolute(value - before), 0.0))
            store(old + x, value)
    if any_lane(moved):
        block.moved = 1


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
    elif op == Op.MIN_BETWEEN:
        _minimum_between(step, block, area)
    elif op == Op.FILL:
        _fill(step, block, area)
    elif op == Op.EXCEEDS:
        _exceeds(step, block, area)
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
    together = block.pitch // ALONE
    for done in range(0, images, together):
        block.last = min(images - done, together) - 1
        for tile in range(tiles[0] * tiles[1]):
            block.tile_row, block.tile_column = tile // tiles[1], tile % tiles[1]
            finishing = tile == tiles[0] * tiles[1] - 1
            index = 0
            while index < len(code):
                step = code[index]
                index += 1
                area = _area(step, block, -step.inset, -step.inset)
                if step.op == Op.POOL:
                    for place in range(step.count if tile == 0 else 0):
                        store(block.scratch + step.target + place * CELL, spread(0.0))
                    features.add_tile(step, block, area, tables)
                    if finishing:
                        features.finish(step, block, constants)
                elif step.op == Op.EMIT:
                    if finishing:
                        features.emit(step, block)
                elif step.op == Op.ADVANCE:
                    _advance(step, block, area)
                elif step.op == Op.REPEAT:
                    again = block.moved and block.round + 1 < step.count
                    index = step.argument if again else index
                    block.round, block.moved = block.round + 1 if again else 0, 0
                elif step.op != Op.KEEP:
                    if step.op == Op.COARSEN:
                        _coarsen(step, block, area, tables)
                    else:
                        _make(step, block, area)
                    if step.beyond_y or step.beyond_x:
                        _extend(step, block, area)
        block.images += together * block.image_bytes
        block.features += together * block.feature_bytes
