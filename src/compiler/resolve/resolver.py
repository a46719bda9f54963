"""An outline to a Graph, collecting every mistake on the way."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from pydantic import ValidationError

from ...graph import limits, settings
from ...graph.diagnostics import Consequence, Fatal, Mistake, Span, SpecText, reason_of
from ...graph.graph import Graph, Origin, cell_mismatch
from ...graph.heads import HEADS, ClassVotes, HeadSpec, default_normalise, settings_of
from ...graph.images import ImageRules, Resize, Side
from ...graph.kinds import expression as e
from ...graph.kinds.binding import Scope
from ...graph.kinds.calls import canonical_call
from ...graph.kinds.checks import check_definitions, check_name
from ...graph.kinds.expand import Expander
from ...graph.kinds.library import Library, parameters_of
from ...graph.kinds.values import Chosen, read_setting, unknown_setting
from ...graph.layers import Detector, Layer
from ...graph.nodes import Ref, leaves
from ...graph.pooling import Pooling
from ...graph.settings import INHERITED, POOLING, STYLE, Values
from ...wording import listing, suggest
from ..syntax import statements as s
from ..syntax.parse import parse, prelude
from .outline import SECOND_LAYER, Outline, Section
from .regions import read_pooling
from .votes import read_votes


class Resolver:
    """Compiles one source. Afterwards it holds the ``mistakes`` and ``warnings``."""

    def __init__(self, source: SpecText) -> None:
        self.source = source
        self.mistakes: list[Mistake] = []
        self.warnings: list[Mistake] = []
        self._outline = Outline()
        self._library = Library((), prelude())
        self._expander = Expander()
        self._cells: dict[str, int] = {}
        self._places: dict[tuple[int, int], Span] = {}
        self._detectors = self._dimensions = 0

    def run(self) -> Graph | None:
        """The Graph, unless there are mistakes."""
        try:
            return self._graph()
        except Fatal as fatal:
            self.mistakes.append(fatal)
            return None

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except Consequence:
            pass
        except Fatal:
            raise
        except Mistake as mistake:
            self._note(mistake)

    def _note(self, *mistakes: Mistake) -> None:
        self.mistakes += mistakes
        if len(self.mistakes) > limits.MISTAKES:
            del self.mistakes[limits.MISTAKES :]
            raise Fatal(Span(), f"stopped after {limits.MISTAKES} mistakes")

    def _graph(self) -> Graph | None:
        outline = self._outline
        statements, mistakes = parse(self.source)
        self._note(*mistakes)
        self._note(*outline.read(statements))
        self._library = Library(outline.definitions.values(), prelude())
        later = {
            sentence.name.text: section.name
            for section in outline.sections
            for sentence in section.sentences
            if sentence.name
        }
        self._note(*check_definitions(self._library, later, outline.broken))
        self._expander = Expander(self._cells, later, outline.broken)
        everywhere = self._layer_wide(outline.preamble)
        inherited: Values = {"cell": 1}
        layers = []
        for index, section in enumerate(outline.sections):
            defaults = {**STYLE, "grid": settings.default_grid(index)}
            defaults["normalise"] = default_normalise(self._head_kind())
            start = {**everywhere, **inherited} if index else {**inherited, **everywhere}
            implied = SECOND_LAYER if section.implied and index else {}
            holding = {**defaults, **start, **implied, **self._layer_wide(section)}
            if layer := self._layer(index, section, holding):
                layers.append(layer)
            inherited = {key: holding[key] for key in INHERITED}
        head, images = self._head(), self._images()
        if self._head_kind() != "votes" and all(section.hidden for section in outline.sections):
            reason = "every layer is hidden, so the head would see nothing"
            self._note(Mistake(outline.sections[-1].span, reason))
        if self.mistakes or head is None:
            return None
        if not statements:
            self.warnings.append(Mistake(Span(), "the spec is empty, so it is layer 1 alone"))
        graph = Graph(
            kinds=self._library.stored(layers), layers=tuple(layers), head=head, images=images
        )
        graph.__dict__["origin"] = Origin(self.source, self._places)
        if images.size:
            graph.check_size(*images.size)
        return graph

    def _layer_wide(self, section: Section) -> Chosen:
        chosen = Chosen()
        for setting in section.settings:
            with self._noting():
                key = setting.key.text
                if key not in settings.TYPES and key not in self._library.options:
                    if key in settings.RAMP or key in ImageRules.model_fields:
                        home = (
                            "at the end of a sentence"
                            if key in settings.RAMP
                            else "on a line of its own"
                        )
                        raise Mistake(
                            setting.key.span,
                            f"`{key}` is not a setting of a layer",
                            f"put it {home}",
                        )
                    if key in settings_of(HEADS[self._head_kind()]):
                        reason = f"`{key}` is a setting of the head"
                        raise Mistake(setting.key.span, reason, "put it on the `head` line")
                    raise unknown_setting(setting.key, [*settings.TYPES, *self._library.options])
                chosen.put(setting.key, read_setting(setting, settings.TYPES.get(key, float), {}))
        return chosen

    def _layer(self, index: int, section: Section, holding: Values) -> Layer | None:
        if not (section.sentences or section.implied or section.damaged):
            self._note(Mistake(section.span, f"layer `{section.name}` has no sentences"))
        detectors: list[Detector] = []
        lines: dict[tuple[Any, Pooling], int] = {}
        unnamed: set[tuple[Any, Pooling]] = set()
        for sentence in section.sentences:
            repeats = []
            with self._noting():
                for detector in self._sentence(sentence, section, holding):
                    identity = detector.node.key, detector.pooling
                    if identity in lines:
                        repeats.append((lines[identity], detector))
                        if not detector.name and identity in unnamed:
                            continue
                    lines.setdefault(identity, sentence.span.line)
                    unnamed |= set() if detector.name else {identity}
                    if not (section.implied and index == 0):
                        self._places[index, len(detectors)] = sentence.span
                    detectors.append(detector)
                    self._count(sentence, 0 if section.hidden else detector.pooling.dimensions)
            if repeats:
                first, detector = repeats[0]
                reason = f"line {sentence.span.line} repeats a sentence of line {first}"
                hint = "both are kept" if detectors[-1] is detector else "the repeat is left out"
                self.warnings.append(Mistake(sentence.span, reason, hint))
        self._cells |= {n.text: holding["cell"] for n, *_ in section.sentences if n}
        if self.mistakes or not detectors:
            return None
        return Layer(
            name=section.name,
            hidden=section.hidden,
            detectors=tuple(detectors),
            **{key: holding[key] for key in settings.LAYER},
        )

    def _count(self, sentence: s.Sentence, dimensions: int) -> None:
        self._detectors += 1
        self._dimensions += dimensions
        if self._detectors > limits.DETECTORS:
            raise Fatal(sentence.span, f"a spec may have at most {limits.DETECTORS:,} detectors")
        if self._dimensions > limits.DIMENSIONS:
            reason = f"a spec may have at most {limits.DIMENSIONS:,} dimensions"
            raise Fatal(sentence.span, reason, "use a smaller `grid`, or fewer sentences")

    def _sentence(self, sentence: s.Sentence, section: Section, holding: Values) -> list[Detector]:
        if sentence.name:
            check_name(sentence.name)
        if sentence.says and len(sentence.says.text) > 1000:
            raise Mistake(sentence.says.span, "a wording has at most 1,000 characters")
        body, trailing = _with_trailing(sentence)
        base = e.last_operand(body).base
        callee = self._library.find(base.name.text) if isinstance(base, e.Term) else None
        taken = parameters_of(callee) if callee else []
        keys = {*POOLING, *({*settings.RAMP} - self._library.options)}.difference(taken)
        pooled = [setting for setting in trailing if setting.key.text in keys]
        pooling = read_pooling(sentence, pooled, holding, self.warnings)
        if self._head_kind() == "votes" and not section.hidden and pooling.dimensions > 1:
            reason = f"this sentence gives {pooling.dimensions} numbers, and votes need one"
            hint = (
                "end it with a rectangle, such as `over r1-3c2-4` or `over all`, or hide its layer"
            )
            raise Mistake(sentence.span, reason, hint)
        options = {key: value for key, value in holding.items() if key not in settings.TYPES}
        scope = Scope(self._library, {key: holding[key] for key in STYLE}, options)
        detectors: list[Detector] = []
        for node in self._expander.sentences(body, scope, pooled):
            if detectors and (own := sentence.name or sentence.says):
                reason = "`all` makes several sentences, which cannot share a name or wording"
                raise Mistake(own.span, reason, "use `define` to name a kind of sentence")
            for source, _, _ in leaves(node):
                cell = self._cells[source.name] if isinstance(source, Ref) else 1
                if holding["cell"] % cell:
                    reason = cell_mismatch(section.name, holding["cell"], source.name, cell)
                    raise Mistake(sentence.span, reason)
            call = canonical_call(self._expander.use, node, self._library, self._cells)
            name = sentence.name.text if sentence.name else None
            says = sentence.says.text if sentence.says else None
            detectors.append(Detector(node=node, pooling=pooling, name=name, says=says, call=call))
        if not detectors:
            raise Mistake(sentence.span, "every sentence that `all` makes here repeats a term")
        return detectors

    def _head_kind(self) -> str:
        head = self._outline.head
        return head.kind.text if head and head.kind.text in HEADS else "prototypes"

    def _head(self) -> HeadSpec | None:
        line, kind = self._outline.head, self._head_kind()
        if line and line.kind.text != kind:
            hint = suggest(line.kind.text, HEADS) or f"the heads are {listing(list(HEADS), 'and')}"
            self._note(Mistake(line.kind.span, f"there is no head `{line.kind.text}`", hint))
            return None
        fields = settings_of(HEADS[kind])
        chosen = Chosen()
        for setting in self._outline.head_settings:
            with self._noting():
                info = fields.get(setting.key.text)
                if info is None:
                    raise unknown_setting(setting.key, fields, f"head `{kind}` has")
                kind_of = Annotated[info.annotation, *info.metadata, "setting"]  # type: ignore[name-defined]
                chosen.put(setting.key, read_setting(setting, kind_of, {}))
        if kind == "votes":
            chosen["classes"] = self._votes()
        try:
            return None if self.mistakes else HEADS[kind](**chosen)
        except ValidationError as error:
            self._note(Mistake(line.span if line else Span(), reason_of(error)))
            return None

    def _votes(self) -> tuple[ClassVotes, ...]:
        outline, mistakes = self._outline, list[Mistake]()
        shown, hidden = (
            {n.text: n for y in outline.sections if y.hidden == hide for n, *_ in y.sentences if n}
            for hide in (False, True)
        )
        classes = read_votes(outline.votes, {*shown, *outline.broken}, hidden, mistakes)
        self._note(*mistakes)
        used = {name for each in classes for name, _ in each.votes}
        used |= {
            t.name.text for y in outline.sections for x in y.sentences for t in e.terms(x.body)
        }
        for sentence in (x for y in outline.sections if not y.hidden for x in y.sentences):
            if classes and not (sentence.name and sentence.name.text in used):
                hint = "give it votes, or have `sightword fit` write them all again"
                self.warnings.append(
                    Mistake(sentence.span, "no class votes on this sentence", hint)
                )
        return classes

    def _images(self) -> ImageRules:
        chosen, kinds = Chosen(), {"size": Side, "resize": Resize}
        for setting in self._outline.image_settings:
            with self._noting():
                chosen.put(
                    setting.key, read_setting(setting, kinds.get(setting.key.text, float), {})
                )
        try:
            return ImageRules(**chosen)
        except ValidationError as error:
            self._note(Mistake(setting.key.span, reason_of(error)))
            return ImageRules()


def _with_trailing(sentence: s.Sentence) -> tuple[e.Expression, tuple[e.Setting, ...]]:
    """The body, with the settings that follow the regions moved to its end; and all those."""

    def extended(body: e.Expression) -> e.Expression:
        if isinstance(body, e.Operand):
            return replace(body, settings=body.settings + sentence.settings)
        return replace(body, parts=(*body.parts[:-1], extended(body.parts[-1])))

    body = extended(sentence.body)
    return body, e.last_operand(body).settings
