"""Votes whose points add up to a density, by least squares on the cells that each class wins.

Points below 0 add nothing, so the cells are found again and the fit is repeated (Gauss-Newton).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...graph import limits
from ...runtime.heads.votes import cell_lead_signs
from .density import Blocks, peak_of
from .windows import Window

Values = Sequence[tuple[Window, Tensor]]
"""Windows, each with its (sentences, rows, columns) values under their ramps."""

_ROUNDS = 6
_LARGEST_VOTE = 20
"""A count needs finer votes than a verdict does."""
_IN_CELLS, _STRAY, _MARGIN = 0.05, 10.0, 0.03
"""Beside the blocks' errors: the weight of a cell's; that of a cell with points but no thing; and
how far below 0 that should be, as a share of a thing's peak."""


def signed_least_squares(gram: Tensor, signs: Tensor) -> Tensor:
    """The best weights that have those signs or are 0. The target has the last row and column."""
    from scipy.optimize import nnls

    sizes = gram.diagonal().sqrt().clamp(min=1e-12)
    scales = torch.cat([signs.double(), gram.new_ones(1)]) / sizes
    scaled = gram * torch.outer(scales, scales) + 1e-7 * torch.eye(len(gram))
    root = torch.linalg.cholesky(scaled).T
    return (torch.tensor(nnls(root[:, :-1], root[:, -1])[0]) * scales[:-1] * sizes[-1]).float()


def gram_of(*columns: Tensor) -> Tensor:
    both = torch.column_stack(columns).double()
    return both.T @ both


def density_votes(
    values: Values, blocks: Blocks, sigma: float, most: int | None
) -> tuple[Tensor, float]:
    """(classes, sentences + 1) whole numbers, and the points of one thing."""
    signs, peak = _signs(values, peak_of(sigma)), peak_of(sigma)
    weights = None
    for number in range(_ROUNDS):
        grams = sum(_grams(window, own, weights, blocks, peak) for window, own in values)
        assert isinstance(grams, Tensor)
        found = torch.stack([*map(signed_least_squares, grams, signs)])
        weights = found if weights is None else torch.lerp(weights, found, 0.7)
        if most and number == _ROUNDS // 2 and weights.shape[1] > most + 1:
            worth = (weights.abs() * grams.diagonal(dim1=1, dim2=2)[:, :-1].sqrt())[:, :-1]
            signs[:, :-1] *= worth >= worth.topk(most, dim=1).values[:, -1:]
    assert weights is not None
    largest = (weights * signs.abs())[:, :-1].abs().amax(dim=1).clamp(min=1e-9)
    unit = max(float(largest.min()) / _LARGEST_VOTE, float(largest.max()) / limits.VOTES)
    votes = (weights * signs.abs() / unit).round().clamp(min=-limits.START)
    votes[:, -1].clamp_(max=-1)  # At 0, any trace of a sentence would be a find.
    values = unchanged(values)
    total = sum(float(_points(votes, own).amax(dim=0).relu().sum()) for _, own in values)
    things = sum(float(window.planes["density"].sum()) for window, _ in values)
    return votes.long(), float(f"{total / max(things, 1e-9) or 1:.4g}")


def unchanged(values: Values) -> Values:
    """The count is scaled to be right on the pictures as they are."""
    return [pair for pair in values if not pair[0].version] or values


def _points(weights: Tensor, values: Tensor) -> Tensor:
    return weights[:, :-1] @ values.flatten(1).float() + weights[:, -1:]


def _signs(values: Values, peak: float) -> Tensor:
    """A cell is of a class as far as that class's density lies on it. No start is above 0."""
    step = sum(own[0].numel() for _, own in values) // 100_000 | 1
    sample = torch.cat([own.flatten(1)[:, ::step] for _, own in values], dim=1).float().T
    planes = (torch.from_numpy(window.planes["density"]).flatten(1) for window, _ in values)
    shares = (torch.cat([own[:, ::step] for own in planes], dim=1) / peak).clamp(max=1)
    shares = torch.cat([(1 - shares.sum(dim=0, keepdim=True)).relu(), shares])
    labels = torch.arange(len(shares)).repeat_interleave(shares.shape[1])
    signs = cell_lead_signs(sample.repeat(len(shares), 1), labels, len(shares), shares.flatten())
    return torch.nn.functional.pad(signs[1:].float(), (0, 1), value=-1)


def _grams(
    window: Window, values: Tensor, weights: Tensor | None, blocks: Blocks, peak: float
) -> Tensor:
    """For each class, of the sentences, a constant and the target. At first it wins every cell."""
    counted = torch.from_numpy(window.planes["counted"])
    maps, found = torch.cat([values.float(), counted[None].float()]), []
    densities = torch.from_numpy(window.planes["density"])
    points = None if weights is None else _points(weights, values).view_as(densities)
    is_bare = densities.sum(dim=0) == 0
    for index, density in enumerate(densities):
        wins = counted if points is None else points[index] >= points.amax(dim=0).clamp(min=1e-12)
        sums = blocks.summed(window, torch.cat([maps * wins, density[None]]))[:, : -len(densities)]
        is_stray = wins & is_bare if points is not None else torch.zeros_like(wins)
        each = _IN_CELLS * (wins | (density > 0)) + _STRAY * is_stray
        cells = torch.cat([maps, (density - _MARGIN * peak * is_stray)[None]]).flatten(1)
        in_cells = (cells * each.flatten()) @ cells.T / blocks.step**4
        found.append(gram_of(sums.T) + in_cells.double())
    return torch.stack(found)
