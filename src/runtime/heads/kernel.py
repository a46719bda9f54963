"""The kernel head: a score is a weighted sum of similarities to training images."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ... import memory
from ...errors import ModelError
from ...graph.heads import Kernel
from .base import Head
from .solvers import TILE, solve_exact, solve_nystrom
from .spectrum import soft_scale
from .training import Training, choose

_WIDTHS = {"rbf": (4.0, 1.0, 0.5, 0.25), "yat": (4.0, 1.0, 0.25, 0.05)}
_PENALTIES = (1.0, 0.1, 0.03, 0.01, 0.001)
_TUNING_ROWS = 4000
_PILOT_SHARE = 0.2
"""Of the centres, those that are taken at random, to fit the pilot head that picks the rest."""


def similarity(kind: str, width: Tensor | float, points: Tensor, centres: Tensor) -> Tensor:
    """The kernel between rows that lie, on average, at a squared distance d² of 1.

    RBF is exp(−d² / width), and Yat is (x·c + ½)² / (d² / width + 1).
    """
    dots = points @ centres.T
    distances = torch.add((centres * centres).sum(dim=1), dots, alpha=-2)
    distances = distances.add_((points * points).sum(dim=1, keepdim=True)).relu_()
    if kind == "rbf":
        # Far-away images stop at a tiny value rather than at denormal ones, which are slow.
        return (distances / -width).clamp_(min=-30).exp_()
    return (dots + 0.5).square() / (distances / width + 1)


class KernelHead(Head):
    """``scores = similarities(features) @ coefficients + bias``."""

    shapes: ClassVar = {
        "mean": "D",
        "factor": "D",
        "centres": "MD",
        "sources": "M",
        "owners": "M",
        "coefficients": "MC",
        "bias": "C",
        "width": "",
        "penalty": "",
        "temperature": "",
    }
    mean: Tensor
    factor: Tensor
    centres: Tensor
    """Training rows, in the space that ``embed`` maps to."""
    sources: Tensor
    """The training image that each centre is, or is a copy of."""
    owners: Tensor
    """The class of each centre."""
    coefficients: Tensor
    bias: Tensor
    width: Tensor
    penalty: Tensor

    def embed(self, features: Tensor) -> Tensor:
        """The images in the centres' space."""
        return (features - self.mean.to(features)) * self.factor.to(features)

    def similarities(self, features: Tensor) -> Tensor:
        """(N, centres): the kernel between each image and each centre."""
        points = self.embed(features)
        return torch.cat([self._near(points, tile) for tile in self.centres.split(TILE)], dim=1)

    def forward(self, features: Tensor) -> Tensor:
        points, scores = self.embed(features), self.bias.to(features)
        for start in range(0, len(self.centres), TILE):
            tile = slice(start, start + TILE)
            near = self._near(points, self.centres[tile])
            scores = scores + near @ self.coefficients[tile].to(points)
        return scores

    def _near(self, points: Tensor, centres: Tensor) -> Tensor:
        return similarity(self.config.similarity, self.width.to(points), points, centres.to(points))

    def _batch_rows(self) -> int:
        return max(1, min(1024, (1 << 23) // self.dimensions))

    @classmethod
    def fit(cls, config: Kernel, training: Training) -> Self:
        _check_memory(config, training)
        plain = training.unweighted()
        mean, variance = plain.moments()
        # One scale for every dimension: the spec's normalisation decides what each one counts for.
        factor = torch.where(variance > 1e-14, (2 * variance.sum()).rsqrt(), 0)
        if config.standardise:
            each = soft_scale(plain)[1]
            factor = each * (2 * (variance * each**2).sum()).clamp(min=1e-30).rsqrt()
        space = _Space(config, mean.float(), factor.float())
        settings = [
            (width, penalty)
            for width in ((config.width,) if config.width else _WIDTHS[config.similarity])
            for penalty in ((config.penalty,) if config.penalty else _PENALTIES)
        ]

        def trial(fit: Training, held: Training) -> list[Tensor]:
            # Among identical images the scores are rounding, which calibration would magnify.
            return [scores * factor.any() for scores in space.trial(fit, held, settings)]

        (width, penalty), temperature = choose(plain.sample(_TUNING_ROWS), settings, trial, 200)
        kept = space.centres(plain, width, penalty)
        centres = space.embed(kept)
        if len(kept) == len(plain) or config.solver == "exact":
            coefficients = space.exact(kept, centres, width, penalty)
        else:
            targets = _targets(plain)
            coefficients = solve_nystrom(
                space.kernel(width, centres.double(), centres.double()),
                (
                    (space.kernel(width, space.move(values), centres), targets[part])
                    for part, values in plain.chunks(len(kept))
                ),
                penalty,
            )
        return cls(
            config,
            mean=space.mean,
            factor=space.factor,
            centres=centres,
            sources=kept.originals,
            owners=kept.labels,
            coefficients=coefficients,
            bias=training.odds(temperature),
            width=torch.tensor(width),
            penalty=torch.tensor(penalty),
            temperature=torch.tensor(temperature),
        )


def _targets(training: Training) -> Tensor:
    """One-hot labels, less their average over the classes."""
    targets = one_hot(training.labels, training.n_classes) - 1 / training.n_classes
    return targets.to(training.device)


@dataclass(frozen=True)
class _Space:
    """Centred features, scaled so that two images lie at a squared distance of 1 on average."""

    config: Kernel
    mean: Tensor
    factor: Tensor

    def move(self, values: Tensor) -> Tensor:
        return values.sub_(self.mean).mul_(self.factor)

    def embed(self, training: Training) -> Tensor:
        return self.move(training.values())

    def kernel(self, width: float, points: Tensor, centres: Tensor) -> Tensor:
        return similarity(self.config.similarity, width, points, centres)

    def exact(self, training: Training, points: Tensor, width: float, penalty: float) -> Tensor:
        return solve_exact(
            lambda rows, columns: self.kernel(width, points[rows], points[columns]),
            _targets(training),
            penalty,
        )

    def trial(
        self, fit: Training, held: Training, settings: list[tuple[float, float]]
    ) -> list[Tensor]:
        """Held-out scores under each width and penalty."""
        points, queries, targets = self.embed(fit), self.embed(held), _targets(fit)
        results, last = [], None
        for width, penalty in settings:
            if width != last:
                among, across = (self.kernel(width, rows, points) for rows in (points, queries))
                last = width

            def tile(rows: slice, columns: slice, among: Tensor = among) -> Tensor:
                return among[rows, columns].clone()

            results.append(across @ solve_exact(tile, targets, penalty))
        return results

    def centres(self, training: Training, width: float, penalty: float) -> Training:
        """The rows to keep: some of each class, then those that a head of these is unsure about.

        This is margin sampling: the margin is the gap between the two best scores. It ignores the
        label, since keeping the rows that the pilot gets wrong would favour mislabelled images.
        """
        count = self.config.centres
        if len(training) <= count:
            return training
        order = training.shuffled()
        share = 1 if self.config.solver == "nystrom" else _PILOT_SHARE
        first = min(count, max(round(count * share), 2 * training.n_classes))
        pilot, rest = order[:first], order[first:]
        if first == count or training.n_classes < 2:
            return order[:count]
        points = self.embed(pilot)
        coefficients = self.exact(pilot, points, width, penalty)
        gaps = []
        for _, values in rest.chunks(first):
            best = (self.kernel(width, self.move(values), points) @ coefficients).topk(2).values
            gaps.append(best[:, 0] - best[:, 1])
        doubtful = torch.cat(gaps).cpu().argsort(stable=True)[: count - first]
        return order[torch.cat([torch.arange(first), first + doubtful])]


def _check_memory(config: Kernel, training: Training) -> None:
    count = min(config.centres, len(training))
    nystrom = config.solver == "nystrom" and count < len(training)
    needed = (
        count * (40 * count if nystrom else 2 * (count + TILE)) + 4 * count * training.dimensions
    )
    if training.device.type == "cuda":
        room = torch.cuda.get_device_properties(training.device).total_memory
    else:
        room = memory.limit()
    if needed > room:
        raise ModelError(
            f"a kernel head with {count:,} centres needs {needed / 1e9:.1f} GB, and there are"
            f" {room / 1e9:.1f}; lower `centres`" + (" or set `solver=exact`" if nystrom else "")
        )
