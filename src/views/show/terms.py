"""A sentence taken apart: its terms, where they look, and the patches that excite it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...graph.describe.english import arithmetic
from ...graph.describe.line import form_phrase, operator_words, phrase, style_of
from ...graph.describe.names import Sentence
from ...graph.graph import Graph
from ...graph.layers import Layer
from ...graph.nodes import Average, Long, Node, Of, Ref, Shift, Slack, Turned, Use, Word
from ...graph.trees import opened, own_cell, written
from ...runtime.network import Network
from ..inputs import Pixels, as_batch
from .maps import Box, cells_per_image, kept_cells, sentence_maps

_PIXELS_AT_ONCE = 2**23
_CONTOURED = ("edge", "rise", "brightline", "darkline")


class Labelled(NamedTuple):
    node: Node
    label: str


class Step(NamedTuple):
    """One operator of a sentence. A sentence that has none is one step without terms."""

    terms: tuple[Labelled, ...]
    operator: str
    arithmetic: str
    result: Labelled


@dataclass(frozen=True)
class Patch:
    """The pixels that a sentence reads at its peak in one image."""

    image: int
    box: Box
    value: float


def steps_of(sentence: Sentence) -> list[Step]:
    """The operators from the innermost out. Inner results are called (a), (b) and so on."""
    top = opened(sentence.detector.node)
    style = style_of(top)
    inner = [node for node in dict.fromkeys(written(top)) if _terms(node)]
    labels: dict[Node, str] = {
        node: f"({chr(ord('a') + n) if n < 26 else n + 1})" for n, node in enumerate(inner)
    }
    labels[top] = sentence.label

    def term(node: Node) -> Labelled:
        if isinstance(node, Shift) and node.source in labels and node != top:
            return Labelled(node, f"{labels[node.source]} {form_phrase(node)}")
        own = sentence.detector.node if node == top else node
        return Labelled(own, labels.get(node) or phrase(node, style))

    steps = [
        Step(tuple(map(term, _terms(n))), operator_words(n), arithmetic(n), term(n)) for n in inner
    ]
    return steps if top in inner else [*steps, Step((), "", "", term(top))]


def _terms(node: Node) -> Sequence[Node]:
    if isinstance(node, Use):
        return node.call.sentences
    return () if isinstance(node, Shift) else node.children


def contour(node: Node) -> float | None:
    """The angle, clockwise from flat, of the line that an oriented word looks for."""
    word = node.source if isinstance(node, Shift) else node
    if isinstance(word, Word) and word.name in _CONTOURED and word.value is not None:
        return (word.value + 90) % 180
    return None


def term_map(network: Network, images: Pixels, node: Node, layer: Layer) -> NDArray[np.float32]:
    """(N, rows, columns): a node's map in a layer's cells."""
    with torch.inference_mode():
        return network.node_map(as_batch(images), node, layer.name).numpy()


def peak_in(values: NDArray[Any], box: Box, cell: int) -> tuple[float, float]:
    """(x, y) in pixels from the top-left corner: the middle of the strongest cell in a box."""
    top, left = box.top // cell, box.left // cell
    inside = values[box.cells(cell)]
    # Of a plateau, such as a saturated spot, take the cell nearest to its middle.
    tied = np.argwhere(inside == inside.max())
    row, column = tied[np.square(tied - tied.mean(0)).sum(1).argmin()].tolist()
    x, y = (left + column) * cell, (top + row) * cell
    return (x + min(x + cell, box.right)) / 2, (y + min(y + cell, box.bottom)) / 2


def reach(graph: Graph, sentence: Sentence) -> Box:
    """The pixels that a sentence reads, from the top-left corner of its own cell.

    A loop, or ``somewhere``, may read the whole image, which is not shown.
    """
    cell_of = {d.name: layer.cell for layer in graph.layers for d in layer.detectors if d.name}
    named: dict[str | None, Box] = {}

    def read(node: Node, cell: int) -> Box:
        if (own := own_cell(node, cell, cell_of)) < cell:
            left, top, right, bottom = read(node, own)
            return Box(left, top, right + cell - own, bottom + cell - own)
        itself = named.get(node.name if isinstance(node, Ref) else "", Box(0, 0, cell, cell))
        boxes = np.array([read(child, cell) for child in node.children] or [itself])
        box = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
        outwards = np.array([-1, -1, 1, 1])
        if isinstance(node, Word | Of) and node.style:
            box += outwards * cell * (2 * node.style["scale"] - 1 + node.style.get("contrast", 0))
        elif isinstance(node, Shift):
            box += cell * np.array(
                [f(x) for f in (math.floor, math.ceil) for x in (node.dx, node.dy)]
            )
        elif isinstance(node, Slack | Average):
            box += outwards * cell * node.cells
        elif isinstance(node, Long):
            box += outwards * cell * (node.pixels // 2)
        elif isinstance(node, Turned):
            out = box * outwards - [0, 0, cell, cell]
            sides = slice(None, None, 2 if node.how == "mirror" else 1)
            out[sides] = out[sides].max()
            box = (out + np.array([0, 0, cell, cell])) * outwards
        return Box(*box.tolist())

    for each in graph.sentences:
        if each.detector.name:
            named[each.detector.name] = read(each.detector.node, each.layer.cell)
    return read(sentence.detector.node, sentence.layer.cell)


def strongest_patches(
    graph: Graph, sentences: Sequence[Sentence], images: Pixels, count: int
) -> list[list[Patch]]:
    """For each sentence, its peaks in the images that excite it most, the strongest first.

    Only cells in the regions that it keeps count, and no image in which it is silent there.
    """
    peaks = np.zeros((len(sentences), len(images)), np.float32)
    places = np.zeros((*peaks.shape, 2), np.int32)
    kept = [kept_cells(sentence, images.shape[2:]) for sentence in sentences]
    step = max(1, _PIXELS_AT_ONCE // cells_per_image(graph, images.shape[2:]))
    for start in range(0, len(images), step):
        rows = slice(start, start + step)
        maps = sentence_maps(graph, images[rows])
        for index, sentence in enumerate(sentences):
            values = maps[sentence] * kept[index]
            flat = values.reshape(len(values), -1)
            peaks[index, rows] = flat.max(1)
            places[index, rows] = np.stack(np.divmod(flat.argmax(1), values.shape[2]), 1)
    found = []
    for sentence, values, where in zip(sentences, peaks, places, strict=True):
        around, patches = np.array(reach(graph, sentence)), []
        for image in np.argsort(-values, kind="stable")[:count].tolist():
            y, x = where[image] * sentence.layer.cell
            if values[image] > 1e-5:
                box = Box(*(around + np.array([x, y, x, y])).tolist())
                patches.append(Patch(image, box, float(values[image])))
        found.append(patches)
    return found


def surroundings(box: Box, size: Sequence[int]) -> Box:
    """A square around a patch, wide enough to tell what it is part of, and inside the image."""
    side = max(2 * (box.right - box.left), 2 * (box.bottom - box.top), 12, max(size) // 10)
    height, width = (min(side, pixels) for pixels in size)
    left = min(max((box.left + box.right - width) // 2, 0), size[1] - width)
    top = min(max((box.top + box.bottom - height) // 2, 0), size[0] - height)
    return Box(left, top, left + width, top + height)
