"""What would fool a model, and what finding more of one class costs in false alarms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from ...data.changes import Change
from ...data.dataset import Dataset, Split
from ...data.marked.load import MarkedPicture
from ...models.finding.score import seen_by
from ...models.model import Model, answers_of, finder_of
from ...models.recall import log_odds, margins
from ...models.scoring.compare import Progress
from ...models.scoring.disturbances import AS_THEY_ARE, disturbances, disturbed
from ...models.scoring.metrics import measure, paired_interval, recalls

MOST_IMAGES = 1000
_MOST_FOUND_IN, _FOUND_IN_PIXELS = 30, 2_000_000
"""Of the marked pictures, and again of the clear ones."""
_FAULT_SIDE = 120
"""A fault may be fine however large its picture is, so blur is as slight as for this side."""


def trust_view(
    models: Mapping[str, Model], data: Dataset, held: Split, metric: str, progress: Progress
) -> dict[str, Any]:
    """``held`` are images that none of the models was fitted on."""
    some = held.sample(MOST_IMAGES)
    classes = [*dict.fromkeys([*data.classes, *(c for m in models.values() for c in m.classes)])]
    labels, count = some.targets, len(classes)
    groups = {"": {AS_THEY_ARE: Change()}} | disturbances(*some.images.shape[2:])
    changes = [(size, name, change) for size, own in groups.items() for name, change in own.items()]
    # Where a recall was asked for, a change may cost one class what the others gain.
    asked = any(model.recall for model in models.values())
    rows, plain = list[Any](), dict[str, Any]()
    for size, name, change in changes:
        progress(name, len(rows), len(changes))
        pictures, cells = disturbed(some, change), []
        for title, model in models.items():
            answers = answers_of(model, pictures, classes)
            usual = plain.setdefault(title, answers)
            value, before = (measure(metric, labels, each, count) for each in (answers, usual))
            ends = paired_interval(metric, labels, answers, usual, count, groups=some.together)
            found = recalls(labels, answers, count)[np.unique(labels)] if asked else ()
            cells.append((value, value - before, *ends, found))
        rows.append((size, name, cells))
    curves = (_curve(title, model, data, held) for title, model in models.items())
    return {
        "models": [*models],
        "recalled": [classes[index] for index in np.unique(labels)] if asked else [],
        "rows": rows,
        "images": len(some),
        "curves": [*filter(None, curves)],
    }


def finding_trust_view(model: Model, test: Sequence[MarkedPicture]) -> dict[str, Any]:
    """For a page that finds: under each change, the pictures with a find and the things counted."""
    pictures, finder = seen_by(model, test), finder_of(model)
    most = min(_MOST_FOUND_IN, max(3, _FOUND_IN_PIXELS // pictures.usual_pixels))
    marked, clear = (np.flatnonzero(pictures.is_marked == so) for so in (True, False))
    marked, clear = (rows[:: -(-len(rows) // most) or 1] for rows in (marked, clear))
    groups = {"": {AS_THEY_ARE: Change()}} | disturbances(_FAULT_SIDE, _FAULT_SIDE)
    changes = [
        (size, name, change)
        for size, own in groups.items()
        for name, change in own.items()
        # A shift moves only the finds, and a change of size is lost in the page's own.
        if not change.dx and change.resample == 1
    ]

    def counts(index: int) -> list[int]:
        seen = pictures[index]
        versions = (pictures.changed(seen, change) for *_, change in changes)
        return [finder.find(pixels, pixels.shape[1:]).count for pixels in versions]

    table = np.array([*pictures.each(counts, np.append(marked, clear))]).T
    rows = [
        (size, name, *(int((part > 0).sum()) for part in np.split(own, [len(marked)])), own.sum())
        for (size, name, _), own in zip(changes, table, strict=True)
    ]
    return {"rows": rows, "marked": len(marked), "unmarked": len(clear)}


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
    scores = log_odds(model.head, model._scores(held, "cpu"))
    alarms, found, _ = roc_curve(own, margins(scores, model.classes.index(name)))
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
