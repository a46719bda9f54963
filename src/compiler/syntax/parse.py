"""Tokens to statements, with syntax errors put in the user's terms."""

import re
from functools import lru_cache
from typing import Any, Literal

from lark import Token, Transformer
from lark.exceptions import UnexpectedToken

from ...graph import limits
from ...graph.diagnostics import Mistake, Source, Span, listing, suggest
from . import statements as s
from .lexing import fold, lex, parser, span, unquote

_OPENING = re.compile(r"\s*(?:(define|layer|head)\s+(\w+)|(\w+)\s*:)")
_EXPECTED = {
    "NUMBER": "a number",
    "NAME": "a name",
    "STRING": "text in double quotes",
    "COLON": "`:`",
    "COMMA": "`,`",
    "RPAR": "`)`",
    "EQUAL": "`=`",
}


def parse(source: Source) -> tuple[list[s.Statement], list[Mistake]]:
    """Every statement of a spec, and the mistake in each line that is not one."""
    statements: list[s.Statement] = []
    mistakes: list[Mistake] = []
    for number, text in enumerate(source.lines, 1):
        if len(mistakes) > limits.MISTAKES:
            break
        try:
            tokens = lex(text, number).tokens if text.strip() else []
            if tokens:
                _append(statements, _parse(tokens, "line"))
        except Mistake as mistake:
            mistakes.append(mistake)
            opening = _OPENING.match(fold(text[:200]))
            keyword, name, label = opening.groups("") if opening else ("", "", "")
            statements.append(s.Unreadable(keyword, name or label, mistake.span))
    return statements, mistakes


@lru_cache(maxsize=256)
def parse_value(text: str, place: Span) -> s.Value:
    """The arithmetic inside a wording's braces."""
    try:
        tokens = lex(text, place.line).tokens
        if tokens:
            value: s.Value = _parse(tokens, "sum")
            return value
    except Mistake:
        pass
    raise Mistake(place, f"`{{{text}}}` is not a parameter or a sum of parameters")


def _append(statements: list[s.Statement], statement: s.Statement | s.Says) -> None:
    if not isinstance(statement, s.Says):
        statements.append(statement)
        return
    above = statements[-1] if statements else None
    if isinstance(above, s.Define | s.Sentence) and above.says is None:
        statements[-1] = above._replace(says=statement)
    elif not isinstance(above, s.Unreadable):
        raise Mistake(statement.span, "`says` must follow a sentence or definition that has none")


def _parse(tokens: list[Token], start: str) -> Any:
    state = parser().parse_interactive("", start=start)
    for index, token in enumerate([*tokens, Token("$END", "")]):
        try:
            tree = state.feed_token(token)
        except UnexpectedToken:
            raise _syntax_error(tokens, index, start) from None
    return _Builder(span(tokens[0]).through(span(tokens[-1]))).transform(tree)


def _syntax_error(tokens: list[Token], index: int, start: str) -> Mistake:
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
    word = token.split()[0] if token.type == "REGIONS" else str(token)
    named = "NAME" in accepted and tokens[index + 1 : index + 2] == [":"]
    if word in s.KEYWORDS and (named or before in (["layer"], ["define"])):
        return Mistake(span(token), f"`{word}` is a keyword, so it cannot be a name")
    if token == ":" and index == 1:
        return Mistake(span(before[0]), f"`{before[0]}` is a keyword, so it cannot be a name")
    if token == ")" and not unclosed:
        return Mistake(span(token), "this `)` closes nothing")
    return Mistake(span(token), f"unexpected `{word}`", _hint(token, before, accepted, wanted))


def _hint(token: Token, before: list[Token], accepted: set[str], wanted: str) -> str:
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


def _name(token: Token) -> s.Name:
    return s.Name(str(token), span(token))


def _of(kind: type[Any], parts: list[Any]) -> tuple[Any, ...]:
    return tuple(part for part in parts if isinstance(part, kind))


def _end(part: Any) -> Span:
    place: Span = part.value.span if isinstance(part, s.Setting) else part.span
    return place


