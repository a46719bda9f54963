"""A weighted sample of the cells of marked pictures, with most of those that are hard to judge."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import softplus

from ...data.marked.things import Thing
from ...data.splits import Rows
from ...errors import DataError
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...runtime.heads.softmax import Softmax, by_priority, stands_for, with_ones
from ...runtime.heads.votes import cell_lead_signs
from .grid import Floats, Indices
from .measuring import Columns, Measurer, half, maps_of
from .seen import Seen
from .windows import Window

_UNSURE = -1
_CLEAR_WEIGHT = 300
"""The other cells outweigh those of a class as they outnumber them, up to this factor."""
_CLEARED_SHARE = 0.5
"""A box that is marked as a false find weighs as much as this share of its whole picture."""
_TRUST_IN_SHAPES, _TRUST_IN_BOXES = 0.3, 0.7
"""The power of its probability by which a marked cell's weight is multiplied."""
_SPREAD = 0.25
"""The σ of the weight in a box, as a share of its side."""


def planes_of(seen: Seen) -> dict[str, NDArray[Any]]:
    """For each class and cell: its thing, counted from 1; its weight; and whether that is exact.

    Where things of a class overlap, the smaller has the cell. Those next to a thing are unsure.
    """
    from scipy import ndimage

    shape = len(seen.names), *seen.ignored.shape
    thing, weight = np.zeros(shape, np.int32), np.ones(shape, np.float32)
    is_exact = np.zeros(shape, bool)
    for each in seen.cleared:
        (rows, columns), cover = _cover(each, seen)
        weight[:, rows, columns] += _CLEARED_SHARE * seen.ignored.size / cover.size
    by_size = sorted(seen.things, key=lambda each: -int(each.inside.sum()))
    for number, each in enumerate(by_size, 1):
        (rows, columns), cover = _cover(each, seen)
        place, inside = (seen.names.index(each.name), rows, columns), cover > 0
        thing[place][inside], is_exact[place][inside] = number, each.is_exact
        # A large shape counts for more than a small one, but not in proportion.
        total = math.sqrt(cover.sum()) if each.is_exact else 1
        weight[place][inside] = cover[inside] * total / cover.sum()
    thing[(ndimage.maximum_filter(thing > 0, (1, 3, 3)) & (thing == 0)) | seen.ignored] = _UNSURE
    return {"thing": thing, "weight": weight, "is_exact": is_exact}


def _cover(thing: Thing, seen: Seen) -> tuple[tuple[slice, ...], Floats]:
    """The cells of its box, and how much of each it covers. A box is surest in its middle."""
    cover = thing.inside.astype(np.float32)
    place = []
    for axis, (cells, side) in enumerate(zip(seen.cells, thing.box, strict=True)):
        own = cells.of_pixel[side]
        from_middle = (np.arange(len(own)) + 0.5) / len(own) - 0.5
        weights = (
            np.ones(len(own)) if thing.is_exact else np.exp(-((from_middle / _SPREAD) ** 2) / 2)
        )
        place.append(slice(own[0], own[-1] + 1))
        shares = (own == np.arange(own[0], own[-1] + 1)[:, None]) * weights
        shares /= np.diff(cells.edges)[place[-1], None].clip(min=1)
        cover = (shares @ cover if axis == 0 else cover @ shares.T).astype(np.float32)
    return tuple(place), cover


class CellRows(NamedTuple):
    """A row asks of one cell whether it is of one class, so that a rare class counts in full."""

    asked: Tensor
    """That class, counted from 1."""
    labels: Tensor
    """The same, or 0 if the cell is not."""
    weights: Tensor
    counts: Tensor
    """How many cells each stands for."""
    things: Tensor
    trust: Tensor
    classes: int

    def take(self, rows: Rows | Tensor) -> "CellRows":
        return CellRows._make([*(each[rows] for each in self[:-1]), self.classes])

    @property
    def offsets(self) -> Tensor | None:
        if self.classes == 2:
            return None
        offsets = torch.full((len(self.asked), self.classes), -40.0)
        offsets[:, 0] = 0
        return offsets.scatter_(1, self.asked[:, None], 0)

    @property
    def kinds(self) -> Tensor:
        """Twice the class that is asked about, and 1 more if the cell is of it."""
        return 2 * self.asked + (self.labels > 0)

    def odds(self, values: Tensor, weights: Tensor) -> Tensor:
        """The log-odds of each row's class, under (classes, columns + 1) weights."""
        scores = with_ones(values) @ (weights - weights[0]).float().T
        return scores.gather(1, self.asked[:, None])[:, 0]

    def losses(self, odds: Tensor) -> Tensor:
        return softplus(odds.where(self.labels == 0, -odds))

    def signs(self, values: Tensor) -> Tensor:
        return cell_lead_signs(values, self.labels, self.classes, self.counts)

    def reweighted(self, odds: Tensor) -> Tensor:
        """Marks are rough, so within each thing the weight moves to the cells that show it."""
        moved = self.weights * (-self.trust * self.losses(odds).clamp(max=20)).exp()
        before, after = (torch.bincount(self.things, each) for each in (self.weights, moved))
        return moved * (before / after.clamp(min=1e-30))[self.things]

    def solved(self, values: Tensor, is_signed: bool = True) -> Tensor:
        """Logistic regression on values from 0 to 1, under weights that follow it."""
        signs = self.signs(values) if is_signed else None
        first = self.refitted(values, self.guess(values.shape[1]), signs)
        own = self._replace(weights=self.reweighted(self.odds(values, first)))
        return own.refitted(values, first, signs)

    def refitted(self, values: Tensor, start: Tensor, signs: Tensor | None) -> Tensor:
        """Each class's weights, of which the first's are 0."""
        found = start.clone()
        for label in range(1, self.classes):
            if len(rows := (self.asked == label).nonzero()[:, 0]):
                labels, pair = (self.labels[rows] > 0).long(), [0, label]
                problem = Softmax.of(values[rows], labels, self.weights[rows], 2)
                both = problem.solve(start[pair], None if signs is None else signs[pair])
                found[label] = both[1] - both[0]
        return found

    def guess(self, columns: int) -> Tensor:
        """The weights that know only how common each class is."""
        weights = torch.zeros(self.classes, columns + 1, dtype=torch.float64)
        totals = torch.bincount(self.kinds, self.weights, 2 * self.classes).clamp(min=1e-6).log()
        weights[:, -1] = totals[1::2] - totals[::2]
        return weights

    def hardest(self, odds: Tensor, count: int, seed: int = 0) -> tuple[Tensor, "CellRows"]:
        """A priority sample that favours the cells in doubt, with weights that make up for that."""
        weights = self.reweighted(odds)
        missed = weights * odds.where(self.labels == 0, -odds).sigmoid() + 1e-30
        importance = missed / torch.bincount(self.asked, missed)[self.asked]
        importance += weights / torch.bincount(self.kinds, weights)[self.kinds] / 2
        order, priorities = by_priority(importance, seed)
        order = order[:count]
        each, some = stands_for(importance[order], priorities), self.take(order)
        return order, some._replace(weights=weights[order] * each, counts=some.counts * each)


