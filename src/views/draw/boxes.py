"""What a drawing of a Graph shows: boxes, the clusters they sit in, and links between them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...compiler.spec_files import compile_quietly
from ...errors import SightwordError
from ...graph.describe.line import assignments, phrase
from ...graph.describe.names import Sentence
from ...graph.describe.whole_spec import head_line
from ...graph.diagnostics import SpecError, suggest
from ...graph.graph import Graph
from ...graph.layers import Layer
from ...graph.nodes import And, Node, Ref, Shift, Unless, Word, leaves
from ...graph.pooling import Pooling
from ...graph.settings import STYLE
from ...graph.words import WORDS

Role = Literal["data", "word", "sentence", "operator", "pooling", "head"]
MOST_LISTED = 16
_GENERAL = {"and": "… and …", "or": "… or …", "unless": "… unless …"}


@dataclass(frozen=True)
class Box:
    role: Role
    title: str
    shape: str = ""
    lines: Sequence[str] = ()
    cluster: str | None = None
    english: str = ""


@dataclass
class Plan:
    """Boxes by any key. A link is (from, to, label); one that vetoes is labelled ``unless``."""

    graph: Graph
    size: tuple[int, int]
    boxes: dict[Hashable, Box] = field(default_factory=dict)
    links: dict[tuple[Hashable, Hashable, str], None] = field(default_factory=dict)
    caption: str = ""

    def add(self, key: Hashable, box: Box, *sources: Hashable) -> Hashable:
        self.boxes.setdefault(key, box)
        self.links |= dict.fromkeys((source, key, "") for source in sources)
        return key

    def image(self) -> Hashable:
        return self.add("image", Box("data", "image", _times(*self.size)))

    def map_shape(self, layer: Layer, count: int = 1) -> str:
        return _times(*[count] * (count > 1), *(-(-side // layer.cell) for side in self.size))


def plan_overview(graph: Graph, size: tuple[int, int], fold: bool) -> Plan:
    """Every sentence, or with ``fold`` a box for each kind in each layer."""
    plan = Plan(graph, size)
    homes: dict[Word | Ref, Hashable] = {}
    loose: dict[Hashable, list[Word]] = defaultdict(list)

    def home(source: Word | Ref) -> Hashable:
        if source not in homes:
            assert isinstance(source, Word)
            homes[source] = ("word", source.name if fold else source)
            loose[homes[source]].append(source)
        return homes[source]

    pooled = []
    plan.image()
    for layer in graph.layers:
        groups: dict[Hashable, list[Sentence]] = defaultdict(list)
        for sentence in graph.sentences:
            if sentence.layer is layer:
                groups[layer.name, _kind(sentence) if fold else sentence.label].append(sentence)
        offered: dict[Word | Ref, Hashable] = {}
        for key, members in groups.items():
            sources: list[Hashable] = []
            for member in members:
                node = member.detector.node
                if isinstance(node, Word) and node not in homes:
                    offered.setdefault(node, key)
                    sources.append("image")
                else:
                    sources += [home(source) for source, _, _ in leaves(node)]
                if member.detector.name:
                    offered[Ref(name=member.detector.name)] = key
            plan.add(key, _sentence_box(plan, members), *sources)
        homes = offered | homes
        pooled += _add_pooling(plan, layer, groups)
    for key, words in loose.items():
        plan.add(key, _word_box(plan, sorted(words, key=lambda word: word.key)), "image")
    _add_head(plan, pooled)
    return plan


def plan_focus(graph: Graph, size: tuple[int, int], wanted: str) -> Plan:
    """One sentence, operator by operator, down through the sentences it reads to the pixels."""
    chosen = find_sentence(graph, wanted)
    plan = Plan(graph, size, caption=f"{chosen.name}: {chosen.english}")
    named = {s.detector.name: s for s in graph.sentences if s.detector.name}

    def link(node: Node, layer: Layer, reader: Hashable, label: str = "") -> None:
        if isinstance(node, Shift):
            move = phrase(node, STYLE).removeprefix(phrase(node.source, STYLE))
            node, label = node.source, (label + move).strip()
        plan.links[place(node, layer), reader, label] = None

    def place(node: Node, layer: Layer) -> Hashable:
        if isinstance(node, Word):
            return plan.add(node, _word_box(plan, [node]), plan.image())
        if isinstance(node, Ref):
            return sentence(named[node.name])
        key = layer.name, node
        if key not in plan.boxes:
            own: str = node.form if isinstance(node, And) else "max"
            own = f"k={node.k:g}" if isinstance(node, Unless) else own
            plan.add(key, Box("operator", node.op, own, cluster=_cluster(layer)))
            for index, child in enumerate(node.children):
                link(child, layer, key, "unless" * (isinstance(node, Unless) and index == 1))
        return key

    def sentence(one: Sentence) -> Hashable:
        if one not in plan.boxes:
            link(one.detector.node, one.layer, plan.add(one, _sentence_box(plan, [one])))
        return one

    pooled = _add_pooling(plan, chosen.layer, {sentence(chosen): [chosen]})
    if pooled:
        _add_head(plan, pooled)
    return plan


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
    return _GENERAL.get(sentence.kind, sentence.kind)


def _cluster(layer: Layer) -> str:
    return (
        f"layer {layer.name}" + f" cell={layer.cell}" * (layer.cell > 1) + " hidden" * layer.hidden
    )


def _sentence_box(plan: Plan, members: list[Sentence]) -> Box:
    first = members[0]
    role: Role = "word" if isinstance(first.detector.node, Word) else "sentence"
    shape, cluster = plan.map_shape(first.layer, len(members)), _cluster(first.layer)
    labels = [member.label + _glyph(member.detector.node) for member in members]
    if len(members) > 1:
        return Box(role, f"{_kind(first)} ×{len(members)}", shape, _listed(labels), cluster)
    lines = [first.phrase] if first.detector.name else []
    return Box(role, labels[0], shape, lines, cluster, first.english)


def _word_box(plan: Plan, words: list[Word]) -> Box:
    labels = [phrase(word, STYLE) + _glyph(word) for word in words]
    if len(words) == 1:
        return Box("word", labels[0], _times(*plan.size), cluster="words")
    title, shape = f"{words[0].name} ×{len(words)}", _times(len(words), *plan.size)
    return Box("word", title, shape, _listed(labels), "words")


def _add_pooling(
    plan: Plan, layer: Layer, groups: dict[Hashable, list[Sentence]]
) -> list[Hashable]:
    """A box for each way of pooling, then one for the layer's norm. Returns what the head reads."""
    if layer.hidden:
        return []
    ways: dict[str, list[tuple[Hashable, Pooling]]] = defaultdict(list)
    plain = Pooling().model_dump(exclude={"regions"}) | {"grid": None}
    for key, members in groups.items():
        for member in members:
            pooling = member.detector.pooling
            settings = assignments(pooling.model_dump(exclude={"regions", "pool"}), plain)
            ways["\n".join([f"{pooling.pool} pool", *settings])].append((key, pooling))
    ends = []
    for text, users in ways.items():
        title, *lines = text.split("\n")
        total, grid = sum(pooling.dimensions for _, pooling in users), users[0][1].grid
        whole = all(len(pooling.grids) == 1 and not pooling.regions for _, pooling in users)
        shape = f"{_times(len(users), *grid)} = {total:,}" if whole else f"{total:,}"
        lines += ["some regions only"] * any(pooling.regions for _, pooling in users)
        box = Box("pooling", title, shape, lines, _cluster(layer))
        ends.append(plan.add(("pool", layer.name, text), box, *(key for key, _ in users)))
    if layer.normalise == "none":
        return ends
    title = f"normalise by {layer.normalise}"
    box = Box("pooling", title, f"{layer.dimensions:,}", cluster=_cluster(layer))
    return [plan.add(("normalise", layer.name, None), box, *ends)]


def _add_head(plan: Plan, pooled: list[Hashable]) -> None:
    plan.add("features", Box("data", "features", f"{plan.graph.dimensions:,}"), *pooled)
    _, kind, *settings = head_line(plan.graph.head).split()
    plan.add("head", Box("head", f"head {kind}", "a score for each class", settings), "features")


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
