"""A sentence as written to the node that it means: kinds unfolded, shifts pushed to the words."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, assert_never

from pydantic import ValidationError

from .. import limits, nodes, settings, trees
from ..diagnostics import Consequence, Fatal, Mistake, Span
from ..nodes import Node
from ..words import choices
from . import expression as e
from . import forms
from .binding import Scope, applied, bind, bound_word, stray
from .effects import Effects
from .library import (
    Argument,
    Callee,
    Kind,
    domains_of,
    parameters_of,
    required_of,
    sentences_of,
    split_items,
)
from .unknown import lacking_values, outranked, unknown_name
from .uses import entered, keeps_name, named_use

_OLDER = settings.TYPES.keys() - settings.NEWER


@dataclass(frozen=True)
class Entered:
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
        self.outranked: Collection[str] = ()
        """Names of this layer that a built-in of the first release comes before."""
        self.spent = 0
        self.effects = Effects()
        self.use: Entered | None = None
        """The kind that the last sentence consists of, if it is nothing else."""
        self._terms = 0
        self._place = Span()
        self._ignored: Collection[e.Setting] = ()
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

    def instance(
        self, kind: Kind, arguments: Iterable[float | Node], scope: Scope, *, named: bool = False
    ) -> tuple[Node, Scope]:
        """A kind with its required parameters given, and the scope of its body."""
        self._terms, self._place = 0, kind.definition.name.span
        given = dict(zip(kind.required, arguments, strict=True))
        numbers = {p: e.Number(a, self._place) for p, a in given.items() if isinstance(a, float)}
        sentences = {p: a for p, a in given.items() if not isinstance(a, float)}
        with self._located():
            return self._kind(kind, numbers, sentences, scope, named)

    @contextmanager
    def _located(self) -> Iterator[None]:
        """A node that refuses its parts is a mistake in the sentence."""
        try:
            yield
        except ValidationError as error:
            first = error.errors()[0]
            reason = first.get("ctx", {}).get("error")
            usual = f"an offset or slack may be at most {limits.OFFSET:,} cells"
            raise Mistake(self._place, str(reason or usual)) from None

    def _whole(self, body: e.Expression, scope: Scope) -> Node:
        self._terms, self._place, self.use = 0, body.span, None
        with self._located():
            node = self._group(body, scope, self._ignored)
        inner: e.Term | e.Some | e.Expression = body
        while isinstance(inner, e.Operand) and not inner.moves:
            inner = inner.base
        if not isinstance(inner, e.Term):
            self.use = None
        return node

    def _group(
        self, expression: e.Expression, scope: Scope, ignored: Collection[e.Setting] = ()
    ) -> Node:
        """A sentence or parenthesis, for all of which the settings at its end hold."""
        last = e.last_operand(expression)
        own = self._own(last, scope)
        shared = [t for t in last.settings if t not in own and t not in ignored]
        with self.effects.apart():
            node = self._expression(expression, applied(shared, scope), last)
            self.effects.check(shared, "this sentence", scope)
        return node

    def _own(self, operand: e.Operand, scope: Scope) -> list[e.Setting]:
        """Settings after a term that can only be meant for that term."""
        base = operand.base
        if not (isinstance(base, e.Term) and operand.settings):
            return []
        callee = scope.library.find(name := base.name.text)
        if callee is None or name in scope.sentences or name in self.broken:
            return []
        keys = {*required_of(callee), *(p for p in parameters_of(callee) if p in _OLDER)}
        keys |= {k.key.text for k in split_items(base, callee, scope.variables)[1]}
        return [setting for setting in operand.settings if setting.key.text in keys]

    def _expression(self, expression: e.Expression, scope: Scope, last: e.Operand) -> Node:
        if isinstance(expression, e.Operand):
            given = self._own(last, scope) if expression is last else expression.settings
            with self.effects.apart():
                return self._moved(expression, len(expression.moves), list(given), scope)
        parts = [self._expression(part, scope, last) for part in expression.parts]
        match expression.operator:
            case "and":
                self.effects.settings.add("and")
                return trees.all_of(parts, scope.style["and"])
            case "or":
                return trees.any_of(parts)
            case "unless":
                self.effects.settings.add("k")
                k = scope.style["k"]
                return reduce(lambda term, veto: nodes.Unless(term=term, veto=veto, k=k), parts)
        assert_never(expression.operator)

    def _moved(self, operand: e.Operand, count: int, given: list[e.Setting], scope: Scope) -> Node:
        """An operand under its first so many moves. Offsets add up on their way to the terms."""
        moves = operand.moves[:count]
        if "step" in (name.text for m in moves for value in m.values for name in e.names(value)):
            self.effects.settings.add("orientations")
        while count and moves[count - 1].kind in e.OFFSETS:
            count -= 1
        for move in moves[count:]:
            dx, dy = forms.offset_of(move, scope)
            scope = replace(scope, offset=(scope.offset[0] + dx, scope.offset[1] + dy))
            if max(map(abs, scope.offset)) > limits.OFFSET:
                place = self._place if scope.depth else move.span
                raise Mistake(place, f"an offset may be at most {limits.OFFSET:,} cells")
        if not count:
            return self._base(operand.base, given, scope)
        move, inner = moves[count - 1], self._deeper(_inside_form(scope), 1)
        if move.source:
            source = self._expression(move.source, inner, move.source)
            with self.effects.apart():
                node = self._moved(operand, count - 1, given, replace(inner, source=source))
                if "of" not in self.effects.settings:
                    hint = "`of` follows a word, or a kind made of words, as in `edge 0 of rough`"
                    raise Mistake(move.span, "there is no word here to measure on a map", hint)
                self.effects.settings.remove("of")
        else:
            turning = [each for each in given if each.key.text == "orientations"]
            turns = {"orientations"} if move.kind in ("any", "strongest", "weakest") else set()
            self.effects.settings |= turns
            node = self._moved(operand, count - 1, given, inner)
            self.effects.settings |= set() if turning else turns
            node = forms.wrapped(node, move, applied(turning, scope))
        return trees.shift(node, *scope.offset)

    def _deeper(self, scope: Scope, levels: int) -> Scope:
        if scope.nesting + scope.depth >= 2 * limits.NESTING:
            raise Mistake(self._place, f"a sentence may nest at most {limits.NESTING} deep")
        return replace(scope, nesting=scope.nesting + levels)

    def _base(
        self, base: e.Term | e.Some | e.Expression, given: list[e.Setting], scope: Scope
    ) -> Node:
        if isinstance(base, e.Term):
            return self._term(base, given, scope)
        inner = applied(given, self._deeper(scope, 1))
        if isinstance(base, e.Some):
            count = forms.count_of(base, scope)
            node = trees.some_of(count, [self._group(part, inner) for part in base.among])
        else:
            node = self._group(base, inner)
        self.effects.check(given, "this parenthesis", scope)
        return node

    def _term(self, term: e.Term, given: list[e.Setting], scope: Scope) -> Node:
        name = term.name
        self._count()
        if name.text in scope.sentences or (name.text in self.below and not scope.library.builtin):
            if term.items:
                reason = f"`{name.text}` is a named sentence, so it takes no values"
                raise Mistake(name.span, reason, "use `define` for a sentence with parameters")
            applied(given, scope)
            builtin = [each for each in given if each.key.text in scope.library.settings]
            self.effects.check(builtin, f"`{name.text}`", scope)
            node = scope.sentences.get(name.text) or nodes.Ref(name=name.text)
            return trees.shift(node, *scope.offset)
        callee = scope.library.find(name.text)
        if name.text in self.broken and not scope.library.builtin:
            raise Consequence
        if callee is None:
            raise unknown_name(name, scope, self.below, self.later, self._place)
        if name.text in self.outranked and not scope.library.builtin:
            self.effects.idle[name.span] = outranked(name)
        positional, keywords = split_items(term, callee, scope.variables)
        keywords += given
        sentences = self._sentences(callee, positional, keywords, scope)
        options = [k for k in keywords if k.key.text not in parameters_of(callee)]
        for key in (option.key for option in options):
            if key.text not in {*settings.TYPES, *scope.library.options}:
                raise stray(key, name, callee, scope)
        outer, scope = scope, applied(options, scope)
        bound = bind(name, callee, positional, keywords, scope, self.below, self._pick, sentences)
        if isinstance(callee, str):
            node = word = bound_word(callee, bound, scope)
            self.effects.settings |= word.style.keys()
            if scope.source and word.style:
                self.effects.settings.add("of")
                node = nodes.Of(word=word, source=scope.source)
            node = trees.shift(node, *scope.offset)
        else:
            named = keeps_name(callee, sentences, scope)
            try:
                node, inner = self._kind(callee, bound, sentences, scope, named)
            except Mistake as mistake:  # The inside of a built-in kind is on none of the lines.
                mistake.span = mistake.span if mistake.span.line else name.span
                raise
            if scope.depth == 0:
                self.use = None if named else Entered(callee, inner)
        self.effects.check(options, f"`{name.text}`", outer)
        return node

    def _sentences(
        self, callee: Callee, positional: list[Argument], keywords: list[e.Setting], scope: Scope
    ) -> dict[str, Node]:
        """The sentences that a term gives, which are taken out of the two lists."""
        found: dict[str, Node] = {}
        if not sentences_of(callee):
            return found
        inner = self._deeper(replace(_inside_form(scope), source=None), 1)
        pairs: list[tuple[str, Any, Any]] = [(k.key.text, k.value, k) for k in keywords]
        pairs += zip(parameters_of(callee), positional, positional, strict=False)
        for parameter, value, item in pairs:
            is_name = isinstance(value, e.Name) and value.text not in scope.variables
            if parameter in sentences_of(callee) and (is_name or isinstance(value, e.Operand)):
                if is_name and (wanted := lacking_values(value, scope, self.below)):
                    raise wanted
                body = e.Operand(e.Term(value), span=value.span) if is_name else value
                found[parameter] = self._group(body, inner)
                (keywords if isinstance(item, e.Setting) else positional).remove(item)
        return found

    def _kind(
        self,
        kind: Kind,
        numbers: dict[str, e.Number],
        sentences: dict[str, Node],
        scope: Scope,
        named: bool,
    ) -> tuple[Node, Scope]:
        """One use of a kind, unfolded or under its name, and the scope of its body."""
        with self.effects.apart():
            start = replace(scope, offset=(0.0, 0.0), naming=False) if named else scope
            inner = entered(kind, numbers, sentences, start, self.effects, self._place)
            node = self._group(kind.definition.body, inner, kind.closing.values())
            self.effects.settings.add("orientations")  # Through `step`, any kind may.
            if named:
                node = trees.shift(named_use(kind, node, inner, self.effects), *scope.offset)
        return node, inner

    def _count(self) -> None:
        self._terms += 1
        self.spent += 1
        if self._terms > 2 * limits.TERMS_IN_SENTENCE:
            reason = f"a sentence may have at most {limits.TERMS_IN_SENTENCE:,} terms"
            raise Mistake(self._place, reason, "its definitions multiply when they are unfolded")
        if self.spent > limits.TERMS_IN_SPEC:
            reason = f"the spec unfolds to more than {limits.TERMS_IN_SPEC:,} terms, the limit"
            raise Fatal(self._place, reason)

    def _pick(self, item: e.All, parameter: str, callee: Callee, scope: Scope) -> float:
        domain = domains_of(callee).get(parameter)
        if scope.depth:
            hint = "give the definition a parameter, and write `all` where it is used"
            raise Mistake(item.span, "`all` cannot stand in a definition", hint)
        if domain is None:
            raise Mistake(item.span, f"`{parameter}` is a plain number, so `all` cannot list it")
        if domain == "channel":
            hint = "write a line for each, from `channel 0`"
            raise Mistake(item.span, "`all` cannot list a picture's channels", hint)
        slot = item.span, parameter
        self._slots[slot] = choices(domain, scope.style["orientations"])
        return self._picks.get(slot, 0.0)


def _inside_form(scope: Scope) -> Scope:
    """No offset passes into a form, and the kinds there keep their names."""
    return replace(scope, offset=(0.0, 0.0), naming=scope.naming is not False)


def _repeats_a_term(node: Node) -> bool:
    ands = (part for part in trees.written(node) if isinstance(part, nodes.And))
    return any(len(set(part.terms)) < len(part.terms) for part in ands)
