"""Heads that keep a few typical images of each class: the article's, and its control."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...errors import DataError, ModelError
from .base import Head
from .training import NEVER, Training, as_tensor, calibrate

_CLUSTERED = 2500
"""k-means sees this many images of a class: the first ones."""

_SAMPLE_VALUES = 1 << 22
_CALIBRATED_AT_ONCE = 64


def squared_distances(dots: Tensor, points: Tensor, others: Tensor) -> Tensor:
    """Between each of ``points`` and each of ``others``, given their dot products."""
    lengths = (points * points).sum(dim=1, keepdim=True) + (others * others).sum(dim=1)
    return (lengths - 2 * dots).clamp(min=0)


def cluster(points: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Up to ``count`` k-means centres, and which of them each point belongs to."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if count == 1:
        return points.mean(dim=0, keepdim=True), torch.zeros(len(points), dtype=torch.int64)
    if len(points) <= count:
        return points, torch.arange(len(points))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct images than centres.
        found = KMeans(count, n_init=2, random_state=seed % 2**32).fit(points.numpy())
    used, members = torch.from_numpy(found.labels_).long().unique(return_inverse=True)
    return torch.from_numpy(found.cluster_centers_)[used], members


class PrototypeHead(Head):
    """Compares an image with ``prototypes``; ``owners`` says which class each belongs to.

    Classes share only the space in which they are compared, so one can be added or removed
    while the others keep their scores.
    """

    shapes: ClassVar = {
        "mean": "D",
        "factor": "D",
        "low": "D",
        "high": "D",
        "prototypes": "PD",
        "owners": "P",
        "offsets": "C",
        "temperature": "",
    }
    mean: Tensor
    factor: Tensor
    low: Tensor
    high: Tensor
    prototypes: Tensor
    """In the space that ``embed`` maps to."""
    owners: Tensor
    offsets: Tensor
    """Added to each class's evidence: its class weight."""
    members: Tensor
    """Each class's prototypes by index, padded with the index one past the last."""

    def __init__(self, config: Any, **state: Tensor) -> None:
        super().__init__(config, **state)
        members = [(self.owners == owner).nonzero()[:, 0] for owner in range(self.n_classes)]
        padded = torch.nn.utils.rnn.pad_sequence(members, True, len(self.owners))
        self.register_buffer("members", padded, persistent=False)

    @classmethod
    def mismatch(cls, state: Mapping[str, Tensor]) -> str | None:
        if problem := super().mismatch(state):
            return problem
        known = torch.isin(state["owners"], torch.arange(len(state["offsets"]))).all()
        return None if known else "a prototype belongs to no class"

    def standardise(self, features: Tensor) -> Tensor:
        """Standard scores, held near the range seen in training."""
        held = features.maximum(self.low.to(features)).minimum(self.high.to(features))
        return (held - self.mean.to(features)) * self.factor.to(features)

    def embed(self, features: Tensor) -> Tensor:
        """The images in the prototypes' space."""
        return self.standardise(features)

    def strengths(self, features: Tensor) -> Tensor:
        """(N, prototypes): how well each prototype matches each image; higher is better."""
        points, prototypes = self.embed(features), self.prototypes.to(features)
        dots = points @ prototypes.T
        return self._strength(dots, squared_distances(dots, points, prototypes))

    def forward(self, features: Tensor) -> Tensor:
        return self._by_class(self.strengths(features)) + self.offsets.to(features)

    def with_class(self, features: NDArray[np.float32], *, seed: int = 0) -> Self:
        """A head with one more class, the last, learnt from these rows alone."""
        if features.ndim != 2 or features.shape[1] != self.dimensions or not len(features):
            raise DataError(
                f"a new class needs at least one row of {self.dimensions} features,"
                f" not shape {features.shape}"
            )
        if not np.isfinite(features).all():
            raise DataError("the features hold NaN or infinite values")
        points = self.embed(as_tensor(features).to(self.mean)).cpu()
        centres = self._cluster(self.config, points, seed)[0].to(self.prototypes)
        usual = self.offsets[self.offsets > NEVER / 2].quantile(0.5, keepdim=True)
        return self._with(
            prototypes=torch.cat([self.prototypes, centres]),
            owners=torch.cat([self.owners, self.owners.new_full([len(centres)], self.n_classes)]),
            offsets=torch.cat([self.offsets, usual]),
        )

    def without_class(self, index: int) -> Self:
        """A head without that class and its prototypes. Later classes move down by one."""
        if not 0 <= index < self.n_classes:
            raise ModelError(f"there is no class {index}; the head has {self.n_classes}")
        kept = self.owners != index
        if not kept.any():
            raise ModelError("a head cannot forget its only class")
        return self._with(
            prototypes=self.prototypes[kept],
            owners=(self.owners - (self.owners > index).long())[kept],
            offsets=torch.cat([self.offsets[:index], self.offsets[index + 1 :]]),
        )

    def _with(self, **changes: Tensor) -> Self:
        return type(self)(self.config, **{**self.state_dict(), **changes})

    def _strength(self, dots: Tensor, distances: Tensor) -> Tensor:
        return -distances

    def _by_class(self, strengths: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(strengths, (0, 1), value=NEVER)
        return padded[:, self.members].amax(dim=2)

    @staticmethod
    def _cluster(config: Any, points: Tensor, seed: int) -> tuple[Tensor, Tensor]:
        return cluster(points, 1, seed)

    @staticmethod
    def _limits(training: Training) -> dict[str, Tensor]:
        """The training range of each dimension, widened on both sides by its own length.

        A dimension that hardly varied gets no such margin: standardising magnifies it the most.
        """
        ranges = [(values.amin(dim=0), values.amax(dim=0)) for _, values in training.chunks()]
        lows, highs = zip(*ranges, strict=True)
        low, high = torch.stack(lows).amin(dim=0), torch.stack(highs).amax(dim=0)
        length = high - low
        margin = torch.where(length > 0.01 * length.mean(), length, 0)
        return {"low": low - margin, "high": high + margin}

    @classmethod
    def _gather(
        cls, config: Any, training: Training, mean: Tensor, factor: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Standardised prototypes, their owners, and the one each row helped to make, or -1."""
        prototypes: list[Tensor] = []
        owners: list[int] = []
        made = torch.full([len(training)], -1)
        for owner in training.labels.unique().tolist():
            rows = (training.labels == owner).nonzero()[:, 0]
            rows = rows[training.originals[rows].argsort(stable=True)]  # Copies by their originals.
            points = training[rows].values().to(mean).sub_(mean).mul_(factor)
            centres, members = cls._cluster(config, points, training.seed)
            made[rows[: len(members)]] = members + len(owners)
            prototypes.append(centres)
            owners += [owner] * len(centres)
        return torch.cat(prototypes), torch.tensor(owners), made

    @classmethod
    def fit(cls, config: Any, training: Training) -> Self:
        plain = replace(training.unweighted(), device=torch.device("cpu"))
        # Double precision, as in the article: k-means takes another path at the slightest change.
        mean, variance = plain.moments()
        factor = 1 / (variance.sqrt() + 1e-6)
        prototypes, owners, made = cls._gather(config, plain, mean, factor)
        head = cls(
            config,
            mean=mean,
            factor=factor,
            **cls._limits(plain),
            prototypes=prototypes,
            owners=owners,
            offsets=plain.odds(1),
            epsilon=torch.tensor(1.0),
            temperature=torch.tensor(1.0),
        )._tuned(plain)
        temperature = head._left_out_temperature(plain, made)
        return head._with(offsets=training.odds(temperature), temperature=torch.tensor(temperature))

    def _tuned(self, training: Training) -> Self:
        return self

    def _left_out_temperature(self, training: Training, made: Tensor) -> float:
        """Calibrates on training images, each with its group taken back out of the prototypes."""
        count = len(self.owners)
        held = training.sample(min(2000, _SAMPLE_VALUES // self._widest)).uncopied
        values = held.values().double()
        strengths = self.strengths(values)

        # One pair for each group and each prototype that the group helped to make.
        inside = torch.isin(training.groups, held.groups) & (made >= 0)
        keys = training.groups[inside] * count + made[inside]
        pairs, pair, removed = keys.unique(return_inverse=True, return_counts=True)
        sizes = torch.bincount(made[made >= 0], minlength=count)[pairs % count]
        sums = self.prototypes[pairs % count].double() * sizes[:, None]
        for part, rows in training[inside].chunks():
            sums.index_add_(0, pair[part], self.embed(rows.double()), alpha=-1)
        rest, points = sums / (sizes - removed)[:, None], self.embed(values)
        for images in held.groups.argsort(stable=True).split(_CALIBRATED_AT_ONCE):
            own = torch.isin(pairs // count, held.groups[images]).nonzero()[:, 0]
            dots = points[images] @ rest[own].T
            strength = self._strength(dots, squared_distances(dots, points[images], rest[own]))
            strength = strength.where((sizes > removed)[own], NEVER)
            rows, columns = (held.groups[images, None] == pairs[own] // count).nonzero().T
            strengths[images[rows], pairs[own[columns]] % count] = strength[rows, columns]

        found = self._by_class(strengths)
        usable = found.gather(1, held.labels[:, None])[:, 0] > NEVER / 2
        if not usable.any():  # One image a class.
            return calibrate(self(values), held)[0]
        return calibrate(found[usable], held[usable], training.present)[0]


class CentroidHead(PrototypeHead):
    """One prototype a class, its mean. A score is minus the squared distance to it."""


class YatHead(PrototypeHead):
    """The article's head. A class's score is the log of its strongest prototype's Yat kernel."""

    shapes: ClassVar = {**PrototypeHead.shapes, "epsilon": ""}
    epsilon: Tensor

    def _strength(self, dots: Tensor, distances: Tensor) -> Tensor:
        return ((dots + 0.5).square() / (distances + self.epsilon.to(dots)) + 1e-12).log()

    @staticmethod
    def _cluster(config: Any, points: Tensor, seed: int) -> tuple[Tensor, Tensor]:
        return cluster(points[:_CLUSTERED], config.per_class, seed)

    def _tuned(self, training: Training) -> Self:
        """Sets ε to a tenth of the median squared distance from an image to a prototype."""
        distances = []
        for _, values in training.sample(4 * _SAMPLE_VALUES // len(self.owners)).chunks():
            points = self.embed(values)
            distances.append(squared_distances(points @ self.prototypes.T, points, self.prototypes))
        median = float(np.median(torch.cat(distances).numpy(), overwrite_input=True))
        return self._with(epsilon=torch.tensor(max(0.1 * median, 1e-6)))
