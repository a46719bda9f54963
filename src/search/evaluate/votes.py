"""The judge for a page: the one rectangle of a sentence that adds most to a logistic head.

The head has weights W on the present sentences, and each has the sign of its class's lead. With
probabilities p, one-hot labels y and row weights s, a new column z has the gradient and curvature

    g = Σ s z (y − p)        H = Σ s z² (diag p − p pᵀ) − Cᵀ A⁻¹ C,

where A is the curvature by W's free weights and C the cross term, so that H is what the present
sentences cannot make up for (a Schur complement). The Newton step H⁻¹ g lowers the loss by
gᵀ H⁻¹ g / 2.

In bulk, H is replaced by one curvature for each image times one matrix for the classes, and a
rectangle is taken for the sum of its regions. One covariance of a sentence's regions then gives the
gains of all its rectangles. A trial takes the best few exactly, each under several ramps.

All sums run over a priority sample, which favours the images that are still in doubt.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from ...graph.layers import Detector
from ...graph.rewrite import repooled
from ...runtime.combinators import raised
from ...runtime.heads import softmax
from ...runtime.heads.softmax import Softmax
from ...runtime.heads.votes import Ramp, first_ramp, lead_signs, rounded_ramp
from ...runtime.pooling import ramped
from .judge import BulkEstimate, Judge, Sample, Trial, Tried, rectangle_masks

ALIKE = 0.88
"""Two sentences that correlate more, either way, say the same thing or its opposite."""
_MOST_ROWS, _FEWEST_ROWS, _PIXELS = 14_000, 600, 20_000_000
"""The sample has as many images as have so many pixels, within those bounds."""
_RECTANGLES = 5
"""Of one sentence, in a trial."""
_RAMPS = ((0.02, 0.98), (0.02, 0.6), (0.4, 0.98), (0.02, 0.25), (0.75, 0.99), (0.25, 0.75))
"""The shares of the images that lie below ``from`` and below ``to``."""
_HOPELESS = 0.2
"""The whole picture gets no trial if its estimate is under this share of a rectangle's."""
_RIDGE = 0.02
"""In bulk, this share of a candidate's variance counts as new, so a near-repeat gains little."""


