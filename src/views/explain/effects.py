"""How much of one class's lead over another is owed to each group of features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...runtime.heads import Head, LinearHead

Floats = NDArray[np.float64]

_VALUES_AT_ONCE = 1 << 22


class Effects:
    """The effect of some features is the lead that is lost when they take their usual values.

    That needs nothing of a head but its scores. Under a linear head the effects are products of
    weight and value, and so add up.
    """

    def __init__(self, head: Head, features: NDArray[np.float32], winner: int, rival: int) -> None:
        self.head, self.winner, self.rival = head, winner, rival
        self.features = features.astype(np.float64)
        mean = getattr(head, "mean", None)
        self.usual: Floats = np.zeros(len(features)) if mean is None else mean.double().numpy()
        self.additive = isinstance(head, LinearHead)
        self.lead, self.baseline = self._leads(np.stack([self.features, self.usual])).tolist()

    def of(self, groups: Sequence[Sequence[int]]) -> Floats:
        if isinstance(self.head, LinearHead):
            weights = self.head.weights.double().numpy()
            each = (weights[self.winner] - weights[self.rival]) * (self.features - self.usual)
            return np.array([each[list(group)].sum() for group in groups])
        step, leads = max(1, _VALUES_AT_ONCE // len(self.features)), []
        for start in range(0, len(groups), step):
            batch = groups[start : start + step]
            rows = np.tile(self.features, (len(batch), 1))
            for row, group in zip(rows, batch, strict=True):
                row[list(group)] = self.usual[list(group)]
            leads.append(self._leads(rows))
        return np.asarray(self.lead - np.concatenate(leads))

    def _leads(self, rows: Floats) -> Floats:
        scores = self.head.scores(rows)
        return scores[:, self.winner] - scores[:, self.rival]
