"""Estimates for many candidates at once, from values that stream by in blocks of images."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

_LIVELY = 3e-5
"""The least variance, as a share of the mean square, that float32 sums can tell from none."""
_DOUBT = 0.05
"""Correlations from a few watched images are shrunk by this share."""


@dataclass(frozen=True)
class Sieve(ABC):
    """Weighted sums of each dimension's values and squares over the first ``rows`` images."""

    rows: int
    on_values: Tensor
    """``(sums, rows)``, dense or sparse."""
    on_squares: Tensor
    watched: Tensor
    """A mask of the rows whose values are kept."""

    def gains(self, blocks: Iterable[Tensor], sizes: list[int], most: int | None) -> list[float]:
        """Each candidate's gain from its best ``most`` dimensions, or with None from all.

        ``blocks`` are consecutive runs of images by every candidate's dimensions, of which
        ``sizes`` gives the numbers. They are overwritten.
        """
        start = 0
        sums: list[Tensor] = []
        kept = []
        for block in blocks:
            first, second = (
                weights.narrow_copy(1, start, len(block)).to(block.device)
                for weights in (self.on_values, self.on_squares)
            )
            kept.append(block[self.watched[start : start + len(block)]].cpu())
            parts = [first @ block, second @ block.square_()]
            sums = [a.add_(b) for a, b in zip(sums, parts, strict=True)] if sums else parts
            start += len(block)
        return self._finish(sums[0].cpu(), sums[1].cpu(), torch.cat(kept), sizes, most)

    @abstractmethod
    def _finish(
        self, values: Tensor, squares: Tensor, watched: Tensor, sizes: list[int], most: int | None
    ) -> list[float]: ...


def _best(gains: Tensor, sizes: list[int], most: int | None) -> list[Tensor]:
    """The columns that each candidate would keep."""
    columns = torch.arange(len(gains)).split(sizes)
    if most is None:
        return list(columns)
    tops = ((own, gains[own].topk(min(most, len(own)))) for own in columns)
    return [own[top.indices[top.values > 0]] for own, top in tops]


@dataclass(frozen=True)
class ResidualSieve(Sieve):
    """The sums are against each class's residual, the constant, and the main known directions."""

    classes: int
    noise: float
    """What a useless dimension gains by chance."""
    scales: Tensor
    basis: Tensor
    """The watched rows' weights, and their rows of the constant and the known directions."""

    def _finish(
        self, values: Tensor, squares: Tensor, watched: Tensor, sizes: list[int], most: int | None
    ) -> list[float]:
        unexplained = squares[0] - values[self.classes :].square().sum(dim=0)
        variance = squares[0] - values[self.classes].square()
        factor = (unexplained + 0.01 * variance).rsqrt()
        pulls = values[: self.classes] * torch.where(variance > _LIVELY * squares[0], factor, 0)
        alone = pulls.square().sum(dim=0) - self.noise / 2
        # Regions that repeat each other must count once, so correlate what is new in them.
        new = watched.mul_(self.scales[:, None]).addmm_(
            self.basis, values[self.classes :], alpha=-1
        )
        new, pulls = normalize(new, dim=0).T.contiguous(), pulls.T
        found = []
        for columns in _best(alone, sizes, most):
            own, pull = new[columns], pulls[columns]
            alike = (own @ own.T).mul_(1 - _DOUBT).fill_diagonal_(1)
            gain = float((pull * torch.linalg.solve(alike, pull)).sum())
            found.append((gain - len(columns) * self.noise / 2) / self.rows)
        return found


def strengths(dots: Tensor, distances: Tensor, yat: bool) -> Tensor:
    """The log of the Yat kernel, given its shifted dots and distances; or minus the distance."""
    return torch.log(dots.square() / distances + 1e-12) if yat else distances.neg()


class Duels(NamedTuple):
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
        own, rival = strengths(self.dots + dots, self.distances + distances, self.yat)
        return torch.dot(torch.sigmoid((rival - own - self.bonus) / self.width), self.weights)


@dataclass(frozen=True)
class MarginSieve(Sieve):
    """First-order gains choose a candidate's regions; the duels then say what they are worth.

    First order alone would favour sentences that are nearly always silent, or whose regions
    repeat each other.
    """

    scales: Tensor
    sizes: Tensor
    zz: float
    zw: Tensor
    ww: Tensor
    """A dimension z, whose cluster means are w, gains the sum of zz·z² + zw·z·w + ww·w²."""
    duels: Duels

    def _finish(
        self, values: Tensor, squares: Tensor, watched: Tensor, sizes: list[int], most: int | None
    ) -> list[float]:
        totals, pulled, (weighted,) = values.split([len(self.sizes), len(self.sizes), 1])
        mean = totals.sum(dim=0) / self.sizes.sum()
        centres = totals.addr_(self.sizes, mean, alpha=-1).div_(self.sizes.clamp(min=1)[:, None])
        pulled.addr_(self.zw, mean, alpha=-1).addcmul_(self.ww[:, None], centres)
        gains = pulled.mul_(centres).sum(dim=0) + squares[1] - 2 * mean * weighted
        variance = squares[0] - mean.square()
        factor = torch.where(variance > _LIVELY * squares[0], variance.rsqrt(), 0)
        gains = (gains + self.zz * mean.square()) * factor.square()
        watched.mul_(self.scales[:, None]).sub_(mean).mul_(factor)
        centres *= factor
        duels, before = self.duels, self.duels.error(0, 0)
        found = []
        for columns in _best(gains, sizes, most):
            z = watched.index_select(1, columns)
            gaps = centres.index_select(1, columns).index_select(0, duels.prototypes.flatten())
            gaps = gaps.view(2, *z.shape).sub_(z)
            ones = z.new_ones(len(columns))
            dots = (gaps * z) @ ones * duels.stretch + z.square() @ ones
            distances = gaps.square_() @ ones * duels.stretch.square()
            found.append(float(before - duels.error(dots, distances)))
        return found
