"""Votes whose points add up to the number of things, also where those overlap."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...data.marked.sizes import spacing_of, usual_side
from ...data.splits import Rows
from ...data.threads import on_threads
from ...graph import limits
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...runtime.heads.votes import (
    LARGEST_VOTE,
    FittedVotes,
    Ramp,
    cell_lead_signs,
    rounded_ramp,
)
from ...runtime.precision import single_precision
from ..pages import shown, with_votes, without_ramps
from .density import SHORTEST, Blocks, counted, peak_of, planes_of, train
from .finds import Finder
from .learner import READ_PIXELS, Fitted, Learner
from .measures import Tallies
from .measuring import half
from .windows import Window, WindowMaps, sampled, windows_of

_CELLS = 1_200_000
"""In all the windows."""
_STEPS, _RATE = 300, 0.02

Values = list[tuple[Tensor, Tensor]]
"""Each window's (sentences, rows, columns) values, and its density."""


class CountLearner(Learner):
    metric = "count-accuracy"

    def value(self, tallies: Tallies) -> float:
        return tallies.count_accuracy

    def rough_loss(self) -> float:
        """Of ridge regression."""
        blocks, total = self.measurer, 0.0
        values = torch.cat([blocks.features(self.pictures.graph), blocks.areas], dim=1)
        values *= blocks.is_block
        for some, held in self.parts:
            fitted, own = blocks.rows_of(some), blocks.rows_of(held)
            gram = (values[fitted].T @ values[fitted]).double()
            gram += (1e-4 * gram.diagonal() + 1e-6).diag()
            weights = torch.linalg.solve(gram, (values[fitted].T @ blocks.targets[fitted]).double())
            total += float((values[own] @ weights.float() - blocks.targets[own]).square().sum())
        return total / float(blocks.targets.square().sum())

    @cached_property
    def _sigmas(self) -> tuple[float, float]:
        """In cells: that of a dot's density, and that of the usual thing's."""
        pictures = self.pictures
        some = pictures.sample(0, np.flatnonzero(pictures.is_marked))
        things = [pictures[index].things for index in some.tolist()]
        cell = pictures.graph.voting_cell / (pictures.rule.magnify or 1)
        side = usual_side([thing for own in things for thing in own]) / cell
        dot = 1.0 if side > 3 else min(max(0.3 * spacing_of(things) / cell, 1.0), 4.0)
        return dot, max(dot, side / 6)

    @property
    def sigma(self) -> float:
        return self._sigmas[1]

    @cached_property
    def measurer(self) -> Blocks:
        pictures = self.pictures
        pixels = _CELLS * min(pictures.graph.voting_cell, 4) ** 2

        def cut(index: int) -> list[Window]:
            planes, graph = planes_of(pictures[index], self._sigmas[0]), pictures.graph
            versions = self.versions(index, pixels)
            return [w for own in versions for w in windows_of(index, own, planes, graph)]

        def every() -> Iterator[tuple[Window, float]]:
            for found in pictures.each(cut, pictures.sample(min(READ_PIXELS, 3 * pixels))):
                self.tick()
                yield from ((window, 1.0) for window in found)

        _ = self._sigmas  # Before the threads ask for it.
        return Blocks(sampled(every(), pixels), self.sigma)

    def values(self, graph: Graph) -> Values:
        """Of each of the measurer's windows."""
        maps = WindowMaps(graph)

        def measured(window: Window) -> tuple[Tensor, Tensor]:
            values = half(maps.of(window) * window.planes["counted"])
            return torch.from_numpy(values), torch.from_numpy(window.planes["density"])

        return on_threads(measured, self.measurer.windows)

    def of_pictures(self, values: Values, pictures: Rows) -> Values:
        pairs = zip(values, self.measurer.windows, strict=True)
        return [own for own, window in pairs if window.picture in pictures] or values

    def held_out(self, finders: Sequence[Finder]) -> Tallies:
        points = self.held_out_points(finders)
        for finder, (_, held) in zip(finders, self.parts, strict=True):
            for row in points.keys() & held.tolist():
                points[row] /= finder.head.each
        return self.pictures.tallies(
            lambda seen: points[seen.index], np.array(sorted(points)), each=1
        )

    @single_precision()
    def fitted(
        self, graph: Graph, most: int | None, keep_ramps: bool = False, validate: bool = True
    ) -> Fitted:
        values, sentences = self.values(without_ramps(graph)), shown(graph)
        ramps = [own[0] for own in self.measurer.ramps(graph, sentences)]
        loose = [not (keep_ramps and each.pooling.ramp) for each in sentences]

        def voted(some: Values) -> Graph:
            found, each = _Votes(some, ramps, loose, self.sigma).fitted(most)
            page = with_votes(graph, self.classes, found)
            return changed(page, head=changed(page.head, each=each))

        parts = self.parts if validate else []
        finders = [self.finder(voted(self.of_pictures(values, some))) for some, _ in parts]
        return Fitted(voted(values), self.held_out(finders) if finders else None)


