"""Tokens to statements."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lark import Token, Transformer_NonRecursive
from lark.exceptions import UnexpectedToken, VisitError

from ...graph import limits
from ...graph.diagnostics import Mistake, Span, SpecText
from ...graph.kinds import expression as e
from ...graph.spelling import fold, unquote
from . import statements as s
from .context import in_context, parameters_in
from .errors import VOTES_HINT, WITH_HINT, syntax_error
from .lexing import is_votes, is_voting, lex, parser, span

_OPENING = re.compile(r"\s*(?:(define|layer|head)\s+(\w+)|(\w+)\s*:)")


def parse(source: SpecText) -> tuple[list[s.Statement], list[Mistake]]:
    """Every statement of a spec, and the mistake in each line that is not one."""
    statements: list[s.Statement] = []
    mistakes: list[Mistake] = []
    voting, parameters = False, parameters_in(_definitions(source))
    for number, text in enumerate(source.lines, 1):
        if len(mistakes) > limits.MISTAKES:
            break
        try:
            tokens = lex(text, number, voting).tokens if text.strip() else []
            voting = is_voting(tokens, voting)
            if not tokens:
                continue
            if voting and tokens[0].type in ("NAME", "STRING"):
                raise Mistake(span(tokens[0]), "expected a class, a `:` and its votes", VOTES_HINT)
            if is_votes(tokens, voting):
                statements += _parse(tokens, "votes")
            else:
                for statement in _parse(in_context(tokens, parameters), "line"):
                    _append(statements, statement, mistakes)
        except Mistake as mistake:
            mistakes.append(mistake)
            opening = None if voting else _OPENING.match(fold(text[:200]))
            keyword, name, label = opening.groups("") if opening else ("", "", "")
            statements.append(s.Unreadable(keyword, name or label, mistake.span))
    return statements, mistakes


def _definitions(source: SpecText) -> Iterator[list[Token]]:
    """The ``define`` lines that may have a parameter named like a form."""
    for text in source.lines:
        if re.match(r"(?i)\W*define\b[^:]*\b(of|somewhere)\b", text):
            with suppress(Mistake):
                yield lex(text, 0).tokens


def _braced(text: str, place: Span) -> e.Value:
    """The arithmetic inside a wording's braces."""
    try:
        tokens = lex(text, place.line).tokens
        if tokens:
            value: e.Value = _parse(tokens, "sum")
            return value
    except Mistake:
        pass
    raise Mistake(place, f"`{{{text}}}` is not a parameter or a sum of parameters")


def _append(
    statements: list[s.Statement], statement: s.Statement | s.Says, mistakes: list[Mistake]
) -> None:
    if not isinstance(statement, s.Says):
        statements.append(statement)
        return
    above = statements[-1] if statements else None
    if isinstance(above, s.Sentence) and above.says is None:
        statements[-1] = above._replace(says=statement)
    elif isinstance(above, e.Definition) and above.says is None:
        text, place = statement
        statements[-1] = replace(above, says=e.template(text, lambda t: _braced(t, place), place))
    elif isinstance(above, s.Unreadable) and not above.worded:
        statements[-1] = above._replace(worded=True)
    else:
        reason = "`says` must follow a sentence or definition that has none"
        mistakes.append(Mistake(statement.span, reason))


def _parse(tokens: list[Token], start: str) -> Any:
    state = parser().parse_interactive("", start=start)
    for index, token in enumerate([*tokens, Token("$END", "")]):
        try:
            tree = state.feed_token(token)
        except UnexpectedToken:
            raise syntax_error(tokens, index, start) from None
    try:
        built = _Builder(span(tokens[0]).through(span(tokens[-1]))).transform(tree)
    except VisitError as error:
        raise error.orig_exc from None
    return built if start == "sum" or isinstance(built, list) else [built]


def _name(token: Token) -> e.Name:
    return e.Name(str(token), span(token))


def _of(kind: Any, parts: list[Any]) -> tuple[Any, ...]:
    return tuple(part for part in parts if isinstance(part, kind))


