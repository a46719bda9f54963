"""Which columns of a table hold pixels or paths, and which the labels, groups and parts."""

import re
import statistics
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ....errors import DataError
from ...prepare.axes import Shape, cannot_fold, fold
from ..chunks import PARTS, Reading
from ..pictures import is_picture
from .cells import LABEL_NAMES, Table, ambiguous_labels, is_number

PATH_NAMES = {"path", "file", "filename", "file name", "filepath", "file path", "image path"}
# A table with fewer columns of numbers than this beside its paths has measurements, not pixels.
FEWEST_PIXELS = 16


@dataclass(frozen=True)
class Columns:
    pixels: list[int]
    row_shape: Shape | None
    path: int | None
    label: int | None
    group: int | None
    part: int | None


def assign(table: Table, reading: Reading) -> Columns:
    """Give each column its role, or ask for the option that would settle it."""
    paths = [c for c in table.columns if _mostly(map(is_picture, table.values(c)))]
    free = [c for c in table.columns if c not in paths and not table.has_index(c)]
    group = table.find(reading.groups, free, "--groups") if reading.groups else None
    wanted = reading.label_column
    label = None
    if wanted and wanted.lower() != "none":
        label = table.find(wanted, free, "--label-column")
    free = [c for c in free if c not in (group, label)]
    part = next((c for c in free if _names_parts(table, c)), None)
    free = [c for c in free if c != part]
    named = [c for c in free if table.name(c) in LABEL_NAMES]
    numbers = [c for c in free if c not in named and _mostly(map(_is_pixel, table.values(c)))]
    pixels = _alike_headings(table, numbers)
    if paths and not (len(pixels) >= FEWEST_PIXELS and _fold_any(len(pixels), reading)):
        pixels = []
        free = [c for c in free if c in named or len(free) == 1 or not _counts_rows(table, c)]
    elif not pixels:
        raise DataError(f"{table.path}: no column holds pixel values or paths of pictures")
    others = named or sorted(set(free) - set(pixels))
    if pixels:
        pixels, spare = _trim(table, pixels, reading, seek_label=not wanted and not others)
        others = others or spare
    if reading.labelled and not wanted and others:
        if len(others) > 1:
            raise ambiguous_labels(table, others)
        label = others[0]
        if not named:
            reading.note(f"{table.path}: the labels are read from {table.describe(label)}")
    pixels = _in_heading_order(table, pixels)
    row_shape = fold(len(pixels), reading.shape, reading.known) if pixels else None
    path = None if pixels else _path_column(table, paths)
    return Columns(pixels, row_shape, path, label if reading.labelled else None, group, part)


def _mostly(answers: "map[bool]") -> bool:
    votes = list(answers)
    return 2 * sum(votes) >= len(votes) > 0


def _names_parts(table: Table, column: int) -> bool:
    values = table.values(column)
    return table.name(column) not in LABEL_NAMES and _mostly(map(_is_part, values))


def _is_pixel(cell: str) -> bool:
    return not cell or is_number(cell)


def _is_part(cell: str) -> bool:
    return cell.lower() in PARTS


def _path_column(table: Table, paths: list[int]) -> int:
    return next((c for c in paths if table.name(c) in PATH_NAMES), paths[0])


def _alike_headings(table: Table, numbers: list[int]) -> list[int]:
    """The columns headed like most others (pixel0, pixel1, …); all of them if there is no rule."""
    patterns = [re.sub(r"\d+", "0", table.name(c)) for c in numbers]
    if not patterns:
        return []
    usual = statistics.mode(patterns)
    if 2 * patterns.count(usual) <= len(patterns):
        return numbers
    return [c for c, pattern in zip(numbers, patterns, strict=True) if pattern == usual]


def _in_heading_order(table: Table, pixels: list[int]) -> list[int]:
    """Undo a shuffle of numbered columns, such as the alphabetical pixel1, pixel10, pixel2."""
    headings = [re.fullmatch(r"(\D*)(\d{1,9})", table.name(c)) for c in pixels]
    if len({heading and heading[1] for heading in headings}) != 1:
        return pixels
    numbered = {int(h[2]): c for h, c in zip(headings, pixels, strict=True) if h}
    return [numbered[n] for n in sorted(numbered)] if len(numbered) == len(pixels) else pixels


def _fold_any(count: int, reading: Reading) -> bool:
    return any(fold(count - extra, reading.shape, reading.known) for extra in range(3))


def _counts_rows(table: Table, column: int) -> bool:
    values = table.values(column)
    if len(values) < 2 or not all(value.isdecimal() for value in values):
        return False
    return all(int(b) == int(a) + 1 for a, b in pairwise(values))


def _trim(
    table: Table, numbers: list[int], reading: Reading, *, seek_label: bool
) -> tuple[list[int], list[int]]:
    """Part the pixels from an index and a label that no heading marks."""

    def fits(count: int) -> bool:
        return fold(count, reading.shape, reading.known) is not None

    if fits(len(numbers)):
        return numbers, []
    first = table.values(numbers[0])
    if len(set(first)) == len(first) and numbers[0] == table.columns[0]:
        if seek_label and fits(len(numbers) - 2):
            numbers = numbers[1:]
        elif fits(len(numbers) - 1) and (not seek_label or _all_count_rows(table, numbers[0])):
            return numbers[1:], []
    if not (seek_label and fits(len(numbers) - 1)):
        # A colour row beside a label that is still among the numbers deserves the colour hint.
        colour = seek_label and "colour" in cannot_fold(len(numbers) - 1, None)
        raise DataError(f"{table.path}: {cannot_fold(len(numbers) - colour, reading.shape)}")
    ends = numbers[0], numbers[-1]
    # All the rows, since they may be sorted by class.
    likely = [column for column in ends if _like_labels(Counter(table.whole(column)))]
    if len(likely) != 1:
        raise DataError(
            f"{table.path}: the labels could be in the first column or the last; choose with"
            " --label-column first or --label-column last"
        )
    return [c for c in numbers if c != likely[0]], likely


def _all_count_rows(table: Table, column: int) -> bool:
    start = table.values(column)[0]
    return _counts_rows(table, column) and all(
        cell == str(row) for row, cell in enumerate(table.whole(column), int(start))
    )


def _like_labels(tally: Counter[str]) -> bool:
    """Labels are a few whole numbers that repeat. A corner pixel is constant, or scattered."""
    if not all(is_number(cell) and float(cell.replace(",", ".")).is_integer() for cell in tally):
        return False
    counts = sorted(tally.values())
    background = counts[-1] > 0.85 * tally.total() and len(counts) > 4
    return 2 <= len(counts) <= 100 and 2 * counts.count(1) <= len(counts) and not background
