"""The part of a spec that a search leaves alone, and the layer that it fills."""

import math
from collections.abc import Sequence

from ..compiler.extension import library_for
from ..compiler.resolve.outline import PAGE_LAYER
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


class Frame(Frozen):
    below: Graph
    name: str
    cell: int
    normalise: Normalise
    head: HeadSpec | None = None
    """Set while ``below`` shows the head nothing, and so is an empty page whatever the head."""

    @property
    def is_page(self) -> bool:
        return (self.head or self.below.head).kind == "votes"

    @classmethod
    def around(
        cls, base: Graph, settings: Settings, size: Grid, head: HeadSpec | None = None
    ) -> tuple["Frame", tuple[Detector, ...]]:
        """A new layer on top of the base; for a page, or without the move ``add``, its top layer.

        ``head`` is for a base that is empty.
        """
        page = (head or base.head).kind == "votes"
        if base.layers and (not base.layers[-1].hidden if page else "add" not in settings.moves):
            *below, top = base.layers
            if top.is_linked:
                raise SightwordError(
                    f"a search revises layer `{top.name}` one sentence at a time, but its sentences"
                    " read one another; move those that are read to a hidden layer below it"
                )
            if not page and (top.hidden or all(layer.hidden for layer in below)):
                raise SightwordError(
                    "without the move `add`, a search revises the base's top layer, "
                    "which needs a layer below it; neither may be hidden"
                )
            lower = changed(base, layers=tuple(below), head=unvoted(base.head))
            frame = cls(below=lower, name=top.name, cell=top.cell, normalise=top.normalise)
            return frame, top.detectors
        read = (layer.cell for layer in base.layers if any(d.name for d in layer.detectors))
        unit = math.lcm(*read)
        # The article's 2 pixels, but 1 for tiny images, and at most about 64 cells a side.
        usual = 1 if min(size) < 16 else max(2, math.ceil(math.sqrt(size[0] * size[1]) / 64))
        cell = settings.cell or math.ceil(usual / unit) * unit
        if cell % unit:
            raise SightwordError(f"the cell must be a multiple of {unit} to read the base's names")
        if page and settings.normalise != "none":
            raise SightwordError("a page's sentences stand alone; leave out --normalise")
        name, lower = (
            new_layer_name(base, PAGE_LAYER if page else "found"),
            changed(base, head=unvoted(base.head)),
        )
        return cls(below=lower, name=name, cell=cell, normalise=settings.normalise, head=head), ()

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
        return rewrite.values_of([*rewrite.hidden(self.below.layers * reads), top], Prototypes())

    def _top(self, detectors: Sequence[Detector], normalise: Normalise) -> Layer:
        return Layer(name=self.name, cell=self.cell, normalise=normalise, detectors=(*detectors,))
