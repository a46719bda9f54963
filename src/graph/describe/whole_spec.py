"""A Graph as canonical text."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from ..heads import HeadSpec, Voting, default_normalise, settings_of
from ..images import ImageRules
from ..kinds.expression import Definition
from ..kinds.library import library_of, recognised
from ..nodes import Word
from ..pooling import PEAK, Pooling
from ..settings import INHERITED, LAYER, POOLING, STYLE, Values, default_grid
from ..spelling import quote
from ..words import WORDS, choices
from .alignment import WIDTH, PageRow, aligned, label_width
from .line import assignments, prevailing, write_ramp, write_regions
from .names import Sentence

_LAYER_WIDE = (*POOLING, "orientations", "gamma", "contrast", "light", "and")
_BARE = re.compile(r"\w+")


class Printable(Protocol):
    """What is printed of a Graph."""

    @property
    def sentences(self) -> Sequence[Sentence]: ...
    @property
    def definitions(self) -> Sequence[str]: ...

    kinds: tuple[Definition, ...]
    head: HeadSpec
    images: ImageRules


def spec_lines(
    graph: Printable, comments: Mapping[str, str] | None = None
) -> Iterator[tuple[str, Sequence[Sentence]]]:
    """Each line, and the sentences that it says. ``comments`` follow the sentences they name."""
    rules = assignments(dict(graph.images), dict(ImageRules()))
    # On a line of its own, `size=` would set a kind's option of that name.
    shadowed = bool(library_of(graph.kinds).options & ImageRules.model_fields.keys())
    imports = "\n".join(sorted({f"import {kind.library}" for kind in graph.kinds if kind.library}))
    for block in filter(None, [imports, "" if shadowed else " ".join(rules), *graph.definitions]):
        yield from ((line, ()) for line in f"{block}\n".split("\n"))
    for members, defaults, holding in layer_settings(graph.sentences, graph.head.kind == "finds"):
        layer = members[0].layer
        defaults = {**defaults, "normalise": default_normalise(graph.head.kind)}
        always = {} if layer.hidden or graph.head.kind == "finds" else {"grid": None}
        opening = ["layer", layer.name, *(["hidden"] if layer.hidden else [])]
        yield " ".join([*opening, *assignments(holding, {**defaults, **always})]), ()
        if isinstance(graph.head, Voting):
            yield from _page_lines(members, holding)
        else:
            yield from _plain_lines(members, holding, comments or {})
        yield "", ()
    yield " ".join([head_line(graph.head), *rules * shadowed]), ()
    yield from ((line, ()) for line in votes_lines(graph.head))


def _says(sentence: Sentence) -> str:
    return "" if sentence.detector.says is None else f" says {quote(sentence.detector.says)}"


def _plain_lines(
    members: list[Sentence], holding: Values, comments: Mapping[str, str]
) -> Iterator[tuple[str, Sequence[Sentence]]]:
    texts = [
        member.written(holding)
        + _says(member)
        + (f"  # {comments[member.name]}" if member.name in comments else "")
        for member in members
    ]
    index = 0
    while index < len(members):
        text, count = _fold(members[index], texts, index)
        yield f"  {text}", members[index : (index := index + count)]


def _page_lines(
    members: list[Sentence], holding: Values
) -> Iterator[tuple[str, Sequence[Sentence]]]:
    rows: list[PageRow] = []
    said: list[Sequence[Sentence]] = []
    labels = [f"{member.detector.name}:" if member.detector.name else "" for member in members]
    for label, member in zip(labels, members, strict=True):
        (sentence, own), ramp = member.parts(holding), write_ramp(member.detector.pooling)
        body = f"{sentence} {own}".rstrip() + _says(member)
        room = WIDTH - 5 - max(len(label), label_width(labels))
        if ramp and (_says(member) or len(body + ramp) > room):
            own = "" if _says(member) else own
            body = sentence if own else body
            rows += [PageRow(label, body), PageRow("", "", f"{ramp} {own}".rstrip())]
        else:
            rows.append(PageRow(label, body, ramp))
        said += [[member]] * (len(rows) - len(said))
    return zip(aligned(rows), said, strict=True)


def head_line(head: HeadSpec) -> str:
    values = {key: getattr(head, key) for key in settings_of(type(head))}
    words = ["head", head.kind, *assignments(values, dict(type(head)()))]
    if head.kind == "finds" and head.ignored:
        kept = Pooling.model_construct(grid=head.grid, regions=head.ignored)
        words += ["not", write_regions(kept)]
    return " ".join(words)


def votes_lines(head: HeadSpec) -> list[str]:
    """Each class with its votes, which run on to further lines."""
    classes = head.classes if isinstance(head, Voting) else ()
    labels = [f"{c.name if _BARE.fullmatch(c.name) else quote(c.name)}:" for c in classes]
    rows: list[PageRow] = []
    for label, each in zip(labels, classes, strict=True):
        items = [f"{count:+} {name}" for name, count in each.votes]
        items += [f"{each.start:+}"] if each.start or not items else []
        rows.append(PageRow(label, items[0]))
        for item in items[1:]:
            own, body, _ = rows[-1]
            if 3 + max(len(own), label_width(labels)) + len(f"{body}  {item}") <= WIDTH:
                rows[-1] = PageRow(own, f"{body}  {item}")
            else:
                rows.append(PageRow("", item))
    return aligned(rows)


def layer_settings(
    sentences: Sequence[Sentence], finds: bool = False
) -> Iterator[tuple[list[Sentence], Values, Values]]:
    """Each layer's sentences, its defaults, and the settings that hold once it is printed."""
    inherited: dict[str, Any] = {"cell": 1}
    groups = itertools.groupby(sentences, key=lambda sentence: sentence.layer.name)
    for index, (_, group) in enumerate(groups):
        members = list(group)
        layer = members[0].layer
        pooling = (Pooling(**PEAK) if finds else Pooling(grid=default_grid(index))).model_dump(
            include={*POOLING}
        )
        defaults = {
            **inherited,
            **pooling,
            **STYLE,
            **inherited,
            "normalise": "layer",
            "rounds": None,
        }
        common = prevailing((member.settings for member in members), _LAYER_WIDE)
        if finds or all(member.detector.pooling.over for member in members):
            # On a page a sentence states what is odd about it, never that it is usual.
            shared = (
                k for k in common if all(m.settings.get(k, common[k]) == common[k] for m in members)
            )
            common = {key: common[key] for key in {*shared, "grid", "power"}}
        holding = defaults | common | {key: getattr(layer, key) for key in LAYER}
        yield members, defaults, holding
        inherited = {key: holding[key] for key in INHERITED}


def top_settings(sentences: Sequence[Sentence]) -> Values:
    """The settings that hold in the top layer once it is printed."""
    return [{**STYLE, "cell": 1}, *(holding for _, _, holding in layer_settings(sentences))][-1]


def _fold(sentence: Sentence, texts: list[str], index: int) -> tuple[str, int]:
    """The line at ``index``, as ``all`` if the lines from there are just what ``all`` makes."""
    node, text = sentence.detector.node, texts[index]
    if sentence.detector.name or sentence.detector.call or sentence.detector.says is not None:
        return text, 1
    if sentence.call:
        values = choices("orientation", sentence.settings["orientations"])
        count = len(recognised().own[sentence.kind].required)
    elif isinstance(node, Word) and (domain := WORDS[node.name].domain) not in (None, "channel"):
        assert domain
        values, count = choices(domain, node.orientations), 1
    else:
        return text, 1
    name, *rest = text.split(" ")
    run = [
        " ".join([name, *(f"{value:.7g}" for value in picks), *rest[count:]])
        for picks in itertools.combinations(values, count)
    ]
    if texts[index : index + len(run)] != run:
        return text, 1
    return " ".join([name, "all", *rest[count:]]), len(run)
