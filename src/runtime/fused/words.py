"""The first words as instructions. ``runtime/words.py`` is the definition that these follow."""

import math
from collections.abc import Callable, Sequence

from ...graph.nodes import Word
from ...graph.words import WORDS
from ..plan import LUMA
from ..words import BAND_WIDTH, CONTRAST_FLOOR, INK_LEVEL, MAGNITUDE_FLOOR, NEIGHBOURS, line_weights
from .assembly import Assembly
from .instructions import Op, Read


class Words:
    """Adds words to a program. A measurement that several of them share is made once."""

    def __init__(self, assembly: Assembly, cell: int = 1, source: Read | None = None) -> None:
        """With a ``source``, the words are measured on that map, which has this cell."""
        self._assembly, self._cell = assembly, cell
        # Words take a picture to repeat its border, and other readers of the map must not.
        self._source = source and assembly.weighted(cell, [(source, 1.0)])
        self._made: dict[object, Read] = {}

    def measure(self, word: Word) -> Read:
        return RECIPES[word.name](self, word)

    def add(self, op: Op, reads: Sequence[Read], *constants: float, argument: int = 0) -> Read:
        key = op, *reads, constants, argument
        return self._once(
            key, lambda: self._assembly.add(op, self._cell, reads, constants, argument)
        )

    def _once(self, key: object, make: Callable[[], Read]) -> Read:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def weighted(self, *terms: tuple[Read, float]) -> Read:
        return self._once(terms, lambda: self._assembly.weighted(self._cell, terms))

    def filtered(self, source: Read, weights: list[float]) -> Read:
        """Filtered down the columns, then along the rows, with border pixels repeated."""
        for dx, dy in (0, 1), (1, 0):
            self._assembly.repeating.add(source[0])
            taps = enumerate(weights, -(len(weights) // 2))
            source = self.weighted(*(((source[0], n * dx, n * dy), w) for n, w in taps))
        return source

    def box(self, source: Read, radius: int) -> Read:
        return self.filtered(source, [1 / (2 * radius + 1)] * (2 * radius + 1))

    def _toned(self, plane: Read, word: Word) -> Read:
        s, gamma = word.scale, word.gamma
        toned = self._once((plane, gamma), lambda: self._assembly.raised(self._cell, plane, gamma))
        triangle = [(s - abs(n)) / s**2 for n in range(1 - s, s)]
        return self.filtered(toned, triangle) if s > 1 else toned

    def _plane(self, word: Word, index: int) -> Read:
        channels, relative = self._assembly.channels, word.light == "relative"
        self._assembly.relative |= relative
        return self._source or self.add(
            Op.LOAD, [], argument=index % channels + self._assembly.planes * relative
        )

    def channel(self, word: Word, index: int) -> Read:
        return self._toned(self._plane(word, index), word)

    def grey(self, word: Word) -> Read:
        if self._assembly.channels == 1 or self._source:
            return self.channel(word, 0)
        planes = [self._plane(word, index) for index in range(3)]
        return self._toned(self.add(Op.LUMA, planes, *LUMA), word)

    def stencil(self, op: Op, word: Word, *constants: float, right: int = 1) -> Read:
        """An instruction that reads the eight neighbours, ``scale`` pixels away."""
        grey = self.grey(word)[0]
        self._assembly.repeating.add(grey)
        reads = (grey, 0, 0), (grey, right * word.scale, 0), (grey, 0, word.scale)
        return self.add(op, reads, *constants)

    def contrasted(self, source: Read, word: Word) -> Read:
        if not word.contrast:
            return source
        energy = self.box(self.stencil(Op.ENERGY, word), word.contrast)
        return self.add(Op.QUOTIENT, [source, self.add(Op.ROOT, [energy], CONTRAST_FLOOR, 0)])

    def ramp(
        self, source: Read, slope: float = 1, offset: float = 0, top: float = math.inf
    ) -> Read:
        return self.add(Op.RAMP, [source], slope, offset, top)


Recipe = Callable[[Words, Word], Read]


def _binned(turns: int) -> Recipe:
    def recipe(words: Words, word: Word) -> Read:
        count = word.orientations
        half = count * turns / 2
        strength = words.contrasted(words.stencil(Op.MAGNITUDE, word, MAGNITUDE_FLOOR), word)
        position = words.stencil(Op.POSITION, word, count, count * turns)
        centre = round((word.value or 0.0) * count / 180)
        return words.add(Op.BIN, [position, strength], centre, half, 1 - half)

    return recipe


def _stencil(op: Op, *constants: float) -> Recipe:
    return lambda words, word: words.contrasted(words.stencil(op, word, *constants), word)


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
        return words.contrasted(words.stencil(Op.LINE, word, *weights, right=x), word)

    return recipe


def _texture(words: Words, word: Word) -> Read:
    return words.contrasted(words.box(words.stencil(Op.FLICKER, word), word.scale), word)


def _band(words: Words, word: Word) -> Read:
    return words.add(Op.TENT, [words.grey(word)], (word.value or 0.0) / 100, 1 / BAND_WIDTH)


def _colour(words: Words, word: Word) -> Read:
    terms = [(words.channel(word, n), w) for n, w in enumerate(WORDS[word.name].colour) if w]
    return words.ramp(words.weighted(*terms) if terms[1:] else terms[0][0])


RECIPES: dict[str, Recipe] = {
    "edge": _binned(1),
    "corner": _stencil(Op.CORNER),
    "pixel": lambda words, word: words.ramp(words.grey(word)),
    "rise": _binned(2),
    "brightline": _line(1),
    "darkline": _line(-1),
    "brightspot": _stencil(Op.SPOT, -1),
    "darkspot": _stencil(Op.SPOT, 1),
    "texture": _texture,
    "ink": lambda words, word: words.ramp(words.grey(word), 1 / INK_LEVEL, 0, 1),
    "blank": lambda words, word: words.ramp(words.grey(word), -1 / INK_LEVEL, 1, 1),
    "band": _band,
    **{name: _colour for name, info in WORDS.items() if info.colour},
}
"""A spec with a word that is missing here takes the plain path."""
