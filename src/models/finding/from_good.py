"""Votes from good pictures alone: a find is where sentences go further than in any good picture.

Each sentence's ``from`` is one standard deviation above its peak in the median good picture, and
its excess is counted in those. A cell is a fault if the excesses add up to more than they do
in all but a given share of the good pictures that were kept aside.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...errors import DataError, SightwordError
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...runtime.heads.votes import LARGEST_VOTE, FittedVotes, rounded_ramp
from ...wording import counted
from ..pages import shown, with_votes
from .faults import Box, Fault, with_faults
from .learner import ASSESSED_PIXELS, PIXELS, Fitted, Learner
from .measures import Tallies
from .measuring import Columns, Measurer, half, maps_of
from .seen import SeenPictures
from .windows import Window, sampled

FAULT = "fault"
USUAL_FALSE_ALARMS = 0.02
_START = 3
_FAULTY_PIXELS, _MOST_FAULTS = 10_000_000, 1500
_FEWEST_PICTURES = 30
_UNIT = 100
"""While the limit is being found, a ramp is so many standard deviations long."""


def aside_share(pictures: int, false_alarms: float) -> float:
    """A fifth, or up to a half so that about two of them lie beyond the limit."""
    if pictures < 6:
        raise DataError(f"learning from good pictures needs six or more of them, not {pictures}")
    return min(max(2 / (false_alarms * pictures), 0.2), 0.5)


class Peaks(Measurer):
    """Its rows are the peaks in each good picture, and then in each made-up fault."""

    def __init__(
        self, good: Sequence[Window], faulty: Sequence[tuple[Window, list[Fault]]]
    ) -> None:
        """Boxes are in the cells that their window stands for."""
        versions = [(window.picture, window.version) for window in good]
        self._firsts = [n for n, own in enumerate(versions) if not n or own != versions[n - 1]]
        whole: Box = slice(None), slice(None)
        self._boxes = [*([whole] for _ in good), *([each.box for each in own] for _, own in faulty)]
        self._good = len(good)
        owners = [good[n].picture for n in self._firsts]
        owners += [window.picture for window, boxes in faulty for _ in boxes]
        self.is_fault = torch.arange(len(owners)) >= len(self._firsts)
        kinds = [each.kind for _, own in faulty for each in own]
        numbers = np.unique(kinds, return_inverse=True)[1] + 1
        self.kinds = torch.from_numpy(np.pad(numbers, (len(self._firsts), 0)))
        """Of each row's fault, counted from 1."""
        super().__init__([*good, *(window for window, _ in faulty)], np.array(owners))

    def _measured(self, graph: Graph, detectors: list[Detector]) -> list[Columns]:
        maps = maps_of(graph, detectors)

        def peaks(index: int) -> Columns:
            window = self.windows[index]
            values = maps.of(window) * window.planes["counted"]
            found = [values[:, *box].max(axis=(1, 2), initial=0) for box in self._boxes[index]]
            return half(np.array(found, np.float32).reshape(-1, len(values)).T)

        split = (np.hsplit(own, [self._good]) for own in self._over_windows(peaks))
        return [
            np.hstack([np.maximum.reduceat(good, self._firsts, 1), rest]) for good, rest in split
        ]


def usual_peaks(good: Tensor) -> tuple[Tensor, Tensor]:
    """Each sentence's median and spread, of (pictures, sentences) peaks."""
    middle = good.median(dim=0).values
    beyond = (good - middle).relu().square().mean(dim=0).mul(2).sqrt()
    return middle, beyond + 0.02 * middle + 0.004


