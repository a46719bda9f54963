"""What a search may propose for a page: short sentences that share one grid.

They are plain: a sentence has its words with their angles and scales, and no setting of its own.
"""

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
from ...graph.nodes import And, Node, Not, Of, Turning, Word
from ...graph.pooling import Grid, Pooling
from ...graph.settings import STYLE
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
        moves = [move for move in settings.moves if move != "and"]
        super().__init__(base, changed(settings, k=STYLE["k"], moves=moves), size, cell, given)
        least = min(self._cells) - 2 * settings.crop
        anywhere = {"turns", "place"} & {*settings.ignore}
        side = 1 if anywhere else settings.grid or (least if least <= 8 else _GRID)
        if side > least:
            raise SightwordError(
                f"a grid of {side} is finer than the {least} cells across the images"
            )
        self._plain = Pooling(crop=settings.crop, grid=(side, side), power=_POWER)
        self._posed = bool({"turns", "mirror"} & {*settings.ignore})
        self._scales = settings.scales or scales_for(size)
        self._more_scales = sorted({*self._scales, *(n * self._scales[-1] // 2 for n in (3, 4))})
        ink = Word(name="ink")
        words = [leaf for leaf in self._leaves if isinstance(leaf, Word)]
        numbers = sorted({word.value or 0.0 for word in words if word.name == "channel"})
        self._channels = [Word(name="channel", value=number) for number in numbers]
        self._has_colour = any(WORDS[word.name].colour for word in words)
        inks = [ink] if ink in self._leaves and side > 1 else []
        self._sources = [*self._channels, *inks] if "of" in self._forms else []
        """The maps that a word is also measured on."""
        self.is_placeless = side == 1 and not self._fixed
        self._textures = self._for_textures() if self.is_placeless else []

    def _for_textures(self) -> list[Detector]:
        ignore, scales = self._settings.ignore, self._scales
        lines = [*textures.marks(scales, ignore), *textures.unevenness(scales, ignore)]
        channels = [f"channel {word.value:g}" for word in self._channels]
        lines += textures.tinted(textures.COLOURS if self._has_colour else channels, scales, ignore)
        found = sentences_above(Graph(layers=(), head=Votes()), read_bodies([*lines, "band all"]))
        nodes = (each.detector.node for each in found)
        plain = [node for node in nodes if self._forms or node.is_simple or self._posed]
        poolings = [changed(self._plain, pool=pool) for pool in ("mean", "max")]
        return [Detector(node=node, pooling=pooling) for node in plain for pooling in poolings]

    def singles(self) -> list[Detector]:
        """Every word at every scale. Their values are kept, so they cost little after one step."""
        if self._fixed or self._textures:
            return self._textures
        scales = self._scales if len(self._present) < _SETTLED else self._more_scales
        words = [leaf for leaf in self._leaves if isinstance(leaf, Word) and "scale" in leaf.style]
        scaled = dict.fromkeys(changed(word, scale=scale) for scale in scales for word in words)
        return [Detector(node=word, pooling=self._plain) for word in scaled]

    def shapes(self, random: Random, stuck: bool) -> list[Detector]:
        """Without rectangles the pictures are large, so shapes are offered only while they win."""
        last_was_simple = self._present and unturned(self._present[-1].node).is_simple
        if self._textures and last_was_simple and not stuck:
            return []
        return super().shapes(random, stuck)

    def allowed(self, detector: Detector) -> Detector:
        node = ignoring(detector.node, self._settings.ignore)
        if self._settings.contrast:
            node = substitute(node, self._with_contrast)
        pooling = changed(detector.pooling, crop=self._plain.crop)
        call = detector.call if node == detector.node else None
        return Detector(node=node, call=call, pooling=pooling)

    def _with_contrast(self, node: Node) -> Node:
        if isinstance(node, Of):
            return changed(node, word=self._with_contrast(node.word))
        has_one = isinstance(node, Word) and "contrast" in node.style
        return changed(node, contrast=self._settings.contrast) if has_one else node

    def mutant(self, random: Random, parent: Detector) -> Detector:
        """What must be ignored is set aside while the sentence changes."""
        if not self._posed:
            return super().mutant(random, parent)
        child = super().mutant(random, changed(parent, node=unturned(parent.node), call=None))
        how: Turning = getattr(parent.node, "how", "mirror")
        how = random.choice(_TURNINGS) if how == "mirror" or random.random() < 0.2 else how
        return Detector(
            node=ignoring(child.node, self._settings.ignore, how), pooling=child.pooling
        )

    def fresh(self, random: Random, count: int, most: int) -> list[Detector]:
        """Most are one word at its strongest, or measured on one channel or on the ink."""
        found, peak = [], changed(self._plain, pool="max" if "pooling" in self._moves else "mean")
        for leaf in random.choices(self._leaves, k=0 if self._fixed else count * 3 // 4):
            node = self._remeasured(random, leaf)
            if (
                isinstance(node, Word)
                and "contrast" in node.style
                and self._sources
                and random.random() < (0.9 if self._channels else 0.5)
            ):
                source = random.choice(self._sources) if self._channels else self._sources[0]
                found.append(Detector(node=Of(word=node, source=source), pooling=self._plain))
            else:
                found.append(Detector(node=node, pooling=peak))
        return found + super().fresh(random, count - len(found), most)

    def _measures(self, random: Random, word: Word) -> dict[str, Any]:
        scales = self._scales if len(self._present) < _SETTLED else self._more_scales
        return {"scale": random.choice(scales)} if "scale" in WORDS[word.name].settings else {}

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
        """Whether it fits on a line with its name and rectangle, and is no mere opposite.

        It may stand a second time, over another rectangle.
        """
        node, anywhere = detector.node, detector.pooling.grid == (1, 1)
        name = " " * (16 if anywhere else 18)  # Its real name depends on the rest of the page.
        line = f"  {name}: {phrase(node, style_of(node))} over {'all' if anywhere else 'r1-2c3-4'}"
        # A lone word has its place from its rectangle, and needs no offset.
        terms = leaves(unturned(node) if self._posed else node)
        placed = any(each.dx == each.dy == 0 for each in terms)
        # A vote against a sentence says what a vote for its opposite would.
        opposite = isinstance(unturned(node), Not) and not self._is_darkest(detector)
        return self._fixed or (placed and not opposite and len(line) <= WIDTH and is_sound(node))

    @staticmethod
    def _is_darkest(detector: Detector) -> bool:
        source = detector.node.children[0]
        is_pixel = isinstance(source, Word) and source.name == "pixel"
        return is_pixel and detector.pooling.pool == "max"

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
        found = super().plainer(inside if self._posed else detector)
        found = [self.allowed(each) for each in found if each.pooling.grid == grid]
        return [each for each in found if not self._posed or each.node != detector.node]

    def _first_pooling(self, random: Random, most: int) -> Pooling:
        return (
            self._repooled(random, self._plain)
            if "pooling" in self._moves and random.random() < 0.2
            else self._plain
        )

    def _repooled(self, random: Random, pooling: Pooling) -> Pooling:
        return changed(pooling, pool="mean" if pooling.pool == "max" else "max")

    def _reworded(self, random: Random, node: Node) -> Node:
        """Also turns one word to the next angle, or changes its scale."""
        old = random.choice([part for part in written(node) if not part.children] or [node])
        if self._fixed or not (isinstance(old, Word) and old.style) or random.random() < 0.25:
            return super()._reworded(random, node)
        info, options = WORDS[old.name], self._measures(random, old)
        if info.domain == "channel":
            options["value"] = random.choice(self._channels or [old]).value
        elif info.domain:
            values = choices(info.domain, old.orientations)
            turned = values.index(old.value or 0.0) + random.choice((-1, 1))
            options["value"] = values[turned % len(values)]
        key = random.choice([*options])
        new = changed(old, **{key: options[key]})
        return substitute(node, lambda part: new if part == old else part)
