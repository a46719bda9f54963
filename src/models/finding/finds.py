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
from ...runtime.extract import Extractor
from ...runtime.heads.cells import CellNetwork
from ...runtime.program.lower import page_head
from ..pages import shown
from .grid import Cells, Floats, Indices, cells_of, highest_of, ignored_cells, winners_of

if TYPE_CHECKING:
    import pandas as pd

DIRECTIONS = 16
"""A find's length is its greatest extent in so many."""
_HELD_VALUES = 2**26
"""Of the sentences' maps, while their values at the finds are read."""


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
    _finder: "Finder"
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
        """The number of things. Each find is one, unless the page counts by adding up points."""
        return sum(self.counts.values())

    @property
    def counts(self) -> dict[str, int]:
        found = np.bincount(self._winners[self._regions.peaks], self._things, len(self.classes))
        return dict(zip(self.classes[1:], map(round, found[1:].tolist()), strict=True))

    @cached_property
    def numbered(self) -> NDArray[np.int32]:
        """(H, W): each pixel's row in ``to_frame``, counted from 1; 0 where it is clear."""
        return self._in_pixels(self._regions.numbers)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each find, strongest first. A box holds left ≤ x < right, top ≤ y < bottom."""
        import pandas as pd

        peaks, names = self._regions.peaks, [str(each.name) for each in shown(self._finder.graph)]
        added = self.contributions
        most = [names[row.argmax()] if row.max(initial=0) > 0 else "" for row in added]
        return pd.DataFrame(
            {
                "class": pd.Series([self.classes[n] for n in self._winners[peaks]], dtype=str),
                **self._measured(),
                "points": self._highest[peaks].astype(float).round(4),
                "sentence": pd.Series(most, dtype=str),
                **({"count": self._things.round(2)} if self._finder.head.each else {}),
            }
        )

    @cached_property
    def values(self) -> Floats:
        """(finds, sentences): each sentence's value in each find's highest cell."""
        (rows, columns), count = self._regions.peaks, self._finder.graph.dimensions
        step = max(1, _HELD_VALUES // self._highest.size)
        found = np.zeros((len(rows), count), np.float32)
        for first in range(0, count if len(rows) else 0, step):
            some = slice(first, first + step)
            (maps,) = self._finder.extractor.values(self._pixels[None], some)
            found[:, some] = maps[:, rows, columns].T
        return found

    @property
    def contributions(self) -> Floats:
        """(finds, sentences): those values times the votes of the find's class.

        Under a network, it is what the points would lose if the value were 0.
        """
        return self._finder.contributions(self.values, self._winners[self._regions.peaks])

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {name}" for name, count in self.counts.items() if count)
        return f"<Finds in {self.size[0]}×{self.size[1]}: {counts or 'none'}>"

    @cached_property
    def _highest(self) -> Floats:
        return highest_of(self._class_points)

    @cached_property
    def _winners(self) -> NDArray[np.uint8]:
        return winners_of(self._class_points)

    @cached_property
    def _things(self) -> NDArray[np.float64]:
        """In each find."""
        numbers, count = self._regions.numbers, len(self._regions.peaks[0])
        if not (each := self._finder.head.each):
            return np.ones(count)
        return np.bincount(numbers[numbers > 0] - 1, self._highest[numbers > 0], count) / each

    @cached_property
    def _cells(self) -> tuple[Cells, Cells]:
        return cells_of(self._finder.graph, self.size, self._pixels.shape[1:])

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
        owners, count = self._regions.numbers[rows, columns] - 1, len(self._regions.peaks[0])
        top, bottom = down.edges[rows], down.edges[rows + 1]
        left, right = across.edges[columns], across.edges[columns + 1]
        height, width, y, x = bottom - top, right - left, (top + bottom) / 2, (left + right) / 2

        def greatest(values: NDArray[Any]) -> NDArray[Any]:
            found = np.full(count, values.min(initial=0))
            np.maximum.at(found, owners, values)
            return found

        def extent(angle: float) -> NDArray[Any]:
            """Between the outermost pixels' middles, and one pixel more."""
            dx, dy = math.cos(angle), math.sin(angle)
            middle, half = x * dx + y * dy, ((width - 1) * abs(dx) + (height - 1) * abs(dy)) / 2
            return np.asarray(greatest(middle + half) + greatest(half - middle) + 1)

        area = np.bincount(owners, height * width, count)
        angles = np.arange(DIRECTIONS) * math.pi / DIRECTIONS
        return {
            "left": -greatest(-left),
            "top": -greatest(-top),
            "right": greatest(right),
            "bottom": greatest(bottom),
            "x": (np.bincount(owners, height * width * x, count) / area).round(2),
            "y": (np.bincount(owners, height * width * y, count) / area).round(2),
            "area": area.astype(np.int64),
            "length": np.max([extent(angle) for angle in angles], axis=0).round(1),
        }


class Finder:
    """A page's votes, or a network on its sentences, ready to run."""

    def __init__(
        self, graph: Graph, classes: Sequence[str], network: CellNetwork | None = None
    ) -> None:
        """``classes`` begin with ``clear``."""
        assert isinstance(graph.head, Finding)
        self.graph, self.head, self.classes, self.network = graph, graph.head, (*classes,), network
        self.extractor = Extractor(graph, network=network.layers if network else ())

    def points(self, pixels: NDArray[Any]) -> Floats:
        """Of (C, H, W) pixels as the page sees them: (classes, rows, columns)."""
        points: Floats = self.extractor.points(pixels[None])[0]
        if self.head.ignored:
            np.minimum(points, 0, out=points, where=ignored_cells(self.graph, pixels.shape[1:]))
        return points

    def finds_in(self, batch: Batch) -> Iterator[Finds]:
        for pixels, size in zip(batch.images, batch.sizes, strict=True):
            yield self.find(pixels, size)

    def find(self, pixels: NDArray[Any], size: tuple[int, int]) -> Finds:
        """In prepared ``pixels``, of a picture whose own height and width are ``size``."""
        return Finds(self.classes, size, self, pixels, self.points(pixels))

    def contributions(self, values: Floats, winners: NDArray[np.uint8]) -> Floats:
        """What each sentence's value adds to the points of each row's class."""
        if self.network:
            return self.network.contributions(values, winners)
        return np.asarray(values * page_head(self.graph).weights[winners], np.float32)
