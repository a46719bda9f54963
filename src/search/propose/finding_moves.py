"""What a search may propose for a page that finds: a word, alone or gathered over some cells.

A mirror image of a picture gets the same values. A slant to one side alone is offered only when
nothing else helps.
"""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Self

from pydantic import ValidationError

from ...graph.describe.line import phrase, style_of
from ...graph.frozen import changed
from ...graph.layers import Detector
from ...graph.nodes import And, Average, Long, Node, Not, Of, Ref, Slack, Turned, Unless, Word
from ...graph.pooling import PEAK, Pooling
from ...graph.rewrite import repooled
from ...graph.settings import Light
from ...graph.trees import all_of, substitute, with_slack, written
from ..settings import Settings
from .proposals import Proposals

SCALES = 1, 2, 4, 8
RIM = "rim"
"""The name of a hidden sentence, which a page of good pictures may read."""
_STEPS = 1, 2, 3, 4, 6, 8, 12, 16
"""The scales, and the cells of an average or a slack, that a sentence may change to."""
_LENGTHS = 4, 6, 8, 12, 16, 24, 32, 48, 64
_AROUND = 8
_LINES = "darkline", "brightline"
_SPOTS = "darkspot", "brightspot", "texture"
_FEW_CHANNELS = 4
_WIDEST = 64
"""In characters."""


