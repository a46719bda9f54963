"""Kinds: sentences with parameters, from the prelude and from the user's ``define`` lines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from ..diagnostics import Mistake
from ..layers import Layer
from ..nodes import Use
from ..settings import NEWER, STYLE, TYPES, Values
from ..spelling import BUILTIN, show
from ..trees import written
from ..words import PERIODS, WORDS, Domain
from . import expression as e
from .definition_text import value_text
from .recognised import DEFINITIONS
from .values import Variables, evaluate


@dataclass(frozen=True, eq=False)
class Kind:
    definition: e.Definition
    library: "Library"
    """Where its body looks up names: the prelude never sees the user's."""

    @property
    def name(self) -> str:
        return self.definition.name.text

    @property
    def called(self) -> str:
        """Its name in a Call, which no kind of the user's can shadow."""
        return BUILTIN + self.name if self.library.builtin else self.name

    @cached_property
    def parameters(self) -> list[str]:
        return [parameter.name.text for parameter in self.definition.parameters]

    @cached_property
    def required(self) -> list[str]:
        return [p.name.text for p in self.definition.parameters if p.default is None]

    @cached_property
    def sentences(self) -> set[str]:
        """The parameters that stand for sentences: those that are used as terms, and only so."""
        self.__dict__["sentences"] = set()  # For a kind that uses itself.
        as_terms = [term.name for term in self.terms]
        ids = {*map(id, as_terms)}
        body = [*e.parts(self.definition.body)]
        ids |= {id(part.key) for part in body if isinstance(part, e.Setting)}
        numbers = {part.text for part in body if isinstance(part, e.Name) and id(part) not in ids}
        return {name.text for name in as_terms if name.text in self.required} - numbers

    @cached_property
    def terms(self) -> list[e.Term]:
        """Those of its body, with the bare names that it hands to other kinds as sentences."""
        found = self.__dict__["terms"] = [*e.terms(self.definition.body)]
        for term in [term for term in found if term.items]:
            if isinstance(callee := self.library.find(term.name.text), Kind):
                given = arguments(term, callee, self.parameters).items()
                found += [
                    e.Term(v) for p, v in given if p in callee.sentences and isinstance(v, e.Name)
                ]
        return found

    @cached_property
    def closing(self) -> dict[str, e.Setting]:
        """``rounds`` and ``cell`` at the end of its line, where they are the whole kind's."""
        last = e.last_operand(self.definition.body)
        callee = self.library.find(last.base.name.text) if isinstance(last.base, e.Term) else None
        keys = set() if callee and "cell" in parameters_of(callee) else {"cell"}
        ending = {setting.key.text: setting for setting in last.settings}
        if "rounds" in ending and self.name not in self.parameters:
            keys |= {"rounds" for term in self.terms if term.name.text == self.name}
        return {key: setting for key, setting in ending.items() if key in keys}

    @cached_property
    def domains(self) -> dict[str, Domain]:
        """What each parameter is, told from its use: ``edge a+90`` makes ``a`` an orientation."""
        found: dict[str, Domain] = {}
        for term in e.terms(self.definition.body):
            callee = self.library.find(term.name.text)
            if callee is None or callee is self:
                continue
            given = arguments(term, callee, self.parameters)
            for parameter, domain in domains_of(callee).items():
                value = given.get(parameter)
                if isinstance(value, e.Value):
                    own = next((n.text for n in e.names(value) if n.text in self.parameters), "")
                    if own and found.get(own) != "direction":
                        found[own] = domain
        return found

    def wording(self, variables: Variables) -> tuple[str | int, ...]:
        """Its ``says`` text with the braces filled in. A sentence is left as its index."""
        says = self.definition.says
        if says is None:
            return ()

        def fill(part: str | e.Value) -> str | int:
            if isinstance(part, str):
                return part
            if isinstance(part, e.Name) and part.text in self.sentences - variables.keys():
                return self.required.index(part.text)
            try:
                number = evaluate(part, variables)
            except Mistake:
                reason = f"`{{{value_text(part)}}}` is not made of the parameters of `{self.name}`"
                raise Mistake(says.span, reason) from None
            domain = self.domains.get(next((name.text for name in e.names(part)), ""))
            if domain in PERIODS:
                number = round(number, 3) % PERIODS[domain]
            return show(round(number, 2))

        found: list[str | int] = []
        for part in map(fill, says.parts):
            if isinstance(part, str) and found and isinstance(found[-1], str):
                part = re.sub(r"(?<![\d.])1 cells\b", "1 cell", f"{found.pop()}{part}")
            found.append(part)
        return tuple(found)


Callee = Kind | str
"""A kind, or the name of a first word."""
Argument = e.Value | e.All | e.Operand
_PARAMETERS: Mapping[Domain, str] = {"level": "level", "channel": "number"}


