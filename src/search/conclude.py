"""The end of a search: choose the winner on training images, and only then test it."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import numpy as np

from ..data.dataset import Dataset
from ..graph import rewrite
from ..graph.describe.line import detector_line
from ..graph.describe.whole_spec import spec_lines
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import unvoted
from ..graph.layers import Detector
from ..models.model import Model
from ..models.pages import most_votes
from ..models.scoring.compare import Options, Progress, score_named
from ..models.scoring.metrics import measure, paired_interval
from .evaluate.held_out import HeldOut
from .frame import Frame
from .front import Finished, front, pick
from .propose.moves import Proposer
from .result import Control, Point, SearchResult
from .settings import Settings
from .state import State

RANDOM_VOCABULARIES = 5
_HOW_TO_READ = """\
# A sentence is 0 up to its `from` and 1 from its `to`. Each class multiplies
# its sentences by their votes and adds them up, and the most points win.
"""
_EMPTY = """\
# This page is empty: no sentence told the classes apart better than chance.
# It always answers with the class that starts with the most points.
"""
_AS_SCORED = "split", "images", "interval", "recall", "support", "majority", "majority_class"


def random_twin(proposer: Proposer, detectors: list[Detector], random: Random) -> list[Detector]:
    """As many random sentences, each with the pooling of one of these."""
    twins: list[Detector] = []
    for detector in detectors:
        draws = (proposer.random_like(random, detector) for _ in range(1000))
        twins += [twin for twin in [next((d for d in draws if d not in twins), None)] if twin]
    return twins


def spec_text(spec: Finished, frame: Frame, held_out: HeldOut, metric: str) -> str:
    held = f"{held_out.folds}-fold cross-validated" if held_out.folds else "Validation"
    header = f"# Written by sightword search. {held} {metric}: {100 * spec.score:.2f}%.\n"
    comments = {}
    if frame.is_page:
        header += _HOW_TO_READ if spec.graph.dimensions else _EMPTY
    elif spec.milestone.chosen:
        found = [sentence for sentence in spec.graph.sentences if sentence.layer.name == frame.name]
        pairs = zip(found, spec.milestone.chosen, strict=True)
        comments = {s.name: f"gain {100 * c.gain:.1f}%" for s, c in pairs if c.gain is not None}
        header += "# A gain is the share of the held-out loss that a sentence removed.\n" * bool(
            comments
        )
    return header + "".join(f"{line}\n" for line, _ in spec_lines(spec.graph, comments))


def conclude(
    base: Graph,
    data: Dataset,
    state: State,
    held_out: HeldOut,
    proposer_for: Callable[[Frame], Proposer],
    settings: Settings,
    candidates: int,
    progress: Progress | None,
) -> tuple[SearchResult, dict[str, str]]:
    """The result, and the text of each spec file."""
    specs = front(state, held_out, settings, data, progress or (lambda *_: None))
    best = pick(specs, settings, held_out)
    graph, detectors, frame = (
        best.graph,
        best.milestone.detectors,
        best.milestone.frame or state.frame,
    )
    texts, points = {"best.sight": spec_text(best, frame, held_out, settings.metric)}, []
    for spec in specs:
        count = sum(s.layer.name == frame.name for s in spec.graph.sentences)
        file = f"front/{count:02}-sentences-{spec.graph.dimensions}-dimensions.sight"
        file = file.replace(".sight", f"-{spec.graph.terms}-terms.sight") if file in texts else file
        texts[file] = spec_text(spec, frame, held_out, settings.metric)
        sizes = {"sentences": count, "terms": spec.graph.terms, "dimensions": spec.graph.dimensions}
        points.append(
            Point(**sizes, score=spec.score, picked=spec is best, file=file, graph=spec.graph)
        )
    held_out.release()

    split, folds = (None, None) if len(data.test) else ("validation", held_out.folds)
    options = Options(
        settings.seeds,
        None,
        split,
        folds,
        settings.metric,
        settings.class_weight,
        held_out.images.device,
        None,
        most_votes(settings.votes),
    )
    # With no test images, votes that were fitted on all the others would flatter themselves.
    rivals = {
        "winner": graph if len(data.test) else changed(graph, head=unvoted(graph.head)),
        "base": base,
    }
    if state.tuned and detectors:
        rivals["tuned base"] = state.frame.below
    ours, *others = score_named([*rivals.items()], lambda *_, **__: data, options, progress)
    answers = {other.spec: other.predictions for other in others}
    if detectors:
        proposer, bare = proposer_for(frame), [rewrite.repooled(d, ramp=None) for d in detectors]
        twins: list[tuple[str, Graph | Model]] = [
            (
                f"random {n + 1}",
                frame.graph(random_twin(proposer, bare, Random(f"{settings.seed} r{n}"))),
            )
            for n in range(RANDOM_VOCABULARIES)
        ]
        scores = score_named(twins, lambda *_, **__: data, replace(options, seeds=1), progress)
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
    left = {(sentence.layer.name, sentence.detector) for sentence in frame.below.sentences}
    result = SearchResult(
        graph=graph,
        base=base,
        settings=settings.model_dump(mode="json"),
        complete=not state.steps_left(settings),
        candidates=candidates,
        sentences=tuple(s.text for s in graph.sentences if s.layer.name == frame.name)
        if frame.is_page
        else tuple(map(detector_line, detectors)),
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
