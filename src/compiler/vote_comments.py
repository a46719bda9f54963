"""The comments on and among the lines of votes, each with the class that it is about."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from lark import Token

from ..data.readers.chunks import label_text
from ..graph.spelling import unquote
from .syntax.lexing import lex


@dataclass
class _Remarks:
    above: list[str] = field(default_factory=list)
    beside: list[str] = field(default_factory=list)
    """One for each of the class's lines, which may be empty."""
    below: list[str] = field(default_factory=list)


class VoteComments:
    """A comment on a line of its own is about the votes under it. If it stands right under some
    votes, and a blank line follows, it is about those.

    ``lines`` are each line's tokens and comment, and whether it holds votes. ``taken`` are the
    numbers of the lines that ``around`` stands in for.
    """

    def __init__(self, lines: Iterable[tuple[list[Token], str, bool]]) -> None:
        self.taken: list[int] = []
        self._classes: dict[str, _Remarks] = defaultdict(_Remarks)
        name, after_votes, gap = "", False, list[tuple[int, str]]()
        for number, (tokens, comment, votes) in enumerate(lines, 1):
            if not tokens:
                gap.append((number, comment))
                continue
            if votes:
                comments = [text for _, text in gap]
                blank = comments.index("") if "" in comments else 0
                if after_votes:
                    self._classes[name].below += comments[:blank]
                elif blank:  # These are about the head, and stay under it.
                    gap = gap[blank + 1 :]
                name = _class_of(tokens) or name
                self._classes[name].above += filter(None, comments[blank:])
                self._classes[name].beside.append(comment)
                self.taken += [*(line for line, _ in gap), number]
            after_votes, gap = votes, []

    def around(self, lines: Iterable[str]) -> list[str]:
        """New lines of votes, with the comments. Those of classes that are gone come last."""
        by_class: dict[str, list[str]] = defaultdict(list)
        name = ""
        for line in lines:
            name = _class_of(lex(line, 0, voting=True).tokens) or name
            by_class[name].append(line)
        found: list[str] = []
        for name, own in by_class.items():
            remarks = self._classes.get(name, _Remarks())
            beside = remarks.beside + [""] * len(own)
            found += [*remarks.above, *filter(None, beside[len(own) :])]
            found += [f"{line} {comment}" for line, comment in zip(own, beside, strict=False)]
            if remarks.below:
                found += [*remarks.below, ""]
        for name, remarks in self._classes.items():
            comments = [*remarks.above, *filter(None, remarks.beside), *remarks.below]
            if comments and name not in by_class:
                found += ["", f"# On {name or 'a class'}, which has no votes now:", *comments]
        return found


def _class_of(tokens: list[Token]) -> str:
    """Empty for a line that continues the one above."""
    if tokens[0].type != "CLASS":
        return ""
    name = unquote(tokens[0]) if tokens[0][0] in '"“„' else str(tokens[0])
    return label_text(" ".join(name.split()))
