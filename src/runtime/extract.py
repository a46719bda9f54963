"""Features for arrays of images: what models, estimators, commands and the search call."""

import copy
import threading
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import DataError
from ..graph.graph import Graph
from ..graph.nodes import Call
from .network import Network, features_in_torch
from .plan import Plan
from .planner import plan_of

_KEPT_GRAPHS = 128


def extract(graph: Graph, images: NDArray[Any], device: str = "cpu") -> NDArray[np.float32]:
    """``(N, C, H, W)`` images, uint8 or float32 in 0..1, to ``(N, D)`` features.

    On the CPU an image gets the same bits in any call, in any batch and on any number of threads.
    The Graph is planned once, and the plan is kept while the Graph is in use.
    """
    return _extractor_of(graph, device)(images)


class Extractor:
    """One Graph's plan on one device."""

    def __init__(self, graph: Graph, device: str = "cpu", *, ready: Sequence[Call] = ()) -> None:
        """``ready`` are kinds whose maps, as bytes, come with each batch: see ``plan_of``."""
        self.graph, self._device, self._ready = graph, torch.device(device), ready
        self._programs: dict[tuple[int, ...], Any] = {}

    def __call__(self, images: NDArray[Any], *maps: NDArray[np.uint8]) -> NDArray[np.float32]:
        if images.ndim != 4 or images.shape[1] not in (1, 3):
            shape = images.shape
            raise DataError(f"images must be (N, C, H, W) with 1 or 3 channels, not {shape}")
        if images.dtype != np.uint8 and images.dtype.kind != "f":
            raise DataError(f"images must be uint8, or floats in 0..1, not {images.dtype}")
        self.graph.check_size(*images.shape[2:])
        features = np.empty((len(images), self.graph.dimensions), np.float32)
        if not features.size or (self._device.type == "cpu" and self._fill(images, maps, features)):
            return features
        return features_in_torch(self._network, images)

    @cached_property
    def _plan(self) -> Plan:
        return plan_of(self.graph, self._ready)

    @cached_property
    def _network(self) -> Network:
        return Network(self.graph).to(self._device)

    def _fill(
        self, images: NDArray[Any], maps: Sequence[NDArray[np.uint8]], features: NDArray[np.float32]
    ) -> bool:
        shape = images.shape[1:]
        if shape not in self._programs:
            from .fused import runner

            self._programs[shape] = runner.prepare(self._plan, *shape)
        if program := self._programs[shape]:
            planes: list[NDArray[Any]] = [each[:, None] for each in maps]
            planes = planes if images.dtype == np.uint8 else [p / np.float32(255) for p in planes]
            images = np.concatenate([images, *planes], axis=1) if planes else images
            program.run(images, features, torch.get_num_threads())
        return program is not None


_extractors = OrderedDict[tuple[int, str], tuple[weakref.ref[Graph], Extractor]]()
"""By the Graph's identity, since hashing one takes longer than a small prediction."""
_lock = threading.RLock()


def _extractor_of(graph: Graph, device: str) -> Extractor:
    """It is dropped with its Graph, or when it is the least recently used of too many."""
    key = id(graph), device
    with _lock:
        if key not in _extractors:
            alive = weakref.ref(graph, lambda _, drop=_extractors.pop: drop(key, None))  # type: ignore[misc]
            # It holds a copy, so as not to keep the Graph itself alive.
            _extractors[key] = alive, Extractor(copy.copy(graph), device)
        _extractors.move_to_end(key)
        if len(_extractors) > _KEPT_GRAPHS:
            with suppress(KeyError):
                _extractors.popitem(last=False)
        return _extractors[key][1]
