"""What a node measures, in full, for a reader who does not know the language.

Brackets close every part that is more than a word, so different nodes never read alike.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
from ..trees import walk
from ..words import WORDS
from .line import side_of
from .looks import has_angle, lean, peak_brightness, slope, tone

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
_TURNS = {
    "any": "any angle",
    "strongest": "whichever angle gives most",
    "weakest": "whichever angle gives least",
}
_FORMS = {"min": "", "geomean": ", as a geometric mean", "product": ", as a product"}


def english(node: Node, wordings: Mapping[str, str], cell: int) -> str:
    """What a node measures, in the authors' words where a kind has some.

    ``wordings`` say how to speak of named sentences.
    """
    return _Writer(wordings, cell, exact=False).text(node)


def exact_english(node: Node, wordings: Mapping[str, str], cell: int) -> str:
    """The same with users' kinds unfolded, and no number rounded."""
    return _Writer(wordings, cell, exact=True).text(node)


@dataclass(frozen=True)
class _Writer:
    wordings: Mapping[str, str]
    cell: int
    exact: bool

    def text(self, node: Node) -> str:
        match node:
            case Word():
                return _word(node)
            case Ref():
                return self.wordings.get(node.name, f"“{node.name}”")
            case Itself():
                return "what the round before found"
            case Use():
                return self._use(node)
            case Shift():
                return f"{self._source(node.source)} {self._offset(node)}"
            case And():
                return ", together with ".join(map(self._term, node.terms)) + _FORMS[node.form]
            case Or():
                return ", or ".join(map(self._term, node.terms))
            case Unless():
                return self._unless(node)
            case Rank():
                return f"at least {node.count} of these: {'; '.join(map(self._term, node.terms))}"
            case Of(source=Word(name="channel", scale=1, gamma=1, light="absolute") as source):
                return f"{_word(node.word)} in channel {show(source.value)}"
            case Of():
                return f"{_word(node.word, unit='cell')} in the map of {self._source(node.source)}"
            case Slack():
                return f"{self._source(node.source)} within {_counted(node.cells * self.cell)}"
            case Average():
                within = _counted(node.cells * self.cell)
                return f"the mean within {within} of {self._source(node.source)}"
            case Long():
                length = _counted(node.pixels, "cell" if isinstance(node.source, Of) else "pixel")
                return f"{self._source(node.source)} that runs on for {length}"
            case Somewhere():
                side = side_of(node) if node.angle % 180 else f"to the {side_of(node)}"
                return f"{self._source(node.source)} somewhere straight {side}"
            case Turned():
                return self._turned(node)
            case Exceeds():
                above = "above" if getattr(node.source, "name", "") == "pixel" else "stronger than"
                return f"{self._source(node.source)} {above} {show(node.level)}"
            case Not():
                return f"the absence of {self._source(node.source)}"
        assert_never(node)

    def _term(self, node: Node) -> str:
        """A part of a list, which needs brackets if it has commas of its own."""
        return f"[{self.text(node)}]" if self._has_clauses(node) else self.text(node)

    def _source(self, node: Node) -> str:
        """What a form applies to, which needs brackets unless it is one thing."""
        return self.text(node) if self._is_one_thing(node) else f"[{self.text(node)}]"

    def _has_clauses(self, node: Node) -> bool:
        if isinstance(node, Use):
            return not (self.exact or node.says or node.rounds) and self._has_clauses(node.source)
        return isinstance(node, Operator) or (isinstance(node, Turned) and node.how == "mirror")

    def _is_one_thing(self, node: Node) -> bool:
        if not isinstance(node, Use):
            return isinstance(node, Word | Ref | Itself)
        if self._keeps_its_words(node):
            return not node.call.sentences
        return not (self.exact or node.rounds) and self._is_one_thing(node.source)

    def _unless(self, node: Unless) -> str:
        veto = self._term(node.veto)
        if isinstance(node.veto, Or):
            veto = f"either {self.text(node.veto)}"
        weight = "" if node.k == 1 else f", weighed {show(node.k)} times"
        return f"{self.text(node.term)}, unless there is {veto}{weight}"

    def _turned(self, node: Turned) -> str:
        source = node.source
        if node.how == "mirror":
            return f"{self._source(source)}, or its mirror image"
        if isinstance(source, Word) and has_angle(source):
            text = _word(source, f"at {_TURNS[node.how]}")
            if self.exact and source.value:
                text += f" (starting from {show(round(source.value, 2))}°)"
        else:
            text = f"{self._source(source)} turned to {_TURNS[node.how]}"
        words = (part for part in walk(source) if isinstance(part, Word) and has_angle(part))
        implied = next((word.orientations for word in words), STYLE["orientations"])
        if node.orientations == implied:
            return text
        return f"{text} (turns of {node.orientations} orientations)"

    def _keeps_its_words(self, node: Use) -> bool:
        return bool(node.says) and (not self.exact or node.call.kind.startswith(BUILTIN))

    def _use(self, node: Use) -> str:
        call = node.call
        if not self._keeps_its_words(node):
            return self._unfolded(node)

        def said(argument: float | Node) -> str:
            return show(argument) if isinstance(argument, float) else self._source(argument)

        text = "".join(p if isinstance(p, str) else said(call.arguments[p]) for p in node.says)
        notes = [
            f"{show(value)} times as large" if key == "zoom" else f"{key} {show(value)}"
            for key, value in call.parameters
            if call.kind.startswith(BUILTIN)
        ]
        text = _noted(text, [*notes, *_notes(node.style)])
        return f"{text} in the map of {said(call.of)}" if call.of else text

    def _unfolded(self, node: Use) -> str:
        inner = replace(self, cell=1) if node.wordlike else self
        text = inner.text(node.source)
        if node.rounds or self.exact:
            text = f"[{text}]"
        if self.exact:
            text = f"“{node.call.kind.removeprefix(BUILTIN)}” {text}"
        return f"{text} repeated up to {node.rounds} times" if node.rounds else text

    def _offset(self, node: Shift) -> str:
        ways = ("to the left", "to the right"), ("higher", "lower")
        parts = []
        for cells, way in zip((node.dx, node.dy), ways, strict=True):
            pixels = round(abs(cells) * self.cell, 6)
            if pixels:
                shown = pixels if self.exact else float(f"{pixels:.3g}")
                parts.append(f"{_counted(shown)} {way[cells > 0]}")
        return " and ".join(parts)


