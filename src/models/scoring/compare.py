"""Fit specs and score them side by side, or score saved models."""

import itertools
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.dataset import Dataset, Split
from ...data.load import Data, as_dataset
from ...data.splits import Rows
from ...errors import DataError, SightwordError
from ...graph.diagnostics import for_each
from ...graph.graph import Graph
from ...runtime.extract import extract
from ...wording import counted, listed
from .. import fitting
from ..fit import matched_classes
from ..held_out import Parts, held_out_parts, held_rows
from ..model import Model, answers_of, fitted_on, page_model
from ..opener import Entry, open_all
from ..pages import USUAL_VOTES, VoteFitter, has_votes, log_odds, votes_like
from ..reading import as_read_by, data_for, stated
from ..sturdy import varied_for
from ..workers import workers
from .metrics import metric_name
from .result import Score, Truth

Progress = Callable[[str, float, float | None], None]


def score_specs(
    specs: Entry | Iterable[Entry | tuple[str, Entry]] | Mapping[str, Entry],
    data: Data,
    *,
    seeds: int = 1,
    head: str | None = None,
    split: str | None = None,
    folds: int | None = None,
    metric: str = "accuracy",
    class_weight: fitting.ClassWeight = None,
    device: str = "cpu",
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Score]:
    """One Score for each spec: text, a Graph, a file, a folder of files, or a bundled name.

    A mapping, or ``(name, spec)`` pairs in a list, gives them names.
    ``split`` is "test", the default, or "validation": a fifth of the training images. ``folds``
    cross-validates on the training images instead. On those, a page's ramps and votes are fitted
    afresh. Models are scored as they are. The other
    options are those of ``sightword score``; ``progress(stage, done, total)`` hears of each fit.

    >>> spec = "layer edges grid=4\\nedge all"
    >>> (score,) = score_specs(spec, "digits", head="ridge", split="validation")
    >>> score.dimensions, score.images, score.interval[0] > 0.9
    (96, 287, True)
    """
    options = Options(seeds, head, split, folds, metric, class_weight, device, scheduler)
    return score_named(open_all(specs, Graph, Model), partial(as_dataset, data), options, progress)


@dataclass(frozen=True)
class Options:
    seeds: int = 1
    head: str | None = None
    split: str | None = None
    folds: int | None = None
    metric: str = "accuracy"
    class_weight: fitting.ClassWeight = None
    device: str = "cpu"
    scheduler: str | None = None
    votes: int | None = USUAL_VOTES
    """The most that a class gets, on a page that has none yet."""

    def __post_init__(self) -> None:
        metric_name(self.metric)
        if self.seeds < 1:
            raise SightwordError(f"the number of seeds must be at least 1, not {self.seeds}")
        if self.split not in (None, "test", "validation"):
            raise SightwordError(f"the split is test or validation, not {self.split!r}")
        if self.folds is not None and self.split == "test":
            raise SightwordError("--folds works on the training images; leave out --split test")
        if self.scheduler is None:
            fitting.check_device(self.device)


def score_named(
    named: list[tuple[str, Graph | Model]],
    load: Callable[..., Dataset],
    options: Options,
    progress: Progress | None = None,
) -> list[Score]:
    """``load`` reads the data, for a model if it is given one, once all else is checked."""
    if not named:
        raise SightwordError("there are no specs to score")
    report = progress or (lambda *_: None)
    models = [(name, each) for name, each in named if isinstance(each, Model)]
    graphs = [(name, each) for name, each in named if isinstance(each, Graph)]
    if models and graphs:
        raise SightwordError(
            f"{models[0][0]} is a fitted model and {graphs[0][0]} is a spec; score them separately"
        )
    if models:
        return _score_models(models, load, options, report)
    if options.head is not None:
        graphs = [(name, graph.with_head(options.head)) for name, graph in graphs]
    data = load(None, stated=stated(*(graph for _, graph in graphs)))
    return _score_graphs(graphs, data, options, report)


class _Trial(NamedTuple):
    graph: Graph
    fold: int
    seed: int


@dataclass
class _Job:
    """What a worker needs. Without ``folds``, it fits all training images and scores the test."""

    data: Dataset
    folds: Parts
    answers: tuple[str, ...]
    """The classes, then any others that a page can answer."""
    options: Options
    kept: threading.local = field(default_factory=threading.local)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self.data, self.folds, self.answers, self.options)

    def run(self, trial: _Trial) -> NDArray[np.int64]:
        """Fit and predict. A spec's trials come one after another, so its features are kept."""
        if getattr(self.kept, "graph", None) != trial.graph:
            vars(self.kept).clear()
            fitting.check_device(self.options.device)
            self.kept.answers, self.kept.graph = self._answerer(trial.graph), trial.graph
        fitted, held = self.folds[trial.fold] if self.folds else (None, slice(None))
        found: NDArray[np.int64] = self.kept.answers(fitted, held, trial.seed)
        return found

    def _answerer(self, graph: Graph) -> Callable[..., NDArray[np.int64]]:
        data, options = as_read_by(graph, self.data), self.options
        weight, device = options.class_weight, options.device
        if has_votes(graph) and not self.folds:
            model = page_model(graph, data.preprocessing)
            return lambda *_: answers_of(model, data.test, self.answers, device)
        train = varied_for(graph, data, weight)
        if graph.head.kind == "votes":
            most = votes_like(graph, options.votes)
            fitter = VoteFitter.of(
                graph, train, data.classes, most=most, class_weight=weight, device=device
            )
            values = fitter.plain if self.folds else fitter.measured(data.test.images, device)
            return lambda some, held, _: log_odds(fitter.fitted(some), values[held]).argmax(axis=1)
        rows = fitting.examples(graph, train, device=device)
        if self.folds and not graph.head.sturdy:
            values = rows.features
        else:
            values = extract(graph, (data.train if self.folds else data.test).images, device)

        def answers(some: Rows | None, held: Rows | slice, seed: int) -> NDArray[np.int64]:
            own = rows if some is None else rows.of_images(some)
            weights = fitting.class_weights(weight, own.labels, data.classes)
            head = own.fit(len(data.classes), seed=seed, class_weight=weights, device=device)
            return head.predict(values[held])

        return answers


