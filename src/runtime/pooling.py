"""Maps to features."""

from typing import assert_never

import torch
from torch import Tensor

from ..graph.pooling import Grid, Pooling
from .combinators import raised, widened
from .plan import side_weights, windows


def pool(maps: Tensor, pooling: Pooling) -> Tensor:
    """``(maps, images, height, width)`` to ``(images, maps × regions)``, keeping every region."""
    if pooling.crop:
        maps = maps[..., pooling.crop : -pooling.crop, pooling.crop : -pooling.crop]
    levels = []
    for grid in pooling.grids:
        across = _pool_last(maps, pooling, grid, 1).transpose(-1, -2)
        levels.append(_pool_last(across, pooling, grid, 0).transpose(-1, -2).flatten(2))
    return (
        ramped(raised(torch.cat(levels, dim=2), pooling.power), pooling.ramp)
        .transpose(0, 1)
        .flatten(1)
    )


def ramped(values: Tensor, ramp: tuple[float, float] | None) -> Tensor:
    return values if ramp is None else ((values - ramp[0]) / (ramp[1] - ramp[0])).clamp(0, 1)


def _pool_last(maps: Tensor, pooling: Pooling, grid: Grid, axis: int) -> Tensor:
    weights = side_weights(maps.shape[-1], pooling, grid, axis)
    match pooling.pool:
        case "max":
            return torch.stack([maps[..., a:b].amax(-1) for a, b in windows(weights)], dim=-1)
        case "mean" | "smooth":
            # Contiguous maps make this one large product instead of many tiny ones.
            rows = widened(maps.contiguous())
            return (rows @ rows.new_tensor(weights.T.copy())).to(maps.dtype)
    assert_never(pooling.pool)
