"""A search from start to finish."""

import os
import tempfile
import time
from contextlib import ExitStack
from typing import Any

import psutil
import torch

from ..compiler.spec_files import Spec
from ..data.dataset import Dataset
from ..data.load import load_data
from ..data.readers.choose import Source
from ..errors import SightwordError
from ..graph.graph import Graph
from ..models import fitting
from ..models.scoring.compare import Progress
from ..models.scoring.metrics import metric_name
from ..models.workers import workers
from .conclude import conclude
from .evaluate.held_out import Bench
from .folder import Identity, RunFolder
from .frame import Frame
from .propose.moves import Space
from .propose.vocabulary import spelled_out
from .result import SearchResult
from .settings import Settings
from .state import State
from .steps import Stepper

_COPIES = 6
"""Of the feature matrix, at the peak: the matrix, its fitted rows, and a judge's working set."""


def search_spec(
    base: Spec,
    data: Dataset | Source,
    *,
    out: str | os.PathLike[str] | None = None,
    head: str | None = None,
    sentences_only: bool = False,
    minutes: float | None = None,
    memory: float | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> SearchResult:
    """Add to ``base`` the sentences that say what it does not yet say.

    ``out`` is the run folder, from which the same call resumes; without it nothing is kept.
    ``minutes`` and ``memory`` (GB) are limits. ``settings`` are the remaining options of
    ``sightword search``: budget, dimensions, order, radius, words, and_form, unless, k, or_,
    kinds, moves, cell, normalise, candidates, passes, metric, class_weight, folds, seed, seeds.

    >>> result = search_spec("layer edges grid=2\\nedge all", "digits", head="ridge",
    ...                      budget=1, candidates=40, passes=0)
    >>> len(result.sentences), result.gained
    (1, True)
    """
    started = time.monotonic()
    chosen = _settings(settings, sentences_only)
    for name, limit in (("minutes", minutes), ("memory", memory)):
        if limit is not None and not limit > 0:
            raise SightwordError(f"`{name}` must be above 0, not {limit}")
    fitting.check_device(device)
    dataset = data if isinstance(data, Dataset) else load_data(data)
    size = dataset.train.images.shape[2:]
    words = spelled_out(chosen.words, colour=dataset.train.images.shape[1] > 1)
    chosen = chosen.model_copy(update={"words": words})
    graph = fitting.checked_graph(base, head, size)
    fitting.class_weights(chosen.class_weight, dataset.train.targets, dataset.classes)
    frame, present = Frame.around(graph, chosen, size)
    Space(frame.below, chosen, size, frame.cell)  # Refuses bad words before a folder is made.
    _check_room(graph, dataset, chosen, memory)
    bench = Bench(dataset, chosen, device)
    report = progress or (lambda *_: None)
    with ExitStack() as stack, torch.no_grad():
        path = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        folder = stack.enter_context(RunFolder.opened(path, _identity(graph, dataset, chosen)))
        state = folder.resume() or State.starting(frame, present)

        def tick() -> None:
            if memory and (used := psutil.Process().memory_info().rss / 1e9) > memory:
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
            with workers(scheduler, bench.images) as pool:
                stepper = Stepper(bench, chosen, pool, tick)
                try:
                    while state.steps_left(chosen):
                        tick()
                        state, rows = stepper.step(state)
                        folder.record(state, rows)
                except _OutOfTime:
                    pass
        space = Space(state.frame.below, chosen, size, frame.cell)
        result, specs = conclude(
            graph, dataset, state, bench, space, chosen, folder.candidates, progress
        )
        folder.finish(result, specs)
        return result


class _OutOfTime(Exception):
    """Abandons the step in hand. The search concludes from the steps before it."""


def _settings(given: dict[str, Any], sentences_only: bool) -> Settings:
    settings = Settings.checked(**given)
    moves = [move for move in settings.moves if not (sentences_only and move == "base")]
    return settings.model_copy(update={"moves": moves, "metric": metric_name(settings.metric)})


def _identity(graph: Graph, data: Dataset, settings: Settings) -> Identity:
    return Identity(
        settings=settings,
        base=graph,
        data=data.name,
        images=len(data.train),
        train_fingerprint=data.train.fingerprint(),
        test_fingerprint=data.test.fingerprint(),
    )


def _check_room(graph: Graph, data: Dataset, settings: Settings, memory: float | None) -> None:
    dimensions = graph.dimensions + settings.most_dimensions
    needed = (psutil.Process().memory_info().rss + 4 * _COPIES * len(data.train) * dimensions) / 1e9
    limit = memory or psutil.virtual_memory().total / 1e9
    if needed > limit:
        raise SightwordError(
            f"{len(data.train):,} images of {dimensions:,} dimensions need about {needed:.1f} GB, "
            f"and the memory limit is {limit:.1f} GB; use fewer training images or dimensions"
        )
