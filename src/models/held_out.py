"""Which training images are held out to judge a spec."""

import warnings

import numpy as np

from ..data.dataset import Dataset, Split
from ..data.splits import Rows
from ..data.warning_signs import warn_of_leaks
from ..wording import listed

Parts = list[tuple[Rows, Rows]]
"""Pairs of the rows to fit on and the rows to hold out."""

FEW_IMAGES = 2000
"""With fewer, a fifth is too small to judge by, so each fifth is held out in turn."""


def fold_count(train: Split, folds: int | None = None) -> int | None:
    """The folds that are asked for, or else that suit so many images. None holds out one fifth."""
    if folds or len(train) >= FEW_IMAGES:
        return folds
    return max(2, min(5, train.independent))


def held_out_parts(data: Dataset, folds: int | None) -> Parts:
    """The folds of the training images, or with None the validation split. Warns of flaws."""
    train = data.train
    parts = [train.holdout()] if folds is None else train.folds(folds)
    for number, (fitted, held) in enumerate(parts, 1):
        part = "validation" if folds is None else f"fold {number}"
        if train.together is None:  # Copies are together, unless a class is nothing but copies.
            warn_of_leaks(data.name, train.take(fitted), train.take(held), part)
        if absent := np.setdiff1d(train.targets[held], train.targets[fitted]).tolist():
            names = listed(repr(data.classes[index]) for index in absent)
            warnings.warn(f"{data.name}: {part} holds every image of {names}", stacklevel=2)
    return parts


def held_rows(parts: Parts) -> Rows:
    return np.concatenate([held for _, held in parts])
