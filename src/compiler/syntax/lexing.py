"""A line of text to tokens, whatever editor it was typed in."""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from lark import Lark, Token
from lark.exceptions import UnexpectedCharacters

from ...graph import limits
from ...graph.diagnostics import Mistake, Span
from ...graph.spelling import fold, quote, unquote

_BLANK = re.compile("[\\s\u200b\u2060\ufeff]")
_PARTS = re.compile(r'("(?:\\.|[^"\\])*"|[“„][^“”]*[“”])|(#.*)|([^"“„#]+|.)')
_HINTS = {
    '"': "the text after `says` opens and closes with a double quote, on one line",
    "'": "the text after `says` goes in double quotes",
    "&": "write `and`",
    "|": "write `or`",
    "!": "write `a unless b`",
    ";": "write one sentence a line",
    "\x00": "a spec is UTF-8 text; save the file as UTF-8",
}


class Line(NamedTuple):
    tokens: list[Token]
    comment: str


@cache
def parser() -> Lark:
    grammar = files("sightword.grammar").joinpath("sightword.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", start=["line", "sum"])


def split_lines(text: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
    return tuple(re.split(r"\r\n|\r|\n", text))


def lex(text: str, number: int) -> Line:
    if len(text) > limits.LINE_CHARACTERS:
        reason = f"this line has {len(text):,} characters; the limit is {limits.LINE_CHARACTERS:,}"
        raise Mistake(Span(number), reason)
    parts = _PARTS.findall(_BLANK.sub(" ", text))
    code = "".join(string or fold(other) for string, _, other in parts)
    try:
        tokens = list(parser().lex(code))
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


def span(token: Token) -> Span:
    return Span(token.line or 0, token.column or 1, len(token))


def join(tokens: list[Token]) -> str:
    """The tokens with standard spacing."""
    text = ""
    glued = True
    in_parameters = bool(tokens) and tokens[0] == "define"
    for token in tokens:
        tight = token.type in ("ADD", "MULTIPLY") or token == "="
        if not (glued or tight or token in (")", ",", ":")):
            text += " "
        text += _spelling(token)
        in_parameters &= token != ":"
        glued = (
            tight or token.type == "SIGN" or token == "(" or (token == "," and not in_parameters)
        )
    return text


def _spelling(token: Token) -> str:
    match token.type:
        case "NUMBER":
            return token.rstrip("° ")
        case "REGIONS":
            return " ".join(token.replace(",", " ").split())
        case "STRING":
            return quote(unquote(token))
    return token.replace("×", "x")
