"""A sentence as written to the node that it means: kinds unfolded, shifts pushed to the words."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from . import limits, nodes, settings
from . import syntax as s
from .diagnostics import Consequence, Fatal, Mistake, Span, listing, suggest
from .kinds import Callee, Kind, Library, domains_of, parameters_of, required_of, split_items
from .nodes import Node
from .settings import STYLE, Chosen, Values
from .values import Variables, displacement, evaluate, show
from .words import PERIODS, WORDS, choices, snap


@dataclass(frozen=True)
class Scope:
    """What holds at one point of a sentence."""

    library: Library
    style: Values
    parameters: Mapping[str, float] = field(default_factory=dict)
    """Options, such as ``reach``, for every kind that has them."""
    bound: Variables = field(default_factory=dict)
    offset: tuple[float, float] = (0.0, 0.0)
    depth: int = 0

    @property
    def variables(self) -> Variables:
        return {"step": s.Number(180 / self.style["orientations"], Span()), **self.bound}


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
        *,
        trial: bool = False,
    ) -> None:
        self.below = below
        """Named sentences that may be read."""
        self.later = later or {}
        """Named sentences that may not, each with its layer."""
        self.broken = broken
        self.trial = trial
        """Checking a definition without real arguments: any angle passes."""
        self.spent = 0
        self.use: Use | None = None
        """The kind that the last sentence consists of, if it is nothing else."""
        self._terms = 0
        self._place = Span()
        self._ignored: Collection[s.Setting] = ()
        self._read: set[str] = set()
        self._slots: dict[tuple[Span, str], list[float]] = {}
        self._picks: dict[tuple[Span, str], float] = {}

    def sentences(
        self, body: s.Expression, scope: Scope, ignored: Collection[s.Setting] = ()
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
        given = {p: s.Number(a, self._place) for p, a in zip(kind.required, arguments, strict=True)}
        inner = self._enter(kind, given, scope)
        return self._group(kind.definition.body, inner), inner

    def _whole(self, body: s.Expression, scope: Scope) -> Node:
        self._terms, self._place, self.use = 0, body.span, None
        node = self._group(body, scope)
        inner: s.Term | s.Expression = body
        while isinstance(inner, s.Operand) and not inner.moves:
            inner = inner.base
        if not isinstance(inner, s.Term):
            self.use = None
        return node

    def _group(self, expression: s.Expression, scope: Scope) -> Node:
        """A sentence or parenthesis, for all of which the settings at its end hold."""
        last = s.last_operand(expression)
        own = self._own(last, scope)
        shared = [t for t in last.settings if t not in own and t not in self._ignored]
        before, self._read = self._read, set()
        node = self._expression(expression, self._apply(shared, scope), last)
        self._check_read(shared, "this sentence")
        self._read |= before
        return node

    def _own(self, operand: s.Operand, scope: Scope) -> list[s.Setting]:
        """Settings after a term that can only be meant for that term."""
        if not isinstance(operand.base, s.Term):
            return []
        callee = scope.library.find(operand.base.name.text)
        if callee is None:
            return []
        keys = {*required_of(callee), *(p for p in parameters_of(callee) if p in settings.TYPES)}
        keys |= {k.key.text for k in split_items(operand.base, callee, scope.variables)[1]}
        return [setting for setting in operand.settings if setting.key.text in keys]

    def _apply(self, given: Collection[s.Setting], scope: Scope) -> Scope:
        if not given:
            return scope
        style, parameters = Chosen(), Chosen()
        for setting in given:
            key = setting.key
            if key.text in STYLE:
                if not (self.trial and _depends_on(setting, scope)):
                    kind = settings.TYPES[key.text]
                    style.put(key, settings.read(setting, kind, scope.variables))
            elif key.text in settings.LAYER:
                hint = "put it on the `layer` line, or on a line of its own"
                raise Mistake(key.span, f"`{key.text}` holds for a whole layer", hint)
            elif key.text in settings.POOLING:
                hint = f"write `{key.text}=…` at the end of the sentence's line"
                raise Mistake(key.span, f"`{key.text}` holds for a whole sentence", hint)
            elif key.text in scope.library.options:
                parameters.put(key, settings.read(setting, float, scope.variables))
            else:
                raise settings.unknown(key, [*settings.TYPES, *scope.library.options])
        return replace(
            scope, style={**scope.style, **style}, parameters={**scope.parameters, **parameters}
        )

    def _check_read(self, given: Iterable[s.Setting], owner: str) -> None:
        for key, _ in given:
            if key.text not in STYLE and key.text not in self._read:
                others = listing([f"`{name}`" for name in sorted(self._read)], "and")
                hint = f"it has {others}" if others else ""
                raise Mistake(key.span, f"{owner} has no parameter `{key.text}`", hint)

    def _expression(self, expression: s.Expression, scope: Scope, last: s.Operand) -> Node:
        if isinstance(expression, s.Operand):
            given = self._own(last, scope) if expression is last else expression.settings
            return self._operand(expression, list(given), scope)
        parts = [self._expression(part, scope, last) for part in expression.parts]
        try:
            if expression.operator == "and":
                return nodes.all_of(parts, scope.style["and"])
            if expression.operator == "or":
                return nodes.any_of(parts)
            node = parts[0]
            for veto in parts[1:]:
                node = nodes.Unless(term=node, veto=veto, k=scope.style["k"])
        except ValidationError as error:
            raise Mistake(self._place, str(error.errors()[0]["ctx"]["error"])) from None
        return node

    def _operand(self, operand: s.Operand, given: list[s.Setting], scope: Scope) -> Node:
        for move in operand.moves:
            values = [evaluate(value, scope.variables) for value in move.values]
            dx, dy = values if move.kind == "at" else displacement(move.kind, *[*values, 1.0][:2])
            scope = replace(scope, offset=(scope.offset[0] + dx, scope.offset[1] + dy))
            if max(map(abs, scope.offset)) > limits.OFFSET:
                place = self._place if scope.depth else move.span
                raise Mistake(place, f"an offset may be at most {limits.OFFSET:,} cells")
        before, self._read = self._read, set()
        if isinstance(operand.base, s.Term):
            node = self._term(operand.base, given, scope)
        else:
            if scope.depth >= 2 * limits.NESTING:
                raise Mistake(self._place, f"a sentence may nest at most {limits.NESTING} deep")
            inner = replace(scope, depth=scope.depth + bool(scope.depth))
            node = self._group(operand.base, self._apply(given, inner))
            self._check_read(given, "this parenthesis")
        self._read |= before
        return node

    def _term(self, term: s.Term, given: list[s.Setting], scope: Scope) -> Node:
        name = term.name
        self._count()
        if name.text in self.below and not scope.library.builtin:
            if term.items:
                reason = f"`{name.text}` is a named sentence, so it takes no values"
                raise Mistake(name.span, reason, "use `define` for a sentence with parameters")
            self._apply(given, scope)
            return nodes.shifted(nodes.Ref(name=name.text), *scope.offset)
        callee = scope.library.find(name.text)
        if name.text in self.broken and not scope.library.builtin:
            raise Consequence
        if callee is None:
            raise self._unknown(name, scope)
        positional, keywords = split_items(term, callee, scope.variables)
        keywords += given
        options = [k for k in keywords if k.key.text not in parameters_of(callee)]
        for key, _ in options:
            if key.text not in {*settings.TYPES, *scope.library.options}:
                raise _stray(key, name, callee, scope)
        scope = self._apply(options, scope)
        bound = self._bind(name, callee, positional, keywords, scope)
        if isinstance(callee, str):
            node = nodes.shifted(self._word(callee, bound, scope), *scope.offset)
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

    def _unknown(self, name: s.Name, scope: Scope) -> Mistake:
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

    def _bind(
        self,
        name: s.Name,
        callee: Callee,
        positional: list[s.Value | s.All],
        keywords: list[s.Setting],
        scope: Scope,
    ) -> dict[str, s.Number]:
        parameters, required = parameters_of(callee), required_of(callee)
        variables = scope.variables
        if len(positional) == 1 and isinstance(positional[0], s.All):
            positional = positional * max(1, len(required))
        for item in positional:
            if isinstance(item, s.Name) and item.text not in variables:
                if item.text in parameters or item.text in STYLE:
                    raise Mistake(item.span, f"expected a number after `{item.text}`")
                if item.text in WORDS or item.text in self.below:
                    raise _stray(item, name, callee, scope)
        chosen, bound = Chosen(), {}
        for parameter, item in zip(parameters, positional, strict=False):
            if isinstance(item, s.All):
                bound[parameter] = s.Number(self._pick(item, parameter, callee, scope), item.span)
            else:
                bound[parameter] = s.Number(evaluate(item, variables), _blame(item, scope))
            chosen.put(s.Name(parameter, item.span), bound[parameter].value)
        if len(positional) > len(parameters):
            reason = f"one value too many: `{name.text}` is written `{_usage(name, callee)}`"
            raise Mistake(positional[len(parameters)].span, reason)
        for setting in keywords:
            if setting.key.text in parameters:
                chosen.put(setting.key, settings.read(setting, float, variables))
                bound[setting.key.text] = s.Number(chosen[setting.key.text], setting.value.span)
        if missing := [parameter for parameter in required if parameter not in bound]:
            what = "angle" if domains_of(callee).get(missing[0]) in PERIODS else "value"
            lacks = listing([f"`{parameter}`" for parameter in missing], "and")
            lacks = f"the {what}{'s' * (len(missing) > 1)} {lacks}"
            lacks = f"its {missing[0]}" if isinstance(callee, str) else lacks
            hint = f"write `{_usage(name, callee)}`"
            hint += f", or `{name.text} all`" if missing[0] in domains_of(callee) else ""
            raise Mistake(name.span, f"`{name.text}` is missing {lacks}", hint)
        return bound

    def _pick(self, item: s.All, parameter: str, callee: Callee, scope: Scope) -> float:
        domain = domains_of(callee).get(parameter)
        if scope.depth:
            hint = "give the definition a parameter, and write `all` where it is used"
            raise Mistake(item.span, "`all` cannot stand in a definition", hint)
        if domain is None:
            raise Mistake(item.span, f"`{parameter}` is a plain number, so `all` cannot list it")
        slot = item.span, parameter
        self._slots[slot] = choices(domain, scope.style["orientations"])
        return self._picks.get(slot, 0.0)

    def _enter(self, kind: Kind, given: dict[str, s.Number], scope: Scope) -> Scope:
        if scope.depth >= limits.NESTING:
            raise Mistake(self._place, f"definitions may nest at most {limits.NESTING} deep")
        bound: dict[str, s.Number] = {}
        passed = {p: given[p].value for p in given if p not in kind.required}
        inner = replace(
            scope,
            library=kind.library,
            parameters={**scope.parameters, **passed},
            bound=bound,
            depth=scope.depth + 1,
        )
        for (name, _), default in kind.definition.parameters:
            if name in given:
                value, place = given[name]
            elif name in scope.parameters or default is None:
                value, place = scope.parameters[name], self._place
            else:
                value, place = evaluate(default, inner.variables), self._place
            domain = kind.domains.get(name)
            if domain in PERIODS:
                exact = snap(value, domain, scope.style["orientations"])
                value = value % PERIODS[domain] if exact is None else exact
            bound[name] = s.Number(value, place)
            if default is not None:
                self._read.add(name)
        return inner

    def _word(self, name: str, bound: dict[str, s.Number], scope: Scope) -> nodes.Word:
        domain = WORDS[name].domain
        if domain is None:
            return nodes.word(name, None, scope.style)
        ((value, place),) = bound.values()
        exact = 0.0 if self.trial else snap(value, domain, scope.style["orientations"])
        if exact is None:
            known = [show(round(c, 2)) for c in choices(domain, scope.style["orientations"])]
            hint = f"the {'levels' if domain == 'level' else 'angles'} are {listing(known, 'and')}"
            hint += "" if domain == "level" else "; `orientations=` sets how many"
            raise Mistake(place, f"there is no `{name} {show(round(value, 2))}`", hint)
        return nodes.word(name, exact, scope.style)


def _blame(value: s.Value, scope: Scope) -> Span:
    """Where the user wrote what a value comes from."""
    return next(
        (scope.bound[n.text].span for n in s.names(value) if n.text in scope.bound), value.span
    )


def _depends_on(setting: s.Setting, scope: Scope) -> bool:
    value = setting.value
    return not isinstance(value, s.Size) and any(n.text in scope.bound for n in s.names(value))


def _repeats_a_term(node: Node) -> bool:
    ands = (part for part in nodes.walk(node) if isinstance(part, nodes.And))
    return any(len(set(part.terms)) < len(part.terms) for part in ands)


def _usage(name: s.Name, callee: Callee) -> str:
    required = required_of(callee)
    shown = [p.upper() if p in required else f"[{p} N]" for p in parameters_of(callee)]
    return " ".join([name.text, *shown])


def _stray(word: s.Name, name: s.Name, callee: Callee, scope: Scope) -> Mistake:
    if word.text in WORDS or word.text in scope.library.kinds:
        hint = "join terms with `and`, `or` or `unless`, or write one sentence a line"
        return Mistake(word.span, f"unexpected `{word.text}`", hint)
    known = [*parameters_of(callee), *settings.TYPES, "unless", "along", "across", "or", "at", "in"]
    hint = suggest(word.text, known) or f"it is written `{_usage(name, callee)}`"
    return Mistake(word.span, f"`{name.text}` has no parameter `{word.text}`", hint)
