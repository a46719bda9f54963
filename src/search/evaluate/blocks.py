"""Validation and judge for a page that counts: least squares on the counts in soft blocks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.rewrite import repooled
from ...models.finding.counting import CountLearner, signed_least_squares
from ...models.finding.density import Blocks
from ...runtime.heads.votes import Ramp
from ..frame import Frame
from .finding import FindingJudge, FindingValidation
from .judge import Judge, Sample, Tried
from .score_test import ScoreTest


class BlockValidation(FindingValidation):
    images: Blocks

    def __init__(self, learner: CountLearner, seed: int) -> None:
        super().__init__(learner, seed)
        targets = self.images.targets
        self._targets = targets / targets.std(dim=0).clamp(min=1e-9)

    def validated(self, graph: Graph) -> float:
        """The share of the counts' variance that it explains."""
        judges = [self._judge(graph, part, lambda _: []) for part in range(len(self.rows))]
        losses = torch.cat([each.losses[each.sample.fitted :] for each in judges])
        return max(0.0, 1 - 2 * float(losses.mean()) / self._targets.shape[1])

    def judge(self, frame: Frame, detectors: list[Detector], step: int) -> Judge:
        def ramps(detector: Detector) -> list[Ramp]:
            return self.images.ramps(frame.alone([detector]), [detector])[0]

        return self._judge(frame.graph(detectors), step % len(self.rows), ramps)

    def _judge(self, graph: Graph, part: int, ramps: Callable[[Detector], list[Ramp]]) -> Judge:
        rows, fitted = np.concatenate(self.rows[part]), len(self.rows[part][0])
        values = torch.cat([self.images.areas[:, None], self.features(graph)], dim=1)[rows]
        labels, ones = torch.zeros(len(rows), dtype=torch.long), torch.ones(len(rows))
        return BlockJudge(
            self.sample(values, labels, ones, rows, fitted), self._targets[rows], ramps
        )


class BlockJudge(FindingJudge):
    """The first feature stands for the start. A lead is a covariance with the class's count."""

    def __init__(
        self, sample: Sample, targets: Tensor, ramps: Callable[[Detector], list[Ramp]]
    ) -> None:
        self.sample, self._targets, self._ramps = sample, targets, ramps
        ones, fitted = sample.features[: sample.fitted, 0], targets[: sample.fitted]
        self._leads = (fitted - torch.outer(ones, ones @ fitted) / (ones @ ones)).T
        self._residuals = self._left(sample.features)
        self.losses = self._residuals.square().sum(dim=1) / 2

    def _left(self, values: Tensor) -> Tensor:
        """The residuals of the best weights. The start may have either sign."""
        values = torch.cat([values[:, :1], values], dim=1)
        fitted, targets = values[: self.sample.fitted], self._targets[: self.sample.fitted]
        signs = (self._leads @ fitted).sign()
        signs[:, :2] = torch.tensor([1, -1])
        found = [signed_least_squares(fitted, *pair) for pair in zip(targets.T, signs, strict=True)]
        return self._targets - values @ torch.stack(found).T

    @cached_property
    def estimate(self) -> ScoreTest:
        fitted = self.sample.fitted
        residuals = self._residuals[:fitted].T / fitted
        curvatures = torch.full_like(residuals, 1 / fitted)
        return ScoreTest.of(self.sample.features[:fitted], residuals, curvatures, self._leads)

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        best = int(self.estimate.by_column(block[: self.sample.fitted]).argmax())
        left = self._left(torch.cat([self.sample.features, block[:, best, None]], dim=1))
        ramped = repooled(detector, ramp=self._ramps(detector)[best])
        return [self.tried(ramped, left.square().sum(dim=1) / 2)]
