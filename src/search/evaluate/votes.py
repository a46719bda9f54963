"""The judge for a page: the one rectangle of a sentence that adds most to a logistic head.

It looks at a sample in which the images that are still in doubt count most, since the others
hardly change any sum. In bulk, a sentence's regions give the gains of all its rectangles from one
covariance. A trial then takes the best few exactly, each under several ramps, by a Newton step.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ...graph.layers import Detector
from ...graph.rewrite import repooled
from ...runtime.combinators import raised
from ...runtime.heads import softmax
from ...runtime.heads.softmax import Softmax
from ...runtime.heads.votes import Ramp, first_ramp, rounded_ramp
from ...runtime.pooling import ramped
from .judge import BulkEstimate, Judge, Sample, Trial, Tried, rectangle_masks

_SAMPLE = 14_000
_RECTANGLES = 5
"""Of one sentence, in a trial."""
_RAMPS = ((0.02, 0.98), (0.02, 0.6), (0.4, 0.98), (0.02, 0.25), (0.75, 0.99), (0.25, 0.75))
"""The shares of the images that lie below ``from`` and below ``to``."""


class VotesJudge(Judge):
    fewest_rows = 3000  # The best of hundreds of rectangles looks good by chance on fewer.

    def __init__(self, sample: Sample, solved: Tensor, seed: int, symmetric: bool = False) -> None:
        """``solved`` are the head's weights on the sample's fitted rows.

        With ``symmetric``, a rectangle must be its own mirror image.
        """
        self._symmetric = symmetric
        fitted, labels, weights = sample.fitted, sample.labels, sample.weights
        whole = Softmax.of(sample.features[:fitted], labels[:fitted], weights[:fitted], len(solved))
        chances = whole.chances(solved)
        importance = (whole.residuals(chances).norm(dim=1) + 0.03) * whole.shares
        order, self._priorities = softmax.by_priority(importance, seed)
        order = order[:_SAMPLE]
        self._importance, self._chances = importance[order], chances[order]
        self._unweighted = whole.shares[order]
        shares = self._shares(len(order))
        self._problem = replace(
            whole, values=whole.values[order], labels=labels[order], shares=shares
        )
        rows = torch.cat([order, torch.arange(fitted, len(labels), device=order.device)])
        values = softmax.with_ones(sample.features[rows])
        own = sample.rows[rows.cpu().numpy()]
        self.sample = Sample(
            values,
            labels[rows],
            torch.cat([shares * len(order), weights[fitted:]]),
            len(order),
            own,
            None,
        )
        self._scores = values @ solved.float().T
        self.losses = self._losses(self._scores)
        problem = self._problem
        self._root = torch.linalg.cholesky(
            softmax.curvature(problem.values, self._chances, shares, whole.penalty)
        )
        self._residuals = problem.residuals(self._chances) * shares[:, None]
        self._joint = (self._chances[:, :, None] * problem.values[:, None]).flatten(1)
        # On the sample the present weights are not quite the best, which is no sentence's merit.
        self._slack = self._whitened(problem.pull(solved, self._chances)[:, None])[:, 0]

    def _shares(self, rows: int) -> Tensor:
        return self._unweighted[:rows] * softmax.stands_for(
            self._importance[:rows], self._priorities
        )

    def _whitened(self, columns: Tensor) -> Tensor:
        found: Tensor = torch.linalg.solve_triangular(self._root, columns, upper=False)
        return found

    def _losses(self, scores: Tensor) -> Tensor:
        return self.sample.weights * cross_entropy(scores, self.sample.labels, reduction="none")

    def bulk(self, rows: int) -> BulkEstimate:
        shares, chances = self._shares(rows), self._chances[:rows]
        residuals = self._problem.residuals(self._chances)[:rows]
        # As for the linear judge, a confident mistake must not promise a huge gain.
        doubt = (
            torch.maximum(1 - chances.square().sum(dim=1), residuals.square().sum(dim=1) / 4)
            + 0.003
        )
        root = (shares * doubt).sqrt()[:, None]
        axes, sizes, _ = torch.linalg.svd(self._problem.values[:rows] * root, full_matrices=False)
        basis = axes[:, sizes > 1e-4 * sizes[0]]
        # One curvature for each image, and one for the classes that all the images share.
        weighted = chances * shares[:, None]
        between = (weighted.sum(dim=0).diag() - weighted.T @ chances) / root.square().sum()
        values, vectors = torch.linalg.eigh(between)
        pulls = (
            residuals
            * shares[:, None]
            / root.clamp(min=1e-12)
            @ (vectors * (values.clamp(min=0) + 0.1 / len(values)).rsqrt())
        )
        on_values = torch.cat([pulls - basis @ (basis.T @ pulls), basis], dim=1).T.contiguous()
        return RectangleEstimate(
            rows, on_values.cpu(), root.T.cpu(), torch.zeros(0), len(values), self._symmetric
        )

    def trial(self, block: Tensor, most: int | None) -> Trial:
        """Of a block's columns, the one that gains most."""
        fitted, problem, chances = self.sample.fitted, self._problem, self._chances
        shares, classes = problem.shares, problem.classes
        centred = block - (shares @ block[:fitted]) / shares.sum()
        each = (
            centred[:fitted].T[:, None] * (chances * shares[:, None]).T
        )  # (columns, classes, images)
        cross = -(each.flatten(0, 1) @ self._joint).view(len(each), classes, classes, -1)
        cross.diagonal(dim1=1, dim2=2).add_((each @ problem.values).transpose(1, 2))
        squares = each * centred[:fitted].T[:, None]
        own = (squares.sum(dim=2).diag_embed() - squares @ chances).double()
        known = self._whitened(cross.flatten(2).flatten(0, 1).double().T).T.unflatten(
            0, (-1, classes)
        )
        novelty = own - known @ known.transpose(1, 2)
        floor = problem.penalty + 1e-3 * own.diagonal(dim1=1, dim2=2).mean(dim=1, keepdim=True)
        novelty.diagonal(dim1=1, dim2=2).add_(floor)
        pulls = (centred[:fitted].T @ self._residuals).double() - known @ self._slack
        steps = torch.linalg.solve(novelty, pulls)
        best = int((steps * pulls).sum(dim=1).argmax())
        through = torch.linalg.solve_triangular(
            self._root.T, (steps[best] @ known[best])[:, None], upper=True
        )
        change = (
            centred[:, best, None] * steps[best].float()
            - self.sample.features @ through.view(classes, -1).float().T
        )
        options = [
            self.losses - self._losses(self._scores + size * change) for size in (0.3, 0.7, 1, 1.5)
        ]
        falls = max(options, key=lambda falls: float(falls[:fitted].sum()))
        return Trial([best], float(falls[:fitted].mean()), falls[fitted:].cpu())

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        pooling, fitted = detector.pooling, self.sample.fitted
        if pooling.over or pooling.ramp:
            return [Tried(detector, *self.trial(block, None)[1:])]
        stretches, masks = rectangle_masks(pooling.grid)
        masks = masks.to(block.device)
        (gains,) = self._estimate.by_rectangle([block[:fitted].clone()], [block.shape[1]])
        chosen = _varied(gains.to(block.device), masks)
        if pooling.pool == "max":
            values = torch.stack([block[:, masks[:, n] > 0].amax(dim=1) for n in chosen], dim=1)
        else:
            areas = 1 if pooling.pool == "count" else masks[:, chosen].sum(dim=0)
            means = raised(block, 1 / pooling.power) @ (masks[:, chosen] / areas)
            values = raised(means, pooling.power)
        options = [
            (n, ramp)
            for n in range(len(chosen))
            for ramp in _ramps(values[:fitted, n], self._problem.shares)
        ]
        columns = torch.stack([ramped(values[:, n], ramp) for n, ramp in options], dim=1)
        (best,), gain, held = self.trial(columns, None)
        n, ramp = options[best]
        return [Tried(repooled(detector, over=stretches[chosen[n]], ramp=ramp), gain, held)]

    @cached_property
    def _estimate(self) -> "RectangleEstimate":
        estimate = self.bulk(self.sample.fitted)
        assert isinstance(estimate, RectangleEstimate)
        return estimate


