"""The interface between the search's loop and the kind of model that it is after."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...graph.graph import Graph
from ...graph.parts import with_parts
from ...models.scoring.compare import Progress
from ..evaluate.held_out import Validation
from ..frame import Frame
from ..limits import Limits
from ..propose.proposals import Proposals
from ..result import Control
from ..settings import Settings
from ..state import Milestone, State

EVIDENCE = 1.5
"""Standard errors by which added sentences must have helped, so that luck adds none."""


class Finished(NamedTuple):
    """A milestone as the spec that is written out, with its score on held-out training images."""

    milestone: Milestone
    graph: Graph
    score: float


class Schedule(NamedTuple):
    """How candidates enter successive halving, in which each round has more images."""

    pixels: int
    """The cost of an image. A large one shortens the first round."""
    skipped_by_best: int
    """The rounds skipped by the best candidates of the step before."""
    skipped_by_early: int
    """The rounds skipped by the first generations of bred candidates. Later ones skip one."""
    task: int | None = None
    """The most candidates in one piece of work, if each is slow to measure."""


class Outcome(NamedTuple):
    """The winner on the test images, in the fields of a SearchResult."""

    split: str
    images: int
    score: float
    interval: tuple[float, float]
    recall: dict[str, float]
    support: dict[str, int]
    majority: float
    majority_class: str
    controls: tuple[Control, ...]


class Objective(ABC):
    """Proposals, judge, price and finishing. The constructor refuses what it cannot search."""

    base: Graph
    """The spec that the search starts from, which its winner is compared with."""
    settings: Settings
    """With the defaults of this kind of model filled in."""
    first: State
    schedule: Schedule
    random_vocabularies = 5
    """How many the winner is compared with."""

    @property
    @abstractmethod
    def held_out(self) -> Validation:
        """It refits the head, and makes the judge of each step."""

    @abstractmethod
    def proposer(self, frame: Frame) -> Proposals: ...

    def tuned(self, state: State) -> tuple[Graph, tuple[str, ...]]:
        """The base after the move ``base``, and the names of the changes made to it."""
        return state.frame.below, ()

    @abstractmethod
    def cost(self, spec: Finished) -> float:
        """Its error with the price of its terms. The front's pick is the spec of least cost."""

    @abstractmethod
    def front(self, state: State, limits: Limits, report: Progress) -> tuple[list[Finished], bool]:
        """The specs that no shorter one matches, and whether there was time to finish them all."""

    @abstractmethod
    def searched(self, spec: Finished, frame: Frame) -> tuple[str, ...]:
        """The text of each sentence that the search chose."""

    @abstractmethod
    def text(self, spec: Finished, frame: Frame, complete: bool) -> str:
        """The spec's file."""

    @abstractmethod
    def tested(
        self, winner: Graph, rivals: dict[str, Graph], random: Iterable[Graph], report: Progress
    ) -> Outcome:
        """On the test images, or on held-out training images if there are none."""

    def pick(self, specs: Sequence[Finished]) -> Finished:
        return min(specs, key=self.cost)

    def tidied(self, milestones: Sequence[Milestone], frame: Frame) -> list[Finished]:
        """With recurring parts named, and without those that a shorter one matches."""

        def graph(milestone: Milestone) -> Graph:
            own = milestone.graph(frame)
            return with_parts(own) if "parts" in self.settings.forms and milestone.chosen else own

        return unmatched([Finished(each, graph(each), each.score) for each in milestones])


def credible(milestones: Sequence[Milestone]) -> list[Milestone]:
    """The first, and those whose additions helped held-out images by more than luck would."""
    first, *later = milestones
    return [first, *(m for m in later if m.evidence is None or m.evidence > EVIDENCE)]


def in_time(specs: Sequence[Finished], limits: Limits, report: Progress) -> Iterator[Finished]:
    """Those to fit votes for: the first, and the others until the time is up."""
    for done, spec in enumerate(specs):
        if done and limits.passed():
            return
        report("fitting votes", done, len(specs))
        yield spec


def unmatched(specs: Sequence[Finished]) -> list[Finished]:
    """Shortest first."""
    found: list[Finished] = []
    for spec in sorted(specs, key=lambda spec: (spec.graph.terms, -spec.score)):
        if not found or spec.score > found[-1].score:
            found.append(spec)
    return found
