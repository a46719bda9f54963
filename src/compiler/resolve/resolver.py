"""An outline to a Graph, collecting every mistake on the way."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from ...graph import limits, settings
from ...graph.diagnostics import Fatal, Mistake, Span, SpecText
from ...graph.graph import Graph, Origin
from ...graph.heads import VOTING, default_normalise
from ...graph.kinds import expression as e
from ...graph.kinds.binding import Scope
from ...graph.kinds.calls import canonical_call
from ...graph.kinds.checks import check_definitions, check_name
from ...graph.kinds.effects import no_effect
from ...graph.kinds.expand import Expander
from ...graph.kinds.library import Library, parameters_of
from ...graph.kinds.values import Chosen
from ...graph.layers import Detector, Layer
from ...graph.pooling import PEAK, Pooling
from ...graph.settings import INHERITED, POOLING, STYLE, Values
from ...graph.unfolded_size import TooLarge
from ...graph.verify import NEEDS_ONE_NUMBER, verify_sentence
from ..libraries import built_in
from ..syntax import statements as s
from ..syntax.parse import parse
from .budget import Budget, check_written_size
from .head import head_kind, read_head, read_images
from .hints import better_hint
from .imports import Imported, Importer, in_use
from .layer_settings import idle_settings, keys_used, options_in, read_layer_settings
from .notes import Notes
from .openings import openings
from .outline import SECOND_LAYER, Outline, Section
from .regions import read_pooling


def resolve(source: SpecText) -> tuple[Graph | None, Notes]:
    """The Graph, unless there are mistakes. A long file's openings are tried first."""
    try:
        check_written_size(source)
    except Fatal as fatal:
        (notes := Notes()).add(fatal)
        return None, notes
    for opening in openings(source):
        (trial := Resolver(*opening)).run()
        if trial.is_hopeless():
            return None, trial.notes
    resolver = Resolver(source)
    return resolver.run(), resolver.notes


