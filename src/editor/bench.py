"""What the editor asks of a data set, whether its pictures are named or marked."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray

from ..errors import SightwordError
from ..graph.describe.things import Ground
from ..graph.graph import Graph
from ..graph.layers import Detector
from ..models.workers import Workers
from ..runtime.precision import single_precision
from ..search.frame import Frame
from ..search.objectives.base import Objective
from ..search.steps import Stepper

Tick = Callable[[str], None]
"""It hears what is being done, and raises once that is cancelled."""
AS_WRITTEN = "With the votes in the text. It is optimistic if they were fitted on these pictures."
MOST_WRONG = 24


class Shown(NamedTuple):
    """One picture, or a class's average."""

    title: str
    pixels: NDArray[Any]
    """(C, H, W), as the spec sees it."""
    size: tuple[int, int]
    """In the pixels that marks count in."""


class Figure(NamedTuple):
    name: str
    value: float
    difference: tuple[float, float, float] | None
    """From the saved file, with the ends of its paired 95% interval."""
    note: str


class Wrong(NamedTuple):
    picture: int
    pixels: NDArray[Any]
    title: str
    receipt: list[str]


@dataclass
class Scored:
    figures: list[Figure] = field(default_factory=list)
    pictures: int = 0
    """That the figures are of."""
    classes: tuple[str, ...] = ()
    strengths: list[list[float]] = field(default_factory=list)
    """For each sentence that the head sees, its mean in each class."""
    wrong: list[Wrong] = field(default_factory=list)
    wrong_count: int = 0


class Bench(ABC):
    """It holds training pictures only."""

    notes: tuple[str, ...]

    @abstractmethod
    def choices(self) -> dict[str, Any]:
        """The number of pictures, and the classes that have an average or can be marked."""

    @abstractmethod
    def shown(self, graph: Graph, picture: int) -> Shown:
        """A negative number is a class's average, from −1 for the first."""

    @abstractmethod
    def ground(self, graph: Graph) -> Ground: ...

    @abstractmethod
    def scored(self, graph: Graph, saved: Graph | None) -> Scored: ...

    @abstractmethod
    def fitted(self, text: str, unvoted: Graph, before: Graph | None) -> str:
        """The text with its votes fitted. ``before`` has its present ones, if those compile."""

    @abstractmethod
    def objective(self, graph: Graph, tick: Tick) -> Objective:
        """Of a search for one more sentence."""

    @single_precision()
    @torch.no_grad()
    def suggested(self, graph: Graph, tick: Tick) -> tuple[Frame, Detector]:
        """By one step of the search."""
        tick("preparing the search")
        objective = self.objective(graph, tick)
        stepper = Stepper(
            objective, Workers(objective.held_out.images), lambda: tick("trying sentences")
        )
        first = objective.first.model_copy(update={"step": 1})
        state = stepper.added(first)
        if len(state.chosen) == len(first.chosen):
            raise SightwordError("no sentence that the search tried helps on held-out pictures")
        return state.frame, state.chosen[-1].detector
