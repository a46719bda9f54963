"""The readable side of a Graph: a unique name, a text and English for everything in it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..frozen import changed
from ..kinds.calls import recognise, unfold
from ..kinds.library import Library
from ..layers import Detector, Layer, named_in
from ..nodes import Call, Ref, Shift, Use, Word
from ..pooling import Grid, Region
from ..settings import POOLING, STYLE, Values
from ..spelling import BUILTIN
from ..trees import walk
from .english import blur, builtin_wording, caveat, english, exact_english, mend_articles
from .line import (
    assignments,
    call_phrase,
    phrase,
    rectangle_text,
    style_of,
    write_ramp,
    write_regions,
)
from .places import pooling_english, region_english

_LONGEST_ASIDE = 160


@dataclass(frozen=True, eq=False)
class Sentence:
    """One detector in its place in a Graph."""

    layer: Layer = field(repr=False)
    detector: Detector = field(repr=False)
    label: str
    """Short, and unique in its layer."""
    kind: str
    """Its kind or word; for the general form, its outermost operator."""
    english: str
    """Its author's ``says``, or else what it measures."""
    columns: range
    """Its features; empty in a hidden layer."""
    phrase: str = field(repr=False)
    """The sentence without name, regions or settings."""
    call: Call | None = field(repr=False)
    settings: Values = field(repr=False)
    """Every setting that its phrase and pooling depend on."""

    @property
    def name(self) -> str:
        """Unique in the Graph: ``shapes/junction 30 90``."""
        return f"{self.layer.name}/{self.label}"

    @cached_property
    def exact(self) -> str:
        """What it measures, whatever its author says. Different maps never read alike."""
        node, asides = self.detector.node, {}
        for layer in self._layers if node.names else ():
            for name, each in named_in([layer]).items():
                if name in node.names and layer.hidden and not each.node.names:
                    asides[name] = f"“{name}” [{exact_english(each.node, {}, layer.cell)}]"
        text = mend_articles(exact_english(node, asides, self.layer.cell))
        return text + _repeats(self.layer, self.detector)

    @property
    def text(self) -> str:
        """The sentence with its name, regions and the settings that shape its map."""
        return self.written({**self.settings, **STYLE}, ramp=False)

    def written(self, assumed: Values, *, ramp: bool = True) -> str:
        """The line that says this sentence where the given settings hold."""
        name = f"{self.detector.name}:" if self.detector.name else ""
        parts = [name, *self.parts(assumed), write_ramp(self.detector.pooling) if ramp else ""]
        return " ".join(filter(None, parts))

    def parts(self, assumed: Values) -> tuple[str, str]:
        """The phrase with its regions, and the settings that differ from those assumed."""
        own = assignments(self.settings, assumed)
        # A parenthesis keeps these settings apart from a term's own options of the same name.
        keys = {text.partition("=")[0] for text in own} - {"and"}
        clash = keys & {*self._parameters, *self.phrase.split()}
        body = f"({self.phrase})" if clash else self.phrase
        return f"{body} {write_regions(self.detector.pooling)}".rstrip(), " ".join(own)

    _parameters: Collection[str] = field(default=(), repr=False)
    kind_says: str = field(default="", repr=False)
    """The ``says`` of the kind that it is a use of, filled in."""
    _layers: tuple[Layer, ...] = field(default=(), repr=False)


@dataclass(frozen=True, eq=False)
class Column:
    """One feature: a sentence in a region."""

    sentence: Sentence
    grid: Grid
    row: int
    column: int
    height: int = 1
    width: int = 1
    """More than 1 where the sentence is pooled ``over`` a rectangle of regions."""

    @property
    def region(self) -> Region:
        return Region(self.grid, self.row, self.column, self.height, self.width)

    @property
    def name(self) -> str:
        """Unique in the Graph: ``shapes/junction 30 90/r0c3``."""
        coarser = self.grid != self.sentence.detector.pooling.grid
        level = f" of {self.grid[0]}x{self.grid[1]}" if coarser else ""
        return f"{self.sentence.name}/{rectangle_text(self.region.stretches)}{level}"

    @property
    def english(self) -> str:
        where = region_english(self.region, self.sentence.detector.pooling)
        return f"{self.sentence.english}, {where}"

    @property
    def exact(self) -> str:
        """The whole measurement, with every setting. Different dimensions never read alike."""
        sentence = self.sentence
        pooled = pooling_english(self.region, sentence.detector.pooling, sentence.layer.cell)
        return f"{sentence.exact}: {pooled}"


