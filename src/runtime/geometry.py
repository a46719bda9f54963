"""Cells, offsets and regions as numbers that torch and the Program share. Free of torch."""

import math
from functools import lru_cache
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from ..graph.pooling import Grid, Pooling
from ..graph.settings import PoolKind
from ..graph.words import displacement
from .plan import Step

NEIGHBOURS = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dx or dy]


def cells(pixels: int, cell: int) -> int:
    """Cells along one side. Where the size does not divide, the last cell is a partial one."""
    return (pixels + cell - 1) // cell  # An export would round a negative quotient the other way.


def taps(dx: float, dy: float) -> list[tuple[int, int, float]]:
    """The whole offsets and weights, ``(dx, dy, weight)``, that sample an offset bilinearly."""

    def along(offset: float) -> list[tuple[int, float]]:
        low = math.floor(offset)
        return [(at, w) for at, w in ((low, 1 + low - offset), (low + 1, offset - low)) if w]

    return [(x, y, wx * wy) for y, wy in along(dy) for x, wx in along(dx)]


@lru_cache(maxsize=256)
def line_weights(angle: float) -> list[list[float]]:
    """Over the NEIGHBOURS: the four heights of which a line is the least.

    The first two are of the middle, the pixel averaged 1-2-1 with the points one step along,
    above each point one step across; they make the line prefer its own angle. The last two are of
    the pixel alone, and keep a line of the opposite polarity that crosses this one from counting.
    """

    def sample(kind: str, distance: float) -> list[float]:
        dx, dy = (round(part, 9) for part in displacement(kind, angle, distance))
        found = {(x, y): weight for x, y, weight in taps(dx, dy)}
        return [found.get(neighbour, 0.0) for neighbour in NEIGHBOURS]

    middle = [(a + b) / 4 for a, b in zip(sample("along", 1), sample("along", -1), strict=True)]
    sides = sample("across", 1), sample("across", -1)
    heights = [[m - s for m, s in zip(middle, side, strict=True)] for side in sides]
    return heights + [[-s for s in side] for side in sides]


@lru_cache(maxsize=1024)
def region_weights(size: int, regions: int, pool: PoolKind, overlap: float) -> NDArray[np.float64]:
    """``(regions, size)``: how much each cell along one side counts in each region.

    Rows add up to 1, except under ``count``. A cell that a region covers in part counts in part;
    ``max`` takes every cell with any weight.
    """
    width = size / regions
    centres = (np.arange(regions)[:, None] + 0.5) * width
    starts = np.arange(size)
    match pool:
        case "smooth":
            weights = 1 - np.abs(starts + 0.5 - centres) / ((1 + overlap) * width)
        case "mean" | "max" | "count":
            half = (0.5 + overlap) * width
            weights = np.minimum(starts + 1, centres + half) - np.maximum(starts, centres - half)
        case _:
            assert_never(pool)
    weights = np.where(weights > 1e-9, weights, 0.0)
    normalised: NDArray[np.float64] = weights / (
        1 if pool == "count" else weights.sum(axis=1, keepdims=True)
    )
    normalised.flags.writeable = False
    return normalised


def side_weights(size: int, pooling: Pooling, grid: Grid, axis: int) -> NDArray[np.float64]:
    """``region_weights`` down (axis 0) or across a map. With ``over``, one row: their mean."""
    weights = region_weights(size, grid[axis], pooling.pool, pooling.overlap)
    if pooling.over is None:
        return weights
    first, last = pooling.over[axis]
    if pooling.pool == "count":
        return np.asarray(weights[first : last + 1].sum(axis=0, keepdims=True).clip(max=1))
    return np.asarray(weights[first : last + 1].mean(axis=0, keepdims=True))


def windows(weights: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The first cell of each region along one side, and the one after its last."""
    return [(int(inside[0]), int(inside[-1]) + 1) for inside in map(np.flatnonzero, weights)]


Sweep = list[tuple[int, int]]
"""Whole offsets. A map is dilated by them: it becomes the maximum of itself read at each."""


def _slack_sweeps(slack: int, rows: int, columns: int) -> list[Sweep]:
    """Each doubles the reach. A longer stride would lose the cells next to the image's edge."""
    found = []
    for x, y, side in (1, 0, columns), (0, 1, rows):
        reach, wanted = 0, min(slack, side - 1)
        while reach < wanted:
            stride = min(reach + 1, wanted - reach)
            found.append([(-stride * x, -stride * y), (0, 0), (stride * x, stride * y)])
            reach += stride
    return found


def _ray_sweeps(angle: float, rows: int, columns: int) -> list[Sweep]:
    """One step in a direction, and then strides that double until one leaves the image."""
    x, y = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    x, y = (part / max(abs(x), abs(y)) for part in (x, y))
    strides = [(round(x * 2**n), round(y * 2**n)) for n in range(max(rows, columns).bit_length())]
    inside = [(dx, dy) for dx, dy in strides if abs(dx) < columns and abs(dy) < rows]
    return [strides[:1], *([(0, 0), stride] for stride in inside)]


def sweeps(step: Step, rows: int, columns: int) -> list[Sweep]:
    """Of a ``slack`` or ``ray`` step."""
    if step.operation == "ray":
        return _ray_sweeps(step.values[0], rows, columns)
    return _slack_sweeps(int(step.values[0]), rows, columns)


def points_along(step: Step) -> list[tuple[int, int]]:
    """The whole offsets that an ``along`` step averages."""
    angle, steps, spacing = step.values
    exact = (displacement("along", angle, n * spacing) for n in range(-int(steps), int(steps) + 1))
    # Halves round to even, which is alike on both sides and under any quarter turn.
    return [(round(round(dx, 9)), round(round(dy, 9))) for dx, dy in exact]
