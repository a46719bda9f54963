"""Reading more sentences for a Graph that exists."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ..errors import SightwordError
from ..graph import rewrite
from ..graph.describe.names import Sentence
from ..graph.describe.whole_spec import spec_lines, top_settings, votes_lines
from ..graph.diagnostics import Mistake, SpecText
from ..graph.graph import Graph
from ..graph.heads import Prototypes, Voting
from ..graph.kinds.binding import Scope
from ..graph.kinds.calls import canonical_call
from ..graph.kinds.expand import Expander
from ..graph.kinds.expression import Definition, Expression, last_operand
from ..graph.kinds.library import Library
from ..graph.layers import Detector, Layer, named_in
from ..graph.nodes import Node, Word
from ..graph.rewrite import new_layer_name
from ..graph.settings import INHERITED, POOLING, STYLE
from ..graph.spelling import fold
from .compile import compile_quietly
from .libraries import LIBRARIES, built_in
from .resolve.outline import PAGE_LAYER, SECOND_LAYER
from .syntax import statements as s
from .syntax.parse import parse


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
    if layer is None and not graph.layers:
        layer = PAGE_LAYER
    elif layer is None:
        top = graph.layers[-1]
        read = {word for sentence in sentences for word in re.findall(r"\w+", fold(sentence))}
        only_words = all(isinstance(detector.node, Word) for detector in top.detectors)
        only_words &= not isinstance(graph.head, Voting)
        above = top.hidden or top.rounds or only_words or any(d.name in read for d in top.detectors)
        layer = new_layer_name(graph) if above else top.name
    lines, said = zip(*spec_lines(graph), strict=True)
    if layer in names:
        at = 1 + max(n for n, own in enumerate(said) if own and own[0].layer.name == layer)
    else:
        opening = f"layer {layer} cell={new_layer_cell(graph)} crop={SECOND_LAYER['crop']}"
        opening = f"layer {layer}" if isinstance(graph.head, Voting) else opening
        at, sentences = -1 - len(votes_lines(graph.head)), [opening, *sentences]
    imports = (f"import {library}" for library in LIBRARIES)
    text = "\n".join([*lines[:at], *sentences, *lines[at:], *imports])
    return compile_quietly(text, "<extended spec>")[0]


@lru_cache(maxsize=64)
def library_for(kinds: tuple[Definition, ...]) -> Library:
    """A Graph's own kinds, over all the built-in ones."""
    return Library((kind for kind in kinds if not kind.builtin), built_in(LIBRARIES))


def read_bodies(lines: Sequence[str]) -> list[Expression]:
    """The sentence on each line, without its name or regions."""
    statements, mistakes = parse(SpecText("", tuple(lines)))
    if mistakes:
        raise _plainly(mistakes[0])
    bodies = [statement.body for statement in statements if isinstance(statement, s.Sentence)]
    if len(bodies) < len(statements):
        raise SightwordError("each candidate must be one sentence, on one line")
    return bodies


def sentences_above(graph: Graph, bodies: Sequence[Expression], **style: Any) -> list[Sentence]:
    """What some sentences mean in a new layer on top of the Graph. Their pooling is left out."""
    library, below = library_for(graph.kinds), named_in(graph.layers)
    holding = top_settings(graph.sentences)
    scope = Scope(library, {**STYLE, **{key: holding[key] for key in INHERITED}, **style})
    expander, found = Expander(below), dict[Node, Detector]()
    try:
        for body in bodies:
            pooled = [each for each in last_operand(body).settings if each.key.text in POOLING]
            for node in expander.sentences(body, scope, pooled):
                call = canonical_call(expander.use, node, library, below)
                found.setdefault(node, Detector(node=node, call=call))
    except Mistake as mistake:
        raise _plainly(mistake) from None
    if not found:
        return []
    name, cell = new_layer_name(graph), new_layer_cell(graph)
    layer = Layer(name=name, cell=cell, detectors=tuple(found.values()))
    return list(
        rewrite.add(graph, layer, library, head=Prototypes()).sentences[len(graph.sentences) :]
    )


def _plainly(mistake: Mistake) -> SightwordError:
    return SightwordError("; ".join(filter(None, [mistake.reason, mistake.hint])))
