"""Writing fitted votes into a person's own text, which keeps its wording and comments."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from lark import Token

from ..graph import limits
from ..graph.describe.alignment import WIDTH
from ..graph.describe.whole_spec import votes_lines
from ..graph.diagnostics import Mistake, Span, SpecError, SpecText
from ..graph.graph import Graph
from ..graph.heads import Voting
from ..graph.images import ImageRules
from ..graph.kinds.expression import last_operand
from ..graph.layers import Detector
from ..graph.settings import RAMP
from .edits import Edits
from .formatting import format_spec
from .resolve.outline import Outline
from .resolve.resolver import Resolver
from .source import split_lines
from .syntax.lexing import VOTE_OPENERS, code_of, is_votes, is_voting, join, lex, opens_votes
from .syntax.statements import Sentence
from .vote_comments import VoteComments

_HEAD = re.compile(r"head\b(?! *=)[^:]*$")
_SETTING = re.compile(r"(\w+)[= ](\S+)")


def _lines(text: str) -> Iterator[tuple[list[Token], str, bool]]:
    """Each line's tokens and comment, and whether it holds votes."""
    voting = False
    for number, line in enumerate(split_lines(text), 1):
        tokens, comment = lex(line, number, voting)
        voting = is_voting(tokens, voting)
        yield tokens, comment, bool(tokens) and is_votes(tokens, voting)


def lacks_only_votes(text: str) -> bool:
    """Whether it pools ``over`` rectangles, as a page does, but has no ``head`` line."""
    lines = [*map(code_of, split_lines(text))]
    if any(map(_HEAD.match, lines)):
        return False
    try:
        pooled = (lex(code, 0).tokens for code in lines if "over" in code)
        return any(token.type == "OVER" for tokens in pooled for token in tokens)
    except Mistake:  # The compiler will say where.
        return False


def without_votes(text: str) -> str:
    """The text under ``head votes``, or its own ``head finds``, with no votes yet.

    Every line keeps its number.
    """
    lines = [*split_lines(text)]
    codes = [*map(code_of, lines)]
    if sum(bool(_HEAD.match(code)) for code in codes) > 1:
        return text  # The compiler will say where.
    last_code = max((index for index, code in enumerate(codes) if code), default=0)
    closing, voting, strays = ["head votes"], False, 0
    for index, code in enumerate(codes):
        if not (voting or _HEAD.match(code)):
            continue
        tokens, comment = lex(lines[index], index + 1, voting)
        voting = is_voting(tokens, voting)
        strays += voting and bool(tokens) and tokens[0].type not in ("HEAD", "KEY", *VOTE_OPENERS)
        if strays > limits.MISTAKES:
            break  # The compiler stops here too.
        if tokens and is_votes(tokens, voting):
            lines[index] = comment
        elif _HEAD.match(code):
            head = _votes_head(tokens)
            if opens_votes(tokens) or index == last_code:
                lines[index], closing = f"{head} {comment}", []
            else:  # Sentences may follow another head. Here they would be read as votes.
                lines[index], closing = comment, [head]
    return "\n".join([*lines, *closing])


def _votes_head(tokens: list[Token]) -> str:
    """A ``head`` line for votes. Of another head's line, only the rules for images stay."""
    settings = f" {join(tokens[2:])}"
    if opens_votes(tokens):
        return f"head {tokens[1]}" + re.sub(r" temperature[= ]\S+", "", settings)
    rules = (found for found in _SETTING.finditer(settings) if found[1] in ImageRules.model_fields)
    return " ".join(["head votes", *(found[0] for found in rules)])


def check_one_a_line(graph: Graph) -> None:
    assert graph.origin
    shown = [at for (layer, _), at in graph.origin.places.items() if not graph.layers[layer].hidden]
    for place in (place for place, count in Counter(shown).items() if count > 1):
        reason = "`all` makes several sentences here, and each needs a name to be voted on"
        raise SpecError([graph.origin.source.diagnose(Mistake(place, reason, "write one a line"))])


