"""How much of one class's lead over another is owed to each group of features."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ...runtime.heads import Head, LinearHead

Floats = NDArray[np.float64]

_VALUES_AT_ONCE = 1 << 22


class Effects:
    """The effect of some features is the lead that is lost when they take their usual values.

    That needs nothing of a head but its scores. Under a linear head the effects are products of
    weight and value, and so add up.
    """

    def __init__(
        self,
        head: Head,
        features: NDArray[np.float32],
        winner: int,
        rival: int,
        usual: Floats | None = None,
    ) -> None:
        """By default the usual values are the training means, and on a page 0."""
        self.head, self.winner, self.rival = head, winner, rival
        self.features = features.astype(np.float64)
        mean = getattr(head, "mean", None)
        if usual is None:
            usual = np.zeros(len(features)) if mean is None else mean.double().numpy()
        self.usual: Floats = usual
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

    def of_rises(self) -> Floats:
        """What each feature adds by being above its usual value; by the slope, if there is one."""
        point = torch.from_numpy(self.features)[None].requires_grad_()
        rises = (self.features - self.usual).clip(min=0)
        with torch.enable_grad():
            scores = self.head(point)[0]
            lead = scores[self.winner] - scores[self.rival]
        if not lead.requires_grad:
            each = self.of([[index] for index in range(len(rises))])
            return np.where(rises > 0, each.clip(min=0), 0)
        return np.asarray(torch.autograd.grad(lead, point)[0][0].numpy().clip(min=0) * rises)

    def _leads(self, rows: Floats) -> Floats:
        scores = self.head.scores(rows)
        return scores[:, self.winner] - scores[:, self.rival]
