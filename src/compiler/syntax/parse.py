"""Tokens to statements, with syntax errors put in the user's terms."""

import re
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Token, Transformer
from lark.exceptions import UnexpectedToken

from ...graph import limits
from ...graph.diagnostics import Mistake, Span, SpecText
from ...graph.kinds import expression as e
from ...graph.kinds.library import Library
from ...graph.spelling import KEYWORDS, fold, unquote
from ...wording import listing, suggest
from . import statements as s
from .lexing import is_votes, is_voting, lex, parser, span, split_lines

_OPENING = re.compile(r"\s*(?:(define|layer|head)\s+(\w+)|(\w+)\s*:)")
_VOTES = "under `head votes` a line reads `Sandal: +4 gap -2 sole -1`; sentences go above it"
_EXPECTED = {
    "NUMBER": "a number",
    "NAME": "a name",
    "STRING": "text in double quotes",
    "COLON": "`:`",
    "COMMA": "`,`",
    "RPAR": "`)`",
    "EQUAL": "`=`",
}


def parse(source: SpecText) -> tuple[list[s.Statement], list[Mistake]]:
    """Every statement of a spec, and the mistake in each line that is not one."""
    statements: list[s.Statement] = []
    mistakes: list[Mistake] = []
    voting = False
    for number, text in enumerate(source.lines, 1):
        if len(mistakes) > limits.MISTAKES:
            break
        try:
            tokens = lex(text, number, voting).tokens if text.strip() else []
            voting = is_voting(tokens, voting)
            if tokens:
                if voting and tokens[0].type in ("NAME", "STRING"):
                    raise Mistake(span(tokens[0]), "expected a class, a `:` and its votes", _VOTES)
                for statement in _parse(tokens, "votes" if is_votes(tokens, voting) else "line"):
                    _append(statements, statement)
        except Mistake as mistake:
            mistakes.append(mistake)
            opening = None if voting else _OPENING.match(fold(text[:200]))
            keyword, name, label = opening.groups("") if opening else ("", "", "")
            statements.append(s.Unreadable(keyword, name or label, mistake.span))
    return statements, mistakes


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


def _append(statements: list[s.Statement], statement: s.Statement | s.Says) -> None:
    if not isinstance(statement, s.Says):
        statements.append(statement)
        return
    above = statements[-1] if statements else None
    if isinstance(above, s.Sentence) and above.says is None:
        statements[-1] = above._replace(says=statement)
    elif isinstance(above, e.Definition) and above.says is None:
        text, place = statement
        statements[-1] = replace(above, says=e.template(text, lambda t: _braced(t, place), place))
    elif not isinstance(above, s.Unreadable):
        raise Mistake(statement.span, "`says` must follow a sentence or definition that has none")


def _parse(tokens: list[Token], start: str) -> Any:
    state = parser().parse_interactive("", start=start)
    for index, token in enumerate([*tokens, Token("$END", "")]):
        try:
            tree = state.feed_token(token)
        except UnexpectedToken:
            raise _syntax_error(tokens, index, start) from None
    built = _Builder(span(tokens[0]).through(span(tokens[-1]))).transform(tree)
    return built if start == "sum" or isinstance(built, list) else [built]


def _syntax_error(tokens: list[Token], index: int, start: str) -> Mistake:
    if start == "votes":
        token = tokens[min(index, len(tokens) - 1)]
        return Mistake(span(token), f"expected a number of votes, but found `{token}`", _VOTES)
    # The failed attempt may have reduced too far, so ask a fresh parser what it would take.
    state = parser().parse_interactive("", start=start)
    for token in tokens[:index]:
        state.feed_token(token)
    accepted = state.accepts()
    before = tokens[:index]
    unclosed = before.count("(") > before.count(")")  # type: ignore[arg-type]
    if "NUMBER" in accepted and before[-1:] not in (["="], ["layer"]):
        accepted -= {"NAME"}
    wanted = listing([text for kind, text in _EXPECTED.items() if kind in accepted])
    if before and before[-1] in ("and", "or", "unless", ":") and "NAME" in accepted:
        wanted = "a word, such as `edge 30`,"
    if index == len(tokens):
        last = span(tokens[-1])
        place = Span(last.line, last.column + last.width)
        if unclosed and "RPAR" in accepted:
            return Mistake(place, "a `(` is never closed")
        if tokens[0] == "define" and ":" not in tokens:
            hint = "write `define name a, b: sentence`"
            return Mistake(place, "this definition has no `:` and no sentence", hint)
        hint = "an offset is `at dx,dy`" if "at" in tokens[-3:] else ""
        return Mistake(place, f"expected {wanted} after `{tokens[-1]}`", hint)
    token = tokens[index]
    word = token.split()[0] if token.type in ("REGIONS", "OVER") else str(token)
    named = "NAME" in accepted and tokens[index + 1 : index + 2] == [":"]
    if word in KEYWORDS and (named or before in (["layer"], ["define"])):
        return Mistake(span(token), f"`{word}` is a keyword, so it cannot be a name")
    if token == ":" and index == 1:
        return Mistake(span(before[0]), f"`{before[0]}` is a keyword, so it cannot be a name")
    if token == ")" and not unclosed:
        return Mistake(span(token), "this `)` closes nothing")
    return Mistake(span(token), f"unexpected `{word}`", _hint(token, before, accepted, wanted))


def _hint(token: Token, before: list[Token], accepted: set[str], wanted: str) -> str:
    if token.type == "OVER" or "OVER" in {each.type for each in before}:
        return "`over` pools the whole sentence, so it stands at the end, outside any parenthesis"
    if not before and token == "and":
        return "the form of AND is set with `=`, as in `and=geomean`"
    if not before:
        return "a line starts with a word, a name, a setting, `layer`, `head` or `define`"
    if token == "," and before[-1].type == "NUMBER":
        return "separate values with spaces, and write decimals with a point"
    if before[0] != "define" and (token == ":" or (token == "-" and len(before) == 1)):
        if suggest(before[0], ["define"]):
            return "did you mean `define`?"
        return "a name is one word of letters, digits and `_`, before the `:`"
    if before[0].type == "KEY":
        return "settings stand on their own line, or after a sentence"
    if "$END" in accepted:
        joins = [word for word in ("and", "or", "unless") if word.upper() in accepted]
        return suggest(token, joins) or ("join terms with `and`, `or` or `unless`" if joins else "")
    return f"expected {wanted.rstrip(',')}" if wanted else ""


def _name(token: Token) -> e.Name:
    return e.Name(str(token), span(token))


def _of(kind: type[Any], parts: list[Any]) -> tuple[Any, ...]:
    return tuple(part for part in parts if isinstance(part, kind))


class _Builder(Transformer[Token, Any]):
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
        return s.HeadLine(_name(parts[0]), tuple(parts[1:]), self.whole)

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


@cache
def prelude() -> Library:
    text = files("sightword.grammar").joinpath("prelude.sight").read_text(encoding="utf-8")
    statements, _ = parse(SpecText("prelude.sight", split_lines(text)))
    return Library((d for d in statements if isinstance(d, e.Definition)), None)
