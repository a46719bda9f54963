"""The training images as a worker holds them, with the maps of the shapes looked for so far."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import Prototypes
from ...graph.layers import Detector, Layer
from ...graph.nodes import Call, Use, Word
from ...graph.pooling import Pooling
from ...graph.trees import written
from ...runtime.extract import Extractor

Rows = NDArray[np.int64]
_KEPT_BYTES = 800_000_000
_PIXELS_AT_ONCE = 20_000_000
_CACHES = threading.Lock()
"""A worker's threads share one Images. They hold this to read or change its caches, and compute
without it. It is no field, since a lock cannot be sent to a worker."""


class Examples(Protocol):
    """The rows that sentences are judged on: images, or cells and regions of them."""

    @property
    def device(self) -> str: ...
    def __len__(self) -> int: ...
    def width(self, detector: Detector) -> int: ...
    def features(self, graph: Graph, rows: Rows | None = None) -> Tensor: ...
    def rough_blocks(self, graph: Graph, rows: Rows, size: int) -> Iterator[Tensor]: ...


@dataclass(frozen=True, eq=False)
class Images:
    pixels: NDArray[Any]
    device: str
    keeps_maps: bool
    """Whether the search is large enough for ``_maps`` and ``_columns`` to pay."""
    keeps_words: bool = False
    """The same for ``_grids``."""
    _maps: dict[Call, tuple[NDArray[np.uint8], Rows]] = field(default_factory=dict)
    """A shape takes hundreds of steps, so its maps are kept, with each image's place among them or
    -1. They are filled from the front, so that the rest takes no memory."""
    _columns: dict[tuple[int, Detector], NDArray[np.float32]] = field(default_factory=dict)
    """Of the sentences that give one number for the whole image; NaN in the rows not yet made."""
    _grids: dict[tuple[int, Detector], NDArray[np.float16]] = field(default_factory=dict)
    """The regions of single words, in half precision, which is enough to screen by."""

    def __len__(self) -> int:
        return len(self.pixels)

    def width(self, detector: Detector) -> int:
        return detector.pooling.dimensions

    def features(self, graph: Graph, rows: Rows | None = None) -> Tensor:
        rows = np.arange(len(self.pixels)) if rows is None else rows
        features, done = torch.empty(len(rows), graph.dimensions), 0
        for block in self.blocks(
            graph, rows, _PIXELS_AT_ONCE // max(self.pixels[0].size, graph.dimensions)
        ):
            features[done : (done := done + len(block))] = block
        return features

    def blocks(self, graph: Graph, rows: Rows, size: int) -> Iterator[Tensor]:
        """The features of about so many images at a time."""
        layer, *above = graph.layers
        whole = all(d.pooling.grid == (1, 1) for d in layer.detectors)
        if (
            self.keeps_maps
            and whole
            and not (above or layer.is_linked)
            and layer.normalise == "none"
        ):
            yield from self._kept(layer, rows).split(max(16, size // 16 * 16))
        else:
            yield from self._made(graph, rows, size)

    def rough_blocks(self, graph: Graph, rows: Rows, size: int) -> Iterator[Tensor]:
        """As ``blocks``, for screening. Single words return at every step, and so are kept."""
        layer, *above = graph.layers
        are_words = all(
            isinstance(d.node, Word) and d.pooling.dimensions > 1 for d in layer.detectors
        )
        if above or not (self.keeps_words and are_words):
            yield from self.blocks(graph, rows, size)
            return
        keys = [(layer.cell, detector) for detector in layer.detectors]
        with _CACHES:
            grids = {key: self._grids[key] for key in keys if key in self._grids}
            room = _KEPT_BYTES - sum(each.nbytes for each in self._grids.values())
        missing = [key for key in keys if key not in grids]
        sizes = np.cumsum([2 * len(self.pixels) * d.pooling.dimensions for _, d in missing])
        count = int((sizes <= room).sum())
        grids |= self._regions(layer, missing[:count], np.arange(len(self.pixels)))
        with _CACHES:
            self._grids.update(grids)
        unkept = self._regions(layer, missing[count:], rows)
        for start in range(0, len(rows), size):
            some = slice(start, start + size)
            parts = [grids[k].take(rows[some], 0) if k in grids else unkept[k][some] for k in keys]
            yield torch.from_numpy(np.concatenate(parts, axis=1)).float()

    def _regions(
        self, layer: Layer, keys: list[tuple[int, Detector]], rows: Rows
    ) -> dict[tuple[int, Detector], NDArray[np.float16]]:
        if not keys:
            return {}
        graph = rewrite.values_of([changed(layer, detectors=[d for _, d in keys])], Prototypes())
        sizes = [detector.pooling.dimensions for _, detector in keys]
        found, done = [torch.empty(len(rows), size, dtype=torch.half) for size in sizes], 0
        for block in self._made(graph, rows, _PIXELS_AT_ONCE // 4 // graph.dimensions):
            for whole, part in zip(found, block.split(sizes, dim=1), strict=True):
                whole[done : done + len(block)] = part
            done += len(block)
        return {key: whole.numpy() for key, whole in zip(keys, found, strict=True)}

    def _kept(self, layer: Layer, rows: Rows) -> Tensor:
        unknown = np.full(len(self.pixels), np.nan, np.float32)
        keys = {d: (layer.cell, d) for d in layer.detectors}
        with _CACHES:
            columns = {d: self._columns.get(key, unknown).copy() for d, key in keys.items()}
        if missing := [d for d, column in columns.items() if np.isnan(column[rows]).any()]:
            graph = rewrite.values_of([changed(layer, detectors=missing)], Prototypes())
            some = rows[np.any([np.isnan(columns[d][rows]) for d in missing], axis=0)]
            made = torch.cat([*self._made(graph, some, len(some))]).numpy()
            for detector, values in zip(missing, made.T, strict=True):
                columns[detector][some] = values
        with _CACHES:
            for detector, key in keys.items():
                # Another thread may have made other rows meanwhile. fmax passes over a NaN.
                self._columns[key] = np.fmax(columns[detector], self._columns.pop(key, unknown))
            while len(self._columns) * unknown.nbytes > _KEPT_BYTES / 4:
                del self._columns[next(iter(self._columns))]
        return torch.from_numpy(np.stack([columns[d][rows] for d in layer.detectors], axis=1))

    def _made(self, graph: Graph, rows: Rows, size: int) -> Iterator[Tensor]:
        shapes = _shapes(graph) if self.keeps_maps else {}
        extractor = Extractor(graph, self.device, ready=[*shapes])
        step = max(
            16, min(size, _PIXELS_AT_ONCE // (self.pixels[0].size * (1 + len(shapes)))) // 16 * 16
        )
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            maps = (self._map(shape, some) for shape in shapes.values())
            yield torch.from_numpy(extractor(self.pixels[some], *maps))

    def _map(self, shape: Use, rows: Rows) -> NDArray[np.uint8]:
        count, _, *size = self.pixels.shape
        with _CACHES:
            maps, places = self._maps.pop(shape.call, None) or (
                np.empty((count, *size), np.uint8),
                np.full(count, -1),
            )
            self._maps[shape.call] = maps, places
            missing = np.unique(rows[places[rows] < 0])
        if len(missing):
            whole = Detector(node=shape, pooling=Pooling.model_construct(grid=(*size,)))
            layer = Layer(name="map", normalise="none", detectors=(whole,))
            found = Extractor(rewrite.values_of([layer], Prototypes()))(self.pixels[missing])
            with _CACHES:
                new = places[missing] < 0  # Another thread may have made some meanwhile.
                free = places.max() + 1 + np.arange(new.sum())
                maps[free] = (255 * found[new]).round().reshape(-1, *size)
                places[missing[new]] = free
                self._drop_oldest_maps(_KEPT_BYTES // maps[0].size)
        return maps[places[rows]]  # A place, once given, never changes.

    def _drop_oldest_maps(self, most: int) -> None:
        while len(self._maps) > 1 and sum(own.max() + 1 for _, own in self._maps.values()) > most:
            del self._maps[next(iter(self._maps))]


def _shapes(graph: Graph) -> dict[Call, Use]:
    """Those of the bundled library, where they are measured on the picture as it is."""
    nodes = (d.node for layer in graph.layers for d in layer.detectors if not d.node.is_simple)
    uses = (part for node in nodes for part in written(node) if isinstance(part, Use))
    return {u.call: u for u in uses if u.is_shape and u.style.get("light") != "relative"}
