"""Marked pictures as a page sees them. They are read as they are needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ... import memory
from ...data import splits
from ...data.batches import read_batches
from ...data.changes import Change, Variation, unnoticed_change, white_of
from ...data.marked.load import MarkedPicture
from ...data.marked.things import CLEARED, Thing
from ...data.preprocessing import Preprocessing
from ...data.splits import Rows
from ...data.threads import THREADS, on_threads
from ...graph.graph import Graph
from .grid import Cells, Floats, cells_of, ignored_cells
from .measures import Tallies
from .truth import Truth

Result = TypeVar("Result")

CHANGES = Variation(mild=("light", "noise", "blur"))
"""None of them moves a mark."""
_SIDE = 50
"""A fault may be fine however large its picture is, so blur is as slight as for this side."""
_KEPT_BYTES = 500_000_000


@dataclass(frozen=True, eq=False)
class Seen:
    index: int
    pixels: NDArray[Any]
    """(C, H, W)."""
    size: tuple[int, int]
    """The picture's own."""
    cells: tuple[Cells, Cells]
    ignored: NDArray[np.bool_]
    things: list[Thing]
    names: Sequence[str]
    cleared: Sequence[Thing] = ()
    """Where a person has marked a false find."""

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.things, self.names, *self.cells)


class SeenPictures:
    """Those that fit in a share of the memory are kept."""

    def __init__(
        self,
        pictures: Sequence[MarkedPicture],
        graph: Graph,
        rule: Preprocessing,
        classes: Sequence[str],
        renamed: Mapping[str, str] = {},
        variation: Variation = CHANGES,
        keeps: bool = True,
    ) -> None:
        """``graph`` gives the cell and the regions to ignore. ``classes`` are without ``clear``."""
        self.pictures, self.graph, self.rule, self.classes = pictures, graph, rule, classes
        self.is_marked = np.array([bool(each.names) for each in pictures])
        self._renamed, self._variation = renamed, variation
        self._kept: dict[int, Seen] = {}
        self._room = min(_KEPT_BYTES, memory.limit() // 8) if keeps else 0

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> Seen:
        if (found := self._kept.get(index)) is None:
            found = self._read(index)
            size = found.pixels.nbytes + 24 * found.ignored.size
            size += sum(thing.inside.nbytes for thing in found.things)
            if size <= self._room:
                self._kept[index], self._room = found, self._room - size
        return found

    def _read(self, index: int) -> Seen:
        picture = self.pictures[index]
        (batch,) = read_batches(picture.path, self.rule)
        (pixels,), (size,) = batch.images, batch.sizes
        drawn = [t._replace(name=self._renamed.get(t.name, t.name)) for t in picture.drawn(size)]
        things, cleared = ([t for t in drawn if (t.name == CLEARED) == so] for so in (False, True))
        cells = cells_of(self.graph, size, pixels.shape[1:])
        ignored = ignored_cells(self.graph, pixels.shape[1:])
        return Seen(index, pixels, size, cells, ignored, things, self.classes, cleared)

    @cached_property
    def usual_pixels(self) -> int:
        """In one picture, as the page sees it."""
        some = range(0, len(self), -(-len(self) // 5))
        return sum(int(self[index].pixels[0].size) for index in some) // len(some)

    def sample(self, pixels: float, among: Rows | None = None, fewest: int = 10) -> Rows:
        """Pictures with about so many pixels in all, marked and clear in their proportions."""
        rows = np.arange(len(self)) if among is None else among
        count = max(fewest, round(pixels / self.usual_pixels))
        return rows[splits.sample(self.is_marked[rows], count)]

    def each(self, work: Callable[[int], Result], rows: Rows) -> Iterator[Result]:
        """A few pictures at a time, on several threads."""
        for start in range(0, len(rows), 2 * THREADS):
            yield from on_threads(work, rows[start : start + 2 * THREADS].tolist())

    def copy(self, index: int, number: int, unnoticed: bool = False) -> NDArray[Any]:
        """The pixels under one of many changes of light, noise and focus."""
        random = np.random.default_rng([index, number])
        change = unnoticed_change(random) if unnoticed else self._variation.drawn(random, _SIDE)
        return self.changed(self[index], change)

    def changed(self, seen: Seen, change: Change) -> NDArray[Any]:
        """Noise and compression are the picture's own; lengths are in the pixels that are seen."""
        images, shrunk = seen.pixels[None], _shrunk(change, self.rule.magnify or 1)
        return np.asarray(shrunk.of(images, seen.index, white_of(images))[0])

    def tallies(self, points: Callable[[Seen], Floats], rows: Rows, each: float = 0) -> Tallies:
        def tally(index: int) -> tuple[Any, float, bool]:
            own = points(seen := self[index])
            counts = seen.truth.tally(own, each)
            # Where a picture is only known to be faulty, no find is true or false.
            is_placed = bool(seen.things) or not self.is_marked[index]
            return counts * is_placed, float(own.max()), self.is_marked[index]

        return Tallies.of(self.classes, [*self.each(tally, rows)])


def _shrunk(change: Change, magnify: float) -> Change:
    """What is left of a change to a picture once that is shrunk."""
    jpeg = change.jpeg and round(100 - (100 - change.jpeg) * magnify)
    return replace(change, resample=1, noise=change.noise * magnify, jpeg=jpeg)
