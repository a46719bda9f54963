"""What a node measures, for a reader who does not know the language."""

import re
from collections.abc import Sequence
from typing import assert_never

from ..nodes import And, Node, Or, Ref, Shift, Unless, Word
from ..spelling import show
from ..words import PERIODS, WORDS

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


def english(node: Node, wordings: dict[str, str], cell: int) -> str:
    """What a node measures. ``wordings`` are the authors' own for named sentences."""

    def part(child: Node) -> str:
        text = english(child, wordings, cell)
        if isinstance(child, Word | Ref | Shift):
            return text
        return (
            f"either {text}" if isinstance(child, Or) and isinstance(node, Unless) else f"[{text}]"
        )

    match node:
        case Word():
            return _word(node)
        case Ref():
            return wordings.get(node.name, f"“{node.name}”")
        case Shift():
            return (
                f"{english(node.source, wordings, cell)} {_offset(node.dx * cell, node.dy * cell)}"
            )
        case And() | Or():
            return (", together with " if isinstance(node, And) else ", or ").join(
                map(part, node.terms)
            )
        case Unless():
            return f"{english(node.term, wordings, cell)}, unless there is {part(node.veto)}"
    assert_never(node)


def _word(word: Word) -> str:
    info, value = WORDS[word.name], word.value or 0.0
    notes = [blur(word.scale)] * (word.scale > 1)
    notes += ["measured against the contrast nearby"] * (word.contrast > 0)
    notes += [f"dim parts {'lifted' if word.gamma < 1 else 'lowered'}"] * (word.gamma != 1)
    if info.domain not in PERIODS:
        return info.english.format(show(value)) + f" ({'; '.join(notes)})" * bool(notes)
    if info.domain == "direction":
        side = value / 45 if value % 90 == 0 else value // 90 * 2 + 1
        notes.insert(0, f"brighter on its {_SIDES[int(side)]} side")
    return _leaning(info.english, value, notes)


def lean(angle: float) -> str:
    """Which way the contour of a word with this angle runs, from left to right."""
    tilt = angle % 180
    return {0.0: "upright", 90.0: "flat"}.get(tilt, "uphill" if tilt < 90 else "downhill")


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
        case Word() | Ref() | Shift():
            return ""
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
