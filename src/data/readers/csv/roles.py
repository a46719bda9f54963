"""Which columns of a table hold pixels or paths, and which the labels, groups and parts."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ....errors import DataError
from ...prepare.axes import Shape, cannot_fold, fold
from ..chunks import Reading
from ..parts import part_in
from .cells import (
    FEWEST_PIXELS,
    LABEL_NAMES,
    PATH_NAMES,
    Table,
    is_count,
    is_number,
    is_packed,
    numbers_in,
)
from .labels import Labels, labels_among, labels_in_paths
from .paths import names_a_picture

PART_NAMES = {"split", "set", "subset", "part", "partition", "usage"}


@dataclass(frozen=True)
class Columns:
    pixels: list[int]
    """One for each pixel, or one that holds them all."""
    packed: bool
    row_shape: Shape | None
    path: int | None
    labels: Labels | None
    group: int | None
    part: int | None


def assign(table: Table, reading: Reading, whole_part: str | None = None) -> Columns:
    """Give each column its role, or ask for the option that would settle it."""
    path, packed = path_column(table, reading), _packed_column(table)
    names = [c for c in table.columns if c in (path, packed) or _holds_paths(table, c)]
    free = [c for c in table.columns if c not in names and not table.has_index(c)]
    group = table.find(reading.groups, free, "--groups") if reading.groups else None
    wanted, label = reading.label_column, None
    if wanted and wanted.lower() != "none":
        label = table.find(wanted, free, "--label-column")
    free = [c for c in free if c not in (group, label)]
    part = next((c for c in free if _names_parts(table, c)), None)
    free = [c for c in free if c != part]
    named = [c for c in free if table.name(c) in LABEL_NAMES]
    pixels, count, spare = list[int](), 0, list[int]()
    if path is None and packed is None:
        if not (pixels := _pixel_columns(table, free)):
            raise DataError(f"{table.path}: no column holds pixel values or paths of pictures")
        free = [c for c in free if c not in pixels]
        pixels, spare = _trim(table, pixels, reading, seek_label=not wanted and not free)
        pixels, count = _in_heading_order(table, pixels), len(pixels)
    else:
        free = [c for c in free if c in named or len(free) == 1 or not _counts_rows(table, c)]
        if path is None and packed is not None:
            pixels, count = [packed], len(numbers_in(table.values(packed)[0]))
    row_shape = fold(count, reading.shape, reading.known)
    if pixels and not row_shape:
        raise DataError(f"{table.path}: {cannot_fold(count, reading.shape)}")
    labels = Labels(table, [label]) if reading.labelled and label is not None else None
    if reading.labelled and not wanted:
        if others := named or free or spare:
            labels = labels_among(table, others, reading)
        elif path is not None:
            labels = labels_in_paths(table, path, reading, whole_part)
        if labels and not named:
            reading.note(f"{table.path}: the labels are read from {labels}")
    return Columns(pixels, pixels == [packed], row_shape, path, labels, group, part)


def path_column(table: Table, reading: Reading) -> int | None:
    """The column that names the pictures, unless they are absent and the rows hold pixels."""
    paths = [c for c in table.columns if _holds_paths(table, c)]
    numbers = _pixel_columns(table, [c for c in table.columns if not table.has_index(c)])
    numbered = not table.header or _mostly(re.search(r"\d", table.name(c)) for c in numbers)
    has_pixels = _packed_column(table) is not None or (numbered and len(numbers) >= FEWEST_PIXELS)
    if not (paths or has_pixels):  # Names without a suffix. Words are likelier than row numbers.
        paths = [c for c in table.columns if _are_distinct(table.values(c)) and _found(table, c)]
        paths.sort(key=lambda c: (_mostly(map(is_number, table.values(c))), not table.name(c)))
    path = next((c for c in paths if table.name(c) in PATH_NAMES), next(iter(paths), None))
    foldable = _packed_column(table) is not None or _fold_any(len(numbers), reading)
    return None if path is None or (has_pixels and foldable and not _found(table, path)) else path


def _holds_paths(table: Table, column: int) -> bool:
    return _mostly(map(names_a_picture, table.values(column)))


def _found(table: Table, column: int) -> bool:
    return _mostly(map(table.pictures.has, table.values(column)))


def _are_distinct(cells: list[str]) -> bool:
    return 2 * len(set(cells)) > len(cells)


def _packed_column(table: Table) -> int | None:
    return next((c for c in table.columns if _mostly(map(is_packed, table.values(c)))), None)


def _pixel_columns(table: Table, among: list[int]) -> list[int]:
    unnamed = (c for c in among if table.name(c) not in LABEL_NAMES)
    return _alike_headings(table, [c for c in unnamed if _mostly(map(_is_pixel, table.values(c)))])


def _mostly(answers: Iterable[object]) -> bool:
    votes = list(map(bool, answers))
    return 2 * sum(votes) >= len(votes) > 0


def _names_parts(table: Table, column: int) -> bool:
    """Judged on the whole column, since a class may be called "train" or "valid"."""
    name, some = table.name(column), set(table.values(column))
    if name in LABEL_NAMES or not any(len(cell) < 30 and part_in(cell) for cell in some):
        return False
    parts = [part_in(cell) for cell in set(table.whole(column))]
    most = 2 * parts.count(None) < len(parts) <= 12 and not {"train", "test"}.isdisjoint(parts)
    return name in PART_NAMES or most


def _is_pixel(cell: str) -> bool:
    return not cell or is_number(cell)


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
    return any(fold(count - extra, reading.shape, reading.known) for extra in range(min(3, count)))


def _counts_rows(table: Table, column: int) -> bool:
    values = table.values(column)
    if len(values) < 2 or not all(map(is_count, values)):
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
