"""Writing fitted votes into a person's own text, which keeps its wording and comments."""

import re
from collections import Counter
from collections.abc import Iterator

from lark import Token

from ..graph.describe.alignment import WIDTH
from ..graph.describe.line import assignments, write_ramp
from ..graph.describe.whole_spec import votes_lines
from ..graph.diagnostics import Mistake, SpecError
from ..graph.graph import Graph
from ..graph.spelling import show
from .formatting import format_spec
from .source import split_lines
from .syntax.lexing import is_votes, is_voting, join, lex


def _lines(text: str) -> Iterator[tuple[list[Token], str, bool]]:
    """Each line's tokens and comment, and whether it holds votes."""
    voting = False
    for number, line in enumerate(split_lines(text), 1):
        tokens, comment = lex(line, number, voting)
        voting = is_voting(tokens, voting)
        yield tokens, comment, bool(tokens) and is_votes(tokens, voting)


def lacks_only_votes(text: str) -> bool:
    """Whether it pools ``over`` rectangles, as a page does, but has no ``head`` line."""
    try:
        lines = [tokens for tokens, _, _ in _lines(text) if tokens]
    except Mistake:  # The compiler will say where.
        return False
    pools = any(token.type == "OVER" for tokens in lines for token in tokens)
    return pools and not any(tokens[0].type == "HEAD" for tokens in lines)


def without_votes(text: str) -> str:
    """The text under ``head votes``, with none yet. Every line keeps its number."""
    lines, headed = [], False
    for line, (tokens, comment, votes) in zip(split_lines(text), _lines(text), strict=True):
        if tokens[:1] == ["head"] and tokens[0].type != "KEY":
            headed, own = True, tokens[1:2] == ["votes"]
            settings = re.sub(r" temperature[= ]\S+", "", f" {join(tokens[2:])}") if own else ""
            lines.append(f"head votes{settings} {comment}")
        else:
            lines.append(comment if votes else line)
    return "\n".join([*lines, *["head votes"] * (not headed)])


def check_one_a_line(graph: Graph) -> None:
    assert graph.origin
    shown = [at for (layer, _), at in graph.origin.places.items() if not graph.layers[layer].hidden]
    for place in (place for place, count in Counter(shown).items() if count > 1):
        reason = "`all` makes several sentences here, and each needs a name to be voted on"
        raise SpecError([graph.origin.source.diagnose(Mistake(place, reason, "write one a line"))])


def with_votes_of(text: str, before: Graph, after: Graph) -> str:
    """``text`` is from ``without_votes``, and compiles to ``before``."""
    assert before.origin
    changes = {
        place.line: (before.layers[i].detectors[j], after.layers[i].detectors[j])
        for (i, j), place in before.origin.places.items()
    }
    lines, waiting = list[str](), ""
    for number, (tokens, comment, _) in enumerate(_lines(text), 1):
        if waiting and tokens[:1] != ["says"]:
            lines, waiting = [*lines, waiting], ""
        code, more = join(tokens), []
        if number in changes:
            old, new = changes[number]
            code = f"{new.name}: " * (old.name != new.name) + code
            ramp = write_ramp(new.pooling) if old.pooling != new.pooling else ""
            if new.says is None and len(f"  {code} {ramp}") <= WIDTH:
                code = f"{code} {ramp}"
            else:
                waiting = ramp
        elif tokens[:2] == ["head", "votes"]:
            code += f" temperature={show(getattr(after.head, 'temperature', 1.0))}"
            more = votes_lines(after.head)
        lines += [f"{code} {comment}", *more]
    if rules := assignments(dict(after.images), dict(before.images)):
        top = next(n for n, line in enumerate(lines) if not line.lstrip().startswith("#"))
        lines[top:top] = [*[""] * bool(top), " ".join(rules), ""]
    return format_spec("\n".join([*lines, waiting]), file=before.origin.source.file)
