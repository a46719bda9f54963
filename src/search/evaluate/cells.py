"""Validation and judge for a page that is learnt from marks: logistic regression on cells."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.rewrite import repooled
from ...models.finding.from_marks import MarkLearner
from ...models.finding.marked_cells import CellRows
from ...models.pages import shown
from ...runtime.heads.softmax import with_ones
from ...runtime.pooling import ramped
from ..frame import Frame
from .finding import FindingJudge, FindingValidation
from .judge import Judge, Sample, Tried
from .score_test import ScoreTest
from .votes import ramps_to_try

_ROWS = 14_000
_REFITTED = 2
"""Of one sentence's ramps."""


class CellValidation(FindingValidation):
    def __init__(self, learner: MarkLearner, seed: int) -> None:
        super().__init__(learner, seed)
        self._cells = learner.measurer.rows
        self._solved: dict[tuple[tuple[Detector, ...], int], Tensor] = {}

    def features(self, graph: Graph) -> Tensor:
        values = self.images.features(graph)
        for column, detector in zip(values.T, shown(graph), strict=True):
            column[:] = ramped(column, detector.pooling.ramp)
        return values

    def _weights(self, graph: Graph, values: Tensor, part: int) -> Tensor:
        if (key := ((*shown(graph),), part)) not in self._solved:
            rows = self.rows[part][0]
            self._solved[key] = self._cells.take(rows).solved(values[rows])
        return self._solved[key]

    def validated(self, graph: Graph) -> float:
        """The share of the loss of guessing that it removes."""
        values, cells, loss, guessing = self.features(graph), self._cells, 0.0, 1e-30
        for part, (_, held) in enumerate(self.rows):
            own = cells.take(held)
            odds = own.odds(values[held], self._weights(graph, values, part))
            loss += float(own.reweighted(odds) @ own.losses(odds))
            guessing += float(own.weights @ own.losses(own.odds(values[held, :0], cells.guess(0))))
        return max(0.0, 1 - loss / guessing)

    def judge(self, frame: Frame, detectors: list[Detector], step: int) -> Judge:
        graph, part = frame.graph(detectors), step % len(self.rows)
        values, (fitted, held) = self.features(graph), self.rows[part]
        weights = self._weights(graph, values, part)
        odds = self._cells.odds(values, weights)
        count = round(_ROWS * math.sqrt(len(weights) - 1))
        order, hard = self._cells.take(fitted).hardest(odds[fitted], count, self.seed + step)
        rows = np.concatenate([fitted[order], held])
        own = self._cells.take(held).reweighted(odds[held])
        each = torch.cat([len(part) * normalize(part, p=1, dim=0) for part in (hard.weights, own)])
        sample = self.sample(values[rows], self._cells.labels[rows], each, rows, len(order))
        return CellJudge(sample, self._cells.take(rows), hard, weights)


class CellJudge(FindingJudge):
    """A trial fits all the weights again, since one Newton step misleads where a class is rare."""

    def __init__(self, sample: Sample, every: CellRows, fitted: CellRows, weights: Tensor) -> None:
        self.sample, self._every, self._cells = sample, every, fitted
        self._present = sample.features[: sample.fitted]
        self._weights, self.losses = self._refitted(sample.features, weights)

    def _refitted(self, values: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
        fitted, every = values[: self.sample.fitted], self._every
        weights = self._cells.refitted(fitted, start, self._cells.signs(fitted))
        return weights, self.sample.weights * every.losses(every.odds(values, weights))

    @cached_property
    def estimate(self) -> ScoreTest:
        cells = self._cells
        chances, is_own = cells.odds(self._present, self._weights).sigmoid(), cells.labels > 0
        asked, residuals = one_hot(cells.asked, cells.classes).T[1:], is_own.float() - chances
        # A confident mistake must not promise a huge gain.
        curvatures = torch.maximum(chances * (1 - chances), residuals.square() / 4)
        own, others = (normalize(asked * cells.counts * each, p=1) for each in (is_own, ~is_own))
        shares = asked * cells.weights / cells.weights.sum()
        present = with_ones(self._present)
        return ScoreTest.of(present, shares * residuals, shares * curvatures, own - others)

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        fitted, values = self.sample.fitted, block[:, 0]
        ramp = detector.pooling.ramp
        ramps = [ramp] if ramp else ramps_to_try(values[:fitted], torch.ones(fitted))
        columns = torch.stack([ramped(values, each) for each in ramps], dim=1)
        gains = self.estimate.by_column(columns[:fitted])
        is_repeat = not ramp and self.repeats(columns[:fitted, 0], self._present)
        found = []
        for n in gains.topk(min(_REFITTED, len(ramps))).indices.tolist():
            start = torch.nn.functional.pad(self._weights, (1, 0))
            wider = torch.cat([columns[:, n, None], self.sample.features], dim=1)
            losses = self.losses if is_repeat else self._refitted(wider, start)[1]
            found.append(self.tried(repooled(detector, ramp=ramps[n]), losses))
        return found
