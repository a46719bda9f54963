"""The lines under ``head votes``, checked against the sentences that they name."""

from collections.abc import Collection, Sequence

from ...graph import limits
from ...graph.diagnostics import Mistake, Span
from ...graph.heads import ClassVotes
from ...wording import suggest
from ..syntax import statements as s
from .notes import Notes


def read_votes(
    lines: Sequence[s.VotesLine],
    shown: Collection[str],
    hidden: Collection[str],
    notes: Notes,
) -> tuple[ClassVotes, ...]:
    """``shown`` and ``hidden`` are the names of sentences."""
    classes: dict[str, tuple[Span, dict[str | None, int]]] = {}
    current: dict[str | None, int] | None = None
    for line in lines:
        if line.name:
            name, current = " ".join(line.name.text.split()), {}
            if not 0 < len(name) <= 1000:
                notes.add(Mistake(line.name.span, "a class's name has 1 to 1,000 characters"))
            elif (first := classes.setdefault(name, (line.span, current)))[1] is not current:
                reason = f"line {first[0].line} already gives the votes of `{name}`"
                notes.add(Mistake(line.name.span, reason, "to run on, start a line with a vote"))
        elif current is None:
            notes.add(Mistake(line.span, "these votes have no class", "write `Sandal: +4 gap`"))
            continue
        for vote in line.votes:
            if mistake := _mistake(vote, current, shown, hidden):
                notes.add(mistake)
            else:
                current[vote.sentence.text if vote.sentence else None] = int(vote.points.value)
    return tuple(
        ClassVotes(
            name=name,
            votes=tuple((key, count) for key, count in votes.items() if key),
            start=votes.get(None, 0),
        )
        for name, (_, votes) in classes.items()
    )


def _mistake(
    vote: s.Vote, given: Collection[str | None], shown: Collection[str], hidden: Collection[str]
) -> Mistake | None:
    count, name = vote
    most = limits.VOTES if name else limits.START
    if not abs(count.value) <= most or not count.value.is_integer():
        what = "a vote" if name else "a class's start"
        return Mistake(count.span, f"{what} is a whole number from -{most} to {most}")
    if name is None:
        hint = "every other number needs the name of a sentence after it"
        return (
            Mistake(count.span, "this class has a start already", hint) if None in given else None
        )
    if name.text in given:
        return Mistake(name.span, f"this class votes on `{name.text}` already")
    if name.text in hidden:
        reason = f"`{name.text}` is in a hidden layer, which the head does not see"
        return Mistake(name.span, reason, f"add a sentence such as `much: {name.text} over all`")
    if name.text not in shown:
        hint = (
            suggest(name.text, shown) or f"name a sentence above, as in `{name.text}: ink over top`"
        )
        return Mistake(name.span, f"there is no sentence `{name.text}`", hint)
    return None
