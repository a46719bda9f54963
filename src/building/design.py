"""How a model looks at its pictures, and the specs that follow from that."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

from ..compiler.compile import compile_quietly
from ..data.changes import IGNORABLE, MILD, Ignorable, Mild, Variation, required_by
from ..graph.graph import Graph
from ..graph.pooling import Grid
from ..models.comments import comment
from ..search.frame import usual_cell
from ..search.propose import textures
from ..search.propose.vocabulary import scales_for
from ..wording import listing

Place = Literal["anywhere", "middle", "grid"]

_SMALL_SIDE = 40
"""Up to here an image is mostly one centred object, so that a starter's fine regions pay."""
_RIM = 0.06
"""The share of a side that ``middle`` leaves out all round."""
_FOUR = range(0, 180, 45)
_RISES = [f"rise {angle}" for angle in range(0, 360, 45)]
_BANDS = [f"band {level}" for level in range(0, 101, 25)]
_MARKS = ["brightline all orientations=4", "darkline all orientations=4", "brightspot", "darkspot"]


@dataclass(frozen=True)
class Design:
    """The one decision behind a build's page and its ``best.model``."""

    size: Grid
    scales: tuple[int, ...]
    tints: tuple[str, ...]
    """The words that tell its channels apart: of colour, or `channel 0` and on."""
    place: Place = "anywhere"
    ignore: tuple[Ignorable, ...] = ()
    """``turns`` and ``place`` go with no grid."""
    required: tuple[Ignorable, ...] = ()
    """Those of ``ignore`` that the user asked for."""
    contrast: int = 0
    """Of every sentence on the page. ``best.model`` has room for each word with and without."""
    mild: tuple[Mild, ...] = MILD
    first_words: Literal["tell little", "help", "suffice"] = "help"

    @classmethod
    def of(cls, size: Grid, tints: tuple[str, ...], required: tuple[Ignorable, ...] = ()) -> Self:
        """What suits pictures of this size and kind, before their classes are looked at."""
        return cls(size, tuple(scales_for(size)), tints, ignore=required, required=required)

    def at(self, size: Grid) -> Self:
        return replace(self, size=size, scales=tuple(scales_for(size)))

    def ignoring(self, change: Ignorable) -> Self:
        return replace(self, ignore=tuple(n for n in IGNORABLE if n in (change, *self.ignore)))

    @property
    def colour(self) -> bool:
        return self.tints == textures.COLOURS

    @property
    def variation(self) -> Variation:
        return Variation(self.mild, required_by(self.required))

    @property
    def rim(self) -> int:
        """The pixels that are left out all round."""
        return 2 * round(_RIM * min(self.size) / 2) if self.place == "middle" else 0

    def __str__(self) -> str:
        places = {
            "anywhere": "place does not matter",
            "middle": "place does not matter, but the picture's border is left out",
            "grid": "place matters",
        }
        kind = "with colour" if self.colour else f"with {len(self.tints)} channels"
        return (
            f"{self.size[0]}×{self.size[1]} pixels, {kind if self.tints else 'without colour'},"
            f" at scale {listing([*map(str, self.scales)], 'and')}; {places[self.place]}"
        ) + (f"; it ignores {listing(self.ignore, 'and')}" if self.ignore else "")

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

    def with_contrast(self) -> Self:
        return replace(self, contrast=min(2 * self._unit, 4))

    def page_words(self) -> Graph:
        """A few words as the page would measure them, to choose its contrast by."""
        regions = self._grid(4 if self.place == "grid" else 1)
        light = "relative" if "light" in self.ignore else "absolute"
        settings = f"{regions} power=0.5 normalise=none contrast={self.contrast} light={light}"
        lines = [
            f"{word} scale={scale}" for scale in self.scales[:3] for word in ["edge all", *_MARKS]
        ]
        return compile_quietly(_layer("words", "", settings, lines), "<spec>")[0]

    def starter_layers(self) -> Iterator[str]:
        """A few layers for a person to edit. They see where things lie, and what is anywhere."""
        small, hues = self._side <= _SMALL_SIDE, self.tints
        scale, cell = max(1, self._unit // 2), min(usual_cell(self.size), *self.size)
        fine = self._grid(max(4, min(7, self._side / 4))) if small else f"{self._grid(4)} pyramid=3"
        yield _layer(
            "edges",
            "Outlines: where edges lie and how they lean. `edge 0` is upright, `edge 90` is flat. A"
            " finer grid suits images that are lined up, and a coarser one images that are not."
            " Detail finer than `scale` pixels is blurred away.",
            f"{fine} pool=smooth power=0.5 scale={scale}",
            ["edge all", "corner"],
        )
        yield _layer(
            "tones",
            f"Tones: the mean {self._tones} of each region.",
            f"{self._grid(4 if small else 2)} normalise=none power=0.5",
            ["pixel", *hues],
        )
        if self._side >= 16:
            marks = ["brightspot", "darkspot", "brightline all", "darkline all"]
            marks += [f"{spot} of {hue}" for hue in hues if not self.colour for spot in marks[:2]]
            wider = [] if small else [f"{mark} scale=3" for mark in marks[:4]]
            yield _layer(
                "marks",
                "Marks: the strongest of each anywhere in the image, which finds a speck or a"
                " scratch wherever it falls. `scale=3` sees marks about three pixels wide.",
                "grid=1 pool=max normalise=none",
                [*marks, *wider, "texture", *hues],
            )
        pooled = "" if small else "pool=max pyramid=2 normalise=none"
        yield _layer(
            "shapes",
            f"Shapes: two words at once, read in cells of {cell}×{cell} pixels. `a and b at 1,0`"
            " wants b one cell to the right of a; `a unless b` wants a without b.",
            f"cell={cell} {self._grid(4 if small else 2, cell)} power=0.5 {pooled}",
            ["junction 0 90", "continuation 0", "continuation 90"],
        )

    @property
    def _side(self) -> float:
        return math.sqrt(math.prod(self.size))

    @property
    def _unit(self) -> int:
        """The pixels to one of a picture of 32, as far as twice that is a scale."""
        return max(1, min(16, round(self._side / 32)))

    @property
    def _tones(self) -> str:
        if self.colour:
            return "brightness and hue"
        return "brightness, overall and in each channel," if self.tints else "brightness"

    def _grid(self, regions: float, cell: int = 1) -> str:
        """About regions² regions that are nearly square and hold a whole cell each."""
        rows, columns = (
            max(1, min(round(regions * length / self._side), length // cell, round(regions**2), 64))
            for length in self.size
        )
        return f"grid={rows}" if rows == columns else f"grid={rows}x{columns}"

    def _anywhere(self, depth: int) -> Iterator[str]:
        def layer(
            name: str, about: str, lines: Iterable[str], more: str = "", cell: int = 1
        ) -> str:
            crop = f"crop={self.rim // cell}" if self.rim else ""
            settings = f"cell={cell} grid=1 {crop} power=0.25 normalise=none {more}"
            return _layer(name, about, settings, lines)

        scales, ignore = self.scales, self.ignore
        marks = [
            *textures.marks(scales, ignore),
            *textures.tinted(self.tints, scales, ignore),
        ]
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
            name: str, about: str, grid: int, lines: Iterable[str], more: str, cell: int = 1
        ) -> str:
            cell = min(cell, side)
            settings = f"cell={cell} {self._grid(grid, cell)} pool=smooth power=0.5 {more}"
            return _layer(name, about, settings, lines)

        fine = 4 if self.tints or depth > 1 else 6
        for index, scale in enumerate(scales := [s for s in self.scales if 2 * s >= unit]):
            words = ["rise all orientations=4" if index > 1 else "rise all", *_MARKS]
            more = f"scale={scale} contrast={min(2 * scale, 8)} orientations=6"
            about = f"Where edges, lines and spots lie at scale {scale}, faint ones too."
            yield layer(f"scale{scale}", about, max(3, fine - index + (index == 1)), words, more)
        own = f"scale={scales[0] if scales else unit}"
        about = "The finest at their true strength."
        yield layer("bold", about, fine, ["edge all", *_MARKS, "texture"], f"{own} contrast=0")
        hues = self.tints
        yield layer("tones", "Brightness and hue.", fine, ["band all", *hues], "")
        if hues and not self.colour:
            inside = ["edge all", "brightspot", "darkspot"]
            lines = [f"{word} light absolute of {channel}" for channel in hues for word in inside]
            about = "Where edges and spots lie in each channel."
            yield layer("channels", about, 3, lines, f"{own} orientations=4")
        if not depth or side < 16:
            return
        own += f" orientations=4 contrast={min(2 * unit, 8)}"
        outer = f"scale {2 * unit} contrast 0 light absolute"
        words = ["rise", "brightline", "darkline"]
        lines = [f"{word} all {outer} of (edge {angle})" for angle in _FOUR for word in words]
        yield layer("of_edges", "How the edges of each angle come and go.", 3, lines, own)
        sides = ["1,0", "0,1", "-1,0"] if exact else ["1,0", "0,1"]
        edges = [f"edge {angle}" for angle in _FOUR]
        lines = ["junction all", *_pairs(edges, [*sides, "1,1", "-1,1"])]
        yield layer("pairs", "Two edges side by side.", 3, lines, f"{own} and=geomean", 2 * unit)
        if self.colour:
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
            about = f"Two edges, with their bright sides, {cell * unit} pixels apart."
            yield layer(name, about, 2, _pairs(_RISES, offsets), own, cell * unit)


def _pairs(words: list[str], offsets: list[str]) -> list[str]:
    return [f"{a} and {b} at {offset}" for a, b, offset in itertools.product(words, words, offsets)]


def _layer(name: str, about: str, settings: str, lines: Iterable[str]) -> str:
    return comment(about) + "\n".join([f"layer {name} {settings}", *lines])