def parameters_of(callee: Callee) -> list[str]:
    return callee.parameters if isinstance(callee, Kind) else list(domains_of(callee))


def required_of(callee: Callee) -> list[str]:
    return callee.required if isinstance(callee, Kind) else parameters_of(callee)


def sentences_of(callee: Callee) -> set[str]:
    return callee.sentences if isinstance(callee, Kind) else set()


def domains_of(callee: Callee) -> Mapping[str, Domain]:
    if isinstance(callee, Kind):
        return callee.domains
    domain = WORDS[callee].domain
    return {} if domain is None else {_PARAMETERS.get(domain, "angle"): domain}


def split_items(
    term: e.Term, callee: Callee, variables: Iterable[str]
) -> tuple[list[Argument], list[e.Setting]]:
    """Tell a term's values from its options, which are written ``reach 2`` or ``reach=2``."""
    options = {*parameters_of(callee), *STYLE.keys() - NEWER} - set(required_of(callee))
    sentences = [name in sentences_of(callee) for name in required_of(callee)]
    positional: list[Argument] = []
    keywords: list[e.Setting] = []
    items = list(term.items)
    while items:
        item = items.pop(0)
        if isinstance(item, e.Setting):
            keywords.append(item)
            continue
        is_sentence = any(sentences[len(positional) : len(positional) + 1])
        if isinstance(item, e.Name) and items and isinstance(items[0], e.Value) and not is_sentence:
            enough = len(positional) >= len(required_of(callee))
            if item.text not in variables or (item.text in options and enough):
                keywords.append(e.Setting(item, items[0]))
                del items[0]
                continue
        positional.append(item)
    return positional, keywords


def arguments(term: e.Term, callee: Callee, variables: Iterable[str]) -> dict[str, Argument]:
    """What a term gives for each parameter."""
    positional, keywords = split_items(term, callee, variables)
    given = dict(zip(parameters_of(callee), positional, strict=False))
    return given | {k.key.text: k.value for k in keywords if not isinstance(k.value, e.Size)}


class Library:
    """The kinds in scope. The user's shadow the built-in kinds and words."""

    def __init__(self, definitions: Iterable[e.Definition], prelude: "Library | None") -> None:
        self.builtin = prelude is None
        self.own = {d.name.text: Kind(d, self) for d in definitions}
        self.inherited: dict[str, Kind] = prelude.own if prelude else {}
        self.kinds = self.inherited | self.own

    def find(self, name: str) -> Callee | None:
        plain = name.removeprefix(BUILTIN)
        kind = (self.kinds if plain == name else self.inherited).get(plain)
        return kind or (plain if plain in WORDS else None)

    @cached_property
    def options(self) -> set[str]:
        """Parameters with a default, which a layer or sentence may set for all its kinds."""
        kinds = [*self.inherited.values(), *self.own.values()]
        return {p for kind in kinds for p in kind.parameters if p not in kind.required}

    @cached_property
    def settings(self) -> Values:
        """The types of the built-in settings that no option hides."""
        return {key: kind for key, kind in TYPES.items() if key not in self.options & {*NEWER}}

    @cached_property
    def first_names(self) -> set[str]:
        """What the first release gave a meaning. It keeps that in a layer that has the name too."""
        return {*recognised().own, *(name for name, info in WORDS.items() if not info.newer)}

    def stored(self, layers: Iterable[Layer], *, idle: bool = True) -> tuple[e.Definition, ...]:
        """What a Graph of these layers holds: the user's kinds, and the built-in ones in use.

        Without ``idle``, the user's too are only those in use.
        """
        kinds = [kind for _, kind in sorted(self.own.items()) if idle]
        detectors = [d for layer in layers for d in layer.detectors]
        called = {d.call.kind for d in detectors if d.call}
        parts = (part for d in detectors if not d.node.is_simple for part in written(d.node))
        called |= {part.call.kind for part in parts if isinstance(part, Use)}
        waiting = [*map(self.find, sorted(called)), *kinds]
        for kind in waiting:
            if isinstance(kind, Kind) and not is_recognised(kind):
                if kind not in kinds:
                    kinds.append(kind)
                used = (kind.library.find(t.name.text) for t in kind.terms)
                waiting += [each for each in used if each not in waiting]
        return tuple(replace(kind.definition, builtin=kind.library.builtin) for kind in kinds)


@cache
def recognised() -> Library:
    """The kinds that are told from a node, however it was written."""
    return Library(DEFINITIONS, None)


def is_recognised(kind: Kind) -> bool:
    return kind.library.builtin and kind.name in recognised().own


@lru_cache(maxsize=64)
def library_of(definitions: tuple[e.Definition, ...]) -> Library:
    """The kinds that a Graph knows."""
    first = (kind.definition for kind in recognised().own.values())
    prelude = Library([*(d for d in definitions if d.builtin), *first], None)
    return Library((d for d in definitions if not d.builtin), prelude)
