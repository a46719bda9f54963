"""A weighted sample of the cells of marked pictures, with most of those that are hard to judge."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...data.marked.things import Thing
from ...data.splits import Rows
from ...errors import DataError
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...runtime.heads.softmax import Softmax, by_priority, stands_for
from ...runtime.heads.votes import cell_lead_signs
from .grid import Floats, Indices
from .measuring import Columns, Measurer, half, maps_of
from .seen import Seen
from .windows import Window

_UNSURE = -1
_CLEAR_WEIGHT = 2, 300
"""The clear cells weigh as many times as much as a class's as they are many, within these."""
_TRUST_IN_SHAPES, _TRUST_IN_BOXES = 0.3, 0.7
"""The power of its probability by which a marked cell's weight is multiplied."""
_SPREAD = 0.25
"""The σ of the weight in a box, as a share of its side."""


def planes_of(seen: Seen) -> dict[str, NDArray[Any]]:
    """Each cell's class, its thing, its weight, and whether that thing is drawn to its shape.

    Where things overlap, the smaller has the cell. Those next to a thing are unsure.
    """
    from scipy import ndimage

    shape = seen.ignored.shape
    label, thing = np.zeros(shape, np.int16), np.zeros(shape, np.int32)
    weight, is_exact = np.zeros(shape, np.float32), np.zeros(shape, bool)
    by_size = sorted(seen.things, key=lambda each: -int(each.inside.sum()))
    for number, each in enumerate(by_size, 1):
        place, cover = _cover(each, seen)
        inside = cover > 0
        label[place][inside], thing[place][inside] = 1 + seen.names.index(each.name), number
        is_exact[place][inside] = each.is_exact
        # A large shape counts for more than a small one, but not in proportion.
        total = math.sqrt(cover.sum()) if each.is_exact else 1
        weight[place][inside] = cover[inside] * total / cover.sum()
    label[(ndimage.maximum_filter(label, 3) > 0) & (label == 0)] = _UNSURE
    label[seen.ignored] = _UNSURE
    return {"label": label, "thing": thing, "weight": weight, "is_exact": is_exact}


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
    labels: Tensor
    """0 is clear."""
    weights: Tensor
    counts: Tensor
    """How many cells each stands for."""
    things: Tensor
    trust: Tensor
    classes: int

    def take(self, rows: Rows | Tensor) -> "CellRows":
        return CellRows._make([*(each[rows] for each in self[:-1]), self.classes])

    def signs(self, values: Tensor) -> Tensor:
        return cell_lead_signs(values, self.labels, self.classes, self.counts)

    def reweighted(self, scores: Tensor) -> Tensor:
        """Marks are rough, so within each thing the weight moves to the cells that show it."""
        own = scores.log_softmax(dim=1).gather(1, self.labels[:, None])[:, 0].clamp(min=-20)
        moved = self.weights * (self.trust * own).exp()
        before, after = (torch.bincount(self.things, each) for each in (self.weights, moved))
        return moved * (before / after.clamp(min=1e-30))[self.things]

    def solved(self, values: Tensor, is_signed: bool = True) -> Tensor:
        """Logistic regression on values from 0 to 1, under weights that follow it."""
        signs = self.signs(values) if is_signed else None
        weights, real = self.weights, None
        for _ in range(2):
            problem = Softmax.of(values, self.labels, weights, self.classes)
            real = problem.solve(self._guess(values) if real is None else real, signs)
            weights = self.reweighted(problem.values @ real.float().T)
        assert real is not None
        return real

    def _guess(self, values: Tensor) -> Tensor:
        start = torch.zeros(self.classes, values.shape[1] + 1, dtype=torch.float64)
        totals = torch.bincount(self.labels, self.weights, self.classes).clamp(min=1e-6)
        start[:, -1] = totals.log() - totals.log().mean()
        return start

    def hardest(self, scores: Tensor, count: int, seed: int = 0) -> tuple[Tensor, "CellRows"]:
        """A priority sample that favours the cells in doubt, with weights that make up for that."""
        weights = self.reweighted(scores)
        missed = 1 - scores.softmax(dim=1).gather(1, self.labels[:, None])[:, 0]
        totals = torch.bincount(self.labels, weights)[self.labels]
        importance = weights * missed / (weights @ missed + 1e-30) + weights / totals / self.classes
        order, priorities = by_priority(importance, seed)
        order = order[:count]
        each, some = stands_for(importance[order], priorities), self.take(order)
        return order, some._replace(weights=weights[order] * each, counts=some.counts * each)


class MarkedCells(Measurer):
    """Its rows are cells. Clear ones are drawn in proportion to a window's plane ``doubt``."""

    def __init__(self, windows: Sequence[Window], classes: Sequence[str], count: int) -> None:
        def joined(name: str) -> Tensor:
            return torch.from_numpy(np.concatenate([w.planes[name].ravel() for w in windows]))

        sizes = torch.tensor([window.planes["label"].size for window in windows])
        labels, window_of = joined("label").long(), torch.repeat_interleave(sizes)
        counts = torch.tensor([float(window.stands_for) for window in windows])[window_of]
        weights = counts * joined("weight").where(labels > 0, 1)
        doubt = joined("doubt") if "doubt" in windows[0].planes else torch.ones(len(labels))
        drawn, each = [], torch.ones(len(labels))
        for label, name in enumerate(["", *classes]):
            rows = (labels == label).nonzero()[:, 0]
            if not len(rows):
                raise DataError(
                    f"no training picture has a mark of {name!r} where the page looks"
                    if label
                    else "the marks cover the training pictures, so nothing is known to be clear"
                )
            importance = weights[rows] * (1 if label else doubt[rows])
            order, priorities = by_priority(importance, label)
            order = order[: count // 4 // len(classes) if label else 3 * count // 4]
            each[rows[order]] = stands_for(importance[order], priorities)
            drawn.append(rows[order])
        rows = torch.cat(drawn).sort().values
        labels, counts, weights = labels[rows], (counts * each)[rows], (weights * each)[rows]
        cells = torch.bincount(labels, counts)
        totals = torch.ones_like(cells)
        totals[0] = (cells[0] / cells[1:].mean()).clamp(*_CLEAR_WEIGHT)
        weights *= (totals / torch.bincount(labels, weights))[labels]
        owners = np.array([window.picture for window in windows])[window_of[rows]]
        things = (window_of[rows] * 2**32 + joined("thing")[rows]).unique(return_inverse=True)[1]
        trust = torch.where(joined("is_exact")[rows], _TRUST_IN_SHAPES, _TRUST_IN_BOXES)
        self.rows = CellRows(labels, weights, counts, things, trust * (labels > 0), len(totals))
        firsts = torch.cat([sizes.new_zeros(1), sizes.cumsum(dim=0)])
        bounds = torch.searchsorted(rows, firsts).tolist()
        self._cells: list[tuple[Indices, ...]] = [
            np.unravel_index((rows[start:stop] - first).numpy(), window.planes["label"].shape)
            for window, first, start, stop in zip(windows, firsts, bounds, bounds[1:], strict=False)
        ]
        super().__init__([window._replace(planes={}) for window in windows], owners)

    def _measured(self, graph: Graph, detectors: list[Detector]) -> list[Columns]:
        maps = maps_of(graph, detectors)

        def drawn(index: int) -> Columns:
            rows, columns = self._cells[index]
            return half(maps.of(self.windows[index])[:, rows, columns])

        return self._over_windows(drawn)
