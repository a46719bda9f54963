"""The interface of the three ways to learn votes: from marks, to count, and from good pictures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data import splits
from ...data.marked.load import groups_of
from ...data.splits import Rows
from ...graph.graph import Graph
from ...graph.heads import CLEAR
from ...runtime.heads.cells import CellNetwork
from ..held_out import Parts
from .finds import Finder
from .measures import Tallies
from .measuring import Measurer
from .seen import SeenPictures
from .windows import Window, windows_of

PIXELS = 24_000_000
"""In all the windows that sentences are measured on."""
READ_PIXELS = 300_000_000
"""In all the pictures that those are cut from."""
ASSESSED_PIXELS = 60_000_000
"""In all the whole pictures that a page is validated on."""
_FOLDS, _MANY = 3, 300
"""With so many marked things in as many pictures, one fifth is enough to hold out."""
_MOST_VERSIONS = 4


class Fitted(NamedTuple):
    graph: Graph
    validation: Tallies | None
    """Of pictures that the votes were not fitted on."""
    network: CellNetwork | None = None


class Learner(ABC):
    """``most`` is the most votes of a class. With ``keep_ramps``, those that are written stay."""

    metric: ClassVar[str]

    def __init__(self, pictures: SeenPictures, tick: Callable[[], None] = lambda: None) -> None:
        """``tick`` is called between pieces of work, and may raise to abandon it."""
        self.pictures, self.classes, self.tick = pictures, pictures.classes, tick

    @property
    @abstractmethod
    def measurer(self) -> Measurer: ...

    @abstractmethod
    def fitted(
        self, graph: Graph, most: int | None, keep_ramps: bool = False, validate: bool = True
    ) -> Fitted:
        """``graph`` has names and no votes."""

    def rough_loss(self) -> float:
        """On held-out pictures, with the sentences of their Graph. It compares designs."""
        raise NotImplementedError  # Without marks, no design is tried.

    @abstractmethod
    def value(self, tallies: Tallies) -> float:
        """In its ``metric``, from 0 to 1."""

    @cached_property
    def parts(self) -> Parts:
        """Pairs of the pictures to fit on and those to hold out; none if too few are marked."""
        is_marked, groups = self.pictures.is_marked, groups_of(self.pictures.pictures)
        distinct = np.arange(len(is_marked)) if groups is None else groups
        count = len(np.unique(distinct[is_marked] if is_marked.any() else distinct))
        if count >= _MANY:
            return [splits.holdout(is_marked, groups=groups)]
        return splits.folds(is_marked, min(_FOLDS, count), groups=groups) if count > 1 else []

    def finder(self, graph: Graph, network: CellNetwork | None = None) -> Finder:
        return Finder(graph, (CLEAR, *self.classes), network)

    def held_out_points(self, finders: Sequence[Finder]) -> dict[int, NDArray[np.float32]]:
        """By picture, under the finder of the part that holds it out."""
        owners = {
            int(row): finder
            for finder, (_, held) in zip(finders, self.parts, strict=True)
            for row in held
        }
        rows = self.pictures.sample(ASSESSED_PIXELS, np.array(sorted(owners)))
        return self.points(owners.__getitem__, rows)

    def points(self, finder: Callable[[int], Finder], rows: Rows) -> dict[int, NDArray[np.float32]]:
        """In units that all finders share: things in a count, and otherwise log-odds."""

        def work(index: int) -> tuple[int, NDArray[np.float32]]:
            own = finder(index)
            unit = np.float32(own.head.each or own.head.temperature)
            return index, own.points(self.pictures[index].pixels) / unit

        return dict(self.pictures.each(work, rows))

    def windows(
        self, index: int, planes: Mapping[str, NDArray[Any]], pixels: int, fewest: int = 1
    ) -> list[Window]:
        """Few pictures stand as they are and changed. Of many, every second one is changed.

        All together may have so many ``pixels``, but this one has the ``fewest`` versions at least.
        """
        pictures = self.pictures
        count = min(max(pixels // (len(pictures) * pictures.usual_pixels), fewest), _MOST_VERSIONS)
        versions = (
            [0] if not pictures.graph.head.sturdy else [index % 2] if count == 1 else range(count)
        )
        found = []
        for version in versions:
            own = pictures.copy(index, version) if version else pictures[index].pixels
            for window in windows_of(index, own, planes, pictures.graph):
                found.append(window._replace(stands_for=1 / len(versions), version=version))
        return found
