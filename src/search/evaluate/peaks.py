"""Validation and judge for a page of good pictures: how many made-up faults pass their limit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...models.finding.from_good import GoodLearner, Peaks, excess_of, usual_peaks
from ..frame import Frame
from .finding import FindingJudge, FindingValidation
from .judge import BulkEstimate, Judge, Sample, Tried

_TAIL = 0.08
"""The limit is the mean excess of this share of the good pictures, which is steadier than one."""
_LEAST_LIMIT, _SOFTNESS = 2.5, 0.2
_SLIGHT, _FEW = 0.05, 10
"""A kind counts as found this often at least, and as having so many more faults."""


class PeakValidation(FindingValidation):
    images: Peaks

    def __init__(self, learner: GoodLearner, seed: int) -> None:
        super().__init__(learner, seed)
        self._learner = learner

    def validated(self, graph: Graph) -> float:
        return float(self._learner.found(graph).float().mean())

    def judge(self, frame: Frame, detectors: list[Detector], step: int) -> Judge:
        parts = self.rows[step % len(self.rows)]
        rows = np.concatenate(parts)
        values, kinds = self.features(frame.graph(detectors))[rows], self.images.kinds[rows]
        return PeakJudge(self.sample(values, kinds, torch.ones(len(rows)), rows, len(parts[0])))


def _found(excess: Tensor, is_fault: Tensor, fitted: int) -> Tensor:
    """Of (rows, candidates) excesses: about 1 for a fault beyond the limit, and else 0."""
    good = excess[:fitted][~is_fault[:fitted]]
    limit = good.topk(max(1, round(_TAIL * len(good))), dim=0).values.mean(dim=0)
    shares = (excess / limit.clamp(min=_LEAST_LIMIT)).clamp(min=0.01)
    return (shares.log() / _SOFTNESS).sigmoid() * is_fault[:, None]


def _joined(excess: Tensor, block: Tensor, is_fault: Tensor, fitted: int) -> Tensor:
    """The excesses, with each of the block's sentences added in turn."""
    middle, spread = usual_peaks(block[:fitted][~is_fault[:fitted]])
    return torch.maximum(excess[:, None], (block - middle) / spread)


@dataclass(frozen=True)
class PeakEstimate(BulkEstimate):
    """Exact. ``on_values`` are the rows' excesses, and ``on_squares`` their weights."""

    def gains(self, blocks: Iterable[Tensor], sizes: list[int], most: int | None) -> list[float]:
        excess, is_fault = self.on_values, self.on_squares > 0
        before = _found(excess[:, None], is_fault, self.rows)
        after = _found(
            _joined(excess, torch.cat([*blocks]), is_fault, self.rows), is_fault, self.rows
        )
        return [*(self.on_squares @ (after - before) / self.rows).tolist()]


class PeakJudge(FindingJudge):
    """The labels are the kinds of fault, and 0 for good pictures.

    Nobody knows which kind will come, so a fault weighs the more, the fewer of its kind are found.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample, self._is_fault, fitted = sample, sample.labels > 0, sample.fitted
        good = sample.features[:fitted][~self._is_fault[:fitted]]
        self._excess = excess_of(sample.features, good)
        found, kinds = (
            _found(self._excess[:, None], self._is_fault, len(self._excess)),
            sample.labels,
        )
        counts = torch.bincount(kinds) + _FEW
        self._weights = (
            self._is_fault / (torch.bincount(kinds, found[:, 0]) + _SLIGHT * counts)[kinds]
        )
        self._weights /= self._weights.mean()
        self.losses = self._losses(self._excess[:, None])

    def _losses(self, excess: Tensor) -> Tensor:
        """Held-out good pictures have their say in the held-out faults' limit."""
        fitted, is_fault = self.sample.fitted, self._is_fault
        own, held = (_found(excess, is_fault, rows)[:, 0] for rows in (fitted, len(excess)))
        return self._weights * (1 - torch.cat([own[:fitted], held[fitted:]]))

    @cached_property
    def estimate(self) -> PeakEstimate:
        fitted = self.sample.fitted
        return PeakEstimate(fitted, self._excess[:fitted], self._weights[:fitted], torch.zeros(0))

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        joined = _joined(self._excess, block, self._is_fault, self.sample.fitted)
        is_repeat = self.repeats(block[:, 0], self.sample.features)
        return [self.tried(detector, self.losses if is_repeat else self._losses(joined))]