def with_votes_of(text: str, before: Graph, after: Graph) -> str:
    """``text`` with the names, ramps, rules for images and votes of ``after``.

    ``text`` may have votes, whose comments then stay with their classes. ``before`` is what
    ``without_votes(text)`` compiles to.
    """
    assert before.origin and isinstance(after.head, Voting)
    source = SpecText(before.origin.source.file, split_lines(without_votes(text)))
    resolver = Resolver(source)
    resolver.run()
    outline, edits = resolver.outline, Edits(source.lines)
    assert outline.head
    changes = {
        place.line: (before.layers[i].detectors[j], after.layers[i].detectors[j])
        for (i, j), place in before.origin.places.items()
    }
    for section in outline.sections:
        for sentence in section.sentences:
            if sentence.span.line in changes:
                _write_sentence(edits, source, sentence, *changes[sentence.span.line])
            elif not section.hidden:
                _comment_out(edits, sentence)
    each = getattr(after.head, "each", 0)
    fitted = {"each": each} if each else {"temperature": after.head.temperature}
    for setting in edits.set_values(outline.head_settings, fitted):
        edits.append(outline.head.kind.span, setting)
    _write_image_rules(edits, source, outline, before.images, after.images)
    comments = VoteComments(_lines(text))
    for number in comments.taken:
        edits.remove_line(number)
    first_vote = min(comments.taken, default=outline.head.span.line)
    edits.add_below(first_vote, comments.around(votes_lines(after.head)))
    return format_spec(edits.text(), file=source.file)


def _write_sentence(
    edits: Edits, source: SpecText, sentence: Sentence, old: Detector, new: Detector
) -> None:
    label = f"{new.name}: " if old.name != new.name else ""
    edits.prepend(sentence.span, label)
    if old.pooling.ramp == new.pooling.ramp:
        return
    trailing = (*last_operand(sentence.body).settings, *sentence.settings)
    written = [setting for setting in trailing if setting.key.text in RAMP]
    values = dict(zip(RAMP, new.pooling.ramp or (None, None), strict=True))
    if not (missing := " ".join(edits.set_values(written, values))):
        return
    code = join(lex(source.lines[sentence.span.line - 1], 0).tokens)
    if written and written[0].key.text == "to":
        edits.prepend(written[0].key.span, f"{missing} ")
    elif written:
        edits.append(edits.place_of(written[0]), missing)
    elif sentence.says or len(f"  {label}{code} {missing}") > WIDTH:
        edits.add_below((sentence.says or sentence).span.line, [missing])
    else:
        edits.append(sentence.span, missing)


def _comment_out(edits: Edits, repeat: Sentence) -> None:
    """The compiler left it out. It would be kept, now that the sentence it repeats has a name."""
    lines = {repeat.span.line, (repeat.says or repeat).span.line}
    for line in lines:
        edits.prepend(Span(line), "# ")
    for setting in repeat.settings:
        if setting.key.span.line not in lines:
            edits.replace(edits.place_of(setting), "")


def _write_image_rules(
    edits: Edits, source: SpecText, outline: Outline, old: ImageRules, new: ImageRules
) -> None:
    assert outline.head
    usual = ImageRules()
    values = {
        key: None if value == getattr(usual, key) else value
        for key, value in new
        if value != getattr(old, key)
    }
    if not (missing := " ".join(edits.set_values(outline.image_settings, values))):
        return
    if outline.options & values.keys():  # On a line of its own, it would set a kind's option.
        edits.append(outline.head.span, missing)
    elif outline.image_settings:
        edits.append(edits.place_of(outline.image_settings[-1]), missing)
    else:
        opening = itertools.takewhile(lambda line: line.lstrip().startswith("#"), source.lines)
        edits.add_below(len([*opening]), ["", missing, ""])
