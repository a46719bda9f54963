"""What holds at each point of a sentence, and the values that a term gives to its word or kind."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from ...wording import listing, suggest
from .. import nodes, settings, trees
from ..diagnostics import Mistake, Span
from ..nodes import Node
from ..settings import STYLE, Values
from ..spelling import show
from ..words import PERIODS, WORDS, choices, snap
from . import expression as e
from .library import Argument, Callee, Library, domains_of, parameters_of, required_of, sentences_of
from .values import Chosen, Variables, evaluate, read_setting, unknown_setting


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
    """Of definitions inside definitions."""
    nesting: int = 0
    """Of parentheses and forms, through all of those."""
    trial: bool = False
    """Checking a definition without real arguments: any angle passes."""
    sentences: Mapping[str, Node] = field(default_factory=dict)
    """The parameters that were given sentences, and the name of a kind that loops."""
    source: Node | None = None
    """What words are measured on, if not the image."""
    naming: bool | None = None
    """Whether every kind keeps its name here, or none; by default, only those that must."""

    @property
    def variables(self) -> Variables:
        return {"step": e.Number(180 / self.style["orientations"], Span()), **self.bound}


def applied(given: Collection[e.Setting], scope: Scope) -> Scope:
    """The scope under some more settings."""
    if not given:
        return scope
    style, parameters = Chosen(), Chosen()
    for setting in given:
        key = setting.key
        if key.text in STYLE and key.text in scope.library.settings:
            if not (scope.trial and _depends_on(setting, scope)):
                kind = settings.TYPES[key.text]
                style.put(key, read_setting(setting, kind, scope.variables))
        elif key.text in settings.LAYER and key.text in scope.library.settings:
            hint = "put it on the `layer` line, or on a line of its own"
            if key.text == "rounds" and scope.depth:
                hint = "a definition with `rounds` at its end loops, and must read its own name"
            raise Mistake(key.span, f"`{key.text}` holds for a whole layer", hint)
        elif key.text in (*settings.POOLING, *({*settings.RAMP} - scope.library.options)):
            hint = f"write `{key.text}=…` at the end of the sentence's line"
            raise Mistake(key.span, f"`{key.text}` holds for a whole sentence", hint)
        elif key.text in scope.library.options:
            parameters.put(key, read_setting(setting, float, scope.variables))
        else:
            raise unknown_setting(key, [*settings.TYPES, *scope.library.options])
    return replace(
        scope, style={**scope.style, **style}, parameters={**scope.parameters, **parameters}
    )


def bind(
    name: e.Name,
    callee: Callee,
    positional: list[Argument],
    keywords: list[e.Setting],
    scope: Scope,
    below: Collection[str],
    pick: Callable[[e.All, str, Callee, Scope], float],
    sentences: Collection[str],
) -> dict[str, e.Number]:
    """The numbers that a term gives. ``pick`` supplies a value for each ``all``.

    ``sentences`` are the parameters that were given sentences.
    """
    parameters = [name for name in parameters_of(callee) if name not in sentences]
    required = [name for name in required_of(callee) if name not in sentences]
    variables = scope.variables
    if len(positional) == 1 and isinstance(positional[0], e.All):
        positional = positional * max(1, len(required))
    values = [item for item in positional if not isinstance(item, e.Operand)]
    for item in positional:
        if isinstance(item, e.Operand):
            hint = "join terms with `and`, `or` or `unless`"
            raise Mistake(item.span, f"`{name.text}` takes no sentence here", hint)
        if isinstance(item, e.Name) and item.text not in variables:
            if item.text in parameters or item.text in STYLE:
                raise Mistake(item.span, f"expected a number after `{item.text}`")
            if item.text in (*WORDS, "over") or item.text in below:
                raise stray(item, name, callee, scope)
    chosen, bound = Chosen(), {}
    for parameter, item in zip(parameters, values, strict=False):
        if isinstance(item, e.All):
            bound[parameter] = e.Number(pick(item, parameter, callee, scope), item.span)
        else:
            bound[parameter] = e.Number(evaluate(item, variables), blame(item, scope))
        chosen.put(e.Name(parameter, item.span), bound[parameter].value)
    if len(positional) > len(parameters):
        reason = f"one value too many: `{name.text}` is written `{_usage(name, callee)}`"
        raise Mistake(positional[len(parameters)].span, reason)
    for setting in keywords:
        if setting.key.text in parameters:
            chosen.put(setting.key, read_setting(setting, float, variables))
            bound[setting.key.text] = e.Number(chosen[setting.key.text], setting.value.span)
    if missing := [parameter for parameter in required if parameter not in bound]:
        what = "angle" if domains_of(callee).get(missing[0]) in PERIODS else "value"
        what = "sentence" if missing[0] in sentences_of(callee) else what
        lacks = listing([f"`{parameter}`" for parameter in missing], "and")
        lacks = f"the {what}s {lacks}" if len(missing) > 1 else f"the {what} {lacks}"
        lacks = f"its {missing[0]}" if isinstance(callee, str) else lacks
        hint = f"write `{_usage(name, callee)}`"
        if domains_of(callee).get(missing[0]) not in (None, "channel"):
            hint += f", or `{name.text} all`"
        raise Mistake(name.span, f"`{name.text}` is missing {lacks}", hint)
    return bound


def bound_word(name: str, bound: dict[str, e.Number], scope: Scope) -> nodes.Word:
    domain = WORDS[name].domain
    if domain is None:
        return trees.word(name, None, scope.style)
    ((value, place),) = ((number.value, number.span) for number in bound.values())
    exact = 0.0 if scope.trial else snap(value, domain, scope.style["orientations"])
    if exact is None:
        known = [show(round(c, 2)) for c in choices(domain, scope.style["orientations"])]
        hint = f"the {'levels' if domain == 'level' else 'angles'} are {listing(known, 'and')}"
        hint += "" if domain == "level" else "; `orientations=` sets how many"
        if domain == "channel":
            hint = f"channels are counted from 0 to {known[-1]}"
        raise Mistake(place, f"there is no `{name} {show(round(value, 2))}`", hint)
    return trees.word(name, exact, scope.style)


def blame(value: e.Value, scope: Scope) -> Span:
    """Where the user wrote what a value comes from."""
    return next(
        (scope.bound[n.text].span for n in e.names(value) if n.text in scope.bound), value.span
    )


def _depends_on(setting: e.Setting, scope: Scope) -> bool:
    value = setting.value
    return not isinstance(value, e.Size) and any(n.text in scope.bound for n in e.names(value))


def _usage(name: e.Name, callee: Callee) -> str:
    required = required_of(callee)
    shown = [p.upper() if p in required else f"[{p} N]" for p in parameters_of(callee)]
    shown = [f"({p})" if p.lower() in sentences_of(callee) else p for p in shown]
    return " ".join([name.text, *shown])


def stray(word: e.Name, name: e.Name, callee: Callee, scope: Scope) -> Mistake:
    if word.text in WORDS or word.text in scope.library.kinds:
        hint = "join terms with `and`, `or` or `unless`, or write one sentence a line"
        return Mistake(word.span, f"unexpected `{word.text}`", hint)
    if word.text == "over":
        hint = "end the sentence with a rectangle, such as `over r1-3c2-4` or `over top`"
        return Mistake(word.span, "expected a rectangle after `over`", hint)
    known = [*parameters_of(callee), *settings.TYPES, "unless", "along", "across", "or", "at", "in"]
    hint = suggest(word.text, known) or f"it is written `{_usage(name, callee)}`"
    return Mistake(word.span, f"`{name.text}` has no parameter `{word.text}`", hint)
