"""What a word answers to: its lean, its bright side and its tone. Names and English share these."""

from typing import Literal

from ..nodes import Itself, Node, Of, Ref, Turned, Turning, Use, Word
from ..words import PERIODS, WORDS

Side = Literal["above", "below", "left", "right"]
Tone = Literal["black", "very dark", "dark", "middle", "pale", "very pale", "white"]
Term = Word | Of | Ref | Use | Itself


def has_angle(word: Word) -> bool:
    return WORDS[word.name].domain in PERIODS


def lean(angle: float, turn: Turning | None = None) -> str:
    """Which way the contour of a word with this angle runs, from left to right.

    With its mirror image a slant goes either way, and under any other turn there is no lean.
    """
    tilt = angle % 180
    if turn not in (None, "mirror"):
        return ""
    if tilt in (0, 90):
        return "flat" if tilt else "upright"
    if turn:
        return "slanting"
    return "uphill" if tilt < 90 else "downhill"


def slope(angle: float) -> float:
    """The contour's degrees from flat: 90 is upright."""
    return round(abs(angle % 180 - 90), 2)


def bright_side(angle: float) -> Side:
    """The side on which ``rise`` at this angle is brighter. A diagonal has it above or below."""
    if slope(angle) <= 45:
        return "below" if angle < 180 else "above"
    return "left" if 90 < angle < 270 else "right"


def peak_brightness(band: Word) -> float:
    """The pixel value, from 0 to 1, that a ``band`` answers most. Its level is after ``gamma``."""
    return float(((band.value or 0.0) / 100) ** (1 / band.gamma))


def tone(band: Word) -> Tone:
    peak = peak_brightness(band)
    if peak in (0, 1):
        return "white" if peak else "black"
    tones: tuple[Tone, ...] = "very dark", "dark", "middle", "pale", "very pale"
    return tones[int(peak * 4 + 0.5)]


def within(outer: Turning | None, node: Turned) -> Turning:
    """The turn that holds for a node's source. A mirror adds nothing to a turn around it."""
    return outer if outer and node.how == "mirror" else node.how


def first_term(node: Node, turn: Turning | None = None) -> tuple[Term, Turning | None]:
    """The word, name or kind that a sentence begins with, and the turn that it stands under."""
    if isinstance(node, Term):
        return node, turn
    return first_term(node.children[0], within(turn, node) if isinstance(node, Turned) else turn)
