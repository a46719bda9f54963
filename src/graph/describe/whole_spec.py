"""A Graph as canonical text."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..heads import HeadSpec
from ..kinds.library import recognised
from ..nodes import Word
from ..pooling import Pooling
from ..settings import INHERITED, POOLING, STYLE, Values, default_grid
from ..spelling import quote
from ..words import WORDS, choices
from .line import assignments, prevailing
from .names import Sentence

_LAYER_WIDE = (*POOLING, "orientations", "gamma", "contrast", "and")


def spec_lines(
    sentences: Sequence[Sentence],
    definitions: Sequence[str],
    head: HeadSpec,
    comments: Mapping[str, str] | None = None,
) -> Iterator[tuple[str, Sequence[Sentence]]]:
    """Each line, and the sentences that it says. ``comments`` follow the sentences they name."""
    for definition in definitions:
        yield from ((line, ()) for line in f"{definition}\n".split("\n"))
    for members, defaults, holding in layer_settings(sentences):
        layer = members[0].layer
        always = {} if layer.hidden else {"grid": None}
        opening = ["layer", layer.name, *["hidden"] * layer.hidden]
        yield " ".join([*opening, *assignments(holding, {**defaults, **always})]), ()
        texts = [member.written(holding) for member in members]
        for index, member in enumerate(members):
            if member.detector.says is not None:
                texts[index] += f" says {quote(member.detector.says)}"
            if comments and member.name in comments:
                texts[index] += f"  # {comments[member.name]}"
        index = 0
        while index < len(members):
            text, count = _fold(members[index], texts, index)
            yield f"  {text}", members[index : (index := index + count)]
        yield "", ()
    yield head_line(head), ()


def head_line(head: HeadSpec) -> str:
    values = head.model_dump(exclude={"kind"})
    return " ".join(["head", head.kind, *assignments(values, type(head)().model_dump())])


def layer_settings(
    sentences: Sequence[Sentence],
) -> Iterator[tuple[list[Sentence], Values, Values]]:
    """Each layer's sentences, its defaults, and the settings that hold once it is printed."""
    inherited: dict[str, Any] = {"cell": 1}
    groups = itertools.groupby(sentences, key=lambda sentence: sentence.layer.name)
    for index, (_, group) in enumerate(groups):
        members = list(group)
        layer = members[0].layer
        pooling = Pooling(grid=default_grid(index)).model_dump(exclude={"regions"})
        defaults = {**inherited, **pooling, **STYLE, **inherited, "normalise": "layer"}
        common = prevailing((member.settings for member in members), _LAYER_WIDE)
        holding = defaults | common | {"cell": layer.cell, "normalise": layer.normalise}
        yield members, defaults, holding
        inherited = {key: holding[key] for key in INHERITED}


def _fold(sentence: Sentence, texts: list[str], index: int) -> tuple[str, int]:
    """The line at ``index``, as ``all`` if the lines from there are just what ``all`` makes."""
    node, text = sentence.detector.node, texts[index]
    if sentence.detector.name or sentence.detector.call or sentence.detector.says is not None:
        return text, 1
    if sentence.call:
        values = choices("orientation", sentence.settings["orientations"])
        count = len(recognised().own[sentence.kind].required)
    elif isinstance(node, Word) and (domain := WORDS[node.name].domain):
        values, count = choices(domain, node.orientations), 1
    else:
        return text, 1
    name, *rest = text.split(" ")
    run = [
        " ".join([name, *(f"{value:.7g}" for value in picks), *rest[count:]])
        for picks in itertools.combinations(values, count)
    ]
    if texts[index : index + len(run)] != run:
        return text, 1
    return " ".join([name, "all", *rest[count:]]), len(run)
