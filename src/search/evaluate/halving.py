"""Successive halving: many candidates on few images, the promising ones on more."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...models.workers import Workers
from .images import Examples
from .judge import BulkEstimate, Judge

_TASK = 192
"""Candidates in one piece of work. It is fixed, so that results do not depend on the workers."""
_BLOCK_FLOATS = 6_000_000
_KEPT_FLOATS = 30_000_000
_FIRST_LOOK = 1000
"""The images of an extra first round, for candidates that are slow to measure."""
_ROUND_PIXELS, _FEWEST = 2_500_000, 150
"""Large images make a first round shorter, down to so many."""
_PROMISING = 0.7
_THINNING = 4
"""Each round keeps one candidate in this many, and gives it this many times the images."""


class Estimated(NamedTuple):
    detector: Detector
    gain: float
    """The bulk estimate, on the most images that the candidate got."""
    images: int
    net: float
    """The gain, less the price of its terms."""


def estimate_gains(
    images: Examples, task: tuple[Graph, BulkEstimate, NDArray[np.int64], int | None]
) -> list[float]:
    """One piece of work: each detector's gain from its best ``most`` regions."""
    graph, estimate, rows, most = task
    made = images.rough_blocks(graph, rows, max(16, _BLOCK_FLOATS // graph.dimensions))
    blocks = (block.to(images.device) for block in made)
    sizes = [*map(images.width, graph.layers[-1].detectors)]
    return estimate.gains(blocks, sizes, most)


class Halving:
    """Ranks candidates for one judge, on its fitted images."""

    def __init__(
        self,
        workers: Workers[Any],
        judge: Judge,
        graph_of: Callable[[Sequence[Detector]], Graph],
        most: int | None,
        tick: Callable[[], None] = lambda: None,
        charge: Callable[[Detector], float] = lambda _: 0.0,
        pixels: int = 1,
        task: int | None = None,
    ) -> None:
        """``task`` is the most candidates in one piece of work."""
        self._task = task
        rows = judge.sample.rows[: judge.sample.fitted]
        self._workers, self._rows, self._graph_of = workers, rows, graph_of
        self._most, self._tick, self._charge = most, tick, charge
        sizes, afforded = [len(rows)], max(_FEWEST, _ROUND_PIXELS // pixels)
        while sizes[0] // _THINNING >= min(judge.fewest_rows, afforded) and len(sizes) < 3:
            sizes.insert(0, sizes[0] // _THINNING)
        self._survivors = 8 if pixels == 1 else 3
        self._estimates = [judge.bulk(size) for size in sizes]
        self._first_look_rows = min(_FIRST_LOOK, afforded)
        self._first_look = cache(lambda: judge.bulk(self._first_look_rows))
        self.seen: dict[Detector, Estimated] = {}
        self.progress = 0, 0
        """The candidates times images of the last ``run`` that are done, and about all of them."""

    def run(self, detectors: Sequence[Detector], *, skip: int = 0, slow: bool = False) -> None:
        """Screen the unseen ones. They ``skip`` so many rounds, but never the last.

        Of ``slow`` ones, only those go on that come near the best so far.
        """
        enough = _PROMISING * self.best_gain
        waiting = [d for d in dict.fromkeys(detectors) if d not in self.seen]
        rounds = self._estimates[min(skip, len(self._estimates) - 1) :]
        if slow and rounds[0].rows > 2 * self._first_look_rows:
            rounds = [self._first_look(), *rounds]
        self.progress = 0, sum(e.rows * len(waiting) // _THINNING**n for n, e in enumerate(rounds))
        for estimate in rounds:
            self._measure(waiting, estimate)
            waiting.sort(key=lambda detector: -self.seen[detector].net)
            waiting = waiting[: max(self._survivors, len(waiting) // _THINNING)]
            if slow:
                waiting = [d for d in waiting[:_TASK] if self.seen[d].net > enough]

    def settle(self, count: int) -> None:
        """Goes on until the best ``count`` have all been measured on every image."""
        whole = self._estimates[-1]
        while True:
            ranked = sorted(self.seen.values(), key=lambda entry: -entry.net)
            if all(entry.images == whole.rows for entry in ranked[:count]):
                return
            self._measure([e.detector for e in ranked[: 2 * count] if e.images < whole.rows], whole)

    def _measure(self, detectors: list[Detector], estimate: BulkEstimate) -> None:
        for detector, gain in zip(detectors, self._gains(detectors, estimate), strict=True):
            net, (done, total) = gain - self._charge(detector), self.progress
            self.seen[detector] = Estimated(detector, gain, estimate.rows, net)
            self.progress = min(done + estimate.rows, total), total

    def _gains(self, detectors: list[Detector], estimate: BulkEstimate) -> Iterator[float]:
        watched = int(estimate.watched.sum()) * sum(d.pooling.dimensions for d in detectors)
        # Candidates of one number are cheap, and share much of their work.
        weight = sum(10 if d.pooling.dimensions > 1 or d.node.is_simple else 1 for d in detectors)
        pieces = max(-(-weight // (10 * _TASK)), -(-watched // _KEPT_FLOATS))
        pieces = -(-len(detectors) // self._task) if self._task else min(pieces, len(detectors))
        bounds = np.linspace(0, len(detectors), pieces + 1).astype(int)
        tasks = (
            (
                self._graph_of(detectors[start:stop]),
                estimate,
                self._rows[: estimate.rows],
                self._most,
            )
            for start, stop in itertools.pairwise(bounds)
        )
        for gains in self._workers.map(estimate_gains, tasks):
            yield from gains
            self._tick()

    @property
    def best_gain(self) -> float:
        return max((each.net for each in self.seen.values()), default=0.0)

    def best(self, count: int) -> list[Detector]:
        """The best of those that got every image: at most two poolings of any one sentence."""
        ranked = sorted(self.seen.values(), key=lambda entry: (-entry.images, -entry.net))
        picked: list[Detector] = []
        for entry in ranked:
            if len(picked) == count:
                break
            if sum(other.node.key == entry.detector.node.key for other in picked) < 2:
                picked.append(entry.detector)
        return picked
