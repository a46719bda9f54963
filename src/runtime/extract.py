"""Features for arrays of images: what estimators, commands and the search call."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import DataError, SightwordError
from ..graph.graph import Graph
from ..graph.nodes import Call
from .geometry import cells
from .network import Network
from .plan import Plan
from .planner import plan_of

if TYPE_CHECKING:
    from .fused.runner import Prepared

_WORTH_FUSING = 20_000_000
"""The cells, over all maps and images, from which a job loads the fused path."""
_MANY_CALLS = 8
"""So does a job that keeps coming, as a camera's does: a plain call has a large fixed cost."""
_LARGE_IMAGE = 512 * 512
"""So does one image of more pixels, whose plain maps would not fit in any cache."""


def extract(
    graph: Graph, images: NDArray[Any], device: str = "cpu", *, fused: bool | None = None
) -> NDArray[np.float32]:
    """``(N, C, H, W)`` images, uint8 or float32 in 0..1, to ``(N, D)`` features.

    On the CPU, a large job takes the fused path and a small one the plain path; they agree to
    rounding. ``fused`` chooses one whatever the size, and the fused path then gives an image the
    same bits in any batch. A spec that it cannot run takes the plain path all the same.
    """
    return Extractor(graph, device, fused=fused)(images)


class Extractor:
    """``extract`` for a job that comes in batches: it plans once, and its size is theirs in all."""

    def __init__(
        self,
        graph: Graph,
        device: str = "cpu",
        *,
        fused: bool | None = None,
        ready: Sequence[Call] = (),
    ) -> None:
        """``ready`` are kinds whose maps, as bytes, come with each batch: see ``plan_of``."""
        self._ready = ready
        self.graph, self._device = graph, torch.device(device)
        if fused and self._device.type != "cpu":
            raise SightwordError(f"the fused path runs on the CPU, not on `{device}`")
        self._fused = fused if self._device.type == "cpu" else False
        self._work = self._calls = 0
        self._programs: dict[tuple[int, ...], Prepared | None] = {}

    def __call__(self, images: NDArray[Any], *maps: NDArray[np.uint8]) -> NDArray[np.float32]:
        if images.ndim != 4 or images.shape[1] not in (1, 3):
            shape = images.shape
            raise DataError(f"images must be (N, C, H, W) with 1 or 3 channels, not {shape}")
        if images.dtype != np.uint8 and images.dtype.kind != "f":
            raise DataError(f"images must be uint8, or floats in 0..1, not {images.dtype}")
        self.graph.check_size(*images.shape[2:])
        features = np.empty((len(images), self.graph.dimensions), np.float32)
        if features.size and not (self._fuses(images) and self._fill_fused(images, maps, features)):
            self._fill_plainly(images, features)
        return features

    @cached_property
    def _plan(self) -> Plan:
        return plan_of(self.graph, self._ready)

    @cached_property
    def _network(self) -> Network:
        return Network(self.graph).to(self._device)

    def _fuses(self, images: NDArray[Any]) -> bool:
        if self._fused is not None:
            return self._fused
        height, width = images.shape[2:]
        sizes = (cells(height, step.cell) * cells(width, step.cell) for step in self._plan.steps)
        self._work += len(images) * sum(sizes)
        self._calls += 1
        large = height * width > _LARGE_IMAGE
        if self._work >= _WORTH_FUSING or self._calls >= _MANY_CALLS or large:
            self._fused = True
        return bool(self._fused)

    def _fill_fused(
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

    def _fill_plainly(self, images: NDArray[Any], features: NDArray[np.float32]) -> None:
        step = self._network.batch_size(images.shape[2], images.shape[3], self._device)
        kind = np.uint8 if images.dtype == np.uint8 else np.float32
        with torch.inference_mode():
            for start in range(0, len(images), step):
                pixels = np.array(images[start : start + step], kind, order="C")
                batch = torch.from_numpy(pixels).to(self._device)
                batch = batch.float() / 255 if kind is np.uint8 else batch
                features[start : start + step] = self._network(batch).cpu().numpy()
