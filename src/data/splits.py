"""The one splitter: seeded and stratified, keeping groups whole and tolerating tiny classes.

Every split ranks the rows of each class by the same shuffle, and cuts or deals by rank. The shuffle
must not change: it picks the test part of a source that has none.
"""

from collections.abc import Hashable, Iterable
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


def shuffled_ranks(labels: ArrayLike, seed: int = 0) -> Rows:
    """Each row's place in the shuffle of its class."""
    classes, random = _codes(labels), np.random.default_rng(seed)
    each = np.split(np.argsort(classes, kind="stable"), np.bincount(classes).cumsum()[:-1])
    return class_ranks(classes, np.concatenate([random.permutation(rows) for rows in each]))


def sample(labels: ArrayLike, most: int, *, seed: int = 0) -> Rows:
    """About so many rows in ascending order, in the classes' proportions but with some of each."""
    classes = _codes(labels)
    counts = np.bincount(classes)
    quota = np.maximum(counts * most / len(classes), max(2, most / (4 * len(counts))))
    return np.flatnonzero(shuffled_ranks(classes, seed) < quota[classes])


def holdout(
    labels: ArrayLike, *, groups: ArrayLike | None = None, fraction: float = 0.2, seed: int = 0
) -> tuple[Rows, Rows]:
    """Rows to fit on and rows to hold out, each in ascending order.

    Every class keeps an image to fit on, and one that can spare an image gives at least one.
    """
    if not 0 < fraction < 1:
        raise DataError(f"the share of images to hold out must lie between 0 and 1, not {fraction}")
    classes = _codes(labels)
    totals = np.bincount(classes)
    wanted = np.minimum(np.maximum(np.round(totals * fraction), 1), totals - 1).astype(int)
    if groups is None:
        held = shuffled_ranks(classes, seed) < wanted[classes]
    else:
        members, table, order = _shuffled_groups(classes, groups, seed)
        chosen, taken = np.zeros(len(table), bool), np.zeros_like(totals)
        for group in order:
            if (taken >= wanted).all():
                break
            after = taken + table[group]
            nearer = (((after - wanted) ** 2 - (taken - wanted) ** 2) / totals).sum() < 0
            if nearer and (after < totals).all():
                chosen[group], taken = True, after
        # Large groups overshoot the share, but a class with nothing held out cannot be scored.
        order = order[table[order][:, taken == 0].any(axis=1)]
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
    classes = _codes(labels)
    if k < 2:
        raise DataError(f"cross-validation needs at least 2 folds, not {k}")
    unit, groups = ("images", np.arange(len(classes))) if groups is None else ("groups", groups)
    members, table, order = _shuffled_groups(classes, groups, seed)
    if k > len(table):
        raise DataError(f"{k} folds need at least {k} {unit}, and there are {len(table)}")
    sizes, totals = table.sum(axis=1), table.sum(axis=0)
    filled, home = np.zeros((k, len(totals)), int), np.full(len(table), -1)
    several = order[sizes[order] > 1]
    for group in several[np.argsort(-sizes[several], kind="stable")]:
        # The fold with least of this group's classes; between equals, the emptiest.
        home[group] = np.lexsort((filled.sum(axis=1), filled @ (table[group] / totals**2)))[0]
        filled[home[group]] += table[group]
    # Lone images then level each class over the folds.
    fold, by_rank = home[members], np.argsort(shuffled_ranks(classes, seed), kind="stable")
    for index in range(len(totals)):
        rows = by_rank[(classes[by_rank] == index) & (fold[by_rank] < 0)]
        emptiest = np.argsort(filled.sum(axis=1), kind="stable")
        levels = filled[emptiest, index, None] + np.arange(len(rows))
        lowest = np.argsort(levels.ravel(), kind="stable")[: len(rows)]
        fold[rows] = emptiest[lowest // max(len(rows), 1)]
        filled[:, index] += np.bincount(fold[rows], minlength=k)
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(k)]


def with_copies(
    labels: ArrayLike, groups: NDArray[Any] | None, digests: Iterable[Hashable]
) -> NDArray[Any] | None:
    """The groups, joined wherever two images have the same digest.

    If that left no class two groups, nothing could be held out; the groups then stay as given.
    """
    firsts: dict[Hashable, int] = {}
    first = np.array([firsts.setdefault(each, row) for row, each in enumerate(digests)], np.int64)
    if len(firsts) == len(first):
        return groups
    joined = first if groups is None else joined_groups(groups, first)
    classes = _codes(labels)
    pairs = np.unique(np.stack([classes, joined], axis=1), axis=0)
    return joined if len(pairs) > classes.max() + 1 else groups


def joined_groups(one: ArrayLike, other: ArrayLike) -> Rows:
    """The smallest groups that part no group of either."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ours, theirs = _codes(one), _codes(other)
    theirs = theirs + ours.max() + 1
    links = coo_array((np.ones(len(ours), bool), (ours, theirs)), shape=(theirs.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][ours], np.int64)


def _codes(values: ArrayLike) -> NDArray[Any]:
    return np.unique(np.asarray(values), return_inverse=True)[1].ravel()


def _shuffled_groups(classes: Rows, groups: ArrayLike, seed: int) -> tuple[Rows, Rows, Rows]:
    """Each row's group, the number of images of each class in each group, and their shuffle."""
    members = _codes(groups)
    if len(members) != len(classes):
        raise DataError(f"there are {len(classes)} images but {len(members)} group entries")
    table = np.zeros((members.max() + 1, classes.max() + 1), int)
    np.add.at(table, (members, classes), 1)
    return members, table, np.random.default_rng(seed).permutation(len(table))
