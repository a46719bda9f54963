"""The first words: what can be said about pixels. The runtime holds their arithmetic."""

import math
from typing import Literal, NamedTuple

from .limits import CHANNELS

Domain = Literal["orientation", "direction", "level", "channel"]

PERIODS: dict[Domain, int] = {"orientation": 180, "direction": 360}
LEVELS = (0.0, 25.0, 50.0, 75.0, 100.0)

_TONE = ("scale", "gamma", "light")
_SHAPE = (*_TONE, "contrast")
_TURNED = (*_SHAPE, "orientations")


class WordInfo(NamedTuple):
    english: str
    """Of a word with an angle, the bare noun."""
    settings: tuple[str, ...]
    """The settings that change its map."""
    domain: Domain | None = None
    """What its value is, if it takes one."""
    colour: tuple[float, ...] = ()
    """Its weights of red, green and blue. On a grey image it is silent, or repeats ``pixel``."""
    newer: bool = False
    """It came after the first release, so that in its own layer a sentence's name comes first."""

    @property
    def tells_channels_apart(self) -> bool:
        return bool(self.colour) or self.domain == "channel"


WORDS: dict[str, WordInfo] = {
    "edge": WordInfo("edge", _TURNED, "orientation"),
    "corner": WordInfo("a corner or slanting edge", _SHAPE),
    "pixel": WordInfo("brightness", _TONE),
    "rise": WordInfo("edge", _TURNED, "direction"),
    "brightline": WordInfo("thin bright line", _TURNED, "orientation"),
    "darkline": WordInfo("thin dark line", _TURNED, "orientation"),
    "brightspot": WordInfo("a small bright spot", _SHAPE),
    "darkspot": WordInfo("a small dark spot", _SHAPE),
    "texture": WordInfo("fine texture", _SHAPE),
    "ink": WordInfo("ink (anything but black)", _TONE),
    "blank": WordInfo("blank black ground", _TONE),
    "band": WordInfo("a tone", _TONE, "level"),
    "red": WordInfo("red light", _TONE, colour=(1, 0, 0)),
    "green": WordInfo("green light", _TONE, colour=(0, 1, 0)),
    "blue": WordInfo("blue light", _TONE, colour=(0, 0, 1)),
    "redder": WordInfo("more red than green", _TONE, colour=(1, -1, 0)),
    "greener": WordInfo("more green than red", _TONE, colour=(-1, 1, 0)),
    "yellower": WordInfo("more yellow than blue", _TONE, colour=(0.5, 0.5, -1)),
    "bluer": WordInfo("more blue than yellow", _TONE, colour=(-0.5, -0.5, 1)),
    "channel": WordInfo("channel", _TONE, "channel", newer=True),
    "border": WordInfo("the rim of the picture", (), newer=True),
}


def choices(domain: Domain, orientations: int) -> list[float]:
    """The values that exist, in the order in which ``all`` takes them."""
    if domain == "level":
        return list(LEVELS)
    if domain == "channel":
        return [float(index) for index in range(CHANNELS)]
    count = orientations * PERIODS[domain] // 180
    return [round(index * 180 / orientations, 4) for index in range(count)]


def snap(value: float, domain: Domain, orientations: int) -> float | None:
    """The existing value that ``value`` means, after wrapping, or None.

    An angle may be off by 0.06°, so that 25.7 names the second of seven orientations.
    """
    if domain not in PERIODS:
        return value + 0.0 if value in choices(domain, orientations) else None
    step = 180 / orientations
    wrapped = value % PERIODS[domain]
    index = round(wrapped / step)
    if abs(wrapped - index * step) > 0.06:
        return None
    return round(index * step, 4) % PERIODS[domain]


def displacement(kind: str, angle: float, distance: float) -> tuple[float, float]:
    """``dx, dy`` of a move along or across an angle. x runs right and y runs down."""
    sine, cosine = math.sin(math.radians(angle)), math.cos(math.radians(angle))
    dx, dy = (-sine, cosine) if kind == "along" else (cosine, sine)
    return dx * distance, dy * distance
