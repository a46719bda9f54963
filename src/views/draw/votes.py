"""A page's votes as a Graphviz table: a row for each sentence, and a column for each class."""

from collections.abc import Iterator, Sequence

from ...graph.describe.line import assignments, write_ramp
from ...graph.describe.looks import first_term, has_angle, lean
from ...graph.describe.names import Sentence
from ...graph.describe.whole_spec import layer_settings
from ...graph.graph import Graph
from ...graph.heads import ClassVotes, Voting
from ...graph.nodes import Of, Word
from ...graph.pooling import Region
from ...graph.settings import STYLE, Values
from ..colours import AGAINST, FOR
from .labels import small, text

_CLASSES_ACROSS = 12
_SIDE = 21
"""Of the little picture that shows a sentence's place, in points."""
_LEANS = {"upright": "│", "flat": "─", "uphill": "╱", "downhill": "╲", "slanting": "╳", "": "✳"}
_SHAPES = {"corner": "┐", "brightspot": "○", "darkspot": "●", "texture": "░", "blank": "□"}
_RULE, _SHADE = "#cccccc", "#eeeeee"


def votes_table(graph: Graph, sentences: Sequence[Sentence]) -> str:
    """As an HTML-like label. Many classes run on in further blocks below."""
    assert isinstance(graph.head, Voting)
    classes, rows = graph.head.classes, list[str]()
    for start in range(0, len(classes), _CLASSES_ACROSS):
        rows += _block(graph, sentences, classes[start : start + _CLASSES_ACROSS])
    opening = f'<table border="0" cellborder="0" cellspacing="1" cellpadding="1" color="{_RULE}">'
    return f"<{opening}{''.join(f'<tr>{row}</tr>' for row in rows)}</table>>"


def _block(
    graph: Graph, sentences: Sequence[Sentence], classes: Sequence[ClassVotes]
) -> Iterator[str]:
    left, votes = 2 if graph.finds else 3, [dict(each.votes) for each in classes]
    width = max(9, 60 // len(classes))
    heads = (
        f'<td valign="bottom"><b>{small(each.name, 8, width, 24)}</b></td>' for each in classes
    )
    yield f'<td colspan="{left}"></td>{"".join(heads)}'
    for members, defaults, holding in layer_settings(graph.sentences, graph.finds):
        if own := [each for each in members if each in sentences]:
            title = small(_layer_line(own[0], defaults, holding), 8, 110)
            span = left + len(classes)
            yield f'<td colspan="{span}" align="left" bgcolor="{_SHADE}">{title}</td>'
        for sentence in own:
            name, region = str(sentence.detector.name), sentence.detector.pooling.kept[0]
            said = " ".join(filter(None, sentence.parts(holding)))
            ramp = small(write_ramp(sentence.detector.pooling) or " ", 7, colour="#555555")
            words = f"<b>{small(name, 9, 46)}</b><br/>{small(said, 8, 52)} {ramp}"
            yield (
                f'<td><font face="DejaVu Sans">{_shape(sentence)}</font></td>'
                + ("" if graph.finds else f'<td cellpadding="2">{_place(region)}</td>')
                + f'<td align="left" balign="left">{words}</td>'
                + "".join(_vote(each.get(name, 0)) for each in votes)
            )
    starts = (f"<td>{small(_signed(each.start), 10)}</td>" for each in classes)
    yield f'<td colspan="{left}" align="right">{small("starts at", 9)}</td>{"".join(starts)}'


def _layer_line(first: Sentence, defaults: Values, holding: Values) -> str:
    own = {key: value for key, value in holding.items() if key != "normalise"}
    usual = {**defaults, **STYLE, "cell": 1, "grid": (1, 1)}  # Nothing is left to the layers above.
    return " ".join(["layer", first.layer.name, *assignments(own, usual)])


def _signed(count: int) -> str:
    return f"{count:+}".replace("-", "−") if count else "0"


def _vote(count: int) -> str:
    """Deeper in colour the larger it is. Its sign says the same without colour."""
    if not count:
        return f'<td width="26" bgcolor="#fafafa">{small("·", 10, colour=_RULE)}</td>'
    depth, colour = 0.1 + 0.05 * min(abs(count), 9), FOR if count > 0 else AGAINST
    tint = bytes(round(255 - depth * (255 - part)) for part in bytes.fromhex(colour[1:]))
    return f'<td width="26" bgcolor="#{tint.hex()}">{small(_signed(count), 10)}</td>'


def _shape(sentence: Sentence) -> str:
    """A sign for its first word: the lean of an edge or a line, a spot, a corner or a tone."""
    term, turn = first_term(sentence.detector.node)
    word = term.word if isinstance(term, Of) else term
    if not isinstance(word, Word):
        return "◇"
    sign = _LEANS[lean(word.value or 0, turn)] if has_angle(word) else _SHAPES.get(word.name, "■")
    return text(sign)


def _place(region: Region) -> str:
    """The picture as a square, with the sentence's rectangle filled in."""
    heights, widths = (
        _parts(stretch, count) for stretch, count in zip(region.stretches, region.grid, strict=True)
    )
    rows = (
        "".join(
            f'<td fixedsize="true" width="{width}" height="{height}"'
            f' bgcolor="{"#333333" if down and across else "#dddddd"}"></td>'
            for width, across in widths
        )
        for height, down in heights
    )
    inside = "".join(f"<tr>{row}</tr>" for row in rows)
    size = f'fixedsize="true" width="{_SIDE}" height="{_SIDE}"'
    return f'<table border="0" cellspacing="0" cellpadding="0" {size}>{inside}</table>'


def _parts(stretch: tuple[int, int], count: int) -> list[tuple[int, bool]]:
    """The lengths before, within and after a stretch of a side, and which is within."""
    start = min(round(_SIDE * stretch[0] / count), _SIDE - 1)
    stop = max(round(_SIDE * (stretch[1] + 1) / count), start + 1)
    parts = (start, False), (stop - start, True), (_SIDE - stop, False)
    return [part for part in parts if part[0]]
