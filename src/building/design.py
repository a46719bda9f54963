"""How a model looks at its pictures, and the wide spec that follows from that."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..compiler.compile import compile_quietly
from ..graph.graph import Graph
from ..graph.pooling import Grid
from ..search.propose import textures
from ..search.propose.ignoring import Change
from ..wording import listing

Place = Literal["anywhere", "middle", "grid"]

_RIM = 0.06
"""The share of a side that ``middle`` leaves out all round."""
_FOUR = range(0, 180, 45)
_RISES = [f"rise {angle}" for angle in range(0, 360, 45)]
_BANDS = [f"band {level}" for level in range(0, 101, 25)]
_MARKS = ["brightline all orientations=4", "darkline all orientations=4", "brightspot", "darkspot"]


@dataclass(frozen=True)
class Design:
    size: Grid
    scales: tuple[int, ...]
    colour: bool
    place: Place
    ignore: frozenset[Change]
    """``turns`` goes with no grid."""

    def __str__(self) -> str:
        places = {
            "anywhere": "place does not matter",
            "middle": "place does not matter, but the rim is left out",
            "grid": "place matters",
        }
        ignored = [name for name in ("turns", "mirror", "light") if name in self.ignore]
        return (
            f"{self.size[0]}×{self.size[1]} pixels, {'with' if self.colour else 'without'} colour,"
            f" at scale {listing([*map(str, self.scales)], 'and')}; {places[self.place]};"
            f" it ignores {listing(ignored, 'and') or 'no change of the picture'}"
        )

    def graph(self, depth: int, exact: bool = False) -> Graph:
        return compile_quietly(self.text(depth, exact), "<spec>")[0]

    def text(self, depth: int, exact: bool = False) -> str:
        """Depth 0 has first words alone, 1 adds words of words and pairs, and 2 many more pairs.

        With ``exact``, the mirror image of each sentence on a grid is there too.
        """
        light = "light=relative" if "light" in self.ignore else ""
        layers = [*(self._on_a_grid(depth, exact) if self.place == "grid" else ())]
        if self.place != "grid" or (depth and self._unit > 1):
            layers += self._anywhere(depth)
        return "\n\n".join([light, *filter(None, layers)]).lstrip() + "\n"

    @property
    def _unit(self) -> int:
        """The pixels to one of a picture of 32, as far as twice that is a scale."""
        return max(1, min(16, round(math.sqrt(math.prod(self.size)) / 32)))

    def _anywhere(self, depth: int) -> Iterator[str]:
        rim = round(_RIM * min(self.size) / 2) * (self.place == "middle")

        def layer(
            name: str, comment: str, lines: Iterable[str], more: str = "", cell: int = 1
        ) -> str:
            crop = f"crop={2 * rim // cell}" * bool(rim)
            settings = f"cell={cell} grid=1 {crop} power=0.25 normalise=none {more}"
            return _layer(name, comment, settings, lines)

        scales, ignore = self.scales, self.ignore
        marks = [*textures.marks(scales, ignore), *([*textures.colours(scales)] * self.colour)]
        yield layer(
            "amounts",
            "How much there is of each mark.",
            [*marks, "band all"],
            "contrast=0 orientations=6",
        )
        yield layer("peaks", "The strongest of each.", [*marks, "pixel", "not pixel"], "pool=max")
        faint = textures.marks(scales, ignore)
        yield layer("faint", "Amounts, with faint marks raised to bold ones.", faint, "contrast=4")
        if depth and min(self.size) >= 16:
            uneven, long = (
                textures.unevenness(scales, ignore),
                [*textures.long_lines(scales, ignore)],
            )
            yield layer("uneven", "How the edges come and go.", uneven, "contrast=0")
            yield layer("long", "How much there is of lines that run on.", long, cell=2)
            yield layer("longest", "The strongest of those.", long, "pool=max", cell=2)

    def _on_a_grid(self, depth: int, exact: bool) -> Iterator[str]:
        unit, side = self._unit, min(self.size)

        def layer(
            name: str, comment: str, grid: int, lines: Iterable[str], more: str, cell: int = 1
        ) -> str:
            cell = min(cell, side)
            settings = f"cell={cell} grid={min(grid, side // cell)} pool=smooth power=0.5 {more}"
            return _layer(name, comment, settings, lines)

        fine = 4 if self.colour or depth > 1 else 6
        for index, scale in enumerate(scales := [s for s in self.scales if 2 * s >= unit]):
            words = ["rise all" + " orientations=4" * (index > 1), *_MARKS]
            more = f"scale={scale} contrast={min(2 * scale, 8)} orientations=6"
            comment = f"Where edges, lines and spots lie at scale {scale}, faint ones too."
            yield layer(f"scale{scale}", comment, max(3, fine - index + (index == 1)), words, more)
        own = f"scale={scales[0] if scales else unit}"
        comment = "The finest at their true strength."
        yield layer("bold", comment, fine, ["edge all", *_MARKS, "texture"], f"{own} contrast=0")
        hues = [*textures.COLOURS] * self.colour
        yield layer("tones", "Brightness and hue.", fine, ["band all", *hues], "")
        if not depth or side < 16:
            return
        own += f" orientations=4 contrast={min(2 * unit, 8)}"
        outer = f"scale {2 * unit} contrast 0 light absolute"
        words = ["rise", "brightline", "darkline"]
        lines = [f"{word} all {outer} of (edge {angle})" for angle in _FOUR for word in words]
        yield layer("of_edges", "How the edges of each angle come and go.", 3, lines, own)
        sides = ["1,0", "0,1", *["-1,0"] * exact]
        edges = [f"edge {angle}" for angle in _FOUR]
        lines = ["junction all", *_pairs(edges, [*sides, "1,1", "-1,1"])]
        yield layer("pairs", "Two edges side by side.", 3, lines, f"{own} and=geomean", 2 * unit)
        if hues:
            inside = ["edge all", f"brightspot scale {2 * unit}", f"darkspot scale {2 * unit}"]
            lines = [
                f"{word} contrast 0 light absolute of {hue}" for hue in hues for word in inside
            ]
            lines += [f"{hue} and {band}" for hue in hues for band in _BANDS]
            yield layer("hues", "Outlines and tones of each hue.", 3, lines, f"{own} and=geomean")
        if depth < 2:
            return
        thin = [f"{word} {angle}" for word in ("brightline", "darkline") for angle in _FOUR]
        lines = [f"{mark} and {tone}" for mark in [*_RISES, *thin] for tone in [*hues, *_BANDS]]
        yield layer("toned", "Each mark in each tone.", 2, lines, f"{own} and=geomean")
        inside = ["edge all", "brightline all"]
        outer = f"scale {unit} contrast 0 light absolute"
        lines = [f"{word} {outer} of ({mark})" for mark in [*_RISES, *thin] for word in inside]
        yield layer("of_marks", "How each mark comes and goes.", 2, lines, own)
        for name, cell, offsets in ("near", 2, sides), ("far", 4, [*sides, "1,1", "-1,1"]):
            comment = f"Two edges, with their bright sides, {cell * unit} pixels apart."
            yield layer(name, comment, 2, _pairs(_RISES, offsets), own, cell * unit)


def _pairs(words: list[str], offsets: list[str]) -> list[str]:
    return [f"{a} and {b} at {offset}" for a, b, offset in itertools.product(words, words, offsets)]


def _layer(name: str, comment: str, settings: str, lines: Iterable[str]) -> str:
    opening = textwrap.wrap(comment, 78, initial_indent="# ", subsequent_indent="# ")
    return "\n".join([*opening, f"layer {name} {settings}", *lines])
