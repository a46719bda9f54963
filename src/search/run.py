"""A search from start to finish."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress

import torch

from ..compiler.spec_files import Spec, as_graph
from ..data.dataset import Dataset
from ..data.load import Data
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import HeadSpec, Votes, head_named
from ..models import fitting
from ..models.pages import USUAL_VOTES, MostVotes
from ..models.reading import data_for
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..models.workers import Workers, workers
from ..runtime.precision import single_precision
from .conclude import conclude
from .folder import Identity, RunFolder
from .limits import Limits, OutOfTime
from .objectives.base import Objective
from .objectives.features import FeatureObjective
from .objectives.page import PageObjective
from .propose.candidates import Candidate
from .propose.forms import FORMS
from .propose.textures import tints_of
from .propose.vocabulary import given_vocabulary, scales_for, spelled_out, usual_words
from .result import SearchResult
from .settings import MOVES, Settings
from .state import State
from .steps import Stepper

_COPIES = 6
"""Of the feature matrix, at the peak: the matrix, its fitted rows, and a judge's working set."""
_STEPPING = 0.8
"""The share of the time limit that goes to steps. The rest is for finishing and testing."""

EMPTY_PAGE = Graph(layers=(), head=Votes())


def search_spec(
    base: Spec | None,
    data: Data,
    *,
    out: str | os.PathLike[str] | None = None,
    vocabulary: Iterable[Candidate | str] | None = None,
    budget: int = 12,
    dimensions: int | None = None,
    order: int = 3,
    radius: int = 2,
    words: str | Iterable[str] = (),
    and_form: str = "min",
    unless: bool = True,
    k: float = 2.0,
    or_: bool = True,
    kinds: bool = True,
    moves: str | Iterable[str] = MOVES,
    forms: str | Iterable[str] | None = None,
    ignore: str | Iterable[str] = (),
    sentences_only: bool = False,
    cell: int | None = None,
    normalise: str = "none",
    candidates: int = 600,
    passes: int = 1,
    price: float | None = None,
    votes: MostVotes = USUAL_VOTES,
    grid: int | None = None,
    head: str | None = None,
    metric: str = "accuracy",
    class_weight: fitting.ClassWeight = None,
    folds: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    minutes: float | None = None,
    memory: float | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Add to ``base`` the sentences that earn their places, and drop those that do not.

    With a ``base`` of None it starts from nothing, and unless ``head`` is given writes a page.
    ``out`` is the run folder, from which the same call resumes; without it nothing is kept.
    With a ``vocabulary`` (candidates, or sentences as text), the search chooses among those
    alone. ``minutes`` and ``memory`` (GB) are limits. The rest are ``sightword search``'s options.

    >>> result = search_spec("layer edges grid=2\\nedge all", "digits", head="ridge",
    ...                      budget=1, candidates=40, passes=0)
    >>> len(result.sentences), result.gained
    (1, True)
    """
    chosen = Settings.checked(**{k: v for k, v in locals().items() if k in Settings.model_fields})
    limits = Limits(minutes, memory)
    fitting.check_device(device)
    graph = EMPTY_PAGE if base is None else as_graph(base)
    graph.check_names_pictures("a search")
    config = graph.head if head in (None, graph.head.kind) else head_named(head)
    if forms is None and config.kind == "votes":
        chosen = changed(chosen, forms=FORMS)
    if sentences_only:
        chosen = changed(chosen, moves=[move for move in chosen.moves if move != "base"])
    return run_search(
        graph,
        config,
        data_for(graph, data),
        chosen,
        out=out,
        vocabulary=vocabulary,
        limits=limits,
        device=device,
        scheduler=scheduler,
        progress=progress,
    )[0]


@single_precision()
def run_search(
    base: Graph,
    head: HeadSpec,
    data: Dataset,
    settings: Settings,
    *,
    out: str | os.PathLike[str] | None,
    limits: Limits,
    vocabulary: Iterable[Candidate | str] | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> tuple[SearchResult, dict[str, str]]:
    """The result, and the text of each of its spec files."""
    tints, size = tints_of(data.preprocessing), data.preprocessing.shape[1:]
    words = spelled_out(settings.words, tints)
    if not words and "votes" in (head.kind, base.head.kind):  # A page, or nothing, lists no words.
        words = usual_words(scales_for(size), tints)
    settings = changed(settings, words=words, metric=metric_name(settings.metric))
    fitting.class_weights(settings.class_weight, data.train.targets, data.classes)
    given, known = (None, None) if vocabulary is None else given_vocabulary(base, vocabulary)
    kind = PageObjective if head.kind == "votes" else FeatureObjective
    objective = kind(base, head, data, settings, given, device)
    fitting.checked_graph(objective.base, None, size)
    objective.proposer(objective.first.frame)  # Refuses bad words before a folder is made.
    limits.check_room(len(data.train), objective.base.dimensions + objective.most_added, _COPIES)
    identity = Identity(
        settings=settings,
        base=objective.base,
        data=data.name,
        images=len(data.train),
        train_fingerprint=data.train.fingerprint(),
        test_fingerprint=data.test.fingerprint(),
        vocabulary=known,
    )
    return pursue(objective, identity, out, limits, scheduler, progress or (lambda *_: None))


@single_precision()
def pursue(
    objective: Objective,
    identity: Identity,
    out: str | os.PathLike[str] | None,
    limits: Limits,
    scheduler: str | None,
    report: Progress,
) -> tuple[SearchResult, dict[str, str]]:
    """The loop itself, for any kind of model."""
    settings, images = objective.settings, objective.held_out.images
    with ExitStack() as stack, torch.no_grad():
        path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        folder = stack.enter_context(RunFolder.opened(path, identity))
        state = folder.resume() or objective.first

        def tick() -> None:
            limits.check_memory()
            if state.step and limits.passed(_STEPPING):
                raise OutOfTime
            stage = f"searching, {len(state.chosen)} of {settings.budget} sentences"
            if state.milestones:
                stage += f", validation {state.milestones[-1].score:.2%}"
            report(stage, state.step, state.step + state.steps_left(settings))

        if state.steps_left(settings):
            with workers(scheduler, images) as pool, suppress(OutOfTime):
                stepper = Stepper(objective, pool, tick)
                while state.steps_left(settings):
                    tick()
                    state, rows = stepper.step(state)
                    folder.record(state, rows)
        stopped = bool(state.steps_left(settings))
        state, screened = _with_a_first_sentence(objective, state, folder.candidates)
        result, specs = conclude(objective, state, screened, stopped, limits, report)
        folder.finish(result, specs)
        return result, specs


def _with_a_first_sentence(objective: Objective, state: State, screened: int) -> tuple[State, int]:
    """If time ran out with nothing to show, one quick step is made. It is not recorded."""
    if state.frame.graph(state.detectors).dimensions or not state.additions_left(
        objective.settings
    ):
        return state, screened
    stepper = Stepper(objective, Workers(objective.held_out.images), lambda: None)
    state, rows = stepper.step(state, hurried=True)
    return state, screened + len(rows)