def _counted(count: float, unit: str = "pixel") -> str:
    return f"1 {unit}" if count == 1 else f"{show(count)} {unit}s"


def _noted(text: str, notes: Sequence[str]) -> str:
    return f"{text} ({'; '.join(notes)})" if notes else text


def _notes(own: Values, unit: str = "pixel") -> list[str]:
    style, notes = {**STYLE, **own}, []
    if style["scale"] > 1:
        notes.append(blur(style["scale"], unit))
    if style["contrast"]:
        notes.append(f"measured against the contrast within {_counted(style['contrast'], unit)}")
    if style["gamma"] != 1:
        way = "lifted" if style["gamma"] < 1 else "lowered"
        notes.append(f"dim parts {way} by gamma {show(style['gamma'])}")
    if style["light"] == "relative":
        notes.append("relative to the picture's mean")
    if style["orientations"] != STYLE["orientations"]:
        notes.append(f"one of {style['orientations']} orientations")
    return notes


def _word(word: Word, angle: str = "", unit: str = "pixel") -> str:
    """``angle`` is said in place of the word's own."""
    info, value, notes = WORDS[word.name], word.value or 0.0, _notes(word.style, unit)
    if word.name == "band":
        return _band(word, notes)
    if word.name == "channel":
        return _noted(f"brightness in channel {show(value)}", notes)
    if not has_angle(word):
        text, _, aside = info.english.removesuffix(")").partition(" (")
        return _noted(text, [aside, *notes] if aside else notes)
    if angle:
        if info.domain == "direction":
            notes.insert(0, "its bright side turning with it")
        return _noted(f"a {info.english} {angle}", notes)
    if info.domain == "direction":
        side = value / 45 if value % 90 == 0 else value // 90 * 2 + 1
        notes.insert(0, f"brighter on its {_SIDES[int(side)]} side")
    return _leaning(info.english, value, notes)


def _band(word: Word, notes: Sequence[str]) -> str:
    name, peak = tone(word), round(100 * peak_brightness(word), 1)
    level = f"brightness near {show(peak)}%"
    if peak != word.value:
        level += f", or {show(word.value)}% after gamma"
    return _noted(name if name in ("black", "white") else f"a {name} tone", [level, *notes])


def _leaning(noun: str, angle: float, notes: Sequence[str] = ()) -> str:
    way = lean(angle)
    if way in ("upright", "flat"):
        return _noted(f"{'an' if way == 'upright' else 'a'} {way} {noun}", notes)
    how = "steeply " if slope(angle) > 45 else "gently " if slope(angle) < 45 else ""
    text = f"a {noun} slanting {how}{'up' if way == 'uphill' else 'down'} to the right"
    return _noted(text, [f"{show(round(angle, 2))}°", *notes])


def blur(scale: int, unit: str = "pixel") -> str:
    return f"blurred over {scale} {unit}s"


def builtin_wording(text: str, cell: int) -> str:
    """A built-in kind's wording, with its angles and distances said as those of words are."""
    text = re.sub(r"a ([\d.]+°) or ([\d.]+° edge)", r"a \1 edge or a \2", text)
    text = re.sub(r"\ba ([\d.]+)° edge", lambda found: _leaning("edge", float(found[1])), text)
    return re.sub(
        r"(-?[\d.]+) cells?\b", lambda found: _counted(round(float(found[1]) * cell, 2)), text
    )


def arithmetic(node: Node) -> str:
    """What an operator does to its terms, in a word or two."""
    match node:
        case Word() | Ref() | Itself() | Shift() | Use() | Of():
            return ""
        case Rank():
            return f"rank {node.count}"
        case Slack() | Somewhere() | Turned():
            return "min" if isinstance(node, Turned) and node.how == "weakest" else "max"
        case Average() | Long():
            return "mean"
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
