"""The most accurate model: a Design's wide spec, under the head that does best when held out."""

import math
import time
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler.compile import compile_quietly
from ..compiler.formatting import format_spec
from ..data.changes import Varied
from ..graph.describe.line import assignments
from ..graph.describe.whole_spec import head_line
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import HeadSpec, Kernel, Logistic, head_named
from ..graph.images import ImageRules
from ..models import fitting
from ..models.fit import fit_features
from ..models.held_out import fold_count, held_out_parts
from ..models.model import Model
from ..models.reading import stating
from ..models.recall import WantedRecall
from ..models.scoring.metrics import measure, paired_interval
from .job import Job

_SAMPLE = 6000
"""The heads are compared on so many training images."""
_MANY = 10_000
"""From so many training images on, more pairs of words pay."""
_KERNEL_BYTES = 5e9
"""For the features, the centres and their kernel."""


class _Tried(NamedTuple):
    head: HeadSpec
    answers: NDArray[np.int64]
    value: float
    seconds: float
    """Of one fit."""


def most_accurate(
    job: Job, kind: str | None, rival: float, recall: WantedRecall
) -> tuple[str, Model] | None:
    """The spec's text and its model; or None if the page, which scores ``rival``, is better.

    Raises OutOfTime.
    """
    job.limits.check_time()
    data, design = job.data, job.design
    # On a grid only a head that sees each sentence's mirror image can ignore a mirror.
    exact = design.place == "grid" and "mirror" in design.ignore
    text = design.text(1 + (len(data.train) >= _MANY), exact)
    graph = stating(compile_quietly(text, "<spec>")[0], data.preprocessing)
    sample = design.variation.applied(data.train.take(job.steering).sample(_SAMPLE))
    rows = _examples(job, graph.with_head(Logistic(mirror=design.place == "grid")), sample)
    best, doubt = _best_head(job, rows, sample, kind, exact)
    # The page's own figure steered its search, and so flatters it.
    if not kind and rival > best.value + doubt:
        return None
    growth, head = len(data.train) / len(sample.plain), changed(best.head, sturdy=True)
    if isinstance(head, Kernel):
        count = round(growth * len(sample.images)) * (1 + head.mirror)
        head = changed(head, centres=_centres(count, graph.dimensions))
    rules = " ".join(assignments(dict(graph.images), dict(ImageRules())))
    text = format_spec(f"{rules}\n{text}\n{head_line(head)}\n")
    graph = compile_quietly(text, "best.sight")[0]
    if growth == 1:
        rows = _under(head, rows, sample)
    else:
        rows = _examples(job, graph, design.variation.applied(data.train))
    fits = 6 if recall else 1
    job.limits.check_time(fits * best.seconds * growth ** (2 if head.kind == "kernel" else 1))
    job.progress("fitting", 0, None)
    return text, fit_features(
        graph,
        data,
        rows,
        class_weight=job.settings.class_weight,
        recall=recall,
        unsteered=job.aside,
        seed=job.settings.seed,
        device=job.device,
    )


def _examples(job: Job, graph: Graph, train: Varied) -> fitting.Examples:
    job.progress("describing the pictures", 0, None)
    return fitting.examples(graph, train, device=job.device, tick=job.limits.check_time)


def _best_head(
    job: Job, rows: fitting.Examples, sample: Varied, kind: str | None, exact: bool
) -> tuple[_Tried, float]:
    """The head, judged on changed images too, and two standard errors of its figure."""
    with warnings.catch_warnings(action="ignore"):  # The page's search has said the same.
        parts = held_out_parts(replace(job.data, train=sample.plain), fold_count(sample.plain))
    helds = [sample.versions_of(held) for _, held in parts]
    truth, groups = (each[np.concatenate(helds)] for each in (sample.labels, sample.groups))
    classes = job.data.classes
    weights = fitting.class_weights(job.settings.class_weight, sample.labels, classes)

    def tried(head: HeadSpec) -> _Tried:
        own, answers, seconds = _under(head, rows, sample), list[NDArray[np.int64]](), 0.0
        for (fitted, _), held in zip(parts, helds, strict=True):
            job.limits.check_time(seconds)
            job.progress(head_line(head), len(answers), len(parts))
            started = time.monotonic()
            fit = own.of_images(fitted).fit(len(classes), class_weight=weights, device=job.device)
            answers.append(fit.predict(rows.features[held]))
            seconds = time.monotonic() - started
        found = np.concatenate(answers)
        return _Tried(
            head, found, measure(job.settings.metric, truth, found, len(classes)), seconds
        )

    def is_clearly_better(answers: NDArray[np.int64], standing: _Tried) -> bool:
        pair = answers, standing.answers
        return (
            paired_interval(job.settings.metric, truth, *pair, len(classes), groups=groups)[0] > 0
        )

    best = tried(changed(_usual(kind or "logistic"), mirror=exact))
    # A kernel head keeps training images, and is a hundred times the size.
    doubled = 2 * len(job.data.train)
    parts_mirrors = exact and doubled > _centres(doubled, rows.features.shape[1])
    if not (kind or parts_mirrors) and is_clearly_better(truth, best):
        kernel = tried(changed(_usual("kernel"), mirror=exact))
        best = kernel if is_clearly_better(kernel.answers, best) else best
    if job.design.place == "grid" and not exact:
        mirrored = tried(changed(best.head, mirror=True))
        best = mirrored if mirrored.value >= best.value else best
    count = len(np.unique(groups))
    return best, 2 * math.sqrt(best.value * (1 - best.value) / count) + 1 / count


def _under(head: HeadSpec, rows: fitting.Examples, sample: Varied) -> fitting.Examples:
    """The rows for this head, which takes their mirrored half only if it asks for it."""
    return replace(rows if head.mirror else rows.take(slice(len(sample.images))), config=head)


def _usual(kind: str) -> HeadSpec:
    if kind == "kernel":
        return Kernel(standardise=True, solver="exact", centres=2 * _SAMPLE)
    return head_named(kind)


def _centres(rows: int, dimensions: int) -> int:
    """As many as there is room for: 2·M² bytes of kernel, and 4·D for each centre and each row."""
    room = max(_KERNEL_BYTES - 4 * rows * dimensions, 1e9)
    most = math.sqrt(dimensions**2 + room / 2) - dimensions
    return max(2, min(rows, int(most) // 1000 * 1000))
