"""A quick measure of how well some features tell the classes apart, for choosing between them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.dataset import Split
from ..runtime.precision import single_precision
from .fitting import ClassWeight, class_weights

Errors = NDArray[np.float64]


@dataclass(frozen=True)
class LeaveOneOut:
    """Judges each picture by kernel ridge regression on all the others."""

    pictures: Split
    """One of each group, since a picture's own group would give its class away."""
    weights: Errors
    """With a mean of 1."""
    classes: int

    @classmethod
    def of(cls, train: Split, classes: tuple[str, ...], weight: ClassWeight, most: int) -> Self:
        pictures = train.one_of_each_group().sample(most)
        weights = class_weights(weight, pictures.targets, classes)
        each = np.ones(len(pictures)) if weights is None else weights[pictures.targets]
        return cls(pictures, each / each.mean(), len(classes))

    @property
    def guessing(self) -> float:
        """The mean error of always giving one answer."""
        return float(1 - np.bincount(self.pictures.targets, self.weights).max() / len(self.weights))

    @single_precision()
    def errors(self, features: NDArray[np.float32]) -> Errors:
        """Each picture's weighted error. A near thing counts as a half.

        With G = (K + λI)⁻¹, a picture's scores without itself are y − (G y)ᵢ / Gᵢᵢ.
        """
        values = torch.from_numpy(features)
        roots = torch.from_numpy(np.sqrt(self.weights)).float()[:, None]
        variance = values.var(dim=0)
        points = (values - values.mean(dim=0)) * (variance + 0.05 * variance.mean() + 1e-20).rsqrt()
        distances = torch.cdist(points, points).square()
        kernel = (-distances / (distances.mean() + 1e-20)).exp() * roots * roots.T
        inverse = torch.cholesky_inverse(
            torch.linalg.cholesky(kernel + 0.1 * torch.eye(len(kernel)))
        )
        truth = torch.eye(self.classes)[self.pictures.targets]
        targets = truth - 1 / self.classes
        own = inverse.diagonal()[:, None] * roots.clamp(min=1e-6)
        scores = targets - inverse @ (targets * roots) / own
        lead = (scores * truth).sum(dim=1) - (scores - 9 * truth).amax(dim=1)
        return np.asarray(self.weights * torch.sigmoid(-lead / 0.05).double().numpy())


def standard_error(differences: Errors) -> float:
    return float(differences.std() / math.sqrt(len(differences)))
