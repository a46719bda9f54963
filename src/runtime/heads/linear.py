"""Ridge and logistic heads: a score is a weighted sum of named features."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot

from ...graph.heads import Logistic, Ridge
from ..machine import executable
from ..program.records import Linear
from .base import Head
from .spectrum import check_rank, principal_axes, soft_scale
from .training import NEVER, Training, calibrate, choose

_RIDGE_PENALTIES = tuple(10 ** (power / 2) for power in range(3, -9, -1))
_LOGISTIC_PENALTIES = tuple(10 ** (power / 2) for power in range(0, -11, -1))

Solution = tuple[Tensor, Tensor]
"""(classes, D) weights and (classes,) biases, on the features as they come."""


class LinearHead(Head):
    """``scores = features @ weights.T + bias``, with the standardising folded in."""

    shapes: ClassVar = {"weights": "CD", "bias": "C", "mean": "D", "penalty": "", "temperature": ""}
    weights: Tensor
    bias: Tensor
    mean: Tensor
    """The average training image's features, against which contributions can be measured."""
    penalty: Tensor

    def forward(self, features: Tensor) -> Tensor:
        return features @ self.weights.to(features).T + self.bias.to(features)

    def _scores(self, features: NDArray[Any]) -> NDArray[np.float64]:
        if features.dtype != np.float32:
            return super()._scores(features)
        return executable.scores(self.lowered, features, torch.get_num_threads())

    @cached_property
    def lowered(self) -> Linear:
        """The head as the end of a Program."""
        weights, bias = (each.cpu().double().numpy() for each in (self.weights, self.bias))
        return Linear(weights, bias, float(self.temperature))

    @classmethod
    def fit(cls, config: Ridge | Logistic, training: Training) -> Self:
        check_rank(training, config.kind)
        ridge = config.kind == "ridge"
        solve = _Problem.ridge if ridge else _Problem.logistic
        path = _RIDGE_PENALTIES if ridge else _LOGISTIC_PENALTIES
        penalties = (config.penalty,) if config.penalty else path

        def trial(fit: Training, held: Training) -> list[Tensor]:
            results, losses = [], []
            for weights, bias in solve(_Problem(fit), penalties):
                results.append(torch.cat([x @ weights.T + bias for _, x in held.chunks()]))
                # Weak penalties are the slow ones to fit, so stop once they are clearly worse.
                if not ridge and len(held) >= 1000:
                    losses.append(calibrate(results[-1], held, fit.present)[1])
                    if losses[-1] > 1.01 * min(losses):
                        break
            return results

        penalty, temperature = choose(training, penalties, trial, 1000 if ridge else 200)
        problem = _Problem(training)
        ((weights, bias),) = solve(problem, [penalty])
        return cls(
            config,
            weights=weights,
            bias=torch.where(training.present, bias.cpu(), NEVER),
            mean=problem.mean,
            penalty=torch.tensor(penalty),
            temperature=torch.tensor(temperature),
        )


class _Problem:
    """Minimises the weighted mean loss plus a penalty on the standardised weights' squares."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.mean, self.factor = soft_scale(training)
        self.shares = training.weights.to(self.mean)
        self.labels = training.labels.to(training.device)
        roots = self.shares.sqrt()[:, None]
        self.variances, self.axes = principal_axes(
            (z.mul_(roots[part]) for part, z in self._standardised()),
            len(training),
            training.dimensions,
        )
        self.prior = self.shares.new_zeros(training.n_classes).index_add(
            0, self.labels, self.shares
        )

    def _standardised(self) -> Iterator[tuple[slice, Tensor]]:
        for part, values in self.training.chunks():
            yield part, values.sub_(self.mean).mul_(self.factor)

    def _raw(self, weights: Tensor, bias: Tensor) -> Solution:
        weights = weights.T * self.factor
        return weights.float(), (bias - weights @ self.mean.double()).float()

    def ridge(self, penalties: Sequence[float]) -> Iterator[Solution]:
        """W = V (Λ + penalty)⁻¹ Vᵀ Zᵀ S Y, where Zᵀ S Z = V Λ Vᵀ and S has the images' shares."""
        sums = self.axes.new_zeros(self.training.n_classes, self.training.dimensions)
        for part, z in self._standardised():
            sums.index_add_(0, self.labels[part], z.mul_(self.shares[part, None]).double())
        along = self.axes.T @ sums.T
        for penalty in penalties:
            yield self._raw(self.axes @ (along / (self.variances + penalty)[:, None]), self.prior)

    def logistic(self, penalties: Sequence[float]) -> Iterator[Solution]:
        """L-BFGS in whitened coordinates, each penalty starting from the last one's answer."""
        from scipy.optimize import minimize

        along = self.axes.new_zeros(len(self.variances), self.training.n_classes)
        bias = self.prior.double().clamp(min=1e-12).log()
        for penalty in penalties:
            # 0.03 is a typical curvature of the loss near its minimum.
            steps = torch.cat([0.03 * self.variances + penalty, bias.new_tensor([0.03])])
            steps = steps.rsqrt()[:, None]
            found = minimize(
                self._objective,
                (torch.cat([along, bias[None]]) / steps).cpu().numpy().ravel(),
                args=(steps, penalty),
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": 200, "ftol": 1e-5, "gtol": 1e-6},
            )
            point = torch.from_numpy(found.x).to(steps).view(len(steps), -1) * steps
            along, bias = point[:-1], point[-1]
            yield self._raw(self.axes @ along, bias)

    def _objective(
        self, flat: NDArray[Any], steps: Tensor, penalty: float
    ) -> tuple[float, NDArray[np.float64]]:
        point = torch.tensor(flat).to(steps).view(len(steps), -1) * steps
        along = point[:-1]
        weights, bias = self._raw(self.axes @ along, point[-1])
        loss = penalty / 2 * along.square().sum()
        by_weights, by_bias = torch.zeros_like(weights).double(), torch.zeros_like(point[-1])
        for part, values in self.training.chunks(cached=True):
            logs = (values @ weights.T + bias).log_softmax(dim=1)
            truth = one_hot(self.labels[part], len(bias))
            loss -= (self.shares[part] @ (logs * truth)).sum()
            errors = (logs.exp() - truth) * self.shares[part, None]
            by_weights += errors.T @ values
            by_bias += errors.sum(dim=0)
        by_weights = (by_weights - by_bias[:, None] * self.mean) * self.factor
        gradient = torch.cat([self.axes.T @ by_weights.T + penalty * along, by_bias[None]]) * steps
        return float(loss), gradient.cpu().numpy().ravel()
