"""Pools a tile: down the columns into one line, and then along that line.

A region's value is the sum, over the rows of tiles, of its sum along each one's line. A line's sum
that crosses into the next tile waits in the workspace. So the tiles' width changes no bit, and no
running sum grows long enough to lose float32's precision.
"""

from ...program.layout import ALONE, LANES, VECTOR
from .access import (
    SPAN_BYTES,
    Record,
    area_of,
    grid_at,
    inlined,
    ints_at,
    kernel,
    load_cell,
    span_at,
    store_cell,
)
from .lanes import Lanes, load, load_indexed, load_one, most, spread, store


@inlined
def _span(spans: int, index: int) -> Record:
    return span_at(spans + index * SPAN_BYTES)


@inlined
def _first_past(spans: int, count: int, cell: int) -> int:
    """The first span that ends after a cell, by bisection."""
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if _span(spans, middle).stop > cell else (middle + 1, high)
    return low


def _pooler(add: Record, join: Record) -> Record:
    """``add(total, value, weight)`` takes in a cell, and ``join`` puts two totals together."""

    @inlined
    def down(source: int, stride: int, rows: int, weights: int, line: int, size: int) -> None:
        x, zeros = 0, spread(0.0)
        while x + 3 * VECTOR < size:  # Four sums at once, since each waits on its last addition.
            a, b, c, d = zeros, zeros, zeros, zeros
            for y in range(rows):
                at, weight = source + y * stride + x, load_one(weights + 4 * y)
                a, b = add(a, load(at), weight), add(b, load(at + VECTOR), weight)
                at += 2 * VECTOR
                c, d = add(c, load(at), weight), add(d, load(at + VECTOR), weight)
            store(line + x, a)
            store(line + x + VECTOR, b)
            store(line + x + 2 * VECTOR, c)
            store(line + x + 3 * VECTOR, d)
            x += 4 * VECTOR
        while x < size:
            a = zeros
            for y in range(rows):
                a = add(a, load(source + y * stride + x), load_one(weights + 4 * y))
            store(line + x, a)
            x += VECTOR

    @inlined
    def many_along(grid: Record, line: int, column: int) -> Lanes:
        """For a single picture: a register of neighbouring regions."""
        total = spread(0.0)
        for tap in range(grid.taps):
            at = 4 * (tap * grid.columns + column)
            total = add(total, load_indexed(line, grid.tap_cells + at), load(grid.tap_weights + at))
        return total

    @kernel
    def pool(step: Record, job: Record) -> None:
        grid, pitch, area = grid_at(step.argument), job.pitch, area_of(step, job)
        spans, columns = grid.column_spans, grid.columns
        y0, x0 = job.tile_row * step.tile_y, job.tile_column * step.tile_x
        top, bottom = y0 + area[0], y0 + area[1]
        left = max(x0 + area[2], _span(spans, 0).first)
        right = min(x0 + area[3], _span(spans, columns - 1).stop)
        if left >= right or top >= bottom:
            return
        # These two are the addresses that the whole map's first cell would have.
        line = job.scratch - x0 * pitch
        source = job.scratch + step.source_0 - y0 * step.stride_0 - x0 * pitch
        target, unfinished = job.scratch + step.target, job.scratch + step.workspace
        first_column = _first_past(spans, columns, left)
        many = pitch == ALONE and grid.taps > 0
        for row in range(_first_past(grid.row_spans, grid.rows, top), grid.rows):
            rows = _span(grid.row_spans, row)
            if rows.first >= bottom:
                break
            y, is_begun = max(rows.first, top), rows.first < top
            at, count = source + y * step.stride_0 + left * pitch, min(rows.stop, bottom) - y
            size = (right - left) * pitch
            down(at, step.stride_0, count, rows.weights + 4 * y, line + left * pitch, size)
            column = first_column
            while column < columns and _span(spans, column).first < right:
                span, place = _span(spans, column), ints_at(grid.places)[row * columns + column]
                first, stop, at = span.first, span.stop, target + place * pitch
                fits = many and first >= left and column + LANES <= columns
                if fits and _span(spans, column + LANES - 1).stop <= right:
                    total = many_along(grid, line, column)
                    store(at, join(load(at), total) if is_begun else total)
                    column += LANES
                    continue
                column += 1
                if place < 0:
                    continue
                waiting = unfinished + place * pitch
                total = load_cell(waiting, pitch) if first < left else spread(0.0)
                for x in range(max(first, left), min(stop, right)):
                    value = load_cell(line + x * pitch, pitch)
                    total = add(total, value, load_one(span.weights + 4 * x))
                if stop > right:
                    store_cell(waiting, pitch, total)
                else:
                    store_cell(at, pitch, join(load_cell(at, pitch), total) if is_begun else total)

    return pool


pool_sum = _pooler(
    inlined(lambda total, value, weight: total + value * weight), inlined(lambda a, b: a + b)
)
pool_greatest = _pooler(inlined(lambda total, value, _: most(total, value)), most)
