"""Fitting a page: its ramps and votes, a wanted recall, and its score on held-out images."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from ..data.changes import Ignorable
from ..data.dataset import Dataset, Split
from ..data.preprocessing import Preprocessing
from ..errors import SightwordError
from ..graph.graph import Graph
from . import fitting, recall
from .comments import was_searched
from .held_out import fold_count, held_out_parts, held_rows
from .model import page_model
from .pages import (
    USUAL_VOTES,
    Floats,
    VoteFitter,
    classes_of,
    log_odds,
    votes_like,
    with_lean,
)
from .reading import stating, with_channels_of
from .scoring.result import Score, Truth
from .sturdy import varied_for


class FittedPage(NamedTuple):
    graph: Graph
    recall: recall.Recall | None
    validation: Score | None
    """With the ramps and votes fitted without the images that are scored."""


def fit_page(
    graph: Graph,
    data: Dataset,
    *,
    most: int | None = USUAL_VOTES,
    class_weight: fitting.ClassWeight = None,
    wanted: recall.WantedRecall = None,
    keep_ramps: bool = False,
    ignore: Collection[Ignorable] = (),
    validate: bool = False,
    device: str = "cpu",
) -> FittedPage:
    """``data`` must be as the page reads it."""
    asked = recall.asked(wanted, data.classes)
    train = varied_for(graph, data, class_weight, ignore)
    fitter = VoteFitter.of(
        graph,
        train,
        data.classes,
        most=most,
        class_weight=class_weight,
        keep_ramps=keep_ramps,
        device=device,
    )
    page = stating(fitter.fitted(), data.preprocessing)
    if not asked and not (validate and data.train.independent > len(data.classes)):
        return FittedPage(page, None, None)
    if asked:
        parts = recall.parts_for(data.train, asked)
    else:
        parts = held_out_parts(data, fold_count(data.train))
    held, odds, met = data.train.take(held_rows(parts)), fitter.held_out(parts), None
    if asked:
        met = recall.threshold(asked, odds, held.targets, _point(page), was_searched(graph))
        page = with_lean(page, asked.index, met.lean)
        odds[:, asked.index] += met.lean
    truth = Truth.of(data, "accuracy", "folds" if parts[1:] else "validation", held)
    return FittedPage(page, met, truth.judge("", graph, odds.argmax(axis=1)[None]))


def with_recall(
    page: Graph,
    data: Dataset,
    wanted: recall.WantedRecall,
    class_weight: fitting.ClassWeight,
    device: str,
) -> tuple[Graph, recall.Recall]:
    """The page with its votes as written, and one start moved so that it finds that share.

    Votes that do better on the training images than held-out ones can were fitted on those images.
    Each image's log-odds are then lowered by what being fitted on adds to them.
    """
    asked, own = recall.asked(wanted, data.classes), recall.asked(wanted, classes_of(page))
    assert asked and own
    if missing := [name for name in data.classes if name not in classes_of(page)]:
        raise SightwordError(f"the page has no votes for {missing[0]!r}, so no recall can be set")
    parts = recall.parts_for(data.train, asked)
    train = varied_for(page, data, class_weight)
    fitter = VoteFitter.of(
        page, train, data.classes, most=votes_like(page), class_weight=class_weight, device=device
    )
    rows, columns = held_rows(parts), [classes_of(page).index(name) for name in data.classes]
    values, labels = fitter.plain[rows], data.train.targets[rows]
    odds, held_out = log_odds(page, values)[:, columns], fitter.held_out(parts)
    if _log_loss(odds, labels) < _log_loss(held_out, labels):
        odds -= log_odds(fitter.fitted(), values) - held_out
    met = recall.threshold(asked, odds, labels, _point(page), was_searched(page))
    return with_lean(page, own.index, met.lean), met


def with_threshold(
    page: Graph, aside: Split, asked: recall.Asked, rule: Preprocessing, device: str
) -> tuple[Graph, recall.Recall]:
    """As ``with_recall``, from images that had no part in the page."""
    model = page_model(page, with_channels_of(page, rule))
    odds = recall.log_odds(model.head, model._scores(aside, device))
    met = recall.threshold(asked, odds, aside.targets, _point(page))
    return with_lean(page, asked.index, met.lean), met


def _point(page: Graph) -> float:
    """One point, in log-odds."""
    return 1 / getattr(page.head, "temperature", 1.0)


def _log_loss(odds: Floats, labels: NDArray[np.int64]) -> float:
    return float(-log_softmax(odds, axis=1)[np.arange(len(labels)), labels].mean())
