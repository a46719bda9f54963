"""Resamples one plane of bytes, from the Job's ``pixels`` to its ``maps``, in fixed point."""

import numpy as np

from ..structs import WEIGHT_BITS
from .access import SPAN_BYTES, Record, bytes_at, ints_at, kernel, span_at

_HALF = 1 << WEIGHT_BITS - 1


@kernel
def resample_rows(step: Record, job: Record) -> None:
    width, sums = step.width, ints_at(job.scratch)
    for row in range(step.length):
        span, target = span_at(step.argument + row * SPAN_BYTES), bytes_at(job.maps + row * width)
        for x in range(width):
            sums[x] = _HALF
        for y in range(span.first, span.stop):
            source, weight = bytes_at(job.pixels + y * width), ints_at(span.weights)[y]
            for x in range(width):
                sums[x] += np.int32(source[x]) * weight
        for x in range(width):
            target[x] = min(sums[x] >> WEIGHT_BITS, 255)


@kernel
def resample_columns(step: Record, job: Record) -> None:
    """Four rows share each weight. At the bottom, the last row stands for any that are missing."""
    width, count, last = step.width, step.length, step.height - 1
    source, target = bytes_at(job.pixels), bytes_at(job.maps)
    for y in range(0, step.height, 4):
        rows = y, min(y + 1, last), min(y + 2, last), min(y + 3, last)
        for column in range(count):
            span = span_at(step.argument + column * SPAN_BYTES)
            a = b = c = d = _HALF
            for x in range(span.first, span.stop):
                weight = ints_at(span.weights)[x]
                a += weight * np.int64(source[rows[0] * width + x])
                b += weight * np.int64(source[rows[1] * width + x])
                c += weight * np.int64(source[rows[2] * width + x])
                d += weight * np.int64(source[rows[3] * width + x])
            target[rows[0] * count + column] = min(a >> WEIGHT_BITS, 255)
            target[rows[1] * count + column] = min(b >> WEIGHT_BITS, 255)
            target[rows[2] * count + column] = min(c >> WEIGHT_BITS, 255)
            target[rows[3] * count + column] = min(d >> WEIGHT_BITS, 255)
