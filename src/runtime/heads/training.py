"""The rows that a head is fitted on, and how some are held out to choose its settings."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ...data import splits
from ...errors import DataError

Setting = TypeVar("Setting")

NEVER = -1e30
"""Added to the score of a class that must not be predicted."""

_CHUNK_VALUES = 1 << 22
_FOLDS = 5


def as_tensor(array: NDArray[Any]) -> Tensor:
    """A view of the array where torch can take one. It is never written to."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(np.ascontiguousarray(array))


@dataclass(frozen=True)
class Training:
    """Some rows of a feature matrix, which is shared between subsets and never copied whole."""

    features: Tensor
    rows: Tensor
    labels: Tensor
    """The class of each of ``rows``."""
    originals: Tensor
    """For each of ``rows``, the row of ``features`` that it is a copy of; itself if none."""
    groups: Tensor
    """For each of ``rows``. No split parts a group, which holds its images' copies too."""
    class_weight: Tensor
    seed: int
    device: torch.device

    @classmethod
    def checked(
        cls,
        features: NDArray[np.float32],
        labels: NDArray[np.int64],
        n_classes: int,
        seed: int,
        class_weight: ArrayLike | None,
        originals: ArrayLike | None,
        groups: ArrayLike | None,
        device: str | torch.device,
    ) -> Self:
        if features.ndim != 2 or not features.size or labels.shape != features.shape[:1]:
            raise DataError(
                "a head needs one label for each row of features, and at least one row;"
                f" got features {features.shape} and labels {labels.shape}"
            )
        if labels.min() < 0 or labels.max() >= n_classes:
            raise DataError(f"labels must lie between 0 and {n_classes - 1}")
        if not np.isfinite([features.min(), features.max()]).all():
            raise DataError("the features hold NaN or infinite values")
        weight = np.ones(n_classes) if class_weight is None else np.array(class_weight, float)
        if weight.shape != (n_classes,) or not (np.isfinite(weight) & (weight >= 0)).all():
            raise DataError(f"class weights must be {n_classes} numbers, none negative")
        if not weight[labels].any():
            raise DataError("every class that has images has a weight of 0")
        rows = np.arange(len(labels))
        sources = rows if originals is None else _first_rows(originals)
        members = sources if groups is None else _first_rows(groups)
        kept = weight[labels] > 0
        return cls(
            as_tensor(features.astype(np.float32, copy=False)),
            torch.from_numpy(rows[kept]),
            torch.from_numpy(labels[kept].astype(np.int64)),
            torch.from_numpy(sources[kept]),
            torch.from_numpy(members[kept]),
            torch.from_numpy(weight / weight[labels[kept]].mean()),
            seed,
            torch.device(device),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Tensor | slice) -> Self:
        by_row = "rows", "labels", "originals", "groups"
        return replace(self, **{name: getattr(self, name)[which] for name in by_row})

    @property
    def n_classes(self) -> int:
        return len(self.class_weight)

    @property
    def dimensions(self) -> int:
        return self.features.shape[1]

    @property
    def weights(self) -> Tensor:
        """Each row's share of the total weight."""
        weights = self.class_weight[self.labels]
        return weights / weights.sum()

    @property
    def present(self) -> Tensor:
        """Whether each class has a row."""
        return torch.bincount(self.labels, minlength=self.n_classes) > 0

    @property
    def uncopied(self) -> Self:
        return self[self.rows == self.originals]

    def unweighted(self) -> Self:
        return replace(self, class_weight=torch.ones_like(self.class_weight))

    def odds(self, temperature: float) -> Tensor:
        """What to add to a head's evidence so that each class's odds grow by its weight."""
        return torch.where(self.present, temperature * self.class_weight.log(), NEVER)

    def values(self) -> Tensor:
        """A copy of the rows' features, on the device."""
        return self.features.index_select(0, self.rows).to(self.device)

    def chunks(self, width: int = 0, *, cached: bool = False) -> Iterator[tuple[slice, Tensor]]:
        """The rows' features a few at a time, allowing for ``width`` results a row.

        ``cached`` chunks are small enough to stay in the processor's cache, for light work.
        """
        step = max(256, _CHUNK_VALUES // max(self.dimensions, width))
        if cached and self.device.type == "cpu":
            step = max(64, step // 16)
        for start in range(0, len(self), step):
            part = slice(start, start + step)
            yield part, self[part].values()

    def moments(self) -> tuple[Tensor, Tensor]:
        """The weighted mean and variance of each dimension, in double precision."""
        weights = self.weights.to(self.device)
        origin = self[:1].values()[0].double()
        mean, square = torch.zeros_like(origin), torch.zeros_like(origin)
        for part, values in self.chunks(cached=True):
            moved = values - origin
            mean += weights[part] @ moved
            square += weights[part] @ moved.square_()
        return origin + mean, (square - mean.square()).clamp(min=0)

    def _images(self) -> tuple[splits.Rows, splits.Rows]:
        """The first row of each image, and each row's image. Copies count as their original."""
        _, first, image = np.unique(self.originals.numpy(), return_index=True, return_inverse=True)
        return first, image

    def shuffled(self) -> Self:
        """The rows in a seeded order in which small classes are complete early."""
        first, image = self._images()
        ranks = splits.shuffled_ranks(self.labels.numpy()[first], self.seed)[image]
        return self[torch.from_numpy(ranks).argsort(stable=True)]

    def sample(self, size: int) -> Self:
        """About ``size`` rows in the classes' proportions, with a few of even the rarest."""
        if len(self) <= size:
            return self
        first, image = self._images()
        most = size * len(first) // len(self)
        kept = splits.sample(self.labels.numpy()[first], most, seed=self.seed)
        return self[torch.from_numpy(np.isin(image, kept))]

    def folds(self, enough: int) -> Iterator[tuple[Self, Self]]:
        """Stratified (fit, held) pairs: as many of five as it takes to hold out ``enough``.

        Copies of a held-out image are in neither part. An image is held out only if another of its
        class is left to fit on.
        """
        first, image = self._images()
        labels, groups = self.labels.numpy()[first], self.groups.numpy()[first]
        if (count := min(_FOLDS, len(np.unique(groups)))) < 2:
            return
        total = 0
        for fitted, held in splits.folds(labels, count, groups=groups, seed=self.seed):
            held = held[np.isin(labels[held], labels[fitted])]
            if len(held) and total < enough:
                total += len(held)
                out = torch.from_numpy(np.isin(image, held))
                yield self[~out], self[out].uncopied


def _first_rows(values: ArrayLike) -> splits.Rows:
    """For each row, the first one with the same value."""
    _, first, which = np.unique(np.asarray(values), return_index=True, return_inverse=True)
    return first[which]


def choose(
    training: Training,
    settings: Sequence[Setting],
    trial: Callable[[Training, Training], Sequence[Tensor]],
    enough: int = 1000,
) -> tuple[Setting, float]:
    """The setting with the least held-out log loss, and the temperature that gives that loss.

    ``trial(fit, held)`` gives the evidence for ``held`` under each setting in turn. It may stop
    early, once the rest are hopeless.
    """
    folds = list(training.folds(enough))
    if not folds:  # One image a class: nothing to choose by.
        middle = len(settings) // 2
        evidence = trial(training, training)
        return settings[middle], calibrate(evidence[min(middle, len(evidence) - 1)], training)[0]
    results = [trial(fit, held) for fit, held in folds]
    rows = torch.cat([held.rows for _, held in folds])
    order = training.rows.argsort()
    held = training[order[torch.searchsorted(training.rows[order], rows)]]
    fits = [
        calibrate(torch.cat(each), held, training.present) for each in zip(*results, strict=False)
    ]
    best = min(range(len(fits)), key=lambda index: fits[index][1])
    return settings[best], fits[best][0]


def calibrate(
    evidence: Tensor, held: Training, present: Tensor | None = None
) -> tuple[float, float]:
    """The temperature that makes ``softmax(evidence / temperature)`` truest, and its log loss.

    As in Platt scaling the labels are softened by one doubtful image, so that a few images, all
    classified correctly, do not pass for certainty.
    """
    present = held.present if present is None else present
    evidence = evidence.cpu().double()
    right = evidence.gather(1, held.labels[:, None])
    gaps = (evidence - right)[:, present]
    spread = float(gaps.abs().mean()) if len(held) else 0.0
    if not spread > 1e-12:
        return 1.0, math.log(max(1, int(present.sum())))
    weights = held.weights
    doubt = gaps.mean(dim=1) / (len(held) + 2)

    def loss(log_sharpness: float) -> float:
        sharpness = math.exp(log_sharpness) / spread
        return float(weights @ ((gaps * sharpness).logsumexp(dim=1) - doubt * sharpness))

    from scipy.optimize import minimize_scalar

    found = minimize_scalar(loss, bounds=(-3, 7), method="bounded", options={"xatol": 1e-3})
    return spread / math.exp(found.x), float(found.fun)
