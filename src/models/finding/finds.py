"""What a page with ``head finds`` finds in one picture, in that picture's own pixels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.batches import Batch
from ...graph.graph import Graph
from ...graph.heads import Finding
from ...runtime.extract import extract_points, extract_values
from ..pages import shown

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

_DIRECTIONS = 16
"""A find's length is its greatest extent in so many."""
_HELD_VALUES = 2**26
"""Of the sentences' maps, while their values at the finds are read."""


class Cells(NamedTuple):
    """Along one side of a picture: which of its own pixels each cell holds."""

    of_pixel: Indices
    edges: Indices
    """Each cell's first pixel, and then the side's length."""

    @classmethod
    def along(cls, own: int, magnified: int, cell: int) -> "Cells":
        of_pixel = (2 * np.arange(own) + 1) * magnified // (2 * own * cell)
        return cls(of_pixel, np.searchsorted(of_pixel, np.arange(-(-magnified // cell) + 1)))


class Regions(NamedTuple):
    """The finds, strongest first."""

    numbers: NDArray[np.int32]
    """For each cell, its find's place in that order, counted from 1; 0 where it is clear."""
    peaks: tuple[Indices, Indices]
    """The row and the column of each one's highest cell."""


@dataclass(frozen=True, eq=False, repr=False)
class Finds:
    """A cell belongs to the class with the most points, if they are above 0. Cells of one class
    that touch, at a corner too, make one find.
    """

    classes: tuple[str, ...]
    """``clear``, and then the page's own. ``mask`` counts in these."""
    size: tuple[int, int]
    """The picture's own height and width."""
    _graph: Graph
    _pixels: NDArray[Any]
    """(C, H, W), as the page sees it."""
    _class_points: Floats
    """(classes, rows, columns), at most 0 in a region that is ignored."""

    @cached_property
    def points(self) -> Floats:
        """(H, W): the highest class's points."""
        return self._in_pixels(self._highest)

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        """(H, W): the index of each pixel's class; 0 where it is clear."""
        return self._in_pixels(self._winners)

    @property
    def score(self) -> float:
        """The highest points. The picture is clear unless they are above 0."""
        return float(self._highest.max())

    @property
    def peaks(self) -> NDArray[np.float64]:
        """The highest points of each of ``classes``, which for ``clear`` are 0."""
        return np.concatenate([[0.0], self._class_points.max(axis=(1, 2))])

    @property
    def verdict(self) -> str:
        """The class of the strongest find, or ``clear``."""
        return self.classes[self.peaks.argmax()]

    @property
    def count(self) -> int:
        return len(self._regions.peaks[0])

    @property
    def counts(self) -> dict[str, int]:
        found = np.bincount(self._winners[self._regions.peaks], minlength=len(self.classes))
        return dict(zip(self.classes[1:], found[1:].tolist(), strict=True))

    @cached_property
    def numbered(self) -> NDArray[np.int32]:
        """(H, W): each pixel's row in ``to_frame``, counted from 1; 0 where it is clear."""
        return self._in_pixels(self._regions.numbers)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each find, strongest first. A box holds left ≤ x < right, top ≤ y < bottom."""
        import pandas as pd

        peaks, names = self._regions.peaks, [str(each.name) for each in shown(self._graph)]
        added = self.contributions
        most = [names[row.argmax()] if row.max(initial=0) > 0 else "" for row in added]
        return pd.DataFrame(
            {
                "class": pd.Series([self.classes[n] for n in self._winners[peaks]], dtype=str),
                **self._measured(),
                "points": self._highest[peaks].astype(float).round(4),
                "sentence": pd.Series(most, dtype=str),
            }
        )

    @cached_property
    def values(self) -> Floats:
        """(finds, sentences): each sentence's value in each find's highest cell."""
        (rows, columns), count = self._regions.peaks, self._graph.dimensions
        step = max(1, _HELD_VALUES // self._highest.size)
        found = np.zeros((self.count, count), np.float32)
        for first in range(0, count if self.count else 0, step):
            some = slice(first, first + step)
            found[:, some] = extract_values(self._graph, self._pixels[None], some)[0][
                :, rows, columns
            ].T
        return found

    @property
    def contributions(self) -> Floats:
        """(finds, sentences): those values times the votes of the find's class."""
        head = self._graph.head
        assert isinstance(head, Finding)
        names = [each.name for each in shown(self._graph)]
        votes = [[dict(each.votes).get(str(name), 0) for name in names] for each in head.classes]
        own = np.array(votes, np.float32)[self._winners[self._regions.peaks] - 1]
        return np.asarray(self.values * own)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {name}" for name, count in self.counts.items() if count)
        return f"<Finds in {self.size[0]}×{self.size[1]}: {counts or 'none'}>"

    @cached_property
    def _highest(self) -> Floats:
        points = self._class_points
        return np.asarray(points.max(axis=0) if len(points) > 1 else points[0])

    @cached_property
    def _winners(self) -> NDArray[np.uint8]:
        """Of classes that tie, the first."""
        winners = np.zeros(self._highest.shape, np.uint8)
        for number, points in reversed([*enumerate(self._class_points, 1)]):
            winners[(points == self._highest) & (points > 0)] = number
        return winners

    @cached_property
    def _cells(self) -> tuple[Cells, Cells]:
        return cells_of(self._graph, self.size, self._pixels.shape[1:])

    def _in_pixels(self, cells: NDArray[Any]) -> NDArray[Any]:
        down, across = self._cells
        return cells.take(across.of_pixel, axis=1).take(down.of_pixel, axis=0)

    @cached_property
    def _regions(self) -> Regions:
        from scipy import ndimage

        numbers, count = np.zeros(self._winners.shape, np.int32), 0
        for index in range(1, len(self.classes)):
            own, more = ndimage.label(inside := self._winners == index, np.ones((3, 3)))
            numbers[inside], count = own[inside] + count, count + more
        found = np.flatnonzero(numbers)
        by_points = found[np.argsort(-self._highest.ravel()[found], kind="stable")]
        peaks = by_points[np.sort(np.unique(numbers.ravel()[by_points], return_index=True)[1])]
        places = np.zeros(count + 1, np.int32)
        places[numbers.ravel()[peaks]] = np.arange(1, count + 1)
        numbers.ravel()[found] = places[numbers.ravel()[found]]
        return Regions(numbers, np.divmod(peaks, self._highest.shape[1]))

    def _measured(self) -> dict[str, NDArray[Any]]:
        (down, across), (rows, columns) = self._cells, np.nonzero(self._regions.numbers)
        owners = self._regions.numbers[rows, columns] - 1
        top, bottom = down.edges[rows], down.edges[rows + 1]
        left, right = across.edges[columns], across.edges[columns + 1]
        height, width, y, x = bottom - top, right - left, (top + bottom) / 2, (left + right) / 2

        def greatest(values: NDArray[Any]) -> NDArray[Any]:
            found = np.full(self.count, values.min(initial=0))
            np.maximum.at(found, owners, values)
            return found

        def extent(angle: float) -> NDArray[Any]:
            """Between the outermost pixels' middles, and one pixel more."""
            dx, dy = math.cos(angle), math.sin(angle)
            middle, half = x * dx + y * dy, ((width - 1) * abs(dx) + (height - 1) * abs(dy)) / 2
            return np.asarray(greatest(middle + half) + greatest(half - middle) + 1)

        area = np.bincount(owners, height * width, self.count)
        angles = np.arange(_DIRECTIONS) * math.pi / _DIRECTIONS
        return {
            "left": -greatest(-left),
            "top": -greatest(-top),
            "right": greatest(right),
            "bottom": greatest(bottom),
            "x": (np.bincount(owners, height * width * x, self.count) / area).round(2),
            "y": (np.bincount(owners, height * width * y, self.count) / area).round(2),
            "area": area.astype(np.int64),
            "length": np.max([extent(angle) for angle in angles], axis=0).round(1),
        }


def cells_of(graph: Graph, own: Sequence[int], magnified: Sequence[int]) -> tuple[Cells, Cells]:
    down, across = (
        Cells.along(*pair, graph.voting_cell) for pair in zip(own, magnified, strict=True)
    )
    return down, across


def ignored_cells(graph: Graph, magnified: Sequence[int]) -> NDArray[np.bool_]:
    """Those whose middles lie in a region that the head leaves out."""
    head = graph.head
    assert isinstance(head, Finding)
    regions, cell = np.zeros(head.grid, bool), graph.voting_cell
    for region in head.ignored:
        regions[region] = True
    rows, columns = (
        np.minimum((2 * np.arange(0, side, cell) + cell) * parts // (2 * side), parts - 1)
        for side, parts in zip(magnified, head.grid, strict=True)
    )
    return np.asarray(regions[np.ix_(rows, columns)])


def finds_of(
    graph: Graph, classes: tuple[str, ...], pixels: NDArray[Any], size: tuple[int, int]
) -> Finds:
    """``pixels`` are (C, H, W), as the page sees a picture of that ``size``."""
    (points,) = extract_points(graph, pixels[None])
    if getattr(graph.head, "ignored", ()):
        np.minimum(points, 0, out=points, where=ignored_cells(graph, pixels.shape[1:]))
    return Finds(classes, size, graph, pixels, points)


def finds_in(graph: Graph, classes: tuple[str, ...], batch: Batch) -> Iterator[Finds]:
    for pixels, size in zip(batch.images, batch.sizes, strict=True):
        yield finds_of(graph, classes, pixels, size)
