"""How a sentence's map becomes dimensions, and the names of the regions of a grid."""

import itertools
import re
from functools import cached_property
from typing import NamedTuple

from pydantic import ValidationInfo, field_validator

from ..compiler.syntax.statements import Name
from .diagnostics import Mistake, Span, suggest
from .frozen import Frozen
from .settings import Crop, Exponent, GridSide, Overlap, PoolKind, Pyramid

Grid = tuple[int, int]

_BLOCK = re.compile(r"(?:r(\d{1,9})(?:-(\d{1,9}))?)?(?:c(\d{1,9})(?:-(\d{1,9}))?)?")
_WHOLE, _FIRST, _MIDDLE, _LAST = (0.0, 1.0), (0.0, 0.5), (0.25, 0.75), (0.5, 1.0)
_AREAS = {
    "top": (_FIRST, _WHOLE),
    "bottom": (_LAST, _WHOLE),
    "left": (_WHOLE, _FIRST),
    "right": (_WHOLE, _LAST),
    "centre": (_MIDDLE, _MIDDLE),
    "center": (_MIDDLE, _MIDDLE),
    "top-left": (_FIRST, _FIRST),
    "top-right": (_FIRST, _LAST),
    "bottom-left": (_LAST, _FIRST),
    "bottom-right": (_LAST, _LAST),
}


class Region(NamedTuple):
    grid: Grid
    row: int
    column: int


class Pooling(Frozen):
    """Crop, pool to a grid, keep some regions, and raise to a power, in that order."""

    crop: Crop = 0
    grid: tuple[GridSide, GridSide] = (4, 4)
    pool: PoolKind = "mean"
    overlap: Overlap = 0.0
    pyramid: Pyramid = 1
    power: Exponent = 1.0
    regions: tuple[tuple[int, int], ...] | None = None
    """The (row, column) pairs kept; None keeps all."""

    @field_validator("regions")
    @classmethod
    def _canonical(
        cls, regions: tuple[Grid, ...] | None, info: ValidationInfo
    ) -> tuple[Grid, ...] | None:
        if regions is None or "grid" not in info.data:
            return None
        rows, columns = info.data["grid"]
        if info.data.get("pyramid", 1) > 1:
            raise ValueError("a sentence cannot have both regions and a pyramid")
        if not regions or not all(0 <= r < rows and 0 <= c < columns for r, c in regions):
            raise ValueError(f"regions must be some of those of the {rows}×{columns} grid")
        kept = tuple(sorted(set(regions)))
        return kept if len(kept) < rows * columns else None

    @property
    def grids(self) -> list[Grid]:
        """The levels of the pyramid: each halves the last, rounding up, until 1×1."""
        rows, columns = self.grid
        levels = [(-(-rows // 2**n), -(-columns // 2**n)) for n in range(self.pyramid)]
        return list(dict.fromkeys(levels))

    @cached_property
    def dimensions(self) -> int:
        return len(self.regions) if self.regions else sum(r * c for r, c in self.grids)

    @property
    def kept(self) -> list[Region]:
        """The region behind each dimension, in order."""
        return [
            Region(grid, row, column)
            for grid in self.grids
            for row, column in self.regions or itertools.product(*map(range, grid))
        ]


def read_regions(clause: Name, grid: Grid) -> tuple[Grid, ...]:
    """The regions that a clause such as ``in top r3c0-1`` names."""
    line, column, _ = clause.span
    usage = "name regions as `top`, `bottom-left`, `centre`, `r0`, `c2`, `r0c3` or `r1-2c0-1`"
    kept: set[Grid] = set()
    for item in list(re.finditer(r"[\w-]+", clause.text))[1:]:
        place = Span(line, column + item.start(), len(item[0]))
        if item[0] in _AREAS:
            sides = [
                [index for index in range(side) if low <= (index + 0.5) / side <= high]
                for side, (low, high) in zip(grid, _AREAS[item[0]], strict=True)
            ]
        elif block := _BLOCK.fullmatch(item[0]):
            sides = []
            for side, first, last in zip(grid, block.group(1, 3), block.group(2, 4), strict=True):
                low, high = sorted((int(first or 0), int(last or first or side - 1)))
                if high >= side:
                    reason = f"`{item[0]}` is outside the {grid[0]}×{grid[1]} grid"
                    raise Mistake(place, reason, "rows and columns count from 0")
                sides.append(list(range(low, high + 1)))
        else:
            hint = suggest(item[0], _AREAS) or usage
            raise Mistake(place, f"there is no region `{item[0]}`", hint)
        kept.update(itertools.product(sides[0], sides[1]))
    if not kept:
        raise Mistake(clause.span, "expected a region after `in`", usage)
    return tuple(kept)


def write_regions(pooling: Pooling) -> str:
    """The ``in`` clause of a pooling, as rectangles; empty if it keeps every region."""

    def stretch(letter: str, first: int, last: int, side: int) -> str:
        if last - first + 1 == side:
            return ""
        return f"{letter}{first}" if first == last else f"{letter}{first}-{last}"

    left = set(pooling.regions or ())
    blocks = []
    for top, first in pooling.regions or ():
        if (top, first) not in left:
            continue
        bottom, last = top, first
        while (top, last + 1) in left:
            last += 1
        columns = range(first, last + 1)
        while all((bottom + 1, column) in left for column in columns):
            bottom += 1
        left -= set(itertools.product(range(top, bottom + 1), columns))
        rows, across = pooling.grid
        blocks.append(stretch("r", top, bottom, rows) + stretch("c", first, last, across))
    return " ".join(["in", *blocks]) if blocks else ""