class _Builder(Transformer_NonRecursive[Token, Any]):
    """One method for each rule of the grammar."""

    def __init__(self, line: Span) -> None:
        super().__init__(visit_tokens=False)
        self.whole = line

    def number(self, parts: list[Token]) -> e.Number:
        return e.Number(float(parts[0].rstrip("° ")), span(parts[0]))

    def variable(self, parts: list[Token]) -> e.Name:
        return _name(parts[0])

    def size(self, parts: list[Token]) -> e.Size:
        rows, columns = (int(side[:9]) for side in re.split("[x×]", parts[0]))
        return e.Size(rows, columns, span(parts[0]))

    def signed(self, parts: list[Any]) -> e.Value:
        return self.sum([e.Number(0, span(parts[0])), *parts])

    def sum(self, parts: list[Any]) -> e.Arithmetic:
        place = parts[0].span.through(parts[-1].span)
        return e.Arithmetic(tuple(parts[::2]), "".join(parts[1::2]), place)

    product = sum

    def setting(self, parts: list[Any]) -> e.Setting:
        return e.Setting(_name(parts[0]), parts[1])

    def term(self, parts: list[Any]) -> list[Any]:
        items: list[Any] = [e.All(span(p)) if isinstance(p, Token) else p for p in parts[1:]]
        last = next((item for item in items[::-1] if not isinstance(item, e.Setting)), None)
        place = span(parts[0]).through(last.span) if last else span(parts[0])
        return [e.Term(_name(parts[0]), tuple(items)), place]

    def group(self, parts: list[Any]) -> list[Any]:
        return [parts[0], parts[0].span, *parts[1:]]

    def move(self, parts: list[Any]) -> e.Move:
        return e.Move(parts[0].value, tuple(parts[1:]), span(parts[0]).through(parts[-1].span))

    def with_(self, parts: list[Any]) -> e.Move:
        keyword, first, *rest = parts
        place, kind = span(keyword).through(parts[-1].span), getattr(first, "text", "")
        for sized in (each for each in e.SIZED if each == kind and len(rest) == 1):
            return e.Move(sized, tuple(rest), place)
        words = [kind, *(getattr(part, "text", "") for part in rest)]
        if words in (["mirror"], ["any", "turn"], ["strongest", "turn"], ["weakest", "turn"]):
            return e.Move(words[0], (), place)
        raise Mistake(place, "this is not one of the forms of `with`", WITH_HINT)

    def somewhere(self, parts: list[Token]) -> e.Move:
        return e.Move(parts[1].value, (), span(parts[0]).through(span(parts[1])))

    def of(self, parts: list[Any]) -> e.Move:
        base, place = parts[1]
        return e.Move("of", (), span(parts[0]).through(place), e.Operand(base, span=place))

    def some(self, parts: list[Any]) -> list[Any]:
        count = self.variable(parts) if parts[0].isidentifier() else self.number(parts)
        among = (*_of(e.Operand | e.Chain, parts),)
        return [e.Some(count, among), count.span.through(among[-1].span), *_of(e.Setting, parts)]

    def argument(self, parts: list[Any]) -> e.Operand:
        return e.Operand(parts[1], span=parts[1].span)

    def negation(self, parts: list[Any]) -> e.Operand:
        inner, place = parts[1], span(parts[0])
        moves = (*inner.moves, e.Move("not", (), place))
        return e.Operand(inner.base, moves, inner.settings, place.through(inner.span))

    def import_(self, parts: list[Token]) -> s.Import:
        is_file = parts[0].type == "STRING"
        return s.Import(unquote(parts[0]) if is_file else str(parts[0]), is_file, span(parts[0]))

    def operand(self, parts: list[Any]) -> e.Operand:
        base, place, *rest = parts[0] + parts[1:]
        moves = _of(e.Move, rest)
        return e.operand(base, rest, place.through(moves[-1].span) if moves else place)

    def _chain(self, operator: e.Operator, parts: list[Any]) -> e.Chain:
        return e.Chain(operator, tuple(parts), parts[0].span.through(parts[-1].span))

    def every(self, parts: list[Any]) -> e.Chain:
        return self._chain("and", parts)

    def any(self, parts: list[Any]) -> e.Chain:
        return self._chain("or", parts)

    def veto(self, parts: list[Any]) -> e.Chain:
        return self._chain("unless", parts)

    def says(self, parts: list[Token]) -> s.Says:
        return s.Says(" ".join(unquote(parts[0]).split()), span(parts[0]))

    def sentence(self, parts: list[Any]) -> s.Sentence:
        name = _name(parts.pop(0)) if isinstance(parts[0], Token) else None
        regions = next(map(_name, _of(Token, parts)), None)
        says = next(iter(_of(s.Says, parts)), None)
        return s.Sentence(name, parts[0], regions, _of(e.Setting, parts), says, self.whole)

    def parameter(self, parts: list[Any]) -> e.Parameter:
        return e.Parameter(_name(parts[0]), parts[1] if len(parts) > 1 else None)

    def define(self, parts: list[Any]) -> list[Any]:
        says = [parts.pop()] if isinstance(parts[-1], s.Says) else []
        name, parameters = _name(parts[0]), _of(e.Parameter, parts)
        return [e.Definition(name, parameters, parts[-1], span=self.whole), *says]

    def layer(self, parts: list[Any]) -> s.LayerLine:
        hidden = bool(_of(Token, parts[2:]))
        return s.LayerLine(_name(parts[1]), hidden, _of(e.Setting, parts), self.whole)

    def head(self, parts: list[Any]) -> s.HeadLine:
        kind, *others = _of(Token, parts)
        ignored = _name(others[-1]) if others else None
        return s.HeadLine(_name(kind), tuple(_of(e.Setting, parts)), self.whole, ignored)

    def vote(self, parts: list[Token]) -> s.Vote:
        name = _name(parts.pop()) if parts[-1].type == "NAME" else None
        place = span(parts[0]).through(span(parts[-1]))
        return s.Vote(e.Number(float("".join(parts).rstrip("° ")), place), name)

    def votes(self, parts: list[Any]) -> s.VotesLine:
        name = next(map(_name, _of(Token, parts)), None)
        if name and name.text[0] in '"“„':
            name = replace(name, text=unquote(name.text))
        return s.VotesLine(name, _of(s.Vote, parts), self.whole)

    def settings(self, parts: list[Any]) -> s.SettingsLine:
        return s.SettingsLine(tuple(parts), self.whole)
