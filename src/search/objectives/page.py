"""A search for a page: plain, sturdy sentences of one number each, with honest votes."""

import math
import warnings
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ...compiler.resolve.outline import PAGE_LAYER
from ...data.changes import Varied
from ...data.dataset import Dataset
from ...errors import SightwordError
from ...graph import rewrite
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import HeadSpec
from ...graph.pooling import Pooling
from ...graph.settings import default_grid
from ...models import comments
from ...models.held_out import held_rows
from ...models.model import answers_of, page_model
from ...models.pages import (
    VoteFitter,
    check_fittable,
    classes_of,
    has_votes,
    log_odds,
    most_votes,
    only_voted,
)
from ...models.reading import stating, with_channels_of
from ...models.recall import Recall
from ...models.scoring.compare import Progress
from ...models.scoring.result import Score, Truth
from ...models.sturdy import dependence, variation_for
from ...runtime.extract import extract
from ..evaluate.page_held_out import PageHeldOut
from ..evaluate.signal import has_signal
from ..frame import Frame
from ..limits import Limits
from ..propose.candidates import Vocabulary
from ..propose.page_moves import PageProposer
from ..settings import Settings
from ..state import State
from .base import Finished, Schedule, credible, in_time, unmatched
from .naming import NamingObjective
from .page_layout import in_one_layer, laid_out

_PAGES = 6
"""About this many points of the front get their votes fitted."""
_TESTED = 1000


class PageObjective(NamingObjective):
    def __init__(
        self,
        base: Graph,
        head: HeadSpec,
        data: Dataset,
        settings: Settings,
        given: Vocabulary | None,
        device: str,
    ) -> None:
        if {*settings.ignore} - {"blur", "noise"} and (base.layers or given is not None):
            raise SightwordError(
                "--ignore holds only for a page that starts from nothing, but for blur and noise"
            )
        if settings.normalise != "none":
            raise SightwordError("a page's sentences stand alone; leave out --normalise")
        self.base = _as_page(base, head)
        self.data, self.settings, self.given, self._device = data, settings, given, device
        self.most_added, size = settings.budget, data.preprocessing.shape[1:]
        check_fittable(len(data.classes), self.base.dimensions + settings.budget)
        self.schedule = Schedule(math.prod(size), skipped_by_best=0, skipped_by_early=0)
        if base.layers and not self.base.layers[-1].hidden:
            self.first = State.starting(*Frame.revising(in_one_layer(self.base)))
        else:
            self.first = State.starting(Frame.above(self.base, PAGE_LAYER, settings, size), ())

    @cached_property
    def _train(self) -> Varied:
        data, settings = self.data, self.settings
        if not (self.base.head.sturdy or settings.ignore):
            return Varied.unchanged(data.train)
        if settings.variation:
            return settings.variation.applied(data.train)
        variation = variation_for(data.train, data.classes, settings.class_weight, settings.ignore)
        if variation.left_out:
            warnings.warn(dependence(variation), stacklevel=2)
        return variation.applied(data.train)

    @cached_property
    def held_out(self) -> PageHeldOut:
        return PageHeldOut(self.data, self._train, self.settings, self._device)

    def proposer(self, frame: Frame) -> PageProposer:
        size = self.data.preprocessing.shape[1:]
        return PageProposer(frame.below, self.settings, size, frame.cell, self.given)

    def cost(self, spec: Finished) -> float:
        """Each term must also put one more held-out image right, since those steered the search."""
        price, terms = self.settings.term_price, spec.graph.terms
        luck = terms / self.held_out.count if price else 0
        return (1.001 - spec.score + luck) * (1 + price) ** terms

    def front(self, state: State, limits: Limits, report: Progress) -> tuple[list[Finished], bool]:
        milestones = credible(state.milestones)
        if len(milestones) < len(state.milestones) and self._words_tell(state.frame):
            milestones = [*state.milestones]
        specs = self.tidied(milestones, state.frame)
        spread = np.linspace(len(specs) - 1, 0, _PAGES).round().astype(int)
        waiting = [*dict.fromkeys([self.pick(specs), specs[0], *(specs[n] for n in spread)])]
        pages, fitters = [], {}
        for spec in in_time(waiting, limits, report):
            fitter = fitters[spec.milestone] = self._fitter(laid_out(spec.graph))
            pages.append(self._validated(spec, fitter))
        whole = len(pages) == len(waiting)
        best = self.pick(pages := unmatched(pages))
        return [
            each._replace(graph=self._written(fitters[each.milestone].fitted()))
            if each is best or self.held_out.folds
            else each
            for each in pages
        ], whole

    def _words_tell(self, frame: Frame) -> bool:
        """With few pictures of a class, held-out parts are too small to show that a sentence helps.

        So all the training pictures are asked whether any single word does.
        """
        proposer = self.proposer(frame)
        words = [*dict.fromkeys(map(proposer.allowed, proposer.singles()))]
        pictures = self.data.train.one_of_each_group().sample(_TESTED)
        return bool(words) and has_signal(
            extract(frame.alone(words), np.asarray(pictures.images), self._device), pictures.targets
        )

    def _fitter(self, graph: Graph) -> VoteFitter:
        most, weight = most_votes(self.settings.votes), self.settings.class_weight
        return VoteFitter.of(
            graph,
            self._train,
            self.data.classes,
            most=most,
            class_weight=weight,
            device=self._device,
        )

    def _validated(self, spec: Finished, fitter: VoteFitter) -> Finished:
        """With votes that were fitted without the held-out images, and scored on their versions."""
        answers = []
        for fitted, held in self.held_out.parts:
            page = fitter.fitted(fitted)
            values = fitter.rows.features[self._train.versions_of(held)]
            answers.append(log_odds(page, values).argmax(axis=1))
        score = self.held_out.score(np.concatenate(answers))
        return Finished(spec.milestone, self._written(page), score)

    def _written(self, page: Graph) -> Graph:
        """Without the sentences that got no vote, and with its rules for reading pictures."""
        page = only_voted(page) if "drop" in self.settings.moves else page
        return stating(page, self.data.preprocessing)

    def searched(self, spec: Finished, frame: Frame) -> tuple[str, ...]:
        kept = {layer.name for layer in frame.below.layers}
        return tuple(s.text for s in spec.graph.sentences if s.columns and s.layer.name not in kept)

    def text(self, spec: Finished, frame: Frame, complete: bool) -> str:
        return page_text(spec.graph, spec.score, self.settings, complete)

    def scores(self, graphs: dict[str, Graph], seeds: int, report: Progress) -> list[Score]:
        data, parts = self.data, self.held_out.parts
        part = data.test if len(data.test) else data.train.take(held_rows(parts))
        split = "test" if len(data.test) else "folds" if self.held_out.folds else "validation"
        classes = tuple(dict.fromkeys([*data.classes, *classes_of(self.base)]))
        truth = Truth.of(replace(data, classes=classes), self.settings.metric, split, part)
        scores: list[Score] = []
        for name, graph in graphs.items():
            report(name, len(scores), len(graphs))
            if split != "test":  # Votes that were fitted on these images would flatter themselves.
                answers = self._fitter(graph).held_out(parts).argmax(axis=1)
            elif has_votes(graph) and graph.dimensions:
                model = page_model(graph, with_channels_of(graph, data.preprocessing))
                answers = answers_of(model, part, classes, self._device)
            else:
                fitter = self._fitter(graph)
                values = fitter.measured(part.images, self._device)
                answers = log_odds(fitter.fitted(), values).argmax(axis=1)
            scores.append(truth.judge(name, graph, answers[None]))
        return scores


