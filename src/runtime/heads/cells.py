"""A network of one hidden layer, which gives each cell its points in place of votes."""

from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .base import Head


class CellNetwork(Head):
    """Its rows are cells. The first class is ``clear``, whose weights are 0."""

    shapes: ClassVar[dict[str, str]] = {
        "hidden": "HD",
        "hidden_bias": "H",
        "weights": "CH",
        "bias": "C",
        "temperature": "",
    }

    hidden: Tensor
    hidden_bias: Tensor
    weights: Tensor
    bias: Tensor

    def forward(self, values: Tensor) -> Tensor:
        units = (values @ self.hidden.to(values).T + self.hidden_bias.to(values)).relu()
        return units @ self.weights.to(values).T + self.bias.to(values)

    @property
    def layers(self) -> list[list[list[float]]]:
        """As ``plan_of`` takes them, without ``clear``."""
        pairs = (self.hidden_bias, self.hidden), (self.bias[1:], self.weights[1:])
        return [torch.cat([bias[:, None], weights], dim=1).tolist() for bias, weights in pairs]

    def contributions(
        self, values: NDArray[np.float32], classes: NDArray[np.uint8]
    ) -> NDArray[np.float32]:
        """``(rows, D)``: what the points of each row's class would lose if one value were 0."""
        given, own = torch.from_numpy(values), torch.from_numpy(classes).long()[:, None]
        points = self(given).gather(1, own)
        losses = [
            points - self(given * kept).gather(1, own) for kept in 1 - torch.eye(given.shape[1])
        ]
        return torch.cat(losses, dim=1).numpy()
