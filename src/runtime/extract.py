"""Features for arrays of images: what estimators, commands and the search call."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..compiler.graph import Graph
from .network import Network


def extract(graph: Graph, images: NDArray[Any], device: str = "cpu") -> NDArray[np.float32]:
    """``(N, C, H, W)`` images, uint8 or float32 in 0..1, to ``(N, D)`` features."""
    height, width = images.shape[2:]
    graph.check_size(height, width)
    network = Network(graph).to(device)
    features = np.empty((len(images), graph.dimensions), np.float32)
    step = network.batch_size(height, width, torch.device(device))
    with torch.inference_mode():
        for start in range(0, len(images), step):
            batch = torch.from_numpy(np.array(images[start : start + step])).to(device)
            batch = batch / 255 if batch.dtype == torch.uint8 else batch.float()
            features[start : start + step] = network(batch).cpu().numpy()
    return features
