"""What a node measures, for a reader who does not know the language."""

import re
from collections.abc import Sequence
from typing import assert_never

from ..nodes import (
    And,
    Exceeds,
    Itself,
    Node,
    Not,
    Of,
    Operator,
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
from ..settings import STYLE, Values
from ..spelling import BUILTIN, show
from ..words import PERIODS, WORDS
from .line import side_of
from .looks import lean

_SIDES = (
    "right",
    "lower right",
    "lower",
    "lower left",
    "left",
    "upper left",
    "upper",
    "upper right",
)
_TONES = "black", "a dark tone", "a middle tone", "a pale tone", "white"
_TURNS = {
    "any": "at any angle",
    "strongest": "at whichever angle gives most",
    "weakest": "at whichever angle gives least",
}


def english(node: Node, wordings: dict[str, str], cell: int) -> str:
    """What a node measures. ``wordings`` are the authors' own for named sentences."""

    def part(child: Node) -> str:
        text = english(child, wordings, cell)
        if not _has_clauses(child):
            return text
        return (
            f"either {text}" if isinstance(child, Or) and isinstance(node, Unless) else f"[{text}]"
        )

    match node:
        case Word():
            return _word(node)
        case Ref():
            return wordings.get(node.name, f"“{node.name}”")
        case Itself():
            return "what the round before found"
        case Use():
            return _use(node, wordings, cell)
        case Shift():
            return f"{part(node.source)} {_offset(node.dx * cell, node.dy * cell)}"
        case And() | Or():
            return (", together with " if isinstance(node, And) else ", or ").join(
                map(part, node.terms)
            )
        case Unless():
            return f"{english(node.term, wordings, cell)}, unless there is {part(node.veto)}"
        case Rank():
            return f"at least {node.count} of these: {'; '.join(map(part, node.terms))}"
        case Of():
            return f"{_word(node.word)} in the map of {part(node.source)}"
        case Slack():
            return f"{part(node.source)} within {_pixels(node.cells * cell)}"
        case Somewhere():
            side = "to the " * (node.angle % 180 == 0) + side_of(node)
            return f"{part(node.source)} somewhere straight {side}"
        case Turned(how="mirror"):
            return f"{part(node.source)}, or its mirror image"
        case Turned():
            if isinstance(node.source, Word) and "orientations" in node.source.style:
                return _word(node.source, _TURNS[node.how])
            return f"{part(node.source)} {_TURNS[node.how]}"
        case Exceeds():
            above = "above" if getattr(node.source, "name", "") == "pixel" else "stronger than"
            return f"{part(node.source)} {above} {show(node.level)}"
        case Not():
            return f"the absence of {part(node.source)}"
    assert_never(node)


def _has_clauses(node: Node) -> bool:
    """Whether its English has commas, and so needs brackets inside a longer sentence."""
    if isinstance(node, Use):
        return not (node.says or node.rounds) and _has_clauses(node.source)
    return isinstance(node, Operator) or (isinstance(node, Turned) and node.how == "mirror")


def _use(node: Use, wordings: dict[str, str], cell: int) -> str:
    def said(argument: float | Node) -> str:
        if isinstance(argument, float):
            return show(argument)
        text = english(argument, wordings, cell)
        return f"[{text}]" if _has_clauses(argument) else text

    if not node.says:
        text = english(node.source, wordings, 1 if node.wordlike else cell)
        return f"[{text}], repeated up to {node.rounds} times" if node.rounds else text
    text = "".join(p if isinstance(p, str) else said(node.call.arguments[p]) for p in node.says)
    zoom = dict(node.call.parameters).get("zoom") if node.call.kind.startswith(BUILTIN) else None
    notes = [f"{show(zoom)} times as large"] if zoom else []
    notes += _notes({**STYLE, **node.style})
    text += f" ({'; '.join(notes)})" * bool(notes)
    return f"{text} in the map of {said(node.call.of)}" if node.call.of else text


def _notes(style: Values) -> list[str]:
    notes = [blur(style["scale"])] * (style["scale"] > 1)
    notes += ["measured against the contrast nearby"] * (style["contrast"] > 0)
    notes += [f"dim parts {'lifted' if style['gamma'] < 1 else 'lowered'}"] * (style["gamma"] != 1)
    return notes + ["relative to the picture's mean"] * (style["light"] == "relative")


def _word(word: Word, angle: str = "") -> str:
    """``angle`` is said in place of the word's own."""
    info, value = WORDS[word.name], word.value or 0.0
    notes = _notes({**STYLE, **word.style})
    if info.domain not in PERIODS or angle:
        tone = _TONES[round(value / 25)] if info.domain == "level" else ""
        text = info.english.format(level=show(value), tone=tone)
        text = f"a {text} {angle}" if angle else text
        if text.endswith(")") and notes:
            return f"{text[:-1]}; {'; '.join(notes)})"
        return text + f" ({'; '.join(notes)})" * bool(notes)
    if info.domain == "direction":
        side = value / 45 if value % 90 == 0 else value // 90 * 2 + 1
        notes.insert(0, f"brighter on its {_SIDES[int(side)]} side")
    return _leaning(info.english, value, notes)


def _leaning(noun: str, angle: float, notes: Sequence[str] = ()) -> str:
    way, tilt = lean(angle), angle % 180
    if way in ("upright", "flat"):
        text = f"{'an' if way == 'upright' else 'a'} {way} {noun}"
    else:
        steep = abs(tilt - 90)
        how = "steeply " if steep > 45 else "gently " if steep < 45 else ""
        text = f"a {noun} slanting {how}{'up' if way == 'uphill' else 'down'} to the right"
        notes = [f"{show(round(angle, 2))}°", *notes]
    return text + f" ({'; '.join(notes)})" * bool(notes)


def blur(scale: int) -> str:
    return f"blurred over {scale} pixels"


def plain_wording(text: str, cell: int) -> str:
    """A built-in kind's wording, with its angles and distances said as those of words are."""
    text = re.sub(r"a ([\d.]+°) or ([\d.]+° edge)", r"a \1 edge or a \2", text)
    text = re.sub(r"\ba ([\d.]+)° edge", lambda found: _leaning("edge", float(found[1])), text)
    return re.sub(r"(-?[\d.]+) cells?\b", lambda found: _pixels(float(found[1]) * cell), text)


def _pixels(count: float) -> str:
    return f"{count:.3g} pixel{'s' * (count != 1)}"


def _offset(dx: float, dy: float) -> str:
    parts = [
        f"{_pixels(abs(amount))} {ways[amount > 0]}"
        for amount, ways in ((dx, ("to the left", "to the right")), (dy, ("higher", "lower")))
        if amount
    ]
    return " and ".join(parts)


def arithmetic(node: Node) -> str:
    """What an operator does to its terms, in a word or two."""
    match node:
        case Word() | Ref() | Itself() | Shift() | Use() | Of():
            return ""
        case Rank():
            return f"rank {node.count}"
        case Slack() | Somewhere() | Turned():
            return "min" if isinstance(node, Turned) and node.how == "weakest" else "max"
        case Exceeds():
            return "0 or 1"
        case Not():
            return "1 minus"
        case And():
            return node.form
        case Or():
            return "max"
        case Unless():
            return f"minus {node.k:g}×" if node.k != 1 else "minus"
    assert_never(node)


def caveat(node: Node) -> str:
    """A straight edge between two neighbouring angles excites both, and the wording must say so."""
    if isinstance(node, And) and len(node.terms) == 2:
        a, b = node.terms
        if isinstance(a, Word) and isinstance(b, Word) and a.name == b.name == "edge":
            gap = abs((a.value or 0) - (b.value or 0))
            if abs(min(gap, 180 - gap) - 180 / a.orientations) < 0.01:
                return " (or one straight edge between those angles)"
    return ""


def mend_articles(text: str) -> str:
    """``a 80° edge`` → ``an 80° edge``."""
    return re.sub(r"\ba (?=(8\d?|11|18)(\.\d+)?°|edge\b)", "an ", text)