def exact_of(sentence: Sentence) -> str:
    """Its exact English, with the pooling too if it gives a single dimension."""
    if len(sentence.columns) == 1:
        return Column(sentence, *sentence.detector.pooling.kept[0]).exact
    return sentence.exact


def describe(layers: tuple[Layer, ...], library: Library) -> tuple[Sentence, ...]:
    sentences: list[Sentence] = []
    below: set[str] = set()
    wordings: dict[str, str] = {}
    start = 0
    for layer in layers:
        names = {detector.name for detector in layer.detectors if detector.name}
        shadowed = {*library.own, *below, *names}
        described = []
        below |= names if layer.rounds else set()
        for detector in layer.detectors:
            stop = start + (0 if layer.hidden else detector.pooling.dimensions)
            sentence = _sentence(layer, detector, library, below, shadowed, wordings)
            described.append(replace(sentence, columns=range(start, stop), _layers=layers))
            start = stop
            if detector.name and detector.name not in library.first_names:
                below.add(detector.name)
                wordings |= _wording(sentence)
        sentences += _told_apart(described)
        for sentence in described:
            wordings |= _wording(sentence)
        below |= names
    return tuple(sentences)


def _wording(sentence: Sentence) -> dict[str, str]:
    """How its readers speak of it. A short hidden one is explained there, having no columns."""
    detector, says = sentence.detector, sentence.detector.says
    is_short = len(sentence.english) <= _LONGEST_ASIDE and not detector.node.names
    if not says and sentence.layer.hidden and is_short:
        says = f"“{detector.name}” [{sentence.english}]"
    return {detector.name: says} if detector.name and says else {}


def _sentence(
    layer: Layer,
    detector: Detector,
    library: Library,
    below: set[str],
    shadowed: set[str],
    wordings: dict[str, str],
) -> Sentence:
    node = detector.node
    call = detector.call or recognise(node)
    if call and not detector.call and call.kind in shadowed:
        call = None
    wording, parameters, kind_says = None, [], ""
    if call:
        use = unfold(call, library, below)[1]
        wording = kind_says = "".join(map(str, use.kind.wording(use.scope.variables)))
        parameters = use.kind.parameters
        if use.kind.name not in shadowed:
            call = changed(call, kind=use.kind.name)
        # `step` makes any kind depend on the orientations.
        used = {"orientations", *(key for part in walk(node) for key in part.style)}
        given = {**STYLE, **dict(call.style)}
        style = {key: given[key] for key in STYLE if key in used or given[key] != STYLE[key]}
        scale = style.get("scale", 1)
        if "scale" in parameters:
            call = changed(call, style=tuple(p for p in call.style if p[0] != "scale"))
        else:
            style["scale"] = 1
        if wording and use.kind.library.builtin:
            wording = builtin_wording(wording, layer.cell)
        wording = wording and wording + (f" ({blur(scale)})" if scale > 1 else "")
        kind, text = call.kind, call_phrase(call)
    else:
        style = style_of(node)
        source = node.source if isinstance(node, Shift) else node
        kind = source.name if isinstance(source, Word | Ref) else source.op
        kind = source.call.kind.removeprefix(BUILTIN) if isinstance(source, Use) else kind
        text = phrase(node, style, shadowed)
    wording = mend_articles(wording or english(node, wordings, layer.cell)) + caveat(node)
    wording = detector.says or wording + _repeats(layer, detector)
    settings = style | {key: getattr(detector.pooling, key) for key in POOLING}
    label = detector.name or text
    return Sentence(
        layer, detector, label, kind, wording, range(0), text, call, settings, parameters, kind_says
    )


def _repeats(layer: Layer, detector: Detector) -> str:
    loops = layer.rounds and detector.node.names & {d.name for d in layer.detectors}
    return f", repeated up to {layer.rounds} times" if loops else ""


def _told_apart(sentences: list[Sentence]) -> list[Sentence]:
    """Where one phrase stands twice in a layer, label each with what sets it apart."""
    alike = defaultdict(list)
    for sentence in sentences:
        alike[sentence.label].append(sentence)
    renamed: dict[Sentence, str] = {}
    for first, *others in alike.values():
        if others:
            same = {
                key: value
                for key, value in first.settings.items()
                if all(other.settings.get(key) == value for other in others)
            }
            renamed |= {sentence: sentence.written(same) for sentence in (first, *others)}
    return [replace(s, label=renamed[s]) if s in renamed else s for s in sentences]
