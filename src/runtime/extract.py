"""Features for arrays of images: what models, estimators, commands and the search call."""

import copy
import math
import threading
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.prepare.pixels import as_float
from ..errors import DataError, SightwordError
from ..graph.graph import Graph
from ..graph.nodes import Call
from ..wording import listing
from .geometry import cells
from .machine.executable import Executable, Results
from .network import Network, features_in_torch
from .plan import Plan, check_channels
from .planner import Dense, plan_of
from .program.lower import lower
from .program.records import Shape

_KEPT_GRAPHS = 128
_KEPT_PROGRAMS = 16
"""For one Graph: each shape of image has its own."""


def extract(graph: Graph, images: NDArray[Any], device: str = "cpu") -> NDArray[np.float32]:
    """``(N, C, H, W)`` images, uint8 or float32 in 0..1, to ``(N, D)`` features.

    On the CPU an image gets the same bits in any call, in any batch and on any number of threads.
    The Graph is planned once, and the plan is kept while the Graph is in use.
    """
    return _extractor_of(graph, device)(images)


def extract_maps(
    graph: Graph, images: NDArray[Any], layers: Sequence[str] | None = None
) -> dict[str, NDArray[np.float32]]:
    """Each layer's maps, ``(N, detectors, rows, columns)``, before crop and pooling; on the CPU."""
    return _extractor_of(graph, "cpu").maps(images, layers)


class Extractor:
    """One Graph's plan on one device. The CPU runs its Program, and any other device runs torch."""

    def __init__(
        self,
        graph: Graph,
        device: str = "cpu",
        *,
        ready: Sequence[Call] = (),
        network: Sequence[Dense] = (),
    ) -> None:
        """``ready`` are kinds whose maps, as bytes, come with each batch: see ``plan_of``."""
        self.graph, self._device, self._ready = graph, torch.device(device), ready
        self._dense = network
        self._on_cpu = self._device.type == "cpu"
        self._executables: dict[tuple[tuple[int, ...], tuple[int, ...]], Executable] = {}

    def __call__(self, images: NDArray[Any], *maps: NDArray[np.uint8]) -> NDArray[np.float32]:
        _check(self.graph, images)
        self.graph.check_size(*images.shape[2:])
        if not self._on_cpu:
            return features_in_torch(self._network, images)
        return self._run(images, maps).features

    def maps(
        self, images: NDArray[Any], layers: Sequence[str] | None = None
    ) -> dict[str, NDArray[np.float32]]:
        """See ``extract_maps``."""
        _check(self.graph, images)
        if 0 in images.shape[2:]:
            raise DataError(f"images of shape {images.shape} have no pixels")
        known = {layer.name: layer for layer in self.graph.layers}
        names = tuple(known if layers is None else layers)
        if unknown := [name for name in names if name not in known]:
            raise SightwordError(f"there is no layer `{unknown[0]}`; use {listing(list(known))}")
        if not names:
            return {}
        slots = tuple(slot for name in names for slot in self.plan.maps[name])
        rest, found = self._run(images, (), slots).cells, {}
        for layer in map(known.__getitem__, names):
            shape = len(layer.detectors), *(cells(side, layer.cell) for side in images.shape[2:])
            own, rest = np.split(rest, [math.prod(shape)], axis=1)
            found[layer.name] = own.reshape(len(images), *shape)
        return found

    def points(self, images: NDArray[Any]) -> NDArray[np.float32]:
        """Under ``head finds``: each class's, ``(N, classes, rows, columns)``; on the CPU."""
        return self._voting_maps(images, self.plan.points)

    def values(self, images: NDArray[Any], sentences: slice = slice(None)) -> NDArray[np.float32]:
        """Likewise the values that those sentences are voted on by, after powers and ramps."""
        return self._voting_maps(images, self.plan.values[sentences])

    def _voting_maps(self, images: NDArray[Any], slots: Sequence[int]) -> NDArray[np.float32]:
        _check(self.graph, images)
        size = (cells(side, self.graph.voting_cell) for side in images.shape[2:])
        shape = len(images), len(slots), *size
        if 0 in shape:
            return np.zeros(shape, np.float32)
        return self._run(images, (), tuple(slots)).cells.reshape(shape)

    def __reduce__(self) -> tuple[Any, ...]:
        """What it has planned holds addresses, which mean nothing in a copy."""
        again = partial(Extractor, ready=self._ready, network=self._dense)
        return again, (self.graph, str(self._device))

    @cached_property
    def plan(self) -> Plan:
        return plan_of(self.graph, self._ready, self._dense)

    @cached_property
    def _network(self) -> Network:
        return Network(self.graph, measured=True).to(self._device)

    def _run(
        self, images: NDArray[Any], ready: Sequence[NDArray[np.uint8]], stored: tuple[int, ...] = ()
    ) -> Results:
        """For the maps in some slots, or without any for the features."""
        key = images.shape[1:], stored
        if (executable := self._executables.get(key)) is None:
            plan = replace(self.plan, outputs=[], norms=[]) if stored else self.plan
            if len(self._executables) >= _KEPT_PROGRAMS:
                self._executables.clear()
            executable = Executable(lower(plan, Shape(*images.shape[1:]), stored))
            self._executables[key] = executable
        if ready:
            planes = (each if images.dtype == np.uint8 else as_float(each) for each in ready)
            images = np.concatenate([images, *(plane[:, None] for plane in planes)], axis=1)
        return executable.run(images, torch.get_num_threads())


def _check(graph: Graph, images: NDArray[Any]) -> None:
    if images.ndim != 4:
        raise DataError(f"images must be (N, C, H, W), not {images.shape}")
    check_channels(graph, images.shape[1], images.shape[3])
    if images.dtype != np.uint8 and images.dtype.kind != "f":
        raise DataError(f"images must be uint8, or floats in 0..1, not {images.dtype}")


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
