"""The map that is shown for a sentence, and the pixels that its dimensions are pooled from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...graph import rewrite
from ...graph.describe.names import Sentence
from ...graph.graph import Graph
from ...graph.heads import Prototypes
from ...graph.layers import Detector, Layer
from ...graph.pooling import Region
from ...graph.trees import pooled_turns
from ...graph.turns import Turner
from ...runtime.extract import extract_maps
from ...runtime.geometry import cells, region_weights, windows
from ..inputs import Pixels


class Box(NamedTuple):
    """A rectangle of pixels; ``right`` and ``bottom`` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    def cells(self, cell: int) -> tuple[slice, slice]:
        """The rows and columns of the cells that it touches."""
        ends = (self.top, self.bottom), (self.left, self.right)
        rows, columns = (slice(start // cell, cells(stop, cell)) for start, stop in ends)
        return rows, columns


def sentence_maps(
    graph: Graph, images: Pixels, within: Box | None = None
) -> dict[Sentence, NDArray[np.float32]]:
    """(N, rows, columns) for every sentence.

    ``with strongest turn`` and ``with weakest turn`` choose among turned copies after pooling. Such
    a sentence gets the map of the copy that wins ``within``, or else in the cells that it keeps.
    """
    extended, turned = _with_copies(graph)
    layers = [*extract_maps(extended, images).values()]
    own = (each for layer in layers[: len(graph.layers)] for each in layer.swapaxes(0, 1))
    found = dict(zip(graph.sentences, own, strict=True))
    for sentence, copies in zip(turned, layers[len(graph.layers) :], strict=True):
        if within:
            inside = copies[..., *within.cells(sentence.layer.cell)].reshape(*copies.shape[:2], -1)
        else:
            inside = copies[..., kept_cells(sentence, images.shape[2:])]
        pooled = (np.max if sentence.detector.pooling.pool == "max" else np.mean)(inside, axis=2)
        turns = pooled_turns(sentence.detector.node)
        winners = (
            pooled.argmin(axis=1) if turns and turns.how == "weakest" else pooled.argmax(axis=1)
        )
        found[sentence] = copies[np.arange(len(images)), winners]
    return found


def cells_per_image(graph: Graph, size: Sequence[int]) -> int:
    """The numbers that ``sentence_maps`` makes."""
    return sum(
        len(layer.detectors) * cells(size[0], layer.cell) * cells(size[1], layer.cell)
        for layer in _with_copies(graph)[0].layers
    )


@lru_cache(8)
def _with_copies(graph: Graph) -> tuple[Graph, list[Sentence]]:
    """A further layer for each sentence that pools turned copies, which holds those copies."""
    turner, layers, turned = Turner(graph.layers), [*graph.layers], list[Sentence]()
    for sentence in graph.sentences:
        if sentence.columns and (turns := pooled_turns(sentence.detector.node)):
            copies = tuple(Detector(node=copy) for copy in turner.copies(turns))
            own: dict[str, Any] = {"cell": sentence.layer.cell, "hidden": True, "detectors": copies}
            layers.append(Layer.model_construct(name=f"copies {len(turned)}", **own))
            turned.append(sentence)
    return rewrite.values_of(layers, Prototypes()) if turned else graph, turned


def region_box(sentence: Sentence, region: Region, size: Sequence[int]) -> Box:
    """The pixels that one of a sentence's features is pooled from."""
    cell, pooling = sentence.layer.cell, sentence.detector.pooling
    # A smooth region fades out at its neighbours' centres; the box ends where it counts half.
    overlap = pooling.overlap / 2 if pooling.pool == "smooth" else pooling.overlap
    sides = []
    for pixels, count, (first, last) in zip(size, region.grid, region.stretches, strict=True):
        inside = cells(pixels, cell) - 2 * pooling.crop
        each = windows(region_weights(inside, count, "max", overlap))
        window = each[first][0], each[last][1]
        sides.append([min((end + pooling.crop) * cell, pixels) for end in window])
    (top, bottom), (left, right) = sides
    return Box(left, top, right, bottom)


def kept_cells(sentence: Sentence, size: Sequence[int]) -> NDArray[np.bool_]:
    """Those that the head sees; of a hidden sentence, all."""
    cell, pooling = sentence.layer.cell, sentence.detector.pooling
    kept = np.full([cells(side, cell) for side in size], not sentence.columns)
    if kept.all():
        return kept
    whole = Region(pooling.grid, 0, 0, *pooling.grid)
    for region in pooling.kept if pooling.regions or pooling.over else [whole]:
        kept[region_box(sentence, region, size).cells(cell)] = True
    return kept


def in_pixels(values: NDArray[Any], cell: int, size: Sequence[int]) -> NDArray[Any]:
    """A map with each cell's value at each of its pixels."""
    return values.repeat(cell, 0).repeat(cell, 1)[: size[0], : size[1]]
