"""A sentence as written to the node that it means: kinds unfolded, shifts pushed to the words."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import assert_never

from pydantic import ValidationError

from ...wording import listing, suggest
from .. import limits, nodes, settings
from ..diagnostics import Consequence, Fatal, Mistake, Span
from ..nodes import Node
from ..settings import STYLE
from ..words import PERIODS, WORDS, choices, displacement, snap
from . import expression as e
from .binding import Scope, applied, bind, bound_word, stray
from .library import Callee, Kind, domains_of, parameters_of, required_of, split_items
from .values import evaluate


@dataclass(frozen=True)
class Use:
    """A kind as it was used: enough to use it again."""

    kind: Kind
    scope: Scope


class Expander:
    """Unfolds the sentences of one layer."""

    def __init__(
        self,
        below: Collection[str] = (),
        later: Mapping[str, str] | None = None,
        broken: Collection[str] = (),
    ) -> None:
        self.below = below
        """Named sentences that may be read."""
        self.later = later or {}
        """Named sentences that may not, each with its layer."""
        self.broken = broken
        self.spent = 0
        self.use: Use | None = None
        """The kind that the last sentence consists of, if it is nothing else."""
        self._terms = 0
        self._place = Span()
        self._ignored: Collection[e.Setting] = ()
        self._read: set[str] = set()
        self._slots: dict[tuple[Span, str], list[float]] = {}
        self._picks: dict[tuple[Span, str], float] = {}

    def sentences(
        self, body: e.Expression, scope: Scope, ignored: Collection[e.Setting] = ()
    ) -> Iterator[Node]:
        """The node of a sentence, or one for each distinct way to fill in its ``all``.

        ``ignored`` are settings at its end that the caller has dealt with.
        """
        self._ignored, self._slots, self._picks = ignored, {}, {}
        first = self._whole(body, scope)
        if not self._slots:
            yield first
            return
        count = math.prod(map(len, self._slots.values()))
        if count > limits.DETECTORS:
            reason = f"`all` makes {count:,} sentences here; the limit is {limits.DETECTORS:,}"
            raise Mistake(body.span, reason)
        seen = set()
        for picks in itertools.product(*self._slots.values()):
            self._picks = dict(zip(self._slots, picks, strict=True))
            node = self._whole(body, scope)
            if node not in seen and not _repeats_a_term(node):
                seen.add(node)
                yield node

    def instance(self, kind: Kind, arguments: Iterable[float], scope: Scope) -> tuple[Node, Scope]:
        """A kind with its required parameters given, and the scope of its body."""
        self._terms, self._place = 0, kind.definition.name.span
        given = {p: e.Number(a, self._place) for p, a in zip(kind.required, arguments, strict=True)}
        inner = self._enter(kind, given, scope)
        return self._group(kind.definition.body, inner), inner

    def _whole(self, body: e.Expression, scope: Scope) -> Node:
        self._terms, self._place, self.use = 0, body.span, None
        node = self._group(body, scope)
        inner: e.Term | e.Expression = body
        while isinstance(inner, e.Operand) and not inner.moves:
            inner = inner.base
        if not isinstance(inner, e.Term):
            self.use = None
        return node

    def _group(self, expression: e.Expression, scope: Scope) -> Node:
        """A sentence or parenthesis, for all of which the settings at its end hold."""
        last = e.last_operand(expression)
        own = self._own(last, scope)
        shared = [t for t in last.settings if t not in own and t not in self._ignored]
        before, self._read = self._read, set()
        node = self._expression(expression, applied(shared, scope), last)
        self._check_read(shared, "this sentence")
        self._read |= before
        return node

    def _own(self, operand: e.Operand, scope: Scope) -> list[e.Setting]:
        """Settings after a term that can only be meant for that term."""
        if not isinstance(operand.base, e.Term):
            return []
        callee = scope.library.find(operand.base.name.text)
        if callee is None:
            return []
        keys = {*required_of(callee), *(p for p in parameters_of(callee) if p in settings.TYPES)}
        keys |= {k.key.text for k in split_items(operand.base, callee, scope.variables)[1]}
        return [setting for setting in operand.settings if setting.key.text in keys]

    def _check_read(self, given: Iterable[e.Setting], owner: str) -> None:
        for key in (setting.key for setting in given):
            if key.text not in STYLE and key.text not in self._read:
                others = listing([f"`{name}`" for name in sorted(self._read)], "and")
                hint = f"it has {others}" if others else ""
                raise Mistake(key.span, f"{owner} has no parameter `{key.text}`", hint)

    def _expression(self, expression: e.Expression, scope: Scope, last: e.Operand) -> Node:
        if isinstance(expression, e.Operand):
            given = self._own(last, scope) if expression is last else expression.settings
            return self._operand(expression, list(given), scope)
        parts = [self._expression(part, scope, last) for part in expression.parts]
        try:
            match expression.operator:
                case "and":
                    return nodes.all_of(parts, scope.style["and"])
                case "or":
                    return nodes.any_of(parts)
                case "unless":
                    k = scope.style["k"]
                    return reduce(lambda term, veto: nodes.Unless(term=term, veto=veto, k=k), parts)
        except ValidationError as error:
            raise Mistake(self._place, str(error.errors()[0]["ctx"]["error"])) from None
        assert_never(expression.operator)

    def _operand(self, operand: e.Operand, given: list[e.Setting], scope: Scope) -> Node:
        for move in operand.moves:
            values = [evaluate(value, scope.variables) for value in move.values]
            dx, dy = [*values, 1.0][:2]
            dx, dy = (dx, dy) if move.kind == "at" else displacement(move.kind, dx, dy)
            scope = replace(scope, offset=(scope.offset[0] + dx, scope.offset[1] + dy))
            if max(map(abs, scope.offset)) > limits.OFFSET:
                place = self._place if scope.depth else move.span
                raise Mistake(place, f"an offset may be at most {limits.OFFSET:,} cells")
        before, self._read = self._read, set()
        if isinstance(operand.base, e.Term):
            node = self._term(operand.base, given, scope)
        else:
            if scope.depth >= 2 * limits.NESTING:
                raise Mistake(self._place, f"a sentence may nest at most {limits.NESTING} deep")
            inner = replace(scope, depth=scope.depth + bool(scope.depth))
            node = self._group(operand.base, applied(given, inner))
            self._check_read(given, "this parenthesis")
        self._read |= before
        return node

    def _term(self, term: e.Term, given: list[e.Setting], scope: Scope) -> Node:
        name = term.name
        self._count()
        if name.text in self.below and not scope.library.builtin:
            if term.items:
                reason = f"`{name.text}` is a named sentence, so it takes no values"
                raise Mistake(name.span, reason, "use `define` for a sentence with parameters")
            applied(given, scope)
            return nodes.shifted(nodes.Ref(name=name.text), *scope.offset)
        callee = scope.library.find(name.text)
        if name.text in self.broken and not scope.library.builtin:
            raise Consequence
        if callee is None:
            raise self._unknown(name, scope)
        positional, keywords = split_items(term, callee, scope.variables)
        keywords += given
        options = [k for k in keywords if k.key.text not in parameters_of(callee)]
        for key in (option.key for option in options):
            if key.text not in {*settings.TYPES, *scope.library.options}:
                raise stray(key, name, callee, scope)
        scope = applied(options, scope)
        bound = bind(name, callee, positional, keywords, scope, self.below, self._pick)
        if isinstance(callee, str):
            node = nodes.shifted(bound_word(callee, bound, scope), *scope.offset)
        else:
            inner = self._enter(callee, bound, scope)
            node = self._group(callee.definition.body, inner)
            self.use = Use(callee, inner) if scope.depth == 0 else self.use
        self._check_read(options, f"`{name.text}`")
        return node

    def _count(self) -> None:
        self._terms += 1
        self.spent += 1
        if self._terms > 2 * limits.TERMS_IN_SENTENCE:
            reason = f"a sentence may have at most {limits.TERMS_IN_SENTENCE:,} terms"
            raise Mistake(self._place, reason, "its definitions multiply when they are unfolded")
        if self.spent > limits.TERMS_IN_SPEC:
            reason = f"the spec unfolds to more than {limits.TERMS_IN_SPEC:,} terms, the limit"
            raise Fatal(self._place, reason)

    def _unknown(self, name: e.Name, scope: Scope) -> Mistake:
        if name.text in self.later:
            reason = f"`{name.text}` is in layer `{self.later[name.text]}`, which is not below this"
            hint = (
                "a sentence reads names from the layers below; move it under a later `layer` line"
            )
            return Mistake(self._place if scope.depth else name.span, reason, hint)
        if name.text in settings.TYPES or name.text in scope.library.options:
            return Mistake(name.span, f"`{name.text}` is a setting", f"write `{name.text}=…`")
        known = [*WORDS, *scope.library.kinds, *self.below, "layer", "head", "define"]
        hint = "write `a unless b`" if name.text == "not" else suggest(name.text, known)
        return Mistake(name.span, f"there is no word, kind or sentence `{name.text}`", hint)

    def _pick(self, item: e.All, parameter: str, callee: Callee, scope: Scope) -> float:
        domain = domains_of(callee).get(parameter)
        if scope.depth:
            hint = "give the definition a parameter, and write `all` where it is used"
            raise Mistake(item.span, "`all` cannot stand in a definition", hint)
        if domain is None:
            raise Mistake(item.span, f"`{parameter}` is a plain number, so `all` cannot list it")
        slot = item.span, parameter
        self._slots[slot] = choices(domain, scope.style["orientations"])
        return self._picks.get(slot, 0.0)

    def _enter(self, kind: Kind, given: dict[str, e.Number], scope: Scope) -> Scope:
        if scope.depth >= limits.NESTING:
            raise Mistake(self._place, f"definitions may nest at most {limits.NESTING} deep")
        bound: dict[str, e.Number] = {}
        passed = {p: given[p].value for p in given if p not in kind.required}
        inner = replace(
            scope,
            library=kind.library,
            parameters={**scope.parameters, **passed},
            bound=bound,
            depth=scope.depth + 1,
        )
        for parameter in kind.definition.parameters:
            name, default = parameter.name.text, parameter.default
            if name in given:
                value, place = given[name].value, given[name].span
            elif name in scope.parameters or default is None:
                value, place = scope.parameters[name], self._place
            else:
                value, place = evaluate(default, inner.variables), self._place
            domain = kind.domains.get(name)
            if domain in PERIODS:
                exact = snap(value, domain, scope.style["orientations"])
                value = value % PERIODS[domain] if exact is None else exact
            bound[name] = e.Number(value, place)
            if default is not None:
                self._read.add(name)
        return inner


def _repeats_a_term(node: Node) -> bool:
    ands = (part for part in nodes.walk(node) if isinstance(part, nodes.And))
    return any(len(set(part.terms)) < len(part.terms) for part in ands)
