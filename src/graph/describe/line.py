"""The parts of one line of a spec: a node, a use of a kind, regions and settings."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, assert_never

from ..kinds.expression import OPERATORS
from ..layers import Call, Detector
from ..nodes import And, Node, Or, Ref, Shift, Unless, Word, walk
from ..pooling import Grid, Pooling, Stretch
from ..settings import POOLING, STYLE, Values
from ..spelling import BUILTIN, show
from ..words import displacement


def prevailing(settings: Iterable[Values], keys: Iterable[str]) -> dict[str, Any]:
    """The commonest value of each key that occurs; the earliest wins a tie."""
    counts: dict[str, Counter[Any]] = {key: Counter() for key in keys}
    for values in settings:
        for key in values.keys() & counts.keys():
            counts[key][values[key]] += 1
    return {key: count.most_common(1)[0][0] for key, count in counts.items() if count}


def style_of(node: Node) -> dict[str, Any]:
    """The settings under which a node needs the fewest of its own. Each word shows its scale."""
    style = prevailing((part.style for part in walk(node)), STYLE) | dict(node.style)
    return style | {"scale": 1} if "scale" in style else style


def assignments(values: Values, assumed: Values) -> list[str]:
    """``key=value`` for whatever differs from what is assumed."""
    return [f"{key}={show(value)}" for key, value in values.items() if assumed.get(key) != value]


def phrase(node: Node, style: Values, shadowed: Collection[str] = ()) -> str:
    """The general form of a node, to be read under the given settings."""
    match node:
        case Ref():
            return node.name
        case Word():
            parts = [BUILTIN * (node.name in shadowed) + node.name]
            parts += [] if node.value is None else [show(node.value)]
            parts += [text.replace("=", " ") for text in assignments(node.style, style)]
            return " ".join(parts)
        case Shift():
            return f"{phrase(node.source, style, shadowed)} {move_phrase(node.dx, node.dy)}"
        case And() | Or() | Unless():
            parts = []
            for index, child in enumerate(node.children):
                if child.op not in OPERATORS:
                    parts.append(phrase(child, style, shadowed))
                    continue
                own = assignments(child.style, style)
                text = " ".join([phrase(child, {**style, **child.style}, shadowed), *own])
                tighter = OPERATORS.index(child.op) > OPERATORS.index(node.op)
                bare = not own and (tighter or (node.op == "unless" and index == 0))
                parts.append(text if bare else f"({text})")
            return f" {node.op} ".join(parts)
    assert_never(node)


def move_phrase(dx: float, dy: float) -> str:
    if round(dx, 2) != dx or round(dy, 2) != dy:
        angle = round(math.degrees(math.atan2(-dx, dy)), 2) % 180
        length = round(math.hypot(dx, dy), 4)
        for distance in (length, -length):
            if [round(part, 6) for part in displacement("along", angle, distance)] == [dx, dy]:
                return f"along {show(round(angle, 2))} {show(distance)}".removesuffix(" 1")
    return f"at {show(dx)},{show(dy)}"


def call_phrase(call: Call) -> str:
    """``bend 30 reach 2``. Of the settings, only the scale is part of the phrase."""
    options = [*call.parameters, *((key, value) for key, value in call.style if key == "scale")]
    parts = [call.kind, *map(show, call.arguments), *(f"{k} {show(v)}" for k, v in options)]
    return " ".join(parts)


def rectangles(regions: Sequence[Grid]) -> list[tuple[Stretch, Stretch]]:
    """Regions in reading order, gathered into the rectangles that an ``in`` clause lists."""
    left, found = set(regions), []
    for top, first in regions:
        if (top, first) not in left:
            continue
        bottom, last = top, first
        while (top, last + 1) in left:
            last += 1
        columns = range(first, last + 1)
        while all((bottom + 1, column) in left for column in columns):
            bottom += 1
        left -= set(itertools.product(range(top, bottom + 1), columns))
        found.append(((top, bottom), (first, last)))
    return found


def rectangle_text(stretches: tuple[Stretch, Stretch], grid: Grid = (0, 0)) -> str:
    """``r1-3c2``. Given the grid, a side that spans it is left out."""
    parts = (
        f"{letter}{first}" + f"-{last}" * (last > first)
        for letter, (first, last), side in zip("rc", stretches, grid, strict=True)
        if last - first + 1 != side
    )
    return "".join(parts) or "all"


def write_regions(pooling: Pooling) -> str:
    """The ``in`` or ``over`` clause of a pooling; empty if it keeps every region."""
    if pooling.over:
        return f"over {rectangle_text(pooling.over, pooling.grid)}"
    blocks = [rectangle_text(each, pooling.grid) for each in rectangles(pooling.regions or ())]
    return " ".join(["in", *blocks]) if blocks else ""


def write_ramp(pooling: Pooling) -> str:
    return "from={} to={}".format(*map(show, pooling.ramp)) if pooling.ramp else ""


_USUAL = {**STYLE, **Pooling().model_dump(), "grid": None}


def detector_line(detector: Detector) -> str:
    """A detector as one line that needs no layer-wide setting."""
    style = style_of(detector.node)
    own = assignments(style | {key: getattr(detector.pooling, key) for key in POOLING}, _USUAL)
    text = phrase(detector.node, style)
    body = f"({text})" if {"gamma", "contrast", "orientations"} & set(text.split()) else text
    return " ".join(
        filter(None, [body, write_regions(detector.pooling), *own, write_ramp(detector.pooling)])
    )
