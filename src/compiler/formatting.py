"""``sightword fmt``: standard spacing and indentation, with every comment kept."""

import itertools
import re

from lark import Token

from ..graph.describe.alignment import PageRow, aligned
from ..graph.heads import VOTING
from ..graph.settings import RAMP
from ..graph.spelling import quote, unquote
from .compile import compile_quietly
from .source import split_lines
from .syntax.lexing import is_votes, is_voting, join, lex

_MARGIN = ("define", "layer", "head", "import")


def format_spec(text: str, *, file: str = "<spec>") -> str:
    """Rewrite a spec tidily. Order, comments and meaning stay; raises SpecError on a mistake.

    >>> format_spec("JUNCTION  30°   90 AND = min   # a collar")
    'junction 30 90 and=min  # a collar\\n'
    """
    is_page = compile_quietly(text, file)[0].head.kind in VOTING
    rows: list[tuple[str | None, str, str]] = []
    blocks: list[dict[int, PageRow]] = [{}]
    inside, previous, voting = "", "", False
    for number, line in enumerate(split_lines(text), 1):
        tokens, comment = lex(line, number, voting)
        if not tokens:
            rows.append((None, "", comment))
            continue
        voting = is_voting(tokens, voting)
        opener = "" if tokens[0].type in ("KEY", "CLASS") else str(tokens[0])
        indent = "" if opener in _MARGIN else previous + "  " if opener == "says" else inside
        inside = "  " if opener == "layer" else inside
        previous = indent
        if opener in _MARGIN:
            blocks.append({})
        elif is_page and (row := _page_row(tokens, voting)):
            blocks[-1][len(rows)] = row
        rows.append((indent, join(tokens), comment))
    for block in blocks:
        for index, code in zip(block, aligned([*block.values()]), strict=True):
            rows[index] = "  ", code[2:], rows[index][2]
    lines: list[str] = []
    following = ""
    for own, code, comment in reversed(rows):
        # A comment on its own line is indented like the statement under it.
        following = following if own is None else own
        lines.append((following + "  ".join(filter(None, (code, comment)))).rstrip())
    tidy = "\n".join(itertools.dropwhile(lambda line: not line, reversed(lines)))
    return re.sub(r"\n{3,}", "\n\n", tidy).rstrip("\n") + "\n" if tidy else ""


def _page_row(tokens: list[Token], voting: bool) -> PageRow | None:
    """A sentence or a line of votes, in the columns of a page."""
    if is_votes(tokens, voting):
        label, votes = "", ""
        for before, token in itertools.pairwise([Token("CLASS", ""), *tokens]):
            if token.type == "CLASS":
                label = f"{quote(unquote(token)) if token[0] in '“„' else token}:"
            elif token.type == "NUMBER":
                votes += f"  {before if before.type in ('SIGN', 'ADD') else '+'}{token}"
            elif token.type == "NAME":
                votes += f" {token}"
        return PageRow(label, votes.strip())
    if tokens[0] == "says" or (tokens[0].type == "KEY" and tokens[0] not in RAMP):
        return None
    named = 2 if tokens[1:2] == [":"] else 0
    ramp = next((n for n, t in enumerate(tokens) if t.type == "KEY" and t in RAMP), len(tokens))
    return PageRow(join(tokens[:named]), join(tokens[named:ramp]), join(tokens[ramp:]))
