"""The training images of a search: refitting the head on them, and judges made from it."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...data.changes import Varied
from ...data.dataset import Dataset
from ...graph.graph import Graph
from ...graph.heads import HeadSpec, Ridge
from ...graph.layers import Detector
from ...models.fitting import class_weights
from ...models.held_out import fold_count, held_out_parts, held_rows
from ...models.scoring.metrics import measure, paired_interval
from ...runtime.heads import Head, LinearHead, fit_head
from ..frame import Frame
from ..settings import Settings
from .images import Examples, Images
from .judge import Judge, Sample
from .linear import LinearJudge
from .prototypes import PrototypeJudge

_LOST = 0.4
"""From this error, the nearest rivals say little about which classes get confused."""
_WORTH_KEEPING = 10_000_000
"""The pixels times candidates in a step from which maps are kept."""


class Validation(ABC):
    """What the search's steps ask of the training images. It keeps no test image."""

    images: Examples
    folds: int | None

    @abstractmethod
    def features(self, graph: Graph) -> Tensor: ...

    @abstractmethod
    def validated(self, graph: Graph) -> float:
        """Its score on held-out rows, under a head that is fitted on the others."""

    @abstractmethod
    def judge(self, frame: Frame, detectors: list[Detector], step: int) -> Judge:
        """A judge of what would add to these detectors. Folds, if any, take turns."""

    @abstractmethod
    def release(self) -> None:
        """Drop what was kept for further steps."""


class HeldOut(Validation):
    """Its rows are the versions of the training images."""

    images: Images

    def __init__(self, data: Dataset, train: Varied, settings: Settings, device: str) -> None:
        is_large = device == "cpu" and train.images.size * settings.candidates >= _WORTH_KEEPING
        self.images = Images(np.asarray(train.images), device, is_large)
        self._labels, self._groups = train.labels, train.groups
        self._classes, self._settings = data.classes, settings
        self.folds = fold_count(data.train, settings.folds)
        self.parts = held_out_parts(data, self.folds)
        self.count = len(held_rows(self.parts))
        self._rows = [
            (train.versions_of(some), train.versions_of(held)) for some, held in self.parts
        ]
        self._held = held_rows(self._rows)
        self._graph: Graph | None = None
        self._features = torch.empty(0)
        self._heads: dict[tuple[HeadSpec, int, int], Head] = {}

    def features(self, graph: Graph) -> Tensor:
        """The last Graph's features and heads are kept, since the next step starts from it."""
        if self._graph is None or graph.layers != self._graph.layers:
            self._graph, self._heads, self._features = None, {}, torch.empty(0)
            self._graph, self._features = graph, self._extracted(graph)
        return self._features

    def _extracted(self, graph: Graph) -> Tensor:
        if not graph.dimensions:  # A head that sees nothing answers with the commonest class.
            return torch.zeros(len(self._labels), 1)
        return self.images.features(graph)

    def release(self) -> None:
        self._graph, self._heads, self._features = None, {}, torch.empty(0)

    def _fit(self, config: HeadSpec, features: Tensor, part: int, seed: int) -> Head:
        rows = self._rows[part][0]
        labels = self._labels[rows]
        return fit_head(
            Ridge() if config.kind == "votes" else config,  # An empty base has no head of its own.
            features[rows].numpy(),
            labels,
            len(self._classes),
            seed=seed,
            class_weight=class_weights(self._settings.class_weight, labels, self._classes),
            groups=self._groups[rows],
            device=self.images.device,
        )

    def _head(self, graph: Graph, config: HeadSpec, part: int, seed: int) -> Head:
        features = self.features(graph)
        if (config, part, seed) not in self._heads:
            self._heads[config, part, seed] = self._fit(config, features, part, seed)
        return self._heads[config, part, seed]

    def predictions(
        self, graph: Graph, seeds: int = 1, features: Tensor | None = None
    ) -> NDArray[np.int64]:
        """``(seeds, held-out images)`` by the Graph's own head, on its features or the given."""

        def predict(part: int, seed: int) -> NDArray[np.int64]:
            held = self._rows[part][1]
            if features is not None:
                return self._fit(graph.head, features, part, seed).predict(features[held].numpy())
            head = self._head(graph, graph.head, part, seed)
            return head.predict(self._features[held].numpy())

        return np.block(
            [[predict(p, seed) for p in range(len(self._rows))] for seed in range(seeds)]
        )

    def score(self, predictions: NDArray[np.int64]) -> float:
        labels = self._labels[self._held]
        return measure(self._settings.metric, labels, predictions, len(self._classes))

    def validated(self, graph: Graph) -> float:
        return self.score(self.predictions(graph))

    def difference(self, ours: NDArray[np.int64], other: NDArray[np.int64]) -> tuple[float, float]:
        labels, groups = self._labels[self._held], self._groups[self._held]
        metric, count = self._settings.metric, len(self._classes)
        return paired_interval(metric, labels, ours, other, count, groups=groups)

    def judge(self, frame: Frame, detectors: list[Detector], step: int) -> Judge:
        graph, part, device = frame.graph(detectors), step % len(self._rows), self.images.device
        fitted, held = self._rows[part]
        shuffled = np.random.default_rng([self._settings.seed, step]).permutation(fitted)
        rows = np.concatenate([shuffled, held])
        labels = self._labels[rows]
        weights = class_weights(self._settings.class_weight, labels, self._classes)
        each = np.ones(len(rows)) if weights is None else weights[labels]
        lengths = None
        if frame.normalise == "layer":
            lengths = torch.zeros(len(rows), device=device)
            if detectors:
                lengths += self.images.features(frame.alone(detectors), rows).norm(dim=1).to(device)
        sample = Sample(
            self.features(graph)[rows].to(device),
            torch.from_numpy(labels).to(device),
            torch.from_numpy(each / each.mean()).float().to(device),
            len(fitted),
            rows,
            lengths,
            torch.from_numpy(np.unique(self._groups[held], return_inverse=True)[1]),
        )
        seed = self._settings.seed + step
        return self._judge(graph, frame.head or graph.head, sample, part, seed)

    def _judge(self, graph: Graph, config: HeadSpec, sample: Sample, part: int, seed: int) -> Judge:
        if config.kind in ("prototypes", "centroid"):
            judge = PrototypeJudge(sample, getattr(config, "per_class", None), seed)
            if judge.error < _LOST:
                return judge
        # Ridge stands in for a head with no judge of its own; the head itself still confirms.
        head = self._head(
            graph, config if config.kind in ("ridge", "logistic") else Ridge(), part, 0
        )
        assert isinstance(head, LinearHead)
        return LinearJudge(sample, head.to(self.images.device))
