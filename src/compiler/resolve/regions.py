"""The regions of a grid that an ``in`` clause names."""

import itertools
import re

from ...graph.diagnostics import Mistake, Span
from ...graph.kinds.expression import Name
from ...graph.pooling import Grid
from ...wording import suggest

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
