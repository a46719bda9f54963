"""The first words as instructions. ``runtime/words.py`` is the reference that these follow."""

import math
from collections.abc import Callable, Sequence

from ...graph.nodes import Word
from ...graph.words import WORDS
from ..geometry import NEIGHBOURS, line_weights
from ..plan import BAND_WIDTH, CONTRAST_FLOOR, INK_LEVEL, grey_weights
from . import operations as ops
from .builder import Builder
from .operations import Operation
from .records import Compute, Instruction, Load, MapMean, PictureMean, Read


class Words:
    """Adds words to a Program. A measurement that several of them share is made once."""

    def __init__(self, builder: Builder, cell: int = 1, source: Read | None = None) -> None:
        """With a ``source``, the words are measured on that map, which has this cell."""
        self._builder, self._cell = builder, cell
        # Words take a picture to repeat its border, and other readers of the map must not.
        self._source = source and builder.compute(ops.copy, cell, [source])
        self._channels = 1 if source else builder.shape.channels
        self._made: dict[object, Read] = {}

    def measure(self, word: Word) -> Read:
        return RECIPES[word.name](self, word)

    def compute(self, operation: Operation, reads: Sequence[Read], *constants: float) -> Read:
        return self._add(Compute(operation, self._cell, tuple(reads), constants))

    def _add(self, instruction: Instruction) -> Read:
        return self._once((type(instruction), instruction), lambda: self._builder.add(instruction))

    def _once(self, key: object, make: Callable[[], Read]) -> Read:
        if (made := self._made.get(key)) is None:
            made = self._made[key] = make()
        return made

    def weighted(self, *terms: tuple[Read, float]) -> Read:
        return self._once(terms, lambda: self._builder.weighted(self._cell, terms))

    def filtered(self, read: Read, weights: list[float]) -> Read:
        """A separable filter: down the columns, then along the rows, with the border repeated."""
        for dx, dy in (0, 1), (1, 0):
            self._builder.replicated.add(read.source)
            taps = enumerate(weights, -(len(weights) // 2))
            read = self.weighted(*((Read(read.source, n * dx, n * dy), w) for n, w in taps))
        return read

    def box(self, source: Read, radius: int) -> Read:
        return self.filtered(source, [1 / (2 * radius + 1)] * (2 * radius + 1))

    def _plane(self, word: Word, index: int) -> Read:
        """One channel in the word's light."""
        plane = self._source or self._add(Load(index))
        if word.light == "absolute":
            return plane
        if self._source:
            mean = self._add(MapMean(self._cell, (plane,)))
        else:
            mean = self._add(PictureMean(grey_weights(self._channels)))
        return self.compute(ops.relit, [plane, mean])

    def _toned(self, plane: Read, word: Word) -> Read:
        """Raised to ``gamma``, and smoothed by a triangle that reaches ``scale`` cells each way."""
        s, gamma = word.scale, word.gamma
        toned = self._once((plane, gamma), lambda: self._builder.raised(self._cell, plane, gamma))
        triangle = [(s - abs(n)) / s**2 for n in range(1 - s, s)]
        return self.filtered(toned, triangle) if s > 1 else toned

    def channel(self, word: Word, index: int) -> Read:
        """A grey picture stands for each of the channels."""
        return self._toned(self._plane(word, index if self._channels > 1 else 0), word)

    def grey(self, word: Word) -> Read:
        def make() -> Read:
            if self._channels == 1:
                return self.channel(word, 0)
            planes = [self._plane(word, index) for index in range(self._channels)]
            if self._channels != 3:
                shares = zip(planes, grey_weights(self._channels), strict=True)
                return self._toned(self.weighted(*shares), word)
            return self._toned(self.compute(ops.luma, planes), word)

        return self._once((word.light, word.gamma, word.scale), make)

    def stencil(self, operation: Operation, word: Word, *constants: float, right: int = 1) -> Read:
        """An operation on the eight neighbours, ``scale`` cells away. ``right=-1`` mirrors it."""
        grey, spacing = self.grey(word), (right * word.scale, word.scale)
        self._builder.replicated.add(grey.source)
        return self._add(Compute(operation, self._cell, (grey,), constants, spacing))

    def contrasted(self, source: Read, word: Word) -> Read:
        """source / (CONTRAST_FLOOR + √(the mean of the gradient's energy within ``contrast``))."""
        if not word.contrast:
            return source
        energy = self.box(self.stencil(ops.energy, word), word.contrast)
        strength = self.compute(ops.square_root, [energy], 0, CONTRAST_FLOOR)
        return self.compute(ops.quotient, [source, strength])

    def clipped(
        self, source: Read, slope: float = 1, offset: float = 0, ceiling: float = math.inf
    ) -> Read:
        return self.compute(ops.clipped, [source], slope, offset, ceiling)


Recipe = Callable[[Words, Word], Read]


def _binned(half_turns: int) -> Recipe:
    def recipe(words: Words, word: Word) -> Read:
        bins = word.orientations
        length = words.contrasted(words.stencil(ops.magnitude, word), word)
        angle = words.stencil(ops.direction, word, bins, bins * half_turns)
        centre = round((word.value or 0.0) * bins / 180)
        return words.compute(ops.binned, [angle, length], centre, bins * half_turns / 2)

    return recipe


def _stencil(operation: Operation) -> Recipe:
    return lambda words, word: words.contrasted(words.stencil(operation, word), word)


def _line(sign: int) -> Recipe:
    def recipe(words: Words, word: Word) -> Read:
        angle = word.value or 0.0
        above_side, _, pixel_above_side, _ = (
            dict(zip(NEIGHBOURS, row, strict=True)) for row in line_weights(angle)
        )
        # Mirrored where need be, one step across lies among the taps to the right and below.
        x = -1 if angle > 90 else 1
        side = (-pixel_above_side[tap] for tap in ((x, 0), (0, 1), (x, 1)))
        middle = (above_side[tap] - pixel_above_side[tap] for tap in ((x, 0), (0, 1), (x, -1)))
        weights = (sign * weight for weight in (*side, *middle))
        return words.contrasted(words.stencil(ops.line, word, *weights, right=x), word)

    return recipe


def _texture(words: Words, word: Word) -> Read:
    return words.contrasted(words.box(words.stencil(ops.grain, word), word.scale), word)


def _band(words: Words, word: Word) -> Read:
    return words.compute(ops.tent, [words.grey(word)], (word.value or 0.0) / 100, 1 / BAND_WIDTH)


def _colour(words: Words, word: Word) -> Read:
    terms = [(words.channel(word, n), w) for n, w in enumerate(WORDS[word.name].colour) if w]
    return words.clipped(words.weighted(*terms) if terms[1:] else terms[0][0])


RECIPES: dict[str, Recipe] = {
    "edge": _binned(1),
    "corner": _stencil(ops.corner),
    "pixel": lambda words, word: words.clipped(words.grey(word)),
    "rise": _binned(2),
    "brightline": _line(1),
    "darkline": _line(-1),
    "brightspot": _stencil(ops.bright_spot),
    "darkspot": _stencil(ops.dark_spot),
    "texture": _texture,
    "ink": lambda words, word: words.clipped(words.grey(word), 1 / INK_LEVEL, 0, 1),
    "blank": lambda words, word: words.clipped(words.grey(word), -1 / INK_LEVEL, 1, 1),
    "band": _band,
    "channel": lambda words, word: words.clipped(words.channel(word, round(word.value or 0))),
    **{name: _colour for name, info in WORDS.items() if info.colour},
}
