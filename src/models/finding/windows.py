"""Pieces of pictures, of which a bounded number stand for any amount of training data."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.prepare.pixels import as_float
from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import Finding
from ...graph.nodes import Node, Of, Use, Word
from ...graph.trees import substitute, walk
from ...runtime.extract import Extractor
from ...runtime.plan import DARKEST_MEAN, grey_weights
from .grid import Floats

_SIDE = 224
_MARGIN, _WIDEST_MARGIN = 32, 128
"""In pixels. A window holds so many more on each side than it stands for."""
_ROUNDING = 16
"""Sides are multiples of this where they can be, since each shape has a Program of its own."""


class Window(NamedTuple):
    picture: int
    pixels: NDArray[Any]
    """(C, H, W)."""
    gain: float
    """What brings its whole picture's mean to a half."""
    own: tuple[slice, slice]
    """The cells that it stands for."""
    planes: Mapping[str, NDArray[Any]]
    """What is known of those cells. Rows and columns are the last two axes."""
    stands_for: float = 1
    """Its weight, which makes up for the windows that were passed over."""
    version: int = 0
    """0 if it is of the picture as it is, and else the number of a changed copy."""


def margin_for(graph: Graph) -> int | None:
    """None if the page's sentences come out right only on whole pictures."""
    margin = graph.reach.margin
    is_cut = margin is not None and margin <= _WIDEST_MARGIN
    if not is_cut or (graph.reach.uses_mean and not _is_relative(graph)):
        return None
    return max(margin or 0, _MARGIN)


def windows_of(
    picture: int,
    pixels: NDArray[Any],
    planes: Mapping[str, NDArray[Any]],
    graph: Graph,
) -> Iterator[Window]:
    """Between them they stand for each cell once."""
    cell, margin = graph.voting_cell, margin_for(graph)
    means = pixels.mean(axis=(1, 2), dtype=np.float64) / (255 if pixels.dtype == np.uint8 else 1)
    gain = 0.5 / max(float(means @ grey_weights(len(pixels))), DARKEST_MEAN)
    down, across = (_cuts(-(-side // cell), cell, margin) for side in pixels.shape[1:])
    for (rows, own_rows), (columns, own_columns) in itertools.product(down, across):
        cut = (slice(cell * each.start, cell * each.stop) for each in (rows, columns))
        top, left = own_rows.start - rows.start, own_columns.start - columns.start
        inside = slice(top, top + len(own_rows)), slice(left, left + len(own_columns))
        place = (
            ...,
            slice(own_rows.start, own_rows.stop),
            slice(own_columns.start, own_columns.stop),
        )
        known = {name: plane[place].copy() for name, plane in planes.items()}
        yield Window(picture, pixels[:, *cut].copy(), gain, inside, known)


def _cuts(cells: int, cell: int, margin: int | None) -> list[tuple[range, range]]:
    """Along one side: each window's cells, and those that it stands for."""
    count = 1 if margin is None else max(1, round(cells * cell / max(_SIDE, 4 * margin)))
    if count == 1 or margin is None:
        return [(range(cells), range(cells))]
    pixels = (cells * cell + 2 * margin * (count - 1)) / count
    size = min(cells, math.ceil(math.ceil(pixels / _ROUNDING) * _ROUNDING / cell))
    starts = [round(n * (cells - size) / (count - 1)) for n in range(count)]
    ends = [0, *((a + size + b) // 2 for a, b in itertools.pairwise(starts)), cells]
    owns = itertools.starmap(range, itertools.pairwise(ends))
    return [(range(start, start + size), own) for start, own in zip(starts, owns, strict=True)]


def sampled(windows: Iterable[tuple[Window, float]], pixels: float) -> list[Window]:
    """A priority sample by the given importances, with at most so many pixels; in their order."""
    random, total, least = np.random.default_rng(0), 0, 0.0
    kept: list[tuple[float, int, float, Window]] = []
    for number, (window, importance) in enumerate(windows):
        priority = importance / (1 - random.random())
        if priority > least:
            heapq.heappush(kept, (priority, number, importance, window))
            total += window.pixels[0].size
        while total > pixels and len(kept) > 8:
            least, *_, dropped = heapq.heappop(kept)
            total -= dropped.pixels[0].size
    kept.sort(key=lambda entry: entry[1])
    return [w._replace(stands_for=w.stands_for * max(1, least / own)) for _, _, own, w in kept]


class WindowMaps:
    """A Graph's sentences on windows, in the light of their whole pictures."""

    def __init__(self, graph: Graph) -> None:
        self._is_relative = _is_relative(graph)
        layers = [*graph.layers]
        for index, layer in enumerate(layers if self._is_relative else ()):
            own = (changed(d, node=substitute(d.node, _absolute)) for d in layer.detectors)
            layers[index] = layer.model_copy(update={"detectors": (*own,)})
        self._extractor = Extractor(rewrite.values_of(layers, Finding()))

    def of(self, window: Window) -> Floats:
        """(sentences, rows, columns), in the cells that it stands for."""
        pixels = window.pixels[None]
        if self._is_relative:
            pixels = as_float(pixels) * np.float32(window.gain)
        return np.asarray(self._extractor.values(pixels)[0][:, *window.own])


def _is_relative(graph: Graph) -> bool:
    """Whether all its words see the picture in relative light, and no map or kind is involved."""
    parts = [part for y in graph.layers for d in y.detectors for part in walk(d.node)]
    lights = {part.light for part in parts if isinstance(part, Word) and part.style}
    return lights == {"relative"} and not any(
        isinstance(part, Use) or (isinstance(part, Of) and part.word.light == "relative")
        for part in parts
    )


def _absolute(node: Node) -> Node:
    return changed(node, light="absolute") if isinstance(node, Word) else node
