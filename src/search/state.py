"""Everything that a search carries from one step to the next."""

import math
from typing import NamedTuple

from ..graph.frozen import Frozen
from ..graph.graph import Graph
from ..graph.layers import Detector
from .frame import Frame
from .settings import Settings

PATIENCE = 3
"""Steps in a row that add nothing before adding stops."""


class Chosen(Frozen):
    detector: Detector
    gain: float | None = None
    """The share of the held-out loss that it removed when it was last judged."""


class _Choice(Frozen):
    chosen: tuple[Chosen, ...] = ()

    @property
    def detectors(self) -> list[Detector]:
        return [chosen.detector for chosen in self.chosen]


class Milestone(_Choice):
    """A vocabulary that was scored with the spec's own head on held-out images."""

    score: float
    evidence: float | None
    """How many standard errors the gains up to here stand above nothing."""
    frame: Frame | None = None
    """Set once sentences have been dropped from the base."""

    def graph(self, frame: Frame) -> Graph:
        return (self.frame or frame).graph(self.detectors)


class Row(NamedTuple):
    """One line of the table of candidates."""

    sentence: str
    images: int
    estimate: float
    gain: float | None
    held_out_gain: float | None
    outcome: str


class State(_Choice):
    frame: Frame
    step: int = 0
    """The steps done."""
    elite: tuple[Detector, ...] = ()
    """Good candidates that were not chosen; the next step starts from them."""
    revisits: tuple[Detector, ...] = ()
    """What is left of the present pass over the chosen."""
    passes: int = 0
    failures: int = 0
    gains: float = 0.0
    variance: float = 0.0
    """Sums over each step's favourite, kept or not, before held-out images had any say."""
    milestones: tuple[Milestone, ...] = ()
    tuned: tuple[str, ...] = ()
    """Changes made to the base."""
    doubted: tuple[tuple[str, Detector], ...] = ()
    """The base's sentences that have yet to earn their places, each with its layer's name."""
    pruned: Frame | None = None
    """The frame without those that did not."""

    @classmethod
    def starting(cls, frame: Frame, present: tuple[Detector, ...]) -> "State":
        return cls(frame=frame, chosen=tuple(Chosen(detector=detector) for detector in present))

    @property
    def evidence(self) -> float | None:
        return self.gains / math.sqrt(self.variance) if self.variance else None

    def room(self, settings: Settings) -> int:
        """Dimensions that may still be added."""
        if "add" not in settings.moves:
            return 0
        return settings.most_dimensions - sum(d.pooling.dimensions for d in self.detectors)

    def additions_left(self, settings: Settings) -> int:
        wanted = min(settings.budget - len(self.chosen), self.room(settings))
        return max(wanted, 0) if self.failures < PATIENCE else 0

    def steps_left(self, settings: Settings) -> int:
        """An estimate, which is 0 only once the search is over."""
        additions = self.additions_left(settings)
        revising = bool({"drop", "swap"} & set(settings.moves))
        unbegun = settings.passes - self.passes - bool(self.revisits)
        passes = unbegun * revising * (len(self.chosen) + additions)
        return (self.step == 0) + additions + len(self.revisits) + passes + len(self.doubted)
