"""Checks on the user's ``define`` lines, made whether or not a sentence uses them."""

import graphlib
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import ValidationError

from ..diagnostics import Consequence, Mistake
from ..nodes import Node, Word
from ..settings import STYLE, adapter
from ..spelling import BUILTIN, Label
from . import expression as e
from .binding import Scope
from .expand import Expander
from .library import Kind, Library


def check_name(name: e.Name, kind: Any = Label) -> None:
    try:
        adapter(kind).validate_python(name.text)
    except ValidationError as error:
        reason = error.errors()[0]["ctx"].get("error", "a name has at most 100 characters")
        raise Mistake(name.span, str(reason)) from None


def check_definitions(
    library: Library, names: Collection[str], broken: set[str]
) -> Iterator[Mistake]:
    """Every mistake in the library's own kinds. Those that have one are added to ``broken``."""
    uses = {
        name: {term.name.text for term in e.terms(kind.definition.body)} & library.own.keys()
        for name, kind in library.own.items()
    }
    for name, kind in library.own.items():
        if name in uses[name] and "rounds" in _endings(kind):
            uses[name].remove(name)
    while True:
        try:
            order = list(graphlib.TopologicalSorter(uses).static_order())
            break
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            path = " → ".join(cycle)
            hint = "to make it a loop, end it with `rounds=N`" if len(cycle) == 2 else ""
            if library.find(BUILTIN + cycle[0]):
                hint = f"`builtin.{cycle[0]}` is the built-in"
            place = library.own[cycle[0]].definition.name.span
            yield Mistake(place, f"`{cycle[0]}` is defined in terms of itself: {path}", hint)
            broken.update(cycle)
            uses.update({name: set() for name in cycle})
    expander = Expander(names, broken=broken)
    for name in order:
        try:
            if name in broken or uses[name] & broken:
                raise Consequence
            _try(library.own[name], expander)
        except Consequence:
            broken.add(name)
        except Mistake as mistake:
            broken.add(name)
            yield mistake


def _endings(kind: Kind) -> list[str]:
    return [setting.key.text for setting in e.last_operand(kind.definition.body).settings]


def _try(kind: Kind, expander: Expander) -> None:
    check_name(kind.definition.name)
    for index, parameter in enumerate(kind.definition.parameters):
        name, default = parameter.name, parameter.default
        check_name(name)
        if name.text in kind.parameters[:index]:
            raise Mistake(name.span, f"`{kind.name}` has two parameters named `{name.text}`")
        if default is None and index >= len(kind.required):
            raise Mistake(name.span, "parameters without a default come first")
    # Distinct and non-zero, so that a sound definition does not divide by zero.
    arguments: list[float | Node] = [
        Word(name="pixel") if name in kind.sentences else 1 + index / 7
        for index, name in enumerate(kind.required)
    ]
    scope = Scope(kind.library, STYLE, trial=True)
    _, inner = expander.instance(kind, arguments, scope, named=bool(kind.closing))
    kind.wording(inner.variables)
