"""The report's pictures that were answered wrongly, by the cell of the confusion matrix."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...models.scoring.compare import Progress
from ..explain.mistakes import Mistakes
from .sprites import IMAGE_SIDE, Sprites

MOST_PICTURES, _MOST_VALUES = 300, 3_000_000
_MOST_IN_CELL = 24
_MOST_NAMES = 5000
_OPEN = 12
"""Cells are unfolded until about so many pictures show."""


def mistakes_view(mistakes: Mistakes, sprites: Sprites, progress: Progress) -> dict[str, Any]:
    """Every cell shows its surest mistake before any shows a second. The rest are named."""
    cells: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row in mistakes.rows:
        cells[int(mistakes.held.targets[row]), int(mistakes.answers[row])].append(row)
    known = {mistakes.classes.index(name) for name in mistakes.model.classes}
    order = sorted(cells, key=lambda cell: (cell[0] not in known, -len(cells[cell]), cell))
    in_turn = sorted(
        (rank, place, row)
        for place, cell in enumerate(order)
        for rank, row in enumerate(cells[cell])
    )
    channels, height, width = mistakes.model.preprocessing.shape
    values = min(channels, 3) * math.prod(min(side, IMAGE_SIDE) for side in (height, width))
    most = min(MOST_PICTURES, _MOST_VALUES // values)
    drawn = {row for rank, _, row in in_turn[:most] if rank < _MOST_IN_CELL}
    named = {row for *_, row in in_turn[:_MOST_NAMES]} - drawn
    start = _shared_folder(mistakes.held.paths or [""])
    groups, shown = [], 0
    for cell in order:
        progress("the mistakes", shown, len(drawn))
        pictures = [
            _picture(mistakes, row, sprites) | {"name": mistakes.name(row)[start:]}
            for row in cells[cell]
            if row in drawn
        ]
        names = [mistakes.name(row)[start:] for row in cells[cell] if row in named]
        if pictures or names:
            truth, answer = (mistakes.classes[index] for index in cell)
            own = {"truth": truth, "answer": answer, "count": len(cells[cell]), "cell": cell}
            groups.append(own | {"pictures": pictures, "names": names, "is_open": shown < _OPEN})
        shown += len(pictures)
    return {
        "groups": groups,
        "cells": {each["cell"] for each in groups},
        "drawn": len(drawn),
        "unlisted": len(mistakes.rows) - len(drawn) - len(named),
        "aspect": width / height,
    }


def _shared_folder(paths: Sequence[str]) -> int:
    """The length of the folder that all the paths begin with. It tells no picture from another."""
    first, last = min(paths), max(paths)
    ends = (end for end, letter in enumerate(first, 1) if letter in ("/", os.sep))
    return max((end for end in ends if last.startswith(first[:end])), default=0)


def _picture(mistakes: Mistakes, row: int, sprites: Sprites) -> dict[str, Any]:
    heat = mistakes.heat(row)
    return {
        "sprite": sprites.of_images(mistakes.pixels([row])),
        "heat": None if heat is None else sprites.of_heat(heat),
        "chance": mistakes.chances[row],
        "reasons": mistakes.reasons(row),
    }
