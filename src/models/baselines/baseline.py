"""Trained networks to compare specs with: training them, using them, and their files."""

import os
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, ValidationError
from torch import Tensor

from ...data.batches import read_batches
from ...data.dataset import Split
from ...data.load import Data, as_dataset
from ...data.prepare.arrays import BLANK, describe_flags
from ...data.preprocessing import Preprocessing, StoredPreprocessing
from ...errors import ModelError, SightwordError
from ...graph.frozen import Frozen
from ...graph.heads import HeadSpec, head_named
from ...runtime.heads import Head, fit_head, restore_head
from ...runtime.precision import single_precision
from ..container import part_of, read_container, write_container
from ..fitting import check_device
from .networks import Backbone, build_network
from .training import Progress, Trainer, as_input, images_at_once

Kind = Literal["cnn", "converged", "second-layer", "small"]
KINDS: tuple[str, ...] = get_args(Kind)
ARTICLE_EPOCHS = 6


class _Record(Frozen):
    """What a file holds beside its tensors."""

    kind: Kind
    classes: tuple[str, ...] = Field(min_length=2)
    preprocessing: StoredPreprocessing
    epochs: int
    head: HeadSpec | None


@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    """A trained network. With a ``head``, that stands in for the network's output layer.

    ``images`` is an array scaled as the training images were, a part of a data set, or paths.
    """

    kind: str
    network: Backbone
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    epochs: int
    head: Head | None = None

    def features(self, images: Any) -> NDArray[np.float32]:
        """What the backbone gives the output layer, (N, D)."""
        network = self.network
        return self._run(images, lambda batch: network.learned(*network.fixed(batch)))

    def predict(self, images: Any) -> NDArray[np.int64]:
        """Each image's index in ``classes``."""
        if self.head is not None:
            return self.head.predict(self.features(images))
        return np.asarray(self._run(images, self.network).argmax(1), np.int64)

    def with_head(self, kind: str, train: Split, *, seed: int = 0) -> "Baseline":
        """The same backbone under one of the heads that a spec can name, fitted on ``train``."""
        config = head_named(kind)
        head = fit_head(config, self.features(train), train.targets, len(self.classes), seed=seed)
        return replace(self, head=head)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which ``load_baseline`` reads without pickle."""
        fields = {name: getattr(self, name) for name in _Record.model_fields}
        record = _Record.model_validate(fields | {"head": self.head and self.head.config})
        tensors = {f"network.{k}": v for k, v in self.network.trained_state().items()}
        tensors |= self.head.state_dict(prefix="head.") if self.head else {}
        write_container(path, "baseline", record.model_dump_json(), tensors)

    def __repr__(self) -> str:
        return (
            f"<Baseline {self.kind}: {self.preprocessing} images, {len(self.classes)} classes, "
            f"{self.epochs} epochs>"
        )

    def _run(self, images: Any, step: Callable[[Tensor], Tensor]) -> NDArray[np.float32]:
        flags: Counter[str] = Counter()
        blank = np.zeros((1, *self.preprocessing.shape), np.uint8)
        parts = [_in_batches(self.network, blank, lambda batch: (step(batch),))[0][:0]]
        for read in read_batches(images, self.preprocessing):
            flags.update(flag for flag in read.flags if flag != BLANK)
            parts += _in_batches(self.network, read.images, lambda batch: (step(batch),))
        for text in describe_flags(flags, self.preprocessing):
            warnings.warn(text, stacklevel=3)
        return torch.cat(parts).numpy()


@single_precision()
def train_baseline(
    data: Data,
    kind: str = "cnn",
    *,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Baseline:
    """Train one of ``KINDS`` on ``data.train``. The test images are never read.

    ``cnn`` trains for the article's 6 epochs. The others hold out some training images and stop
    when accuracy on those stops rising. ``epochs`` makes any kind train for just that long.
    """
    check_kind(kind)
    check_device(device)
    if epochs is not None and epochs < 1:
        raise SightwordError(f"training takes at least 1 epoch, not {epochs}")
    data = as_dataset(data)
    train = data.train
    network = _untrained(kind, data.preprocessing, len(data.classes), seed).to(device)
    if kind == "second-layer":
        fixed = _in_batches(network, train.images, network.fixed)
    else:
        fixed = (torch.from_numpy(np.require(train.images, requirements=["C", "W"])),)
    network.calibrate(*fixed)
    at_once = images_at_once(train.images)
    trainer = Trainer(network, fixed, train.targets, at_once=at_once, seed=seed, progress=progress)
    if epochs is None and kind != "cnn":
        share = 0.1 if len(train) >= 5000 else 0.2
        fit, held = train.holdout(share, seed)
        epochs = trainer.converge(fit, held)
    else:
        epochs = epochs or ARTICLE_EPOCHS
        trainer.run(epochs)
    network.zero_grad()
    return Baseline(kind, network.eval(), data.classes, data.preprocessing, epochs)


def load_baseline(path: str | os.PathLike[str]) -> Baseline:
    """Read a file that ``Baseline.save`` or ``sightword baseline -o`` wrote."""
    text, tensors = read_container(path, "baseline")
    try:
        record, state = _Record.model_validate_json(text), part_of(tensors, "network.")
        network = _untrained(record.kind, record.preprocessing, len(record.classes), 0)
        if state.keys() != network.trained_state().keys():
            raise KeyError
        network.load_state_dict(state, strict=False)
        head = restore_head(record.head, part_of(tensors, "head.")) if record.head else None
    except (KeyError, RuntimeError, ValidationError, ModelError) as error:
        raise ModelError(f"{path} is damaged: it does not hold the baseline it names") from error
    network.eval()
    return Baseline(record.kind, network, record.classes, record.preprocessing, record.epochs, head)


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise SightwordError(f"there is no baseline {kind!r}; choose from {', '.join(KINDS)}")


@single_precision()
def _untrained(kind: str, preprocessing: Preprocessing, classes: int, seed: int) -> Backbone:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return build_network(kind, preprocessing.shape, classes)


@torch.no_grad()
@single_precision()
def _in_batches(
    network: Backbone, images: NDArray[Any], step: Callable[[Tensor], tuple[Tensor, ...]]
) -> tuple[Tensor, ...]:
    like, at_once = network.output.weight, images_at_once(images)
    results: list[Tensor] = []
    for start in range(0, len(images), at_once):
        batch = torch.from_numpy(np.array(images[start : start + at_once]))
        parts = step(as_input(batch, like.device).to(like.dtype))
        results = results or [torch.empty(len(images), *part.shape[1:]) for part in parts]
        for result, part in zip(results, parts, strict=True):
            result[start : start + at_once] = part
    return tuple(results)
