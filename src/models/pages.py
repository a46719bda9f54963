"""Pages: specs under ``head votes``, which are whole models once their votes are filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.changes import Varied
from ..data.readers.chunks import label_text
from ..data.splits import Rows
from ..errors import SightwordError
from ..graph import limits, rewrite
from ..graph.describe.short_names import with_names
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import CLEAR, ClassVotes, Logistic, Votes, Voting, unvoted
from ..graph.kinds.library import library_of
from ..graph.layers import Detector
from ..graph.settings import RAMP
from ..runtime.extract import extract
from ..runtime.heads.votes import FittedVotes, Measured, choose_votes, votes_head
from ..runtime.precision import single_precision
from . import fitting

USUAL_VOTES = 8
MostVotes = int | Literal["all"]
Floats = NDArray[np.float64]


def has_votes(graph: Graph) -> bool:
    return isinstance(graph.head, Voting) and bool(graph.head.classes)


def classes_of(graph: Graph) -> tuple[str, ...]:
    names = tuple(label_text(each.name) for each in getattr(graph.head, "classes", ()))
    return (CLEAR, *names) if graph.finds else names


def most_votes(votes: object) -> int | None:
    """``--votes`` as a number; None for ``all``."""
    text = str(votes).strip().lower()
    if text != "all" and not (text.isdecimal() and int(text) >= 1):
        raise SightwordError(f"`votes` is a whole number from 1, or all, not {votes!r}")
    return None if text == "all" else int(text)


def votes_like(page: Graph, usual: int | None = USUAL_VOTES) -> int | None:
    """The most votes that a class gets when this page is fitted again, to be compared with it."""
    given = [len(each.votes) for each in getattr(page.head, "classes", ())]
    return usual and max(usual, *given, 0)


def check_fittable(classes: int, sentences: int) -> None:
    if (size := classes * (sentences + 1)) > limits.FITTED_VOTES:
        raise SightwordError(
            f"{classes:,} classes and {sentences:,} sentences make {size:,} votes to choose among;"
            f" the limit is {limits.FITTED_VOTES:,}. Use fewer sentences, or some --classes"
        )


def shown(graph: Graph) -> list[Detector]:
    """The sentences that can be voted on, in the order of their columns."""
    return [sentence.detector for sentence in graph.sentences if sentence.columns]


@dataclass(frozen=True)
class VoteFitter:
    """A page's sentences, measured once, and fitted with votes on any of the images."""

    graph: Graph
    """With names, and without votes."""
    classes: Sequence[str]
    rows: fitting.Examples
    plain: NDArray[np.float32]
    """The values in the unchanged images. Like those of ``rows``, they are before any ramp."""
    labels: NDArray[np.int64]
    most: int | None
    class_weight: fitting.ClassWeight
    keep_ramps: bool

    @classmethod
    def of(
        cls,
        graph: Graph,
        train: Varied,
        classes: Sequence[str],
        *,
        most: int | None = USUAL_VOTES,
        class_weight: fitting.ClassWeight = None,
        keep_ramps: bool = False,
        device: str = "cpu",
    ) -> Self:
        graph = with_names(changed(graph, head=unvoted(graph.head)))
        check_fittable(len(classes), graph.dimensions)
        if any(layer.normalise != "none" for layer in graph.layers if not layer.hidden):
            raise SightwordError(
                "votes are fitted to sentences that stand alone; set `normalise=none`"
            )
        for name in sorted(library_of(graph.kinds).options & {*RAMP}):
            raise SightwordError(
                f"a page needs `{name}` for its ramps; rename that option of a kind"
            )
        bare = without_ramps(graph)
        rows, count = fitting.examples(bare, train, device=device), len(train.plain)
        is_plain = train.images is train.plain.images or len(train.images) > count
        plain = rows.features[:count] if is_plain else extract(bare, train.plain.images, device)
        return cls(graph, classes, rows, plain, train.plain.targets, most, class_weight, keep_ramps)

    def measured(self, images: NDArray[Any], device: str = "cpu") -> NDArray[np.float32]:
        """The values in other images."""
        return extract(without_ramps(self.graph), images, device)

    @single_precision()
    def fitted(self, images: Rows | None = None) -> Graph:
        """The page with ramps and votes that are fitted on these images, or on all."""
        images = np.arange(len(self.labels)) if images is None else images
        rows, sentences = self.rows.of_images(images), shown(self.graph)
        # With nothing to go by, the commonest class is the answer, whatever its weight.
        weight = self.class_weight if sentences else None
        weights = fitting.class_weights(weight, rows.labels, self.classes)
        found = choose_votes(
            Measured(torch.from_numpy(rows.features), torch.from_numpy(rows.labels)),
            torch.from_numpy(
                np.ones(len(rows.labels)) if weights is None else weights[rows.labels]
            ),
            Measured(torch.from_numpy(self.plain[images]), torch.from_numpy(self.labels[images])),
            len(self.classes),
            [d.pooling.ramp if self.keep_ramps else None for d in sentences],
            self.most,
        )
        return with_votes(self.graph, self.classes, found)

    def held_out(self, parts: Sequence[tuple[Rows, Rows]]) -> Floats:
        """The log-odds of each part's held-out images, under votes fitted on its others."""
        return np.concatenate(
            [log_odds(self.fitted(fitted), self.plain[held]) for fitted, held in parts]
        )


