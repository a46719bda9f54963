"""The training images of a search: refitting the head on them, and judges made from it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...data.dataset import Dataset, Split
from ...graph import rewrite
from ...graph.graph import Graph
from ...graph.heads import HeadSpec, Ridge
from ...graph.layers import Detector, Layer
from ...models.fitting import class_weights
from ...models.scoring.compare import held_out_parts
from ...models.scoring.metrics import measure, paired_interval
from ...runtime.heads import Head, LinearHead, fit_head
from ...runtime.heads.softmax import Softmax
from ...runtime.heads.votes import real_head
from ..frame import Frame
from ..settings import Settings
from .images import Images
from .judge import Judge, Sample
from .linear import LinearJudge
from .prototypes import PrototypeJudge
from .votes import VotesJudge

FEW_IMAGES = 2000
"""With fewer, a fifth is too small to judge by, and the search cross-validates."""
_LOST = 0.4
"""From this error, the nearest rivals say little about which classes get confused."""
_WORTH_FUSING = 10_000_000
"""Pixels times candidates in a step."""


def fold_count(train: Split, folds: int | None) -> int | None:
    if folds or len(train) >= FEW_IMAGES:
        return folds
    return min(5, len(train) if train.groups is None else len(np.unique(train.groups)))


class HeldOut:
    """Keeps no test image."""

    def __init__(self, data: Dataset, settings: Settings, device: str) -> None:
        train = data.train
        fused = device == "cpu" and train.images.size * settings.candidates >= _WORTH_FUSING
        self.images = Images(np.asarray(train.images), device, fused)
        self._train, self._classes, self._settings = train, data.classes, settings
        self.folds = fold_count(train, settings.folds)
        self._parts = held_out_parts(data, self.folds)
        self.parts = len(self._parts)
        self._held = np.concatenate([held for _, held in self._parts])
        self.count = len(self._held)
        self._graph: Graph | None = None
        self._features = torch.empty(0)
        self._columns: dict[tuple[Layer, ...], Tensor] = {}
        self._heads: dict[tuple[HeadSpec, int, int], Head] = {}

    def features(self, graph: Graph) -> Tensor:
        """The last Graph's features and heads are kept, since the next step starts from it."""
        if self._graph is None or graph.layers != self._graph.layers:
            self._graph, self._heads, self._features = None, {}, torch.empty(0)
            self._graph, self._features = graph, self._extracted(graph)
        return self._features

    def _extracted(self, graph: Graph) -> Tensor:
        shown = [layer for layer in graph.layers if not layer.hidden]
        if not shown:  # A head that sees nothing answers with the commonest class.
            return torch.zeros(len(self._train), 1)
        if graph.head.kind != "votes" or any(y.normalise != "none" or y.is_linked for y in shown):
            return self.images.features(graph)
        # A page changes by one sentence a step, so its columns are kept one by one.
        alone = [rewrite.only(graph, layer, d) for layer in shown for d in layer.detectors]
        self._columns = dict(list(self._columns.items())[-4 * len(alone) :])
        for own in alone:
            known = self._columns.pop(own.layers, None)
            self._columns[own.layers] = self.images.features(own) if known is None else known
        return torch.cat([self._columns[own.layers] for own in alone], dim=1)

    def release(self) -> None:
        self._graph, self._heads, self._features, self._columns = None, {}, torch.empty(0), {}

    def part(self, index: int) -> tuple[Split, Split]:
        """The images that are fitted on, and those that are held out."""
        fitted, held = self._parts[index]
        return self._train.take(fitted), self._train.take(held)

    def _fit(self, config: HeadSpec, features: Tensor, part: int, seed: int) -> Head:
        rows = self._parts[part][0]
        labels = self._train.targets[rows]
        weights = class_weights(self._settings.class_weight, labels, self._classes)
        values, count = features[rows].numpy(), len(self._classes)
        if config.kind == "votes":  # Real weights stand in for the votes until the search ends.
            each = torch.from_numpy(np.ones(len(rows)) if weights is None else weights[labels])
            return real_head(
                config, Softmax.of(features[rows], torch.from_numpy(labels), each, count)
            )
        device = self.images.device
        return fit_head(
            config, values, labels, count, seed=seed, class_weight=weights, device=device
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
            held = self._parts[part][1]
            if features is not None:
                return self._fit(graph.head, features, part, seed).predict(features[held].numpy())
            head = self._head(graph, graph.head, part, seed)
            return head.predict(self._features[held].numpy())

        return np.block(
            [[predict(p, seed) for p in range(len(self._parts))] for seed in range(seeds)]
        )

    def score(self, predictions: NDArray[np.int64]) -> float:
        labels = self._train.targets[self._held]
        return measure(self._settings.metric, labels, predictions, len(self._classes))

    def difference(self, ours: NDArray[np.int64], other: NDArray[np.int64]) -> tuple[float, float]:
        held = self._train.take(self._held)
        metric, count = self._settings.metric, len(self._classes)
        return paired_interval(metric, held.targets, ours, other, count, groups=held.groups)

    def judge(self, frame: Frame, detectors: list[Detector], step: int) -> Judge:
        """A judge of what would add to these detectors. Folds, if any, take turns."""
        graph, part, device = frame.graph(detectors), step % len(self._parts), self.images.device
        fitted, held = self._parts[part]
        shuffled = np.random.default_rng([self._settings.seed, step]).permutation(fitted)
        rows = np.concatenate([shuffled, held])
        labels = self._train.targets[rows]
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
        )
        config = frame.head or graph.head
        if config.kind == "votes":
            real = self._head(graph, config, part, 0)
            solved = (
                torch.cat([real.get_buffer("weights"), real.get_buffer("bias")[:, None]], dim=1)
                .double()
                .to(device)
            )
            return VotesJudge(
                sample, solved, self._settings.seed + step, "mirror" in self._settings.ignore
            )
        if config.kind in ("prototypes", "centroid"):
            seed = self._settings.seed + step
            judge = PrototypeJudge(sample, getattr(config, "per_class", None), seed)
            if judge.error < _LOST:
                return judge
        # Ridge stands in for a head with no judge of its own; the head itself still confirms.
        head = self._head(
            graph, config if config.kind in ("ridge", "logistic") else Ridge(), part, 0
        )
        assert isinstance(head, LinearHead)
        return LinearJudge(sample, head.to(device))
