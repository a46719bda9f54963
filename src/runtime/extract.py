"""Features for arrays of images: what estimators, commands and the search call."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..compiler.graph import Graph
from ..errors import DataError, SightwordError
from .network import Network
from .plan import Plan, cells

_WORTH_FUSING = 20_000_000
"""The cells, over all maps and images, from which a job loads the fused path."""


def extract(
    graph: Graph, images: NDArray[Any], device: str = "cpu", *, fused: bool | None = None
) -> NDArray[np.float32]:
    """``(N, C, H, W)`` images, uint8 or float32 in 0..1, to ``(N, D)`` features.

    On the CPU, a large job takes the fused path and a small one the plain path; they agree to
    rounding. ``fused`` chooses one whatever the size, and the fused path then gives an image the
    same bits in any batch. A spec that it cannot run takes the plain path all the same.
    """
    if images.ndim != 4 or images.shape[1] not in (1, 3):
        raise DataError(f"images must be (N, C, H, W) with 1 or 3 channels, not {images.shape}")
    if images.dtype != np.uint8 and images.dtype.kind != "f":
        raise DataError(f"images must be uint8, or floats in 0..1, not {images.dtype}")
    on_cpu = torch.device(device).type == "cpu"
    if fused and not on_cpu:
        raise SightwordError(f"the fused path runs on the CPU, not on `{device}`")
    count, channels, height, width = images.shape
    graph.check_size(height, width)
    features = np.empty((count, graph.dimensions), np.float32)
    if not count:
        return features
    if on_cpu and fused is not False:
        plan = Plan.of(graph)
        if fused or count * _work(plan, height, width) >= _WORTH_FUSING:
            from .fused import runner

            if program := runner.prepare(plan, channels, height, width):
                runner.run(program, images, features, torch.get_num_threads())
                return features
    _fill_plainly(graph, images, features, device)
    return features


def _work(plan: Plan, height: int, width: int) -> int:
    return sum(cells(height, step.cell) * cells(width, step.cell) for step in plan.steps)


def _fill_plainly(
    graph: Graph, images: NDArray[Any], features: NDArray[np.float32], device: str
) -> None:
    network = Network(graph).to(device)
    step = network.batch_size(images.shape[2], images.shape[3], torch.device(device))
    kind = np.uint8 if images.dtype == np.uint8 else np.float32
    with torch.inference_mode():
        for start in range(0, len(images), step):
            batch = torch.from_numpy(np.array(images[start : start + step], kind, order="C"))
            batch = batch.to(device) / 255 if kind is np.uint8 else batch.to(device)
            features[start : start + step] = network(batch).cpu().numpy()
