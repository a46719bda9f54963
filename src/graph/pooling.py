"""How a sentence's map becomes dimensions."""

import itertools
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import ValidationInfo, field_validator, model_validator

from .frozen import Frozen
from .settings import Crop, Exponent, GridSide, Level, Overlap, PoolKind, Pyramid

Grid = tuple[int, int]
PEAK: dict[str, Any] = {"grid": (1, 1), "pool": "max"}


Stretch = tuple[int, int]
"""The first and the last row, or column."""


class Region(NamedTuple):
    """What one dimension is pooled from: a region of a grid, or a rectangle of them."""

    grid: Grid
    row: int
    column: int
    height: int = 1
    width: int = 1

    @property
    def stretches(self) -> tuple[Stretch, Stretch]:
        return (self.row, self.row + self.height - 1), (self.column, self.column + self.width - 1)


class Pooling(Frozen):
    """Crop, pool to a grid, keep or join some regions, raise to a power and ramp, in that order."""

    crop: Crop = 0
    grid: tuple[GridSide, GridSide] = (4, 4)
    pool: PoolKind = "mean"
    overlap: Overlap = 0.0
    pyramid: Pyramid = 1
    power: Exponent = 1.0
    regions: tuple[tuple[int, int], ...] | None = None
    """The (row, column) pairs kept; None keeps all."""
    over: tuple[Stretch, Stretch] | None = None
    """The rows and the columns of a rectangle whose regions are pooled into one dimension."""
    ramp: tuple[Level, Level] | None = None
    """``from`` and ``to``: the values that become 0 and 1. Beyond them it stays 0 or 1."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.over and (self.regions or self.pyramid > 1):
            raise ValueError(
                "a sentence with `over` is one number, so it has no regions or pyramid"
            )
        if not all(
            0 <= a <= b < side for (a, b), side in zip(self.over or (), self.grid, strict=False)
        ):
            raise ValueError(f"`over` must lie inside the {self.grid[0]}×{self.grid[1]} grid")
        if self.ramp and self.ramp[0] >= self.ramp[1]:
            raise ValueError("`from` must be less than `to`")
        return self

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
    def is_peak(self) -> bool:
        """Whether it is the map's greatest value, as for each sentence of a page that finds."""
        return self == Pooling(**PEAK, power=self.power, ramp=self.ramp)

    @property
    def grids(self) -> list[Grid]:
        """The levels of the pyramid: each halves the last, rounding up, until 1×1."""
        rows, columns = self.grid
        levels = [(-(-rows // 2**n), -(-columns // 2**n)) for n in range(self.pyramid)]
        return list(dict.fromkeys(levels))

    @cached_property
    def dimensions(self) -> int:
        if self.over:
            return 1
        return len(self.regions) if self.regions else sum(r * c for r, c in self.grids)

    @property
    def kept(self) -> list[Region]:
        """The region behind each dimension, in order."""
        if self.over:
            (top, bottom), (left, right) = self.over
            return [Region(self.grid, top, left, bottom - top + 1, right - left + 1)]
        return [
            Region(grid, row, column)
            for grid in self.grids
            for row, column in self.regions or itertools.product(*map(range, grid))
        ]
