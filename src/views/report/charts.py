"""Scales and tables for the page's charts."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

MOST_CLASSES = 30


class Scale:
    """Maps values to percent of an axis that has round ends and covers those given."""

    def __init__(self, values: Iterable[float], *, whole: bool = False, steps: int = 4) -> None:
        given = list(values)
        low, high = min(given), max(given)
        high = max(high, low + (1 if whole else 0.001))
        locator = MaxNLocator(steps, steps=[1, 2, 5, 10], integer=whole)
        self.ticks = [round(float(tick), 9) for tick in locator.tick_values(low, high)]

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def confusion_view(
    labels: NDArray[np.int64], predictions: NDArray[np.int64], classes: Sequence[str]
) -> dict[str, Any]:
    """Counts of true class against answer. Of many classes, those in most mistakes are shown."""
    wrong = labels != predictions
    involved = np.bincount(np.append(labels[wrong], predictions[wrong]), minlength=len(classes))
    present = np.union1d(labels, predictions)
    shown = np.sort(present[np.argsort(-involved[present], kind="stable")[:MOST_CLASSES]])
    rows = []
    for label in shown:
        counts = np.bincount(predictions[labels == label], minlength=len(classes))
        rows.append(
            {
                "label": int(label),
                "name": classes[label],
                "counts": counts[shown].tolist(),
                "total": int(counts.sum()),
            }
        )
    either_way = np.sort([labels[wrong], predictions[wrong]], axis=0)
    pairs, counts = np.unique(either_way, axis=1, return_counts=True)
    commonest = [
        (classes[pairs[0, i]], classes[pairs[1, i]], int(counts[i]))
        for i in np.argsort(-counts, kind="stable")[:3]
    ]
    return {
        "rows": rows,
        "classes": len(present),
        "commonest": commonest,
        "images": len(labels),
        "wrong": int(wrong.sum()),
    }