class FindingProposer(Proposals):
    is_placeless = True

    def __init__(self, settings: Settings, counts: bool) -> None:
        """``settings.words`` are those that tell the channels apart."""
        self._settings, self._counts = settings, counts
        self._light: Light = "relative" if "light" in settings.ignore else "absolute"
        self._pooling = Pooling(**PEAK, power=1 if counts else 0.5)
        self._present: Sequence[Detector] = ()

    def beside(self, present: Sequence[Detector]) -> Self:
        _ = self._vocabulary  # The copies share it.
        own = copy.copy(self)
        own._present = present
        return own

    def first_words(self) -> list[Detector]:
        """Few and quick, but of every kind."""
        nodes = [*self._tones, *(Average(source=tone, cells=4) for tone in self._tones)]
        for scale in SCALES[:3]:
            shapes: list[Node] = [self._word(name, scale=scale) for name in _SPOTS]
            shapes += [_turned(self._word(name, 0, scale)) for name in ("edge", *_LINES)]
            shapes += [long for name in _LINES for long in self._angled(name, scale, 8)[1:]]
            nodes += [each for shape in shapes for each in (shape, Average(source=shape, cells=2))]
        return self._sentences(nodes)

    def standing(self) -> list[list[Detector]]:
        """What a page of good pictures always watches: scratches, and stains of any colour.

        Each comes in two forms, of which the second keeps off the rim.
        """
        nodes = [self._angled(name, 2, 8)[0] for name in _LINES]
        if len(tints := self._tones[1:]) <= _FEW_CHANNELS:
            nodes += [Average(source=tint, cells=1) for tint in tints]
        return [self._sentences([node, _off_rim(node)]) for node in nodes]

    def singles(self) -> list[Detector]:
        return self._vocabulary

    def shapes(self, random: Random, stuck: bool) -> list[Detector]:
        if (
            not stuck
            or {"turns", "mirror"} & {*self._settings.ignore}
            or self._settings.false_alarms
        ):
            return []
        angles, names = (30, 60, 120, 150), ("edge", *_LINES)
        words = (self._word(name, angle, 2) for name in names for angle in angles)
        return self._sentences([Average(source=word, cells=1) for word in words])

    @cached_property
    def _tones(self) -> list[Node]:
        tints = (name.partition(" ") for name in self._settings.words)
        return [
            self._word("pixel"),
            *(self._word(name, float(n) if n else None) for name, _, n in tints),
        ]

    @cached_property
    def _vocabulary(self) -> list[Detector]:
        """The forms of one word stand together, since they share the work of measuring it."""
        nodes: list[Node] = []
        for tone in self._tones:
            nodes += self._gathered(tone)
            for near in tone, Average(source=tone, cells=1), Average(source=tone, cells=3):
                around = Average(source=tone, cells=_AROUND)
                nodes += [Unless(term=near, veto=around), Unless(term=around, veto=near)]
        nodes += self._gathered(Not(source=self._tones[0])) if self._settings.false_alarms else []
        nodes += [with_slack(Not(source=self._tones[0]), cells) for cells in (1, 4)]
        for shape in self._shapes():
            nodes += self._gathered(shape)
            nodes.append(Unless(term=shape, veto=Average(source=shape, cells=_AROUND)))
        if self._settings.false_alarms:
            plain = [node for node in nodes if not isinstance(node, Slack)]
            nodes = [each for node in plain for each in (node, _off_rim(node))]
        else:
            nodes += [with_slack(Word(name="border"), cells) for cells in (1, 4)]
        return [each for each in self._sentences(nodes) if self._is_short(each.node)]

    def _shapes(self) -> Iterator[Node]:
        for scale in SCALES:
            yield from (self._word(name, scale=scale) for name in _SPOTS)
            for name in ("edge", *_LINES):
                yield from self._angled(name, scale)
            for name in _LINES:
                yield from self._angled(name, scale, 8)
        tints = self._tones[1:]
        for tint in tints:
            for scale in SCALES[1:] if len(tints) <= _FEW_CHANNELS else SCALES[1:2]:
                words = (Word(name=name, scale=scale) for name in _SPOTS[:2])
                yield from (Of(word=word, source=tint) for word in words)

    def _angled(self, name: str, scale: int, widths: int = 0) -> list[Node]:
        """At any angle, upright and flat; with ``widths``, so many times as long as it is wide."""
        words = [self._word(name, angle, scale) for angle in (0, 90)]
        nodes = [Long(source=word, pixels=widths * scale) if widths else word for word in words]
        return [_turned(nodes[0]), *(() if "turns" in self._settings.ignore else nodes)]

    @staticmethod
    def _gathered(node: Node) -> list[Node]:
        return [node, *(Average(source=node, cells=n) for n in (1, 3, 8)), with_slack(node, 2)]

    def _word(self, name: str, value: float | None = None, scale: int = 1) -> Word:
        word = Word(name=name, value=None if value is None else float(value), scale=scale)
        contrast = self._settings.contrast * ("contrast" in word.style)
        return changed(word, light=self._light, contrast=contrast)

    def _sentences(self, nodes: Sequence[Node]) -> list[Detector]:
        return [Detector(node=node, pooling=self._pooling) for node in dict.fromkeys(nodes)]

    def _is_short(self, node: Node) -> bool:
        return len(phrase(node, {**style_of(node), "scale": 1})) <= _WIDEST

    def fits(self, detector: Detector, most: int) -> bool:
        """To count, a sentence may stand again under another ramp."""
        is_new = self._counts or all(detector.node != other.node for other in self._present)
        return is_new and self._is_short(detector.node)

    def unplaced(self, detector: Detector) -> Detector:
        return repooled(detector, ramp=None)

    def mutant(self, random: Random, parent: Detector) -> Detector:
        """One size is a step larger or smaller, or a second word must be there too."""
        node, parts = parent.node, [*written(parent.node)]
        try:
            if node.length == 1 and random.random() < 0.2:
                other = random.choice(self.first_words()).node
                node = all_of([node, other], "min") if other != node else node
            else:
                old = random.choice([part for part in parts if not isinstance(part, Turned)])
                new = self._resized(random, old, is_long=any(isinstance(p, Long) for p in parts))
                node = substitute(node, lambda part: new if part == old else part)
        except ValidationError:  # A sentence of the user's has no such form.
            pass
        return Detector(node=node, pooling=self._pooling)

    @staticmethod
    def _resized(random: Random, node: Node, is_long: bool) -> Node:
        match node:
            case Word(name="edge" | "darkline" | "brightline") if (
                not is_long and random.random() < 0.4
            ):
                return Long(source=node, pixels=min(8 * node.scale, _LENGTHS[-1]))
            case Word() if "scale" in node.style:
                return changed(node, scale=_next(random, node.scale, _STEPS))
            case Of():
                return changed(
                    node, word=changed(node.word, scale=_next(random, node.word.scale, _STEPS))
                )
            case Long():
                return changed(node, pixels=_next(random, node.pixels, _LENGTHS))
            case Average() | Slack():
                return changed(node, cells=_next(random, node.cells, _STEPS))
        return node

    def looser(self, detector: Detector) -> list[Detector]:
        """A promising word under the other averages."""
        node = detector.node
        node = node.source if isinstance(node, Average | Slack) else node
        forms = [] if node.length > 1 else [node, *(Average(source=node, cells=n) for n in (1, 2))]
        return self._sentences(forms)

    def plainer(self, detector: Detector) -> list[Detector]:
        node = detector.node
        if isinstance(node, And):
            return self._sentences(node.terms)
        return self._sentences(
            node.children[:1] if isinstance(node, Unless | Average | Slack) else ()
        )

    def random_like(self, random: Random, detector: Detector) -> Detector:
        return random.choice(self._vocabulary)


def _turned(node: Node) -> Node:
    return Turned(source=node, how="any")


def _off_rim(node: Node) -> Node:
    return Unless(term=node, veto=Ref(name=RIM))


def _next(random: Random, value: int, ladder: Sequence[int]) -> int:
    below, above = [n for n in ladder if n < value], [n for n in ladder if n > value]
    return random.choice(below[-1:] + above[:1])
