"""How far a spec's maps look from each cell, so that a picture can be worked on in tiles."""

import math
from collections.abc import Sequence
from typing import NamedTuple, assert_never

from .layers import Layer
from .nodes import (
    And,
    Average,
    Exceeds,
    Itself,
    Long,
    Node,
    Not,
    Of,
    Or,
    Rank,
    Ref,
    Shift,
    Slack,
    Somewhere,
    Turned,
    Unless,
    Use,
    Word,
)
from .trees import own_cell, walk
from .words import WORDS


class Reach(NamedTuple):
    """A tile that is cut out with ``margin`` more pixels on each side has the whole picture's maps.

    Its sides must lie on multiples of ``step`` pixels, or on the picture's border.
    """

    margin: int | None
    """A multiple of ``step``, and an upper bound. None if a cell may depend on any other, as under
    ``somewhere``, or under ``light=relative`` on a map."""
    step: int
    uses_mean: bool
    """Under ``light=relative`` the maps depend on the whole picture's mean as well."""


class _Distance(NamedTuple):
    """The most pixels from a cell's own to those of the picture, and to a loop's last round."""

    to_picture: float
    to_last_round: float = -math.inf

    def plus(self, pixels: float) -> "_Distance":
        return _Distance(*(part + pixels if part >= 0 else part for part in self))


_LAST_ROUND = _Distance(0, 0)


def reach_of(layers: Sequence[Layer]) -> Reach:
    measurer, step = _Measurer(layers), math.lcm(*(layer.cell for layer in layers))
    pixels = max((distance.to_picture for distance in measurer.sentences), default=0)
    margin = math.ceil(pixels / step) * step if pixels < math.inf else None
    return Reach(margin, step, measurer.uses_mean)


class _Measurer:
    """Each sentence is measured twice: as it is written, and for a reader that may turn it."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.uses_mean = False
        self.sentences: list[_Distance] = []
        self._cells = {d.name: layer.cell for layer in layers for d in layer.detectors if d.name}
        self._named: dict[tuple[str | None, bool], _Distance] = {}
        for layer in layers:
            if layer.rounds:
                self._add_loop(layer, layer.rounds)
                continue
            for detector in layer.detectors:
                for turned in True, False:
                    found = self._measure(detector.node, layer.cell, turned)
                    self._named[detector.name, turned] = found
                self.sentences.append(found)

    def _add_loop(self, layer: Layer, rounds: int) -> None:
        for turned in True, False:
            names = [(detector.name, turned) for detector in layer.detectors]
            around = {(name, either): _LAST_ROUND for name, _ in names for either in (True, False)}
            before, self._named = self._named, self._named | around
            found = self._looped([d.node for d in layer.detectors], layer.cell, turned, rounds)
            self._named = before | dict.fromkeys(names, found)
        self.sentences.append(found)

    def _looped(self, nodes: list[Node], cell: int, turned: bool, rounds: int) -> _Distance:
        """Each round after the first adds what one round reaches into the last."""
        turned = turned or any(isinstance(part, Turned) for node in nodes for part in walk(node))
        one = _furthest([self._measure(node, cell, turned) for node in nodes])
        later = (rounds - 1) * max(0, one.to_last_round) if rounds > 1 else 0
        return _Distance(one.to_picture + later)

    def _measure(self, node: Node, cell: int, turned: bool) -> _Distance:
        cell = own_cell(node, cell, self._cells)  # Larger cells only join these, and add nothing.
        match node:
            case Word(name="border"):
                return _Distance(cell)
            case Word():
                self.uses_mean |= node.light == "relative"
                return _Distance(_word_cells(node))
            case Ref():
                return self._named[node.name, turned]
            case Itself():
                return _LAST_ROUND
            case Turned():
                return self._measure(node.source, cell, True)
            case Use(rounds=int(rounds)):
                return self._looped([node.source], cell, turned, rounds)
            case Of():
                cells = math.inf if node.word.light == "relative" else _word_cells(node.word)
            case Shift():
                length = math.hypot(node.dx, node.dy) if turned else max(abs(node.dx), abs(node.dy))
                cells = math.ceil(length)
            case Slack() | Average():
                cells = node.cells
            case Long():
                cells = node.steps * node.word.scale
            case Somewhere():
                cells = math.inf
            case And() | Or() | Unless() | Rank() | Exceeds() | Not() | Use():
                cells = 0
            case _:
                assert_never(node)
        below = _furthest([self._measure(child, cell, turned) for child in node.children])
        return below.plus(cells * cell)


def _furthest(distances: list[_Distance]) -> _Distance:
    return _Distance(*map(max, zip(*distances, strict=True)))


def _word_cells(word: Word) -> int:
    """Smoothing reaches scale − 1, the neighbours ``scale``, and a window its radius."""
    if "contrast" not in WORDS[word.name].settings:
        return word.scale - 1
    window = max(word.contrast, word.scale if word.name == "texture" else 0)
    return 2 * word.scale - 1 + window
