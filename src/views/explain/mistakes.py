"""The held-out pictures that a model gets wrong, and the sentences that misled it."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.dataset import Dataset, Split
from ...files import write_text
from ...graph.describe.names import Sentence
from ...graph.describe.plain import Phrasebook
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import unvoted
from ...models.export.features import csv_line
from ...models.fit import fit_model
from ...models.fitting import ClassWeight, probabilities
from ...models.held_out import held_out_parts
from ...models.model import Model
from ...models.scoring.compare import Options, new_images
from ...runtime.extract import extract
from ..inputs import Pixels
from .effects import Effects
from .ground import ground_of
from .heat import heat_map

REASONS = 3
_USUAL_FROM = 200
"""The pictures of a class, at most, whose mean is its usual one."""


class Reason(NamedTuple):
    sentence: str
    english: str
    is_higher: bool
    """Than is usual in the picture's true class."""
    amount: float
    """What that adds to the wrong answer's lead over the true class."""

    @property
    def text(self) -> str:
        return f"{self.english}: {'more' if self.is_higher else 'less'} than usual"


class Mistakes:
    """One model's answers on named pictures that it was not fitted on."""

    def __init__(self, model: Model, held: Split, classes: Sequence[str]) -> None:
        """``classes`` are those that ``held`` counts its labels in."""
        self.model, self.held = model, held
        self.classes = [*dict.fromkeys([*classes, *model.classes])]
        scores = model._scores(held, "cpu")
        self.answers = np.array([*map(self.classes.index, model.classes)])[scores.argmax(axis=1)]
        self.chances = probabilities(model.head, scores).max(axis=1)
        wrong = np.flatnonzero(self.answers != held.targets)
        self.rows: list[int] = wrong[np.argsort(-self.chances[wrong], kind="stable")].tolist()
        """The surest first."""
        self._usual = cache(self._usual_features)

    def name(self, row: int) -> str:
        assert self.held.paths
        return self.held.paths[row]

    def pixels(self, rows: Sequence[int]) -> Pixels:
        """As the model sees them."""
        return np.concatenate([*self.model._read(self.held.take(rows))])

    def reasons(self, row: int) -> list[Reason]:
        """The largest first. There are none if the model does not know the true class."""
        if not (effects := self._effects(row)):
            return []
        seen = [*self._english]
        amounts, rises = (
            effects.of([each.columns for each in seen]),
            effects.features - effects.usual,
        )
        return [
            Reason(
                seen[n].label, self._english[seen[n]], rises[seen[n].columns].sum() > 0, amounts[n]
            )
            for n in np.argsort(-amounts, kind="stable")[:REASONS].tolist()
            if amounts[n] > max(amounts.max() / 10, 0)
        ]

    def heat(self, row: int) -> NDArray[np.float32] | None:
        """It is faint where most of the mistake is owed to things that are missing."""
        if not (effects := self._effects(row)):
            return None
        share = min(1, effects.of_rises().sum() / max(effects.lead - effects.baseline, 1e-9))
        return np.asarray(heat_map(self.model.graph, self.pixels([row]), effects) * share**0.5)

    @cached_property
    def _english(self) -> dict[Sentence, str]:
        sentences, ground = self.model.graph.sentences, ground_of(self.held.images)
        return Phrasebook(sentences, ground).headings([each for each in sentences if each.columns])

    def _effects(self, row: int) -> Effects | None:
        model, label = self.model, int(self.held.targets[row])
        if self.classes[label] not in model.classes or not model.graph.dimensions:
            return None
        answer, truth = (model.classes.index(self.classes[n]) for n in (self.answers[row], label))
        features = extract(model.graph, self.pixels([row]))[0]
        return Effects(model.head, features, answer, truth, self._usual(label))

    def _usual_features(self, label: int) -> NDArray[np.float64] | None:
        """The mean of the class's pictures that the model gets right, if there are any."""
        right = np.flatnonzero((self.held.targets == label) & (self.answers == label))
        if not len(right):
            return None
        features = extract(self.model.graph, self.pixels(right[:_USUAL_FROM].tolist()))
        return np.asarray(features.mean(axis=0, dtype=np.float64))


def mistakes_on_test(model: Model, data: Dataset, others: Sequence[Model] = ()) -> Mistakes:
    """Without the pictures that it, or any of the ``others``, was fitted on."""
    named = _named(data.test, "test")
    data = replace(data, test=named, train=named if data.train is data.test else data.train)
    return Mistakes(model, new_images(data, [model, *others]), data.classes)


def mistakes_in_training(
    graph: Graph, data: Dataset, folds: int | None, class_weight: ClassWeight
) -> Iterator[Mistakes]:
    """On each fold, or on the validation images, of a model that is fitted on the rest."""
    train, afresh = _named(data.train, "training"), changed(graph, head=unvoted(graph.head))
    with warnings.catch_warnings(action="ignore"):  # Scoring says the same.
        parts = held_out_parts(data, folds)
    for fitted, held in parts:
        with warnings.catch_warnings(action="ignore"):
            model = fit_model(
                afresh, replace(data, train=train.take(fitted)), class_weight=class_weight
            )
        yield Mistakes(model, train.take(held), data.classes)


def mistakes_for(subject: Graph | Model, data: Dataset, options: Options) -> list[Mistakes]:
    """On the images that scoring uses, under its first seed."""
    if isinstance(subject, Graph):
        subject = subject.with_head(options.head) if options.head else subject
        if options.folds or options.split == "validation":
            return [*mistakes_in_training(subject, data, options.folds, options.class_weight)]
    with warnings.catch_warnings(action="ignore"):  # Scoring says the same.
        if isinstance(subject, Graph):
            subject = fit_model(subject, data, class_weight=options.class_weight)
        return [mistakes_on_test(subject, data)]


def _named(part: Split, kind: str) -> Split:
    return replace(part, paths=part.paths or tuple(f"{kind} picture {n}" for n in range(len(part))))


def write_mistakes(path: str | os.PathLike[str], parts: Sequence[Mistakes]) -> int:
    """As CSV. Returns their number."""
    reasons = (
        f"{key} {n}" for n in range(1, REASONS + 1) for key in ("sentence", "reason", "amount")
    )
    rows = [["picture", "class", "answer", "probability", *reasons]]
    for part in parts:
        for row in part.rows:
            truth, answer = part.classes[part.held.targets[row]], part.classes[part.answers[row]]
            cells = [part.name(row), truth, answer, f"{part.chances[row]:.3f}"]
            for each in part.reasons(row):
                cells += [each.sentence, each.text, f"{each.amount:.3g}"]
            rows.append(cells + [""] * (len(rows[0]) - len(cells)))
    write_text(path, "".join(csv_line(row) + "\n" for row in rows))
    return len(rows) - 1
