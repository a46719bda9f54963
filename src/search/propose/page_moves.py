"""What a search may propose for a page: short sentences that share one grid."""

from collections.abc import Sequence
from random import Random
from typing import Any

from ...compiler.extension import read_bodies, sentences_above
from ...errors import SightwordError
from ...graph.describe.alignment import WIDTH
from ...graph.describe.line import phrase, style_of
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import Votes
from ...graph.layers import Detector
from ...graph.nodes import And, Node, Turning, Word
from ...graph.pooling import Grid, Pooling
from ...graph.trees import all_of, leaves, substitute, with_slack, written
from ...graph.words import WORDS, choices
from ..settings import Settings
from . import textures
from .candidates import Vocabulary
from .depth import is_sound
from .ignoring import ignoring, unturned
from .moves import Proposer
from .vocabulary import scales_for

_GRID = 7
_POWER = 0.5
_GAMMAS = (0.25, 0.5, 1.0, 2.0)
_CONTRASTS = (0, 0, 0, 0, 0, 0, 1, 2, 4)
"""Repeats are drawn more often."""
_TURNINGS: tuple[Turning, ...] = "strongest", "weakest", "any"
_SETTLED = 10
"""Coarser words are offered from so many sentences on. Taken first, they blur what others need."""


class PageProposer(Proposer):
    def __init__(
        self,
        base: Graph,
        settings: Settings,
        size: Grid,
        cell: int,
        given: Vocabulary | None = None,
    ) -> None:
        super().__init__(base, settings, size, cell, given)
        least = min(self._cells)
        side = (
            1 if "turns" in settings.ignore else settings.grid or (least if least <= 8 else _GRID)
        )
        if side > least:
            raise SightwordError(
                f"a grid of {side} is finer than the {least} cells across the images"
            )
        self._plain = Pooling(grid=(side, side), power=_POWER)
        self._scales = scales_for(size)
        self._more_scales = sorted({*self._scales, *(n * self._scales[-1] // 2 for n in (3, 4))})

        self._textures = self._for_textures() if side == 1 and not self._fixed else []

    def _for_textures(self) -> list[Detector]:
        ignore, scales = self._settings.ignore, self._scales
        lines = [*textures.marks(scales, ignore), *textures.unevenness(scales, ignore)]
        lines += [f"{line} contrast=4" for line in textures.marks(scales, ignore)]
        colour = any(isinstance(leaf, Word) and WORDS[leaf.name].colour for leaf in self._leaves)
        lines += [*textures.colours(scales)] * colour
        found = sentences_above(Graph(layers=(), head=Votes()), read_bodies(lines))
        nodes = (each.detector.node for each in found)
        plain = [node for node in nodes if self._forms or node.is_simple or self._settings.ignore]
        poolings = [changed(self._plain, pool=pool) for pool in ("mean", "max")]
        return [Detector(node=node, pooling=pooling) for node in plain for pooling in poolings]

    def survey(self, random: Random, stuck: bool) -> list[Detector]:
        """Without rectangles the values are kept, so these cost nothing after the first step."""
        return super().survey(random, stuck) * (stuck or not self._textures) + self._textures

    def allowed(self, detector: Detector) -> Detector:
        if not self._settings.ignore:
            return detector
        return Detector(
            node=ignoring(detector.node, self._settings.ignore), pooling=detector.pooling
        )

    def mutant(self, random: Random, parent: Detector) -> Detector:
        """What must be ignored is set aside while the sentence changes."""
        if not ({"turns", "mirror"} & {*self._settings.ignore}):
            return super().mutant(random, parent)
        child = super().mutant(random, changed(parent, node=unturned(parent.node), call=None))
        how: Turning = getattr(parent.node, "how", "mirror")
        how = random.choice(_TURNINGS) if how == "mirror" or random.random() < 0.2 else how
        return Detector(
            node=ignoring(child.node, self._settings.ignore, how), pooling=child.pooling
        )

    def fresh(self, random: Random, count: int, most: int) -> list[Detector]:
        """Most are single words, each measured in a way of its own: those are what mostly pay."""
        singles = [
            Detector(node=self._remeasured(random, leaf), pooling=self._first_pooling(random, most))
            for leaf in random.choices(self._leaves, k=0 if self._fixed else count * 7 // 8)
        ]
        return singles + super().fresh(random, count - len(singles), most)

    def _measures(self, random: Random, word: Word) -> dict[str, Any]:
        options: dict[str, Sequence[float]] = {
            "scale": self._scales if len(self._present) < _SETTLED else self._more_scales,
            "gamma": _GAMMAS,
            "contrast": _CONTRASTS,
        }
        known = WORDS[word.name].settings
        return {key: random.choice(values) for key, values in options.items() if key in known}

    def _remeasured(self, random: Random, leaf: Node) -> Node:
        if not isinstance(leaf, Word):
            return leaf
        return changed(leaf, **self._measures(random, leaf))

    def word_pairs(self, random: Random, count: int) -> list[Detector]:
        """Every word, on average and at its strongest, and some pairs anywhere in the image."""
        if self._fixed:
            return []
        pools = ("mean", "max") if "pooling" in self._moves else ("mean",)
        poolings = [changed(self._plain, pool=pool) for pool in pools]
        poolings += [changed(pooling, grid=(1, 1)) for pooling in poolings[1:]]
        singles = [Detector(node=leaf, pooling=each) for leaf in self._leaves for each in poolings]
        return singles + super().word_pairs(random, count // 4)

    def unplaced(self, detector: Detector) -> Detector:
        pooling = detector.pooling
        # An arrangement that may lie anywhere would only overfit a rectangle.
        grid = (
            pooling.grid
            if pooling.grid == (1, 1) and not detector.node.is_simple
            else self._plain.grid
        )
        pool = "mean" if pooling.pool == "smooth" else pooling.pool
        return changed(detector, pooling=changed(self._plain, pool=pool, grid=grid))

    def fits(self, detector: Detector, most: int) -> bool:
        """Whether it fits on a line with its name and rectangle. Its settings may run on."""
        node, anywhere = detector.node, detector.pooling.grid == (1, 1)
        name = " " * (16 if anywhere else 18)  # Its real name depends on the rest of the page.
        line = f"  {name}: {phrase(node, style_of(node))} over {'all' if anywhere else 'r1-2c3-4'}"
        # A lone word has its place from its rectangle, and needs no offset.
        terms = leaves(unturned(node) if self._settings.ignore else node)
        placed = any(each.dx == each.dy == 0 for each in terms)
        return self._fixed or (placed and len(line) <= WIDTH and is_sound(node))

    def looser(self, detector: Detector) -> list[Detector]:
        """Two things that meet anywhere in a picture seldom always meet in one cell."""
        node = detector.node
        if not (self._textures and "slack" in self._forms and isinstance(node, And)):
            return []
        nodes = (
            all_of([*node.terms[:-1], with_slack(node.terms[-1], n)], node.form) for n in (1, 2)
        )
        return [Detector(node=each, pooling=detector.pooling) for each in nodes]

    def plainer(self, detector: Detector) -> list[Detector]:
        grid = self.unplaced(detector).pooling.grid
        inside = changed(detector, node=unturned(detector.node), call=None)
        found = super().plainer(inside if self._settings.ignore else detector)
        found = [self.allowed(each) for each in found if each.pooling.grid == grid]
        return [each for each in found if not self._settings.ignore or each.node != detector.node]

    def _first_pooling(self, random: Random, most: int) -> Pooling:
        return (
            self._repooled(random, self._plain)
            if "pooling" in self._moves and random.random() < 0.2
            else self._plain
        )

    def _repooled(self, random: Random, pooling: Pooling) -> Pooling:
        return changed(pooling, pool="mean" if pooling.pool == "max" else "max")

    def _reworded(self, random: Random, node: Node) -> Node:
        """Also turns one word to the next angle, or changes how it is measured."""
        old = random.choice([part for part in written(node) if not part.children] or [node])
        if self._fixed or not (isinstance(old, Word) and old.style) or random.random() < 0.25:
            return super()._reworded(random, node)
        info, options = WORDS[old.name], self._measures(random, old)
        if info.domain:
            values = choices(info.domain, old.orientations)
            turned = values.index(old.value or 0.0) + random.choice((-1, 1))
            options["value"] = values[turned % len(values)]
        key = random.choice([*options])
        new = changed(old, **{key: options[key]})
        return substitute(node, lambda part: new if part == old else part)
