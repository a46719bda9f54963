"""The kernels that fill each picture's row of features, of maps and of scores."""

import numpy as np

from ...plan import NORM_EPSILON
from ...program.layout import ALONE, LANES, VECTOR
from .access import Record, area_of, doubles_at, floats_at, kernel
from .lanes import lane_sum, load, load_doubles, load_one, root, spread, store, store_one, widened
from .transposing import scatter_float, transpose_floats


@kernel
def _hand_out(job: Record, source: int, count: int, target: int, apart: int) -> None:
    """A run of cells goes to rows that lie ``apart``, one for each picture."""
    if count < LANES:
        for index in range(count):
            if job.pitch == ALONE:
                floats_at(target)[index] = floats_at(source)[index]
            else:
                at = source + index * VECTOR
                scatter_float(at, VECTOR, LANES, target + 4 * index, apart, job.last)
        return
    for start in range(0, count, LANES):
        index = min(start, count - LANES)
        at = source + index * job.pitch
        if job.pitch == ALONE:
            store(target + 4 * index, load(at))
        else:
            transpose_floats(at, VECTOR, LANES, target + 4 * index, apart, job.last)


@kernel
def write_features(step: Record, job: Record) -> None:
    target = job.features + 4 * step.argument
    _hand_out(job, job.scratch + step.source_0, step.length, target, 4 * job.dimensions)


@kernel
def store_map(step: Record, job: Record) -> None:
    top, bottom, left, right = area_of(step, job)
    first = job.tile_row * step.tile_y * step.width + job.tile_column * step.tile_x + left
    for y in range(top, bottom):
        source = job.scratch + step.source_0 + y * step.stride_0 + left * job.pitch
        target = job.maps + 4 * (step.argument + first + y * step.width)
        _hand_out(job, source, right - left, target, job.map_bytes)


@kernel
def normalise(step: Record, job: Record) -> None:
    whole = step.length - step.length % LANES
    for picture in range(job.last + 1):
        start = job.features + 4 * (picture * job.dimensions + step.argument)
        values, sums = floats_at(start), widened(spread(0.0))
        for index in range(0, whole, LANES):
            some = widened(load(start + 4 * index))
            sums = sums + some * some
        squares = lane_sum(sums)
        for index in range(whole, step.length):
            squares += np.float64(values[index]) * values[index]
        length = root(squares) + NORM_EPSILON
        for index in range(0, whole, LANES):
            store(start + 4 * index, load(start + 4 * index) / length)
        for index in range(whole, step.length):
            store_one(start + 4 * index, load_one(start + 4 * index) / length)


@kernel
def score(_: Record, job: Record) -> None:
    """A class's weights serve the whole block of pictures while they are in the cache."""
    count = job.dimensions
    whole = count - count % LANES
    for each in range(job.classes):
        weights = job.weights + 8 * each * count
        for picture in range(job.last + 1):
            features, sums = job.features + 4 * picture * count, widened(spread(0.0))
            for index in range(0, whole, LANES):
                values = widened(load(features + 4 * index))
                sums = sums + values * load_doubles(weights + 8 * index)
            total = lane_sum(sums)
            for index in range(whole, count):
                total += floats_at(features)[index] * doubles_at(weights)[index]
            doubles_at(job.scores)[picture * job.classes + each] = (
                total + doubles_at(job.bias)[each]
            )
