"""A word as an everyday thing, such as "a dark upright gap", or a state, such as "empty"."""

from typing import Literal, NamedTuple

from ..nodes import Turning, Word
from ..words import WORDS
from .looks import Tone, bright_side, has_angle, lean, slope, tone

Ground = Literal["black", "white"] | None
"""What the things in the pictures stand on. None is for textures, scenes and unseen pictures."""

_BROAD = 3
"""From this scale on, a line or spot is broad, and a texture coarse."""
_NEARLY_BLACK = 0.15
_HALF_INK = 1 / 16
"""The brightness, after gamma, at which ``ink`` and ``blank`` are both a half."""
_HUES = {"redder": "reddish", "greener": "greenish", "yellower": "yellowish", "bluer": "bluish"}
_TONES: dict[Tone, str] = {
    "black": "black",
    "very dark": "very dark but not black",
    "dark": "dark but not black",
    "middle": "mid-toned",
    "pale": "pale but not white",
    "very pale": "very pale",
    "white": "white",
}
_BRIGHT_EDGES = {"below": "top", "above": "bottom", "right": "left", "left": "right"}
_DARK_EDGES = {"below": "bottom", "above": "top", "right": "right", "left": "left"}


class Thing(NamedTuple):
    one: str
    many: str
    none: str
    """``a hole``, ``holes``, ``no hole``."""

    def followed_by(self, words: str) -> "Thing":
        return Thing(*(f"{form}{words}" for form in self))


class State(NamedTuple):
    """What a place is where a word is high, and where it is low. One may have no adjective."""

    high: str
    low: str = ""
    is_share: bool = True
    """Its mean is the share of a place that is so, and not a degree, as brightness is."""

    @property
    def opposite(self) -> "State":
        return State(self.low, self.high, self.is_share)


def with_article(words: str) -> str:
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def countable(*words: str) -> Thing:
    text = " ".join(filter(None, words))
    return Thing(with_article(text), f"{text}s", f"no {text}")


def uncountable(text: str) -> Thing:
    return Thing(text, text, f"no {text}")


def quoted(text: str) -> Thing:
    """Someone else's words, which are never bent."""
    return Thing(text, text, f"no sign of {text}")


def state_of(word: Word, ground: Ground) -> State | None:
    """None for a word that finds a shape, and not a tone or a colour."""
    relative = word.light == "relative"
    if word.name == "pixel":
        degree = "relatively " if relative else ""
        return State(f"{degree}bright", f"{degree}dark", is_share=False)
    if word.name in ("ink", "blank"):
        if _HALF_INK ** (1 / word.gamma) > _NEARLY_BLACK:
            blank = State("dark")
        elif ground == "black":
            blank = State("empty", "filled")
        else:
            blank = State("relatively dark" if relative else "black")
        return blank if word.name == "blank" else blank.opposite
    if word.name == "band":
        return _band(word, ground)
    if word.name == "channel":
        where = f"in channel {word.value:g}"
        return State(f"bright {where}", f"dark {where}", is_share=False)
    return State(_HUES[word.name], is_share=False) if word.name in _HUES else None


def _band(word: Word, ground: Ground) -> State:
    name = tone(word)
    if name == "black" and ground == "black":
        return State("empty" if word.gamma < 1 else "dark or empty", "filled")
    if word.light == "relative":
        side = "dark" if "dark" in name or name == "black" else "bright"
        return State("mid-toned" if name == "middle" else f"relatively {side}")
    if name == "white" and ground == "white" and word.gamma >= 1:
        return State("empty", "filled")
    if name == "black" and word.gamma > 1:
        return State("dark")
    return State("pale" if name == "white" and word.gamma < 1 else _TONES[name])


def brighter_than(word: Word, level: float, ground: Ground) -> State:
    """``pixel > level``."""
    brightness = level ** (1 / word.gamma)
    if brightness >= 0.5 or word.light == "relative":
        return State("relatively bright" if word.light == "relative" else "bright")
    if brightness > _NEARLY_BLACK:
        return State("", "dark")
    return State("filled", "empty") if ground == "black" else State("", "black")


def state_thing(state: State) -> Thing:
    """For where a state is one part of a sentence, or is sought in a single cell."""
    if state.high.endswith("empty"):
        return uncountable(f"{state.high} space")
    if state.high == "filled":
        return Thing("something", "filled patches", "nothing")
    if not state.high:
        return Thing(
            f"something not {state.low}", f"patches that are not {state.low}", f"only {state.low}"
        )
    if " in channel " in state.high:
        tone, _, where = state.high.partition(" ")
        return Thing(f"something {state.high}", f"{tone} patches {where}", f"nothing {state.high}")
    return Thing(f"something {state.high}", f"{state.high} patches", f"nothing {state.high}")


def slant(word: Word, turn: Turning | None = None) -> str:
    """``upright``, ``steep uphill``; nothing for a word that has no angle, or is turned."""
    angle = word.value or 0.0
    way = lean(angle, turn) if has_angle(word) else ""
    return f"steep {way}" if way and 45 < slope(angle) < 90 else way


def side_edge(word: Word, ground: Ground, turn: Turning | None = None) -> str:
    """Which edge of a thing ``rise`` finds: ``top edge``, ``steep uphill left edge``."""
    angle = word.value or 0.0
    side = (_DARK_EDGES if ground == "white" else _BRIGHT_EDGES)[bright_side(angle)]
    side = "side" if turn and side in ("left", "right") else side
    return f"{side} edge" if angle % 90 == 0 else f"{slant(word, turn)} {side} edge"


def word_thing(
    word: Word, ground: Ground, turn: Turning | None = None, *, size: str = "", brief: bool = False
) -> Thing:
    """``size`` is said in place of the word's own, and ``brief`` is for a part of a sentence."""
    if state := state_of(word, ground):
        return state_thing(state)
    way = slant(word, turn)
    polarity = "bright" if word.name.startswith("bright") else "dark"
    match word.name:
        case "rise" if way:
            return _rise(word, ground, turn, size, brief)
        case "edge" | "rise":
            size = size or ("coarse" if word.scale >= _BROAD and not way else "")
            return countable(size, way, "outline" if ground and turn == "any" else "edge")
        case "brightline" | "darkline":
            width = "thin" if word.scale == 1 else "broad" if word.scale >= _BROAD else ""
            is_gap = (polarity == "dark") == (ground == "black")
            noun = "line" if ground is None else "gap" if is_gap else "stroke"
            return countable(size or ("" if brief else width), polarity, way, noun)
        case "brightspot" | "darkspot":
            size = "broad" if word.scale >= _BROAD else "small"
            return countable("" if brief else size, polarity, "spot")
        case "texture":
            return uncountable(f"{'coarse' if word.scale >= _BROAD else 'fine'} texture")
        case "corner":
            text = "corner or slanting edge"
            return Thing(f"a {text}", "corners or slanting edges", f"no {text}")
        case "border":
            return Thing("the picture's rim", "the picture's rim", "no rim of the picture")
    return uncountable(WORDS[word.name].english)


def _rise(word: Word, ground: Ground, turn: Turning | None, size: str, brief: bool) -> Thing:
    edge = f"{size} {side_edge(word, ground, turn)}".strip()
    if brief and ground:
        return countable(edge)
    # With no ground to go by, the top of a bright thing may as well be the bottom of a dark one.
    one, many = ("something", "things") if ground else ("something bright", "bright things")
    return Thing(f"the {edge} of {one}", f"{edge}s of {many}", f"no {edge} of any{one[4:]}")
