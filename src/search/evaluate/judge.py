"""What every judge offers: fast estimates of what new dimensions would add to a fitted head.

A judge looks at candidates twice. Its *sieve* estimates many at once, on any number of images.
Its *trial* takes one survivor, chooses its regions, updates the head by that block, and measures
the change on held-out images.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from ...runtime.plan import NORM_EPSILON
from .prototypes_bulk import Sieve

SILENT = 1e-9
"""A dimension whose variance is below this share of its mean square says nothing."""


class Sample(NamedTuple):
    """Images as a judge sees them: ``fitted`` rows that fit the head, then the held-out ones."""

    features: Tensor
    labels: Tensor
    weights: Tensor
    """Of each image, with a mean of 1."""
    fitted: int
    lengths: Tensor | None
    """Of the layer's values so far, if it has one norm."""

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
    """The fall in each held-out image's loss."""


class Judge(ABC):
    losses: Tensor
    """Each image's loss as things stand."""

    @abstractmethod
    def sieve(self, rows: int) -> Sieve: ...

    @abstractmethod
    def trial(self, block: Tensor, most: int | None) -> Trial:
        """Keep the best ``most`` of a block's dimensions or fewer; with None, keep them all."""


def standardised(values: Tensor, fitted: int) -> Tensor:
    """Standard scores by the fitted rows; silent dimensions become 0."""
    variance, mean = torch.var_mean(values[:fitted], dim=0, correction=0)
    alive = variance > SILENT * mean.square() + 1e-20
    return (values - mean).mul_(torch.where(alive, 1 / (variance.sqrt() + 1e-6), 0))
