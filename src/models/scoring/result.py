"""What scoring finds out about one spec."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...data.dataset import Dataset, Split
from ...graph.graph import Graph
from ..comments import was_searched
from . import metrics


@dataclass(frozen=True, eq=False, kw_only=True)
class Score:
    """Figures run from 0 to 1 and are means over seeds. ``value`` is the chosen metric's."""

    spec: str
    accuracy: float
    dimensions: int
    detectors: int
    terms: int
    """The words and names that a reader must read."""
    head: str
    split: str
    """Which images were scored: test, validation or folds."""
    images: int
    held_out: bool = True
    """False for training images, if a search may have chosen the spec's sentences on them."""
    metric: str
    value: float
    interval: tuple[float, float]
    seeds: tuple[float, ...]
    """The value under each seed."""
    spread: float | None
    """The sample standard deviation of ``seeds``, if there are several."""
    difference: float | None
    """From the first spec, on the same images."""
    difference_interval: tuple[float, float] | None
    majority: float
    """The value of always answering ``majority_class``, the commonest in training."""
    majority_class: str
    recall: dict[str, float]
    """For each class that has images among those scored."""
    support: dict[str, int]
    labels: NDArray[np.int64] = field(repr=False)
    predictions: NDArray[np.int64] = field(repr=False)
    """(seeds, images) class indices."""

    def to_dict(self) -> dict[str, Any]:
        """Everything but the arrays: one object of ``score --json``."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


@dataclass(frozen=True)
class Truth:
    """The images that every spec of one run is scored on."""

    split: str
    metric: str
    classes: Sequence[str]
    labels: NDArray[np.int64]
    groups: NDArray[np.int64] | None
    commonest: int

    @classmethod
    def of(cls, data: Dataset, metric: str, split: str = "test", part: Split | None = None) -> Self:
        part, commonest = part or data.test, int(np.bincount(data.train.targets).argmax())
        return cls(split, metric, data.classes, part.targets, part.together, commonest)

    def judge(
        self,
        name: str,
        graph: Graph | None,
        predictions: NDArray[np.int64],
        first: Score | None = None,
    ) -> Score:
        """``predictions`` are (seeds, images). A trained network has no Graph."""
        labels, count = self.labels, len(self.classes)

        def measure(answers: NDArray[np.int64], metric: str = self.metric) -> float:
            return metrics.measure(metric, labels, answers, count)

        seeds = tuple(map(measure, predictions))
        support = np.bincount(labels, minlength=count)
        recall = metrics.recalls(labels, predictions, count)
        present = support.nonzero()[0].tolist()
        paired = None
        if first is not None:
            paired = metrics.paired_interval(
                self.metric, labels, predictions, first.predictions, count, groups=self.groups
            )
        return Score(
            spec=name,
            accuracy=measure(predictions, "accuracy"),
            dimensions=graph.dimensions if graph else 0,
            detectors=len(graph.sentences) if graph else 0,
            terms=graph.terms if graph else 0,
            head=graph.head.kind if graph else "trained",
            split=self.split,
            images=len(labels),
            held_out=self.split == "test" or not (graph and was_searched(graph)),
            metric=self.metric,
            value=measure(predictions),
            interval=metrics.interval(self.metric, labels, predictions, count, groups=self.groups),
            seeds=seeds,
            spread=float(np.std(seeds, ddof=1)) if len(seeds) > 1 else None,
            difference=None if first is None else measure(predictions) - first.value,
            difference_interval=paired,
            majority=measure(np.full_like(labels, self.commonest)),
            majority_class=self.classes[self.commonest],
            recall={self.classes[i]: float(recall[i]) for i in present},
            support={self.classes[i]: int(support[i]) for i in present},
            labels=labels,
            predictions=predictions,
        )
