"""Heads: features in, class scores out. None is trained through the features."""

from collections.abc import Mapping
from typing import assert_never

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from ...errors import ModelError
from ...graph.heads import HeadSpec
from ..precision import single_precision
from .base import Head
from .cells import CellNetwork
from .discriminant import DiscriminantHead
from .kernel import KernelHead
from .linear import LinearHead
from .prototypes import CentroidHead, PrototypeHead, YatHead
from .training import Training

__all__ = ["Head", "KernelHead", "LinearHead", "PrototypeHead", "fit_head", "restore_head"]


def _head_type(config: HeadSpec) -> type[Head]:
    match config.kind:
        case "prototypes":
            return YatHead
        case "centroid":
            return CentroidHead
        case "discriminant":
            return DiscriminantHead
        case "ridge" | "logistic" | "votes":
            return LinearHead
        case "finds":
            return CellNetwork
        case "kernel":
            return KernelHead
    assert_never(config.kind)


@single_precision()
def fit_head(
    config: HeadSpec,
    features: NDArray[np.float32],
    labels: NDArray[np.int64],
    n_classes: int,
    *,
    seed: int = 0,
    class_weight: ArrayLike | None = None,
    originals: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    device: str | torch.device = "cpu",
) -> Head:
    """Fit the head that ``config`` describes. A class without images is never predicted.

    ``class_weight`` has one number a class. Rows that share a value of ``originals`` are copies
    of one image, the original first. Those, and rows of one of the ``groups``, are held out
    together when the head chooses its settings and is calibrated. It comes back on the CPU.
    """
    if config.kind in ("votes", "finds"):
        raise ModelError("votes are fitted to the named sentences of a page; choose another head")
    training = Training.checked(
        features, labels, n_classes, seed, class_weight, originals, groups, device
    )
    with torch.no_grad():
        return _head_type(config).fit(config, training).cpu()


def restore_head(config: HeadSpec, state: Mapping[str, torch.Tensor]) -> Head:
    """Rebuild a head from its ``state_dict()``."""
    head = _head_type(config)
    if problem := head.mismatch(state):
        raise ModelError(f"the stored {config.kind} head is damaged: {problem}")
    return head(config, **state)
