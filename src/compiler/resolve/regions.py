"""A sentence's pooling, from its settings and its ``in`` or ``over`` clause."""

import itertools
import re

from pydantic import ValidationError

from ...graph.diagnostics import Mistake, Span, reason_of
from ...graph.kinds.expression import OPERATORS, Name, Setting
from ...graph.kinds.values import Chosen, read_setting
from ...graph.pooling import Grid, Pooling, Stretch
from ...graph.settings import POOLING, RAMP, TYPES, Level, Values
from ...wording import suggest
from ..syntax import statements as s

_BLOCK = re.compile(r"(?:r(\d{1,9})(?:-(\d{1,9}))?)?(?:c(\d{1,9})(?:-(\d{1,9}))?)?")
_WHOLE, _FIRST, _MIDDLE, _LAST = (0.0, 1.0), (0.0, 0.5), (0.25, 0.75), (0.5, 1.0)
_AREAS = {
    "all": (_WHOLE, _WHOLE),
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


def read_pooling(
    sentence: s.Sentence, given: list[Setting], holding: Values, warnings: list[Mistake]
) -> Pooling:
    chosen = Chosen()
    for setting in given:
        chosen.put(setting.key, read_setting(setting, TYPES.get(setting.key.text, Level), {}))
    values = {key: holding[key] for key in POOLING if key in holding} | chosen
    if chosen.keys() & {*RAMP}:
        values["ramp"] = values.pop("from", 0.0), values.pop("to", 1.0)
    if clause := sentence.regions:
        if values.get("pyramid", 1) > 1:
            reason = "a sentence cannot have both regions and a pyramid"
            raise Mistake(clause.span, reason, "add `pyramid=1` to this sentence")
        key, read = ("over", read_rectangle) if clause.text[0] == "o" else ("regions", read_regions)
        values[key] = read(clause, values["grid"], warnings)
    try:
        return Pooling(**values)
    except ValidationError as error:
        raise Mistake(given[-1].key.span, reason_of(error)) from None


def read_regions(clause: Name, grid: Grid, warnings: list[Mistake]) -> tuple[Grid, ...]:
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
            if any(
                side == 1 and ends != _WHOLE
                for side, ends in zip(grid, _AREAS[item[0]], strict=True)
            ):
                reason = (
                    f"a {grid[0]}×{grid[1]} grid cannot tell `{item[0]}` from the rest of the image"
                )
                warnings.append(Mistake(place, reason, "use a finer `grid`"))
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


def read_rectangle(clause: Name, grid: Grid, warnings: list[Mistake]) -> tuple[Stretch, Stretch]:
    """The rows and columns that a clause such as ``over r1-3c2-4`` names."""
    if len(items := list(re.finditer(r"[\w-]+", clause.text))) > 2:
        hint = "rows and columns are written together, as in `r1-3c2-4`"
        if items[2][0] in OPERATORS:
            hint = "it pools the whole sentence, so it stands at the end"
        raise Mistake(clause.span, "`over` takes one rectangle", hint)
    regions = read_regions(clause, grid, warnings)
    rows, columns = ((min(side), max(side)) for side in zip(*regions, strict=True))
    return rows, columns
