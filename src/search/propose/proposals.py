"""What the search's steps ask of whatever proposes sentences."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Self

from ...graph.layers import Detector


class Proposals(ABC):
    is_placeless = False
    """Whether no sentence has a place, so that the simple ones are few and their values kept."""

    @abstractmethod
    def beside(self, present: Sequence[Detector]) -> Self:
        """The proposer for a step at which these sentences stand."""

    @abstractmethod
    def first_words(self) -> list[Detector]:
        """What is tried when there is time for nothing else."""

    def singles(self) -> list[Detector]:
        """Simple sentences that are worth trying at every step."""
        return []

    def fresh(self, random: Random, count: int, most: int) -> list[Detector]:
        """About so many sentences at random."""
        return []

    def word_pairs(self, random: Random, count: int) -> list[Detector]:
        """For the first step, and after one that added nothing."""
        return []

    def shapes(self, random: Random, stuck: bool) -> list[Detector]:
        """Sentences that are slow to measure."""
        return []

    @abstractmethod
    def mutant(self, random: Random, parent: Detector) -> Detector: ...

    def looser(self, detector: Detector) -> list[Detector]:
        """Forms of a promising sentence that breeding is too likely to miss."""
        return []

    @abstractmethod
    def plainer(self, detector: Detector) -> list[Detector]: ...

    def allowed(self, detector: Detector) -> Detector:
        """The detector in the form in which it may compete."""
        return detector

    @abstractmethod
    def fits(self, detector: Detector, most: int) -> bool:
        """Whether it may compete for a place of so many dimensions."""

    @abstractmethod
    def unplaced(self, detector: Detector) -> Detector:
        """The detector as it was proposed, before a judge chose its regions or its ramp."""

    @abstractmethod
    def random_like(self, random: Random, detector: Detector) -> Detector:
        """For the control of random sentences."""
