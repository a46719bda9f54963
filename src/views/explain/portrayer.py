"""Finding what a linear model or a page looks for in a class, and where."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.prepare.pixels import as_float
from ...data.splits import class_ranks
from ...errors import ModelError
from ...graph import rewrite
from ...graph.describe.plain import Phrase, Phrasebook
from ...graph.heads import Votes
from ...models.fitting import class_index
from ...models.model import Model
from ...runtime.extract import extract
from ...runtime.heads.linear import LinearHead
from ...runtime.heads.training import NEVER
from ..inputs import Pixels, many_images
from ..show.maps import in_pixels, region_box, sentence_maps
from . import lookalikes
from .ground import ground_of
from .portrait import EXAMPLES, Clue, Example, Lookalike, Tell

_SAMPLE_PIXELS = 4_000_000
"""Examples are sought in about this many pixels' worth of the training images."""
_FLAT = 0.5
"""An average with less than this share of its images' contrast is not worth showing."""


class Portrayer:
    """Measures the sample once, for any number of a model's classes."""

    def __init__(self, model: Model, data: Any) -> None:
        if not isinstance(model.head, LinearHead):
            raise ModelError(
                f"a {model.graph.head.kind} head has no weight for each sentence, so only its"
                " answer for one image can be explained; use head votes, ridge or logistic"
            )
        self._model, self._weights = model, model.head.weights.double().numpy()
        self._images = np.zeros((0, *model.preprocessing.shape), np.uint8)
        self._labels = np.zeros(0, str)
        if data is not None:
            part, classes = many_images(data, model)
            each = max(20, _SAMPLE_PIXELS // part.images[0, 0].size // max(len(classes), 1))
            codes = part.targets if classes else np.zeros(len(part), np.int64)
            rows = np.flatnonzero(class_ranks(codes, np.arange(len(codes))) < each)
            self._images, self._labels = part.images[rows], np.array(classes or [""])[codes[rows]]
        self._features = extract(model.graph, self._images)
        self._maps = lru_cache(32)(lambda row: sentence_maps(model.graph, self._images[[row]]))
        # Before its ramp a sentence tells the images at 0, or at 1, apart.
        self._raw = self._features
        if model.graph.head.kind == "votes":
            bare = rewrite.replace(
                model.graph, lambda d: rewrite.repooled(d, ramp=None) if d.name else d
            )
            self._raw = extract(bare, self._images)
        self._spread = (
            self._features.std(axis=0) if len(self._images) > 1 else model.head.mean.numpy()
        )
        self._book = Phrasebook(model.graph.sentences, ground_of(self._images))
        self._is_page = model.graph.head.kind == "votes"
        # A page's sentences are told from all the others, so that each has one phrase throughout.
        self._on_page = self._book.phrases(model.graph.columns) if self._is_page else []

    def of(self, name: object, top: int | None) -> dict[str, Any]:
        """The fields of a Portrait. ``top`` limits the clues on each side."""
        model, head = self._model, self._model.graph.head
        index = class_index(name, model.classes)
        weights, start = self._weights[index], None
        if isinstance(head, Votes):
            start = head.classes[index].start
        else:
            weights = (
                weights - np.delete(self._weights, index, axis=0).mean(axis=0)
            ) * self._spread
        order = np.argsort(-np.abs(weights), kind="stable")
        chosen = [*order[weights[order] > 0][:top], *order[weights[order] < 0][:top]]
        contrast = self._contrast(index)
        phrases = self._phrases([*map(int, chosen), *(contrast[0].columns if contrast else ())])
        average, typical = self._typical(self._labels == model.classes[index])
        clues = (
            self._clue(int(n), float(weights[n]), phrases[n], average, typical) for n in chosen
        )
        return {
            "name": model.classes[index],
            "start": start,
            "clues": tuple(clues),
            "size": model.preprocessing.shape[1:],
            "typical": (*average, *self._images[typical]),
            "lookalike": self._lookalike(*contrast, phrases) if contrast else None,
        }

    def _phrases(self, wanted: Iterable[int]) -> dict[int, Phrase]:
        if self._is_page:
            return dict(enumerate(self._on_page))
        distinct = sorted(set(wanted))
        columns = [self._model.graph.columns[index] for index in distinct]
        return dict(zip(distinct, self._book.phrases(columns), strict=True))

    def _contrast(self, own: int) -> tuple[lookalikes.Contrast, bool] | None:
        """With the nearest class, and whether pictures of both showed it."""
        head, classes = self._model.head, self._model.classes
        possible = head.scores(np.zeros((1, self._weights.shape[1]), np.float32))[0] > NEVER / 2
        rivals = [n for n in np.flatnonzero(possible).tolist() if n != own]
        if not (rivals and possible[own]):
            return None
        codes = {name: index for index, name in enumerate(classes)}
        labels = np.array([codes.get(label, -1) for label in self._labels.tolist()], np.int64)
        seen = [rival for rival in rivals if rival in labels]
        if seen and own in labels:
            scores = head.scores(self._features)
            found = lookalikes.by_pictures(self._weights, self._features, scores, labels, own, seen)
            return found, True
        weights = self._weights if self._is_page else self._weights * self._spread
        return lookalikes.by_weights(weights, own, rivals), False

    def _lookalike(
        self, contrast: lookalikes.Contrast, from_pictures: bool, phrases: dict[int, Phrase]
    ) -> Lookalike:
        tells = tuple(
            Tell(
                self._name(index),
                self._model.graph.columns[index].exact,
                higher,
                phrases[index].high if higher else phrases[index].low,
            )
            for index, higher in zip(contrast.columns, contrast.higher, strict=True)
        )
        return Lookalike(self._model.classes[contrast.rival], tells, from_pictures)

    def _name(self, index: int) -> str:
        column = self._model.graph.columns[index]
        return column.sentence.label if self._is_page else column.name

    def _typical(self, own: NDArray[np.bool_]) -> tuple[list[Pixels], list[int]]:
        """The average image, unless it is flat, and the rows of the most typical images."""
        if not own.any():
            return [], []
        features = self._features[own] / (self._features.std(axis=0) + 1e-6)
        nearest = np.abs(features - np.median(features, axis=0)).sum(axis=1).argsort(kind="stable")
        images = as_float(self._images[own])
        mean = images.mean(axis=0)
        is_flat = mean.std(axis=(1, 2)).mean() < _FLAT * images.std(axis=(2, 3)).mean()
        average = [] if is_flat else [mean]
        return average, np.flatnonzero(own)[nearest[: EXAMPLES - len(average)]].tolist()

    def _clue(
        self, index: int, weight: float, phrase: Phrase, average: list[Pixels], typical: list[int]
    ) -> Clue:
        column, order = (
            self._model.graph.columns[index],
            np.argsort(self._raw[:, index], kind="stable"),
        )
        size, cell = self._model.preprocessing.shape[1:], column.sentence.layer.cell
        box = region_box(column.sentence, column.region, size)
        # The very ends are oddities, so the examples come from just inside them.
        places = (
            [round(share * (len(order) - 1)) for share in (0.01, 0.03, 0.05)] if len(order) else []
        )
        high, low = ([*dict.fromkeys(rows[places].tolist())] for rows in (order[::-1], order))
        peaks = [self._maps(row)[column.sentence][0][box.cells(cell)].max() for row in high]
        full = max(float(np.median(peaks or [0])), 1e-6)

        def example(row: int) -> Example:
            values = self._maps(row)[column.sentence][0]
            inside = np.zeros_like(values)
            inside[box.cells(cell)] = (values[box.cells(cell)] / full).clip(max=1)
            label, value = str(self._labels[row]) or None, float(self._features[row, index])
            return Example(label, value, self._images[row], in_pixels(inside, cell, size))

        usual = [Example("average", float("nan"), each) for each in average]
        return Clue(
            self._name(index),
            phrase.text,
            column.exact,
            phrase.high if weight > 0 else phrase.low,
            weight,
            box,
            tuple(map(example, high)),
            tuple(map(example, low)),
            (*usual, *map(example, typical)),
        )
