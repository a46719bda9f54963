"""Validation and judge for a page that counts: least squares on the counts in soft blocks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.rewrite import repooled
from ...models.finding.counting import CountLearner
from ...models.finding.density import Blocks
from ...models.finding.density_votes import gram_of, signed_least_squares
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
        values = torch.cat([self.images.areas, self.features(graph)], dim=1)[rows]
        labels, ones = torch.zeros(len(rows), dtype=torch.long), torch.ones(len(rows))
        sample = self.sample(values, labels, ones, rows, fitted)
        return BlockJudge(sample, self._targets[rows], self.images.leads[:, rows], ramps)


class BlockJudge(FindingJudge):
    """The first feature stands for the start."""

    def __init__(
        self,
        sample: Sample,
        targets: Tensor,
        leads: Tensor,
        ramps: Callable[[Detector], list[Ramp]],
    ) -> None:
        self.sample, self._targets, self._ramps = sample, targets, ramps
        self._leads, self._is_block = leads[:, : sample.fitted], 1 - leads.sum(dim=0)
        self._residuals = self._left(sample.features)
        self.losses = self._residuals.square().sum(dim=1) / 2

    def _left(self, values: Tensor) -> Tensor:
        """The residuals of the best weights. No start is above 0, or all would be found."""
        fitted = self.sample.fitted
        signs, values = (self._leads @ values[:fitted]).sign(), values * self._is_block[:, None]
        signs[:, 0] = -1
        pairs = zip(self._targets[:fitted].T, signs, strict=True)
        found = [signed_least_squares(gram_of(values[:fitted], own), each) for own, each in pairs]
        return self._targets - values @ torch.stack(found).T

    @cached_property
    def estimate(self) -> ScoreTest:
        fitted = self.sample.fitted
        residuals = self._residuals[:fitted].T / fitted
        curvatures = self._is_block[:fitted].expand_as(residuals) / fitted
        return ScoreTest.of(self.sample.features[:fitted], residuals, curvatures, self._leads)

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        best = int(self.estimate.by_column(block[: self.sample.fitted]).argmax())
        left = self._left(torch.cat([self.sample.features, block[:, best, None]], dim=1))
        ramped = repooled(detector, ramp=self._ramps(detector)[best])
        return [self.tried(ramped, left.square().sum(dim=1) / 2)]
