"""Seeded, stratified splits that keep groups whole and tolerate tiny classes.

Each ranks the rows of every class in a shuffled order, and cuts or deals by rank. How each
shuffles is fixed, since recorded scores and unfinished searches depend on the very rows.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import DataError

Rows = NDArray[np.int64]


def class_ranks(classes: Rows, order: Rows) -> Rows:
    """Each row's place within its class, when the rows are taken in this order."""
    order = order[np.argsort(classes[order], kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks


def sample(labels: ArrayLike, most: int) -> Rows:
    """About so many rows in ascending order, in the classes' proportions but with some of each."""
    classes = _codes(labels)
    counts = np.bincount(classes)
    quota = np.maximum(counts * most / len(classes), most / (4 * len(counts)))
    ranks = class_ranks(classes, np.random.default_rng(0).permutation(len(classes)))
    return np.flatnonzero(ranks < quota[classes])


def holdout(
    labels: ArrayLike, *, groups: ArrayLike | None = None, fraction: float = 0.2, seed: int = 0
) -> tuple[Rows, Rows]:
    """Rows to fit on and rows to hold out, each in ascending order.

    Every class keeps an image to fit on, and one that can spare an image gives at least one.
    """
    if not 0 < fraction < 1:
        raise DataError(f"the share of images to hold out must lie between 0 and 1, not {fraction}")
    classes, random = _codes(labels), np.random.default_rng(seed)
    totals = np.bincount(classes)
    wanted = np.minimum(np.maximum(np.round(totals * fraction), 1), totals - 1).astype(int)
    if groups is None:
        each = [random.permutation(np.flatnonzero(classes == c)) for c in range(len(totals))]
        held = class_ranks(classes, np.concatenate(each)) < wanted[classes]
    else:
        members, table = _group_table(classes, groups)
        chosen, taken = np.zeros(len(table), bool), np.zeros_like(totals)
        order = random.permutation(len(table))
        for group in order:
            after = taken + table[group]
            nearer = (((after - wanted) ** 2 - (taken - wanted) ** 2) / totals).sum() < 0
            if nearer and (after < totals).all():
                chosen[group], taken = True, after
        # Large groups overshoot the share, but a class with nothing held out cannot be scored.
        for group in order[np.argsort(table[order].sum(axis=1), kind="stable")]:
            after = taken + table[group]
            if ((taken == 0) & (after > 0)).any() and (after < totals).all():
                chosen[group], taken = True, after
        held = chosen[members]
    if not held.any():
        unit = "image" if groups is None else "group"
        raise DataError(f"nothing can be held out: a class needs more than one {unit} to spare one")
    return np.flatnonzero(~held), np.flatnonzero(held)


def folds(
    labels: ArrayLike, k: int, *, groups: ArrayLike | None = None, seed: int = 0
) -> list[tuple[Rows, Rows]]:
    """``k`` pairs of rows to fit on and rows to hold out. Every row is held out once."""
    classes, random = _codes(labels), np.random.default_rng(seed)
    if k < 2:
        raise DataError(f"cross-validation needs at least 2 folds, not {k}")
    if groups is None:
        if k > len(classes):
            raise DataError(f"{k} folds need at least {k} images, and there are {len(classes)}")
        ranks = class_ranks(classes, random.permutation(len(classes)))
        fold = (ranks + np.searchsorted(np.sort(classes), classes)) % k
    else:
        members, table = _group_table(classes, groups)
        if k > len(table):
            raise DataError(f"{k} folds need at least {k} groups, and there are {len(table)}")
        shares = table / table.sum(axis=0)
        filled, home = np.zeros((k, table.shape[1])), np.empty(len(table), int)
        order = random.permutation(len(table))
        for group in order[np.argsort(-table[order].sum(axis=1), kind="stable")]:
            # The fold with least of this group's classes; between equals, the emptiest.
            home[group] = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
            filled[home[group]] += shares[group]
        fold = home[members]
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(k)]


def _codes(values: ArrayLike) -> NDArray[Any]:
    return np.unique(np.asarray(values), return_inverse=True)[1].ravel()


def _group_table(classes: NDArray[Any], groups: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each row's group, and the number of images of each class in each group."""
    members = _codes(groups)
    if len(members) != len(classes):
        raise DataError(f"there are {len(classes)} images but {len(members)} group entries")
    table = np.zeros((members.max() + 1, classes.max() + 1), int)
    np.add.at(table, (members, classes), 1)
    return members, table
