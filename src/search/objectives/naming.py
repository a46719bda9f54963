"""What the searches for models that name whole pictures share: how the winner is tested."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np

from ...data.dataset import Dataset
from ...graph.graph import Graph
from ...models.scoring.compare import Progress
from ...models.scoring.metrics import measure, paired_interval
from ...models.scoring.result import Score
from ..propose.candidates import Vocabulary
from ..result import RANDOM, Control
from .base import Objective, Outcome


class NamingObjective(Objective):
    data: Dataset
    given: Vocabulary | None
    most_added: int
    """The dimensions that the search may add."""

    @abstractmethod
    def scores(self, graphs: dict[str, Graph], seeds: int, report: Progress) -> list[Score]: ...

    def tested(
        self, winner: Graph, rivals: dict[str, Graph], random: Iterable[Graph], report: Progress
    ) -> Outcome:
        data, metric, count = self.data, self.settings.metric, len(self.data.classes)
        ours, *others = self.scores({"winner": winner, **rivals}, self.settings.seeds, report)
        answers = {other.spec: other.predictions for other in others}
        drawn = [self.scores({f"random {n}": g}, 1, report)[0] for n, g in enumerate(random, 1)]
        if drawn:
            answers[RANDOM] = np.concatenate([score.predictions for score in drawn])
        controls, groups = [], data.test.together if len(data.test) else None
        for name, predictions in answers.items():
            value = measure(metric, ours.labels, predictions, count)
            low, high = paired_interval(
                metric, ours.labels, ours.predictions, predictions, count, groups=groups
            )
            controls.append(
                Control(name=name, score=value, difference=ours.value - value, low=low, high=high)
            )
        scored = {key: getattr(ours, key) for key in {*Outcome._fields} - {"score", "controls"}}
        return Outcome(score=ours.value, controls=(*controls,), **scored)
