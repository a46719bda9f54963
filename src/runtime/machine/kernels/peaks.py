"""Finds peaks by flooding: from each local maximum, breadth first, down to h below it.

The flood is a peak if it meets neither a higher cell nor a flood from at least as high. That gives
the extended maxima by which ``runtime/peaks.py`` defines a peak.
"""

import numpy as np

from ...plan import SILENCE
from ...program.layout import ALONE, LANES, VECTOR
from .access import Record, floats_at, inlined, ints_at, kernel
from .lanes import if_less, load, most, spread, store


@kernel
def find_peaks(step: Record, job: Record) -> None:
    """The workspace has three planes, each with a border of one cell."""
    height, width, pitch, span = step.height, step.width, job.pitch, step.width + 2
    plane, work = 4 * (height + 2) * span, job.scratch + step.workspace
    heights, summits, queue = floats_at(work), floats_at(work + plane), ints_at(work + 2 * plane)
    source, target = job.scratch + step.source_0, job.scratch + step.target
    for y in range(height):
        for x in range(0, width * pitch, VECTOR):
            store(target + y * step.stride + x, spread(0.0))
    for lane in range(min(pitch // ALONE, job.last + 1)):
        for cell in range((height + 2) * span):
            heights[cell] = summits[cell] = 0
        for y in range(height):
            row = source + y * step.stride_0
            for x in range(width):
                heights[(y + 1) * span + x + 1] = floats_at(row + x * pitch)[lane]
        for y in range(1, height + 1):
            for index in range(_local_maxima(work + 4 * (y * span + 1), width, span, job.scratch)):
                start = y * span + 1 + ints_at(job.scratch)[index]
                size = _flood(heights, summits, queue, start, span)
                for member in range(size):
                    cell = queue[member]
                    down = y if size == 1 else cell // span
                    at = target + (down - 1) * step.stride + (cell - down * span - 1) * pitch
                    floats_at(at)[lane] = np.float32(1) / np.float32(size)


@inlined
def _local_maxima(row: int, width: int, span: int, found: int) -> int:
    """List a row's cells that are above SILENCE and have no higher neighbour, and count them."""
    for x in range(0, width, LANES):
        at, highest = row + 4 * x, spread(SILENCE)
        for line in (at - 4 * span, at, at + 4 * span):
            highest = most(most(highest, load(line)), most(load(line - 4), load(line + 4)))
        store(found + 4 * x, if_less(load(at), highest, 0.0, 1.0))
    count = 0
    for x in range(width):
        marked = floats_at(found)[x] > 0
        ints_at(found)[count] = x
        count += marked
    return count


@inlined
def _flood(heights: Record, summits: Record, queue: Record, start: int, span: int) -> int:
    """How many cells its peak has, which are then in the queue; 0 if it is no new peak.

    ``summits`` has, for each cell, the highest start of a flood that reached it. While this flood
    lasts, its own cells are marked by the sign.
    """
    summit = heights[start]
    floor = summit - np.float32(SILENCE) * max(summit, np.float32(1))
    if floor <= 0 or summits[start] >= summit:
        return 0
    queue[0], summits[start] = start, -summit
    size, done, is_peak = 1, 0, True
    while is_peak and done < size:
        centre = queue[done]
        done += 1
        for middle in (centre - span, centre + 0, centre + span):
            for cell in (middle - 1, middle, middle + 1):
                if heights[cell] >= floor and summits[cell] >= 0:
                    if heights[cell] > summit or summits[cell] >= summit:
                        is_peak = False
                    else:
                        queue[size], summits[cell] = cell, -summit
                        size += 1
    for member in range(size):
        summits[queue[member]] = summit
    return size if is_peak else 0
