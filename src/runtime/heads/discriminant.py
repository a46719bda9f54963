"""Prototypes in a discriminant space: mixture discriminant analysis, solved in closed form."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from ...graph.heads import Discriminant
from .prototypes import PrototypeHead, cluster
from .spectrum import check_rank, principal_axes, soft_scale
from .training import Training, choose

_PENALTIES = tuple(10 ** (power / 2) for power in range(2, -7, -1))
_IMAGES_A_PROTOTYPE = 25


class DiscriminantHead(PrototypeHead):
    """Measures distance after undoing the ways in which images vary around their own prototype.

    ``basis`` whitens that variation, and keeps the directions in which the prototypes differ.
    """

    shapes: ClassVar = {**PrototypeHead.shapes, "basis": "DR", "prototypes": "PR", "penalty": ""}
    basis: Tensor
    penalty: Tensor

    def embed(self, features: Tensor) -> Tensor:
        return self.standardise(features) @ self.basis.to(features)

    @staticmethod
    def _cluster(config: Any, points: Tensor, seed: int) -> tuple[Tensor, Tensor]:
        count = min(config.per_class, max(1, len(points) // _IMAGES_A_PROTOTYPE))
        return cluster(points, count, seed)

    @classmethod
    def fit(cls, config: Discriminant, training: Training) -> Self:
        check_rank(training, config.kind)
        plain = replace(training.unweighted(), device=torch.device("cpu"))
        penalties = (config.penalty,) if config.penalty else _PENALTIES

        def trial(fit: Training, held: Training) -> list[Tensor]:
            heads = cls._path(config, fit, penalties)
            return [torch.cat([head(x) for _, x in held.chunks()]) for head in heads]

        penalty, temperature = choose(plain, penalties, trial)
        (head,) = cls._path(config, plain, [penalty])
        return head._with(offsets=training.odds(temperature), temperature=torch.tensor(temperature))

    @classmethod
    def _path(
        cls, config: Discriminant, training: Training, penalties: Sequence[float]
    ) -> Iterator[Self]:
        mean, factor = soft_scale(training)
        limits = cls._limits(training)
        centres, owners, made = cls._gather(config, training, mean, factor)
        residuals = (
            ((values - mean) * factor - centres[made[part]]) / len(training) ** 0.5
            for part, values in training.chunks()
        )
        variances, axes = principal_axes(residuals, len(training), training.dimensions)
        for penalty in penalties:
            # (covariance + penalty)^-1/2, written so that axes without variance need no storing.
            extra = (variances + penalty).rsqrt() - penalty**-0.5

            def whiten(rows: Tensor, extra: Tensor = extra, penalty: float = penalty) -> Tensor:
                return rows / float(penalty**0.5) + (rows @ axes * extra) @ axes.T

            span = torch.linalg.qr(whiten(centres.double()).T).Q
            basis = whiten(span.T).T
            yield cls(
                config,
                mean=mean,
                factor=factor,
                **limits,
                basis=basis,
                prototypes=centres.double() @ basis,
                owners=owners,
                offsets=training.odds(1),
                penalty=torch.tensor(penalty),
                temperature=torch.tensor(1.0),
            )
