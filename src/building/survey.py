"""Choosing a Design on training images: each choice is tried with a quick spec and a quick head.

A larger size, a grid or fewer scales must be clearly better to be taken. Ignoring a change of the
picture, or its colour, must only cost nothing.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..data import splits
from ..data.dataset import Dataset
from ..data.prepare.arrays import blocks
from ..data.prepare.pixels import conform, join
from ..graph.frozen import changed
from ..graph.pooling import Grid
from ..models.fitting import ClassWeight, class_weights
from ..models.scoring.compare import Progress
from ..runtime.extract import extract
from ..runtime.precision import single_precision
from ..search.propose.ignoring import Change
from ..search.propose.vocabulary import scales_for
from .design import Design, Place

USUAL_SIDE = 128
_SAMPLE = 1500
_NOTHING = 0.002
"""A cost, as a share of the images, that does not count."""
_SEEING, _ENOUGH = 0.6, 0.15
"""Shares of the errors of guessing. Above the first, nothing is known to cost nothing."""

Errors = NDArray[np.float64]


class Surveyed(NamedTuple):
    design: Design
    sees: bool
    """Whether first words tell the classes apart well enough for the choices to mean much."""
    suffices: bool = False
    """Whether they leave so few errors that a page need look no further."""


def sizes_within(size: Grid, square: bool) -> list[Grid]:
    """The usual working size first, and then half and twice that, none above ``size``."""
    side = math.sqrt(size[0] * size[1])
    found = []
    for wanted in (USUAL_SIDE, USUAL_SIDE // 2, 2 * USUAL_SIDE):
        shrink = min(1, wanted / side)
        rows, columns = (side * shrink,) * 2 if square else (length * shrink for length in size)
        own = shrink == 1 and (not square or size[0] == size[1])
        found.append(size if own else (max(2, 2 * round(rows / 2)), max(2, 2 * round(columns / 2))))
    return list(dict.fromkeys(found))


@single_precision()
def survey(
    data: Dataset,
    sizes: list[Grid],
    required: Collection[Change],
    weight: ClassWeight,
    progress: Progress,
) -> Surveyed:
    train = data.train
    if train.groups is not None:  # An image is judged by all the others, so a group gives one.
        train = train.take(np.sort(np.unique(train.groups, return_index=True)[1]))
    sample = train.take(splits.sample(train.targets, _SAMPLE))
    weights = class_weights(weight, sample.targets, data.classes)
    each = np.ones(len(sample)) if weights is None else weights[sample.targets]
    each /= each.mean()

    @cache
    def at(size: Grid) -> NDArray[Any]:
        rule = changed(data.preprocessing, height=size[0], width=size[1])
        return join([conform(block, rule) for _, block in blocks(np.asarray(sample.images))])

    @cache
    def errors(design: Design, depth: int) -> Errors:
        progress("suiting the model to the pictures", errors.cache_info().currsize, None)
        features = extract(design.graph(depth), at(design.size))
        return each * _left_out_errors(features, sample.targets, each, len(data.classes))

    def better(standing: Design, *rivals: Design, depth: int = 0) -> Design:
        def is_clear(rival: Design) -> bool:
            gain = errors(standing, depth) - errors(rival, depth)
            return bool(gain.mean() > max(_NOTHING, 1.3 * _uncertainty(gain)))

        return min(
            filter(is_clear, rivals), key=lambda d: errors(d, depth).mean(), default=standing
        )

    def if_free(standing: Design, simpler: Design, depth: int = 0) -> Design:
        # Of many images the survey sees a sample, and then the doubt does not excuse a cost.
        cost, seen = errors(simpler, depth) - errors(standing, depth), len(sample) / len(train)
        return simpler if cost.mean() <= (_NOTHING + _uncertainty(cost)) * seen else standing

    def sized(design: Design, size: Grid) -> Design:
        return replace(design, size=size, scales=tuple(scales_for(size)))

    colour, places = data.preprocessing.channels == 3, list[Place](["middle", "grid"])
    design = sized(Design(sizes[0], (), colour, "anywhere", frozenset(required)), sizes[0])
    places = [p for p in places if not (p == "grid" and "turns" in required)]
    design = better(design, *(replace(design, place=place) for place in places))
    guessing = 1 - np.bincount(sample.targets, each).max() / len(sample)
    for size in sizes[1:]:
        smaller = math.prod(size) < math.prod(design.size)
        if smaller or errors(design, 0).mean() > 10 * _NOTHING:
            design = better(design, sized(design, size))
    if errors(design, 0).mean() > _SEEING * guessing:
        return Surveyed(design, False)
    if len(scales := design.scales) > 2:
        design = better(
            design, replace(design, scales=scales[1:]), replace(design, scales=scales[:-1])
        )
    design = if_free(design, replace(design, colour=False))
    suffices = bool(errors(design, 0).mean() < _ENOUGH * guessing)
    # Where first words leave much, the rest is judged with the sentences that will take it up.
    depth = int(not suffices and design.place != "grid")
    wishes: list[Change] = ["light"] if design.place == "grid" else ["mirror", "light", "turns"]
    for change in wishes:
        if change != "turns" or design.size[0] == design.size[1]:
            design = if_free(design, replace(design, ignore=design.ignore | {change}), depth)
        if depth and change == "mirror":  # With half the sentences, a small gain shows.
            design = better(design, replace(design, place="middle"), depth=depth)
    return Surveyed(design, True, bool(errors(design, 0).mean() < _ENOUGH * guessing))


def _uncertainty(differences: Errors) -> float:
    return float(differences.std() / math.sqrt(len(differences)))


def _left_out_errors(
    features: NDArray[np.float32], labels: NDArray[np.int64], weights: Errors, classes: int
) -> Errors:
    """Of kernel ridge regression fitted on all the other images. A near thing counts as a half."""
    values, roots = torch.from_numpy(features), torch.from_numpy(np.sqrt(weights)).float()[:, None]
    variance = values.var(dim=0)
    points = (values - values.mean(dim=0)) * (variance + 0.05 * variance.mean() + 1e-20).rsqrt()
    distances = torch.cdist(points, points).square()
    kernel = (-distances / (distances.mean() + 1e-20)).exp() * roots * roots.T
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel + 0.1 * torch.eye(len(kernel))))
    truth = torch.eye(classes)[labels]
    targets = truth - 1 / classes
    scores = targets - inverse @ (targets * roots) / inverse.diagonal()[:, None] / roots.clamp(
        min=1e-6
    )
    lead = (scores * truth).sum(dim=1) - (scores - 9 * truth).amax(dim=1)
    return torch.sigmoid(-lead / 0.05).double().numpy()