def page_text(
    page: Graph, score: float, settings: Settings, complete: bool, recall: Recall | None = None
) -> str:
    """A searched page under its opening comment."""
    first, steered = comments.searched(settings.metric, score)
    about = [steered, "" if complete else comments.STOPPED_EARLY]
    if not page.dimensions:
        about = [comments.NO_SIGNAL if complete else comments.NO_TIME]
        about.append("" if page.finds else comments.ALWAYS_ONE_ANSWER)
    elif page.finds:
        about.append(comments.HOW_TO_READ_FINDS)
        about.append(comments.HOW_TO_READ_COUNTS if getattr(page.head, "each", 0) else "")
        about.append(comments.HOW_TO_READ_LIMITS if settings.false_alarms else "")
    else:
        about.append(comments.HOW_TO_READ)
    return comments.comment(first, *about, str(recall or "")) + page.to_spec()


def _as_page(base: Graph, head: HeadSpec) -> Graph:
    """Sentences of many numbers get no votes, but lend their words and names."""
    layers = [
        changed(y, hidden=True) if y.dimensions > len(y.detectors) else changed(y, normalise="none")
        for y in base.layers
    ]
    graph = changed(base, layers=layers, head=head)
    for index, layer in enumerate(graph.layers):
        if layer.hidden:
            plain = partial(changed, pooling=Pooling(grid=default_grid(index)))
            graph = rewrite.replace(graph, plain, layer.name)
    return graph
