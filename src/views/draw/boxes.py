"""What a drawing of a Graph shows: boxes, the clusters they sit in, and links between them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...compiler.compile import compile_quietly
from ...errors import SightwordError
from ...graph.describe.english import arithmetic
from ...graph.describe.line import assignments, move_phrase, operator_words, phrase, write_regions
from ...graph.describe.names import Sentence
from ...graph.describe.whole_spec import head_line
from ...graph.diagnostics import SpecError
from ...graph.graph import Graph
from ...graph.heads import ClassVotes, Voting
from ...graph.kinds.expression import OPERATORS
from ...graph.layers import Layer
from ...graph.nodes import Leaf, Node, Ref, Shift, Unless, Use, Word
from ...graph.pooling import Pooling
from ...graph.settings import POOLING, STYLE
from ...graph.trees import opened, walk
from ...graph.words import WORDS
from ...wording import suggest

Role = Literal["data", "word", "sentence", "operator", "pooling", "head"]
MOST_LISTED = 16
VOTES = "votes"
_BEFORE = "the round before"


@dataclass(frozen=True)
class Box:
    role: Role
    title: str
    shape: str = ""
    lines: Sequence[str] = ()
    cluster: str | None = None
    english: str = ""


@dataclass
class Diagram:
    """Boxes by any key. A link is (from, to, label); a veto's is ``unless``."""

    graph: Graph
    size: tuple[int, int]
    boxes: dict[Hashable, Box] = field(default_factory=dict)
    links: dict[tuple[Hashable, Hashable, str], None] = field(default_factory=dict)
    caption: str = ""
    voted: Sequence[Sentence] = ()
    """The rows of the box ``VOTES``."""

    def add(self, key: Hashable, box: Box, *sources: Hashable) -> Hashable:
        self.boxes.setdefault(key, box)
        self.links |= dict.fromkeys((source, key, "") for source in sources)
        return key

    def image(self) -> Hashable:
        return self.add("image", Box("data", "image", self.pixels()))

    def pixels(self, *count: int) -> str:
        return "any size" if self.graph.finds else _times(*count, *self.size)

    def map_shape(self, layer: Layer, count: int = 1) -> str:
        if self.graph.finds:
            return f"cells of {layer.cell}"
        sides = [-(-side // layer.cell) for side in self.size]
        return _times(count, *sides) if count > 1 else _times(*sides)


def overview(graph: Graph, size: tuple[int, int], fold: bool) -> Diagram:
    """Every sentence, or with ``fold`` a box for each kind in each layer.

    A page's own sentences are the rows of its table of votes, unless others read them.
    """
    diagram, is_page = Diagram(graph, size), bool(_voters(graph))
    homes: dict[Leaf, Hashable] = {}
    loose: dict[Hashable, list[Word]] = defaultdict(list)

    def home(source: Leaf) -> Hashable:
        if source not in homes:
            assert isinstance(source, Word)
            homes[source] = ("word", source.name if fold else source)
            loose[homes[source]].append(source)
        return homes[source]

    pooled = []
    diagram.image()
    read = {name for s in graph.sentences for name in s.detector.node.names}
    for layer in graph.layers:
        groups: dict[Hashable, list[Sentence]] = defaultdict(list)
        for sentence in graph.sentences:
            is_row = is_page and sentence.columns and sentence.detector.name not in read
            if sentence.layer is layer and not is_row:
                groups[layer.name, _kind(sentence) if fold else sentence.label].append(sentence)
        offered: dict[Leaf, Hashable] = {}
        for key, members in groups.items():
            homes |= {Ref(name=m.detector.name): key for m in members if m.detector.name}
        for key, members in groups.items():
            sources: list[Hashable] = []
            for member in members:
                node = member.detector.node
                if isinstance(node, Word) and node not in homes:
                    offered.setdefault(node, key)
                    sources.append("image")
                else:
                    sources += [home(source) for source in _sources(node)]
            looped = {key for key in groups if layer.rounds}.intersection(sources)
            ahead = [source for source in sources if source not in looped and source != key]
            diagram.add(key, _sentence_box(diagram, members), *ahead)
            diagram.links |= {(each, key, _BEFORE): None for each in sources if each in looped}
        homes = offered | homes
        pooled += [] if is_page else _add_pooling(diagram, layer, groups)
    for key, words in loose.items():
        diagram.add(key, _word_box(diagram, sorted(words, key=lambda word: word.key)), "image")
    if is_page:
        shown = [sentence for sentence in graph.sentences if sentence.columns]
        leaves = [leaf for each in shown for leaf in _sources(each.detector.node)]
        leaves += [Ref(name=s.detector.name) for s in shown if s.detector.name in read]
        _add_votes(diagram, shown, [homes[x] if isinstance(x, Ref) else "image" for x in leaves])
    else:
        _add_head(diagram, pooled)
    return diagram


def focused(graph: Graph, size: tuple[int, int], wanted: str) -> Diagram:
    """One sentence, operator by operator, down through the sentences it reads to the pixels."""
    chosen = find_sentence(graph, wanted)
    diagram = Diagram(graph, size, caption=f"{chosen.name}: {chosen.english}")
    named = {s.detector.name: s for s in graph.sentences if s.detector.name}

    def link(node: Node, layer: Layer, reader: Hashable, label: str = "") -> None:
        if isinstance(node, Shift):
            label, node = f"{label} {move_phrase(node.dx, node.dy)}".strip(), node.source
        if isinstance(node, Ref) and layer.rounds and named[node.name].layer is layer:
            label = f"{label} in {_BEFORE}".strip()
        diagram.links[place(node, layer), reader, label] = None

    def place(node: Node, layer: Layer) -> Hashable:
        if isinstance(node, Word):
            return diagram.add(node, _word_box(diagram, [node]), diagram.image())
        if isinstance(node, Ref):
            return sentence(named[node.name])
        key = layer.name, node
        if key not in diagram.boxes:
            own = f"k={node.k:g}" if isinstance(node, Unless) else arithmetic(node)
            diagram.add(key, Box("operator", operator_words(node), own, cluster=_cluster(layer)))
            if isinstance(node, Use) and not node.call.sentences:
                diagram.links[diagram.image(), key, ""] = None
            for index, child in enumerate(
                node.call.sentences if isinstance(node, Use) else node.children
            ):
                is_veto = isinstance(node, Unless) and index == 1
                link(child, layer, key, "unless" if is_veto else "")
        return key

    def sentence(one: Sentence) -> Hashable:
        if one not in diagram.boxes:
            diagram.add(one, _sentence_box(diagram, [one]))
            waiting.append(one)
        return one

    waiting: list[Sentence] = []  # A chain of names may be too long to follow by recursion.
    sentence(chosen)
    for one in waiting:
        link(opened(one.detector.node), one.layer, one)
    pooled = _add_pooling(diagram, chosen.layer, {chosen: [chosen]})
    if pooled and _voters(graph):
        _add_votes(diagram, [chosen], pooled)
    elif pooled:
        _add_head(diagram, pooled)
    return diagram


def find_sentence(graph: Graph, wanted: str) -> Sentence:
    """The sentence with this name or label, or that says the same in other words."""
    text = " ".join(wanted.casefold().replace("°", "").split())
    found = [s for s in graph.sentences if text in (s.name, s.label)]
    found = found or [s for s in graph.sentences if text in (s.phrase, s.text)]
    if not found:
        try:
            said = compile_quietly(f"layer focus\n{text}", "")[0].sentences
        except SpecError:
            said = ()
        nodes = [sentence.detector.node for sentence in said]
        found = [s for s in graph.sentences if [s.detector.node] == nodes]
    if len(found) > 1:
        names = "; ".join(sentence.name for sentence in found[:6])
        raise SightwordError(f"`{wanted}` could be more than one sentence: {names}")
    if not found:
        labels = [sentence.label for sentence in graph.sentences]
        hint = suggest(text, labels) or f"name one as in `{labels[-1]}`"
        raise SightwordError(f"the spec has no sentence `{wanted}`; {hint}")
    return found[0]


def _kind(sentence: Sentence) -> str:
    node = sentence.detector.node
    if isinstance(node.source if isinstance(node, Shift) else node, Ref) and not sentence.call:
        return "reference"
    if sentence.kind in OPERATORS or sentence.call:
        return f"… {sentence.kind} …" if sentence.kind in OPERATORS else sentence.kind
    return sentence.kind if node.is_simple or isinstance(node, Use) else f"… {operator_words(node)}"


def _sources(node: Node) -> list[Leaf]:
    return [part for part in dict.fromkeys(walk(node)) if isinstance(part, Word | Ref)]


def _cluster(layer: Layer) -> str:
    own = assignments({"cell": layer.cell, "rounds": layer.rounds}, {"cell": 1})
    title = " ".join(["layer", layer.name, *own])
    return f"{title} hidden" if layer.hidden else title


def _sentence_box(diagram: Diagram, members: list[Sentence]) -> Box:
    first = members[0]
    role: Role = "word" if isinstance(first.detector.node, Word) else "sentence"
    shape, cluster = diagram.map_shape(first.layer, len(members)), _cluster(first.layer)
    labels = [member.label + _glyph(member.detector.node) for member in members]
    if len(members) > 1:
        own = [*map(_settings, members)]
        if len(set(own)) > 1:
            labels = [f"{label} {text}".strip() for label, text in zip(labels, own, strict=True)]
        lines = _listed(labels) + ([own[0]] if own[0] and len(set(own)) == 1 else [])
        return Box(role, f"{_kind(first)} ×{len(members)}", shape, lines, cluster)
    lines = [first.phrase] if first.detector.name else []
    lines += filter(None, [_settings(first), write_regions(first.detector.pooling)])
    shape = "1" if first.detector.pooling.over else shape
    return Box(role, labels[0], shape, lines, cluster, first.english)


def _settings(sentence: Sentence) -> str:
    """Those that shape its map, where they are not the defaults."""
    return sentence.parts({**sentence.settings, **STYLE})[1]


def _word_box(diagram: Diagram, words: list[Word]) -> Box:
    labels = [phrase(word, STYLE) + _glyph(word) for word in words]
    if len(words) == 1:
        return Box("word", labels[0], diagram.pixels(), cluster="words")
    title, shape = f"{words[0].name} ×{len(words)}", diagram.pixels(len(words))
    return Box("word", title, shape, _listed(labels), "words")


def _add_pooling(
    diagram: Diagram, layer: Layer, groups: dict[Hashable, list[Sentence]]
) -> list[Hashable]:
    """A box for each way of pooling, then one for the layer's norm. Returns what the head reads."""
    if layer.hidden:
        return []
    ways: dict[str, list[tuple[Hashable, Pooling]]] = defaultdict(list)
    plain = Pooling().model_dump(include={*POOLING}) | {"grid": None}
    for key, members in groups.items():
        for member in members:
            pooling = member.detector.pooling
            settings = assignments(pooling.model_dump(include={*POOLING} - {"pool"}), plain)
            ways["\n".join([f"{pooling.pool} pool", *settings])].append((key, pooling))
    ends = []
    for text, users in ways.items():
        title, *lines = text.split("\n")
        total, grid = sum(pooling.dimensions for _, pooling in users), users[0][1].grid
        whole = all(
            len(pooling.grids) == 1 and not (pooling.regions or pooling.over)
            for _, pooling in users
        )
        shape = f"{_times(len(users), *grid)} = {total:,}" if whole else f"{total:,}"
        if any(pooling.regions for _, pooling in users):
            lines.append("some regions only")
        box = Box("pooling", title, shape, lines, _cluster(layer))
        ends.append(diagram.add(("pool", layer.name, text), box, *(key for key, _ in users)))
    if layer.normalise == "none":
        return ends
    title = f"normalise by {layer.normalise}"
    box = Box("pooling", title, f"{layer.dimensions:,}", cluster=_cluster(layer))
    return [diagram.add(("normalise", layer.name, None), box, *ends)]


def _add_head(diagram: Diagram, pooled: list[Hashable]) -> None:
    diagram.add("features", Box("data", "features", f"{diagram.graph.dimensions:,}"), *pooled)
    _, kind, *settings = head_line(diagram.graph.head).split()
    diagram.add("head", Box("head", f"head {kind}", "a score for each class", settings), "features")


def _voters(graph: Graph) -> tuple[ClassVotes, ...]:
    return graph.head.classes if isinstance(graph.head, Voting) else ()


def _add_votes(diagram: Diagram, rows: Sequence[Sentence], sources: list[Hashable]) -> None:
    diagram.voted = rows
    diagram.add(VOTES, Box("head", head_line(diagram.graph.head)), *sources)


def _listed(labels: list[str]) -> list[str]:
    if len(labels) <= MOST_LISTED:
        return labels
    return [*labels[: MOST_LISTED // 2], f"… and {len(labels) - MOST_LISTED // 2:,} more"]


def _glyph(node: Node) -> str:
    """Which way an oriented word's contour leans."""
    if not isinstance(node, Word) or WORDS[node.name].domain not in ("orientation", "direction"):
        return ""
    tilt = (node.value or 0) % 180
    return "  " + {0.0: "|", 90.0: "—"}.get(tilt, "/" if tilt < 90 else "\\")


def _times(*sides: int) -> str:
    return "×".join(map(str, sides))
