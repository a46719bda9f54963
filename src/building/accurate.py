"""The most accurate spec: a Design's wide spec, under the head that does best when held out."""

import math
import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..compiler.compile import compile_quietly
from ..compiler.formatting import format_spec
from ..data import splits
from ..data.dataset import Dataset
from ..graph.describe.line import assignments
from ..graph.describe.whole_spec import head_line
from ..graph.frozen import changed
from ..graph.heads import HeadSpec, Kernel, Logistic, head_named
from ..graph.images import ImageRules
from ..models import fitting
from ..models.pages import stating
from ..models.scoring.compare import Progress, held_out_parts
from ..models.scoring.metrics import measure
from ..search.evaluate.held_out import fold_count
from ..search.propose.ignoring import Change
from ..search.result import SearchResult
from .design import Design

_SAMPLE = 6000
"""The heads are compared on so many training images."""
_MANY = 10_000
"""From so many training images on, more pairs of words pay."""
_KERNEL_BYTES = 5e9
"""For the features, the centres and their kernel."""


def most_accurate(
    design: Design,
    required: Collection[Change],
    head: str | None,
    page: SearchResult,
    data: Dataset,
    weight: fitting.ClassWeight,
    device: str,
    progress: Progress,
) -> str | None:
    """The spec's text, or None if the page is clearly better."""
    exact = design.place == "grid" and "mirror" in required
    text = design.text(1 + (len(data.train) >= _MANY), exact)
    graph = stating(compile_quietly(text, "<spec>")[0], data.preprocessing)
    sample = replace(data, train=data.train.take(splits.sample(data.train.targets, _SAMPLE)))
    with warnings.catch_warnings(action="ignore"):  # The page's search has said the same.
        parts = held_out_parts(sample, fold_count(sample.train, None))
    labels, count = sample.train.targets, len(data.classes)
    truth = labels[np.concatenate([held for _, held in parts])]
    weights = fitting.class_weights(weight, labels, data.classes)
    progress("describing the pictures", 0, None)
    copied = graph.with_head(Logistic(mirror=design.place == "grid"))
    rows = fitting.examples(copied, sample.train.images, labels, device=device)

    def score(config: HeadSpec) -> float:
        progress(head_line(config), 0, None)
        own = replace(rows, config=config)
        if not config.mirror:
            own = fitting.Examples(config, rows.features[: len(labels)], labels, None)
        heads = (
            own.of_images(fitted).fit(count, class_weight=weights, device=device)
            for fitted, _ in parts
        )
        answers = [
            h.predict(rows.features[held]) for h, (_, held) in zip(heads, parts, strict=True)
        ]
        return measure(page.settings["metric"], truth, np.concatenate(answers), count)

    kinds = [head] if head else ["logistic", "kernel"]
    if exact and not head and 2 * len(data.train) > _centres(2 * len(data.train), graph.dimensions):
        kinds.remove("kernel")  # It would keep some images without their mirror images.
    configs = [changed(_usual(kind), mirror=exact) for kind in kinds]
    scores = {config: score(config) for config in configs}
    best = max(scores, key=scores.__getitem__)
    value = scores[best]
    if (
        design.place == "grid"
        and not exact
        and (other := score(changed(best, mirror=True))) >= value
    ):
        best, value = changed(best, mirror=True), other
    # The page's own figure steered its search, and so flatters it.
    doubt = 2 * math.sqrt(value * (1 - value) / len(truth)) + 1 / len(truth)
    if not head and page.validation > value + doubt:
        return None
    if isinstance(best, Kernel):
        best = changed(
            best, centres=_centres(len(data.train) * (1 + best.mirror), graph.dimensions)
        )
    rules = " ".join(assignments(dict(graph.images), dict(ImageRules())))
    return format_spec(f"{rules}\n{text}\n{head_line(best)}\n")


def _usual(kind: str) -> HeadSpec:
    return (
        Kernel(standardise=True, solver="exact", centres=2 * _SAMPLE)
        if kind == "kernel"
        else head_named(kind)
    )


def _centres(rows: int, dimensions: int) -> int:
    """As many as there is room for: 2·M² bytes of kernel, and 4·D for each centre and each row."""
    room = max(_KERNEL_BYTES - 4 * rows * dimensions, 1e9)
    most = math.sqrt(dimensions**2 + room / 2) - dimensions
    return max(2, min(rows, int(most) // 1000 * 1000))
