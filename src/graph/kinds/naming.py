"""Uses of kinds that keep their names inside a sentence."""

from collections.abc import Mapping
from typing import Literal

from ..nodes import Call, Node, Use
from ..settings import RAMP, STYLE, TYPES, Rounds
from ..spelling import BUILTIN
from . import expression as e
from . import forms
from .binding import Scope
from .effects import Effects
from .library import Kind, is_recognised


def keeps_name(kind: Kind, sentences: Mapping[str, Node], scope: Scope) -> bool:
    """Among ``and``, ``or`` and ``unless`` alone, a plain kind unfolds: stored names rest on it."""
    if kind.closing or scope.naming is False or is_recognised(kind):
        return bool(kind.closing)
    return bool(scope.naming or sentences or kind.definition.library)


def named_use(kind: Kind, body: Node, inner: Scope, effects: Effects) -> Use:
    """``inner`` is the scope of the body, and ``effects`` are the body's alone."""
    closing = {
        key: forms.number(key, setting.value, Rounds if key == "rounds" else Literal[1], inner)
        for key, setting in kind.closing.items()
        if not isinstance(setting.value, e.Size)
    }
    given = {**{name: number.value for name, number in inner.bound.items()}, **inner.sentences}
    call = Call(
        kind=BUILTIN * kind.library.builtin + kind.name,
        arguments=tuple(given[name] for name in kind.required),
        parameters=tuple(sorted(p for p in inner.parameters.items() if p[0] in effects.unusual)),
        style=tuple((key, inner.style[key]) for key in STYLE if key in effects.settings),
        of=inner.source if "of" in effects.settings else None,
    )
    return Use(
        source=body,
        call=call,
        says=kind.wording(inner.variables),
        guarded=any(name in TYPES or name in RAMP for name in kind.parameters),
        rounds=closing.get("rounds"),
        wordlike="cell" in closing,
    )
