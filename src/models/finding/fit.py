"""From a person's sentences and some pictures to a finished page that finds, as text."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...compiler.spec_files import Spec
from ...compiler.votes_text import with_votes_of
from ...data.changes import ignorable_named
from ...data.marked.load import MarkedSet, load_marked
from ...data.readers.choose import DataPath
from ...errors import SightwordError
from ...graph.describe.short_names import with_names
from ...graph.graph import Graph
from ...graph.heads import Finding
from ..comments import renewed
from ..page_text import unvoted_text
from ..pages import USUAL_VOTES, MostVotes, check_fittable, most_votes, without_ramps
from ..recall import Recall, WantedRecall
from .learner import Fitted
from .lesson import Lesson
from .network import fitted_network

FINDING_OPTIONS = frozenset(["test", "groups"])


class FittedFinder(NamedTuple):
    fitted: Fitted
    recall: Recall | None


def fit_finds(
    spec: Spec,
    data: DataPath | MarkedSet,
    *,
    marks: DataPath | None = None,
    count: bool = False,
    good_only: bool = False,
    false_alarms: float | None = None,
    recall: WantedRecall = None,
    votes: MostVotes = USUAL_VOTES,
    keep_ramps: bool = False,
    ignore: str | Iterable[str] = (),
) -> str:
    """The text of a page with ``head finds``, with its ramps and votes fitted afresh.

    ``data`` is a folder or a zip. Comments stay, and a sentence without a name gets one. The rest
    are ``sightword fit``'s options.
    """
    text, graph = unvoted_text(spec)
    check_finds(graph, as_text=True)
    data = data if isinstance(data, MarkedSet) else load_marked(data, marks, good_only=good_only)
    lesson = Lesson.of(data, count or counts(graph), false_alarms, recall, ignorable_named(ignore))
    found = fitted_finder(graph, lesson, most_votes(votes), keep_ramps)
    return finder_text(text, graph, found)


def check_unused(options: Mapping[str, object]) -> None:
    for flag in (flag for flag, value in options.items() if value):
        raise SightwordError(f"{flag} does not go with a page that finds")


def marked_with(
    source: DataPath, marks: DataPath | None, good_only: bool, options: Mapping[str, Any]
) -> MarkedSet:
    """``options`` are the keywords of ``load_data`` that were given."""
    check_unused({f"--{key.replace('_', '-')}": True for key in options.keys() - FINDING_OPTIONS})
    return load_marked(source, marks, good_only=good_only, **options)


def counts(graph: Graph) -> bool:
    return bool(getattr(graph.head, "each", 0))


def check_finds(graph: Graph, as_text: bool) -> None:
    if not (graph.finds and graph.dimensions):
        raise SightwordError("that is for a page of sentences that ends in `head finds`")
    if as_text and isinstance(graph.head, Finding) and graph.head.hidden:
        raise SightwordError("with `hidden` there are no votes to write as text; write a .model")


def fitted_finder(
    written: Graph, lesson: Lesson, most: int | None, keep_ramps: bool
) -> FittedFinder:
    graph = lesson.stating(with_names(written), lesson.surveyed(written))
    check_fittable(len(lesson.classes) + 1, graph.dimensions)
    learner = lesson.learner(without_ramps(graph))
    if getattr(graph.head, "hidden", 0):
        fitted = fitted_network(learner, graph if keep_ramps else without_ramps(graph))
    else:
        fitted = learner.fitted(graph, most, keep_ramps)
    return FittedFinder(*lesson.with_recall(learner, fitted))


def finder_text(text: str, written: Graph, found: FittedFinder) -> str:
    """``text`` and ``written`` are what ``unvoted_text`` gave."""
    return renewed(with_votes_of(text, written, found.fitted.graph), str(found.recall or ""))
