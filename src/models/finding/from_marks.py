"""Votes from marks: logistic regression on cells, and then each class's start by its finds."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...data.splits import Rows
from ...graph.graph import Graph
from ...runtime.heads.softmax import with_ones
from ...runtime.heads.votes import Measured, all_ramped, cell_lead_signs, choose_votes, first_ramp
from ...runtime.precision import single_precision
from ..pages import shown, with_lean, with_votes, without_ramps
from .finds import Finder
from .grid import Floats, lead_of
from .learner import ASSESSED_PIXELS, PIXELS, READ_PIXELS, Fitted, Learner
from .marked_cells import MarkedCells, planes_of
from .measures import Tallies, class_score, is_mixed
from .seen import Seen
from .truth import Tally
from .windows import Window, WindowMaps, sampled

_AREA, _CELLS = 2_500_000, 160_000
"""The most cells in the windows, and those that are drawn from them."""
_ROUGH_AREA, _ROUGH_CELLS = 400_000, 30_000
"""The cells in the windows of a first look, and those that are drawn from them."""
_FEW = 100
"""Fewer marked pictures each stand as they are and changed, however many are clear."""
_VOTED_CELLS = 16_000
_MARKED, _CLEAR = 3.0, 0.1
"""The importance of a window with a mark, and the least of one without. The most is 1 more."""
_LEADING, _TAIL = 6, 0.995
"""Cells are in doubt too if one of a class's best sentences is higher than in most clear ones."""
_LEANS = np.array([-4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4])
"""The changes of a class's log-odds that are tried."""
_RELUCTANCE = 0.004
"""A change by 1 must gain so much."""


class Rough(NamedTuple):
    """Real weights on some sentences, which tell the cells that are worth learning from."""

    maps: WindowMaps
    ends: Tensor
    weights: Tensor
    limits: Tensor
    """(classes, sentences): values that few clear cells pass; infinite for most."""
    priors: Tensor
    """Each class's log-odds before any sentence."""

    def judged(self, window: Window) -> tuple[Window, float]:
        """With the plane ``doubt``, and its importance."""
        values = torch.from_numpy(self.maps.of(window)).flatten(1).T
        odds = (with_ones(all_ramped(values, self.ends)) @ self.weights.T).T
        doubt = (odds - self.priors[:, None]).sigmoid() + odds.sigmoid().sqrt() + 0.03
        for own, limits in zip(doubt, self.limits, strict=True):
            leading = limits.isfinite()
            own += 0.3 * (values[:, leading] > limits[leading]).any(dim=1)
        things = window.planes["thing"]
        planes = {**window.planes, "doubt": doubt.view(things.shape).numpy()}
        importance = (
            _MARKED if _is_drawn_on(window) else _CLEAR + float(odds.max().sigmoid().sqrt())
        )
        return window._replace(planes=planes), importance


