"""A node as the words of a sentence."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from ...compiler.syntax.statements import BUILTIN
from ..kinds.library import Call
from ..kinds.values import displacement, show
from ..nodes import And, Node, Or, Ref, Shift, Unless, Word, walk
from ..settings import STYLE, Values

_BINDING = {Unless: 0, Or: 1, And: 2}


def own_style(node: Node) -> Values:
    """The settings that this one node depends on."""
    if isinstance(node, And):
        return {"and": node.form}
    if isinstance(node, Unless):
        return {"k": node.k}
    return node.style if isinstance(node, Word) else {}


def prevailing(settings: Iterable[Values], keys: Iterable[str]) -> dict[str, Any]:
    """The commonest value of each key that occurs; the earliest wins a tie."""
    counts: dict[str, Counter[Any]] = {key: Counter() for key in keys}
    for values in settings:
        for key in values.keys() & counts.keys():
            counts[key][values[key]] += 1
    return {key: count.most_common(1)[0][0] for key, count in counts.items() if count}


def style_of(node: Node) -> dict[str, Any]:
    """The settings under which a node needs the fewest of its own. Each word shows its scale."""
    style = prevailing(map(own_style, walk(node)), STYLE) | dict(own_style(node))
    return style | {"scale": 1} if "scale" in style else style


def assignments(values: Values, assumed: Values) -> list[str]:
    """``key=value`` for whatever differs from what is assumed."""
    return [f"{key}={show(value)}" for key, value in values.items() if assumed.get(key) != value]


def phrase(node: Node, style: Values, shadowed: Collection[str] = ()) -> str:
    """The general form of a node, to be read under the given settings."""
    if isinstance(node, Ref):
        return node.name
    if isinstance(node, Word):
        parts = [BUILTIN * (node.name in shadowed) + node.name]
        parts += [] if node.value is None else [show(node.value)]
        parts += [text.replace("=", " ") for text in assignments(node.style, style)]
        return " ".join(parts)
    if isinstance(node, Shift):
        return f"{phrase(node.source, style, shadowed)} {_move(node.dx, node.dy)}"
    parts = []
    for index, child in enumerate(node.children):
        if not isinstance(child, And | Or | Unless):
            parts.append(phrase(child, style, shadowed))
            continue
        own = assignments(own_style(child), style)
        text = " ".join([phrase(child, {**style, **own_style(child)}, shadowed), *own])
        chained = isinstance(node, Unless) and index == 0
        bare = not own and (chained or _BINDING[type(child)] > _BINDING[type(node)])
        parts.append(text if bare else f"({text})")
    return f" {node.op} ".join(parts)


def _move(dx: float, dy: float) -> str:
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
