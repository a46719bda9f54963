"""Pages: specs under ``head votes``, which are whole models once their votes are filled in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch

from ..data.dataset import Dataset, Split
from ..data.preprocessing import Preprocessing
from ..data.readers.chunks import label_text
from ..data.splits import Rows
from ..errors import SightwordError
from ..graph import limits, rewrite
from ..graph.describe.short_names import with_names
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import ClassVotes, Logistic, Votes, unvoted
from ..graph.images import ImageRules
from ..graph.nodes import Word
from ..graph.words import WORDS
from ..runtime.heads import votes as fitter
from ..runtime.precision import single_precision
from . import fitting, recall

USUAL_VOTES = 8
MostVotes = int | Literal["all"]


def has_votes(graph: Graph) -> bool:
    return isinstance(graph.head, Votes) and bool(graph.head.classes)


def classes_of(graph: Graph) -> tuple[str, ...]:
    return tuple(label_text(each.name) for each in getattr(graph.head, "classes", ()))


def most_votes(votes: object) -> int | None:
    """``--votes`` as a number; None for ``all``."""
    text = str(votes).strip().lower()
    if text != "all" and not (text.isdecimal() and int(text) >= 1):
        raise SightwordError(f"`votes` is a whole number from 1, or all, not {votes!r}")
    return None if text == "all" else int(text)


def check_fittable(classes: int, sentences: int) -> None:
    if (size := classes * (sentences + 1)) > limits.FITTED_VOTES:
        raise SightwordError(
            f"{classes:,} classes and {sentences:,} sentences make {size:,} votes to choose among;"
            f" the limit is {limits.FITTED_VOTES:,}. Use fewer sentences, or some --classes"
        )


@single_precision()
def with_votes(
    graph: Graph,
    train: Split,
    classes: Sequence[str],
    *,
    most: int | None = USUAL_VOTES,
    class_weight: fitting.ClassWeight = None,
    retune: bool = False,
    device: str = "cpu",
) -> Graph:
    """The page with names, ``from`` and ``to`` where it lacks them, and freshly fitted votes.

    With ``retune``, the ``from`` and ``to`` that it has are only first guesses.
    """
    head = unvoted(graph.head)
    graph = with_names(changed(graph, head=head))
    shown = [sentence.detector for sentence in graph.sentences if sentence.columns]
    check_fittable(len(classes), len(shown))
    if any(layer.normalise != "none" for layer in graph.layers if not layer.hidden):
        raise SightwordError("votes are fitted to sentences that stand alone; set `normalise=none`")
    rows = fitting.examples(
        _with_ramps(graph, dict.fromkeys(d.name for d in shown)),
        train.images,
        train.targets,
        device=device,
    )
    values, labels = torch.from_numpy(np.asarray(rows.features)), torch.from_numpy(rows.labels)
    weights = fitting.class_weights(class_weight, rows.labels, classes)
    each = torch.ones(len(labels)) if weights is None else torch.from_numpy(weights)[labels]
    ramps = [d.pooling.ramp or fitter.first_ramp(v) for d, v in zip(shown, values.T, strict=True)]
    fixed = [bool(d.pooling.ramp) and not retune for d in shown]
    found = fitter.choose_votes(values, labels, each, len(classes), ramps, fixed, most)
    names, voters = [str(d.name) for d in shown], []
    for name, (*counts, start) in zip(classes, found.votes.tolist(), strict=True):
        pairs = sorted(
            zip(names, counts, strict=True), key=lambda pair: (pair[1] < 0, -abs(pair[1]))
        )
        voters.append(ClassVotes(name=name, votes=tuple(p for p in pairs if p[1]), start=start))
    graph = _with_ramps(graph, dict(zip(names, found.ramps, strict=True)))
    return changed(graph, head=changed(head, classes=voters, temperature=found.temperature))


def with_recall(
    page: Graph,
    data: Dataset,
    wanted: Mapping[str, float],
    refit: Callable[[Split], Graph] | None,
    device: str = "cpu",
) -> tuple[Graph, recall.Recall]:
    """The page with one class's start moved by whole points, so that it finds that share.

    ``refit`` gives the votes for some of the images; those written by hand need none.
    """
    assert isinstance(page.head, Votes)
    (index, share), (own, _) = (
        recall.asked(wanted, c) or (0, 0) for c in (data.classes, classes_of(page))
    )

    def held_out(fitted: Rows, held: Rows) -> recall.Floats:
        graph = refit(data.train.take(fitted)) if refit else page
        head = fitter.votes_head(graph)
        return recall.margins(
            head, fitting.scorer(graph, head, device)(data.train.images[held]), own
        )

    found = recall.chosen(
        data.train, data.classes[index], (index, share), held_out, 1 / page.head.temperature
    )
    classes = list(page.head.classes)
    start = classes[own].start + round(found.lean * page.head.temperature)
    classes[own] = changed(classes[own], start=min(max(start, -limits.START), limits.START))
    return changed(page, head=changed(page.head, classes=classes)), found


def _with_ramps(graph: Graph, ramps: Mapping[Any, Any]) -> Graph:
    return rewrite.replace(
        graph, lambda d: rewrite.repooled(d, ramp=ramps[d.name]) if d.name in ramps else d
    )


def stating(graph: Graph, rule: Preprocessing) -> Graph:
    """The page with what it must know of its images in order to run alone."""
    usual = (rule.offset, rule.scale) == (0, 255)
    images = ImageRules(
        size=rule.shape[1:],
        resize=None if rule.resize == "stretch" else rule.resize,
        white=None if usual else rule.offset + rule.scale,
        black=rule.offset,
    )
    return changed(graph, images=images)


def stated_rule(graph: Graph) -> Preprocessing | None:
    """How a spec reads images by its own account; None if it gives no size."""
    if graph.images.size is None:
        return None
    colour = any(WORDS[node.name].colour for node in graph.nodes if isinstance(node, Word))
    height, width = graph.images.size
    rule = Preprocessing(height=height, width=width, channels=3 if colour else 1)
    return fitting.as_stated(graph, rule)


def stand_in(graph: Graph) -> Graph:
    """For work that refits a spec's head many times: a page's sentences under real weights."""
    if not isinstance(graph.head, Votes):
        return graph
    return graph.with_head(Logistic(mirror=graph.head.mirror, shift=graph.head.shift))
