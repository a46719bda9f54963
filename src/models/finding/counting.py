"""Votes whose points add up to the number of things, also where those overlap."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ...data.marked.sizes import spacing_of, usual_side
from ...data.splits import Rows
from ...data.threads import on_threads
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...runtime.heads.votes import (
    FittedVotes,
    Ramp,
)
from ...runtime.precision import single_precision
from ..pages import shown, with_ramps, with_votes, without_ramps
from .density import Blocks, planes_of
from .density_votes import Values, density_votes, gram_of, signed_least_squares
from .finds import Finder
from .learner import READ_PIXELS, Fitted, Learner
from .measures import Tallies
from .measuring import half
from .windows import Window, WindowMaps, sampled

_CELLS = 1_200_000
"""In all the windows."""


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
            return self.windows(index, planes_of(pictures[index], self._sigmas[0]), pixels)

        def every() -> Iterator[tuple[Window, float]]:
            for found in pictures.each(cut, pictures.sample(min(READ_PIXELS, 3 * pixels))):
                self.tick()
                yield from ((window, 1.0) for window in found)

        _ = self._sigmas  # Before the threads ask for it.
        return Blocks(sampled(every(), pixels), self.sigma)

    def values(self, graph: Graph) -> Values:
        """Of each of the measurer's windows."""
        maps = WindowMaps(graph)

        def measured(window: Window) -> tuple[Window, Tensor]:
            return window, torch.from_numpy(half(maps.of(window) * window.planes["counted"]))

        return on_threads(measured, self.measurer.windows)

    def of_pictures(self, values: Values, pictures: Rows) -> Values:
        return [pair for pair in values if pair[0].picture in pictures] or values

    def held_out(self, finders: Sequence[Finder]) -> Tallies:
        points = self.held_out_points(finders)
        return self.pictures.tallies(
            lambda seen: points[seen.index], np.array(sorted(points)), each=1
        )

    @single_precision()
    def fitted(
        self, graph: Graph, most: int | None, keep_ramps: bool = False, validate: bool = True
    ) -> Fitted:
        ramps = self._ramps(graph, keep_ramps)
        graph = with_ramps(
            graph, {d.name: ramp for d, ramp in zip(shown(graph), ramps, strict=True)}
        )
        values = self.values(graph)

        def voted(some: Values) -> Graph:
            self.tick()
            votes, each = density_votes(some, self.measurer, self.sigma, most)
            page = with_votes(graph, self.classes, FittedVotes(votes, ramps, 1.0))
            return changed(page, head=changed(page.head, each=each))

        parts = self.parts if validate else []
        finders = [self.finder(voted(self.of_pictures(values, some))) for some, _ in parts]
        return Fitted(voted(values), self.held_out(finders) if finders else None)

    def _ramps(self, graph: Graph, keep: bool) -> list[Ramp]:
        """Each sentence in turn takes the ramp that suits the blocks best, beside the others."""
        blocks, bare = self.measurer, graph if keep else without_ramps(graph)
        options, columns = blocks.ramps(bare, shown(bare)), blocks.features(bare)
        signs = torch.cat([(blocks.leads @ columns).sign(), -torch.ones(len(blocks.leads), 1)], 1)
        gram = gram_of(columns * blocks.is_block, blocks.areas, blocks.targets)

        def loss(chosen: list[int]) -> float:
            total, own = 0.0, [*chosen, columns.shape[1]]
            for target, each in enumerate(signs, signs.shape[1]):
                part = gram[[*own, target]][:, [*own, target]]
                weights = pad(signed_least_squares(part, each[own]).double(), (0, 1), value=-1)
                total += float(weights @ part @ weights / part[-1, -1].clamp(min=1e-30))
            return total

        firsts = [0, *itertools.accumulate(map(len, options))][:-1]
        chosen = [
            first + (own.index(d.pooling.ramp) if d.pooling.ramp in own else 0)
            for first, own, d in zip(firsts, options, shown(graph), strict=True)
        ]
        for place in [*range(len(chosen))] * 2:
            others = range(firsts[place], firsts[place] + len(options[place]))
            chosen = min(([*chosen[:place], n, *chosen[place + 1 :]] for n in others), key=loss)
        return [own[n - first] for own, n, first in zip(options, chosen, firsts, strict=True)]
