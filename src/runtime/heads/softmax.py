"""Logistic regression on a few dimensions by Newton's method, whose Hessian callers can reuse.

Weights are ``(classes, dimensions + 1)``, the last column being each class's intercept.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

_PRIOR = 0.3
"""The penalty on squared weights, for each image: a weight is expected to be about 2."""
_HESSIAN_ROWS = 5000
_ROBUSTNESS = 0.4
"""q of the generalised cross-entropy (1 − p^q) / q: the log loss at 0, and 1 − p at 1."""


@dataclass(frozen=True)
class Softmax:
    """Minimises the images' weighted loss. Values are expected to lie between 0 and 1."""

    values: Tensor
    """With a last column of ones."""
    labels: Tensor
    shares: Tensor
    classes: int
    penalty: float
    offsets: Tensor | None = None
    """(rows, classes), added to the scores. A very low one rules a class out for a row."""

    @classmethod
    def of(
        cls,
        values: Tensor,
        labels: Tensor,
        weights: Tensor,
        classes: int,
        offsets: Tensor | None = None,
    ) -> Self:
        shares = (weights / weights.sum()).float()
        return cls(with_ones(values), labels, shares, classes, _PRIOR / len(labels), offsets)

    def scores(self, weights: Tensor) -> Tensor:
        scores = self.values @ weights.float().T
        return scores if self.offsets is None else scores + self.offsets

    def loss(self, weights: Tensor) -> Tensor:
        return self._penalised(self._log_losses(weights), weights)

    def misses(self, weights: Tensor) -> Tensor:
        """The generalised cross-entropy. Being bounded, it lets no hopeless image dominate."""
        # With the classes down the rows, torch's softmax is several times as fast.
        scores = weights.float() @ self.values.T
        scores = scores if self.offsets is None else scores + self.offsets.T
        logs = scores.log_softmax(dim=0).gather(0, self.labels[None])[0]
        bounded = -torch.expm1(_ROBUSTNESS * logs.clamp(min=-40)) / _ROBUSTNESS
        return self._penalised(bounded, weights)

    def _log_losses(self, weights: Tensor) -> Tensor:
        return cross_entropy(self.scores(weights), self.labels, reduction="none")

    def _penalised(self, losses: Tensor, weights: Tensor) -> Tensor:
        return (self.shares * losses).double().sum() + self.penalty / 2 * weights.square().sum()

    def chances(self, weights: Tensor) -> Tensor:
        """The class probabilities."""
        # The floor keeps later products from being denormal, which is slow.
        return self.scores(weights).softmax(dim=1).clamp_(min=1e-9)

    def residuals(self, chances: Tensor) -> Tensor:
        return one_hot(self.labels, self.classes) - chances

    def pull(self, weights: Tensor, chances: Tensor) -> Tensor:
        """Minus the gradient, flattened."""
        pull = (self.residuals(chances) * self.shares[:, None]).T @ self.values
        return (pull.double() - self.penalty * weights).flatten()

    def curvature(self, chances: Tensor, free: Tensor) -> Tensor:
        """The Hessian by the ``free`` flattened weights, from an importance sample of images."""
        doubt = (1 - chances.square().sum(dim=1)).clamp(min=0) + 0.003
        order, priorities = by_priority(doubt * self.shares, 1)
        rows = order[:_HESSIAN_ROWS]
        shares = self.shares[rows] * stands_for(doubt[rows] * self.shares[rows], priorities)
        return curvature(self.values[rows], chances[rows], shares, self.penalty, free)

    def solve(self, start: Tensor | None = None, signs: Tensor | None = None) -> Tensor:
        """The best weights, by the projected Newton method.

        ``signs`` has an entry for each weight but the starts: 1 if it may not be negative, −1 if it
        may not be positive, and 0 if it must be 0.
        """
        shape = self.classes, self.values.shape[1]
        weights = self.values.new_zeros(shape).double() if start is None else start
        weights = with_signs(weights, signs)
        loss = self.loss(weights)
        for _ in range(40):
            chances = self.chances(weights)
            pull, step = self.pull(weights, chances), torch.zeros_like(weights)
            # A weight at 0 moves only if the gradient, and then the step, take it the allowed way.
            free = ((weights != 0) | (with_signs(pull.view(shape), signs) != 0)).flatten()
            curvature, moved = self.curvature(chances, free), free.clone()
            for _ in range(3):
                own = curvature[moved[free]][:, moved[free]]
                step.zero_().view(-1)[moved] = torch.linalg.solve(own, pull[moved])
                blocked = ((weights == 0) & (with_signs(step, signs) != step)).flatten()
                if not blocked.any():
                    break
                moved &= ~blocked
            for size in (1, 0.5, 0.2, 0.05, 0.01, 0):
                tried = with_signs(weights + size * step, signs)
                if (lower := self.loss(tried)) <= loss:
                    break
            weights, fall, loss = tried, loss - lower, lower
            if fall <= 1e-4 * loss and size in (1, 0):
                break
        return weights


def hope(scores: Tensor, labels: Tensor) -> Tensor:
    """p^q for each image. Under these weights the log loss has the gradient of ``misses``."""
    return (-_ROBUSTNESS * cross_entropy(scores, labels, reduction="none")).exp()


def in_use(weights: Tensor) -> Tensor:
    """A mask of the weights that are not 0, and of the starts."""
    used = weights != 0
    used[:, -1] = True
    return used


def with_signs(weights: Tensor, signs: Tensor | None) -> Tensor:
    """The nearest weights that have those signs: see ``Softmax.solve``."""
    if signs is None:
        return weights
    return torch.cat([signs * (signs * weights[:, :-1]).clamp(min=0), weights[:, -1:]], dim=1)


def with_ones(values: Tensor) -> Tensor:
    return torch.cat([values, values.new_ones(len(values), 1)], dim=1)


def curvature(
    values: Tensor, chances: Tensor, shares: Tensor, penalty: float, free: Tensor
) -> Tensor:
    """Σ share · (diag p − p pᵀ) ⊗ x xᵀ, in double precision since its terms nearly cancel.

    It has the rows and columns of the ``free`` flattened weights.
    """
    classes, columns = free.view(chances.shape[1], -1).nonzero().T
    rooted = (values.double() * shares.double().sqrt()[:, None]).T.contiguous()
    chances = (chances.double() / chances.double().sum(dim=1, keepdim=True)).T.contiguous()
    joint = chances[classes].mul_(rooted[columns])
    found: Tensor = (joint @ rooted.T)[:, columns] * (classes[:, None] == classes)
    found.addmm_(joint, joint.T, alpha=-1)
    found.diagonal().add_(penalty)
    return found


def by_priority(importance: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    """Priority sampling: the rows by falling importance / u, for uniform u; and those ratios."""
    draws = torch.rand(len(importance), generator=torch.Generator().manual_seed(seed))
    priorities, order = (importance / (1 - draws).to(importance)).sort(descending=True, stable=True)
    return order, priorities


def stands_for(importance: Tensor, priorities: Tensor) -> Tensor:
    """Weights that make sums over the first k rows unbiased: max(1, priority k+1 / importance)."""
    if len(importance) == len(priorities):
        return torch.ones_like(importance)
    return (priorities[len(importance)] / importance.clamp(min=1e-30)).clamp(min=1)
