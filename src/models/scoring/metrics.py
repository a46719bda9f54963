"""Accuracy, balanced accuracy and macro F1, with 95% intervals.

``labels`` are class indices (N,). ``predictions`` are (N,), or (seeds, N) for the mean over
seeds. Variances come from each image's influence on the metric (the delta method), so they are
exact functions of the predictions; images that share a group count as one draw.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from ...errors import SightwordError

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

METRICS = ("accuracy", "balanced-accuracy", "f1")


def metric_name(name: str) -> str:
    """The name in METRICS that ``name`` spells; scikit-learn's spellings work too."""
    spelled = name.strip().lower().replace("_", "-").replace(" ", "-")
    spelled = {"balanced": "balanced-accuracy", "f1-macro": "f1"}.get(spelled, spelled)
    if spelled not in METRICS:
        raise SightwordError(f"there is no metric {name!r}; choose from {', '.join(METRICS)}")
    return spelled


def measure(metric: str, labels: Indices, predictions: Indices, n_classes: int) -> float:
    """The metric, from 0 to 1."""
    return _linearise(metric, labels, predictions, n_classes).value


def recalls(labels: Indices, predictions: Indices, n_classes: int) -> Floats:
    """The share of each class that was found; NaN for a class without images."""
    right = (np.atleast_2d(predictions) == labels).mean(axis=0)
    counts = np.bincount(labels, minlength=n_classes)
    found: Floats = np.bincount(labels, right, n_classes) / np.where(counts, counts, np.nan)
    return found


def interval(
    metric: str,
    labels: Indices,
    predictions: Indices,
    n_classes: int,
    *,
    groups: NDArray[Any] | None = None,
) -> tuple[float, float]:
    """Wilson's interval, on the number of independent images that the sample is worth."""
    value, influence, _ = _linearise(metric, labels, predictions, n_classes)
    variance, draws = _variance(influence, groups)
    size = _worth(metric, labels)
    size = min(size, value * (1 - value) / variance if variance > 1e-18 else draws)
    z = ndtri(0.975)
    centre = value + z**2 / (2 * size)
    half = z * np.sqrt(value * (1 - value) / size + z**2 / (4 * size**2))
    scale = 1 + z**2 / size
    low, high = np.clip([(centre - half) / scale, (centre + half) / scale], 0, 1)
    return min(float(low), value), max(float(high), value)


def paired_interval(
    metric: str,
    labels: Indices,
    predictions: Indices,
    reference: Indices,
    n_classes: int,
    *,
    groups: NDArray[Any] | None = None,
) -> tuple[float, float]:
    """The interval of ``predictions``' metric minus ``reference``'s, on the same images.

    Given several seeds, it also allows for the luck of each side's seeds.
    """
    value, influence, luck = _linearise(metric, labels, predictions, n_classes)
    base, base_influence, base_luck = _linearise(metric, labels, reference, n_classes)
    variance, draws = _variance(influence - base_influence, groups)
    variance += luck + base_luck
    # One imagined disagreement keeps a handful of real ones from passing for certainty.
    size = min(_worth(metric, labels), draws)
    half = float(stdtrit(max(size - 1, 1), 0.975) * np.sqrt(variance + 1 / size**2))
    return max(value - base - half, -1.0), min(value - base + half, 1.0)


class _Linear(NamedTuple):
    value: float
    """The metric, averaged over seeds."""
    influence: Floats
    """What each image adds to its error."""
    luck: float
    """The variance that the seeds give it, beyond their part in the images' influences."""


def _linearise(metric: str, labels: Indices, predictions: Indices, n_classes: int) -> _Linear:
    metric = metric_name(metric)
    counts = np.bincount(labels, minlength=n_classes)
    values, influences = [], []
    for predicted in np.atleast_2d(predictions):
        right = (predicted == labels).astype(np.float64)
        hits = np.bincount(labels, right, n_classes)
        if metric == "accuracy":
            values.append(right.mean())
            influences.append((right - right.mean()) / len(labels))
        elif metric == "balanced-accuracy":
            recall, present = hits / np.maximum(counts, 1), np.count_nonzero(counts)
            values.append(recall.sum() / present)
            influences.append((right - recall[labels]) / (counts[labels] * present))
        else:
            mentions = counts + np.bincount(predicted, minlength=n_classes)
            f1, present = 2 * hits / np.maximum(mentions, 1), np.count_nonzero(mentions)
            values.append(f1.sum() / present)
            on_truth = (right - f1[labels]) / mentions[labels]
            influences.append((on_truth + (right - f1[predicted]) / mentions[predicted]) / present)
    luck = 0.0
    if len(values) > 1:
        excess = np.var(values, ddof=1) - np.var(influences, axis=0, ddof=1).sum()
        luck = max(float(excess), 0.0) / len(values)
    return _Linear(float(np.mean(values)), np.mean(influences, axis=0), luck)


def _variance(influence: Floats, groups: NDArray[Any] | None) -> tuple[float, int]:
    """The metric's variance, and the number of independent draws behind it."""
    if groups is None:
        return float(influence @ influence), len(influence)
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    return float(totals @ totals) * len(totals) / max(len(totals) - 1, 1), len(totals)


def _worth(metric: str, labels: Indices) -> float:
    """Kish's effective sample size: a mean over classes is only as sure as its rarest class."""
    if metric_name(metric) == "accuracy":
        return len(labels)
    counts = np.unique(labels, return_counts=True)[1]
    return float(len(counts) ** 2 / (1 / counts).sum())
