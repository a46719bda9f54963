"""How a sentence's map becomes dimensions."""

import itertools
from functools import cached_property
from typing import NamedTuple

from pydantic import ValidationInfo, field_validator

from .frozen import Frozen
from .settings import Crop, Exponent, GridSide, Overlap, PoolKind, Pyramid

Grid = tuple[int, int]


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
