"""Sentences for pictures in which place does not matter. Each gives one number for the whole."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from ...data.changes import Ignorable
from ...data.preprocessing import Preprocessing

COLOURS = "redder", "greener", "yellower", "bluer"
_FEW_CHANNELS = 8
"""Up to so many, each channel is searched for every mark."""
_SPOTS = "brightspot", "darkspot", "texture"
_ANGLED = {"edge": "an edge", "brightline": "a bright line", "darkline": "a dark line"}


def tints_of(rule: Preprocessing) -> tuple[str, ...]:
    """The words that tell the channels of such pictures apart."""
    if rule.measured:
        return tuple(f"channel {index}" for index in range(rule.channels))
    return COLOURS if rule.channels == 3 else ()


def _at_every_angle(sentence: str, ignore: Collection[Ignorable], says: str = "") -> list[str]:
    """``sentence`` has ``{a}`` for its angle and ``{b}`` for the one across it."""

    def at(angle: int, form: str = "", where: str = "") -> str:
        text = sentence.format(a=angle, b=(angle + 90) % 180)
        where = where or f"at {angle}° from upright"
        english = f' says "{says}, {where}"' if says else ""
        return (f"({text}) with {form}" if form else text) + english

    if "turns" in ignore:
        ways = ("strongest", "weakest")
        return [at(0, f"{how} turn", f"at the angle where it is {how}") for how in ways]
    if "mirror" in ignore:
        return [at(0), *(at(n, "mirror", f"leaning {n}° either way") for n in (30, 60)), at(90)]
    return [at(angle) for angle in range(0, 180, 30)]


def marks(scales: Sequence[int], ignore: Collection[Ignorable], where: str = "") -> Iterator[str]:
    for scale in scales:
        for word in _ANGLED:
            yield from _at_every_angle(f"{word} {{a}} scale {scale}{where}", ignore)
        yield from (f"{w} scale {scale}{where}" for w in _SPOTS)


def long_lines(scales: Sequence[int], ignore: Collection[Ignorable]) -> Iterator[str]:
    """Lines and edges that run on, as cracks and scratches do. They need cells of 2 pixels."""
    for scale in scales[:3]:
        for word in _ANGLED:
            term = f"{word} {{a}} scale {scale}"
            for steps in (2,), (2, 4):
                further = (
                    f"{term} along {{a}} {side * n * scale}" for n in steps for side in (1, -1)
                )
                length = 4 * steps[-1] * scale
                says = f"{_ANGLED[word]} of width {scale} that runs on for {length} pixels"
                yield from _at_every_angle(" and ".join([term, *further]), ignore, says)


def unevenness(scales: Sequence[int], ignore: Collection[Ignorable]) -> Iterator[str]:
    """How the edges themselves come and go, along and across their own direction."""
    for scale in scales[:3]:
        for angle in "ab":
            outer = f"edge {{{angle}}} scale {2 * scale} light absolute"
            yield from _at_every_angle(f"{outer} of (edge {{a}} scale {scale})", ignore)


def tinted(
    tints: Sequence[str], scales: Sequence[int], ignore: Collection[Ignorable]
) -> Iterator[str]:
    """Sentences of the words that ``tints_of`` gives."""
    if tuple(tints) == COLOURS:
        yield from _colours(scales)
        return
    for channel in tints:
        yield channel
        where = f" light absolute of {channel}"
        if len(tints) <= _FEW_CHANNELS:
            yield from marks(scales[:3], ignore, where)
        else:
            yield from (f"{w} scale {s}{where}" for s in scales[:2] for w in _SPOTS)
    for one, other in itertools.combinations(tints if len(tints) <= _FEW_CHANNELS else (), 2):
        yield from (f"{one} and {other}", f"{one} unless {other}", f"{other} unless {one}")


def _colours(scales: Sequence[int]) -> Iterator[str]:
    for colour in COLOURS:
        yield colour
        for scale in scales[1:3]:
            for spot in "brightspot", "texture":
                yield f"{spot} scale {scale} light absolute of {colour}"
    yield from (f"{one} and {other}" for one in COLOURS[:2] for other in COLOURS[2:])
