"""How a model fares when its pictures are turned, mirrored, shifted, darkened or blurred."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...data.prepare.pixels import as_float, conform
from .. import fitting
from ..model import Model

Pixels = NDArray[Any]


def _shifted(images: Pixels) -> Pixels:
    down, across = (max(1, round(0.05 * side)) for side in images.shape[2:])
    return fitting.Copy(dx=across, dy=down).of(images)


def _tilted(images: Pixels) -> Pixels:
    return np.asarray(ndimage.rotate(images, 10, (2, 3), False, order=1, mode="reflect"))


def _blurred(images: Pixels) -> Pixels:
    width = max(0.7, 0.01 * min(images.shape[2:]))
    return np.asarray(ndimage.gaussian_filter(images, width, axes=(2, 3)))


DISTURBANCES: dict[str, Callable[[Pixels], Pixels]] = {
    "as they are": lambda images: images,
    "turned a quarter": lambda images: np.rot90(images, axes=(2, 3)),
    "turned by 10°": _tilted,
    "mirrored": lambda images: images[..., ::-1],
    "shifted by 5%": _shifted,
    "30% darker": lambda images: images * np.float32(0.7),
    "blurred": _blurred,
}


def disturbed_answers(model: Model, images: Pixels, name: str) -> NDArray[np.int64]:
    """The index of the model's class for each prepared image, under one of the DISTURBANCES."""
    score, answers = fitting.scorer(model.graph, model.head, "cpu"), []
    for rows in fitting.chunks(model.graph, images):
        changed = DISTURBANCES[name](np.asarray(as_float(images[rows])))
        if images.dtype == np.uint8:  # As a camera would deliver them.
            changed = np.rint(255 * changed).astype(np.uint8)
        answers.append(score(conform(changed, model.preprocessing)).argmax(axis=1))
    return np.concatenate(answers)
