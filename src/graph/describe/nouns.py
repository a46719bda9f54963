"""What a sentence measures, in as few whole words as are true of it."""

from typing import assert_never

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
    Turning,
    Unless,
    Use,
    Word,
)
from ..spelling import BUILTIN
from .line import side_of
from .looks import Tone, has_angle, lean, tone, within
from .numbers import spelt

_WORDS = {
    "pixel": "light",
    "texture": "grain",
    "brightline": "bright line",
    "darkline": "dark line",
    "brightspot": "bright spot",
    "darkspot": "dark spot",
    "border": "rim",
}
_TONES: dict[Tone, str] = {
    "black": "black",
    "very dark": "dim",
    "dark": "dark",
    "middle": "middle tone",
    "pale": "pale",
    "very pale": "bright",
    "white": "white",
}
_SHAPES = {"inside": "hole", "reached": "joined", "end": "line end", "parallel": "parallel lines"}
_OF_INK = {"edge": "outline", "rise": "outline", "brightline": "stroke", "darkline": "gap"}
_OPPOSITES = {"light": "dark", "ink": "blank", "blank": "ink"}
_MOST_ALTERNATIVES = 2


def kind_noun(kind: str) -> str:
    """The user's own kinds keep their names."""
    name = kind.removeprefix(BUILTIN)
    return name if name == kind else _SHAPES.get(name, name)


def word_noun(word: Word, turn: Turning | None = None) -> str:
    if word.name == "band":
        # In relative light the top of the scale is twice the picture's mean, and not white.
        is_bright = word.light == "relative" and tone(word) == "white"
        return "bright" if is_bright else _TONES[tone(word)]
    if word.name in ("edge", "rise"):
        # A lean stands for its edge, but "flat" alone would suggest that there is none.
        way = lean(word.value or 0.0, turn)
        return {"": "edge", "flat": "flat edge"}.get(way, way)
    if word.name == "channel":
        return f"channel {spelt(word.value or 0)}"
    return _WORDS.get(word.name, word.name)


def above_surroundings(node: Unless, below: bool = False) -> Node | None:
    """The S of ``S unless S with average 8``, where the first may have a smaller average too.

    With ``below``, the two are the other way round.
    """
    near, around = (node.veto, node.term) if below else (node.term, node.veto)
    own, cells = (near.source, near.cells) if isinstance(near, Average) else (near, 0)
    is_wider = isinstance(around, Average) and around.source == own and around.cells > cells
    return own if is_wider else None


def noun(node: Node, turn: Turning | None = None, *, whole: bool = False) -> str:
    """``dark line``, ``uphill or dark spot``.

    Wherever ``a and b`` or ``a unless b`` is found there is an ``a``, which is enough unless the
    ``whole`` is asked for, as it is under a ``not``.
    """

    def inner(child: Node) -> str:
        return noun(child, turn, whole=whole)

    def joined(link: str) -> str:
        distinct = [*dict.fromkeys(map(inner, node.children))]
        if len(distinct) > _MOST_ALTERNATIVES:
            distinct = [distinct[0], "others"]
        return f" {link} ".join(distinct)

    match node:
        case Word():
            return word_noun(node, turn)
        case Ref():
            return node.name
        case Itself():
            return "itself"
        case Use():
            own = kind_noun(node.call.kind)
            return f"{own} of {inner(node.call.of)}" if node.call.of else own
        case Of(source=Word(name="ink")) if node.word.name in _OF_INK:
            way = lean(node.word.value or 0.0, turn) if node.word.name in ("edge", "rise") else ""
            return f"{way} {_OF_INK[node.word.name]}".strip()
        case Of():
            return f"{word_noun(node.word, turn)} of {inner(node.source)}"
        case And():
            return joined("by") if whole else inner(node.terms[0])
        case Unless():
            return joined("without") if whole else inner(node.term)
        case Or() | Rank():
            return joined("or")
        case Shift() | Slack() | Exceeds():
            return inner(node.source)
        case Average():
            return inner(node.source) + (" area" if node.cells > 1 else "")
        case Long():
            return f"long {inner(node.source)}"
        case Somewhere():
            side = side_of(node)
            if turn:
                return f"{inner(node.source)} in line"
            return f"{inner(node.source)} {side if node.angle % 180 else f'to {side}'}"
        case Turned():
            own = noun(node.source, within(turn, node), whole=whole)
            is_round = isinstance(node.source, Word) and not has_angle(node.source)
            return f"{own} every way" if node.how == "weakest" and not is_round else own
        case Not():
            own = noun(node.source, turn, whole=True)
            if isinstance(node.source, Word) and own in _OPPOSITES:
                return _OPPOSITES[own]
            return own.removeprefix("no ") if isinstance(node.source, Not) else f"no {own}"
    assert_never(node)
