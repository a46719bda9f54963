"""Regions as parts of the picture."""

from typing import assert_never

from ..pooling import Pooling, Region
from .line import rectangle_text

_WIDE = 0.7
"""A stretch that covers this share of a side goes across the picture, or down it."""
_ROWS = "top", "upper", "middle", "lower", "bottom"
_COLUMNS = "left", "centre-left", "centre", "centre-right", "right"


def bands(region: Region) -> list[int | None]:
    """In which fifth of the height, and of the width, a region lies; None where it spans it."""
    found: list[int | None] = []
    for (first, last), side in zip(region.stretches, region.grid, strict=True):
        low, high = first / side, (last + 1) / side
        if high - low >= _WIDE:
            found.append(None)
        elif low == 0 or high == 1:
            found.append(0 if low == 0 else 4)
        else:
            middle = (first + last + 1) / (2 * side)
            found.append(1 if middle < 0.42 else 2 if middle <= 0.58 else 3)
    return found


def place(region: Region) -> str:
    """``across the top``, ``down the left side``, ``in the lower centre``."""
    match bands(region):
        case None, None:
            whole = (region.height, region.width) == region.grid
            return "in the whole picture" if whole else "in most of the picture"
        case int(row), None:
            return f"across the {_ROWS[row]}{' part' * (row in (1, 3))}"
        case None, int(column):
            return f"down the {_COLUMNS[column]}{' side' * (column in (0, 4))}"
        case 2, 2:
            return "in the centre"
        case 2, (1 | 3) as column:
            return f"just {'left' if column == 1 else 'right'} of the centre"
        case row, column:
            return f"in the {_ROWS[row or 0]} {_COLUMNS[column or 0]}"
    raise AssertionError


def exact_place(region: Region, pooling: Pooling) -> str:
    """With the region's name, where its place alone could be that of another of the sentence's."""
    if pooling.over or (max(region.grid) <= 4 and len(pooling.grids) == 1):
        return place(region)
    return (
        f"{place(region)} ({rectangle_text(region.stretches)} of {region.grid[0]}×{region.grid[1]})"
    )


def region_english(region: Region, pooling: Pooling) -> str:
    match pooling.pool:
        case "mean" | "smooth":
            return f"on average {exact_place(region, pooling)}"
        case "count":
            return f"counted {exact_place(region, pooling)}"
        case "max":
            return f"anywhere {exact_place(region, pooling)}".replace("the whole ", "the ")
    assert_never(pooling.pool)
