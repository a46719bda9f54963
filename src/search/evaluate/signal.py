"""Whether any of many values tells the classes apart by more than the luckiest would by chance."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

_SHUFFLES = 299
_AS_LUCKY = 2
"""At most so many shuffles may do as well as the true labels, which makes the test's level 1%."""


def has_signal(values: NDArray[np.float32], labels: NDArray[np.int64]) -> bool:
    """A permutation test of the largest Kruskal–Wallis statistic among the columns.

    A column's statistic is Σ (a class's sum of centred ranks)² / (its size), over the classes.
    """
    ranks = (rankdata(values, axis=0) - (len(labels) + 1) / 2).astype(np.float32)
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    members /= np.sqrt(members.sum(axis=1, keepdims=True))

    def largest(order: NDArray[np.int64]) -> float:
        return float(np.square(members[:, order] @ ranks).sum(axis=0).max())

    found, random, as_lucky = largest(np.arange(len(labels))), np.random.default_rng(0), 0
    for _ in range(_SHUFFLES):
        as_lucky += largest(random.permutation(len(labels))) >= found * (1 - 1e-5)
        if as_lucky > _AS_LUCKY:
            return False
    return True
