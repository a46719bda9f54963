"""A search for a page that finds: from marks, to count, or from good pictures alone."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from ...compiler.resolve.outline import PAGE_LAYER
from ...data.splits import Rows
from ...graph import rewrite
from ...graph.describe.short_names import with_names
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import CLEAR, ClassVotes, unvoted
from ...graph.layers import Detector
from ...models.finding.counting import CountLearner
from ...models.finding.from_good import GoodLearner
from ...models.finding.from_marks import MarkLearner
from ...models.finding.learner import ASSESSED_PIXELS, Fitted, Learner
from ...models.finding.measures import Tallies
from ...models.finding.seen import SeenPictures
from ...models.pages import check_fittable, most_votes, only_voted
from ...models.scoring.compare import Progress
from ..evaluate.blocks import BlockValidation
from ..evaluate.cells import CellValidation
from ..evaluate.finding import FindingValidation
from ..evaluate.peaks import PeakValidation
from ..frame import Frame
from ..limits import Limits
from ..propose.finding_moves import FindingProposer
from ..result import RANDOM, Control
from ..settings import Settings
from ..state import State
from .base import Finished, Objective, Outcome, Schedule, credible, in_time, unmatched
from .page import page_text
from .page_layout import in_one_layer

_PAGES = 3
"""So many points of the front get their votes fitted."""
_PRICE = 0.005
"""On the front, the share of the error that each further term must remove."""
_CLEAR_GAIN = 0.2
"""With few pictures, luck cannot be ruled out. A page is kept if it has this score all the same."""
_RESAMPLES = 300

Valued = Callable[[Rows], float]
"""A page's score on some of the test's rows, of which any may be repeated."""


class FindingObjective(Objective):
    schedule = Schedule(pixels=1, skipped_by_best=2, skipped_by_early=2, task=100)
    random_vocabularies = 2

    def __init__(
        self, base: Graph, learner: Learner, test: SeenPictures, settings: Settings
    ) -> None:
        """``base`` states its magnification, and ``settings`` its cell."""
        self.base = changed(base, head=unvoted(base.head))
        self.settings, self._learner, self._test = settings, learner, test
        check_fittable(len(learner.classes) + 1, base.dimensions + settings.budget)
        self._proposer = FindingProposer(settings, isinstance(learner, CountLearner))
        if base.dimensions:
            frame, present = Frame.revising(
                in_one_layer(learner.fitted(with_names(self.base), None, False, False).graph)
            )
            self.first = State.starting(frame, present)
        else:
            frame = Frame.above(self.base, PAGE_LAYER, settings, (1, 1))
            self.first = State.starting(frame, self._standing(frame))

    def _standing(self, frame: Frame) -> tuple[Detector, ...]:
        """Up to half of a page of good pictures. Made-up faults only choose each one's form."""
        learner = self._learner
        if not isinstance(learner, GoodLearner):
            return ()
        return tuple(
            max(forms, key=lambda form: int(learner.found(frame.graph([form])).sum()))
            for forms in self._proposer.standing()[: self.settings.budget // 2]
        )

    @cached_property
    def held_out(self) -> FindingValidation:
        learner, seed = self._learner, self.settings.seed
        if isinstance(learner, MarkLearner):
            return CellValidation(learner, seed)
        if isinstance(learner, CountLearner):
            return BlockValidation(learner, seed)
        assert isinstance(learner, GoodLearner)
        return PeakValidation(learner, seed)

    def proposer(self, frame: Frame) -> FindingProposer:
        return self._proposer

    def cost(self, spec: Finished) -> float:
        return (1.001 - spec.score) * (1 + _PRICE) ** spec.graph.terms

    def front(self, state: State, limits: Limits, report: Progress) -> tuple[list[Finished], bool]:
        """A few milestones get votes, and are validated by the real measure on whole pictures."""
        is_clear = max(each.score for each in state.milestones) > _CLEAR_GAIN
        specs = self.tidied(
            state.milestones if is_clear else credible(state.milestones), state.frame
        )
        specs = [spec for spec in specs if spec.graph.dimensions] or specs
        if self.settings.false_alarms:  # Its later sentences are for kinds that the score hides.
            specs = self.tidied(state.milestones[-1:], state.frame)
        spread = np.geomspace(len(specs), min(2, len(specs)), _PAGES).round().astype(int) - 1
        waiting, pages = [*dict.fromkeys([self.pick(specs), *(specs[n] for n in spread[1:])])], []
        for spec in in_time(waiting, limits, report):
            page, tallies, _ = self._fitted(spec.graph, validate=True)
            score = self._learner.value(tallies) if tallies else spec.score
            pages.append(Finished(spec.milestone, page, score))
        return unmatched(pages), len(pages) == len(waiting)

    def _fitted(self, graph: Graph, validate: bool) -> Fitted:
        """Without the sentences that got no vote."""
        if not graph.dimensions:
            classes = [ClassVotes(name=name, start=-1) for name in self._learner.classes]
            return Fitted(
                changed(graph, layers=(), head=changed(graph.head, classes=classes)), None
            )
        most = most_votes(self.settings.votes)
        fitted = self._learner.fitted(with_names(graph), most, validate=validate)
        return fitted._replace(graph=only_voted(fitted.graph))

    def searched(self, spec: Finished, frame: Frame) -> tuple[str, ...]:
        return tuple(sentence.text for sentence in spec.graph.sentences if sentence.columns)

    def text(self, spec: Finished, frame: Frame, complete: bool) -> str:
        return page_text(spec.graph, spec.score, self.settings, complete)

    def tested(
        self, winner: Graph, rivals: dict[str, Graph], random: Iterable[Graph], report: Progress
    ) -> Outcome:
        """Intervals come from resampling the pictures, or the made-up faults."""
        report("testing", 0, None)
        learner, is_good = self._learner, isinstance(self._learner, GoodLearner)

        def voted(graph: Graph) -> Graph:
            return graph if is_good else self._fitted(graph, validate=False).graph

        ours, count, tallies = self._valued(winner)
        others = {name: [self._valued(voted(graph))[0]] for name, graph in rivals.items()}
        others[RANDOM] = [self._valued(voted(graph))[0] for graph in random]
        draws = [
            np.arange(count),
            *np.random.default_rng(0).integers(count, size=(_RESAMPLES, count)),
        ]

        def scores(pages: Sequence[Valued]) -> np.ndarray:
            return np.array([np.mean([page(rows) for page in pages]) for rows in draws])

        def interval(values: np.ndarray) -> tuple[float, float]:
            low, high = np.quantile(values[1:], [0.025, 0.975]).tolist()
            return low, high

        own, controls = scores([ours]), []
        for name, theirs in ((name, scores(pages)) for name, pages in others.items() if pages):
            low, high = interval(own - theirs)
            difference = own[0] - theirs[0]
            controls.append(
                Control(name=name, score=theirs[0], difference=difference, low=low, high=high)
            )
        classes = tallies.score().classes if tallies else {}
        nothing = self._valued(
            self._fitted(rewrite.remove(self.base, lambda *_: True), False).graph
        )
        return Outcome(
            split="folds" if isinstance(learner, GoodLearner) else "test",
            images=count,
            score=own[0],
            interval=interval(own),
            recall={name: each.hit / max(each.marked, 1) for name, each in classes.items()},
            support={name: each.marked for name, each in classes.items()},
            majority=nothing[0](draws[0]),
            majority_class=CLEAR,
            controls=(*controls,),
        )

    def _valued(self, page: Graph) -> tuple[Valued, int, Tallies | None]:
        """Also the number of rows, and their tallies if they are pictures."""
        learner, test = self._learner, self._test
        if isinstance(learner, GoodLearner):
            found = learner.found(page).numpy()
            return lambda rows: float(found[rows].mean()), len(found), None
        finder, some = learner.finder(page), test.sample(ASSESSED_PIXELS)
        if not page.dimensions:
            nothing = np.ones((len(learner.classes), 1, 1), np.float32)
            tallies = test.tallies(lambda seen: seen.ignored * 0 - nothing, some)
        else:
            tallies = test.tallies(lambda seen: finder.points(seen.pixels), some, finder.head.each)
        return lambda rows: learner.value(tallies.take(rows)), len(some), tallies
