"""Gradient descent for the baselines: for a set number of epochs, or until it stops helping."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ...errors import ModelError
from .networks import Backbone

BATCH = 256
LEARNING_RATE = 1e-3
# Training to convergence: (share of the learning rate, checks without progress that end the stage).
STAGES = ((1.0, 5), (0.2, 3))
STEPS_BETWEEN_CHECKS = 20
MOST_CHECKS = 200
# A batch of large images goes through in pieces of this many pixels, whose gradients add up.
PIXELS_AT_ONCE = 2**19

Progress = Callable[[int, float | None], None]
"""Told the number of epochs done and, where images are held out, the accuracy on them."""


def as_input(values: Tensor, device: torch.device | str) -> Tensor:
    """Floats on the device, with images in the layout that convolutions run fastest in."""
    values = values.to(device)
    if values.dtype == torch.uint8:
        values = values.float() / 255
    return values.contiguous(memory_format=torch.channels_last) if values.ndim == 4 else values


def images_at_once(images: NDArray[Any]) -> int:
    return max(1, min(BATCH, PIXELS_AT_ONCE // math.prod(images.shape[2:])))


class Trainer:
    """Adam on cross-entropy. ``fixed`` is the network's untrained part, a row for each label."""

    def __init__(
        self,
        network: Backbone,
        fixed: tuple[Tensor, ...],
        labels: NDArray[np.int64],
        *,
        at_once: int,
        seed: int,
        progress: Progress | None,
    ) -> None:
        self.network = network
        self.fixed = fixed
        self.labels = torch.tensor(labels)
        self.at_once = at_once
        self.progress = progress or (lambda epochs, accuracy: None)
        self.device = network.output.weight.device
        self.order = torch.Generator().manual_seed(seed)
        self.optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)

    def run(self, epochs: int) -> None:
        """Train on every image for this many epochs."""
        for done in range(1, epochs + 1):
            self._epoch(torch.arange(len(self.labels)))
            self.progress(done, None)

    def converge(self, fit: NDArray[np.int64], held: NDArray[np.int64]) -> int:
        """Train on ``fit``, keep the weights that do best on ``held``, and return their epochs."""
        fit_rows, held_rows = torch.tensor(fit), torch.tensor(held)
        epochs_a_check = math.ceil(STEPS_BETWEEN_CHECKS / math.ceil(len(fit) / BATCH))
        best, lowest_loss = (-1.0, 0.0), math.inf
        weights, epochs = self.network.state_dict(), 0
        for share, patience in STAGES:
            self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * share
            done, stalled = epochs, 0
            for _ in range(MOST_CHECKS):
                for _ in range(epochs_a_check):
                    self._epoch(fit_rows)
                done += epochs_a_check
                accuracy, loss = self._check(held_rows)
                self.progress(done, accuracy)
                # On separable data the loss falls for ever, so a tiny fall is not progress.
                stalled = 0 if accuracy > best[0] or loss < lowest_loss - 1e-3 else stalled + 1
                lowest_loss = min(lowest_loss, loss)
                if (accuracy, -loss) > best:
                    best, epochs = (accuracy, -loss), done
                    weights = copy.deepcopy(self.network.state_dict())
                if stalled == patience:
                    break
            self.network.load_state_dict(weights)
        return epochs

    def _scores(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        for piece in torch.split(rows, self.at_once):
            inputs = (as_input(part[piece], self.device) for part in self.fixed)
            scores = self.network.output(self.network.learned(*inputs))
            yield scores, self.labels[piece].to(self.device)

    @torch.enable_grad()
    def _epoch(self, rows: Tensor) -> None:
        shuffled = rows[torch.randperm(len(rows), generator=self.order)]
        for batch in torch.split(shuffled, BATCH):
            self.optimiser.zero_grad()
            for scores, labels in self._scores(batch):
                loss = functional.cross_entropy(scores, labels, reduction="sum") / len(batch)
                torch.autograd.backward(loss)
            self.optimiser.step()
        if not self.network.output.weight.isfinite().all():
            raise ModelError("training diverged: the network's weights are no longer finite")

    @torch.no_grad()
    def _check(self, rows: Tensor) -> tuple[float, float]:
        right = loss = 0.0
        for scores, labels in self._scores(rows):
            right += float((scores.argmax(1) == labels).sum())
            loss += float(functional.cross_entropy(scores, labels, reduction="sum"))
        return right / len(rows), loss / len(rows)
