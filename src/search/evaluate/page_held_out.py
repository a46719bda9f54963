"""The training images of a page's search. Real weights stand in for the votes until it ends.

Votes are fitted to a bounded loss. The weights and the judge follow it by reweighting the images.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...data.changes import Varied
from ...data.dataset import Dataset
from ...graph import rewrite
from ...graph.graph import Graph
from ...graph.heads import HeadSpec, Votes
from ...graph.layers import Layer
from ...models.fitting import class_weights
from ...models.pages import shown, without_ramps
from ...runtime.heads import Head
from ...runtime.heads.softmax import Softmax, hope, with_ones
from ...runtime.heads.votes import lead_signs, real_head
from ...runtime.pooling import ramped
from ..settings import Settings
from .held_out import HeldOut
from .judge import Judge, Sample
from .votes import VotesJudge


class PageHeldOut(HeldOut):
    def __init__(self, data: Dataset, train: Varied, settings: Settings, device: str) -> None:
        super().__init__(data, train, settings, device)
        self.images = replace(self.images, keeps_words=True)
        self._columns: dict[tuple[Layer, ...], Tensor] = {}

    def _extracted(self, graph: Graph) -> Tensor:
        if not graph.dimensions:
            return super()._extracted(graph)
        pairs = zip(self._unramped(graph).T, shown(graph), strict=True)
        return torch.stack([ramped(column, each.pooling.ramp) for column, each in pairs], dim=1)

    def _unramped(self, graph: Graph) -> Tensor:
        """A page changes by one sentence a step, so its columns are kept one by one."""
        layers = [layer for layer in graph.layers if not layer.hidden]
        if any(layer.is_linked for layer in layers):
            return self.images.features(without_ramps(graph))
        alone = [
            rewrite.only(graph, layer, rewrite.repooled(detector, ramp=None))
            for layer in layers
            for detector in layer.detectors
        ]
        self._columns = dict(list(self._columns.items())[-4 * len(alone) :])
        for own in alone:
            known = self._columns.pop(own.layers, None)
            self._columns[own.layers] = self.images.features(own) if known is None else known
        return torch.cat([self._columns[own.layers] for own in alone], dim=1)

    def _fit(self, config: HeadSpec, features: Tensor, part: int, seed: int) -> Head:
        assert isinstance(config, Votes)
        rows, count = self._rows[part][0], len(self._classes)
        values, labels = features[rows], self._labels[rows]
        weights = class_weights(self._settings.class_weight, labels, self._classes)
        each = torch.from_numpy(np.ones(len(rows)) if weights is None else weights[labels])
        signs = lead_signs(values, torch.from_numpy(labels), count)
        problem = Softmax.of(values, torch.from_numpy(labels), each, count)
        solved = problem.solve(signs=signs)
        each = each * hope(problem.values @ solved.float().T, problem.labels)
        return real_head(
            config, Softmax.of(values, problem.labels, each, count).solve(solved, signs)
        )

    def _judge(self, graph: Graph, config: HeadSpec, sample: Sample, part: int, seed: int) -> Judge:
        real = self._head(graph, config, part, 0)
        solved = torch.cat([real.get_buffer("weights"), real.get_buffer("bias")[:, None]], dim=1)
        device = self.images.device
        scores = with_ones(sample.features) @ solved.to(device).T
        weights = sample.weights * hope(scores, sample.labels)
        return VotesJudge(
            sample._replace(weights=weights / weights.mean()),
            solved.double().to(device),
            seed,
            symmetric="mirror" in self._settings.ignore,
            pixels=self.images.pixels[0, 0].size,
            unramped=self._unramped(graph)[sample.rows].to(device) if graph.dimensions else None,
        )
