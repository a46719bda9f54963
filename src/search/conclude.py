"""The end of a search: choose the winner on training images, and only then test it."""

from random import Random

import numpy as np

from ..graph import rewrite
from ..graph.layers import Detector
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import measure, paired_interval
from .limits import Limits
from .objectives.base import Objective
from .propose.moves import Proposer
from .result import RANDOM, Control, Point, SearchResult
from .state import State

RANDOM_VOCABULARIES = 5
_AS_SCORED = "split", "images", "interval", "recall", "support", "majority", "majority_class"


def random_twin(proposer: Proposer, detectors: list[Detector], random: Random) -> list[Detector]:
    """As many random sentences, each with the pooling of one of these."""
    twins: list[Detector] = []
    for detector in detectors:
        draws = (proposer.allowed(proposer.random_like(random, detector)) for _ in range(1000))
        twins += [twin for twin in [next((d for d in draws if d not in twins), None)] if twin]
    return twins


def conclude(
    objective: Objective,
    state: State,
    screened: int,
    stopped: bool,
    limits: Limits,
    report: Progress,
) -> tuple[SearchResult, dict[str, str]]:
    """The result, and the text of each spec file. Past the time limit it does only what it must.

    ``stopped`` says that the limit left steps undone.
    """
    data, settings, held_out = objective.data, objective.settings, objective.held_out
    specs, complete = objective.front(state, limits, report)
    held_out.release()
    best = objective.pick(specs)
    detectors, frame = best.milestone.detectors, best.milestone.frame or state.frame
    rivals = {"winner": best.graph, "base": objective.base}
    if state.tuned and detectors:
        rivals["tuned base"] = state.frame.below
    ours, *others = objective.scores(rivals, settings.seeds, report)
    answers = {other.spec: other.predictions for other in others}
    # A base that was dropped whole has no words left to draw from.
    lender = frame if frame.below.layers else state.frame
    proposer, bare = objective.proposer(lender), [rewrite.repooled(d, ramp=None) for d in detectors]
    drawn = []
    for number in range(RANDOM_VOCABULARIES if best.graph.dimensions and detectors else 0):
        if limits.passed():
            complete = False
            break
        twin = lender.graph(random_twin(proposer, bare, Random(f"{settings.seed} r{number}")))
        drawn += objective.scores({f"random {number + 1}": twin}, 1, report)
    if drawn:
        answers[RANDOM] = np.concatenate([score.predictions for score in drawn])

    complete = complete and not stopped
    texts, points = {"best.sight": objective.text(best, frame, complete)}, []
    for spec in specs:
        count, terms = len(objective.searched(spec, frame)), spec.graph.terms
        file = f"front/{count:02}-sentences-{spec.graph.dimensions}-dimensions.sight"
        file = file.replace(".sight", f"-{terms}-terms.sight") if file in texts else file
        texts[file] = objective.text(spec, frame, complete)
        sizes = {"sentences": count, "terms": terms, "dimensions": spec.graph.dimensions}
        points.append(
            Point(**sizes, score=spec.score, picked=spec is best, file=file, graph=spec.graph)
        )
    controls = []
    for name, predictions in answers.items():
        count = len(data.classes)
        value = measure(settings.metric, ours.labels, predictions, count)
        groups = data.test.together if len(data.test) else None
        low, high = paired_interval(
            settings.metric, ours.labels, ours.predictions, predictions, count, groups=groups
        )
        controls.append(
            Control(name=name, score=value, difference=ours.value - value, low=low, high=high)
        )
    left = {(sentence.layer.name, sentence.detector) for sentence in frame.below.sentences}
    result = SearchResult(
        graph=best.graph,
        base=objective.base,
        settings=settings.model_dump(mode="json"),
        complete=complete,
        candidates=screened,
        sentences=objective.searched(best, frame),
        tuned=state.tuned,
        dropped=tuple(
            s.name
            for s in state.frame.below.sentences
            if s.columns and (s.layer.name, s.detector) not in left
        ),
        validation=best.score,
        folds=held_out.folds,
        score=ours.value,
        **{key: getattr(ours, key) for key in _AS_SCORED},
        controls=tuple(controls),
        front=tuple(points),
    )
    return result, texts
