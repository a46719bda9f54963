"""What a linear model or a page looks for in one class, and where."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.prepare.pixels import as_float
from ...data.splits import class_ranks
from ...errors import ModelError
from ...graph import rewrite
from ...graph.heads import Votes
from ...models.fitting import class_index
from ...models.model import Model
from ...runtime.extract import extract
from ...runtime.heads.linear import LinearHead
from ..inputs import Pixels, many_images
from ..show.terms import Box, region_box

EXAMPLES = 3
_SAMPLE_PIXELS = 4_000_000
"""Examples are sought in about this many pixels' worth of the training images."""


@dataclass(frozen=True)
class Example:
    label: str | None
    value: float
    image: Pixels = field(repr=False, compare=False)


@dataclass(frozen=True)
class Clue:
    """One dimension that a class weighs, with images in which it is highest and lowest."""

    name: str
    english: str
    weight: float
    """Its votes. Under another linear head, what a usual change in it adds to the class's lead."""
    box: Box
    high: tuple[Example, ...]
    low: tuple[Example, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Portrait:
    name: str
    start: int | None
    """The points that a page's class starts with."""
    clues: tuple[Clue, ...]
    """Those for the class, and then those against it; the strongest first on each side."""
    size: tuple[int, int]
    typical: tuple[Pixels, ...]
    """The class's average image, and two that are near it; none without data."""

    @property
    def sides(self) -> list[tuple[str, list[Clue]]]:
        sides = ("For", 1), ("Against", -1)
        return [(title, [c for c in self.clues if c.weight * sign > 0]) for title, sign in sides]

    def weight_text(self, clue: Clue) -> str:
        return f"{clue.weight:+.0f}" if self.start is not None else f"{clue.weight:+.2g}"

    @property
    def footnote(self) -> str:
        if self.start is None:
            return "A number is what a usual rise in that dimension adds to the class's lead."
        return (
            f"The class starts at {self.start:+} points. A sentence adds its votes in full where it"
            " is strong, and nothing where it is absent. The most points win."
        )

    def lines(self) -> list[str]:
        lines = []
        for title, clues in self.sides:
            lines.append(f"{title} {self.name}:" + " nothing." * (not clues))
            for clue in clues:
                lines += [f"  {self.weight_text(clue)}  {clue.name}", f"      {clue.english}"]
            lines.append("")
        return [*lines, self.footnote]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the pictures, ready for JSON."""
        keys = "name", "english", "weight", "box"
        clues = [{key: getattr(clue, key) for key in keys} for clue in self.clues]
        return {"class": self.name, "start": self.start, "clues": clues}

    def __str__(self) -> str:
        return "\n".join(self.lines())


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
        own = self._labels == model.classes[index]
        return {
            "name": model.classes[index],
            "start": start,
            "clues": tuple(self._clue(int(column), float(weights[column])) for column in chosen),
            "size": model.preprocessing.shape[1:],
            "typical": self._typical(own),
        }

    def _typical(self, own: NDArray[np.bool_]) -> tuple[Pixels, ...]:
        if not own.any():
            return ()
        features = self._features[own] / (self._features.std(axis=0) + 1e-6)
        nearest = np.abs(features - np.median(features, axis=0)).sum(axis=1).argsort(kind="stable")
        return as_float(self._images[own]).mean(axis=0), *self._images[own][nearest[:2]]

    def _clue(self, index: int, weight: float) -> Clue:
        graph = self._model.graph
        column, order = graph.columns[index], np.argsort(self._raw[:, index], kind="stable")
        # The very ends are oddities, so the examples come from just inside them.
        places = (
            [round(share * (len(order) - 1)) for share in (0.01, 0.03, 0.05)] if len(order) else []
        )
        high, low = (
            tuple(
                Example(
                    str(self._labels[row]) or None,
                    float(self._features[row, index]),
                    self._images[row],
                )
                for row in dict.fromkeys(rows[places].tolist())
            )
            for rows in (order[::-1], order)
        )
        name = column.sentence.label if graph.head.kind == "votes" else column.name
        box = region_box(column.sentence, column.region, self._model.preprocessing.shape[1:])
        return Clue(name, column.english, weight, box, high, low)
