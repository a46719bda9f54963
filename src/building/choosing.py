"""Choosing a Design on training pictures: each choice is tried with a quick spec and a quick head.

A larger size, a grid or fewer scales must be clearly better to be taken. Ignoring a change of the
picture, or its colour, must only cost nothing. Half of the pictures are changed ones, so that no
choice wins by being fragile.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.changes import Ignorable, Variation
from ..data.dataset import Split
from ..data.prepare.arrays import blocks
from ..data.prepare.pixels import conform, join
from ..data.preprocessing import Preprocessing
from ..graph.graph import Graph
from ..graph.pooling import Grid
from ..models.fitting import ClassWeight
from ..models.leave_one_out import Errors, LeaveOneOut, standard_error
from ..models.sturdy import variation_for
from ..runtime.extract import extract
from .design import Design, Place

SAMPLE = 1500
_NOTHING = 0.002
"""A cost, as a share of the images, that does not count."""
_SEEING, _ENOUGH = 0.6, 0.15
"""Shares of the errors of guessing. Above the first, nothing is known to cost nothing."""


def _is_clear(gain: Errors, standard_errors: float = 1.3) -> bool:
    return bool(gain.mean() > max(_NOTHING, standard_errors * standard_error(gain)))


class Chooser:
    def __init__(
        self,
        sample: Split,
        classes: tuple[str, ...],
        weight: ClassWeight,
        share: float,
        tick: Callable[[], None],
    ) -> None:
        """``sample`` is that ``share`` of the training pictures, at the largest size."""
        self._judge = LeaveOneOut.of(sample, classes, weight, len(sample))
        self._classes, self._weight, self._share, self._tick = classes, weight, share, tick
        self._errors, self._varied = cache(self._measured), cache(self._changed)

    def designs(self, first: Design, sizes: list[Grid], may_ignore: bool) -> Iterator[Design]:
        """The design after each choice. ``first`` has what the user requires, and ``sizes[0]``."""
        self._tick()
        pictures = replace(self._judge.pictures, images=self._at(first.size))
        mild = variation_for(pictures, self._classes, self._weight, first.ignore).mild
        yield (design := replace(first, mild=mild))
        places: list[Place] = (
            ["middle"] if {"turns", "place"} & {*first.ignore} else ["middle", "grid"]
        )
        if first.place != "grid":
            yield (design := self._better(design, *(replace(design, place=p) for p in places)))
        for size in sizes[1:]:
            smaller = math.prod(size) < math.prod(design.size)
            if smaller or self._errors(design, 0).mean() > 10 * _NOTHING:
                yield (design := self._better(design, design.at(size)))
        if self._errors(design, 0).mean() > _SEEING * self._judge.guessing:
            yield replace(design, first_words="tell little")
            return
        if len(scales := design.scales) > 2:
            fewer = (replace(design, scales=some) for some in (scales[1:], scales[:-1]))
            yield (design := self._better(design, *fewer))
        if design.colour:
            design = self._if_free(design, replace(design, tints=()))
        yield design
        # Where first words leave much, the rest is judged with the sentences that will take it up.
        depth = int(not self._suffice(design) and design.place != "grid")
        if design.place == "grid" and may_ignore:  # Relative light rules out the library's shapes.
            yield (design := self._better(design, design.ignoring("light")))
        wishes: list[Ignorable] = [] if design.place == "grid" else ["mirror", "light", "turns"]
        for wish in wishes:
            if may_ignore and (wish != "turns" or design.size[0] == design.size[1]):
                yield (design := self._if_free(design, design.ignoring(wish), depth))
            if depth and wish == "mirror":  # With half the sentences, a small gain shows.
                yield (design := self._better(design, replace(design, place="middle"), depth=depth))
        raised = design.with_contrast()
        plain, lifted = (self._measured_by(each.page_words(), each) for each in (design, raised))
        # Contrast helps a few sentences more than it does many, so this trial underrates it.
        yield (design := design if _is_clear(lifted - plain, 2.5) else raised)
        yield replace(design, first_words="suffice" if self._suffice(design) else "help")

    def _suffice(self, design: Design) -> bool:
        return bool(self._errors(design, 0).mean() < _ENOUGH * self._judge.guessing)

    def _better(self, standing: Design, *rivals: Design, depth: int = 0) -> Design:
        own = self._errors(standing, depth)
        clear = (rival for rival in rivals if _is_clear(own - self._errors(rival, depth)))
        return min(clear, key=lambda each: self._errors(each, depth).mean(), default=standing)

    def _if_free(self, standing: Design, simpler: Design, depth: int = 0) -> Design:
        # Of many pictures this is only a sample, and then the doubt does not excuse a cost.
        cost = self._errors(simpler, depth) - self._errors(standing, depth)
        is_free = cost.mean() <= (_NOTHING + standard_error(cost)) * self._share
        return simpler if is_free else standing

    def _measured(self, design: Design, depth: int) -> Errors:
        return self._measured_by(design.graph(depth), design)

    def _measured_by(self, graph: Graph, design: Design) -> Errors:
        self._tick()
        return self._judge.errors(extract(graph, self._varied(design.size, design.variation)))

    def _at(self, size: Grid) -> NDArray[Any]:
        images = np.asarray(self._judge.pictures.images)
        rule = Preprocessing(height=size[0], width=size[1], channels=images.shape[1])
        return join([conform(block, rule) for _, block in blocks(images)])

    def _changed(self, size: Grid, variation: Variation) -> NDArray[Any]:
        return variation.half_changed(self._at(size))
