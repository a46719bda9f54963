"""What would fool a model, and what finding more of one class costs in false alarms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from ...data import splits
from ...data.dataset import Dataset, Split
from ...models import fitting
from ...models.model import Model
from ...models.recall import margins
from ...models.scoring.compare import Progress
from ...models.scoring.disturbances import DISTURBANCES, disturbed_answers
from ...models.scoring.metrics import measure, paired_interval

MOST_IMAGES = 1000


def trust_view(
    models: Mapping[str, Model], data: Dataset, held: Split, metric: str, progress: Progress
) -> dict[str, Any]:
    """``held`` are images that none of the models was fitted on."""
    some = held.take(splits.sample(held.targets, MOST_IMAGES))
    classes = [*dict.fromkeys([*data.classes, *(c for m in models.values() for c in m.classes)])]
    table: dict[str, list[tuple[float, ...]]] = {name: [] for name in DISTURBANCES}
    for title, model in models.items():
        indices, plain = np.array([classes.index(name) for name in model.classes]), None
        for done, (name, row) in enumerate(table.items()):
            progress(f"{title}, {name}", done, len(table))
            answers = indices[disturbed_answers(model, some.images, name)]
            plain = answers if plain is None else plain
            value, usual = (
                measure(metric, some.targets, a, len(classes)) for a in (answers, plain)
            )
            ends = paired_interval(
                metric, some.targets, answers, plain, len(classes), groups=some.groups
            )
            row.append((value, value - usual, *ends))
    curves = (_curve(title, model, data, held) for title, model in models.items())
    return {
        "models": [*models],
        "table": table,
        "images": len(some),
        "curves": [*filter(None, curves)],
    }


def _curve(title: str, model: Model, data: Dataset, held: Split) -> dict[str, Any] | None:
    """For the class whose recall was asked for, or else the rarer of two."""
    counts = np.bincount(data.train.targets, minlength=len(data.classes))
    rarer = data.classes[counts.argmin()] if len(counts) == 2 else None
    name = model.recall.name if model.recall else rarer
    if name not in model.classes or name not in data.classes:
        return None
    own = held.targets == data.classes.index(name)
    if own.all() or not own.any():
        return None
    scores = fitting.scorer(model.graph, model.head, "cpu")(held.images)
    alarms, found, _ = roc_curve(own, margins(model.head, scores, model.classes.index(name)))
    answers = scores.argmax(axis=1) == model.classes.index(name)
    return {
        "model": title,
        "name": name,
        "asked": model.recall,
        "points": " ".join(
            f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in zip(alarms, found, strict=True)
        ),
        "found": (int(answers[own].sum()), int(own.sum())),
        "alarms": (int(answers[~own].sum()), int((~own).sum())),
    }