def _varied(gains: Tensor, masks: Tensor) -> list[int]:
    """The best rectangles, of which no two are nearly the same."""
    areas, chosen = masks.sum(dim=0), list[int]()
    while len(chosen) < _RECTANGLES and gains.max() > -1:
        chosen.append(best := int(gains.argmax()))
        shared = masks[:, best] @ masks
        gains = gains.masked_fill(shared > 0.8 * (areas + areas[best] - shared), -1)
    return chosen


def _ramps(values: Tensor, shares: Tensor) -> list[Ramp]:
    ordered, order = values[:: len(values) // 3000 + 1].sort()
    below = shares[:: len(values) // 3000 + 1][order].cumsum(dim=0)
    places = torch.searchsorted(below, below[-1] * below.new_tensor(_RAMPS)).clamp(
        max=len(below) - 1
    )
    ends = [pair for pair in ordered[places].tolist() if pair[1] - pair[0] > 1e-3]
    return list(dict.fromkeys(rounded_ramp(*pair) for pair in ends)) or [first_ramp(values)]


@dataclass(frozen=True)
class RectangleEstimate(BulkEstimate):
    """``on_values`` are the classes' residuals and then the known directions, under the weights
    whose roots are ``on_squares``. A rectangle is taken for the sum of its regions."""

    classes: int
    symmetric: bool

    def gains(self, blocks: Iterable[Tensor], sizes: list[int], most: int | None) -> list[float]:
        return [float(each.max()) for each in self.by_rectangle(blocks, sizes)]

    def by_rectangle(self, blocks: Iterable[Tensor], sizes: list[int]) -> list[Tensor]:
        start, origin, sums = 0, None, torch.zeros(())
        grams: list[Any] = [0] * len(sizes)
        for block in blocks:
            rows = slice(start, start := start + len(block))
            origin = block.mean(dim=0) if origin is None else origin
            block.sub_(origin).mul_(self.on_squares[0, rows, None].to(block))
            sums = sums + (self.on_values[:, rows].to(block) @ block).cpu()
            grams = [
                gram + own.T @ own
                for gram, own in zip(grams, block.split(sizes, dim=1), strict=True)
            ]
        found = []
        for gram, own in zip(grams, sums.split(sizes, dim=1), strict=True):
            stretches, masks = rectangle_masks((side := math.isqrt(len(gram)),) * 2)
            pulls, known = own[: self.classes], own[self.classes :]
            new = (1.002 * gram.cpu() - known.T @ known) @ masks
            found.append(
                (pulls @ masks).square().sum(dim=0)
                / (2 * (new * masks).sum(dim=0).clamp(min=0) + 1e-9)
            )
            if self.symmetric:
                found[-1][torch.tensor([sum(across) != side - 1 for _, across in stretches])] = -1
        return found
