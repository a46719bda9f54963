"""Is a sentence a synonym? How much of it the layers below predict, and what it adds."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..compiler.spec_files import Spec, as_graph
from ..data.changes import Varied
from ..data.load import Data
from ..graph.describe.names import Sentence
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..models import fitting
from ..models.pages import stand_in
from ..models.reading import as_read_by
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..runtime.plan import NORM_EPSILON
from ..runtime.precision import single_precision
from .evaluate.held_out import HeldOut
from .evaluate.judge import standardised
from .settings import Settings

_PENALTY = 1e-3


class Redundancy(NamedTuple):
    """One row of ``redundancy``."""

    sentence: str
    predicted: float
    """The share of its variance that the layers below predict linearly, from 0 to 1."""
    gain: float
    """The metric with it minus the metric without it, and that difference's 95% interval."""
    low: float
    high: float


@single_precision()
def redundancy(
    spec: Spec,
    data: Data,
    *,
    head: str | None = None,
    metric: str = "accuracy",
    seeds: int = 1,
    progress: Progress | None = None,
) -> list[Redundancy]:
    """One row for each sentence that the head sees, measured on held-out training images.

    The head is refitted once without each. Nothing predicts a sentence of the first layer.
    A page is measured under real weights, and not its votes.

    >>> spec = "layer a grid=2\\nedge all\\nlayer b grid=2\\nedge 0\\nhead ridge"
    >>> row = redundancy(spec, "digits")[-1]
    >>> row.sentence, row.predicted > 0.9, row.low < 0 < row.high
    ('b/edge 0', True, True)
    """
    spec = as_graph(spec)
    dataset = as_read_by(spec, data)
    train = dataset.train
    graph = stand_in(fitting.checked_graph(spec, head, train.images.shape[2:]))
    settings = Settings.checked(metric=metric_name(metric), seeds=seeds)
    held_out = HeldOut(dataset, Varied.unchanged(train), settings, "cpu")
    fitted, held = train.holdout()
    rows = torch.cat([torch.from_numpy(fitted), torch.from_numpy(held)])
    standing, features = held_out.predictions(graph, seeds), held_out.features(graph)
    shown = [sentence for sentence in graph.sentences if sentence.columns]
    found: list[Redundancy] = []
    for index, layer in enumerate(graph.layers):
        members = [sentence for sentence in shown if sentence.layer.name == layer.name]
        if not members:
            continue
        start, stop = members[0].columns.start, members[-1].columns.stop
        values = features[rows, start:stop]
        values = values - values[: len(fitted)].mean(dim=0)
        errors = values[len(fitted) :]
        if lower := _below(graph, index, train.images.shape[2:]):
            errors = _errors(held_out.images.features(lower)[rows], values, len(fitted))
        for sentence in members:
            if progress:
                progress(sentence.name, len(found), len(shown))
            own = slice(sentence.columns.start - start, sentence.columns.stop - start)
            whole = float(values[len(fitted) :, own].square().sum())
            share = 1 - float(errors[:, own].square().sum()) / whole if whole else float(index > 0)
            rest = _without(features, sentence, range(start, stop))
            others = held_out.predictions(graph, seeds, rest)
            gain = held_out.score(standing) - held_out.score(others)
            found.append(
                Redundancy(
                    sentence.name, max(share, 0), gain, *held_out.difference(standing, others)
                )
            )
    return found


def _below(graph: Graph, index: int, size: tuple[int, ...]) -> Graph | None:
    """The layers under one, with the hidden ones shown wherever their grids fit."""
    layers = []
    for layer in graph.layers[:index]:
        sides = (zip(layer.smallest_image(d), size, strict=True) for d in layer.detectors)
        fits = all(least <= side for pairs in sides for least, side in pairs)
        layers.append(changed(layer, hidden=not fits))
    if all(layer.hidden for layer in layers):
        return None
    return changed(graph, layers=tuple(layers))


def _errors(known: Tensor, values: Tensor, fitted: int) -> Tensor:
    """What ridge regression on ``known`` leaves of the held-out rows of ``values``."""
    z = standardised(known, fitted)
    gram = (z[:fitted].T @ z[:fitted]).double() / fitted
    gram.diagonal().add_(_PENALTY + 0.1 * len(gram) / fitted)
    weights = torch.linalg.solve(gram, (z[:fitted].T @ values[:fitted]).double() / fitted)
    errors: Tensor = values[fitted:] - z[fitted:] @ weights.float()
    return errors


def _without(features: Tensor, sentence: Sentence, layer: range) -> Tensor:
    """The features that the spec would give without a sentence; one zero if there are none."""
    own = sentence.columns
    rest = torch.cat([features[:, : own.start], features[:, own.stop :]], dim=1)
    if sentence.layer.normalise == "layer":
        part = rest[:, layer.start : layer.stop - len(own)]
        part /= part.norm(dim=1, keepdim=True) + NORM_EPSILON
    return rest if rest.shape[1] else features.new_zeros(len(features), 1)
