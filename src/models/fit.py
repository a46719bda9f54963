"""From a spec and labelled images to a Model."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..compiler.spec_files import Spec, as_graph
from ..data.dataset import Dataset
from ..data.load import Data
from ..data.splits import Rows
from ..errors import DataError
from ..graph.graph import Graph
from ..runtime.extract import extract
from ..wording import listed, suggest
from . import fitting
from .comments import was_searched
from .familiar import Familiar
from .held_out import held_rows
from .model import Model, page_model, seen_images
from .page_fit import fit_page, with_recall
from .pages import classes_of, has_votes
from .reading import as_read_by, stating
from .recall import Recall, WantedRecall, asked, log_odds_of, parts_for, threshold
from .sturdy import ignored_in_fitting, varied_for


def fit_model(
    spec: Spec,
    data: Data,
    *,
    head: str | None = None,
    seed: int = 0,
    class_weight: fitting.ClassWeight = None,
    recall: WantedRecall = None,
    ignore: str | Iterable[str] = (),
    device: str = "cpu",
) -> Model:
    """Fit a spec on the training part of a data set, or of anything that ``load_data`` reads.

    ``class_weight`` is "balanced", or a weight for each class name. A page's votes are used as
    they are written, and fitted only if it has none. ``recall``, such as ``{"faulty": 0.95}``, sets
    the threshold at which that class is the answer. ``ignore`` names changes that it is fitted to
    withstand even if the classes differ by them: light, blur, noise and place.
    """
    graph, required = as_graph(spec), ignored_in_fitting(ignore)
    graph = graph if head is None else graph.with_head(head)
    fitting.check_device(device)
    dataset = as_read_by(graph, data)
    fitting.checked_graph(graph, None, dataset.preprocessing.shape[1:])
    asked(recall, dataset.classes)
    if graph.head.kind != "votes":
        train = varied_for(graph, dataset, class_weight, required)
        rows = fitting.examples(graph, train, device=device)
        options: dict[str, Any] = {"class_weight": class_weight, "recall": recall, "seed": seed}
        return fit_features(graph, dataset, rows, device=device, **options)
    if not has_votes(graph):
        page = fit_page(
            graph, dataset, class_weight=class_weight, wanted=recall, ignore=required, device=device
        )
        return model_of_page(page.graph, dataset, page.recall)
    if recall:
        graph, met = with_recall(graph, dataset, recall, class_weight, device)
        return model_of_page(graph, dataset, met)
    return model_of_page(graph, dataset)


def model_of_page(page: Graph, data: Dataset, recall: Recall | None = None) -> Model:
    """A page with its votes as written, which knows these training images."""
    data = as_read_by(page, data)
    own = matched_classes(page, data)
    labels = np.array([own.get(name, -1) for name in data.classes])[data.train.targets]
    return replace(
        page_model(stating(page, data.preprocessing), data.preprocessing),
        _seen=seen_images(data.train.images, labels)[labels >= 0],
        _familiar=Familiar.of(page, data.train),
        recall=recall,
    )


def fit_features(
    graph: Graph,
    data: Dataset,
    rows: fitting.Examples,
    *,
    class_weight: fitting.ClassWeight = None,
    recall: WantedRecall = None,
    unsteered: Rows | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Model:
    """Under any head but votes. ``unsteered`` are the only images that may set a threshold."""
    labels, count, met = data.train.targets, len(data.classes), None
    familiar = Familiar.of(graph, data.train)
    weights = fitting.class_weights(class_weight, labels, data.classes)
    options: dict[str, Any] = {"seed": seed, "class_weight": weights, "device": device}
    head = rows.fit(count, **options)
    if wanted := asked(recall, data.classes):
        parts = parts_for(data.train, wanted, unsteered)
        odds = [
            log_odds_of(
                rows.of_images(fitted).fit(count, **options),
                extract(graph, data.train.images[held], device),
            )
            for fitted, held in parts
        ]
        truth = labels[held_rows(parts)]
        met = threshold(wanted, np.concatenate(odds), truth, steered=was_searched(graph))
        head = head.leaning(wanted.index, met.lean)
    seen = seen_images(data.train.images, labels)
    return Model(graph, data.preprocessing, head, data.classes, seen, familiar, met)


def matched_classes(graph: Graph, data: Dataset) -> dict[str, int]:
    """Each class of a page by its place. Warns of classes that only it, or only the data, has."""
    own = {name: index for index, name in enumerate(classes_of(graph))}
    missing = [name for name in data.classes if name not in own]
    if len(missing) == len(data.classes):
        raise DataError(
            f"the page knows none of the classes of {data.name}: it has {listed(map(repr, own))},"
            f" and they are {listed(map(repr, missing))}"
        )
    if missing:
        spare = [name for name in own if name not in data.classes]
        hint = next(
            filter(None, (suggest(name, missing) for name in spare)), "--classes picks some"
        )
        text = f"the page has no votes for {listed(map(repr, missing))}, and so misses them; {hint}"
        warnings.warn(text, stacklevel=3)
    return own
