"""Layers and their detectors."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from .frozen import Frozen
from .nodes import Call, Node
from .pooling import Pooling
from .settings import Cell, Normalise, Rounds
from .spelling import Label, LayerName

Wording = Annotated[
    str, Field(max_length=1000), AfterValidator(lambda text: " ".join(text.split()))
]


class Detector(Frozen):
    """One sentence: a map, and how it is pooled."""

    node: Node
    pooling: Pooling = Field(default_factory=Pooling)
    name: Label | None = None
    """Lets later sentences read the map."""
    says: Wording | None = None
    """The author's own English."""
    call: Call | None = None
    """Set when the sentence is one use of a kind, unless its node tells that (``recognise``)."""

    @property
    def terms(self) -> int:
        return 1 if self.call else self.node.length


class Layer(Frozen):
    """Detectors that share a cell size and a norm."""

    name: LayerName
    cell: Cell = 1
    hidden: bool = False
    normalise: Normalise = "layer"
    rounds: Rounds | None = None
    """Makes it a loop, whose names are read as they were in the round before."""
    detectors: Annotated[tuple[Detector, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        unnamed = [(d.node.key, d.pooling) for d in self.detectors if not d.name]
        if len(set(unnamed)) < len(unnamed):
            raise ValueError(f"layer `{self.name}` has the same sentence twice")
        return self

    @property
    def dimensions(self) -> int:
        return 0 if self.hidden else sum(d.pooling.dimensions for d in self.detectors)

    @property
    def is_linked(self) -> bool:
        """Whether its sentences read one another."""
        names = {detector.name for detector in self.detectors}
        return any(not names.isdisjoint(detector.node.names) for detector in self.detectors)

    def smallest_image(self, detector: Detector) -> tuple[int, int]:
        """The least height and width that give each region of the grid a whole cell."""
        rows, columns = detector.pooling.grid
        margin = 2 * detector.pooling.crop
        return (rows + margin) * self.cell, (columns + margin) * self.cell


def named_in(layers: Iterable[Layer]) -> dict[str, Detector]:
    return {d.name: d for layer in layers for d in layer.detectors if d.name}
