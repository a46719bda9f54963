"""The end of a search: choose the winner on training images, and only then test it."""

from random import Random
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..graph.describe.line import detector_line
from ..graph.describe.whole_spec import spec_lines
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.layers import Detector
from ..models.scoring.compare import Progress, score_specs
from ..models.scoring.metrics import measure, paired_interval
from .evaluate.held_out import HeldOut
from .frame import Frame
from .propose.moves import Proposer
from .result import Control, Point, SearchResult
from .settings import Settings
from .state import Milestone, State

RANDOM_VOCABULARIES = 5
_EVIDENCE = 1.5
"""Standard errors by which added sentences must have helped, so that luck adds none."""
_RESCORED = 3
_AS_SCORED = "split", "images", "interval", "recall", "support", "majority", "majority_class"


def winner(state: State, held_out: HeldOut, settings: Settings) -> Milestone:
    """The best milestone. With several seeds, the leaders are scored again under all of them."""
    first, *later = state.milestones
    credible = [m for m in later if m.evidence is None or m.evidence > _EVIDENCE]
    ranked = sorted([first, *credible], key=lambda m: (-m.score, len(m.chosen)))
    if settings.seeds == 1:
        return ranked[0]
    rescored = []
    for milestone in dict.fromkeys([*ranked[:_RESCORED], *credible[-1:]]):
        predictions = held_out.predictions(state.frame.graph(milestone.detectors), settings.seeds)
        rescored.append(changed(milestone, score=held_out.score(predictions)))
    return max(rescored, key=lambda m: (m.score, -len(m.chosen)))


def front(state: State) -> list[Milestone]:
    """The milestones that no smaller one matches, smallest first."""
    points: list[Milestone] = []
    size = {m: sum(d.pooling.dimensions for d in m.detectors) for m in state.milestones}
    for milestone in sorted(state.milestones, key=lambda m: (size[m], -m.score)):
        if not points or milestone.score > points[-1].score:
            points.append(milestone)
    return points


def random_twin(proposer: Proposer, detectors: list[Detector], random: Random) -> list[Detector]:
    """As many random sentences, each with the pooling of one of these."""
    twins: list[Detector] = []
    for detector in detectors:
        draws = (proposer.random_like(random, detector) for _ in range(1000))
        twins += [twin for twin in [next((d for d in draws if d not in twins), None)] if twin]
    return twins


def spec_text(frame: Frame, milestone: Milestone, held_out: HeldOut, metric: str) -> str:
    graph = frame.graph(milestone.detectors)
    found = [sentence for sentence in graph.sentences if sentence.layer.name == frame.name]
    comments = {
        sentence.name: f"gain {100 * chosen.gain:.1f}%"
        for sentence, chosen in zip(found, milestone.chosen, strict=True)
        if chosen.gain is not None
    }
    held = f"{held_out.folds}-fold cross-validated" if held_out.folds else "Validation"
    header = f"# Written by sightword search. {held} {metric}: {100 * milestone.score:.2f}%.\n"
    if comments:
        header += "# A gain is the share of the held-out loss that a sentence removed.\n"
    lines = spec_lines(graph.sentences, graph.definitions, graph.head, comments)
    return header + "".join(f"{line}\n" for line, _ in lines)


def conclude(
    base: Graph,
    data: Dataset,
    state: State,
    held_out: HeldOut,
    proposer: Proposer,
    settings: Settings,
    candidates: int,
    progress: Progress | None,
) -> tuple[SearchResult, dict[str, str]]:
    """The result, and the text of each spec file."""
    best, frame = winner(state, held_out, settings), state.frame
    detectors = best.detectors
    graph = frame.graph(detectors)
    specs = {"best.sight": spec_text(frame, best, held_out, settings.metric)}
    points = []
    for milestone in front(state):
        count, own = len(milestone.chosen), frame.graph(milestone.detectors)
        file = f"front/{count:02}-sentences-{own.dimensions}-dimensions.sight"
        specs[file] = spec_text(frame, milestone, held_out, settings.metric)
        points.append(
            Point(
                sentences=count,
                dimensions=own.dimensions,
                score=milestone.score,
                file=file,
                graph=own,
            )
        )
    held_out.release()

    options: dict[str, Any] = settings.model_dump(include={"metric", "class_weight"})
    options |= {"device": held_out.images.device, "progress": progress}
    if not len(data.test):
        options |= {"folds": held_out.folds} if held_out.folds else {"split": "validation"}
    rivals = {"winner": graph, "base": base}
    if state.tuned and detectors:
        rivals["tuned base"] = frame.below
    ours, *others = score_specs(rivals, data, seeds=settings.seeds, **options)
    answers = {other.spec: other.predictions for other in others}
    if detectors:
        twins = {
            f"random {n + 1}": frame.graph(
                random_twin(proposer, detectors, Random(f"{settings.seed} r{n}"))
            )
            for n in range(RANDOM_VOCABULARIES)
        }
        scores = score_specs(twins, data, **options)
        answers["random sentences"] = np.concatenate([score.predictions for score in scores])
    controls = []
    for name, predictions in answers.items():
        count = len(data.classes)
        value = measure(settings.metric, ours.labels, predictions, count)
        groups = data.test.groups if len(data.test) else None
        low, high = paired_interval(
            settings.metric, ours.labels, ours.predictions, predictions, count, groups=groups
        )
        controls.append(
            Control(name=name, score=value, difference=ours.value - value, low=low, high=high)
        )
    result = SearchResult(
        graph=graph,
        base=base,
        settings=settings.model_dump(mode="json"),
        complete=not state.steps_left(settings),
        candidates=candidates,
        sentences=tuple(map(detector_line, detectors)),
        tuned=state.tuned,
        validation=best.score,
        folds=held_out.folds,
        score=ours.value,
        **{key: getattr(ours, key) for key in _AS_SCORED},
        controls=tuple(controls),
        front=tuple(points),
    )
    return result, specs