class MarkLearner(Learner):
    """The sentences of the pictures' Graph choose the cells that any others are judged on."""

    metric = "agreement"

    def value(self, tallies: Tallies) -> float:
        return tallies.agreement(with_pictures=is_mixed(self.pictures.is_marked))

    def rough_loss(self) -> float:
        cells, total = self._rough_cells(), 0.0
        values = cells.features(self.pictures.graph)
        values = all_ramped(values, wide_ramps(values))
        for some, held in self.parts:
            fitted, rows = cells.rows_of(some), cells.rows.take(own := cells.rows_of(held))
            weights = cells.rows.take(fitted).solved(values[fitted], is_signed=False)
            odds = rows.odds(values[own], weights)
            total += float(rows.reweighted(odds) @ rows.losses(odds)) if len(own) else 0
        return total

    def _rough_cells(self) -> MarkedCells:
        """Few, and drawn without regard to how hard they are. Any magnification gets as many."""
        pixels = self.pictures.graph.voting_cell**2 * _ROUGH_AREA
        return MarkedCells(self._windows(3 * pixels, pixels, None), self.classes, _ROUGH_CELLS)

    @cached_property
    def measurer(self) -> MarkedCells:
        graph, cells = without_ramps(self.pictures.graph), self._rough_cells()
        values, rows = cells.features(graph), cells.rows
        ends = wide_ramps(values)
        weights = rows.solved(all_ramped(values, ends), is_signed=False).float()
        limits = torch.full_like(weights[1:, :-1], torch.inf)
        for label, own in enumerate(limits, 1):
            tails = values[rows.kinds == 2 * label].quantile(_TAIL, dim=0)
            passing = (values[rows.labels == label] > tails).float().mean(dim=0)
            leading = passing.topk(min(_LEADING, len(tails))).indices
            own[leading] = tails[leading]
        rough = Rough(WindowMaps(graph), ends, weights[1:], limits, rows.guess(0)[1:, 0].float())
        pixels = min(PIXELS, _AREA * graph.voting_cell**2)
        return MarkedCells(self._windows(READ_PIXELS, pixels, rough), self.classes, _CELLS)

    def _windows(self, read: int, kept: int, rough: Rough | None) -> list[Window]:
        pictures = self.pictures
        marked, clear = (np.flatnonzero(pictures.is_marked == kind) for kind in (True, False))
        rows = [pictures.sample(read / 2, own) for own in (marked, clear) if len(own)]
        for name in self.classes:  # A rare class must not be passed over.
            rows.append(
                np.array(
                    [n for n in marked.tolist() if name in pictures.pictures[n].names][:5], np.int64
                )
            )
        read_rows = np.unique(np.concatenate(rows))
        shares = {kind: pictures.is_marked[read_rows] == kind for kind in (True, False)}
        passed = {
            k: (pictures.is_marked == k).sum() / max(own.sum(), 1) for k, own in shares.items()
        }

        def cut(index: int) -> list[tuple[Window, float]]:
            is_marked, planes = pictures.is_marked[index], planes_of(pictures[index])
            fewest = 2 if is_marked and len(marked) < _FEW else 1
            windows = (
                window._replace(stands_for=window.stands_for * passed[is_marked])
                for window in self.windows(index, planes, kept, fewest)
            )
            return [
                rough.judged(w) if rough else (w, _MARKED if _is_drawn_on(w) else 1)
                for w in windows
            ]

        def every() -> Iterator[tuple[Window, float]]:
            for found in pictures.each(cut, read_rows):
                self.tick()
                yield from found

        return sampled(every(), kept)

    @single_precision()
    def fitted(
        self, graph: Graph, most: int | None, keep_ramps: bool = False, validate: bool = True
    ) -> Fitted:
        voted = partial(self._voted, graph, most, keep_ramps)
        page = voted(None)
        folds = [self.finder(voted(some)) for some, _ in self.parts if validate]
        leans, validation = self.leaning(self.finder(page), folds)
        for index, lean in enumerate(leans):
            page = with_lean(page, index, lean)
        return Fitted(page, validation)

    def _voted(self, graph: Graph, most: int | None, keep: bool, pictures: Rows | None) -> Graph:
        some = self.measurer.rows_of(pictures)
        values, rows = self.measurer.features(graph, some), self.measurer.rows.take(some)
        wide = all_ramped(values, wide_ramps(values))
        order, hard = rows.hardest(rows.odds(wide, rows.solved(wide)), _VOTED_CELLS)
        plain = Measured(values[order], hard.labels, hard.offsets)
        found = choose_votes(
            plain,
            hard.weights,
            plain,
            rows.classes,
            [each.pooling.ramp if keep else None for each in shown(graph)],
            most,
            partial(cell_lead_signs, each=hard.counts),
        )
        return with_votes(
            graph, self.classes, found._replace(votes=found.votes[1:] - found.votes[0])
        )

    def leaning(self, whole: Finder, folds: Sequence[Finder]) -> tuple[list[float], Tallies | None]:
        """What to add to each class's log-odds, and the held-out tallies once that is done.

        ``folds`` were fitted on the ``parts``. Without them, training pictures decide.
        """
        if folds:
            odds = self.held_out_points(folds)
        else:
            odds = self.points(lambda _: whole, self.pictures.sample(ASSESSED_PIXELS / 2))
        pictures, rows = self.pictures, np.array(sorted(odds))
        leans = np.zeros((len(self.classes), 1, 1), np.float32)
        for index in range(len(leans)):  # One at a time, since the classes compete for cells.
            work = partial(self._tallied, odds, leans, index)
            counts = np.array([*pictures.each(work, rows)]).swapaxes(0, 1)
            # Its neighbours count too, since the best may lie at the edge of a steep fall.
            merits = np.pad([self._merit(own) for own in counts], 1, "edge")
            smooth = np.convolve(merits, [0.25, 0.5, 0.25], "valid")
            leans[index] += _LEANS[(smooth - _RELUCTANCE * np.abs(_LEANS)).argmax()]

        def leant(seen: Seen) -> Floats:
            own = odds[seen.index]
            return np.where(seen.ignored, np.minimum(own, 0), own + leans)

        return leans.ravel().tolist(), pictures.tallies(leant, rows) if folds else None

    def _tallied(
        self, odds: Mapping[int, Floats], leans: Floats, index: int, row: int
    ) -> Sequence[Sequence[int]]:
        """(leans, tallies), of one class in one picture."""
        seen = self.pictures[row]
        margin = lead_of(odds[row] + leans, index, seen.ignored)
        return [seen.truth.tally_of(index, margin + lean > 0).tolist() for lean in _LEANS]

    def _merit(self, counts: np.ndarray) -> float:
        """A class's F1. If some pictures are clear, that of the verdicts on them counts too."""
        merit = class_score(counts).agreement
        marked, found = counts[:, Tally.MARKED] > 0, counts[:, Tally.FINDS] > 0
        if is_mixed(self.pictures.is_marked):
            merit += 2 * (marked & found).sum() / max(marked.sum() + found.sum(), 1)
        return merit


def _is_drawn_on(window: Window) -> bool:
    """Whether it has a thing, or a place that is marked as clear."""
    return bool(window.planes["thing"].max() > 0 or window.planes["weight"].max() > 1)


def wide_ramps(values: Tensor) -> Tensor:
    """(2, sentences)."""
    return values.new_tensor([first_ramp(column) for column in values.T]).view(-1, 2).T
