"""Regions as parts of the picture."""

from typing import NamedTuple, assert_never

from ..pooling import Pooling, Region
from ..spelling import show
from .line import rectangle_text

_WIDE = 0.7
"""A stretch that covers this share of a side goes across the picture, or down it."""
_HALF = 0.45
_INNER = 0.17
"""A stretch whose middle is this close to the picture's is only just to one side."""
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
            return f"across the {_ROWS[row]}{' part' if row in (1, 3) else ''}"
        case None, int(column):
            return f"down the {_COLUMNS[column]}{' side' if column in (0, 4) else ''}"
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
    return f"{place(region)} ({_coordinates(region)})"


def _coordinates(region: Region) -> str:
    return f"{rectangle_text(region.stretches)} of {region.grid[0]}×{region.grid[1]}"


def region_english(region: Region, pooling: Pooling) -> str:
    match pooling.pool:
        case "mean" | "smooth":
            return f"on average {exact_place(region, pooling)}"
        case "count":
            return f"counted {exact_place(region, pooling)}"
        case "max":
            return f"anywhere {exact_place(region, pooling)}".replace("the whole ", "the ")
    assert_never(pooling.pool)


def pooling_english(region: Region, pooling: Pooling, cell: int) -> str:
    """Everything that is done to a map to give one dimension, before any norm."""
    ways = {
        "mean": "its mean",
        "smooth": "its mean, weighed towards the middle,",
        "max": "its maximum",
        "count": "the number of its peaks",
    }
    notes = [_coordinates(region)]
    if cell > 1:
        notes.append(f"cells of {cell} pixels")
    if pooling.crop:
        notes.append(f"without a rim of {pooling.crop} {'cell' if pooling.crop == 1 else 'cells'}")
    if pooling.overlap:
        notes.append(f"widened by {show(pooling.overlap)} of a region")
    steps = [f"{ways[pooling.pool]} {place(region)} ({'; '.join(notes)})"]
    if pooling.power != 1:
        steps.append(f"to the power {show(pooling.power)}")
    if pooling.ramp:
        steps.append("on a ramp from {} to {}".format(*map(show, pooling.ramp)))
    return ", ".join(steps)


class Place(NamedTuple):
    """A region in everyday words."""

    where: str
    """``across the top``."""
    name: str
    """``top``."""
    is_broad: bool = False
    """It is the whole picture, or most of it."""

    @property
    def is_whole(self) -> bool:
        return self.name == "picture"


def plain_place(region: Region) -> Place:
    def inside(name: str) -> Place:
        return Place(f"in the {name}", name)

    row, column = bands(region)
    height, width = region.height / region.grid[0], region.width / region.grid[1]
    if height == width == 1:
        return Place("in the whole picture", "picture", is_broad=True)
    if column is None:
        if row is None:
            return Place("over most of the picture", "main part of the picture", is_broad=True)
        if row in (0, 4) and height >= _HALF:
            return inside(f"{_ROWS[row]} half")
        name = ("top", "upper part", "middle", "lower part", "bottom")[row]
        return Place(f"across the {name}", "band across the middle" if row == 2 else name)
    middle = (region.column + region.width / 2) / region.grid[1]
    side = ("left", "left", "middle", "right", "right")[column]
    if column in (1, 3) and abs(middle - 0.5) < _INNER:
        side = f"centre-{side}"
    is_outer = side in ("left", "right")
    if row is None:
        if column in (0, 4) and width >= _HALF:
            return inside(f"{side} half")
        if is_outer:
            return Place(f"down the {side} side", f"{side} side")
        return Place(f"down the {side}", f"strip down the {side}")
    if row == 2 and not is_outer:
        return inside("centre" if column == 2 else side)
    return inside(f"{_ROWS[row]} {side}")
