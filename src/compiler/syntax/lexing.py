"""A line of text to tokens, whatever editor it was typed in."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from lark import Lark, Token
from lark.exceptions import UnexpectedCharacters

from ...graph import limits
from ...graph.diagnostics import Mistake, Span
from ...graph.heads import VOTING
from ...graph.spelling import fold, quote, unquote
from .context import is_offset

VOTE_OPENERS = ("CLASS", "SIGN", "ADD", "NUMBER")
_BLANK = re.compile("[\\s\u200b\u2060\ufeff]")
_PARTS = re.compile(r'("(?:\\.|[^"\\])*"|[“„][^“”]*[“”])|(#.*)|([^"“„#]+|.)')
_CLASS = re.compile(r'(?i) *(?!define +\w)("(?:\\.|[^"\\])*"|[“„][^“”]*[“”]|[^ :"#“„][^:"#]*?) *:')
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"|[“„][^“”]*[“”]|#.*')
_OVER = re.compile(r"over(?:[ ,]+(?!says\b)[\w-]+(?![\w-]| *=))+")
_HINTS = {
    '"': "the text after `says` opens and closes with a double quote, on one line",
    "'": "the text after `says` goes in double quotes",
    "&": "write `and`",
    "|": "write `or`",
    "!": "write `not a`, or `a unless b`",
    "<": "write `not (a > 0.5)`",
    ";": "write one sentence a line",
    "\x00": "a spec is UTF-8 text; save the file as UTF-8",
}


class Line(NamedTuple):
    tokens: list[Token]
    comment: str


@cache
def parser() -> Lark:
    grammar = files("sightword.grammar").joinpath("sightword.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", start=["line", "votes", "sum"])


def lex(text: str, number: int, voting: bool = False) -> Line:
    """``voting`` says that the line stands under ``head votes``."""
    if len(text) > limits.LINE_CHARACTERS:
        reason = f"this line has {len(text):,} characters; the limit is {limits.LINE_CHARACTERS:,}"
        raise Mistake(Span(number), reason)
    text, opening = _BLANK.sub(" ", text), []
    if voting and (found := _CLASS.match(text)):
        opening = [Token("CLASS", found[1], column=found.start(1) + 1)]
        text = " " * found.end() + text[found.end() :]
    parts = _PARTS.findall(text)
    code = "".join(string or fold(other) for string, _, other in parts)
    try:
        tokens = opening + _with_over(_tokens(code), code)
    except UnexpectedCharacters as error:
        shown = f"`{error.char}`" if error.char.isprintable() else f"U+{ord(error.char):04X}"
        reason = "this quote is never closed" if error.char in '"“„' else f"unexpected {shown}"
        raise Mistake(Span(number, error.column), reason, _HINTS.get(error.char, "")) from None
    depth = 0
    for token in tokens:
        token.line = number
        depth += (token == "(") - (token == ")")
        if depth > limits.NESTING:
            raise Mistake(span(token), f"parentheses nest deeper than the limit, {limits.NESTING}")
    return Line(tokens, parts[-1][1].rstrip() if parts else "")


def code_of(line: str) -> str:
    """A line in lower case, without its strings and comment. It is far quicker than ``lex``."""
    return " ".join(_BLANK.sub(" ", fold(_NOT_CODE.sub("", line))).split())


def _tokens(code: str) -> list[Token]:
    """From the parser's own lexer. ``Lark.lex`` would build a new one for every line."""
    return list(parser().parse_interactive(code, start="line").lexer_thread.lex(None))


def _with_over(tokens: list[Token], code: str) -> list[Token]:
    """`over r1-3` as one token, in the places where a name `over` could mean nothing."""
    if not tokens or tokens[0] in ("define", "layer", "head") or tokens[0].type == "KEY":
        return tokens
    for index, (before, token, after) in enumerate(
        zip(tokens, tokens[1:], tokens[2:], strict=False), 1
    ):
        ends_term = before.type in ("NAME", "NUMBER", "SIZE", "ALL", "RPAR")
        rectangle = after.type in ("NAME", "ALL") and after != "step"
        if (
            token == "over"
            and ends_term
            and rectangle
            and (found := _OVER.match(code, token.start_pos or 0))
        ):
            rest = [each for each in tokens if (each.start_pos or 0) >= found.end()]
            return [*tokens[:index], token.update("OVER", found[0]), *rest]
    return tokens


def opens_votes(words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0] == "head" and words[1] in VOTING


def is_voting(tokens: list[Token], before: bool) -> bool:
    """Whether the lines after this one are votes."""
    if tokens and tokens[0].type != "CLASS" and tokens[0] in ("layer", "define", "head", "import"):
        return tokens[0].type != "KEY" and opens_votes(tokens)
    return before


def is_votes(tokens: list[Token], voting: bool) -> bool:
    return voting and tokens[0].type in VOTE_OPENERS


def span(token: Token) -> Span:
    return Span(token.line or 0, token.column or 1, len(token))


def join(tokens: list[Token]) -> str:
    """The tokens with standard spacing."""
    text = ""
    glued = True
    for index, token in enumerate(tokens, 1):
        tight = token.type in ("ADD", "MULTIPLY") or token == "="
        if not (glued or tight or token in (")", ",", ":")):
            text += " "
        text += _spelling(token)
        offset = token == "," and is_offset(tokens[:index])
        glued = tight or token.type == "SIGN" or token == "(" or offset
    return text


def _spelling(token: Token) -> str:
    match token.type:
        case "NUMBER":
            return token.rstrip("° ")
        case "REGIONS" | "OVER":
            return " ".join(token.replace(",", " ").split())
        case "STRING":
            return quote(unquote(token))
    return token.replace("×", "x")
