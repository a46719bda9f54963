"""``build`` for a page that finds: choose a design, search, fit the wider model, and write."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..compiler.compile import compile_quietly
from ..data.marked.load import fingerprint
from ..graph import rewrite
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import Finding
from ..models.finding.learner import Fitted, Learner
from ..models.finding.lesson import Lesson
from ..models.finding.measures import FindingScore
from ..models.finding.network import fitted_network, most_useful
from ..models.finding.score import seen_by, tallied
from ..models.model import Model
from ..models.pages import shown
from ..models.scoring.compare import Progress
from ..search.folder import Identity
from ..search.limits import Limits, OutOfTime
from ..search.objectives.finding import FindingObjective
from ..search.objectives.page import page_text
from ..search.propose.finding_moves import FindingProposer
from ..search.propose.textures import tints_of
from ..search.result import SearchResult
from ..search.run import pursue
from ..search.settings import Settings
from ..views.report.finding import write_finding_report
from .finding_design import FindingDesign, designs
from .folder import PAGE, BuildFolder
from .job import CHOOSING, SEARCHING, chosen_note, named
from .outcome import Build

EMPTY_FINDER = Graph(layers=(), head=Finding())
_CANDIDATES = 18
"""Bred in each step, besides the words and forms that are all tried."""
_PRICE, _GOOD_PRICE = 0.1, 0.3
"""Without marks, each sentence is another chance of a false alarm."""
_WIDE, _HIDDEN = 64, 24
"""The sentences of ``best.model``, and the units of its network."""


@dataclass(frozen=True)
class FindingBuild:
    lesson: Lesson
    folder: BuildFolder
    limits: Limits
    progress: Progress
    say: Callable[[str], None]

    def run(
        self, start: Graph, settings: Settings, page_only: bool, scheduler: str | None
    ) -> Build:
        lesson, data, folder = self.lesson, self.lesson.data, self.folder
        rule = lesson.surveyed(start)
        start, tints = lesson.stating(start, rule), tints_of(rule)
        settings = changed(
            settings,
            words=tints,
            candidates=_CANDIDATES,
            passes=0 if lesson.false_alarms else 1,  # Made-up faults must drop no sentence.
            price=self._price,
            false_alarms=lesson.false_alarms,
        )
        design, chosen = self._design(start, settings)
        for note in self._notes(design, chosen):
            self.say(note)

        self.progress("page: reading the pictures", 0, None)
        first_look = design.first_look(start, lesson, settings)
        learner = lesson.learner(first_look, self.limits.check_memory)
        settings = changed(design.settings(settings), metric=learner.metric)
        base, test = design.base(start, lesson), lesson.seen(data.test, first_look)
        objective = FindingObjective(base, learner, test, settings)
        identity = Identity(
            settings=settings,
            base=objective.base,
            data=data.name,
            images=len(learner.pictures),
            train_fingerprint=fingerprint(learner.pictures.pictures),
            test_fingerprint=fingerprint(data.test),
        )
        limits = self.limits if page_only else self.limits.part(SEARCHING)
        out = folder.search if chosen else None  # A search under a hasty design is not resumed.
        found, texts = pursue(
            objective, identity, out, limits, scheduler, named(self.progress, "page")
        )

        page, met = lesson.with_recall(learner, Fitted(found.graph, None))
        complete = chosen and found.complete
        text = page_text(page.graph, found.validation, settings, complete, met)
        folder.write_pages(text, {each.file: texts[each.file] for each in found.front})
        page = Fitted(compile_quietly(text, str(folder.path / PAGE))[0], None)
        voted = lesson.model(page, met)
        built = Build(
            folder.path, page.graph, found, self._tested(voted), voted.classes, complete=complete
        )
        if page_only or not page.graph.dimensions:
            return built
        return self._finished(built, voted, text, learner, design, settings)

    @property
    def _price(self) -> float:
        """Of a term, in % of the loss. The fewer the marked pictures, the likelier is a fluke."""
        if self.lesson.false_alarms:
            return _GOOD_PRICE
        marked = sum(bool(each.names) for each in self.lesson.parted[0])
        return _PRICE if self.lesson.count else round(max(_PRICE, 40 / marked**2), 2)

    def _finished(
        self,
        built: Build,
        voted: Model,
        text: str,
        learner: Learner,
        design: FindingDesign,
        settings: Settings,
    ) -> Build:
        best, score = voted, built.page_score
        try:
            if wide := self._wider(built.search, learner, design, settings):
                best, text, score = wide, wide.graph.to_spec(), self._tested(wide)
        except OutOfTime:
            self.say("there was no time to fit a wider model than the page")
            built = replace(built, complete=False)
        files = self.folder.write_models(voted, text, best)
        built = replace(built, best=best, best_score=score, files=(PAGE, *files))
        if self.limits.passed():
            return replace(built, complete=False)
        self.progress("report", 0, None)
        with self.folder.files.replacing("report.html") as scratch:
            rivals = {} if best is voted else {"best.model": best}
            data = self.lesson.data
            write_finding_report(voted, scratch, data, rivals, built.search, Path(data.name).name)
        return replace(built, files=(*built.files, "report.html"))

    def _wider(
        self, found: SearchResult, learner: Learner, design: FindingDesign, settings: Settings
    ) -> Model | None:
        """Many sentences under a network, if that validates better than the page."""
        if self.lesson.false_alarms:
            return None
        self.progress("best: choosing sentences", 0, None)
        self.limits.check_time()
        learner.tick = self.limits.check_time
        below = rewrite.remove(found.base, lambda *_: True)
        below = changed(below, head=changed(below.head, hidden=_HIDDEN))
        own = [changed(each, name=None) for each in shown(found.graph)]
        own = [each for each in own if not each.node.names]
        nodes = {each.node for each in own}
        others = [
            d for d in FindingProposer(settings, self.lesson.count).singles() if d.node not in nodes
        ]
        useful = most_useful(
            learner, design.with_sentences(below, others), _WIDE - min(len(own), 20), _HIDDEN
        )
        self.progress("best: fitting", 0, None)
        sentences = [*dict.fromkeys([*own, *(others[n] for n in useful)])]
        fitted = fitted_network(learner, design.with_sentences(below, sentences), len(own))
        if not fitted.validation or learner.value(fitted.validation) <= found.validation:
            return None
        return self.lesson.model(*self.lesson.with_recall(learner, fitted))

    def _tested(self, model: Model) -> FindingScore:
        return tallied(model, seen_by(model, self.lesson.data.test)).score()

    def _design(self, start: Graph, settings: Settings) -> tuple[FindingDesign, bool]:
        """The design, and whether there was time for all its choices."""
        lesson = self.lesson
        asked_for = fingerprint(lesson.parted[0]), lesson.count, lesson.false_alarms, lesson.ignore

        def tick() -> None:
            self.limits.part(CHOOSING).check_time()
            self.progress("choosing: suiting the page to the pictures", 0, None)

        choices = designs(lesson, start, settings, tick)
        return self.folder.design((*asked_for, start.content_hash), choices)

    def _notes(self, design: FindingDesign, chosen: bool) -> list[str]:
        lesson, aside = self.lesson, len(self.lesson.parted[1])
        notes = [*lesson.data.notes]
        if lesson.false_alarms:
            notes.append(
                f"every training picture is good; {aside:,} of them are kept aside to set the limit"
                f" for false alarms on {100 * lesson.false_alarms:g}%"
            )
        elif aside:
            notes.append(
                f"{aside:,} training pictures are kept aside to set the recall's threshold"
            )
        return [*notes, chosen_note(design, chosen)]
