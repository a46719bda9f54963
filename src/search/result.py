"""What a search found, as it is stored in ``result.json``."""

import base64
import html
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from .. import hooks
from ..graph.frozen import Frozen
from ..graph.graph import Graph
from ..pickling import recorded

if TYPE_CHECKING:
    import pandas as pd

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

    @property
    def texts(self) -> list[str]:
        """Those of its sentences that the search chose."""
        shown = [each for each in self.graph.sentences if each.columns] if self.graph else []
        return [each.text for each in shown[max(0, len(shown) - self.sentences) :]]


class Front(tuple[Point, ...]):
    """The Points, shortest first. It prints their sentences, and plots itself in Jupyter."""

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([*self]).assign(texts=[point.texts for point in self])

    def figure(self) -> Any:
        """A Picture of score against size."""
        return hooks.plot_front(self)

    def changes(self) -> list[list[str]]:
        """For each point, the sentences that it has and the one before lacks, and the reverse."""
        found, before = [], dict[str, str]()
        for point in self:
            own = {re.sub(r"^\w+: ", "", text): text for text in point.texts}
            lost = [f"− {text}" for key, text in before.items() if key not in own]
            found.append([*(f"+ {text}" for key, text in own.items() if key not in before), *lost])
            before = own
        return found

    def __repr__(self) -> str:
        lines = ["terms  score   sentences"]
        for point, (first, *more) in zip(
            self, (own or [""] for own in self.changes()), strict=True
        ):
            picked = "*" if point.picked else " "
            lines.append(
                f"{point.terms or '':>5}  {100 * point.score:5.2f}{picked}  {first}".rstrip()
            )
            lines += [f"{'':15}{text}" for text in more]
        return "\n".join([*lines, "* picked"])

    def _repr_html_(self) -> str:
        plot = base64.b64encode(self.figure().to_bytes()).decode()
        image = f'<img alt="Score against terms" src="data:image/png;base64,{plot}">'
        return f"{image}<pre>{html.escape(repr(self))}</pre>"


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
    front: Annotated[tuple[Point, ...], AfterValidator(Front)]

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

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>{Front(self.front)._repr_html_()}"

    def __reduce__(self) -> tuple[Any, ...]:
        return recorded(self, self.model_dump_json())

    @classmethod
    def _from_record(cls, text: str) -> Self:
        return cls.model_validate_json(text)


def verdict(result: SearchResult) -> list[str]:
    """In words, whether the search beat its controls."""
    guessing = "finding nothing" if result.base.finds else "the majority class"
    rival = "the base" if result.base.dimensions else guessing
    lines = [
        f"It beats {rival} by more than noise."
        if result.gained
        else f"No gain over {rival} that is clear of noise."
    ]
    if not result.sentences:
        return [*lines, "With no sentence kept, there are no random sentences to compare."]
    if result.controls[-1].name != RANDOM:
        return [*lines, "There was no time to compare it with random sentences."]
    if result.controls[-1].low <= 0:
        alike = "" if result.base.finds else " with the same pooling"
        if result.controls[-1].difference > 0:
            return [*lines, f"Its lead over random sentences{alike} could be chance."]
        return [*lines, f"Random sentences{alike} do as well."]
    return [
        *lines,
        "It also beats random sentences." if result.gained else "It beats random sentences.",
    ]
