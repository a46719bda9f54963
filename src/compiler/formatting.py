"""``sightword fmt``: standard spacing and indentation, with every comment kept."""

import itertools
import re

from .compile import compile_quietly
from .syntax.lexing import join, lex, split_lines

_MARGIN = ("define", "layer", "head")


def format_spec(text: str, *, file: str = "<spec>") -> str:
    """Rewrite a spec tidily. Order, comments and meaning stay; raises SpecError on a mistake.

    >>> format_spec("JUNCTION  30°   90 AND = min   # a collar")
    'junction 30 90 and=min  # a collar\\n'
    """
    compile_quietly(text, file)
    rows: list[tuple[str | None, str, str]] = []
    inside = ""
    previous = ""
    for number, line in enumerate(split_lines(text), 1):
        tokens, comment = lex(line, number)
        if not tokens:
            rows.append((None, "", comment))
            continue
        opener = "" if tokens[0].type == "KEY" else str(tokens[0])
        indent = "" if opener in _MARGIN else previous + "  " if opener == "says" else inside
        inside = "  " if opener == "layer" else inside
        previous = indent
        rows.append((indent, join(tokens), comment))
    lines: list[str] = []
    following = ""
    for own, code, comment in reversed(rows):
        # A comment on its own line is indented like the statement under it.
        following = following if own is None else own
        lines.append((following + "  ".join(filter(None, (code, comment)))).rstrip())
    tidy = "\n".join(itertools.dropwhile(lambda line: not line, reversed(lines)))
    return re.sub(r"\n{3,}", "\n\n", tidy).rstrip("\n") + "\n" if tidy else ""
