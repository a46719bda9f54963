"""The bulk estimate for pages that find: what one more column adds to each class's weights.

With residuals r and curvatures h, a column z lowers the loss by about (Σ r z)² / (2 Σ h z⊥²), where
z⊥ is what the present columns cannot make of it (Rao's score test). It counts only if the weight
would have the sign of the class's lead.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from .judge import BulkEstimate

_RIDGE = 0.003
"""This share of a column's variance counts as new, so that a near-repeat gains little."""


@dataclass(frozen=True)
class ScoreTest(BulkEstimate):
    """``on_squares`` are the roots of each class's curvatures. Under those weights, ``on_values``
    are each class's residuals, its lead, and the directions of the present columns."""

    @classmethod
    def of(
        cls, present: Tensor, residuals: Tensor, curvatures: Tensor, leads: Tensor
    ) -> "ScoreTest":
        """``present`` is (rows, columns), and the others are (classes, rows)."""
        roots, found = curvatures.sqrt().clamp(min=1e-12), []
        for root, residual, lead in zip(roots, residuals / roots, leads / roots, strict=True):
            axes, sizes, _ = torch.linalg.svd(present * root[:, None], full_matrices=False)
            basis = (axes * (sizes > 1e-4 * sizes[0])).T
            found.append(torch.vstack([residual - (basis @ residual) @ basis, lead, basis]))
        return cls(len(present), torch.stack(found), roots, torch.zeros(0))

    def gains(self, blocks: Iterable[Tensor], sizes: list[int], most: int | None) -> list[float]:
        return [float(own.max()) for own in self.by_column(torch.cat([*blocks])).split(sizes)]

    def by_column(self, block: Tensor) -> Tensor:
        gains = torch.zeros(block.shape[1])
        for root, sums in zip(self.on_squares, self.on_values, strict=True):
            weighted = block * root[:, None]
            own, squares = sums @ weighted, weighted.square_().sum(dim=0)
            variance = squares - (root.square() @ block).square() / root.square().sum()
            new = (squares - own[2:].square().sum(dim=0)).relu() + _RIDGE * variance.relu()
            gains += (own[0] * own[1] > 0) * own[0].square() / (2 * new + 1e-5 * squares + 1e-12)
        return gains
