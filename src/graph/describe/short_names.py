"""Names for a page's sentences. Each says what is measured and where, never what it may be."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ..frozen import changed
from ..graph import Graph
from ..kinds.library import library_of
from ..layers import Detector, named_in
from ..nodes import And, Node, Of, Slack, Turned, Unless
from ..pooling import Pooling
from ..settings import STYLE
from ..words import WORDS
from .alignment import WIDTH
from .differences import Difference, differences
from .line import phrase, style_of, write_regions
from .looks import first_term
from .nouns import above_surroundings, kind_noun, noun
from .numbers import spelt
from .places import bands

_ROWS = "top", "upper", "middle", "lower", "bottom"
_COLUMNS = "left", "left", "", "right", "right"
_LONGEST = 100
"""The language allows no longer name."""
_LONGEST_NOUN = 60


def short_noun(node: Node) -> str:
    """What a sentence's first word measures: ``dark_line``."""
    return _joined(_bounded(noun(*first_term(node))))


def short_name(detector: Detector, apart: Sequence[Difference] = (), brief: bool = False) -> str:
    """``dark_line_lower_left``: what is measured and where, with any words that set it apart.

    A ``brief`` one names the first word alone.
    """
    before, after, area, last = (
        [each.words for each in apart if each.stands == stands]
        for stands in ("before", "after", "area", "last")
    )
    what = _first_word(detector) if brief else _what(detector)
    # "no coarse dark line", since a "coarse no dark line" means nothing.
    negation = ["no"] if what.startswith("no ") else []
    what = what.removeprefix("no ")
    after = [words for words in after if not what.endswith(words)]
    name = _joined(*negation, *before[::-1], what, *after, _where(detector.pooling), *area, *last)
    return f"{name}_here" if name in WORDS else name  # It would hide the word.


def _joined(*words: str) -> str:
    return "_".join(" ".join(words).split())


def _bounded(words: str) -> str:
    """Users' names are never cut, so one that leaves no room is left out."""
    return words if len(words) <= _LONGEST_NOUN else "pattern"


def _what(detector: Detector) -> str:
    if detector.call:
        return _bounded(kind_noun(detector.call.kind))
    inner = detector.node
    if compared := _beside_surroundings(inner):
        return _bounded(compared)
    if isinstance(inner, Slack) and detector.pooling.is_peak and not detector.pooling.over:
        return _bounded(f"{noun(inner)} nearby")
    while isinstance(inner, Turned):
        inner = inner.source
    # With no place to go by, an arrangement is known by its parts.
    whole = isinstance(inner, And) and not detector.node.is_simple and _is_whole(detector.pooling)
    return _bounded(noun(detector.node, whole=whole))


def _beside_surroundings(node: Node) -> str:
    for amount, tone, below in ("more", "lighter", False), ("less", "darker", True):
        if isinstance(node, Unless) and (own := above_surroundings(node, below)):
            return f"{tone if noun(own) == 'light' else f'{amount} {noun(own)}'} than around"
    return ""


def _first_word(detector: Detector) -> str:
    term, turn = first_term(detector.node)
    if detector.call or _what(detector).startswith("no ") or _beside_surroundings(detector.node):
        return _what(detector)
    return _bounded(noun(term.word if isinstance(term, Of) else term, turn))


def _is_whole(pooling: Pooling) -> bool:
    region = pooling.kept[0]
    return (region.height, region.width) == region.grid


def _where(pooling: Pooling) -> str:
    if pooling.is_peak and not pooling.over:  # On a page that finds, every sentence is anywhere.
        return ""
    count = "count" if pooling.pool == "count" else ""
    if pooling.dimensions > 1:
        return f"{count} by region"
    if _is_whole(pooling):
        return count or ("anywhere" if pooling.pool == "max" else "overall")
    row, column = bands(pooling.kept[0])
    if row is None and column is None:
        return f"{count} broadly"
    if row in (None, 2) and column == 2:
        return f"{count} centre"
    vertical = "" if row is None else _ROWS[row]
    return f"{count} {vertical} {'' if column is None else _COLUMNS[column]}"


def _options(
    detector: Detector, apart: Sequence[Difference], layer: str, brief: bool
) -> Iterator[str]:
    """The name, and then what is left for a sentence that is another's twin or has its name."""
    yield short_name(detector, apart, brief)
    yield short_name(detector, apart)
    yield short_name(detector, apart[-1:])
    yield _joined(short_name(detector, apart), "in", layer)
    for number in itertools.count(2):
        yield _joined(short_name(detector), "version", spelt(number))


def with_names(graph: Graph) -> Graph:
    """The Graph with a name for each sentence that the head sees and that has none."""
    named = _with_names(graph, ())
    shown = (each for layer in named.layers if not layer.hidden for each in layer.detectors)
    brief = {changed(each, name=None) for each in shown if _line_width(each) > WIDTH}
    return _with_names(graph, brief) if brief else named


def _line_width(detector: Detector) -> int:
    """On a page, where its layer states every setting but the scale."""
    sentence = phrase(detector.node, {**STYLE, **style_of(detector.node), "scale": 1})
    return len(f"  {detector.name}: {sentence} {write_regions(detector.pooling)}")


def _with_names(graph: Graph, brief: Collection[Detector]) -> Graph:
    named = named_in(graph.layers)
    taken = {*named, *library_of(graph.kinds).own}
    alike = defaultdict(list)
    for layer in graph.layers:
        for detector in layer.detectors:
            if not (layer.hidden or detector.name):
                alike[short_name(detector)].append((layer.name, detector))
    names = {}
    for stem, members in sorted(alike.items()):
        members.sort(key=repr)  # Who gets a name that two want must not depend on the lines' order.
        # A sentence that has the name already keeps it, and the others are told from it.
        holder = [named[stem]] if stem in named else []
        told = differences([*(detector for _, detector in members), *holder])
        for (layer_name, detector), apart in zip(members, told, strict=False):
            options = _options(detector, apart, layer_name, detector in brief)
            name = next(each for each in options if each not in taken and len(each) <= _LONGEST)
            taken.add(name)
            names[layer_name, detector] = name
    layers = [
        changed(
            layer,
            detectors=tuple(
                changed(each, name=names.get((layer.name, each), each.name))
                for each in layer.detectors
            ),
        )
        for layer in graph.layers
    ]
    return changed(graph, layers=layers)
