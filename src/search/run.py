"""A search from start to finish."""

import math
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache, partial

import torch

from ..compiler.spec_files import Spec, as_graph
from ..data.dataset import Dataset
from ..data.load import Data, as_dataset
from ..errors import SightwordError
from ..graph import rewrite
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import HeadSpec, Votes, head_named
from ..graph.pooling import Pooling
from ..graph.settings import default_grid
from ..memory import limit as memory_limit
from ..memory import used as memory_used
from ..models import fitting
from ..models.pages import USUAL_VOTES, MostVotes, check_fittable
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..models.workers import workers
from ..runtime.precision import single_precision
from .conclude import conclude
from .evaluate.held_out import HeldOut
from .folder import Identity, RunFolder
from .frame import Frame
from .propose.candidates import Candidate
from .propose.forms import FORMS
from .propose.moves import Proposer
from .propose.page_moves import PageProposer
from .propose.vocabulary import given_vocabulary, spelled_out, usual_words
from .result import SearchResult
from .settings import MOVES, Settings
from .state import State
from .steps import Stepper

_COPIES = 6
"""Of the feature matrix, at the peak: the matrix, its fitted rows, and a judge's working set."""


@single_precision()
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
    started = time.monotonic()
    for name, limit in (("minutes", minutes), ("memory", memory)):
        if limit is not None and not limit > 0:
            raise SightwordError(f"`{name}` must be above 0, not {limit}")
    fitting.check_device(device)
    graph, own_head = _start(base, head)
    dataset = as_dataset(data, **fitting.reading_options([graph]))
    size, colour = dataset.train.images.shape[2:], dataset.train.images.shape[1] > 1
    wordless = graph.head.kind == "votes"  # A page, or nothing, is no list of words.
    chosen = changed(
        chosen,
        words=spelled_out(chosen.words, colour=colour)
        or (usual_words(size, colour) if wordless else ()),
        moves=[move for move in chosen.moves if not (sentences_only and move == "base")],
        metric=metric_name(metric),
    )
    graph = fitting.checked_graph(graph, None, size)
    fitting.class_weights(chosen.class_weight, dataset.train.targets, dataset.classes)
    frame, present = Frame.around(graph, chosen, size, own_head)
    if forms is None and frame.is_page:
        chosen = changed(chosen, forms=FORMS)
    if chosen.ignore and (graph.layers or vocabulary is not None or not frame.is_page):
        raise SightwordError("--ignore holds only for a page that starts from nothing")
    given, known = (None, None) if vocabulary is None else given_vocabulary(frame.below, vocabulary)
    kind = PageProposer if frame.is_page else Proposer
    proposer_for = cache(lambda frame: kind(frame.below, chosen, size, frame.cell, given))
    proposer_for(frame)  # Refuses bad words before a folder is made.
    _check_room(graph, dataset, chosen.budget if frame.is_page else chosen.most_dimensions, memory)
    if frame.is_page:
        check_fittable(len(dataset.classes), graph.dimensions + chosen.budget)
    held_out = HeldOut(dataset, chosen, device)
    identity = Identity(
        settings=chosen,
        base=graph,
        data=dataset.name,
        images=len(dataset.train),
        train_fingerprint=dataset.train.fingerprint(),
        test_fingerprint=dataset.test.fingerprint(),
        vocabulary=known,
    )
    report = progress or (lambda *_: None)
    with ExitStack() as stack, torch.no_grad():
        path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        folder = stack.enter_context(RunFolder.opened(path, identity))
        state = folder.resume() or State.starting(frame, present)

        def tick() -> None:
            if memory and (used := memory_used() / 1e9) > memory:
                raise SightwordError(
                    f"the search passed its memory limit of {memory:g} GB (it has {used:.1f}); "
                    "the same command with a higher limit resumes it"
                )
            if minutes and state.step and time.monotonic() - started > 60 * minutes:
                raise _OutOfTime
            stage = f"searching, {len(state.chosen)} of {chosen.budget} sentences"
            if state.milestones:
                stage += f", validation {state.milestones[-1].score:.2%}"
            report(stage, state.step, state.step + state.steps_left(chosen))

        if state.steps_left(chosen):
            with workers(scheduler, held_out.images) as pool:
                stepper = Stepper(held_out, chosen, proposer_for, pool, tick)
                try:
                    while state.steps_left(chosen):
                        tick()
                        state, rows = stepper.step(state)
                        folder.record(state, rows)
                except _OutOfTime:
                    pass
        result, specs = conclude(
            graph,
            dataset,
            state,
            held_out,
            proposer_for,
            chosen,
            folder.candidates,
            progress,
        )
        folder.finish(result, specs)
        return result


def _start(base: Spec | None, head: str | None) -> tuple[Graph, HeadSpec | None]:
    """The base under its head; or an empty page, and the other head that it cannot have."""
    graph = Graph(layers=(), head=Votes()) if base is None else as_graph(base)
    if head == "votes":  # Sentences of many numbers get no votes, but lend their words and names.
        layers = [
            changed(y, hidden=True)
            if y.dimensions > len(y.detectors)
            else changed(y, normalise="none")
            for y in graph.layers
        ]
        graph = changed(
            graph, layers=layers, head=graph.head if graph.head.kind == head else Votes()
        )
        for index, layer in enumerate(graph.layers):
            plain = partial(changed, pooling=Pooling(grid=default_grid(index)))
            graph = rewrite.replace(graph, plain, layer.name) if layer.hidden else graph
    elif head is not None and not graph.dimensions:
        return graph, head_named(head)
    return graph if head is None else graph.with_head(head), None


class _OutOfTime(Exception):
    """Abandons the step in hand. The search concludes from the steps before it."""


def _check_room(graph: Graph, data: Dataset, added: int, memory: float | None) -> None:
    dimensions = graph.dimensions + added
    needed = (memory_used() + 4 * _COPIES * len(data.train) * dimensions) / 1e9
    limit = min(memory or math.inf, memory_limit() / 1e9)
    if needed > limit:
        raise SightwordError(
            f"{len(data.train):,} images of {dimensions:,} dimensions need about {needed:.1f} GB, "
            f"and the memory limit is {limit:.1f} GB; use fewer training images or dimensions"
        )
