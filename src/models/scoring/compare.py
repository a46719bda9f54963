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

from ...data import splits
from ...data.dataset import Dataset, Split
from ...data.load import Data, as_dataset
from ...data.warning_signs import warn_of_leaks
from ...errors import DataError, SightwordError
from ...graph.diagnostics import for_each
from ...graph.graph import Graph
from ...runtime.extract import extract
from ...runtime.heads.votes import votes_head
from ...wording import counted, listed
from .. import fitting
from ..model import Model, fitted_on, matched_classes
from ..opener import Entry, open_all
from ..pages import USUAL_VOTES, classes_of, has_votes, with_votes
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
    cross-validates on the training images instead. Models are scored as they are. The other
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
    data = load(None, **fitting.reading_options(graph for _, graph in graphs))
    return _score_graphs(graphs, data, options, report)


class _Trial(NamedTuple):
    graph: Graph
    fold: int
    seed: int


@dataclass
class _Job:
    """What a worker needs. Without ``folds``, all of ``train`` is fitted and ``test`` scored."""

    train: Split
    test: Split | None
    folds: list[tuple[splits.Rows, splits.Rows]]
    classes: tuple[str, ...]
    answers: tuple[str, ...]
    """The classes, then any others that a page can answer."""
    options: Options
    kept: threading.local = field(default_factory=threading.local)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self.train, self.test, self.folds, self.classes, self.answers, self.options)

    def parts(self, fold: int) -> tuple[Split, Split]:
        if self.test is not None:
            return self.train, self.test
        fitted, held = self.folds[fold]
        return self.train.take(fitted), self.train.take(held)

    def run(self, trial: _Trial) -> NDArray[np.int64]:
        """Fit and predict. Seeds come one after another, so the last features are kept."""
        device, kept = self.options.device, self.kept
        if trial.graph.head.kind == "votes":
            return self._voted(trial)
        if getattr(kept, "key", None) != trial[:2]:
            vars(kept).clear()
            fitting.check_device(device)
            fitted, held = self.parts(trial.fold)
            kept.rows = fitting.examples(trial.graph, fitted.images, fitted.targets, device=device)
            kept.held = extract(trial.graph, held.images, device=device)
            kept.key = trial[:2]
        weights = fitting.class_weights(self.options.class_weight, kept.rows.labels, self.classes)
        head = kept.rows.fit(
            len(self.classes), seed=trial.seed, class_weight=weights, device=device
        )
        predictions: NDArray[np.int64] = head.predict(kept.held)
        return predictions

    def _voted(self, trial: _Trial) -> NDArray[np.int64]:
        graph, (fitted, held) = trial.graph, self.parts(trial.fold)
        weight, device = self.options.class_weight, self.options.device
        if not has_votes(graph):
            most = self.options.votes
            graph = with_votes(
                graph, fitted, self.classes, most=most, class_weight=weight, device=device
            )
        answers = fitting.scorer(graph, votes_head(graph), device)(held.images).argmax(axis=1)
        return np.asarray(
            np.array([self.answers.index(name) for name in classes_of(graph)])[answers]
        )


def _score_graphs(
    graphs: list[tuple[str, Graph]], data: Dataset, options: Options, report: Progress
) -> list[Score]:
    size = data.train.images.shape[2:]
    for_each(graphs, lambda named: fitting.checked_graph(named[1], None, size))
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
    return scores


def held_out_parts(data: Dataset, folds: int | None) -> list[tuple[splits.Rows, splits.Rows]]:
    """The folds of the training images, or with None the validation split. Warns of flaws."""
    train = data.train
    if folds is None:
        parts = [splits.holdout(train.targets, groups=train.groups)]
    else:
        parts = splits.folds(train.targets, folds, groups=train.groups)
    for number, (fitted, held) in enumerate(parts, 1):
        part = "validation" if folds is None else f"fold {number}"
        warn_of_leaks(data.name, train.take(fitted), train.take(held), part)
        if absent := np.setdiff1d(train.targets[held], train.targets[fitted]).tolist():
            names = listed(repr(data.classes[index]) for index in absent)
            warnings.warn(f"{data.name}: {part} holds every image of {names}", stacklevel=2)
    return parts


def _plan(data: Dataset, answers: tuple[str, ...], options: Options) -> tuple[_Job, Truth]:
    """Test images reach the job only if they are what is scored."""
    train = replace(data.train, paths=None)
    split = "folds" if options.folds is not None else options.split or "test"
    folds = [] if split == "test" else held_out_parts(data, options.folds)
    scored = train.take(np.concatenate([held for _, held in folds])) if folds else data.test
    job = _Job(
        train, None if folds else replace(scored, paths=None), folds, data.classes, answers, options
    )
    return job, Truth.of(replace(data, classes=answers), metric_name(options.metric), split, scored)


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
    truth = Truth("test", metric, classes, test.targets, test.groups, classes.index(commonest))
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
        answers = model._scores(test, options.device).argmax(axis=1)
        predictions = np.array([classes.index(each) for each in model.classes])[answers][None]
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
