"""What ``fit`` does with the test images, and what it says when it is done."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset, Split
from ..data.prepare.pixels import join
from ..data.preprocessing import Preprocessing
from ..graph.describe.line import write_ramp
from ..graph.graph import Graph
from ..models.model import Model, answers_of
from ..models.pages import shown
from ..models.recall import Recall
from ..models.scoring.result import Score, Truth
from ..wording import counted, listing
from . import console
from .score import percent, print_alarms, print_recall, scored_on, span

_MOST_CLASSES = 30


def with_test_images(data: Dataset) -> Dataset:
    """``--all``."""
    train, test = data.train, data.test
    labels = np.concatenate([train.targets, test.targets])
    known = [part.groups for part in (train, test) if part.groups is not None]
    groups = np.concatenate(known) if len(known) == 2 else None
    return replace(data, train=Split(join([train.images, test.images]), labels, None, groups))


def print_model(
    output: Path, graph: Graph, classes: int, rule: Preprocessing, how: str, recall: Recall | None
) -> None:
    print(
        f"{console.plain(output)}: {classes} classes, {rule} images,"
        f" {counted(graph.dimensions, 'dimension')}, head {graph.head.kind}, {how}"
    )
    if recall:
        print(console.plain(recall))


def print_changes(before: Graph, page: Graph) -> None:
    """The ramps that moved, and the sentences that no class votes on."""
    pairs = zip(shown(before), shown(page), strict=True)
    moved = [
        [new.name, write_ramp(old.pooling), write_ramp(new.pooling)]
        for old, new in pairs
        if old.pooling.ramp not in (None, new.pooling.ramp)
    ]
    if moved:
        console.print_table(["ramp refitted", "was", "is"], moved)
        print("--keep-ramps keeps them as they were written.")
    voted = {name for each in getattr(page.head, "classes", ()) for name, _ in each.votes}
    if idle := [str(each.name) for each in shown(page) if each.name not in voted]:
        print(f"No class votes on {listing(idle, 'or')}.")


def print_validation(score: Score | None) -> None:
    if score is None:
        print("There are too few training images to hold any out for validation.")
        return
    _print_score("validation accuracy", score)
    print("The test images were not scored; `sightword score` does that once the page is finished.")


def print_test(model: Model, data: Dataset, recall: dict[str, float] | None, device: str) -> None:
    classes = tuple(dict.fromkeys([*data.classes, *model.classes]))
    answers = answers_of(model, data.test, classes, device)[None]
    score = Truth.of(replace(data, classes=classes), "accuracy").judge("", model.graph, answers)
    _print_score("accuracy", score)
    print_alarms(score, classes, recall)


def _print_score(name: str, score: Score) -> None:
    print(
        f"{name} {percent(score.value)}% on {score.images:,} {scored_on([score])}"
        f" (95% interval {span(score.interval)})"
    )
    majority = console.plain(score.majority_class)
    print(f"Always answering '{majority}', the majority class, gives {percent(score.majority)}%.")
    if len(score.recall) <= _MOST_CLASSES:
        print_recall([score], ["this model"])
