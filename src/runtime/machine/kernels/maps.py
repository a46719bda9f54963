"""The kernels that make maps other than by the table of operations."""

import numpy as np

from ...plan import LOOP_CEILING
from ...program.layout import ALONE, IN_BLOCKS, LANES, VECTOR
from .access import (
    Record,
    area_of,
    bytes_at,
    doubles_at,
    floats_at,
    grown_area,
    inlined,
    kernel,
    load_cell,
)
from .lanes import (
    Lanes,
    absolute,
    if_less,
    lane_numbers,
    lane_sum,
    least,
    load,
    load_apart,
    load_bytes,
    load_one,
    load_pairs,
    most,
    spread,
    store,
    widened,
)
from .transposing import transpose_bytes, transpose_floats


@inlined
def _pixel(address: int, size: int) -> np.float32:
    pixel: np.float32 = (
        np.float32(bytes_at(address)[0]) / np.float32(255) if size == 1 else floats_at(address)[0]
    )
    return pixel


@inlined
def _pixels(address: int, size: int) -> Lanes:
    return load_bytes(address) / 255.0 if size == 1 else load(address)


@kernel
def load_channel(step: Record, job: Record) -> None:
    top, bottom, left, right = area_of(step, job)
    size, apart, last, count = job.pixel_bytes, job.picture_bytes, job.last, right - left
    first_row, pitch = step.argument * step.height + job.tile_row * step.tile_y, job.pitch
    for y in range(top, bottom):
        pixel = (first_row + y) * step.width + job.tile_column * step.tile_x + left
        source = job.pixels + pixel * size
        target = job.scratch + step.target + y * step.stride + left * pitch
        if count < LANES:
            for x in range(count):
                for lane in range(pitch // ALONE):
                    value = _pixel(source + min(lane, last) * apart + x * size, size)
                    floats_at(target + x * pitch)[lane] = value
            continue
        for start in range(0, count, LANES):
            x = min(start, count - LANES)
            if pitch == ALONE:
                store(target + x * ALONE, _pixels(source + x * size, size))
            elif size == 1:
                transpose_bytes(source + x, apart, last, target + x * pitch, VECTOR, LANES)
            else:
                transpose_floats(source + 4 * x, apart, last, target + x * pitch, VECTOR, LANES)
        if pitch == IN_BLOCKS and size == 1:
            for at in range(target, target + count * pitch, VECTOR):
                store(at, load(at) / 255.0)


@inlined
def _square_sum(at: int, stride: int, pitch: int, factor: int, rows: int, columns: int) -> Lanes:
    if pitch == IN_BLOCKS and rows == 2 and columns == 2:
        return load(at) + load(at + VECTOR) + load(at + stride) + load(at + stride + VECTOR)
    if factor == 2 and rows == 2 and columns == 2:
        upper, lower = load_pairs(at), load_pairs(at + stride)
        return upper[0] + upper[1] + lower[0] + lower[1]
    total = spread(0.0)
    for row in range(rows):
        for column in range(columns):
            cell = at + row * stride + column * pitch
            total = total + (load(cell) if pitch == IN_BLOCKS else load_apart(cell, factor * pitch))
    return total


@kernel
def coarsen(step: Record, job: Record) -> None:
    """Its constants are 1 / the area of each square: a whole, a narrow, a low and the last."""
    top, bottom, left, right = area_of(step, job)
    factor, last_rows, last_columns = step.argument, step.length, step.across
    stride, pitch, shares = step.stride_0, job.pitch, job.constants + 4 * step.constants
    last_row = step.height - 1 - job.tile_row * step.tile_y
    last_column = step.width - 1 - job.tile_column * step.tile_x
    whole = right if last_columns == factor else min(right, last_column)
    for y in range(top, bottom):
        rows, share = (last_rows, shares + 8) if y == last_row else (factor, shares)
        source = job.scratch + step.source_0 + y * factor * stride
        target = job.scratch + step.target + y * step.stride
        for x in range(left * pitch, whole * pitch, VECTOR):
            total = _square_sum(source + x * factor, stride, pitch, factor, rows, factor)
            store(target + x, total * load_one(share))
        if whole < right:
            x = whole * pitch
            total = _square_sum(source + x * factor, stride, pitch, factor, rows, last_columns)
            store(target + x, total * load_one(share + 4))


@kernel
def extend(step: Record, job: Record) -> None:
    """Fill in the cells beyond the picture that later instructions read."""
    area, outer = area_of(step, job), grown_area(step, job, step.beyond_y, step.beyond_x)
    top, bottom, pitch, zeros = area[0], area[1], job.pitch, spread(0.0)
    left, right, far_left, far_right = area[2] * pitch, area[3] * pitch, outer[2], outer[3]
    start, stride, replicated = job.scratch + step.target, step.stride, step.replicated
    for y in range(outer[0], outer[1]):
        row, nearest = start + y * stride, start + min(max(y, top), bottom - 1) * stride
        for x in range(left, right if row != nearest else left, VECTOR):
            store(row + x, load(nearest + x) if replicated else zeros)
        for x in range(far_left * pitch - left, 0, VECTOR):
            border = load_cell(nearest + left, pitch) if replicated else zeros
            store(row + left + min(x, -VECTOR), border)
        for x in range(right, far_right * pitch, VECTOR):
            store(row + x, load_cell(nearest + right - pitch, pitch) if replicated else zeros)


@kernel
def advance(step: Record, job: Record) -> None:
    moved, end = spread(0.0), step.width * job.pitch
    for y in range(step.height):
        new = job.scratch + step.source_0 + y * step.stride_0
        old = job.scratch + step.source_1 + y * step.stride_1
        for x in range(0, end, VECTOR):
            before, inside = load(old + x), (end - x) // ALONE
            value = if_less(lane_numbers(), inside, least(load(new + x), LOOP_CEILING), before)
            moved = most(moved, if_less(lane_numbers(), inside, absolute(value - before), 0.0))
            store(old + x, value)
    if lane_sum(widened(moved)) > 0:
        job.moved = 1


@kernel
def _fill_with_means(step: Record, job: Record) -> None:
    """From the first cell of a mean's one row to all the others."""
    start, pitch = job.scratch + step.target, job.pitch
    means = load_cell(start, pitch)
    for x in range(-step.margin_x * pitch, (step.tile_x + step.margin_x) * pitch, VECTOR):
        store(start + x, means)


@kernel
def picture_mean(step: Record, job: Record) -> None:
    if job.tile_row or job.tile_column:
        return
    count, size = step.height * step.width, job.pixel_bytes
    for lane in range(job.pitch // ALONE):
        mean = 0.0
        for channel in range(step.length):
            start = job.pixels + min(lane, job.last) * job.picture_bytes + channel * count * size
            sums, whole = widened(spread(0.0)), count - count % LANES
            for index in range(0, whole, LANES):
                sums = sums + widened(_pixels(start + index * size, size))
            total = lane_sum(sums)
            for index in range(whole, count):
                total += _pixel(start + index * size, size)
            mean += total / count * doubles_at(step.argument)[channel]
        floats_at(job.scratch + step.target)[lane] = mean
    _fill_with_means(step, job)


@kernel
def map_mean(step: Record, job: Record) -> None:
    for lane in range(job.pitch // ALONE):
        total = 0.0
        for y in range(step.height):
            row = job.scratch + step.source_0 + y * step.stride_0
            for x in range(step.width):
                total += floats_at(row + x * job.pitch)[lane]
        floats_at(job.scratch + step.target)[lane] = total / (step.height * step.width)
    _fill_with_means(step, job)
