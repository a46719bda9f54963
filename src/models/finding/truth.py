"""A picture's marks on a page's cells, and the tally of what some points find of them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.marked.things import Thing
from .grid import Cells, Floats, Indices, winners_of

TOLERANCE = 2
"""In pixels. A mark that is drawn by hand is seldom truer than this."""
_DISC = np.hypot(*np.ogrid[-TOLERANCE : TOLERANCE + 1, -TOLERANCE : TOLERANCE + 1]) <= TOLERANCE


class Tally(IntEnum):
    """What is counted for one class in one picture."""

    MARKED = 0
    HIT = 1
    FINDS = 2
    TRUE = 3
    COUNTED = 4
    BOXED_PIXELS = 5
    MARKED_PIXELS = 6
    HIT_PIXELS = 7
    FOUND_PIXELS = 8
    TRUE_PIXELS = 9


class _Class(NamedTuple):
    """Cells are counted in reading order, and "near" is within the tolerance."""

    near: Indices
    owners: Indices
    """The cells near each thing, and that thing's number."""
    things: int
    boxed_pixels: int
    around: Indices
    repeats: Indices
    """Each row holds the cells near a pixel of an exact mark, and stands for so many pixels."""
    near_pixels: Indices
    """For each cell, its pixels that are near an exact mark."""


class Truth:
    def __init__(
        self, things: Sequence[Thing], names: Sequence[str], down: Cells, across: Cells
    ) -> None:
        self._down, self._across = down, across
        self._areas = np.outer(np.diff(down.edges), np.diff(across.edges)).ravel()
        self._classes = [self._class([t for t in things if t.name == name]) for name in names]

    def tally(self, points: Floats, each: float = 0) -> NDArray[np.int64]:
        """(classes, tallies). ``each`` is the points of one thing, if they are added up."""
        winners, found = winners_of(points), np.zeros((len(self._classes), len(Tally)), np.int64)
        for index in range(len(found)):
            found[index] = self.tally_of(index, inside := winners == index + 1)
            if each and inside.any():
                found[index, Tally.COUNTED] = round(points[index][inside].sum(dtype=float) / each)
        return found

    def tally_of(self, index: int, inside: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For one class, given the cells that are found to be of it."""
        from scipy import ndimage

        own, found, flat = self._classes[index], np.zeros(len(Tally), np.int64), inside.ravel()
        found[Tally.MARKED], found[Tally.BOXED_PIXELS] = own.things, own.boxed_pixels
        found[Tally.MARKED_PIXELS] = own.repeats.sum()
        if not flat.any():
            return found
        numbers, found[Tally.FINDS] = ndimage.label(inside, np.ones((3, 3)))
        touching = flat[own.near]
        found[Tally.COUNTED] = found[Tally.FINDS]
        found[Tally.HIT] = len(np.unique(own.owners[touching]))
        found[Tally.TRUE] = len(np.unique(numbers.ravel()[own.near[touching]]))
        found[Tally.FOUND_PIXELS] = self._areas[flat].sum()
        if len(own.repeats):
            found[Tally.HIT_PIXELS] = own.repeats[flat[own.around].any(axis=1)].sum()
            found[Tally.TRUE_PIXELS] = own.near_pixels[flat].sum()
        return found

    def peaks(self, index: int, points: Floats) -> Floats:
        """The highest of these points near each thing of one class."""
        own = self._classes[index]
        found = np.full(own.things, -np.inf, np.float32)
        np.maximum.at(found, own.owners, points.ravel()[own.near])
        return found

    def _class(self, things: Sequence[Thing]) -> _Class:
        exact = [thing for thing in things if thing.is_exact]
        size = len(self._down.of_pixel), len(self._across.of_pixel)
        pixels = [near_pixels(thing, size) for thing in exact]
        near = [np.unique(self._cell_of(*each)) for each in pixels]
        near += [self._near_box(thing) for thing in things if not thing.is_exact]
        none, width = np.zeros(0, np.int64), size[1]
        covered = np.unique(np.concatenate([none, *(y * width + x for y, x in pixels)]))
        in_cells = np.bincount(self._cell_of(*np.divmod(covered, width)), None, len(self._areas))
        return _Class(
            np.concatenate([none, *near]),
            np.repeat(np.arange(len(near)), [len(cells) for cells in near]).astype(np.int64),
            len(things),
            sum(thing.inside.size for thing in things if not thing.is_exact),
            *self._around(exact),
            in_cells if exact else none,
        )

    def _cell_of(self, y: Indices, x: Indices) -> Indices:
        rows, columns = self._down.of_pixel, self._across.of_pixel
        width = len(self._across.edges) - 1
        return np.asarray(rows.take(y, mode="clip") * width + columns.take(x, mode="clip"))

    def _near_box(self, thing: Thing) -> Indices:
        rows, columns = (
            np.unique(cells.of_pixel[max(0, side.start - TOLERANCE) : side.stop + TOLERANCE])
            for cells, side in zip((self._down, self._across), thing.box, strict=True)
        )
        return np.add.outer(rows * (len(self._across.edges) - 1), columns).ravel()

    def _around(self, things: Sequence[Thing]) -> tuple[Indices, Indices]:
        dy, dx = np.array(np.nonzero(_DISC)) - TOLERANCE
        found, repeats = [np.zeros((0, len(dy)), np.int64)], [np.zeros(0, np.int64)]
        for thing in things:
            y, x = np.nonzero(thing.inside)
            y, x = y + thing.top, x + thing.left
            # Pixels whose windows lie alike on the cells share a row.
            (down, _), (across, count) = _window_kinds(self._down), _window_kinds(self._across)
            _, firsts, alike = np.unique(
                down[y] * count + across[x], return_index=True, return_counts=True
            )
            found.append(self._cell_of(y[firsts, None] + dy, x[firsts, None] + dx))
            repeats.append(alike)
        return np.concatenate(found), np.concatenate(repeats)


def near_pixels(thing: Thing, size: tuple[int, int]) -> tuple[Indices, Indices]:
    """The rows and columns of those within the tolerance. Some at the border come twice."""
    from scipy import ndimage

    y, x = np.nonzero(ndimage.binary_dilation(np.pad(thing.inside, TOLERANCE), _DISC))
    y, x = y + thing.top - TOLERANCE, x + thing.left - TOLERANCE
    return y.clip(0, size[0] - 1), x.clip(0, size[1] - 1)


def _window_kinds(cells: Cells) -> tuple[Indices, int]:
    """A number for each pixel, equal where those within the tolerance are in the same cells."""
    sums = np.convolve(np.pad(cells.of_pixel, TOLERANCE, "edge"), np.ones(len(_DISC), int), "valid")
    return sums, int(sums[-1]) + 1
