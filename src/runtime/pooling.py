"""Maps to features."""

from typing import assert_never

import torch
from torch import Tensor

from ..graph.pooling import Pooling
from .combinators import raised, widened
from .plan import region_weights, region_windows


def pool(maps: Tensor, pooling: Pooling) -> Tensor:
    """``(maps, images, height, width)`` to ``(images, maps × regions)``, keeping every region."""
    if pooling.crop:
        maps = maps[..., pooling.crop : -pooling.crop, pooling.crop : -pooling.crop]
    levels = []
    for rows, columns in pooling.grids:
        across = _pool_last(maps, columns, pooling).transpose(-1, -2)
        levels.append(_pool_last(across, rows, pooling).transpose(-1, -2).flatten(2))
    return raised(torch.cat(levels, dim=2), pooling.power).transpose(0, 1).flatten(1)


def _pool_last(maps: Tensor, regions: int, pooling: Pooling) -> Tensor:
    size = maps.shape[-1]
    match pooling.pool:
        case "max":
            windows = region_windows(size, regions, pooling.overlap)
            return torch.stack([maps[..., start:stop].amax(-1) for start, stop in windows], dim=-1)
        case "mean" | "smooth":
            weights = region_weights(size, regions, pooling.pool, pooling.overlap)
            # Contiguous maps make this one large product instead of many tiny ones.
            rows = widened(maps.contiguous())
            return (rows @ rows.new_tensor(weights.T.copy())).to(maps.dtype)
    assert_never(pooling.pool)
