"""Entering a kind, and the uses that keep their names inside a sentence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from .. import limits, nodes
from ..diagnostics import Mistake, Span
from ..nodes import Call, Node, Use
from ..settings import RAMP, STYLE, TYPES, Rounds
from ..words import PERIODS, snap
from . import expression as e
from . import forms
from .binding import Scope
from .effects import Effects
from .library import Kind, is_recognised
from .values import evaluate


def entered(
    kind: Kind,
    given: dict[str, e.Number],
    sentences: dict[str, Node],
    scope: Scope,
    effects: Effects,
    line: Span,
) -> Scope:
    """The scope of a kind's body. ``line`` is the place of the sentence that is being unfolded."""
    if scope.depth >= limits.NESTING:
        raise Mistake(line, f"definitions may nest at most {limits.NESTING} deep")
    bound: dict[str, e.Number] = {}
    loops = "rounds" in kind.closing
    passed = {p: given[p].value for p in given if p not in kind.required}
    inner = replace(
        scope,
        library=kind.library,
        parameters={**scope.parameters, **passed},
        bound=bound,
        depth=scope.depth + 1,
        sentences={**sentences, **({kind.name: nodes.Itself()} if loops else {})},
    )
    for parameter in kind.definition.parameters:
        name, default = parameter.name.text, parameter.default
        if name in sentences:
            continue
        if name in given:
            value, place = given[name].value, given[name].span
        elif name in scope.parameters or default is None:
            value, place = scope.parameters[name], line
        else:
            value, place = evaluate(default, inner.variables), line
        domain = kind.domains.get(name)
        if domain in PERIODS:
            exact = snap(value, domain, scope.style["orientations"])
            value = value % PERIODS[domain] if exact is None else exact
        bound[name] = e.Number(value, place)
        if default is not None:
            effects.options.add(name)
            if name in inner.parameters and value != evaluate(default, inner.variables):
                effects.unusual.add(name)
    return inner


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
        kind=kind.called,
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
