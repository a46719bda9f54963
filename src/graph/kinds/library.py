"""Kinds: sentences with parameters, from the prelude and from the user's ``define`` lines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

from ...compiler.syntax import statements as s
from ...compiler.syntax.lexing import join, lex, quote, split_lines
from ...compiler.syntax.parse import parse, parse_value
from ..diagnostics import Mistake, Source
from ..frozen import Frozen
from ..settings import STYLE
from ..words import PERIODS, WORDS, Domain
from .values import Variables, evaluate, show

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class Call(Frozen):
    """One use of a kind. It holds only the options that change the result."""

    kind: str
    arguments: tuple[float, ...] = ()
    parameters: tuple[tuple[str, float], ...] = ()
    style: tuple[tuple[str, int | float | str], ...] = ()


@dataclass(frozen=True, eq=False)
class Kind:
    definition: s.Define
    library: "Library"
    """Where its body looks up names: the prelude never sees the user's."""

    @property
    def name(self) -> str:
        return self.definition.name.text

    @cached_property
    def parameters(self) -> list[str]:
        return [parameter.name.text for parameter in self.definition.parameters]

    @cached_property
    def required(self) -> list[str]:
        return [p.name.text for p in self.definition.parameters if p.default is None]

    @cached_property
    def domains(self) -> dict[str, Domain]:
        """What each parameter is, told from its use: ``edge a+90`` makes ``a`` an orientation."""
        found: dict[str, Domain] = {}
        for term in s.terms(self.definition.body):
            callee = self.library.find(term.name.text)
            if callee is None:
                continue
            positional, keywords = split_items(term, callee, self.parameters)
            given = dict(zip(parameters_of(callee), positional, strict=False))
            given |= {k.key.text: k.value for k in keywords if not isinstance(k.value, s.Size)}
            for parameter, domain in domains_of(callee).items():
                value = given.get(parameter)
                if value is not None and not isinstance(value, s.All):
                    own = next((n.text for n in s.names(value) if n.text in self.parameters), "")
                    if own and found.get(own) != "direction":
                        found[own] = domain
        return found

    def wording(self, variables: Variables) -> str | None:
        """Its ``says`` text with the braces filled in."""
        says = self.definition.says
        if says is None:
            return None

        def fill(match: re.Match[str]) -> str:
            value = parse_value(match[1], says.span)
            try:
                number = evaluate(value, variables)
            except Mistake:
                reason = f"`{match[0]}` is not made of the parameters of `{self.name}`"
                raise Mistake(says.span, reason) from None
            domain = self.domains.get(next((name.text for name in s.names(value)), ""))
            if domain in PERIODS:
                number = round(number, 3) % PERIODS[domain]
            return show(round(number, 2))

        return re.sub(r"(?<![\d.])1 cells\b", "1 cell", _PLACEHOLDER.sub(fill, says.text))


Callee = Kind | str
"""A kind, or the name of a first word."""


def parameters_of(callee: Callee) -> list[str]:
    return callee.parameters if isinstance(callee, Kind) else list(domains_of(callee))


def required_of(callee: Callee) -> list[str]:
    return callee.required if isinstance(callee, Kind) else parameters_of(callee)


def domains_of(callee: Callee) -> Mapping[str, Domain]:
    if isinstance(callee, Kind):
        return callee.domains
    domain = WORDS[callee].domain
    return {} if domain is None else {"level" if domain == "level" else "angle": domain}


def split_items(
    term: s.Term, callee: Callee, variables: Iterable[str]
) -> tuple[list[s.Value | s.All], list[s.Setting]]:
    """Tell a term's values from its options, which are written ``reach 2`` or ``reach=2``."""
    options = {*parameters_of(callee), *STYLE} - set(required_of(callee))
    positional: list[s.Value | s.All] = []
    keywords: list[s.Setting] = []
    items = list(term.items)
    while items:
        item = items.pop(0)
        if isinstance(item, s.Setting):
            keywords.append(item)
            continue
        if isinstance(item, s.Name) and items and not isinstance(items[0], s.Setting | s.All):
            enough = len(positional) >= len(required_of(callee))
            if item.text not in variables or (item.text in options and enough):
                keywords.append(s.Setting(item, items[0]))
                del items[0]
                continue
        positional.append(item)
    return positional, keywords


class Library:
    """The kinds in scope. The user's shadow the built-in kinds and words."""

    def __init__(self, definitions: Iterable[s.Define], *, builtin: bool = False) -> None:
        self.builtin = builtin
        self.own = {d.name.text: Kind(d, self) for d in definitions}
        self.inherited: dict[str, Kind] = {} if builtin else prelude().own
        self.kinds = self.inherited | self.own

    def find(self, name: str) -> Callee | None:
        plain = name.removeprefix(s.BUILTIN)
        kind = (self.kinds if plain == name else self.inherited).get(plain)
        return kind or (plain if plain in WORDS else None)

    @cached_property
    def options(self) -> set[str]:
        """Parameters with a default, which a layer or sentence may set for all its kinds."""
        kinds = [*self.inherited.values(), *self.own.values()]
        return {p for kind in kinds for p in kind.parameters if p not in kind.required}


@cache
def prelude() -> Library:
    text = files("sightword.grammar").joinpath("prelude.sight").read_text(encoding="utf-8")
    statements, _ = parse(Source("prelude.sight", split_lines(text)))
    return Library((d for d in statements if isinstance(d, s.Define)), builtin=True)


def definition_text(definition: s.Define, source: Source) -> str:
    """A definition as a Graph stores it."""
    tokens = lex(source.lines[definition.span.line - 1], definition.span.line).tokens
    text = join(tokens[:-2] if tokens[-1].type == "STRING" else tokens)
    return f"{text}\n  says {quote(definition.says.text)}" if definition.says else text
