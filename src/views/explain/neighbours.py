"""The training images that stand behind an answer."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...models.fitting import chunks
from ...models.model import Model, fitted_on
from ...runtime.extract import extract
from ...runtime.heads import PrototypeHead
from ..inputs import Pixels, many_images

NEIGHBOURS = 5


@dataclass(frozen=True)
class Neighbour:
    """A training image: its place in the training part, its class, and its file if it has one."""

    index: int
    label: str | None
    path: str | None
    distance: float
    image: Pixels = field(repr=False, compare=False)


def winning_prototype(model: Model, features: NDArray[np.float32], winner: int) -> int | None:
    """Which of the head's prototypes gave the winning class its score, if it has prototypes."""
    if not isinstance(model.head, PrototypeHead):
        return None
    strengths = model.head.strengths(torch.from_numpy(features).double()[None])[0]
    return int(strengths.where(model.head.owners == winner, -torch.inf).argmax())


def nearest_images(
    model: Model, data: Any, features: NDArray[np.float32], prototype: int | None
) -> tuple[Neighbour, ...]:
    """Those of the model's training images nearest to the prototype, or else to the features."""
    part, classes = many_images(data, model)
    rows = np.flatnonzero(fitted_on(model, part.images))
    if not len(rows):
        warnings.warn(
            "the model was fitted on none of these images, so none is shown", stacklevel=3
        )
        return ()
    head, images, distances = model.head, part.images[rows], np.empty(len(rows))
    for chunk in chunks(model.graph, images):
        points = torch.from_numpy(extract(model.graph, images[chunk]))
        if isinstance(head, PrototypeHead) and prototype is not None:
            apart = head.embed(points) - head.prototypes[prototype]
        else:
            apart = points - torch.from_numpy(features)
        distances[chunk] = apart.norm(dim=1).numpy()
    order = np.argsort(distances, kind="stable")[:NEIGHBOURS]
    return tuple(
        Neighbour(
            row,
            classes[part.targets[row]] if classes else None,
            part.paths[row] if part.paths else None,
            distance,
            part.images[row].copy(),
        )
        for row, distance in zip(rows[order].tolist(), distances[order].tolist(), strict=True)
    )
