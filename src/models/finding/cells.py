"""Marked pictures as cells: each sentence's value there, and which things the cell lies on."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import memory
from ...data.batches import read_batches
from ...data.changes import Variation, white_of
from ...data.marked.load import MarkedPicture
from ...data.marked.things import Thing
from ...data.preprocessing import Preprocessing
from ...graph.graph import Graph
from ...runtime.extract import extract_values
from .finds import Cells, Floats, Indices, cells_of, ignored_cells

_DOUBT = 2
"""Within so many cells of a mark, a cell is neither marked nor surely clear."""
_CHANGES = Variation(mild=("light", "noise", "blur"))
"""None of them moves a mark."""
_USUAL_SIDE = 128
"""The changes are as strong as for a picture of this side, however large this one is."""


class CellThing(NamedTuple):
    label: int
    """Its class, counted from 1."""
    cells: Indices
    is_exact: bool


class PictureCells(NamedTuple):
    """Cells are counted in reading order."""

    values: Floats
    """(sentences, cells), before any ramp."""
    shape: tuple[int, ...]
    things: list[CellThing]
    clear: NDArray[np.bool_]
    ignored: NDArray[np.bool_]


class MarkedCells:
    """A page's sentences on marked pictures. What does not fit in memory is measured anew."""

    def __init__(self, bare: Graph, rule: Preprocessing, classes: Sequence[str]) -> None:
        """``bare`` has no ramps."""
        self._graph, self._rule, self._classes = bare, rule, classes
        self._kept: dict[tuple[MarkedPicture, bool], PictureCells] = {}
        self._room = memory.limit() // 8

    def of(self, pictures: Sequence[MarkedPicture], changed: bool) -> Iterator[PictureCells]:
        """With ``changed``, each picture is followed by a changed copy."""
        for picture in pictures:
            for is_copy in (False, True) if changed else (False,):
                if (found := self._kept.get((picture, is_copy))) is None:
                    found = self._measured(picture, is_copy)
                    if (room := self._room - found.values.nbytes) > 0:
                        self._kept[picture, is_copy], self._room = found, room
                yield found

    def _measured(self, picture: MarkedPicture, is_copy: bool) -> PictureCells:
        from scipy import ndimage

        (batch,) = read_batches(picture.path, self._rule)
        images, (size,), magnified = batch.images, batch.sizes, batch.images.shape[2:]
        if is_copy:
            seed = int(images.sum(dtype=np.float64))
            side = min(math.sqrt(math.prod(magnified)), _USUAL_SIDE)
            change = _CHANGES.drawn(np.random.default_rng(seed), side)
            images = change.of(images, seed, white_of(images))
        (values,) = extract_values(self._graph, images)
        grid, ignored = (
            cells_of(self._graph, size, magnified),
            ignored_cells(self._graph, magnified),
        )
        marked, things = np.zeros(values.shape[1:], bool), []
        for thing in picture.things(size):
            cells = _cells_under(thing, *grid)
            marked.ravel()[cells] = True
            if len(cells := cells[~ignored.ravel()[cells]]):
                things.append(CellThing(1 + self._classes.index(thing.name), cells, thing.is_exact))
        clear = ~(ndimage.maximum_filter(marked, 2 * _DOUBT + 1) | ignored)
        return PictureCells(
            values.reshape(len(values), -1), marked.shape, things, clear.ravel(), ignored
        )


def _cells_under(thing: Thing, down: Cells, across: Cells) -> Indices:
    rows, columns = np.nonzero(thing.inside)
    width = len(across.edges) - 1
    return np.unique(
        down.of_pixel[rows + thing.top] * width + across.of_pixel[columns + thing.left]
    )
