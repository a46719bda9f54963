"""Everything that a sentence depends on, as a list of short phrases without digits.

Two different sentences have different lists, so the first phrases that differ tell them apart.
"""

from collections.abc import Iterator
from typing import assert_never

from ..layers import Detector
from ..nodes import (
    And,
    Average,
    Exceeds,
    Itself,
    Long,
    Node,
    Not,
    Of,
    Or,
    Rank,
    Ref,
    Shift,
    Slack,
    Somewhere,
    Turned,
    Unless,
    Use,
    Word,
)
from ..pooling import Pooling
from .line import side_of
from .looks import has_angle
from .nouns import kind_noun, word_noun
from .numbers import spelt

_FORMS = {"min": "minimum", "geomean": "geometric mean", "product": "product"}
_POOLS = {"mean": "average", "max": "peak", "smooth": "smooth", "count": "count"}
_TURNS = {
    "mirror": "or mirrored",
    "any": "any angle",
    "strongest": "best angle",
    "weakest": "worst angle",
}


def facts(detector: Detector) -> list[str]:
    return [*_of_node(detector.node), *_of_pooling(detector.pooling)]


def _of_node(node: Node) -> Iterator[str]:
    yield from _own(node)
    for child in node.children:
        yield from _of_node(child)


def _own(node: Node) -> list[str]:
    match node:
        case Word():
            return _of_word(node)
        case Ref():
            return [f"reading {node.name}"]
        case Itself():
            return ["itself"]
        case Use():
            given = [f"{key} {spelt(value)}" for key, value in node.call.parameters]
            return [f"as {kind_noun(node.call.kind)}", " ".join(given) or "as usual"]
        case Of():
            return ["of a map", *_of_word(node.word)]
        case Shift():
            across = f"{spelt(abs(node.dx))} {'right' if node.dx > 0 else 'left'}"
            down = f"{spelt(abs(node.dy))} {'down' if node.dy > 0 else 'up'}"
            return ["offset", across if node.dx else "in line", down if node.dy else "level"]
        case And():
            return ["together", f"{spelt(len(node.terms))} terms", _FORMS[node.form]]
        case Or():
            return ["either", f"{spelt(len(node.terms))} terms"]
        case Rank():
            return [f"{spelt(node.count)} of {spelt(len(node.terms))}"]
        case Unless():
            return ["with a veto", f"veto times {spelt(node.k)}"]
        case Slack():
            return [f"slack {spelt(node.cells)}"]
        case Average():
            return [f"average {spelt(node.cells)}"]
        case Long():
            return [f"length {spelt(node.pixels)}"]
        case Somewhere():
            return [f"somewhere {side_of(node)}"]
        case Turned():
            return [_TURNS[node.how], f"{spelt(node.orientations)} angles"]
        case Exceeds():
            return [f"above {spelt(node.level)}"]
        case Not():
            return ["negated"]
    assert_never(node)


def _of_word(word: Word) -> list[str]:
    plain = {"edge": "either side bright", "rise": "one side bright", "band": "tone"}
    return [
        plain.get(word.name) or word_noun(word),
        f"{'angle' if has_angle(word) else 'level'} {spelt(word.value or 0)}",
        f"scale {spelt(word.scale)}",
        f"gamma {spelt(word.gamma)}",
        f"contrast {spelt(word.contrast)}",
        f"{word.light} light",
        f"{spelt(word.orientations)} angles",
    ]


def _of_pooling(pooling: Pooling) -> Iterator[str]:
    yield _POOLS[pooling.pool]
    yield "grid {} by {}".format(*map(spelt, pooling.grid))
    yield f"{spelt(pooling.dimensions)} regions"
    for region in pooling.kept if pooling.over or pooling.regions else ():
        for line, (first, last) in zip(("row", "column"), region.stretches, strict=True):
            several = f"{line}s {spelt(first)} to {spelt(last)}"
            yield several if last > first else f"{line} {spelt(first)}"
    for key in "crop", "overlap", "pyramid", "power":
        yield f"{key} {spelt(getattr(pooling, key))}"
    if pooling.ramp:
        yield f"from {spelt(pooling.ramp[0])}"
        yield f"to {spelt(pooling.ramp[1])}"
    else:
        yield "without ramp"
