"""The parts of one line of a spec: a node, a use of a kind, regions and settings."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, assert_never

from ..kinds.definition_text import form_words
from ..kinds.expression import OPERATORS
from ..layers import Detector
from ..nodes import (
    SIDES,
    And,
    Average,
    Call,
    Exceeds,
    Itself,
    Long,
    Node,
    Not,
    Of,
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
from ..pooling import Grid, Pooling, Stretch
from ..settings import POOLING, STYLE, Values
from ..spelling import BUILTIN, show
from ..trees import written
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
    style = prevailing((part.style for part in written(node)), STYLE) | dict(node.style)
    on_picture = (part.style for part in written(node) if isinstance(part, Word))
    if prevailing(on_picture, ["light"]) == {"light": "relative"} and not isinstance(node, Use):
        style["light"] = "relative"  # The picture's light prevails over that of a word on a map.
    return style | {"scale": 1} if "scale" in style else style


def assignments(values: Values, assumed: Values) -> list[str]:
    """``key=value`` for whatever differs from what is assumed."""
    return [f"{key}={show(value)}" for key, value in values.items() if assumed.get(key) != value]


def phrase(node: Node, style: Values, shadowed: Collection[str] = ()) -> str:
    """The general form of a node, to be read under the given settings."""

    def part(child: Node, bare: bool = True) -> str:
        return _part(child, style, shadowed, bare)

    def operand(child: Node) -> str:
        return part(child, child.op not in (*OPERATORS, "not"))

    match node:
        case Ref():
            return node.name
        case Itself():
            return "itself"
        case Word():
            parts = [BUILTIN + node.name if node.name in shadowed else node.name]
            parts += [] if node.value is None else [show(node.value)]
            parts += [text.replace("=", " ") for text in assignments(node.style, style)]
            return " ".join(parts)
        case Use():
            return _use_phrase(node, style, shadowed)
        case Of():
            return f"{phrase(node.word, style, shadowed)} of {_map(node.source, style, shadowed)}"
        case Not():
            return f"not {part(node.source, node.source.op not in OPERATORS)}"
        case Shift() | Slack() | Average() | Long() | Somewhere() | Turned() | Exceeds():
            return f"{operand(node.source)} {form_phrase(node)}"
        case Rank():
            return f"{node.count} of ({', '.join(map(part, node.terms))})"
        case And() | Or() | Unless():
            parts = []
            for index, child in enumerate(node.children):
                looser = child.op in OPERATORS[: OPERATORS.index(node.op) + 1]
                parts.append(part(child, not looser or (node.op == "unless" and index == 0)))
            return f" {node.op} ".join(parts)
    assert_never(node)


def form_phrase(node: Shift | Slack | Average | Long | Somewhere | Turned | Exceeds) -> str:
    """What follows the source."""
    match node:
        case Shift():
            return move_phrase(node.dx, node.dy)
        case Slack():
            return f"with slack {node.cells}"
        case Average():
            return f"with average {node.cells}"
        case Long():
            return f"with length {node.pixels}"
        case Somewhere():
            return form_words(side_of(node))
        case Turned():
            return form_words(node.how)
        case Exceeds():
            return f"> {show(node.level)}"
    assert_never(node)


def side_of(node: Somewhere) -> str:
    return next(side for side, angle in SIDES.items() if angle == node.angle)


def _part(node: Node, style: Values, shadowed: Collection[str], bare: bool) -> str:
    """In parentheses, unless it may be bare and has no setting for them to hold."""
    own = [] if isinstance(node, Word | Of | Use) else assignments(node.style, style)
    text = " ".join([phrase(node, {**style, **node.style} if own else style, shadowed), *own])
    return text if bare and not own else f"({text})"


def _map(node: Node, style: Values, shadowed: Collection[str]) -> str:
    """What follows ``of``."""
    return _part(node, style, shadowed, isinstance(node, Word | Ref | Of | Use))


def _use_phrase(node: Use, style: Values, shadowed: Collection[str]) -> str:
    call, name = node.call, node.call.kind.removeprefix(BUILTIN)
    own = {key: value for key, value in node.style.items() if style.get(key) != value}
    # Written without `=` a setting is the term's alone, and does not reach the arguments.
    after = assignments(own, {}) if node.guarded or "and" in own else []
    held = {**style, **own} if after else style
    parts = [call.kind if name in shadowed else name]
    for argument in call.arguments:
        text = show(argument) if isinstance(argument, float) else phrase(argument, held, shadowed)
        parts.append(
            text
            if isinstance(argument, float) or " " not in text
            else _part(argument, held, shadowed, False)
        )
    parts += [
        f"{key} {show(value)}" for key, value in [*call.parameters, *([] if after else own.items())]
    ]
    parts += ["of", _map(call.of, held, shadowed)] if call.of else []
    text = f"({' '.join(parts)})" if node.guarded else " ".join(parts)
    return f"({' '.join([text, *after])})" if after else text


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
        f"{letter}{first}-{last}" if last > first else f"{letter}{first}"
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
    body = (
        f"({text})" if {"gamma", "contrast", "orientations", "light"} & set(text.split()) else text
    )
    return " ".join(
        filter(None, [body, write_regions(detector.pooling), *own, write_ramp(detector.pooling)])
    )


def operator_words(node: Node) -> str:
    """What a node adds to its terms, as it is written."""
    if isinstance(node, Shift | Slack | Average | Long | Somewhere | Turned | Exceeds):
        return form_phrase(node)
    if isinstance(node, Of):
        return f"{phrase(node.word, STYLE)} of"
    if isinstance(node, Use):
        return node.call.kind.removeprefix(BUILTIN)
    return f"{node.count} of" if isinstance(node, Rank) else node.op
