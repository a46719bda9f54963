"""Standardising, and the principal axes that make a whole path of penalties cheap."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ...errors import ModelError
from .training import Training

MAX_RANK = 16_384


def soft_scale(training: Training) -> tuple[Tensor, Tensor]:
    """Each dimension's mean, and the factor that standardises it.

    A twentieth of the average variance is added to each, so that a dimension that hardly varied
    in training is not magnified. A constant one gets a factor of 0.
    """
    mean, variance = training.moments()
    factor = torch.where(variance > 1e-14, (variance + 0.05 * variance.mean()).rsqrt(), 0)
    return mean.float(), factor.float()


def check_rank(training: Training, kind: str) -> None:
    if min(len(training), training.dimensions) > MAX_RANK:
        raise ModelError(
            f"a {kind} head takes at most {MAX_RANK:,} dimensions or at most {MAX_RANK:,} images,"
            f" not {training.dimensions:,} and {len(training):,}; use coarser grids, fewer"
            " sentences or `head kernel`"
        )


def principal_axes(chunks: Iterable[Tensor], rows: int, dimensions: int) -> tuple[Tensor, Tensor]:
    """The non-zero eigenvalues of ZᵀZ and their (D, r) axes, where ``chunks`` are the rows of Z.

    Memory grows with the square of the smaller side of Z.
    """
    wide = rows < dimensions
    if wide:
        whole = torch.cat(list(chunks)).double()
        gram = whole @ whole.T
    else:
        parts = iter(chunks)
        first = next(parts)
        gram = (first.T @ first).double()
        for chunk in parts:
            gram += chunk.T @ chunk
    values, axes = torch.linalg.eigh(gram)
    noise = int((values <= 1e-8 * values[-1].clamp(min=1e-12)).sum())
    values, axes = values[noise:], axes[:, noise:]
    return values, whole.T @ axes / values.sqrt() if wide else axes
