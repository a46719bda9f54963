"""What a linear head has not yet explained, and block updates of its least-squares problem.

For ridge the update is exact, up to the penalty and a shared norm. For logistic regression it
is one Newton step, with one curvature for each image.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from ...runtime.heads.linear import LinearHead
from .judge import (
    LIVELY,
    BulkEstimate,
    Judge,
    Sample,
    SummedEstimate,
    Trial,
    best_columns,
    standardised,
)

_COMPONENTS = 64
"""Directions of the present features that the bulk estimate discounts. A trial discounts all."""
_WATCHED = 512
"""Images from which the bulk estimate learns how alike a candidate's regions are."""


class LinearJudge(Judge):
    def __init__(self, sample: Sample, head: LinearHead) -> None:
        self.sample, fitted = sample, sample.fitted
        self._logistic = head.config.kind == "logistic"
        self._scores = head(sample.features).clamp(min=-100)
        self._truth = one_hot(sample.labels, head.n_classes).float()
        weights, truth = sample.weights[:fitted], self._truth[:fitted]
        if self._logistic:
            chances = self._scores[:fitted].softmax(dim=1)
            self._residual = weights[:, None] * (truth - chances)
            # A confident mistake has almost no curvature, so a dimension that fired on it alone
            # would promise a huge gain from a huge step. The floor keeps steps to a few logits.
            floor = (truth - chances).square().sum(dim=1) / 4
            self._curvature = weights * (
                torch.maximum(1 - chances.square().sum(dim=1), floor) + 0.01
            )
        else:
            self._residual = weights[:, None] * (truth - self._scores[:fitted].clamp(min=-1))
            self._curvature = weights
        self.losses = self._losses(self._scores)
        self._penalty = float(head.penalty)
        ones = sample.features.new_ones(len(sample.features), 1)
        self._known = torch.cat([standardised(sample.features, fitted), ones], dim=1)
        self._bent = self._known[:fitted] * self._curvature.sqrt()[:, None]
        if self._bent.shape[1] > fitted:  # Fewer images than dimensions: work in their span.
            basis = torch.linalg.qr(self._bent.T).Q
            self._known, self._bent = self._known @ basis, self._bent @ basis
        gram = (self._bent.T @ self._bent).double() / fitted
        gram.diagonal().add_(self._penalty + 1e-5)
        self._factor = torch.linalg.cholesky(gram)
        # A few rounds of subspace iteration find the main directions well enough.
        random = torch.Generator().manual_seed(0)
        axes = torch.randn(len(gram), min(_COMPONENTS, len(gram)), generator=random).to(gram)
        for _ in range(3):
            axes = torch.linalg.qr(gram @ axes).Q
        self._main = self._bent @ axes.float()

    def bulk(self, rows: int) -> BulkEstimate:
        root, scales = self._curvature[:rows, None].sqrt(), self.sample.scales(rows)[:, None]
        basis = torch.linalg.qr(torch.cat([root, self._main[:rows, : rows // 8]], dim=1)).Q
        residual = self._residual[:rows] / root.clamp(min=1e-6)
        residual = residual - basis @ (basis.T @ residual)
        on_values = (torch.cat([residual, basis], dim=1) * root * scales).T.contiguous()
        on_squares = (root * scales).square().T
        return ResidualEstimate(
            rows,
            on_values.cpu(),
            on_squares.cpu(),
            torch.arange(rows) < _WATCHED,
            classes=residual.shape[1],
            noise=float(residual.square().sum()) / rows,
            scales=(root * scales)[:_WATCHED, 0].cpu(),
            basis=basis[:_WATCHED].cpu(),
        )

    def trial(self, block: Tensor, most: int | None) -> Trial:
        fitted = self.sample.fitted
        z = self.sample.joined(block, most)
        bent = z[:fitted] * self._curvature.sqrt()[:, None]
        shared = (self._bent.T @ bent).double() / fitted
        through_known = torch.cholesky_solve(shared, self._factor)
        novelty = (bent.T @ bent).double() / fitted - shared.T @ through_known
        novelty.diagonal().add_(self._penalty + 1e-5)
        pull = (z[:fitted].T @ self._residual).double() / fitted
        kept = list(range(z.shape[1])) if most is None else self._choose(novelty, pull, most)
        step = torch.linalg.solve(novelty[kept][:, kept], pull[kept])
        change = z[:, kept] @ step.float() - self._known @ (through_known[:, kept] @ step).float()
        falls = self.losses - self._losses(self._scores + change)
        return Trial(sorted(kept), float(falls[:fitted].mean()), self.sample.held(falls))

    def _choose(self, novelty: Tensor, pull: Tensor, most: int) -> list[int]:
        """Forward selection, while a dimension gains more than a useless one would by chance."""
        fitted = self.sample.fitted
        chance = float(self._residual.square().sum() / self._curvature.sum()) / fitted
        kept: list[int] = []
        while len(kept) < min(most, len(pull)):
            gains = pull.square().sum(dim=1) / novelty.diagonal().clamp(min=1e-9)
            gains[kept] = 0
            column = int(gains.argmax())
            if gains[column] <= (chance if kept else 0):
                break
            kept.append(column)
            along = novelty[:, column, None] / novelty[column, column]
            pull, novelty = pull - along * pull[column], novelty - along * novelty[column]
        return kept

    def _losses(self, scores: Tensor) -> Tensor:
        if self._logistic:
            losses = cross_entropy(scores, self.sample.labels, reduction="none")
        else:
            losses = (self._truth - scores.clamp(min=-1)).square().sum(dim=1)
        return self.sample.weights * losses


_DOUBT = 0.05
"""Correlations from a few watched images are shrunk by this share."""


@dataclass(frozen=True)
class ResidualEstimate(SummedEstimate):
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
        pulls = values[: self.classes] * torch.where(variance > LIVELY * squares[0], factor, 0)
        alone = pulls.square().sum(dim=0) - self.noise / 2
        # Regions that repeat each other must count once, so correlate what is new in them.
        new = watched.mul_(self.scales[:, None]).addmm_(
            self.basis, values[self.classes :], alpha=-1
        )
        new, pulls = normalize(new, dim=0).T.contiguous(), pulls.T
        found = []
        for columns in best_columns(alone, sizes, most):
            own, pull = new[columns], pulls[columns]
            alike = (own @ own.T).mul_(1 - _DOUBT).fill_diagonal_(1)
            gain = float((pull * torch.linalg.solve(alike, pull)).sum())
            found.append((gain - len(columns) * self.noise / 2) / self.rows)
        return found