def _score_graphs(
    graphs: list[tuple[str, Graph]], data: Dataset, options: Options, report: Progress
) -> list[Score]:
    size = data.train.images.shape[2:]
    for_each(graphs, lambda named: fitting.checked_graph(named[1], None, size))
    for_each(graphs, lambda named: data_for(named[1], data))
    fitting.class_weights(options.class_weight, data.train.targets, data.classes)
    pages = [graph for _, graph in graphs if has_votes(graph)]
    answers = [name for graph in pages for name in matched_classes(graph, data)]
    job, truth = _plan(data, tuple(dict.fromkeys([*data.classes, *answers])), options)
    folds = range(len(job.folds) or 1)
    each = list(itertools.product(folds, range(options.seeds)))
    trials = (_Trial(graph, *pair) for _, graph in graphs for pair in each)
    scores: list[Score] = []
    with workers(options.scheduler, job) as pool:
        results = pool.map(_Job.run, trials)
        for index, (name, graph) in enumerate(graphs):
            found = {}
            for done, pair in enumerate(each, index * len(each)):
                report(name, done, len(graphs) * len(each))
                found[pair] = next(results)
            predictions = np.block([[found[f, s] for f in folds] for s in range(options.seeds)])
            scores.append(truth.judge(name, graph, predictions, scores[0] if scores else None))
        report(name, done + 1, done + 1)
    if steered := [score.spec for score in scores if not score.held_out]:
        warnings.warn(
            f"a search chose the sentences of {listed(steered)}; training images that it saw are"
            " not held out, and flatter the score. Quote the test images instead",
            stacklevel=4,
        )
    return scores


def _plan(data: Dataset, answers: tuple[str, ...], options: Options) -> tuple[_Job, Truth]:
    """Test images reach the job only if they are what is scored."""
    split = "folds" if options.folds is not None else options.split or "test"
    folds = [] if split == "test" else held_out_parts(data, options.folds)
    scored = data.train.take(held_rows(folds)) if folds else data.test
    test = data.train.take([]) if folds else data.test
    sent = replace(data, train=replace(data.train, paths=None), test=replace(test, paths=None))
    truth = Truth.of(replace(data, classes=answers), metric_name(options.metric), split, scored)
    return _Job(sent, folds, answers, options), truth


def _score_models(
    models: list[tuple[str, Model]],
    load: Callable[..., Dataset],
    options: Options,
    report: Progress,
) -> list[Score]:
    first_name, first = models[0]
    for name in ("seeds", "head", "folds", "class_weight", "scheduler", "split"):
        if getattr(options, name) not in (getattr(Options, name), "test"):
            flag = name.replace("_", "-")
            raise SightwordError(f"{first_name} is fitted already; leave out --{flag}")
    for name, model in models:
        rules = (m.preprocessing.model_dump(exclude={"faintest"}) for m in (model, first))
        if next(rules) != next(rules):
            raise SightwordError(
                f"{first_name} and {name} read images differently; score them separately"
            )
    data = load(first)
    test = new_images(data, [model for _, model in models])
    classes = list(dict.fromkeys([*data.classes, *(c for _, m in models for c in m.classes)]))
    present = [classes[index] for index in np.unique(test.targets)]
    # A model keeps its training images' classes, and so knows the commonest.
    commonest = first.classes[np.bincount(first._seen[:, 1], minlength=1).argmax()]
    metric = metric_name(options.metric)
    truth = Truth("test", metric, classes, test.targets, test.together, classes.index(commonest))
    scores: list[Score] = []
    for name, model in models:
        unknown = [repr(each) for each in present if each not in model.classes]
        if len(unknown) == len(present):
            raise DataError(
                f"{name} knows none of the classes of {data.name}: it has"
                f" {listed(map(repr, model.classes))}, and they are {listed(unknown)}"
            )
        if unknown:
            warnings.warn(f"{name} has no class {listed(unknown)}, and so misses it", stacklevel=2)
        report(name, len(scores), len(models))
        predictions = answers_of(model, test, classes, options.device)[None]
        scores.append(truth.judge(name, model.graph, predictions, scores[0] if scores else None))
    return scores


def new_images(data: Dataset, models: list[Model]) -> Split:
    """The test part; of a source that has no parts, the images that no model was fitted on."""
    seen = np.any([fitted_on(model, data.test.images) for model in models], axis=0)
    if not seen.any():
        return data.test
    share = f"{data.name}: {seen.sum():,} of {counted(len(seen), 'image')} were used in fitting"
    if data.train is data.test and not seen.all():
        warnings.warn(f"{share}, and are left out", stacklevel=2)
        return data.test.take(~seen)
    warnings.warn(f"{share}, which flatters the scores", stacklevel=2)
    return data.test
