"""Making a model find a given share of one class, at the cost of false alarms."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ..data import splits
from ..data.dataset import Split
from ..errors import DataError, SightwordError
from ..graph.frozen import Frozen
from ..runtime.heads import Head
from ..wording import counted
from .fitting import class_index

Floats = NDArray[np.float64]
WantedRecall = Mapping[str, float] | None

_PLENTY = 2500
"""With so many images of the class a fifth of them is held out, and with fewer each in turn."""


class Recall(Frozen):
    """What was asked for, and what the threshold gave on held-out training images."""

    name: str
    wanted: float
    lean: float
    """Added to the log-odds of the class."""
    found: float
    false_alarms: float
    """The share of the other images that it takes for the class."""
    images: int

    def __str__(self) -> str:
        return (
            f"Set to find {100 * self.wanted:g}% of {self.name}. On {self.images:,} held-out"
            f" training images it finds {self.found:.1%}, with false alarms on"
            f" {self.false_alarms:.1%} of the others."
        )


def asked(recall: WantedRecall, classes: Sequence[str]) -> tuple[int, float] | None:
    """The class's index and the share."""
    if not recall:
        return None
    if not isinstance(recall, Mapping) or len(recall) > 1:
        raise SightwordError("a recall is asked of one class, as in --recall faulty=0.95")
    ((name, share),) = recall.items()
    if not 0 < share <= 1:
        raise SightwordError(f"a recall is a share above 0 and at most 1, or 95%; not {share:g}")
    return class_index(name, classes), share


def margins(head: Head, scores: Floats, index: int) -> Floats:
    """A class's log-odds against its strongest rival. It is the answer where they are above 0."""
    evidence = (head.evidence(torch.from_numpy(scores)) / head.temperature).numpy()
    return np.asarray(evidence[:, index] - np.delete(evidence, index, axis=1).max(axis=1))


def chosen(
    train: Split,
    name: str,
    wanted: tuple[int, float],
    held_out: Callable[[splits.Rows, splits.Rows], Floats],
    step: float = 0.0,
) -> Recall:
    """``held_out(fitted, held)`` gives margins. With a ``step``, the lean is a multiple of it."""
    (index, share), labels = wanted, train.targets
    if (count := int((labels == index).sum())) < 2:
        raise DataError(f"a recall of {name!r} needs two or more training images of it")
    parts = (
        [splits.holdout(labels, groups=train.groups)]
        if count >= _PLENTY
        else splits.folds(labels, min(5, len(labels)), groups=train.groups)
    )
    found = np.concatenate([held_out(*part) for part in parts])
    own = labels[np.concatenate([held for _, held in parts])] == index
    # A new image is as likely to fall in each gap between the sorted ones, or beyond them.
    spared = math.floor((own.sum() + 1) * (1 - share) + 1e-9)
    if not spared:
        warnings.warn(
            f"{counted(own.sum(), 'training image')} of {name!r} can vouch for a recall of at most"
            f" {own.sum() / (own.sum() + 1):.1%}, so the threshold is set to find them all",
            stacklevel=4,
        )
    last = np.sort(found[own])[max(spared, 1) - 1]
    # Lowering the threshold is free as far as the next of the others; it goes halfway there.
    next_other = found[~own & (found < last)].max(initial=last - 20)
    lean = float(-(last + next_other) / 2)
    lean = step * math.ceil(lean / step) if step else lean
    answers = found + lean > 0
    return Recall(
        name=name,
        wanted=share,
        lean=lean,
        found=answers[own].mean(),
        false_alarms=answers[~own].mean(),
        images=len(found),
    )
