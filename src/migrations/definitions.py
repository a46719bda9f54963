"""Version 1 of the Graph stored its definitions as text. This reads them, without the parser.

It knows the language as it was then, and does not grow with it.
"""

import re
from typing import Any

from ..graph.diagnostics import Span
from ..graph.kinds import expression as e
from ..graph.spelling import fold, unquote

_TOKEN = re.compile(
    r"""(?P<string>"(?:\\.|[^"\\])*"|[“„][^“”]*[“”])|(?P<key>[^\W\d]\w*)\ *=
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?:\ *°)?|(?P<name>(?:builtin\.)?[^\W\d]\w*)
    |(?P<sign>(?<![\w).°])[+-](?!\ ))|\#.*|(?P<mark>\S)""",
    re.VERBOSE,
)
_KEYWORDS = ("define", "says", "all", "and", "or", "unless", "at", "along", "across")
_VALUE = ("number", "name", "sign", "(")


def read_definition(text: str) -> e.Definition:
    try:
        return _Reader(text).definition()
    except (IndexError, RecursionError):
        raise ValueError(f"this is not one definition: {text[:80]!r}") from None


class _Reader:
    """One method a rule. A token that does not belong raises IndexError."""

    def __init__(self, text: str) -> None:
        self._tokens = []
        for found in (found for found in _TOKEN.finditer(fold(text)) if found.lastgroup):
            kind = str(found.lastgroup)
            word = text[found.start() : found.end()] if kind == "string" else found[kind]
            itself = kind == "mark" or (kind == "name" and word in _KEYWORDS)
            self._tokens.append((word if itself else kind, word))
        self._tokens.append(("end", ""))

    def _at(self, *kinds: str) -> bool:
        return self._tokens[0][0] in kinds

    def _take(self, *kinds: str) -> Any:
        if not self._at(*kinds):
            raise IndexError
        return self._tokens.pop(0)[1]

    def _skip(self, kind: str) -> bool:
        return self._at(kind) and bool(self._take(kind))

    def definition(self) -> e.Definition:
        self._take("define")
        name, parameters, says = e.Name(self._take("name")), [], None
        while not self._skip(":"):
            self._skip(",")
            optional, key = self._at("key"), e.Name(self._take("name", "key"))
            parameters.append(e.Parameter(key, self._sum() if optional else None))
        body = self._chain(0)
        if self._skip("says"):
            text = " ".join(unquote(self._take("string")).split())
            says = e.template(text, lambda inside: _Reader(f"({inside})")._atom(), Span())
        self._take("end")
        return e.Definition(name, tuple(parameters), body, says)

    def _chain(self, level: int) -> e.Expression:
        if level == 3:
            return self._operand()
        operator: Any = ("unless", "or", "and")[level]
        parts = [self._chain(level + 1)]
        while self._skip(operator):
            parts.append(self._chain(level + 1))
        return e.Chain(operator, tuple(parts)) if parts[1:] else parts[0]

    def _operand(self) -> e.Operand:
        base: e.Term | e.Expression
        if self._skip("("):
            base, _ = self._chain(0), self._take(")")
        else:
            name, items = e.Name(self._take("name")), list[e.Value | e.Setting]()
            while self._at("key", *_VALUE):
                items.append(self._setting() if self._at("key") else self._sum())
            base = e.Term(name, tuple(items))
        rest: list[e.Move | e.Setting] = []
        while self._at("key", "at", "along", "across"):
            rest.append(self._setting() if self._at("key") else self._move())
        return e.operand(base, rest, Span())

    def _move(self) -> e.Move:
        kind, first = self._take("at", "along", "across"), self._sum()
        more = self._take(",") if kind == "at" else self._at(*_VALUE)
        return e.Move(kind, (first, self._sum()) if more else (first,))

    def _setting(self) -> e.Setting:
        return e.Setting(e.Name(self._take("key")), self._sum())

    def _sum(self, signs: str = "+-") -> e.Value:
        part = self._atom if signs == "*/" else lambda: self._sum("*/")
        operands, operators = [part()], ""
        while self._at(*signs):
            operators += self._take(*signs)
            operands.append(part())
        return e.Arithmetic(tuple(operands), operators) if operators else operands[0]

    def _atom(self) -> e.Value:
        if self._at("sign"):
            sign = self._take("sign")
            return e.Arithmetic((e.Number(0), self._atom()), sign)
        if self._skip("("):
            value, _ = self._sum(), self._take(")")
            return value
        number = self._at("number")
        return e.Number(float(self._take("number"))) if number else e.Name(self._take("name"))
