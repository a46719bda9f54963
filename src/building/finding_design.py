"""Suiting a page that finds to its pictures: the cell, the magnification and the light."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ..compiler.compile import compile_spec
from ..compiler.resolve.outline import PAGE_LAYER
from ..data.marked.sizes import spacing_of, thickness_of
from ..data.marked.things import Thing
from ..data.prepare.pixels import as_float
from ..graph import rewrite
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import unvoted
from ..graph.layers import Detector, Layer
from ..graph.nodes import Word
from ..graph.settings import Light
from ..models.finding.faults import blur_of
from ..models.finding.grid import Floats
from ..models.finding.lesson import Lesson
from ..models.finding.measures import is_mixed
from ..models.finding.seen import SeenPictures
from ..search.propose.finding_moves import RIM, FindingProposer
from ..search.settings import Settings

_CELLS = 2, 4, 8
"""In the pixels that the page sees."""
_THINNEST = 3
"""Nine in ten marks must stay so many pixels wide. A fault is often thinner than its mark."""
_BETTER = 0.85
"""A slower or less sturdy design must bring the held-out loss below this share."""
_MEASURED, _THINGS = 12, 20
"""The pictures of each class whose marks are measured, and the marks of it in each."""
_SMALL, _SHRUNK = 100, 256
"""The side of a picture that gets the finest cells, and the least that good ones shrink to."""
_SOFT = 0.8
"""The σ of a blur that is about two pixels wide."""
_UNEVEN, _CONTRAST = 0.15, 32
"""From this standard deviation of brightness, as a share of the mean, contrast is evened out."""


@dataclass(frozen=True)
class FindingDesign:
    magnify: float
    cell: int
    light: Light
    contrast: int = 0

    def __str__(self) -> str:
        size = "at their own size" if self.magnify == 1 else f"shrunk to 1/{1 / self.magnify:g}"
        light = "with brightness normalised" if self.light == "relative" else "as they are lit"
        evened = ", and local contrast evened out" if self.contrast else ""
        return f"pictures {size}, {light}{evened}; cells of {self.cell / self.magnify:g} pixels"

    def settings(self, settings: Settings) -> Settings:
        ignore = [*settings.ignore, "light"] if self.light == "relative" else settings.ignore
        return changed(settings, cell=self.cell, ignore=ignore, contrast=self.contrast)

    def base(self, start: Graph, lesson: Lesson) -> Graph:
        """What the search starts from."""
        magnify = self.magnify if self.magnify != 1 or start.images.magnify else None
        base = changed(start, images=changed(start.images, magnify=magnify))
        if not lesson.false_alarms or any(d.name == RIM for y in base.layers for d in y.detectors):
            return base
        (rim,) = compile_spec(
            f"layer parts hidden cell={self.cell} light={self.light}\n"
            f"{RIM}: (edge 0 scale 8 with any turn > 0.5) with slack 3\nhead finds"
        ).layers
        rim = changed(rim, name=rewrite.new_layer_name(base, rim.name))
        return changed(base, layers=(rim, *base.layers))

    def first_look(self, start: Graph, lesson: Lesson, settings: Settings) -> Graph:
        """A few quick sentences of every kind, by which designs are compared and cells drawn."""
        words = FindingProposer(self.settings(settings), lesson.count).first_words()
        return self.with_sentences(rewrite.remove(self.base(start, lesson), lambda *_: True), words)

    def with_sentences(self, below: Graph, sentences: Sequence[Detector]) -> Graph:
        name = rewrite.new_layer_name(below, PAGE_LAYER)
        layer = Layer(name=name, cell=self.cell, normalise="none", detectors=(*sentences,))
        return rewrite.add(below, layer, head=unvoted(below.head))


def designs(
    lesson: Lesson, start: Graph, settings: Settings, tick: Callable[[], None]
) -> Iterator[FindingDesign]:
    """The safest first, and then each that takes its place. What ``start`` states is kept."""
    own = changed(start, images=changed(start.images, magnify=None))
    pictures = lesson.seen(lesson.parted[0], own)
    sizes = _sizes(lesson, start, pictures)
    lights = {node.light for node in start.nodes if isinstance(node, Word) and node.style}
    is_absolute = lights == {"absolute"} and "light" not in settings.ignore
    contrast = _CONTRAST if lesson.false_alarms and not lights and _is_uneven(pictures) else 0
    light: Light = "absolute" if is_absolute else "relative"
    options = [FindingDesign(*size, light, contrast) for size in sizes]
    yield options[-1]

    def loss(design: FindingDesign) -> float:
        tick()
        return lesson.learner(design.first_look(start, lesson, settings), tick).rough_loss()

    if lesson.false_alarms or (lights and len(options) == 1):
        return
    losses = {design: loss(design) for design in options}
    yield (best := next(d for d in options if min(losses.values()) >= _BETTER * losses[d]))
    if not (lights or "light" in settings.ignore):
        absolute = replace(best, light="absolute")
        losses[absolute] = loss(absolute)
        yield (best := absolute if losses[absolute] < _BETTER * losses[best] else best)
    if not (lights or lesson.count):
        evened = replace(best, contrast=_CONTRAST)
        losses[evened] = loss(evened)
        yield evened if losses[evened] < _BETTER * losses[best] else best


def _sizes(lesson: Lesson, start: Graph, pictures: SeenPictures) -> list[tuple[float, int]]:
    """Magnifications and their cells, smallest first. All have the same cells in the picture."""
    given = start.images.magnify
    if start.dimensions:
        return [(given or 1, start.voting_cell)]
    least = 1 if math.sqrt(pictures.usual_pixels) < _SMALL else 2
    if lesson.false_alarms:
        return [(given or _without_marks(pictures), 2 * least)]
    side, thinnest = math.inf, math.inf
    for name in lesson.classes:
        rows = [n for n, each in enumerate(pictures.pictures) if name in each.names]
        some = (pictures[n].things for n in rows[:: -(-len(rows) // _MEASURED) or 1])
        things = [[thing for thing in own if thing.name == name] for own in some]
        own_side, own_thinnest = _cell_for(things, is_mixed(pictures.is_marked))
        side, thinnest = min(side, own_side), min(thinnest, own_thinnest)
    side = max(least, 2 ** math.floor(math.log2(min(max(side, 1), 64))))
    if given:
        return [(given, max(1, round(side * given)))]
    allowed = [cell for cell in _CELLS if cell <= side and thinnest * cell / side >= _THINNEST]
    return [(cell / side, cell) for cell in allowed] or [(1, side)]


def _greys(pictures: SeenPictures) -> list[Floats]:
    return [as_float(pictures[n].pixels).mean(axis=0) for n in pictures.sample(0)[:10].tolist()]


def _is_uneven(pictures: SeenPictures) -> bool:
    """Whether shading or outlines make one part of a picture much brighter than another."""
    parts = (
        Image.fromarray(grey).resize((8, 8), Image.Resampling.BOX) for grey in _greys(pictures)
    )
    return bool(
        np.median([np.std(own) / (np.mean(own) + 1e-9) for own in map(np.asarray, parts)]) > _UNEVEN
    )


def _without_marks(pictures: SeenPictures) -> float:
    """No fault is finer than the lens, so pictures are halved while it spans two pixels."""
    greys, magnify = _greys(pictures), 1.0
    while np.median([*map(blur_of, greys)]) >= _SOFT and min(map(np.size, greys)) >= 4 * _SHRUNK**2:
        greys, magnify = [np.asarray(Image.fromarray(g).reduce(2)) for g in greys], magnify / 2
    return magnify


def _cell_for(pictures: Sequence[Sequence[Thing]], is_inspection: bool) -> tuple[float, float]:
    """The widest cell that suits one class's things, and the width of the thinner ones."""
    things = [thing for own in pictures for thing in own[:: len(own) // _THINGS + 1]]
    if not things:
        return math.inf, math.inf
    thin, usual = np.quantile([*map(thickness_of, things)], [0.1, 0.5]).tolist()
    if np.mean([thing.is_exact for thing in things]) > 0.5:
        # A mask's outline matters less where the question is whether a picture has a fault.
        return min(usual / 1.5, 8 if is_inspection else 4), thin
    if usual <= 3:  # Dots say only how close together things are.
        return min(spacing_of(pictures) / 3, 4), spacing_of(pictures) / 3
    return usual / 4, thin
