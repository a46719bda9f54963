"""What every judge offers: fast estimates of what new dimensions would add to a fitted head.

A judge looks at candidates twice. In *bulk* it estimates many at once, on any number of images.
Its *trial* takes one survivor, chooses its regions, updates the head by that block, and measures
the change on held-out images.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...graph.layers import Detector
from ...graph.pooling import Grid, Stretch
from ...graph.rewrite import repooled
from ...runtime.plan import NORM_EPSILON

SILENT = 1e-9
"""A dimension whose variance is below this share of its mean square says nothing."""


class Sample(NamedTuple):
    """Images as a judge sees them: ``fitted`` rows that fit the head, then the held-out ones."""

    features: Tensor
    labels: Tensor
    weights: Tensor
    """Of each image, with a mean of 1."""
    fitted: int
    rows: NDArray[np.int64]
    """Which training image each row is."""
    lengths: Tensor | None
    """Of the layer's values so far, if it has one norm."""
    held_groups: Tensor | None = None
    """The group of each held-out row, counted from 0."""

    def held(self, falls: Tensor) -> Tensor:
        """Of each row's fall in the loss, one number for each held-out group, with the same mean.

        Groups are independent of each other, as the copies of one image are not.
        """
        falls = falls[self.fitted :].cpu()
        if self.held_groups is None:
            return falls
        sums = torch.bincount(self.held_groups, falls)
        return sums * (len(sums) / len(falls))

    def scales(self, rows: int) -> Tensor:
        """What the layer's present norm would multiply a new value by, up to a constant."""
        if self.lengths is None or not self.lengths.any():
            return torch.ones_like(self.weights[:rows])
        return 1 / self.lengths[:rows].clamp(min=0.1 * float(self.lengths.mean()))

    def joined(self, block: Tensor, most: int | None) -> Tensor:
        """A new block's standard scores. That it also rescales its neighbours is ignored."""
        if self.lengths is not None:
            share = min(1, (most or block.shape[1]) / block.shape[1])
            squares = self.lengths.square() + share * block.square().sum(dim=1)
            block = block / (squares.sqrt()[:, None] + NORM_EPSILON)
        return standardised(block, self.fitted)


class Trial(NamedTuple):
    kept: list[int]
    """The block's dimensions that are worth keeping."""
    gain: float
    """The fall in the loss on the fitted images."""
    held: Tensor
    """The fall in each held-out group's loss."""


LIVELY = 3e-5
"""The least variance, as a share of the mean square, that float32 sums can tell from none."""


@dataclass(frozen=True)
class BulkEstimate(ABC):
    """Weighted sums of each dimension's values and squares over the first ``rows`` images."""

    rows: int
    on_values: Tensor
    """``(sums, rows)``, dense or sparse."""
    on_squares: Tensor
    watched: Tensor
    """A mask of the rows whose values are kept."""

    @abstractmethod
    def gains(self, blocks: Iterable[Tensor], sizes: list[int], most: int | None) -> list[float]:
        """Each candidate's gain from its best ``most`` dimensions, or with None from all.

        ``blocks`` are consecutive runs of images by every candidate's dimensions, of which
        ``sizes`` gives the numbers. They are overwritten.
        """


class SummedEstimate(BulkEstimate):
    """Takes the sums, and leaves what they mean to ``_finish``."""

    def gains(self, blocks: Iterable[Tensor], sizes: list[int], most: int | None) -> list[float]:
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


def best_columns(gains: Tensor, sizes: list[int], most: int | None) -> list[Tensor]:
    """The columns that each candidate would keep."""
    columns = torch.arange(len(gains)).split(sizes)
    if most is None:
        return list(columns)
    tops = ((own, gains[own].topk(min(most, len(own)))) for own in columns)
    return [own[top.indices[top.values > 0]] for own, top in tops]


class Tried(NamedTuple):
    """A detector with its regions chosen, and what ``Trial`` says of it."""

    detector: Detector
    gain: float
    held: Tensor


class Judge(ABC):
    sample: Sample
    losses: Tensor
    """Each image's loss as things stand."""

    fewest_rows = 800
    """On which a bulk estimate is worth making."""

    @abstractmethod
    def bulk(self, rows: int) -> BulkEstimate: ...

    def trial(self, block: Tensor, most: int | None) -> Trial:
        """Keep the best ``most`` of a block's dimensions or fewer; with None, keep them all.

        A judge that has its own ``placings`` needs none.
        """
        raise NotImplementedError

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        """The detector in its best regions and, if ``tidy``, in a few rectangles much like them."""
        kept, gain, held = self.trial(block, most)
        if not kept or len(kept) == block.shape[1]:
            return [Tried(detector, gain if kept else 0.0, held)]
        found, regions = [], detector.pooling.kept
        for columns in [
            kept,
            *(_rectangles_like(kept, detector.pooling.grid, most) if tidy else ()),
        ]:
            if columns is not kept:
                _, gain, held = self.trial(block[:, columns], None)
            found.append(
                Tried(repooled(detector, regions=[regions[n][1:3] for n in columns]), gain, held)
            )
        return found


@cache
def rectangle_masks(grid: Grid) -> tuple[list[tuple[Stretch, Stretch]], Tensor]:
    """Every rectangle of a grid, and ``(regions, rectangles)``: 1 where it holds the region."""
    sides = [[*itertools.combinations_with_replacement(range(side), 2)] for side in grid]
    rows, columns = (
        torch.tensor([[float(a <= n <= b) for a, b in stretches] for n in range(side)])
        for side, stretches in zip(grid, sides, strict=True)
    )
    return [*itertools.product(sides[0], sides[1])], torch.kron(rows, columns)


def _rectangles_like(kept: list[int], grid: Grid, most: int | None) -> list[list[int]]:
    """One rectangle, two and three, each covering as many more of the kept regions as it can."""
    masks = rectangle_masks(grid)[1]
    wanted, found = masks.new_zeros(len(masks)).index_fill_(0, torch.tensor(kept), 1), []
    for count in (1, 2, 3):
        covered = torch.zeros_like(wanted)
        for left in range(count, 0, -1):
            new = masks * (1 - covered[:, None])
            room = ((most or len(masks)) - covered.sum()) // left
            worth = ((wanted - 0.1) @ new).where(new.sum(dim=0) <= room, -1)
            covered += new[:, worth.argmax()] * (worth.max() > 0)
        found.append(covered.nonzero()[:, 0].tolist())
    return [
        own
        for n, own in enumerate(found)
        if 0 < len(own) <= (most or len(own)) and own not in [kept, *found[:n]]
    ]


def standardised(values: Tensor, fitted: int) -> Tensor:
    """Standard scores by the fitted rows; silent dimensions become 0."""
    variance, mean = torch.var_mean(values[:fitted], dim=0, correction=0)
    alive = variance > SILENT * mean.square() + 1e-20
    return (values - mean).mul_(torch.where(alive, 1 / (variance.sqrt() + 1e-6), 0))
