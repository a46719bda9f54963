"""From a person's sentences and some marked pictures to a finished page that finds, as text."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...compiler.spec_files import Spec
from ...compiler.votes_text import with_votes_of
from ...data.batches import settle_inputs
from ...data.marked.load import MarkedPicture, MarkedSet, held_out, load_marked
from ...data.readers.choose import DataPath
from ...errors import DataError, SightwordError
from ...graph.describe.short_names import with_names
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import CLEAR
from ..comments import renewed
from ..model import page_model
from ..page_text import unvoted_text
from ..pages import (
    USUAL_VOTES,
    MostVotes,
    check_fittable,
    most_votes,
    shown,
    with_votes,
    without_ramps,
)
from ..reading import own_rule, stated
from .cells import MarkedCells
from .measures import FindingScore
from .score import scored_on
from .votes import fitted_votes

_SURVEYED = 50
"""The pictures from which the channels and the value of white are settled."""


class FittedFinder(NamedTuple):
    text: str
    graph: Graph
    validation: FindingScore | None
    """On a fifth of the training pictures, under votes that were fitted on the others."""


def fit_finds(
    spec: Spec,
    data: DataPath | MarkedSet,
    *,
    marks: DataPath | None = None,
    votes: MostVotes = USUAL_VOTES,
    keep_ramps: bool = False,
) -> str:
    """The text of a page with ``head finds``, with its ramps and votes fitted to marked pictures.

    ``data`` is a folder or a zip. Comments stay, and a sentence without a name gets one.
    """
    marked = data if isinstance(data, MarkedSet) else load_marked(data, marks)
    return fitted_finder(spec, marked, most_votes(votes), keep_ramps, validate=False).text


def fitted_finder(
    spec: Spec, data: MarkedSet, most: int | None, keep_ramps: bool, validate: bool
) -> FittedFinder:
    text, written = unvoted_text(spec)
    if not (written.finds and written.dimensions):
        raise SightwordError("marks are for a page of sentences that ends in `head finds`")
    if CLEAR in data.classes:
        raise DataError(f"{data.name}: a class is called {CLEAR!r}, which means no find; rename it")
    graph = _stating(with_names(written), data.train)
    check_fittable(len(data.classes) + 1, graph.dimensions)
    rule = own_rule(graph)
    assert rule
    cells = MarkedCells(without_ramps(graph), rule, data.classes)
    ramps = [each.pooling.ramp if keep_ramps else None for each in shown(graph)]

    def fitted(pictures: Sequence[MarkedPicture]) -> Graph:
        found = fitted_votes(
            partial(cells.of, pictures, graph.head.sturdy), data.classes, ramps, most
        )
        return with_votes(graph, data.classes, found)

    page, validation = fitted(data.train), None
    if validate and sum(bool(each.names) for each in data.train) >= 3:
        kept, held = held_out(data.train)
        if {*data.classes} == {name for each in kept for name in each.names}:
            validation = scored_on(page_model(fitted(kept)), held, data.classes)
    return FittedFinder(renewed(with_votes_of(text, written, page), ""), page, validation)


def _stating(graph: Graph, pictures: Sequence[MarkedPicture]) -> Graph:
    """With the channels and the white that it leaves unsaid taken from the pictures."""
    some = [each.path for each in pictures[:: -(-len(pictures) // _SURVEYED)]]
    rule, own = settle_inputs(some, stated=stated(graph)), graph.images
    graph.check_channels(rule.channels)
    images = changed(own, channels=rule.channels if rule.measured else None)
    if own.white is None and (rule.offset or rule.scale not in (255, 65535)):
        images = changed(images, white=rule.offset + rule.scale, black=rule.offset)
    return changed(graph, images=images)
