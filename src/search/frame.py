"""The part of a spec that a search leaves alone, and the layer that it fills."""

import math
from collections.abc import Sequence

from ..compiler.extension import library_for
from ..errors import SightwordError
from ..graph import rewrite
from ..graph.frozen import Frozen, changed
from ..graph.graph import Graph
from ..graph.heads import HeadSpec, Prototypes, unvoted
from ..graph.layers import Detector, Layer
from ..graph.pooling import Grid
from ..graph.rewrite import new_layer_name
from ..graph.settings import Normalise
from .settings import Settings


def usual_cell(size: Grid) -> int:
    """The article's 2 pixels, but 1 for tiny images, and at most about 64 cells a side."""
    return 1 if min(size) < 16 else max(2, math.ceil(math.sqrt(size[0] * size[1]) / 64))


class Frame(Frozen):
    below: Graph
    name: str
    cell: int
    normalise: Normalise
    head: HeadSpec | None = None
    """Set while ``below`` shows the head nothing, and so is an empty page whatever the head."""

    @classmethod
    def revising(cls, base: Graph) -> tuple["Frame", tuple[Detector, ...]]:
        """The frame of the base's own top layer, and that layer's sentences."""
        *below, top = base.layers
        if top.is_linked:
            raise SightwordError(
                f"a search revises layer `{top.name}` one sentence at a time, but its sentences"
                " read one another; move those that are read to a hidden layer below it"
            )
        lower = changed(base, layers=tuple(below), head=unvoted(base.head))
        return cls(
            below=lower, name=top.name, cell=top.cell, normalise=top.normalise
        ), top.detectors

    @classmethod
    def above(
        cls, base: Graph, name: str, settings: Settings, size: Grid, head: HeadSpec | None = None
    ) -> "Frame":
        """The frame of a new layer. ``head`` is for a base that is empty."""
        read = (layer.cell for layer in base.layers if any(d.name for d in layer.detectors))
        unit = math.lcm(*read)
        cell = settings.cell or math.ceil(usual_cell(size) / unit) * unit
        if cell % unit:
            raise SightwordError(f"the cell must be a multiple of {unit} to read the base's names")
        return cls(
            below=changed(base, head=unvoted(base.head)),
            name=new_layer_name(base, name),
            cell=cell,
            normalise=settings.normalise,
            head=None if base.dimensions else head,
        )

    def with_below(self, below: Graph) -> "Frame":
        head = self.head or self.below.head
        return changed(self, below=below, head=None if below.head == head else head)

    def graph(self, detectors: Sequence[Detector]) -> Graph:
        if not detectors:
            return self.below
        top = self._top(detectors, self.normalise)
        return rewrite.add(
            self.below, top, library_for(self.below.kinds), head=self.head or self.below.head
        )

    def alone(self, detectors: Sequence[Detector]) -> Graph:
        """A Graph of just these detectors' values, before any norm that they would share."""
        reads = any(detector.node.names for detector in detectors)
        top = self._top(detectors, "detector" if self.normalise == "detector" else "none")
        return rewrite.values_of(
            [*rewrite.hidden(self.below.layers if reads else ()), top], Prototypes()
        )

    def _top(self, detectors: Sequence[Detector], normalise: Normalise) -> Layer:
        return Layer(name=self.name, cell=self.cell, normalise=normalise, detectors=(*detectors,))
