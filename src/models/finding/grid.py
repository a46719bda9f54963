"""Which of a picture's own pixels each cell of a page that finds holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...graph.graph import Graph
from ...graph.heads import Finding

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


class Cells(NamedTuple):
    """Along one side of a picture: which of its own pixels each cell holds."""

    of_pixel: Indices
    edges: Indices
    """Each cell's first pixel, and then the side's length."""

    @classmethod
    def along(cls, own: int, magnified: int, cell: int) -> "Cells":
        of_pixel = (2 * np.arange(own) + 1) * magnified // (2 * own * cell)
        return cls(of_pixel, np.searchsorted(of_pixel, np.arange(-(-magnified // cell) + 1)))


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


def winners_of(points: Floats) -> NDArray[np.uint8]:
    """Each cell's class, counted from 1; 0 where it is clear. Of classes that tie, the first."""
    winners, highest = np.zeros(points.shape[1:], np.uint8), highest_of(points)
    for number, own in reversed([*enumerate(points, 1)]):
        winners[(own == highest) & (own > 0)] = number
    return winners


def lead_of(points: Floats, index: int, ignored: NDArray[np.bool_]) -> Floats:
    """How far one class stands above the others and 0; minus infinity in ignored cells."""
    others = np.delete(points, index, axis=0).max(axis=0, initial=0)
    return np.where(ignored, -np.inf, points[index] - others)


def highest_of(points: Floats) -> Floats:
    return np.asarray(points.max(axis=0) if len(points) > 1 else points[0])