class VotesJudge(Judge):
    fewest_rows = 3000  # The best of hundreds of rectangles looks good by chance on fewer.

    def __init__(
        self,
        sample: Sample,
        solved: Tensor,
        seed: int,
        *,
        symmetric: bool = False,
        pixels: int = 1,
        unramped: Tensor | None = None,
    ) -> None:
        """``solved`` are the head's weights on the sample's fitted rows. Those at 0 stay there.

        With ``symmetric``, a rectangle must be its own mirror image. An image has ``pixels``.
        ``unramped`` are the sample's features before their ramps.
        """
        self._symmetric = symmetric
        fitted, labels, weights = sample.fitted, sample.labels, sample.weights
        whole = Softmax.of(sample.features[:fitted], labels[:fitted], weights[:fitted], len(solved))
        chances = whole.chances(solved)
        importance = (whole.residuals(chances).norm(dim=1) + 0.03) * whole.shares
        order, self._priorities = softmax.by_priority(importance, seed)
        order = order[: min(max(_PIXELS // pixels, _FEWEST_ROWS), _MOST_ROWS)]
        self._importance, self._chances = importance[order], chances[order]
        self._unsampled = whole.shares[order]
        self._stands_for = softmax.stands_for(self._importance, self._priorities)
        shares = self._shares(len(order))
        problem = replace(whole, values=whole.values[order], labels=labels[order], shares=shares)
        self._problem = problem
        rows = torch.cat([order, torch.arange(fitted, len(labels), device=order.device)])
        self.sample = sample._replace(
            features=softmax.with_ones(sample.features[rows]),
            labels=labels[rows],
            weights=torch.cat([shares * len(order), weights[fitted:]]),
            fitted=len(order),
            rows=sample.rows[rows.cpu().numpy()],
        )
        self._scores = self.sample.features @ solved.float().T
        self.losses = self._losses(self._scores)
        self._free = softmax.in_use(solved).flatten()
        curvature = softmax.curvature(
            problem.values, self._chances, shares, whole.penalty, self._free
        )
        self._root = torch.linalg.cholesky(curvature)
        self._residuals = problem.residuals(self._chances) * shares[:, None]
        self._joint = (self._chances[:, :, None] * problem.values[:, None]).flatten(1)
        # On the sample the present weights are not quite the best, which is no sentence's merit.
        self._slack = self._whitened(problem.pull(solved, self._chances)[:, None])[:, 0]
        # The ramps are fitted again in the end, so a sentence must be new under a wide one too.
        present = [problem.values[:, :-1]]
        for column in () if unramped is None else unramped[order].T:
            present.append(ramped(column, ramps_to_try(column, self._stands_for)[0])[:, None])
        self._present = self._standard(torch.cat(present, dim=1))

    def _repeats(self, columns: Tensor) -> Tensor:
        """Whether each says nearly what a present sentence does, or its opposite."""
        standard = self._standard(columns[: self.sample.fitted])
        return ((standard.T @ self._present).abs() > ALIKE).any(dim=1)

    def _shares(self, rows: int) -> Tensor:
        return self._unsampled[:rows] * softmax.stands_for(
            self._importance[:rows], self._priorities
        )

    def _whitened(self, columns: Tensor) -> Tensor:
        """L⁻¹ times the rows of the free weights, where A = L Lᵀ."""
        found: Tensor = torch.linalg.solve_triangular(self._root, columns[self._free], upper=False)
        return found

    def _losses(self, scores: Tensor) -> Tensor:
        return self.sample.weights * cross_entropy(scores, self.sample.labels, reduction="none")

    def _standard(self, columns: Tensor) -> Tensor:
        """Columns whose dot products are their correlations over all the fitted images."""
        each = self._stands_for
        return normalize((columns - each @ columns / each.sum()) * each.sqrt()[:, None], dim=0)

    def bulk(self, rows: int) -> "RectangleEstimate":
        problem = self._problem
        shares, chances = self._shares(rows), self._chances[:rows]
        residuals = problem.residuals(self._chances)[:rows]
        # As for the linear judge, a confident mistake must not promise a huge gain.
        floor = residuals.square().sum(dim=1) / 4
        doubt = torch.maximum(1 - chances.square().sum(dim=1), floor) + 0.003
        root = (shares * doubt).sqrt()[:, None].clamp(min=1e-12)
        axes, sizes, _ = torch.linalg.svd(problem.values[:rows] * root, full_matrices=False)
        basis = axes[:, sizes > 1e-4 * sizes[0]]
        weighted = chances * shares[:, None]
        between = (weighted.sum(dim=0).diag() - weighted.T @ chances) / root.square().sum()
        values, vectors = torch.linalg.eigh(between)
        pulls = residuals * shares[:, None] / root
        members = one_hot(problem.labels[:rows], problem.classes) * shares[:, None]
        others = shares[:, None] - members
        leads = (normalize(members, p=1, dim=0) - normalize(others, p=1, dim=0)) / root
        on_values = torch.cat([pulls - basis @ (basis.T @ pulls), leads, basis], dim=1)
        whitening = vectors * (values.clamp(min=0) + 0.1 / len(values)).rsqrt()
        return RectangleEstimate(
            rows,
            on_values.T.contiguous().cpu(),
            root.T.cpu(),
            torch.zeros(0),
            whitening.T.cpu(),
            self._symmetric,
        )

    def trial(self, block: Tensor, most: int | None) -> Trial:
        """Of a block's columns, the one that gains most and is like no present sentence."""
        fitted, problem, chances = self.sample.fitted, self._problem, self._chances
        shares, classes = problem.shares, problem.classes
        centred = block - (shares @ block[:fitted]) / shares.sum()
        # (columns, classes, images)
        each = centred[:fitted].T[:, None] * (chances * shares[:, None]).T
        cross = -(each.flatten(0, 1) @ self._joint).view(len(each), classes, classes, -1)
        cross.diagonal(dim1=1, dim2=2).add_((each @ problem.values).transpose(1, 2))
        squares = each * centred[:fitted].T[:, None]
        own = (squares.sum(dim=2).diag_embed() - squares @ chances).double()
        known = self._whitened(cross.flatten(2).flatten(0, 1).double().T).T
        known = known.unflatten(0, (-1, classes))
        curvatures = own - known @ known.transpose(1, 2)
        floor = problem.penalty + 1e-3 * own.diagonal(dim1=1, dim2=2).mean(dim=1, keepdim=True)
        curvatures.diagonal(dim1=1, dim2=2).add_(floor)
        pulls = (centred[:fitted].T @ self._residuals).double() - known @ self._slack
        signs = lead_signs(block[:fitted], problem.labels, classes, self._stands_for).T
        steps = _signed_steps(curvatures, pulls, signs * ~self._repeats(block)[:, None])
        best = int((steps * pulls).sum(dim=1).argmax())
        through = self._scores.new_zeros(len(self._free))
        through[self._free] = torch.linalg.solve_triangular(
            self._root.T, (steps[best] @ known[best])[:, None], upper=True
        )[:, 0].float()
        change = (
            centred[:, best, None] * steps[best].float()
            - self.sample.features @ through.view(classes, -1).T
        )
        options = [
            self.losses - self._losses(self._scores + size * change) for size in (0.3, 0.7, 1, 1.5)
        ]
        falls = max(options, key=lambda falls: float(falls[:fitted].sum()))
        return Trial([best], float(falls[:fitted].mean()), self.sample.held(falls))

    def placings(
        self, detector: Detector, block: Tensor, most: int | None, tidy: bool
    ) -> list[Tried]:
        """Over the whole picture, or over a rectangle that is clearly better on held-out images."""
        pooling, fitted = detector.pooling, self.sample.fitted
        if pooling.over or pooling.ramp:
            return [Tried(detector, *self.trial(block, None)[1:])]
        stretches, masks = rectangle_masks(pooling.grid)
        masks = masks.to(block.device)

        def best_of(rectangles: list[int]) -> Tried:
            """The best rectangle under a wide ramp, and then its best ramp."""
            values, shares = _over(block, masks[:, rectangles], detector), self._problem.shares
            ramps = [ramps_to_try(column[:fitted], shares) for column in values.T]
            wide = torch.stack(
                [ramped(column, own[0]) for column, own in zip(values.T, ramps, strict=True)], dim=1
            )
            n = self.trial(wide, None).kept[0] if ramps[1:] else 0
            ramps[n] = ramps[n][:1] if self._repeats(wide)[n] else ramps[n]
            columns = torch.stack([ramped(values[:, n], ramp) for ramp in ramps[n]], dim=1)
            (best,), gain, held = self.trial(columns, None)
            placed = repooled(detector, over=stretches[rectangles[n]], ramp=ramps[n][best])
            return Tried(placed, gain, held)

        everywhere = int(masks.sum(dim=0).argmax())
        if len(stretches) == 1:
            return [best_of([everywhere])]
        (gains,) = self._estimate.by_rectangle([block[:fitted].clone()], [block.shape[1]])
        placed = best_of(_varied(gains.to(block.device), masks))
        if _is_clear(placed.held) and gains[everywhere] < _HOPELESS * gains.max():
            return [placed]
        whole = best_of([everywhere])
        return [placed, whole] if _is_clear(placed.held - whole.held) else [whole]

    @cached_property
    def _estimate(self) -> "RectangleEstimate":
        return self.bulk(self.sample.fitted)


def _is_clear(falls: Tensor) -> bool:
    """Whether held-out losses fell by more than a standard error."""
    return bool(falls.sum() > falls.norm())


def _signed_steps(curvatures: Tensor, pulls: Tensor, signs: Tensor) -> Tensor:
    """Each column's Newton step, with every weight that would take the wrong sign held at 0."""
    free = signs != 0
    for _ in range(signs.shape[1]):
        mask = free.double()
        held = curvatures * mask[:, None] * mask[:, :, None] + (1 - mask).diag_embed()
        steps: Tensor = torch.linalg.solve(held, pulls * mask)
        wrong = steps * signs
        if wrong.min() >= 0:
            break
        free &= (wrong >= 0) | (wrong > wrong.amin(dim=1, keepdim=True) / 2)
    return steps * free


def _over(block: Tensor, masks: Tensor, detector: Detector) -> Tensor:
    """A sentence's values over some rectangles, from those of its regions."""
    pooling = detector.pooling
    if pooling.pool == "max":
        return torch.stack([block[:, mask > 0].amax(dim=1) for mask in masks.T], dim=1)
    areas = 1 if pooling.pool == "count" else masks.sum(dim=0)
    return raised(raised(block, 1 / pooling.power) @ (masks / areas), pooling.power)


def _varied(gains: Tensor, masks: Tensor) -> list[int]:
    """The best rectangles, of which no two are nearly the same."""
    areas, chosen = masks.sum(dim=0), list[int]()
    while len(chosen) < _RECTANGLES and gains.max() > -1:
        chosen.append(best := int(gains.argmax()))
        shared = masks[:, best] @ masks
        gains = gains.masked_fill(shared > 0.8 * (areas + areas[best] - shared), -1)
    return chosen


def ramps_to_try(values: Tensor, shares: Tensor) -> list[Ramp]:
    ordered, order = values[:: len(values) // 3000 + 1].sort()
    below = shares[:: len(values) // 3000 + 1][order].cumsum(dim=0)
    places = torch.searchsorted(below, below[-1] * below.new_tensor(_RAMPS)).clamp(
        max=len(below) - 1
    )
    ends = [pair for pair in ordered[places].tolist() if pair[1] - pair[0] > 1e-3]
    return list(dict.fromkeys(rounded_ramp(*pair) for pair in ends)) or [first_ramp(values)]


@dataclass(frozen=True)
class RectangleEstimate(BulkEstimate):
    """``on_values`` give each class's gradient, each class's lead, and the present sentences'
    directions, under the weights whose roots are ``on_squares``."""

    whitening: Tensor
    """The inverse root of the curvature between the classes."""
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
        found, classes = [], len(self.whitening)
        for gram, own in zip(grams, sums.split(sizes, dim=1), strict=True):
            stretches, masks = rectangle_masks((side := math.isqrt(len(gram)),) * 2)
            pulls, leads = (own[: 2 * classes] @ masks).split(classes)
            known = own[2 * classes :]
            new = (((1 + _RIDGE) * gram.cpu() - known.T @ known) @ masks * masks).sum(dim=0)
            honest = self.whitening @ pulls.where(pulls * leads > 0, 0)
            found.append(honest.square().sum(dim=0) / (2 * new.clamp(min=0) + 1e-9))
            if self.symmetric:
                found[-1][torch.tensor([sum(across) != side - 1 for _, across in stretches])] = -1
        return found