class MarkedCells(Measurer):
    """Its rows are cells. Clear ones are drawn in proportion to a window's plane ``doubt``."""

    def __init__(self, windows: Sequence[Window], classes: Sequence[str], count: int) -> None:
        sizes = torch.tensor([window.planes["thing"][0].size for window in windows])
        window_of, firsts = torch.repeat_interleave(sizes), sizes.cumsum(dim=0) - sizes
        count = round(count / math.sqrt(len(classes)))
        drawn = [_drawn(windows, window_of, classes, n, count) for n in range(len(classes))]
        cells, order = torch.cat([cells for cells, _ in drawn]).sort(stable=True)
        fields = map(torch.cat, zip(*(rows[:-1] for _, rows in drawn), strict=True))
        rows = CellRows._make([*fields, len(classes) + 1]).take(order)
        self.rows = rows._replace(things=rows.things.unique(return_inverse=True)[1])
        parts = (cells - firsts[window_of[cells]]).tensor_split(
            torch.searchsorted(cells, firsts[1:])
        )
        self._cells: list[tuple[Indices, ...]] = [
            np.unravel_index(own.numpy(), window.planes["thing"].shape[1:])
            for window, own in zip(windows, parts, strict=True)
        ]
        owners = np.array([window.picture for window in windows])[window_of[cells]]
        super().__init__([window._replace(planes={}) for window in windows], owners)

    def _measured(self, graph: Graph, detectors: list[Detector]) -> list[Columns]:
        maps = maps_of(graph, detectors)

        def drawn(index: int) -> Columns:
            rows, columns = self._cells[index]
            return half(maps.of(self.windows[index])[:, rows, columns])

        return self._over_windows(drawn)


def _drawn(
    windows: Sequence[Window], window_of: Tensor, classes: Sequence[str], index: int, count: int
) -> tuple[Tensor, CellRows]:
    """One class's rows, and their cells in the windows' reading order."""

    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.concatenate([w.planes[name][index].ravel() for w in windows]))

    things = joined("thing")
    counts = torch.tensor([float(window.stands_for) for window in windows])[window_of]
    weights, parts = counts * joined("weight"), []
    doubt = joined("doubt") if "doubt" in windows[0].planes else torch.ones(len(things))
    if not (things > 0).any():
        raise DataError(
            f"no training picture has a mark of {classes[index]!r} where the page looks"
        )
    if not (things == 0).any():
        raise DataError("the marks cover the training pictures, so nothing is known to be clear")
    natural = float(counts[things == 0].sum() / counts[things > 0].sum())
    for is_own, importance, most, total in (
        (things > 0, weights, count // 4, 1),
        (things == 0, weights * doubt, 3 * count // 4, min(max(natural, 2), _CLEAR_WEIGHT)),
    ):
        order, priorities = by_priority(importance[is_own], index)
        cells = is_own.nonzero()[:, 0][order[:most]]
        each = stands_for(importance[cells], priorities)
        counts[cells] *= each
        weights[cells] *= each * total / (weights[cells] @ each)
        parts.append(cells)
    cells = torch.cat(parts)
    asked, is_own = torch.full_like(cells, index + 1), things[cells] > 0
    numbers = (window_of[cells] * len(classes) + index) * 2**32 + things[cells]
    trust = torch.where(joined("is_exact")[cells], _TRUST_IN_SHAPES, _TRUST_IN_BOXES) * is_own
    rows = asked, asked * is_own, weights[cells], counts[cells], numbers, trust
    return cells, CellRows(*rows, len(classes) + 1)