def with_votes(graph: Graph, classes: Sequence[str], found: FittedVotes) -> Graph:
    names, voters = [str(d.name) for d in shown(graph)], []
    for name, (*counts, start) in zip(classes, found.votes.tolist(), strict=True):
        pairs = [pair for pair in zip(names, counts, strict=True) if pair[1]]
        pairs.sort(key=lambda pair: (pair[1] < 0, -abs(pair[1])))
        voters.append(ClassVotes(name=name, votes=tuple(pairs), start=start))
    graph = with_ramps(graph, dict(zip(names, found.ramps, strict=True)))
    return changed(graph, head=changed(graph.head, classes=voters, temperature=found.temperature))


def log_odds(page: Graph, values: NDArray[np.float32]) -> Floats:
    """Each class's points over the temperature, from the sentences' values before their ramps."""
    values = values.copy()
    for column, detector in zip(values.T, shown(page), strict=True):
        if ramp := detector.pooling.ramp:
            column[:] = ((column - ramp[0]) / (ramp[1] - ramp[0])).clip(0, 1)
    head = votes_head(page)
    return head.scores(values) / float(head.temperature)


def only_voted(page: Graph) -> Graph:
    """Without the sentences that got no vote."""
    voted = {name for each in getattr(page.head, "classes", ()) for name, _ in each.votes}
    return rewrite.remove(page, lambda _, detector: detector.name not in voted)


def with_lean(page: Graph, index: int, log_odds: float) -> Graph:
    """The page with one class's start moved by so much, which is a whole number of points."""
    assert isinstance(page.head, Voting)
    classes = list(page.head.classes)
    start = classes[index].start + round(log_odds * page.head.temperature)
    classes[index] = changed(classes[index], start=min(max(start, -limits.START), limits.START))
    return changed(page, head=changed(page.head, classes=classes))


def without_ramps(graph: Graph) -> Graph:
    return rewrite.replace(graph, lambda detector: rewrite.repooled(detector, ramp=None))


def with_ramps(graph: Graph, ramps: Mapping[Any, Any]) -> Graph:
    return rewrite.replace(
        graph, lambda d: rewrite.repooled(d, ramp=ramps[d.name]) if d.name in ramps else d
    )


def stand_in(graph: Graph) -> Graph:
    """For work that refits a spec's head many times: a page's sentences under real weights."""
    if not isinstance(graph.head, Votes):
        return graph
    return graph.with_head(Logistic(mirror=graph.head.mirror, shift=graph.head.shift))
