"""What the validations and the judges of pages that find have in common."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ...data.splits import Rows
from ...errors import DataError
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...models.finding.learner import Learner
from ...models.finding.measuring import Measurer
from .held_out import Validation
from .judge import BulkEstimate, Judge, Sample, Tried
from .votes import ALIKE


class FindingValidation(Validation):
    images: Measurer

    def __init__(self, learner: Learner, seed: int) -> None:
        self.images, self.seed = learner.measurer, seed
        parts = (
            (self.images.rows_of(some), self.images.rows_of(held)) for some, held in learner.parts
        )
        self.rows = [(some, held) for some, held in parts if len(some) and len(held)]
        if not self.rows:
            raise DataError(
                "a build needs marks in two or more training pictures, so that one can be held out"
                " to choose by; cut a large picture into several, or write a page and `fit` it"
            )
        self.folds = len(self.rows) if len(self.rows) > 1 else None

    def features(self, graph: Graph) -> Tensor:
        return self.images.features(graph)

    def release(self) -> None:
        """The columns are still needed, for the controls."""

    def sample(
        self, features: Tensor, labels: Tensor, weights: Tensor, rows: Rows, fitted: int
    ) -> Sample:
        """The held-out rows of one picture are one group."""
        groups = np.unique(self.images.owners[rows[fitted:]], return_inverse=True)[1]
        return Sample(features, labels, weights, fitted, rows, None, torch.from_numpy(groups))


class FindingJudge(Judge):
    """Every candidate's columns are kept, so all are screened on all the rows."""

    fewest_rows = 10**9

    @property
    @abstractmethod
    def estimate(self) -> BulkEstimate: ...

    def bulk(self, rows: int) -> BulkEstimate:
        return self.estimate

    def tried(self, detector: Detector, losses: Tensor) -> Tried:
        """``losses`` are each row's with the detector added."""
        falls = self.losses - losses
        return Tried(detector, float(falls[: self.sample.fitted].mean()), self.sample.held(falls))

    @staticmethod
    def repeats(column: Tensor, present: Tensor) -> bool:
        """Whether it says nearly what a present sentence does, or its opposite."""
        both = torch.cat([column[:, None], present], dim=1)
        standard = normalize(both - both.mean(dim=0), dim=0)
        return bool(((standard[:, 0] @ standard[:, 1:]).abs() > ALIKE).any())
