"""What a search found, as it is stored in ``result.json``."""

from typing import Any, Literal

from ..graph.frozen import Frozen
from ..graph.graph import Graph


class Point(Frozen):
    """A spec on the front: no smaller one scored as well on held-out training images."""

    sentences: int
    dimensions: int
    score: float
    file: str
    """Relative to the run folder."""


class Control(Frozen):
    name: str
    score: float
    difference: float
    """The winner's score minus this one's, with its paired 95% interval in low and high."""
    low: float
    high: float


class SearchResult(Frozen):
    """``graph`` is the winner. Scores run from 0 to 1, in the metric of ``settings``."""

    version: Literal[1] = 1
    graph: Graph
    base: Graph
    settings: dict[str, Any]
    complete: bool
    """False if the time limit cut the search short."""
    candidates: int
    """How many were screened."""
    sentences: tuple[str, ...]
    """The winner's searched sentences."""
    tuned: tuple[str, ...]
    """Changes that were made to the base."""
    validation: float
    """On the held-out training images. They steered the search, so this flatters."""
    folds: int | None
    """Set if ``validation`` is cross-validated."""
    split: Literal["test", "validation", "folds"]
    """The images behind ``score``, ``interval`` and ``controls``: test, if the data has any."""
    images: int
    score: float
    interval: tuple[float, float]
    recall: dict[str, float]
    support: dict[str, int]
    """The winner's recall of each class, and the number of its images."""
    majority: float
    majority_class: str
    """The score of always answering the commonest class."""
    controls: tuple[Control, ...]
    front: tuple[Point, ...]

    @property
    def gained(self) -> bool:
        """Whether the winner beats the base by more than noise."""
        return self.controls[0].low > 0

    def __repr__(self) -> str:
        return (
            f"<SearchResult {len(self.sentences)} sentences, {self.split} {self.score:.4f}, "
            f"{self.controls[0].difference:+.4f} on the base>"
        )

    __str__ = __repr__
