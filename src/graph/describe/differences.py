"""The words that tell apart sentences which would otherwise be called the same."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ..layers import Detector
from ..nodes import And, Average, Long, Node, Of, Slack, Turned, Turning, Unless, Use, Word
from ..trees import written
from .facts import facts
from .looks import bright_side, first_term, has_angle, lean, slope, within
from .nouns import noun

Stands = Literal["before", "after", "area", "last"]
"""Before the noun, after it, or after the place: first the area's size, and then anything else."""


class Difference(NamedTuple):
    words: str
    stands: Stands


Group = Sequence[Detector]
Telling = list[Difference] | None
"""A word for each of a group; None where this way of telling does not apply."""


def differences(group: Group, *, place_first: bool = False) -> list[list[Difference]]:
    """For each sentence, what sets it apart from the others. Equal sentences get equal words.

    The way that splits the group furthest comes first, so that few words are needed. Of equal
    ways the shape is preferred to the place, unless ``place_first``.
    """
    ways = (way(group) for way in ((_place, *_WAYS) if place_first else _WAYS))
    useful = [telling for telling in ways if telling and len(set(telling)) > 1]
    best = max(useful, key=lambda telling: len(set(telling)), default=None)
    best = best or _strength(group) or _first_fact(group)
    found: list[list[Difference]] = [[] for _ in group]
    alike = defaultdict(list)
    for index, difference in enumerate(best or ()):
        alike[difference].append(index)
    for difference, members in alike.items():
        further = differences([group[index] for index in members], place_first=place_first)
        for index, more in zip(members, further, strict=True):
            found[index] = [difference, *more]
    return found


def _ranked(values: Sequence[float], scale: str, stands: Stands = "before") -> Telling:
    """``scale`` has five words from least to most, of which two values take the inner pair."""
    distinct = sorted(set(values))
    picks = {2: (1, 3), 3: (1, 2, 3), 4: (0, 1, 3, 4), 5: range(5)}.get(len(distinct))
    if picks is None:
        return None
    words = scale.split(", ")
    return [Difference(words[picks[distinct.index(value)]], stands) for value in values]


def _first_words(group: Group) -> list[tuple[Word, Turning | None]]:
    """Empty unless every sentence begins with a word."""
    terms = [first_term(detector.node) for detector in group]
    words = [(term.word if isinstance(term, Of) else term, turn) for term, turn in terms]
    found = [(word, turn) for word, turn in words if isinstance(word, Word)]
    return found if len(found) == len(group) else []


def _angled(group: Group) -> list[tuple[Word, Turning | None]]:
    """Empty unless every sentence begins with a word that keeps its angle."""
    words = _first_words(group)
    kept = all(has_angle(word) and turn in (None, "mirror") for word, turn in words)
    return words if kept else []


def _lean(group: Group) -> Telling:
    return [Difference(lean(word.value or 0.0, turn), "before") for word, turn in _angled(group)]


def _steepness(group: Group) -> Telling:
    slopes = [slope(word.value or 0.0) for word, _ in _angled(group)]
    if {0, 90} & {*slopes}:
        return None
    if slopes and min(slopes) < 45 < max(slopes) and len(set(slopes)) == 2:
        return _ranked(slopes, "gentlest, gentle, medium, steep, steepest")
    return _ranked(slopes, "gentlest, gentler, medium, steeper, steepest")


def _bright_side(group: Group) -> Telling:
    found = []
    for word, turn in _angled(group):
        if word.name not in ("edge", "rise"):
            return None
        side = bright_side(word.value or 0.0)
        if word.name == "edge" or (turn and side in ("left", "right")):
            found.append(Difference("bright either side", "last"))
        else:
            found.append(Difference(f"bright {side}", "last"))
    # Sides that differ only because the angles do would suggest opposite edges.
    slopes = {slope(word.value or 0.0) <= 45 for word, _ in _angled(group)}
    return found if len(slopes) == 1 else None


def _size(group: Group) -> Telling:
    sizes = []
    for term, _ in (first_term(detector.node) for detector in group):
        if isinstance(term, Use):
            sizes.append(dict(term.call.parameters).get("zoom", 1) * term.style.get("scale", 1))
        else:
            sizes.append(term.style.get("scale", 1))
    return _ranked(sizes, "finest, fine, medium, coarse, coarsest")


def _second(node: Node, turn: Turning | None = None) -> Difference:
    if isinstance(node, And):
        return Difference(f"by {noun(node.terms[1], turn)}", "after")
    if isinstance(node, Unless):
        return Difference(f"without {noun(node.veto, turn, whole=True)}", "after")
    if isinstance(node, Turned):
        return _second(node.source, within(turn, node))
    if isinstance(node, Slack | Average):
        return _second(node.source, turn)
    return Difference("plain" if node.length == 1 else "compound", "before")


def _second_word(group: Group) -> Telling:
    return [_second(detector.node) for detector in group]


def _place(group: Group) -> Telling:
    """By whichever of the rectangles' middles and sides differ most."""
    if any(detector.pooling.dimensions > 1 for detector in group):
        return None
    regions = [detector.pooling.kept[0] for detector in group]
    measures = {
        "highest, higher, midway, lower, lowest": [
            (r.row + r.height / 2) / r.grid[0] for r in regions
        ],
        "furthest left, further left, midway, further right, furthest right": [
            (r.column + r.width / 2) / r.grid[1] for r in regions
        ],
        # Moving one side moves the middle half as far, and is better said as a size.
        "narrowest, narrow, medium width, wide, widest": [r.width / r.grid[1] for r in regions],
        "shortest, short, medium height, tall, tallest": [r.height / r.grid[0] for r in regions],
    }
    for scale, values in sorted(measures.items(), key=lambda item: min(item[1]) - max(item[1])):
        stands: Stands = "last" if "midway" in scale else "area"
        if telling := _ranked([round(value, 9) for value in values], scale, stands):
            return telling
    return None


def _pool(group: Group) -> Telling:
    words = {"max": "peak", "count": "counted"}
    return [Difference(words.get(each.pooling.pool, "average"), "before") for each in group]


def _slack(group: Group) -> Telling:
    cells = [sum(n.cells for n in written(each.node) if isinstance(n, Slack)) for each in group]
    return _ranked(cells, "tightest, tight, fairly loose, loose, loosest")


def _average(group: Group) -> Telling:
    cells = [sum(n.cells for n in written(each.node) if isinstance(n, Average)) for each in group]
    return _ranked(cells, "smallest, small, medium, wide, widest")


def _length(group: Group) -> Telling:
    pixels = [sum(n.pixels for n in written(each.node) if isinstance(n, Long)) for each in group]
    return _ranked(pixels, "shortest, shorter, medium, longer, longest")


def _strength(group: Group) -> Telling:
    """For one measurement under several ramps."""
    ramps = [each.pooling.ramp for each in group]
    if None in ramps or len({tuple(facts(each)[:-2]) for each in group}) > 1:
        return None
    return _ranked([sum(ramp or ()) for ramp in ramps], "faintest, faint, clear, strong, strongest")


def _first_fact(group: Group) -> Telling:
    for phrases in zip(*map(facts, group), strict=False):
        if len(set(phrases)) > 1:
            return [Difference(phrase, "last") for phrase in phrases]
    return None


_WAYS: tuple[Callable[[Group], Telling], ...] = (
    _lean,
    _steepness,
    _size,
    _bright_side,
    _second_word,
    _place,
    _pool,
    _slack,
    _average,
    _length,
)