def signed_least_squares(values: Tensor, target: Tensor, signs: Tensor) -> Tensor:
    """The best weights that have those signs, or are 0."""
    from scipy.optimize import nnls

    if not len(signs):
        return signs.float()
    return signs.float() * torch.tensor(nnls((values * signs).double(), target.double())[0]).float()


class _Votes:
    """Real weights and ramps are trained together; then the ramps make up for the rounding."""

    def __init__(self, windows: Values, ramps: list[Ramp], loose: list[bool], sigma: float) -> None:
        self._windows, self._sigma, self._loose = windows, sigma, torch.tensor(loose).bool()
        self._ends = torch.tensor(ramps).view(-1, 2).T
        self._moves = torch.zeros_like(self._ends, requires_grad=True)
        random, count = torch.Generator().manual_seed(0), 40_000 // len(windows) + 1
        drawn = (torch.randint(own[0].numel(), (count,), generator=random) for _, own in windows)
        self._sample, self._density = (
            torch.cat(each, dim=1).float()
            for each in zip(
                *(
                    (v.flatten(1)[:, n], d.flatten(1)[:, n])
                    for (v, d), n in zip(windows, drawn, strict=True)
                ),
                strict=True,
            )
        )

    def fitted(self, most: int | None) -> tuple[FittedVotes, float]:
        """The votes, and the points of one thing."""
        signs, ones = self._signs(), torch.ones(1, self._sample.shape[1])
        values = torch.cat([self._ramped(self._sample).detach(), ones]).T
        signs = torch.cat([signs, -torch.ones(len(signs), 1)], dim=1)  # No start is above 0.
        targets = self._density / peak_of(self._sigma)
        weights = torch.stack(
            [signed_least_squares(values, *p) for p in zip(targets, signs, strict=True)]
        )
        weights = self._trained(weights, signs)
        if most and weights.shape[1] > most + 1:
            worth = weights[:, :-1].abs() * values[:, :-1].std(dim=0)
            signs[:, :-1] *= worth >= worth.topk(most, dim=1).values[:, -1:]
            weights = self._trained(weights, signs)
        largest = weights[:, :-1].abs().amax(dim=1).clamp(min=1e-6)
        unit = max(float(largest.min()) / LARGEST_VOTE, float(largest.max()) / limits.VOTES)
        votes = (weights / unit).round().clamp(min=-limits.START)
        self._trained(votes * unit, None)
        ramps = [rounded_ramp(*pair) for pair in self._ramp_ends().T.tolist()]
        self._ends, self._loose = torch.tensor(ramps).view(-1, 2).T, torch.zeros_like(self._loose)
        votes[:, :-1] *= votes[:, :-1].sign() == self._signs()
        total = sum(counted(self._points(votes, v.float()), d).sum() for v, d in self._windows)
        things = sum(density.sum() for _, density in self._windows)
        each = float(f"{float(total / things.clamp(min=1e-9)) or 1:.4g}")  # type: ignore[union-attr]
        return FittedVotes(votes.long(), ramps, 1.0), each

    def _signs(self) -> Tensor:
        """(classes, sentences). A cell is of a class as far as that class's density lies on it."""
        shares = (self._density / peak_of(self._sigma)).clamp(max=1)
        shares = torch.cat([(1 - shares.sum(dim=0, keepdim=True)).relu(), shares])
        labels = torch.arange(len(shares)).repeat_interleave(shares.shape[1])
        values = self._ramped(self._sample).detach().T.repeat(len(shares), 1)
        return cell_lead_signs(values, labels, len(shares), shares.flatten())[1:].float()

    def _trained(self, weights: Tensor, signs: Tensor | None) -> Tensor:
        """Without ``signs``, only the ramps move."""
        sizes = weights.abs().clone().requires_grad_(signs is not None)
        signs = weights.sign() if signs is None else signs
        groups = [{"params": [sizes], "lr": _RATE}, {"params": [self._moves], "lr": _RATE}]
        train(
            lambda values: self._points(sizes * signs, values),
            groups,
            self._windows,
            self._sigma,
            _STEPS,
            lambda: sizes.data.clamp_(min=0),  # type: ignore[arg-type]
        )
        return (sizes.relu() * signs).detach()

    def _ramp_ends(self) -> Tensor:
        (low, high), moves = self._ends, self._moves * self._loose
        start = (low + (high - low) * moves[0]).clamp(min=0)
        length = (high - low) * (moves[1] - moves[0]).clamp(-3, 3).exp()
        return torch.stack([start, start + length.maximum((high - low).clamp(max=SHORTEST))])

    def _ramped(self, values: Tensor) -> Tensor:
        low, high = self._ramp_ends()[..., None]
        return torch.addcmul(low / (low - high), values, 1 / (high - low)).clamp(0, 1)

    def _points(self, weights: Tensor, values: Tensor) -> Tensor:
        points = weights[:, :-1] @ self._ramped(values.flatten(1)) + weights[:, -1:]
        return points.view(-1, *values.shape[1:])
