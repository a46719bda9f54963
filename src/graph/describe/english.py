"""Nodes and regions in plain English."""

import re
from typing import assert_never

from ...wording import listing
from ..nodes import And, Node, Or, Ref, Shift, Unless, Word
from ..pooling import Pooling, Region
from ..spelling import show
from ..words import WORDS

_ROWS = {
    1: [""],
    2: ["top", "bottom"],
    3: ["top", "middle", "bottom"],
    4: ["top", "upper", "lower", "bottom"],
}
_COLUMNS = {
    1: [""],
    2: ["left", "right"],
    3: ["left", "centre", "right"],
    4: ["left", "centre-left", "centre-right", "right"],
}


def english(node: Node, wordings: dict[str, str]) -> str:
    """What a node measures. ``wordings`` are the authors' own for named sentences."""

    def part(child: Node) -> str:
        text = english(child, wordings)
        return text if isinstance(child, Word | Ref | Shift) else f"({text})"

    match node:
        case Word():
            text = WORDS[node.name].english.format(show(round(node.value or 0.0, 2)))
            return text + (f" at scale {node.scale}" if node.scale > 1 else "")
        case Ref():
            return wordings.get(node.name, f"“{node.name}”")
        case Shift():
            return f"{english(node.source, wordings)} {_offset(node.dx, node.dy)}"
        case And() | Or():
            return listing([*map(part, node.terms)], node.op)
        case Unless():
            return f"{english(node.term, wordings)}, unless there is {part(node.veto)}"
    assert_never(node)


def arithmetic(node: Node) -> str:
    """What an operator does to its terms, in a word or two."""
    match node:
        case Word() | Ref() | Shift():
            return ""
        case And():
            return node.form
        case Or():
            return "max"
        case Unless():
            return f"minus {node.k:g}×" if node.k != 1 else "minus"
    assert_never(node)


def caveat(node: Node) -> str:
    """A straight edge between two neighbouring angles excites both, and the wording must say so."""
    if isinstance(node, And) and len(node.terms) == 2:
        a, b = node.terms
        if isinstance(a, Word) and isinstance(b, Word) and a.name == b.name == "edge":
            gap = abs((a.value or 0) - (b.value or 0))
            if abs(min(gap, 180 - gap) - 180 / a.orientations) < 0.01:
                return " (or one straight edge between those angles)"
    return ""


def mend_articles(text: str) -> str:
    """``a 80° edge`` → ``an 80° edge``."""
    return re.sub(r"\ba (?=(8\d?|11|18)(\.\d+)?°)", "an ", text)


def _offset(dx: float, dy: float) -> str:
    parts = [
        f"{abs(amount):.3g} {'cell' if abs(amount) == 1 else 'cells'} {ways[amount > 0]}"
        for amount, ways in ((dx, ("left", "right")), (dy, ("up", "down")))
        if amount
    ]
    return ", ".join(parts)


def region_english(region: Region, pooling: Pooling) -> str:
    (rows, columns), row, column = region
    if (rows, columns) == (1, 1):
        return "anywhere in the image"
    if rows in _ROWS and columns in _COLUMNS:
        suffix = f" of {rows}×{columns}" if len(pooling.grids) > 1 else ""
        return f"in the {_place(_ROWS[rows][row], _COLUMNS[columns][column])} region{suffix}"
    thirds = int(3 * (row + 0.5) / rows), int(3 * (column + 0.5) / columns)
    rough = _place(_ROWS[3][thirds[0]], _COLUMNS[3][thirds[1]])
    return f"in region r{row}c{column} of {rows}×{columns} ({rough})"


def _place(row: str, column: str) -> str:
    if (row, column) == ("middle", "centre"):
        return "centre"
    return (" " if "-" in column else "-").join(filter(None, (row, column)))
