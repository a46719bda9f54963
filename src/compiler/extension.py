"""Adding sentences to a Graph."""

import itertools
import math
import re

from ..errors import SightwordError
from ..graph.describe.whole_spec import head_line, layer_lines
from ..graph.graph import Graph
from ..graph.nodes import Word
from .resolve.outline import SECOND_LAYER
from .spec_files import compile_quietly
from .syntax.lexing import fold


def new_layer_name(graph: Graph, preferred: str = "shapes") -> str:
    taken = {layer.name for layer in graph.layers}
    names = itertools.chain([preferred], (f"{preferred}{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in taken)


def new_layer_cell(graph: Graph) -> int:
    """The article's cell, or the least multiple of it that can read every layer."""
    cell = math.lcm(*(layer.cell for layer in graph.layers))
    return cell if cell > 1 else SECOND_LAYER["cell"]


def extend(graph: Graph, sentences: list[str], layer: str | None) -> Graph:
    """See ``Graph.extend``. Sentences that the layer already has are left out."""
    if not sentences:
        return graph
    if any(len(sentence.strip().splitlines()) > 1 for sentence in sentences):
        raise SightwordError("each candidate must be one sentence, on one line")
    names = [existing.name for existing in graph.layers]
    if layer is None:
        top = graph.layers[-1]
        read = {word for sentence in sentences for word in re.findall(r"\w+", fold(sentence))}
        only_words = all(isinstance(detector.node, Word) for detector in top.detectors)
        above = top.hidden or only_words or any(d.name in read for d in top.detectors)
        layer = new_layer_name(graph) if above else top.name
    blocks = list(layer_lines(graph.sentences))
    if layer not in names:
        names.append(layer)
        blocks.append([f"layer {layer} cell={new_layer_cell(graph)} crop={SECOND_LAYER['crop']}"])
    blocks[names.index(layer)] += sentences
    lines = [*graph.definitions, *itertools.chain(*blocks), head_line(graph.head)]
    return compile_quietly("\n".join(lines), "<extended spec>")[0]
