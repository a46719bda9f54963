"""The end of a search: choose the winner on training images, and only then test it."""

from collections.abc import Iterator
from random import Random

from ..graph import rewrite
from ..graph.graph import Graph
from ..graph.layers import Detector
from ..models.scoring.compare import Progress
from .limits import Limits
from .objectives.base import Objective
from .propose.proposals import Proposals
from .result import Point, SearchResult
from .state import State


def random_twin(proposer: Proposals, detectors: list[Detector], random: Random) -> list[Detector]:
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
    settings, held_out = objective.settings, objective.held_out
    specs, complete = objective.front(state, limits, report)
    held_out.release()
    best = objective.pick(specs)
    detectors, frame = best.milestone.detectors, best.milestone.frame or state.frame
    rivals = {"base": objective.base}
    if state.tuned and detectors:
        rivals["tuned base"] = state.frame.below
    # A base that was dropped whole has no words left to draw from.
    lender = frame if frame.below.layers else state.frame
    proposer, bare = objective.proposer(lender), [rewrite.repooled(d, ramp=None) for d in detectors]

    def twins() -> Iterator[Graph]:
        nonlocal complete
        for number in range(objective.random_vocabularies if best.graph.dimensions and bare else 0):
            if limits.passed():
                complete = False
                return
            yield lender.graph(random_twin(proposer, bare, Random(f"{settings.seed} r{number}")))

    outcome = objective.tested(best.graph, rivals, twins(), report)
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
        **outcome._asdict(),
        front=tuple(points),
    )
    return result, texts
