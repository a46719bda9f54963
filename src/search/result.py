"""What a search found, as it is stored in ``result.json``."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from ..graph.frozen import Frozen
from ..graph.graph import Graph
from ..pickling import recorded

RANDOM = "random sentences"
"""The name of a control."""


@Mapping.register
class _Row(Frozen):
    """pandas takes a list of these as it does a list of dicts."""

    def keys(self) -> list[str]:
        return [name for name, info in type(self).model_fields.items() if info.repr]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


class Point(_Row):
    """A spec on the front: no shorter one scored as well on held-out training images."""

    sentences: int
    terms: int | None = None
    dimensions: int
    score: float
    picked: bool = False
    file: str
    """Relative to the run folder."""
    graph: Graph | None = Field(default=None, repr=False)
    """None only in a version 1 result, if it is pickled or its file is gone."""


class Control(_Row):
    """Something that the winner of a search is compared with."""

    name: str
    score: float
    difference: float
    """The winner's score minus this one's, with its paired 95% interval in low and high."""
    low: float
    high: float


class SearchResult(Frozen):
    """``graph`` is the winner. Scores run from 0 to 1, in the metric of ``settings``."""

    version: Literal[1, 2] = 2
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
    dropped: tuple[str, ...] = ()
    """The base's sentences that did not earn their places."""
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

    def __reduce__(self) -> tuple[Any, ...]:
        return recorded(self, self.model_dump_json())

    @classmethod
    def _from_record(cls, text: str) -> Self:
        return cls.model_validate_json(text)


def verdict(result: SearchResult) -> list[str]:
    """In words, whether the search beat its controls."""
    guessing = "empty page" if result.base.finds else "majority class"
    rival = "base" if result.base.dimensions else guessing
    lines = [
        f"It beats the {rival} by more than noise."
        if result.gained
        else f"No gain over the {rival} that is clear of noise."
    ]
    if not result.sentences:
        return [*lines, "With no sentence kept, there are no random sentences to compare."]
    if result.controls[-1].name != RANDOM:
        return [*lines, "There was no time to compare it with random sentences."]
    if result.controls[-1].low <= 0:
        alike = "" if result.base.finds else " with the same pooling"
        return [*lines, f"Random sentences{alike} do as well, within noise."]
    return [
        *lines,
        "It also beats random sentences." if result.gained else "It beats random sentences.",
    ]
