"""Maps to features."""

from typing import assert_never

import torch
from torch import Tensor

from ..graph.pooling import Grid, Pooling
from .combinators import raised, widened
from .geometry import side_weights, windows
from .peaks import peak_shares
from .plan import COUNT_ROUNDING, NORM_EPSILON, Output


def pool(maps: Tensor, pooling: Pooling) -> Tensor:
    """``(maps, images, height, width)`` to ``(images, maps × regions)``, keeping every region."""
    if pooling.pool == "count":
        maps = peak_shares(maps)
    if pooling.crop:
        maps = maps[..., pooling.crop : -pooling.crop, pooling.crop : -pooling.crop]
    levels = []
    for grid in pooling.grids:
        across = _pool_last(maps, pooling, grid, 1).transpose(-1, -2)
        levels.append(_pool_last(across, pooling, grid, 0).transpose(-1, -2).flatten(2))
    pooled = torch.cat(levels, dim=2)
    if pooling.pool == "count":  # Seven shares of a seventh make one peak, and not nearly one.
        error = (pooled.round() - pooled).detach()
        pooled = pooled + error * (error.abs() < COUNT_ROUNDING * pooled.round())
    return ramped(raised(pooled, pooling.power), pooling.ramp).transpose(0, 1).flatten(1)


def of_copies(pooled: Tensor, output: Output, size: int) -> Tensor:
    """``pool``'s values for the maps of some like outputs, with one kept of each one's copies."""
    if len(output.slots) == 1:
        return pooled
    copies = torch.unflatten(pooled, 1, (-1, len(output.slots), size))
    return (copies.amin(2) if output.least else copies.amax(2)).flatten(1)


def normalised(features: Tensor, norms: list[range]) -> Tensor:
    parts, done = [], 0
    for run in norms:
        part = features[:, run.start : run.stop]
        length = torch.linalg.vector_norm(part, dim=1, keepdim=True)
        if done < run.start:
            parts.append(features[:, done : run.start])
        parts.append(part / (length + NORM_EPSILON))
        done = run.stop
    if done < features.shape[1]:
        parts.append(features[:, done:])
    return torch.cat(parts, dim=1)


def ramped(values: Tensor, ramp: tuple[float, float] | None) -> Tensor:
    return values if ramp is None else ((values - ramp[0]) / (ramp[1] - ramp[0])).clamp(0, 1)


def _pool_last(maps: Tensor, pooling: Pooling, grid: Grid, axis: int) -> Tensor:
    weights = side_weights(maps.shape[-1], pooling, grid, axis)
    match pooling.pool:
        case "max":
            return torch.stack([maps[..., a:b].amax(-1) for a, b in windows(weights)], dim=-1)
        case "mean" | "smooth" | "count":
            # Contiguous maps make this one large product instead of many tiny ones.
            rows = widened(maps.contiguous())
            return (rows @ rows.new_tensor(weights.T.copy())).to(maps.dtype)
    assert_never(pooling.pool)
