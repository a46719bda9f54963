"""Making a model find a given share of one class, at the cost of false alarms."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.dataset import Split
from ..data.splits import Rows
from ..errors import DataError, SightwordError
from ..graph.frozen import Frozen, added
from ..runtime.heads import Head
from ..wording import counted
from .fitting import class_index
from .held_out import Parts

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
    held_out: bool = added(True)
    """False if a search may have chosen the sentences on those images."""

    def __str__(self) -> str:
        images = "held-out training images" if self.held_out else "training images"
        return (
            f"Set to find {100 * self.wanted:g}% of {self.name}. On {self.images:,} {images}"
            f" it finds {self.found:.1%}, with false alarms on {self.false_alarms:.1%} of the"
            " others."
        )


@dataclass(frozen=True)
class Asked:
    index: int
    name: str
    share: float


def asked(recall: WantedRecall, classes: Sequence[str]) -> Asked | None:
    if not recall:
        return None
    if not isinstance(recall, Mapping) or len(recall) > 1:
        raise SightwordError("a recall is asked of one class, as in --recall faulty=0.95")
    ((name, share),) = recall.items()
    if not 0 < share <= 1:
        raise SightwordError(f"a recall is a share above 0 and at most 1, or 95%; not {share:g}")
    index = class_index(name, classes)
    return Asked(index, classes[index], share)


def log_odds_of(head: Head, features: NDArray[np.float32]) -> Floats:
    return log_odds(head, head.scores(features))


def log_odds(head: Head, scores: Floats) -> Floats:
    return np.asarray((head.evidence(torch.from_numpy(scores)) / head.temperature).numpy())


def margins(odds: Floats, index: int) -> Floats:
    """A class's log-odds against its strongest rival. It is the answer where they are above 0."""
    return np.asarray(odds[:, index] - np.delete(odds, index, axis=1).max(axis=1))


def parts_for(train: Split, wanted: Asked, among: Rows | None = None) -> Parts:
    """The images that set the threshold, held out in turn: all of them, or those ``among``."""
    rows = np.arange(len(train)) if among is None else among
    count = int((train.targets[rows] == wanted.index).sum())
    if among is None and train.take(train.targets == wanted.index).independent < 2:
        raise DataError(f"a recall of {wanted.name!r} needs two or more training images of it")
    if among is None and count >= _PLENTY:
        return [train.holdout()]
    some = train.take(rows)
    folds = 1 if count >= _PLENTY / 5 and among is not None else min(5, some.independent)
    held = [rows[own] for _, own in some.folds(folds)] if folds > 1 else [rows]
    return [(np.setdiff1d(np.arange(len(train)), own), own) for own in held]


def set_aside(train: Split, wanted: Asked) -> tuple[Rows, Rows]:
    """The images that may steer choices, and those that are kept for the threshold alone."""
    count = train.take(train.targets == wanted.index).independent
    return train.holdout(share_aside(count, wanted))


def share_aside(count: int, wanted: Asked) -> float:
    """A fifth, or up to two fifths so that about three of the class's images may be missed."""
    if count < 3:
        raise DataError(f"a recall of {wanted.name!r} needs three or more training images of it")
    return min(max(3 / (count * (1.001 - wanted.share)), 0.2), 0.4)


def least_to_find(margins: Floats, wanted: Asked, noun: str) -> float:
    """A new one is as likely to fall in each gap between the sorted margins, or beyond them."""
    count = len(margins)
    spared = math.floor((count + 1) * (1 - wanted.share) + 1e-9)
    if not spared:
        warnings.warn(
            f"{counted(count, noun)} of {wanted.name!r} can vouch for a recall of"
            f" at most {count / (count + 1):.1%}, so the threshold is set to find them all",
            stacklevel=5,
        )
    return float(np.sort(margins)[max(spared, 1) - 1])


def threshold(
    wanted: Asked, odds: Floats, labels: NDArray[np.int64], step: float = 0.0, steered: bool = False
) -> Recall:
    """From the log-odds of held-out images. With a ``step``, the lean is a multiple of it."""
    found, own = margins(odds, wanted.index), labels == wanted.index
    if not own.any():
        raise DataError(f"no training image of {wanted.name!r} can be held out to set its recall")
    if steered:
        warnings.warn(
            "a search chose these sentences; if it saw these images, the recall will be lower on"
            " new ones. `build --recall` keeps images aside for the threshold",
            stacklevel=4,
        )
    last = least_to_find(found[own], wanted, "training image")
    # Lowering the threshold is free as far as the next of the others; it goes halfway there.
    next_other = found[~own & (found < last)].max(initial=last - 20)
    lean = float(-(last + next_other) / 2)
    lean = step * math.ceil(lean / step) if step else lean
    answers = found + lean > 0
    return Recall(
        name=wanted.name,
        wanted=wanted.share,
        lean=lean,
        found=answers[own].mean(),
        false_alarms=answers[~own].sum() / max((~own).sum(), 1),
        images=len(found),
        held_out=not steered,
    )