class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def __init__(self, line: Span) -> None:
        super().__init__(visit_tokens=False)
        self.whole = line

    def number(self, parts: list[Token]) -> s.Number:
        return s.Number(float(parts[0].rstrip("° ")), span(parts[0]))

    def variable(self, parts: list[Token]) -> s.Name:
        return _name(parts[0])

    def size(self, parts: list[Token]) -> s.Size:
        rows, columns = (int(side[:9]) for side in re.split("[x×]", parts[0]))
        return s.Size(rows, columns, span(parts[0]))

    def signed(self, parts: list[Any]) -> s.Value:
        return self.sum([s.Number(0, span(parts[0])), *parts])

    def sum(self, parts: list[Any]) -> s.Arithmetic:
        rest = tuple(zip(map(str, parts[1::2]), parts[2::2], strict=True))
        return s.Arithmetic(parts[0], rest, parts[0].span.through(parts[-1].span))

    product = sum

    def setting(self, parts: list[Any]) -> s.Setting:
        return s.Setting(_name(parts[0]), parts[1])

    def term(self, parts: list[Any]) -> list[Any]:
        items: list[Any] = [
            s.All(span(part)) if isinstance(part, Token) else part for part in parts[1:]
        ]
        trailing: list[s.Setting] = []
        while items and isinstance(items[-1], s.Setting):
            trailing.insert(0, items.pop())
        place = span(parts[0]).through(_end(items[-1])) if items else span(parts[0])
        return [s.Term(_name(parts[0]), tuple(items)), place, *trailing]

    def group(self, parts: list[Any]) -> list[Any]:
        return [parts[0], parts[0].span, *parts[1:]]

    def move(self, parts: list[Any]) -> s.Move:
        return s.Move(str(parts[0]), tuple(parts[1:]), span(parts[0]).through(parts[-1].span))

    def operand(self, parts: list[Any]) -> s.Operand:
        base, place, *rest = parts[0] + parts[1:]
        moves = _of(s.Move, rest)
        place = place.through(moves[-1].span) if moves else place
        return s.Operand(base, moves, _of(s.Setting, rest), place)

    def _chain(self, operator: Literal["and", "or", "unless"], parts: list[Any]) -> s.Chain:
        return s.Chain(operator, tuple(parts), parts[0].span.through(parts[-1].span))

    def every(self, parts: list[Any]) -> s.Chain:
        return self._chain("and", parts)

    def any(self, parts: list[Any]) -> s.Chain:
        return self._chain("or", parts)

    def veto(self, parts: list[Any]) -> s.Chain:
        return self._chain("unless", parts)

    def says(self, parts: list[Token]) -> s.Says:
        return s.Says(" ".join(unquote(parts[0]).split()), span(parts[0]))

    def sentence(self, parts: list[Any]) -> s.Sentence:
        name = _name(parts.pop(0)) if isinstance(parts[0], Token) else None
        regions = next(map(_name, _of(Token, parts)), None)
        says = next(iter(_of(s.Says, parts)), None)
        return s.Sentence(name, parts[0], regions, _of(s.Setting, parts), says, self.whole)

    def parameter(self, parts: list[Any]) -> s.Parameter:
        return s.Parameter(_name(parts[0]), parts[1] if len(parts) > 1 else None)

    def define(self, parts: list[Any]) -> s.Define:
        says = parts.pop() if isinstance(parts[-1], s.Says) else None
        return s.Define(_name(parts[0]), _of(s.Parameter, parts), parts[-1], says, self.whole)

    def layer(self, parts: list[Any]) -> s.LayerLine:
        hidden = bool(_of(Token, parts[2:]))
        return s.LayerLine(_name(parts[1]), hidden, _of(s.Setting, parts), self.whole)

    def head(self, parts: list[Any]) -> s.HeadLine:
        return s.HeadLine(_name(parts[0]), tuple(parts[1:]), self.whole)

    def settings(self, parts: list[Any]) -> s.SettingsLine:
        return s.SettingsLine(tuple(parts), self.whole)