def limit_of(peaks: NDArray[np.float64], false_alarms: float) -> float:
    """A new good picture is as likely to fall in each gap between the sorted ones, or beyond.

    With too few pictures for that share, their tail is taken to go on exponentially.
    """
    ordered, allowed = np.sort(peaks)[::-1], false_alarms * (len(peaks) + 1)
    if allowed >= 1:
        return float(ordered[math.floor(allowed + 1e-9) - 1])
    upper = ordered[: max(2, len(ordered) // 2)]
    excesses = upper[:-1] - upper[-1]  # Few of them leave the tail's length in doubt too.
    return float(ordered[0] + excesses.sum() * (allowed ** (-1 / len(excesses)) - 1))


class GoodLearner(Learner):
    metric = "made-up-faults-found"

    def __init__(
        self,
        pictures: SeenPictures,
        aside: SeenPictures,
        false_alarms: float,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """The pictures ``aside`` only set the limit."""
        super().__init__(pictures, tick)
        self.aside, self.false_alarms = aside, false_alarms
        if false_alarms * (len(aside) + 1) < 1:
            warnings.warn(
                f"{counted(len(aside), 'good picture')} kept aside can vouch for false alarms on"
                f" {1 / (len(aside) + 1):.1%} at best; a limit for {100 * false_alarms:g}% is"
                " extrapolated",
                stacklevel=2,
            )

    def value(self, tallies: Tallies) -> float:
        return tallies.score().area_under_roc or 0

    @cached_property
    def measurer(self) -> Peaks:
        pictures, cell = self.pictures, self.pictures.graph.voting_cell
        pixels = PIXELS

        def cut(index: int) -> list[Window]:
            return self.windows(index, {"counted": ~pictures[index].ignored}, pixels)

        read = pictures.each(cut, pictures.sample(pixels, fewest=_FEWEST_PICTURES))
        good = sampled(((window, 1.0) for own in read for window in own), pixels)
        self.tick()
        random, faulty, magnify = np.random.default_rng(0), [], pictures.rule.magnify or 1
        for row in random.choice(len(good), min(_FAULTY_PIXELS // good[0].pixels[0].size + 1, 800)):
            window = good[row]
            down, across = (slice(cell * side.start, cell * side.stop) for side in window.own)
            spoilt, boxes = with_faults(window.pixels, (down, across), magnify, random)
            cells = [
                Fault((_cells(y, down, cell), _cells(x, across, cell)), kind)
                for (y, x), kind in boxes
            ]
            faulty.append((window._replace(pixels=spoilt), cells))
            if sum(len(cells) for _, cells in faulty) > _MOST_FAULTS:
                break
        return Peaks(good, faulty)

    def found(self, graph: Graph) -> Tensor:
        """Whether each made-up fault passes the limit. Each row is judged by the other folds'."""
        rows, peaks = self.measurer, self.measurer.features(graph)
        excess = torch.full((len(rows),), torch.nan)
        for some, held in self.parts:
            fitted, own = rows.rows_of(some), rows.rows_of(held)
            excess[own] = excess_of(peaks[own], peaks[fitted][~rows.is_fault[fitted]])
        good, faults = (excess[(rows.is_fault == kind) & ~excess.isnan()] for kind in (False, True))
        return faults > limit_of(good.double().numpy(), self.false_alarms)

    def fitted(
        self, graph: Graph, most: int | None, keep_ramps: bool = False, validate: bool = True
    ) -> Fitted:
        """Every sentence gets the same vote, however many there are."""
        peaks = self.measurer.features(graph)
        middles, deviations = usual_peaks(peaks[~self.measurer.is_fault])
        lows, spreads = (middles + deviations).tolist(), deviations.tolist()
        starts = [rounded_ramp(low, low + own)[0] for low, own in zip(lows, spreads, strict=True)]
        if keep_ramps:
            raise SightwordError("a page of good pictures has only its ramps to fit")

        def page(length: float, vote: int, start: int) -> Graph:
            ramps = [
                (low, _rounded_up(low, length * own))
                for low, own in zip(starts, spreads, strict=True)
            ]
            votes = torch.tensor([[vote] * len(shown(graph)) + [start]])
            return with_votes(graph, self.classes, FittedVotes(votes, ramps, 1.0))

        finder, aside = self.finder(page(_UNIT, 1, 0)), self.aside

        def excess(index: int) -> float:
            versions = [aside[index].pixels]
            versions += [aside.copy(index, 0, unnoticed=True)] if graph.head.sturdy else []
            return _UNIT * max(float(finder.points(own).max()) for own in versions)

        rows = aside.sample(ASSESSED_PIXELS, fewest=math.ceil(2 / self.false_alarms))
        limit = limit_of(np.array([*aside.each(excess, rows)]), self.false_alarms)
        return Fitted(
            page(1.01 * max(limit, 0.5) * LARGEST_VOTE / _START, LARGEST_VOTE, -_START), None
        )


def excess_of(peaks: Tensor, good: Tensor) -> Tensor:
    """Each row's greatest, in standard deviations. It stands in for the sum in one cell."""
    middle, spread = usual_peaks(good)
    return torch.cat([(peaks - middle) / spread, peaks.new_zeros(len(peaks), 1)], dim=1).amax(dim=1)


def _cells(pixels: slice, own: slice, cell: int) -> slice:
    """With one more on each side."""
    return slice(
        max(0, (pixels.start - own.start) // cell - 1), (pixels.stop - own.start) // cell + 2
    )


def _rounded_up(low: float, length: float) -> float:
    decimals = max(0, 2 - math.floor(math.log10(length)))
    return round(math.ceil((low + length) * 10.0**decimals) / 10.0**decimals, decimals)
