"""Tokens whose meaning depends on where they stand. A user's own name or parameter comes first."""

import itertools
from collections.abc import Collection, Iterable

from lark import Token

from ...graph.nodes import SIDES

_ENDS = ("NAME", "NUMBER", "RPAR", "ALL", "SIZE")
_STARTS = ("NAME", "NUMBER", "SIGN", "LPAR")
_IN_SUMS = (*_STARTS, "RPAR", "ADD", "MULTIPLY")
_BEFORE_OPERAND = ("", "COLON", "COMMA", "LPAR", "ARGUMENT", "AND", "OR", "UNLESS", "NOT")


def parameters_in(lines: Iterable[list[Token]]) -> set[str]:
    """The names that ``define`` lines give to parameters."""
    heads = (
        itertools.takewhile(lambda token: token != ":", tokens[2:])
        for tokens in lines
        if tokens[:1] == ["define"]
    )
    return {str(token) for head in heads for token in head}


def in_context(tokens: list[Token], parameters: Collection[str]) -> list[Token]:
    """A sentence's or definition's tokens. ``parameters`` are those of the whole spec."""
    if tokens[0] in ("layer", "head", "import") or tokens[0].type == "KEY":
        return tokens
    variables = {"step", *parameters_in([tokens])}
    start = tokens.index(":") if tokens[0] == "define" and ":" in tokens else 0  # type: ignore[arg-type]
    edge = Token("", "")
    found = [edge, edge, *tokens, edge]
    for index in range(start + 2, len(found) - 1):
        earlier, before, token, after = found[index - 2 : index + 2]
        if before.type not in _ENDS:
            continue
        if token.type == "LPAR" and not _is_sum(found[index:]):
            found[index] = token.update("ARGUMENT")
        elif token.type == "NAME" and token not in variables:
            valued = after in variables or (after == "(" and _is_sum(found[index + 1 :]))
            if token in parameters and valued:  # It is a kind's option, with its value.
                continue
            if token == "somewhere" and after in SIDES:
                found[index] = token.update("SOMEWHERE")
            elif token == "of" and after.type in ("NAME", "LPAR"):
                found[index] = token.update("OF")
                is_number = before.type == "NUMBER" or before in variables
                opens = earlier.type in _BEFORE_OPERAND and not is_offset(found[: index - 1])
                if is_number and opens and after == "(":
                    found[index - 1] = before.update("COUNT")
    return found[2:-1]


def is_offset(tokens: list[Token]) -> bool:
    """Whether the last token is the comma of ``at dx,dy``."""
    marks = [token for token in tokens if token.type in ("AT", "COMMA")]
    return tokens[-1] == "," and marks[-2:] == ["at", ","]


def _is_sum(tokens: list[Token]) -> bool:
    """Whether the parenthesis that they begin with could hold a number."""
    depth = 0
    for token, after in itertools.pairwise(tokens):
        depth += (token == "(") - (token == ")")
        if not depth:
            break
        if token.type not in _IN_SUMS or (token.type in _ENDS and after.type in _STARTS):
            return False
    return True
