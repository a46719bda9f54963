"""Sentences measured on windows, and reduced to the rows that votes are chosen by."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...data.splits import Rows
from ...data.threads import on_threads
from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import Finding
from ...graph.layers import Detector
from .grid import Floats
from .windows import Window, WindowMaps

Columns = NDArray[np.float16]
"""(columns, rows), of one sentence."""

_KEPT_BYTES = 500_000_000
_MAP_VALUES = 2**24
_CACHE = threading.Lock()
"""A worker's threads share one Measurer. It is no field, since a lock cannot be sent to them."""


class Measurer(ABC):
    """It keeps each sentence's columns, so that a search measures none twice."""

    device = "cpu"

    def __init__(self, windows: Sequence[Window], owners: Rows) -> None:
        """``owners`` are the pictures that the rows come from."""
        self.windows, self.owners = windows, owners
        self._kept: dict[Detector, Columns] = {}

    def __len__(self) -> int:
        return len(self.owners)

    def rows_of(self, pictures: Rows | None) -> Rows:
        is_own = np.ones(len(self), bool) if pictures is None else np.isin(self.owners, pictures)
        return np.flatnonzero(is_own)

    def width(self, detector: Detector) -> int:
        """How many columns the sentence has."""
        return 1

    def features(self, graph: Graph, rows: Rows | None = None) -> Tensor:
        """(rows, columns), of the sentences that the head sees. Names keep their meanings."""
        columns = self._columns(graph)
        parts = [each if rows is None else each.take(rows, axis=1) for each in columns]
        none = np.zeros((0, len(self) if rows is None else len(rows)), np.float16)
        return torch.from_numpy(np.concatenate([none, *parts])).float().T.contiguous()

    def rough_blocks(self, graph: Graph, rows: Rows, size: int) -> Iterator[Tensor]:
        yield self.features(graph, rows)

    def _columns(self, graph: Graph) -> list[Columns]:
        shown = [d for layer in graph.layers if not layer.hidden for d in layer.detectors]
        keys = [self._key(detector) for detector in shown]
        with _CACHE:
            found = {key: self._kept.pop(key) for key in dict.fromkeys(keys) if key in self._kept}
            self._kept.update(found)  # They are now the most recently used.
        missing = [key for key in dict.fromkeys(keys) if key not in found]
        cells = max(window.pixels[0].size for window in self.windows) // graph.voting_cell**2
        for start in range(0, len(missing), step := max(1, _MAP_VALUES // max(cells, 1))):
            some = missing[start : start + step]
            found.update(zip(some, self._measured(graph, some), strict=True))
        with _CACHE:
            self._kept.update(found)
            excess = sum(each.nbytes for each in self._kept.values()) - _KEPT_BYTES
            while excess > 0:
                excess -= self._kept.pop(next(iter(self._kept))).nbytes
        return [found[key] for key in keys]

    def _key(self, detector: Detector) -> Detector:
        """The sentence as it is measured: here, before its ramp."""
        return Detector(node=detector.node, pooling=changed(detector.pooling, ramp=None))

    @abstractmethod
    def _measured(self, graph: Graph, detectors: list[Detector]) -> list[Columns]: ...

    def _over_windows(self, work: Callable[[int], Sequence[Columns] | Columns]) -> list[Columns]:
        """``work`` gives each sentence's columns for the rows of the window with an index."""
        parts = on_threads(work, range(len(self.windows)))
        return [np.atleast_2d(np.hstack(own)) for own in zip(*parts, strict=True)]


def maps_of(graph: Graph, detectors: Sequence[Detector]) -> WindowMaps:
    """Of sentences that may read the Graph's names."""
    below = rewrite.hidden(graph.layers if any(d.node.names for d in detectors) else ())
    update = {"name": "measured", "hidden": False, "rounds": None, "detectors": (*detectors,)}
    top = next(layer for layer in graph.layers if not layer.hidden).model_copy(update=update)
    return WindowMaps(rewrite.values_of([*below, top], Finding()))


def half(values: Floats) -> NDArray[np.float16]:
    """torch converts several times as fast as NumPy."""
    return torch.from_numpy(np.ascontiguousarray(values)).clamp(max=6e4).half().numpy()
