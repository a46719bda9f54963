"""A search for sentences of many numbers, under any head but votes."""

import warnings
from functools import cached_property

from ...data.changes import Varied
from ...data.dataset import Dataset
from ...errors import SightwordError
from ...graph.describe.line import detector_line
from ...graph.describe.whole_spec import spec_lines
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import HeadSpec
from ...models.comments import STOPPED_EARLY, comment, searched
from ...models.scoring.compare import Options, Progress, score_named
from ...models.scoring.result import Score
from ..evaluate.held_out import HeldOut
from ..frame import Frame
from ..limits import Limits
from ..propose.base_changes import tune
from ..propose.candidates import Vocabulary
from ..propose.moves import Proposer
from ..settings import Settings
from ..state import State
from .base import Finished, Schedule, credible, unmatched
from .naming import NamingObjective

_DISCOUNT = 0.25
"""Accuracy comes first here. Terms paid their price in each step, and now only break near-ties."""
_RESCORED = 3


class FeatureObjective(NamingObjective):
    schedule = Schedule(pixels=1, skipped_by_best=2, skipped_by_early=1)

    def __init__(
        self,
        base: Graph,
        head: HeadSpec,
        data: Dataset,
        settings: Settings,
        given: Vocabulary | None,
        device: str,
    ) -> None:
        if settings.ignore:
            raise SightwordError("--ignore holds only for a page that starts from nothing")
        self.base = base.with_head(head) if base.dimensions else base
        self.data, self.settings, self.given, self._device = data, settings, given, device
        self.most_added = settings.most_dimensions
        if base.layers and "add" not in settings.moves:
            *below, top = base.layers
            if top.hidden or all(layer.hidden for layer in below):
                raise SightwordError(
                    "without the move `add`, a search revises the base's top layer, "
                    "which needs a layer below it; neither may be hidden"
                )
            self.first = State.starting(*Frame.revising(self.base))
        else:
            frame = Frame.above(self.base, "found", settings, data.preprocessing.shape[1:], head)
            self.first = State.starting(frame, ())

    @cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(self.data, Varied.unchanged(self.data.train), self.settings, self._device)

    def proposer(self, frame: Frame) -> Proposer:
        size = self.data.preprocessing.shape[1:]
        return Proposer(frame.below, self.settings, size, frame.cell, self.given)

    def tuned(self, state: State) -> tuple[Graph, tuple[str, ...]]:
        tuned, names = tune(state.frame.graph(state.detectors), self.held_out)
        layers = tuned.layers[: len(state.frame.below.layers)]
        return changed(tuned, layers=layers), names

    def cost(self, spec: Finished) -> float:
        price = _DISCOUNT * self.settings.term_price
        return (1.001 - spec.score) * (1 + price) ** spec.graph.terms

    def front(self, state: State, limits: Limits, report: Progress) -> tuple[list[Finished], bool]:
        specs, seeds = self.tidied(credible(state.milestones), state.frame), self.settings.seeds
        if seeds == 1 or limits.passed():
            return specs, seeds == 1
        leaders, held_out = {*specs[-_RESCORED:], self.pick(specs)}, self.held_out
        scores = {s: held_out.score(held_out.predictions(s.graph, seeds)) for s in leaders}
        return unmatched([s._replace(score=scores.get(s, s.score)) for s in specs]), True

    def searched(self, spec: Finished, frame: Frame) -> tuple[str, ...]:
        return tuple(map(detector_line, spec.milestone.detectors))

    def text(self, spec: Finished, frame: Frame, complete: bool) -> str:
        found = [s for s in spec.graph.sentences if s.layer.name == frame.name]
        pairs = zip(found, spec.milestone.chosen, strict=False)
        gains = {s.name: f"gain {100 * c.gain:.1f}%" for s, c in pairs if c.gain is not None}
        opening = comment(
            *searched(self.settings.metric, spec.score),
            "" if complete else STOPPED_EARLY,
            "A gain is the share of the held-out loss that a sentence removed." if gains else "",
        )
        return opening + "".join(f"{line}\n" for line, _ in spec_lines(spec.graph, gains))

    def scores(self, graphs: dict[str, Graph], seeds: int, report: Progress) -> list[Score]:
        tested, settings = bool(len(self.data.test)), self.settings
        options = Options(
            seeds=seeds,
            split=None if tested else "validation",
            folds=None if tested else self.held_out.folds,
            metric=settings.metric,
            class_weight=settings.class_weight,
            device=self._device,
        )
        with warnings.catch_warnings(action="ignore"):  # An empty base is a control, and no fault.
            return score_named([*graphs.items()], lambda *_, **__: self.data, options, report)