class Resolver:
    """Compiles one source. Afterwards it holds the ``notes`` and the ``outline``."""

    def __init__(self, source: SpecText, last_line: float = math.inf) -> None:
        """``last_line`` is for an opening: mistakes are looked for up to there."""
        self.source = source
        self.notes = Notes(last_line)
        self.outline, self._imported = Outline(), Imported()
        self._library = Library((), built_in())
        self._expander = Expander()
        self._cells: dict[str, int] = {}
        self._places: dict[tuple[int, int], Span] = {}
        self._budget = Budget(source)

    def run(self) -> Graph | None:
        """The Graph, unless there are mistakes."""
        try:
            return self._graph()
        except Fatal as fatal:
            self.notes.mistakes.append(fatal)
            return None
        finally:
            for mistake in self.notes.mistakes:
                mistake.hint = better_hint(mistake, self.source, self._imported, self.outline.named)

    def is_hopeless(self) -> bool:
        """After a run: whether so many lines fail that further ones are not worth reading."""
        notes = self.notes
        stopped = any(
            isinstance(m, Fatal) and m.span.line <= notes.last_line for m in notes.mistakes
        )
        many = notes.mistakes and notes.abandoned > limits.MISTAKES
        return bool(stopped or many or self._imported.mistakes)

    def _graph(self) -> Graph | None:
        outline = self.outline
        statements, mistakes = parse(self.source)
        self.notes.add_each(mistakes)
        self._imported = imported = Importer().of(self.source, statements)
        if imported.mistakes:  # What follows from a missing file would only bury it.
            self.notes.last_line = math.inf  # An opening has all the imports.
            self.notes.add_each(imported.mistakes)
            return None
        self.notes.add_each(outline.read(statements, in_use(imported.definitions, statements)))
        self._library = Library(outline.definitions.values(), imported.built_in)
        later = {
            sentence.name.text: section.name
            for section in outline.sections
            for sentence in section.sentences
            if sentence.name
        }
        self.notes.add_each(check_definitions(self._library, later, outline.broken))
        self._expander = Expander(self._cells, later, outline.broken)
        head_name = head_kind(outline)
        layer_wide = partial(
            read_layer_settings, library=self._library, head=head_name, notes=self.notes
        )
        everywhere = layer_wide(outline.preamble.settings)
        inherited: Values = {"cell": 1}
        layers, given, used = [], list[Chosen](), list[set[str]]()
        for index, section in enumerate(outline.sections):
            defaults = {**STYLE, "rounds": None, "grid": settings.default_grid(index)}
            defaults |= PEAK if head_name == "finds" else {}
            defaults["normalise"] = default_normalise(head_name)
            start = {**everywhere, **inherited} if index else {**inherited, **everywhere}
            implied = SECOND_LAYER if section.implied and index else {}
            given.append(layer_wide(section.settings))
            holding = {**defaults, **start, **implied, **given[-1]}
            with self._expander.effects.apart():
                if layer := self._layer(index, section, holding):
                    layers.append(layer)
                used.append(keys_used(self._expander.effects))
            inherited = {key: holding[key] for key in INHERITED}
        head, images = read_head(outline, self.notes), read_images(outline, self.notes)
        if head_name not in VOTING and all(section.hidden for section in outline.sections):
            reason = "every layer is hidden, so the head would see nothing"
            self.notes.add(Mistake(outline.sections[-1].span, reason))
        if self.notes.mistakes or head is None or self.notes.last_line < math.inf:
            return None
        if not statements:
            self.notes.warnings.append(Mistake(Span(), "the spec is empty, so it is layer 1 alone"))
        self.notes.warnings += self._expander.effects.idle.values()
        self.notes.warnings += idle_settings(everywhere, given, used)
        self.notes.warnings.sort(key=lambda warning: warning.span)
        try:
            kinds = self._library.stored(layers)
            graph = Graph(kinds=kinds, layers=tuple(layers), head=head, images=images)
        except ValidationError as error:
            cause = error.errors()[0]["ctx"]["error"]
            place = self._places.get(cause.place) if isinstance(cause, TooLarge) else None
            raise Fatal(place or Span(), str(cause)) from None
        graph.__dict__["origin"] = Origin(self.source, self._places)
        if images.size:
            graph.check_size(*images.size)
        return graph

    def _layer(self, index: int, section: Section, holding: Values) -> Layer | None:
        if not (section.sentences or section.implied or section.damaged):
            self.notes.add(Mistake(section.span, f"layer `{section.name}` has no sentences"))
        detectors: list[Detector] = []
        lines: dict[tuple[Any, Pooling], int] = {}
        unnamed: set[tuple[Any, Pooling]] = set()
        named = {n.text: holding["cell"] for n, *_ in section.sentences if n}
        looping = named if holding["rounds"] else {}
        self._cells |= looping
        self._expander.outranked = outranked = set()
        written = not (section.implied and index == 0)
        self._budget.open_layer(each.span.line for each in section.sentences if written)
        for sentence in section.sentences:
            repeats, made, spent = [], len(detectors), self._expander.spent
            run_on = {setting.key.span.line for setting in sentence.settings}
            with self.notes.noting(len(run_on | {sentence.span.line})):
                for detector in self._sentence(sentence, section, holding, looping):
                    identity = detector.node.key, detector.pooling
                    if identity in lines:
                        repeats.append((lines[identity], detector))
                        if not detector.name and identity in unnamed:
                            continue
                    lines.setdefault(identity, sentence.span.line)
                    unnamed |= set() if detector.name else {identity}
                    if written:
                        self._places[index, len(detectors)] = sentence.span
                    detectors.append(detector)
            new, spent = detectors[made:], self._expander.spent - spent
            dimensions = sum(each.pooling.dimensions for each in new if not section.hidden)
            self._budget.count(sentence.span if written else Span(), len(new), spent, dimensions)
            if repeats:
                first, detector = repeats[0]
                reason = f"line {sentence.span.line} repeats a sentence of line {first}"
                hint = "both are kept" if detectors[-1] is detector else "the repeat is left out"
                self.notes.warnings.append(Mistake(sentence.span, reason, hint))
            if sentence.name and sentence.name.text in self._library.first_names:
                outranked.add(sentence.name.text)
            elif sentence.name:
                self._cells[sentence.name.text] = holding["cell"]
        self._cells |= named
        if any(not detector.node.names.isdisjoint(looping) for detector in detectors):
            self._expander.effects.settings.add("rounds")
        if self.notes.mistakes or not detectors:
            return None
        return Layer(
            name=section.name,
            hidden=section.hidden,
            detectors=tuple(detectors),
            **{key: holding[key] for key in settings.LAYER},
        )

    def _sentence(
        self, sentence: s.Sentence, section: Section, holding: Values, looping: Collection[str]
    ) -> list[Detector]:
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
        pooling = read_pooling(sentence, pooled, holding, self.notes.warnings)
        if head_kind(self.outline) == "votes" and not section.hidden and pooling.dimensions > 1:
            reason = f"this sentence gives {pooling.dimensions} numbers, {NEEDS_ONE_NUMBER}"
            hint = (
                "end it with a rectangle, such as `over r1-3c2-4` or `over all`, or hide its layer"
            )
            raise Mistake(sentence.span, reason, hint)
        if head_kind(self.outline) == "finds" and not (section.hidden or pooling.is_peak):
            reason = "under `head finds` a sentence votes at every cell, and is not pooled"
            hint = (
                "it takes only `power`, `from` and `to`; leave out regions with `head finds not in`"
            )
            raise Mistake(sentence.span, reason, hint)
        if section.hidden:
            hint = "a hidden sentence is not pooled; later ones read its whole map"
            idle = [sentence.regions] if sentence.regions else [each.key for each in pooled]
            self.notes.warnings += [no_effect(key, "in a hidden layer", hint) for key in idle[:1]]
        scope = Scope(self._library, {key: holding[key] for key in STYLE}, options_in(holding))
        detectors: list[Detector] = []
        for node in self._expander.sentences(body, scope, pooled):
            if detectors and (own := sentence.name or sentence.says):
                reason = "`all` makes several sentences, which cannot share a name or wording"
                raise Mistake(own.span, reason, "use `define` to name a kind of sentence")
            try:
                verify_sentence(node, section.name, holding["cell"], self._cells, looping)
            except ValueError as error:
                raise Mistake(sentence.span, str(error)) from None
            call = canonical_call(self._expander.use, node, self._library, self._cells)
            name = sentence.name.text if sentence.name else None
            says = sentence.says.text if sentence.says else None
            detectors.append(Detector(node=node, pooling=pooling, name=name, says=says, call=call))
        if not detectors:
            raise Mistake(sentence.span, "every sentence that `all` makes here repeats a term")
        return detectors


def _with_trailing(sentence: s.Sentence) -> tuple[e.Expression, tuple[e.Setting, ...]]:
    """The body, with the settings that follow the regions moved to its end; and all those."""

    def extended(body: e.Expression) -> e.Expression:
        if isinstance(body, e.Operand):
            return replace(body, settings=body.settings + sentence.settings)
        return replace(body, parts=(*body.parts[:-1], extended(body.parts[-1])))

    body = extended(sentence.body)
    return body, e.last_operand(body).settings
