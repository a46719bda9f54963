"""Steps above the first words. Maps are ``(maps, images, height, width)``, a group at a time."""

import functools
import math
from collections.abc import Sequence
from typing import assert_never

import torch
from torch import Tensor
from torch.nn import functional

from .geometry import Sweep, points_along, sweeps, taps
from .plan import TINY, Step


def raised(values: Tensor, power: float) -> Tensor:
    """A power of non-negative values whose gradient is finite at 0."""
    if power == 1:
        return values
    safe = values.clamp(min=TINY)
    return (safe.sqrt() if power == 0.5 else safe**power) * (values > TINY)


def widened(values: Tensor) -> Tensor:
    """A small batch in double precision, for an operation whose result is rounded back.

    How torch rounds a product or an arctangent can depend on an image's place in the batch.
    """
    small = not torch.compiler.is_compiling() and values.is_cpu and values.numel() <= 2**15
    return values.double() if small else values


def combine(step: Step, inputs: Sequence[Tensor]) -> Tensor:
    """Run a group of like steps; ``inputs[i]`` stacks the i-th input of each."""
    match step.operation:
        case "coarsen":
            return _coarsen(inputs[0], int(step.values[0]))
        case "shift":
            return _shift(inputs[0], *step.values)
        case "min":
            return functools.reduce(torch.minimum, inputs)
        case "or":
            return functools.reduce(torch.maximum, inputs)
        case "product":
            return functools.reduce(torch.mul, inputs)
        case "geomean":
            # Roots first: the product of many small terms would underflow.
            return functools.reduce(torch.mul, (raised(term, 1 / len(inputs)) for term in inputs))
        case "unless":
            return torch.sub(inputs[0], inputs[1], alpha=step.values[0]).relu()
        case "slack" | "ray":
            return functools.reduce(_swept, sweeps(step, *inputs[0].shape[-2:]), inputs[0])
        case "average":
            return _averaged(inputs[0], int(step.values[0]))
        case "along":
            points = points_along(step)
            return functools.reduce(torch.add, _views(inputs[0], points, "replicate")) / len(points)
        case "exceeds":
            # The second part keeps the result in autograd's graph, with a gradient of 0.
            return (inputs[0] > step.values[0]).to(inputs[0].dtype) + 0 * inputs[0]
        case "not":
            return (1 - inputs[0]).relu()
        case "ramp":
            power, slope, offset, ceiling = step.values
            ramped = (raised(inputs[0], power) * slope + offset).relu()
            return ramped.clamp(max=ceiling) if ceiling < math.inf else ramped
        case "points":
            start, *votes = step.values
            terms = (vote * each for vote, each in zip(votes, inputs, strict=True))
            return functools.reduce(torch.add, terms, torch.full_like(inputs[0], start))
        case "word" | "border" | "loop" | "given" | "ready":
            raise AssertionError("these are not made from their inputs alone")
    assert_never(step.operation)


def _coarsen(maps: Tensor, factor: int) -> Tensor:
    height, width = maps.shape[-2:]
    if torch.compiler.is_compiling():  # ONNX's back ends disagree on the mean of a partial window.
        whole, inside = (
            functional.avg_pool2d(functional.pad(each, (0, factor - 1, 0, factor - 1)), factor)
            for each in (maps, maps.new_ones(1, 1, height, width))
        )
        return whole / inside
    if factor > 4 or height % factor or width % factor:
        return functional.avg_pool2d(maps, factor, ceil_mode=True)
    # The same, several times as fast.
    rows = functools.reduce(torch.add, torch.unflatten(maps, -2, (-1, factor)).unbind(-2))
    sums = functools.reduce(torch.add, torch.unflatten(rows, -1, (-1, factor)).unbind(-1))
    return sums / (factor * factor)


def _swept(maps: Tensor, offsets: Sweep) -> Tensor:
    return functools.reduce(torch.maximum, _views(maps, offsets))


def _averaged(maps: Tensor, cells: int) -> Tensor:
    """ONNX's back ends disagree on the mean of a partial window, so it is divided here."""
    for axis in (-2, -1):
        side = maps.shape[axis]
        reach = min(cells, side - 1) if isinstance(side, int) else cells  # An export takes any.
        places, whole = torch.arange(side, device=maps.device), 2 * reach + 1
        inside = (places + reach).clamp(max=side - 1) - (places - reach).clamp(min=0) + 1
        shares = (whole / inside).to(maps.dtype)
        if axis == -2:
            padded = functional.pad(maps, (0, 0, reach, reach))
            maps = functional.avg_pool2d(padded, (whole, 1), stride=1) * shares[:, None]
        else:
            padded = functional.pad(maps, (reach, reach))
            maps = functional.avg_pool2d(padded, (1, whole), stride=1) * shares
    return maps


def _views(maps: Tensor, offsets: Sweep, beyond: str = "constant") -> list[Tensor]:
    """The maps as read at whole offsets, with zeros or their border's values beyond them."""
    height, width = maps.shape[-2:]
    across, down = (max(map(abs, side)) for side in zip(*offsets, strict=True))
    padded = functional.pad(maps, (across, across, down, down), beyond)
    return [padded.narrow(-2, down + y, height).narrow(-1, across + x, width) for x, y in offsets]


def _shift(maps: Tensor, dx: float, dy: float) -> Tensor:
    height, width = maps.shape[-2:]
    inside = [tap for tap in taps(dx, dy) if abs(tap[0]) < width and abs(tap[1]) < height]
    if not inside:
        return maps * 0
    total = None
    for view, (_, _, weight) in zip(_views(maps, [tap[:2] for tap in inside]), inside, strict=True):
        total = view * weight if total is None else torch.add(total, view, alpha=weight)
    assert total is not None
    return total
