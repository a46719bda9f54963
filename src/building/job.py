"""What every stage of a build works from, once the pictures are read and the design is chosen."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..data.splits import Rows
from ..models.model import Model, answers_of
from ..models.scoring.compare import Progress
from ..models.scoring.result import Score, Truth
from ..search.limits import Limits
from ..search.settings import Settings
from .design import Design

CHOOSING, SEARCHING = 0.35, 0.7
"""The shares of a time limit by which the design, and the page of a whole build, must be done."""


@dataclass(frozen=True)
class Job:
    data: Dataset
    steering: Rows
    """The training images that may steer choices."""
    design: Design
    settings: Settings
    limits: Limits
    device: str
    progress: Progress

    @property
    def aside(self) -> Rows:
        """The other training images, which set a recall's threshold."""
        return np.setdiff1d(np.arange(len(self.data.train)), self.steering)

    def stage(self, name: str) -> "Job":
        """The same job, whose progress is told under this name."""
        return replace(self, progress=named(self.progress, name))

    def tested(self, name: str, model: Model) -> Score:
        with warnings.catch_warnings(action="ignore"):  # An empty page says so itself.
            answers = answers_of(model, self.data.test, self.data.classes, self.device)
        return Truth.of(self.data, self.settings.metric).judge(name, model.graph, answers[None])


def chosen_note(design: object, in_time: bool) -> str:
    how = "chosen on training images" if in_time else "chosen in haste, for want of time"
    return f"{how}: {design}"


def named(progress: Progress, stage: str) -> Progress:
    return lambda text, done, total: progress(f"{stage}: {text}", done, total)
