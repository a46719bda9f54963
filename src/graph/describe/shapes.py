"""A whole node as one everyday thing. What cannot be said in a few words is called a pattern."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import assert_never

from ..kinds.calls import recognise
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
    Turning,
    Unless,
    Use,
    Word,
)
from ..spelling import BUILTIN, show
from ..trees import leaves, shift, written
from ..words import displacement
from .english import caveat, mend_articles
from .line import side_of
from .looks import first_term, has_angle
from .nouns import above_surroundings
from .things import (
    Ground,
    State,
    Thing,
    brighter_than,
    countable,
    quoted,
    side_edge,
    slant,
    state_of,
    state_thing,
    word_thing,
)

NEAR = 4
"""An offset or slack of up to so many cells is "nearby"."""
_TURNED = {"any": "any way", "strongest": "the way that fits best", "weakest": "every way"}


def state_in(node: Node, ground: Ground) -> State | None:
    """The tone or colour that a node stands for, if that is all that it does."""
    match node:
        case Word():
            return state_of(node, ground)
        case Exceeds(source=Word(name="pixel") as word):
            return brighter_than(word, node.level, ground)
        case Exceeds() | Turned():
            return state_in(node.source, ground)
        case Not():
            state = state_in(node.source, ground)
            return state and state.opposite
    return None


def direction(dx: float, dy: float, of: str) -> str:
    """``above it``, ``below and to the left of it``. A slight slant is left out."""
    ways = []
    if abs(dy) > abs(dx) / 2:
        ways.append("below" if dy > 0 else "above")
    if abs(dx) > abs(dy) / 2:
        ways.append(f"to the {'right' if dx > 0 else 'left'} of")
    return f"{' and '.join(ways)} {of}"


def straight_from(node: Somewhere, of: str) -> str:
    side = side_of(node)
    return f"somewhere {side} {of}" if node.angle % 180 else f"somewhere {side} of {of}"


def _long_word(node: Node) -> Word | None:
    """The edge or line that a sentence finds at several places along its own contour."""
    if not isinstance(node, And) or not all(isinstance(t, Word | Shift) for t in node.terms):
        return None
    word, *others = {each.leaf for each in leaves(node)}
    if others or not (isinstance(word, Word) and has_angle(word)):
        return None
    x, y = displacement("across", word.value or 0.0, 1)
    places = {(each.dx, each.dy) for each in leaves(node)}
    in_line = all(abs(dx * x + dy * y) <= math.hypot(dx, dy) / 4 for dx, dy in places)
    return word if in_line and len(places) > 1 else None


@dataclass(frozen=True)
class Sayer:
    ground: Ground
    named: Mapping[str, Thing]
    """How to speak of named sentences. Any other is called by its name."""
    is_part: bool = False
    """Inside an ``and``, ``or`` or ``unless``, where there is room for fewer words."""

    def thing(self, node: Node) -> Thing:
        if state := state_in(node, self.ground):
            return state_thing(state)
        match node:
            case Word():
                return word_thing(node, self.ground, brief=self.is_part)
            case Ref():
                return self.named.get(node.name) or quoted(f"“{node.name}”")
            case Itself():
                return quoted("what the round before found")
            case Use():
                return self._use(node)
            case Of():
                return self._of(node)
            case Shift() | Slack() | Exceeds():
                return self.thing(node.source)
            case Average() if node.cells == 1:  # It only steadies what it averages.
                return self.thing(node.source)
            case Average():
                size = "small" if node.cells <= NEAR else "wide"
                return countable(size, "area").followed_by(f" of {self.thing(node.source).many}")
            case Long():
                return self._long(node)
            case Somewhere():
                one = self._part.thing(node.source).one
                return countable("place").followed_by(f" with {one} {straight_from(node, 'it')}")
            case Not():
                source = self.thing(node.source)
                one, many = (f"{noun} with {source.none}" for noun in ("a place", "places"))
                return Thing(one, many, source.one)
            case Turned():
                return self._turned(node)
            case And() | Or() | Unless() | Rank():
                return self._operator(node)
        assert_never(node)

    @property
    def _part(self) -> "Sayer":
        return replace(self, is_part=True)

    def _long(self, node: Long, turn: Turning | None = None) -> Thing:
        line = word_thing(node.word, self.ground, turn, size="long", brief=self.is_part)
        if not isinstance(node.source, Of):
            return line
        source = node.source.source
        if isinstance(source, Word) and source.name == "channel":
            return line.followed_by(f" in channel {source.value:g}")
        return line.followed_by(f" among {self._part.thing(source).many}")

    def _pattern(self, node: Node) -> Thing:
        term = first_term(node)[0]
        many = self._part.thing(term.word if isinstance(term, Of) else term).many
        return countable("pattern").followed_by(f" involving {many}")

    def _operator(self, node: Operator) -> Thing:
        if simple := self._one_shape(node):
            return simple
        if isinstance(node, Or):
            return self._either(node)
        if self.is_part or isinstance(node, Rank):
            return self._pattern(node)
        first, second, *rest = node.children
        for amount, below in ("more", False), ("fewer", True):
            if isinstance(node, Unless) and (own := above_surroundings(node, below)):
                part = self._part.thing(own)
                amount = "less" if below and part.one == part.many else amount
                if isinstance(own, Word) and own.name == "pixel":
                    tone = "darker" if below else "brighter"
                    return countable("place").followed_by(f" {tone} than its surroundings")
                said = f"{amount} {part.many} than around"
                return Thing(said, said, f"no {said}")
        # Offsets are said from the first term, wherever that is.
        _, dx, dy = next(leaves(first))
        head = self._part.thing(first)
        second = shift(second, -dx, -dy)
        if isinstance(node, And) and not rest and _cross(first, second):
            return head.followed_by(f" meeting {self._part.thing(second).one}")
        other = self._part._beside(second, lacking=isinstance(node, Unless))
        return head.followed_by(f" with {other}, and more" if rest else f" with {other}")

    def _beside(self, node: Node, *, lacking: bool) -> str:
        """``a dark spot above it``, ``no corner nearby``."""
        offsets = {(each.dx, each.dy) for each in leaves(node)}
        where = ""
        if len(offsets) == 1 and (offset := offsets.pop()) != (0, 0):
            where, node = direction(*offset, "it"), shift(node, -offset[0], -offset[1])
        if isinstance(node, Not):
            lacking, node = not lacking, node.source
        if isinstance(node, Slack):
            where, node = where or ("nearby" if node.cells <= NEAR else "around"), node.source
        elif isinstance(node, Somewhere):
            where, node = where or straight_from(node, "it"), node.source
        elif isinstance(node, Shift):
            where = where or direction(node.dx, node.dy, "it")
        thing = self.thing(node)
        return f"{thing.none if lacking else thing.one} {where or 'there'}"

    def _either(self, node: Or) -> Thing:
        things: dict[Thing, str] = {}
        for term in node.terms:
            _, dx, dy = next(leaves(term))
            where = " nearby" if math.hypot(dx, dy) <= NEAR else " further off"
            things.setdefault(self._part.thing(term), where if dx or dy else "")
        first, *others = (thing.followed_by(where) for thing, where in things.items())
        if not others:
            return first
        if others[1:] or any(isinstance(term, Operator) for term in node.terms):
            several = f"several things, such as {first.one}"
            return Thing(f"one of {several}", f"any of {several}", f"none of {several}")
        second = others[0]
        return Thing(
            f"{first.one} or {second.one}",
            f"{first.many} or {second.many}",
            f"{first.none} and {second.none}",
        )

    def _one_shape(self, node: Node, turn: Turning | None = None) -> Thing | None:
        """For a sentence that comes down to one edge or line, which a turn leaves one shape."""
        if isinstance(node, Slack | Exceeds):
            return self._one_shape(node.source, turn)
        if isinstance(node, Word):
            return word_thing(node, self.ground, turn, brief=self.is_part)
        if isinstance(node, Long):
            return self._long(node, turn)
        if word := _long_word(node):
            return word_thing(word, self.ground, turn, size="long", brief=self.is_part)
        call, first = recognise(node), first_term(node)[0]
        if call is None or not isinstance(first, Word):
            return None
        edge = countable(slant(first, turn), "edge")
        if call.kind == "bend":
            return Thing(
                f"{edge.one} that bends", f"{edge.many} that bend", f"{edge.none} that bends"
            )
        if call.kind == "stripe":
            return countable("pair").followed_by(f" of parallel {edge.many}")
        if caveat(node):
            # Two neighbouring angles answer most to one straight edge between them.
            ways = dict.fromkeys(slant(w, turn) for w in node.children if isinstance(w, Word))
            if len(ways) == 1:
                return edge
            return countable("edge").followed_by(f" between {' and '.join(ways)}")
        return None

    def _turned(self, node: Turned) -> Thing:
        if not any(map(_turns, written(node.source))):
            return self.thing(node.source)
        shape = self._one_shape(node.source, node.how)
        if shape is None:
            way = "or its mirror image" if node.how == "mirror" else f"turned {_TURNED[node.how]}"
            source = self.thing(node.source)
            return source if source.one.endswith(way) else source.followed_by(f", {way}")
        if node.how == "mirror":
            return shape
        if node.how == "any":
            return shape.followed_by(" at any angle")
        many = f"strong {shape.many}" if shape.many in ("edges", "coarse edges") else shape.many
        if node.how == "strongest":
            text = f"{many} in at least one direction"
            return Thing(text, text, f"{shape.none} in any direction")
        text = f"{many} in every direction"
        return Thing(text, text, f"a direction with {shape.none}")

    def _of(self, node: Of) -> Thing:
        if isinstance(node.source, Word) and node.source.name == "channel":
            where = f" in channel {node.source.value:g}"
            return word_thing(node.word, None).followed_by(where)
        word, source = node.word, self._part.thing(node.source)
        way = slant(word)
        forms = {
            "edge": (f"{way} edge", "of an area of"),
            "rise": (side_edge(word, None), "of an area of"),
            "corner": ("corner or slanting edge", "of an area of"),
            "brightline": (f"{way} streak", "of"),
            "darkline": (f"{way} gap", "in"),
            "brightspot": ("spot", "of"),
            "darkspot": ("small gap", "in"),
            "texture": ("speckle", "of"),
        }
        is_of_ink = isinstance(node.source, Word) and node.source.name == "ink"
        if is_of_ink and word.name in ("edge", "rise"):
            noun = f"{way} stretch" if word.name == "edge" else side_edge(word, None)
            return countable(noun).followed_by(" of the outline")
        if word.name in forms:
            noun, link = forms[word.name]
            return countable(noun).followed_by(f" {link} {source.many}")
        if word.name in ("pixel", "ink", "red", "green", "blue"):
            return source
        if word.name == "blank" or (word.name == "band" and not word.value):
            return self._part.thing(Not(source=node.source))
        return countable("certain amount").followed_by(f" of {source.many}")

    def _use(self, node: Use) -> Thing:
        call = node.call
        if not node.says:
            name = call.kind.removeprefix(BUILTIN)
            return (
                quoted(f"“{name}”") if node.rounds or name != call.kind else self.thing(node.source)
            )

        def said(argument: float | Node) -> str:
            return show(argument) if isinstance(argument, float) else self._part.thing(argument).one

        text = "".join(p if isinstance(p, str) else said(call.arguments[p]) for p in node.says)
        thing = quoted(mend_articles(text))
        if call.kind == f"{BUILTIN}inside":
            thing = self._hole(call.sentences[0])
        elif call.kind == f"{BUILTIN}hole":
            thing = countable("hole")
        elif call.kind.startswith(BUILTIN) and not call.arguments:
            if dict(call.parameters).get("zoom", 1) > 1:
                text = text.replace("small ", "")
            bare = text.partition(" ")[2] if text.startswith(("a ", "an ", "the ")) else ""
            thing = Thing(text, text, f"no {bare}") if bare else quoted(text)
        return thing.followed_by(f" made of {self._part.thing(call.of).many}") if call.of else thing

    def _hole(self, wall: Node) -> Thing:
        state = state_in(wall, self.ground)
        own = {"black": ("filled", "bright"), "white": ("filled", "dark", "black")}
        if state and self.ground and state.high in own[self.ground]:
            return countable("hole")
        return countable("hole").followed_by(f" closed in by {self._part.thing(wall).many}")


def _cross(one: Node, other: Node) -> bool:
    """Whether they are edges or lines whose angles are too far apart to be one contour's."""
    if not (isinstance(one, Word) and isinstance(other, Word)):
        return False
    gap = abs((one.value or 0.0) - (other.value or 0.0)) % 180
    is_apart = min(gap, 180 - gap) > 1.5 * 180 / min(one.orientations, other.orientations)
    return has_angle(one) and has_angle(other) and is_apart


def _turns(part: Node) -> bool:
    """Whether a turn can change what it finds."""
    if isinstance(part, Word | Of):
        return has_angle(part.word if isinstance(part, Of) else part)
    if isinstance(part, Use):
        return not part.call.kind.startswith(BUILTIN)
    return isinstance(part, Shift | Somewhere | Ref)
