"""The prototype judge's estimate for many candidates at once."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from .judge import LIVELY, SummedEstimate, best_columns


def log_strengths(dots: Tensor, distances: Tensor, yat: bool) -> Tensor:
    """The log of the Yat kernel, given its shifted dots and distances; or minus the distance."""
    return torch.log(dots.square() / distances + 1e-12) if yat else distances.neg()


class Contests(NamedTuple):
    """Each watched image's best own prototype against its best rival: ``(2, images)``."""

    width: float
    yat: bool
    prototypes: Tensor
    stretch: Tensor
    """Leaving an image out of its own prototype puts that this much farther away."""
    dots: Tensor
    distances: Tensor
    bonus: Tensor
    weights: Tensor

    def error(self, dots: Tensor | float, distances: Tensor | float) -> Tensor:
        """The smoothed error, with these added."""
        own, rival = log_strengths(self.dots + dots, self.distances + distances, self.yat)
        return torch.dot(torch.sigmoid((rival - own - self.bonus) / self.width), self.weights)


@dataclass(frozen=True)
class MarginEstimate(SummedEstimate):
    """First-order gains choose a candidate's regions; the contests then say what they are worth.

    First order alone would favour sentences that are nearly always silent, or whose regions
    repeat each other.
    """

    scales: Tensor
    sizes: Tensor
    zz: float
    zw: Tensor
    ww: Tensor
    """A dimension z, whose cluster means are w, gains the sum of zz·z² + zw·z·w + ww·w²."""
    contests: Contests

    def _finish(
        self, values: Tensor, squares: Tensor, watched: Tensor, sizes: list[int], most: int | None
    ) -> list[float]:
        totals, pulled, (weighted,) = values.split([len(self.sizes), len(self.sizes), 1])
        mean = totals.sum(dim=0) / self.sizes.sum()
        centres = totals.addr_(self.sizes, mean, alpha=-1).div_(self.sizes.clamp(min=1)[:, None])
        pulled.addr_(self.zw, mean, alpha=-1).addcmul_(self.ww[:, None], centres)
        gains = pulled.mul_(centres).sum(dim=0) + squares[1] - 2 * mean * weighted
        variance = squares[0] - mean.square()
        factor = torch.where(variance > LIVELY * squares[0], variance.rsqrt(), 0)
        gains = (gains + self.zz * mean.square()) * factor.square()
        watched.mul_(self.scales[:, None]).sub_(mean).mul_(factor)
        centres *= factor
        contests, before = self.contests, self.contests.error(0, 0)
        found = []
        for columns in best_columns(gains, sizes, most):
            z = watched.index_select(1, columns)
            gaps = centres.index_select(1, columns).index_select(0, contests.prototypes.flatten())
            gaps = gaps.view(2, *z.shape).sub_(z)
            ones = z.new_ones(len(columns))
            dots = (gaps * z) @ ones * contests.stretch + z.square() @ ones
            distances = gaps.square_() @ ones * contests.stretch.square()
            found.append(float(before - contests.error(dots, distances)))
        return found
