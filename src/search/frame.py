"""The part of a spec that a search leaves alone, and the layer that it fills."""

import math
from collections.abc import Sequence

from ..compiler.extension import library_for
from ..errors import SightwordError
from ..graph import rewrite
from ..graph.frozen import Frozen, changed
from ..graph.graph import Graph
from ..graph.layers import Detector, Layer
from ..graph.nodes import Ref, leaves
from ..graph.pooling import Grid
from ..graph.rewrite import new_layer_name
from ..graph.settings import Normalise
from .settings import Settings


class Frame(Frozen):
    below: Graph
    name: str
    cell: int
    normalise: Normalise

    @classmethod
    def around(
        cls, base: Graph, settings: Settings, size: Grid
    ) -> tuple["Frame", tuple[Detector, ...]]:
        """A new layer on top of the base; without the move ``add``, its own top layer."""
        if "add" not in settings.moves:
            *below, top = base.layers
            if top.hidden or all(layer.hidden for layer in below):
                raise SightwordError(
                    "without the move `add`, a search revises the base's top layer, "
                    "which needs a layer below it; neither may be hidden"
                )
            lower = changed(base, layers=tuple(below))
            frame = cls(below=lower, name=top.name, cell=top.cell, normalise=top.normalise)
            return frame, top.detectors
        read = (layer.cell for layer in base.layers if any(d.name for d in layer.detectors))
        unit = math.lcm(*read)
        # The article's 2 pixels, but 1 for tiny images, and at most about 64 cells a side.
        usual = 1 if min(size) < 16 else max(2, math.ceil(math.sqrt(size[0] * size[1]) / 64))
        cell = settings.cell or math.ceil(usual / unit) * unit
        if cell % unit:
            raise SightwordError(f"the cell must be a multiple of {unit} to read the base's names")
        name = new_layer_name(base, "found")
        return cls(below=base, name=name, cell=cell, normalise=settings.normalise), ()

    def graph(self, detectors: Sequence[Detector]) -> Graph:
        if not detectors:
            return self.below
        top = self._top(detectors, self.normalise)
        return rewrite.add(self.below, top, library_for(self.below.kinds))

    def alone(self, detectors: Sequence[Detector]) -> Graph:
        """A Graph of just these detectors' values, before any norm that they would share."""
        reads = any(isinstance(s, Ref) for d in detectors for s, _, _ in leaves(d.node))
        top = self._top(detectors, "detector" if self.normalise == "detector" else "none")
        return rewrite.values_of([*rewrite.hidden(self.below.layers * reads), top], self.below.head)

    def _top(self, detectors: Sequence[Detector], normalise: Normalise) -> Layer:
        return Layer(name=self.name, cell=self.cell, normalise=normalise, detectors=(*detectors,))
