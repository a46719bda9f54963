"""A Graph as canonical text."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...compiler.syntax.lexing import quote
from ..heads import HeadSpec
from ..kinds.library import prelude
from ..nodes import Word
from ..pooling import Pooling
from ..settings import INHERITED, POOLING, STYLE, Values, default_grid
from ..words import WORDS, choices
from .line import assignments, prevailing
from .names import Sentence

_LAYER_WIDE = (*POOLING, "orientations", "gamma", "contrast", "and")


def print_spec(
    sentences: Sequence[Sentence],
    definitions: Sequence[str],
    head: HeadSpec,
    comments: Mapping[str, str] | None = None,
) -> str:
    """``comments`` go after the sentences that they are keyed by, by name."""
    blocks = [*definitions, *("\n".join(lines) for lines in layer_lines(sentences, comments))]
    return "\n\n".join([*blocks, head_line(head)]) + "\n"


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


def layer_lines(
    sentences: Sequence[Sentence], comments: Mapping[str, str] | None = None
) -> Iterator[list[str]]:
    for members, defaults, holding in layer_settings(sentences):
        layer = members[0].layer
        always = {} if layer.hidden else {"grid": None}
        opening = ["layer", layer.name, *["hidden"] * layer.hidden]
        lines = [" ".join([*opening, *assignments(holding, {**defaults, **always})])]
        texts = [member.written(holding) for member in members]
        for index, member in enumerate(members):
            if member.detector.says is not None:
                texts[index] += f" says {quote(member.detector.says)}"
            if comments and member.name in comments:
                texts[index] += f"  # {comments[member.name]}"
        index = 0
        while index < len(members):
            text, count = _fold(members[index], texts, index)
            lines.append(f"  {text}")
            index += count
        yield lines


def _fold(sentence: Sentence, texts: list[str], index: int) -> tuple[str, int]:
    """The line at ``index``, as ``all`` if the lines from there are just what ``all`` makes."""
    node, text = sentence.detector.node, texts[index]
    if sentence.detector.name or sentence.detector.call or sentence.detector.says is not None:
        return text, 1
    if sentence.call:
        values = choices("orientation", sentence.settings["orientations"])
        count = len(prelude().own[sentence.kind].required)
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
