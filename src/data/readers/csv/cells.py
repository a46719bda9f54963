"""A CSV file as people save it: its separator, its header if it has one, and its rows."""

import csv
import io
import re
import statistics
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ....errors import DataError
from ....wording import counted, listed
from ..array_formats import open_bytes
from ..chunks import Reading, label_text, words_of
from ..pictures import is_picture
from .paths import Pictures, names_a_picture
from .workbooks import is_workbook, sheet_as_csv

if TYPE_CHECKING:
    import pandas as pd

Row = tuple[int, list[str]]  # The line number and the cells.

SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list", ".xlsx")
FEWEST_PIXELS = 16
"""Fewer numbers than this in a cell, or beside a path, are no image."""
LIST = "list"
"""In place of a separator: paths, which may hold spaces, with spaces before their labels."""
SAMPLE = 40
NUMBER = re.compile(r"\s*[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)
NO_VALUE = re.compile(r"nan|NaN|-?inf|#N/A|#NAME\?|#(DIV/0|VALUE|REF|NUM|NULL)!")
LABEL_NAMES = {"label", "labels", "class", "classes", "target", "y", "category", "choice"}
PATH_NAMES = {"path", "file", "filename", "file name", "filepath", "file path", "image path"}
INDEX_NAMES = {"index", "idx", "id", "imageid", "image id", "row", "unnamed 0", "no"}

csv.field_size_limit(2**30)  # A cell may hold a whole image.


def is_table(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def numbers_in(cell: str) -> list[str]:
    """The pixels of an image that stands in one cell, perhaps as a list in brackets."""
    return re.findall(r"[^\s,;()\[\]]+", cell)


def is_packed(cell: str) -> bool:
    pieces = numbers_in(cell[:1000])[:FEWEST_PIXELS]
    return len(pieces) == FEWEST_PIXELS and all(map(is_number, pieces))


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    header: list[str] | None
    sample: list[Row]  # The first rows of data.
    columns: list[int]  # Those that are not empty throughout.
    pictures: Pictures

    def blocks(self, step: int, numbers: Collection[int] = ()) -> Iterator["pd.DataFrame"]:
        """The rows of data, indexed by line. Columns are text, but for ``numbers`` that parse."""
        import pandas as pd

        first, columns = self.sample[0][0], range(self._widest)
        with _text(self.path, self.separator) as text:
            list(islice(text, first - 1))
            for block in pd.read_csv(
                text,
                sep=_delimiter(self.separator),
                names=columns,
                dtype=dict.fromkeys(set(columns).difference(numbers), str),
                chunksize=step,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            ):
                block.index += first
                for other in filter(None, ([""] * len(columns), self.header)):
                    same = block
                    for column, cell in zip(columns, other, strict=False):
                        numeric = same[column].dtype.kind != "O"
                        wanted = pd.to_numeric(cell, errors="coerce") if numeric else cell.strip()
                        # A column with a huge number holds objects that are not text.
                        found = same[column] if numeric else same[column].astype(str).str.strip()
                        same = same[found == wanted]
                        if same.empty:
                            break
                    block = block.drop(same.index)
                yield block

    @cached_property
    def _widest(self) -> int:
        """pandas pads a short row silently, so rows of unequal length are checked here."""
        first, width = self.sample[0][0], self.columns[-1] + 1
        widths, delimiter = set(), _delimiter(self.separator)
        with _text(self.path, self.separator) as text:
            for line, row in enumerate(islice(text, first - 1, None), first):
                if "\0" in row:  # pandas would drop the rest of the cell.
                    raise DataError(f"{self.path}, line {line}: a cell holds a NUL character")
                widths.add(row.count(delimiter) + 1)
        for line, cells in _rows(self.path, self.separator) if widths != {width} else ():
            if line < first or cells == self.header:
                continue
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                raise DataError(
                    f"{self.path}, line {line}: the row has {counted(len(cells), 'cell')} where"
                    f" the table has {counted(width, 'column')}"
                )
        return max(width, *widths)

    def whole(self, column: int) -> list[str]:
        """Every cell of a column."""
        others = set(self.columns) - {column}
        return [cell.strip() for block in self.blocks(1024, others) for cell in block[column]]

    def values(self, column: int) -> list[str]:
        return [cells[column].strip() for _, cells in self.sample if column < len(cells)]

    def name(self, column: int) -> str:
        """The heading of a column in lower-case words; "" if it has none."""
        named = self.header and column < len(self.header)
        return " ".join(words_of(self.header[column])) if self.header and named else ""

    def describe(self, column: int) -> str:
        heading = self.header[column].strip() if self.header and self.name(column) else ""
        return repr(heading) if heading else f"column {column + 1}"

    def find(self, wanted: str, among: list[int], option: str) -> int:
        """The column that a user means by a name, a number from 1, "first" or "last"."""
        for column in self.columns:
            if self.name(column) == " ".join(words_of(wanted)) != "" and not wanted.isdecimal():
                return column
        if wanted.lower() in ("first", "last") and among:
            return among[0 if wanted.lower() == "first" else -1]
        if is_count(wanted) and int(wanted) - 1 in self.columns:
            return int(wanted) - 1
        headings = f"one of {listed(map(self.describe, self.columns))}; " if self.header else ""
        raise DataError(
            f"{self.path}: {option} {wanted} names no column; give {headings}first, last or a"
            f" number from 1 to {self.columns[-1] + 1}"
        )

    def has_index(self, column: int) -> bool:
        """Whether the heading marks a column as row numbers, as pandas and R write them."""
        unnamed = bool(self.header) and column == self.columns[0] and not self.name(column)
        return unnamed or self.name(column) in INDEX_NAMES


def open_table(path: Path, reading: Reading) -> Table:
    """Read the top of a file of pixels or paths."""
    separator = _separator(path)
    top = list(islice(_rows(path, separator), SAMPLE))
    pictures = Pictures(path)
    rows_of_data = chain(
        (i for i, (_, cells) in enumerate(top) if _is_data(cells)),
        (i for i, (_, cells) in enumerate(top) if _names_a_picture(cells, top[i:], pictures)),
    )
    if (first := next(rows_of_data, None)) is None:
        raise DataError(
            f"{path}: no row holds pixel values or the path of a picture, nor the name of one in"
            " its folder"
        )
    if _counts_up(top[first][1]) and top[first + 1 :]:
        if all(map(is_number, top[first][1])):
            reading.note(f"{path}: line {top[first][0]} counts upward, so it is read as a header")
        first += 1
    sample = top[first:]
    filled = statistics.mode(_filled(cells) for _, cells in sample)
    above = [cells for _, cells in top[:first] if _filled(cells) >= max(filled - 1, min(filled, 2))]
    headed = (cells for cells in above if _names(cells, LABEL_NAMES | PATH_NAMES))
    header = next(headed, above[-1] if above else None)
    if skipped := [line for line, cells in top[:first] if cells is not header]:
        reading.note(f"{path}: left out {counted(len(skipped), 'line')} above the table")
    if header and all(len(cells) == len(header) + 1 and cells[-1] for _, cells in sample):
        header = ["", *header]  # R writes no heading over row names.
    width = len(header) if header else statistics.mode(len(cells) for _, cells in sample)
    rows = [header or [], *(cells for _, cells in sample)]
    columns = [c for c in range(width) if any(c < len(row) and row[c].strip() for row in rows)]
    if not columns:
        raise DataError(f"{path}: its rows differ in length, so it is no table")
    return Table(path, separator, header, sample, columns, pictures)


def read_label_list(path: Path, count: int, reading: Reading) -> list[str]:
    """The labels in a text file that has one a line, perhaps after a header and an index."""
    rows = list(_rows(path, _separator(path, spaces=False)))
    if not rows:
        return []
    named = _names(rows[0][1], LABEL_NAMES)
    only_once = all(cells != rows[0][1] for _, cells in rows[1:])
    # A lone "0" is what pandas writes over an unnamed column.
    heading = rows[0][1] == ["0"] or not all(map(is_number, rows[0][1]))
    header = rows.pop(0)[1] if (named and only_once) or (heading and len(rows) > count) else None
    if not rows:
        return []
    columns = list(range(len(rows[0][1])))
    table = Table(
        path, _separator(path, spaces=False), header, rows[:SAMPLE], columns, Pictures(path)
    )
    if reading.label_column:
        found = [table.find(reading.label_column, table.columns, "--label-column")]
    else:
        found = [c for c in table.columns if table.name(c) in LABEL_NAMES] or [
            c for c in table.columns if not table.has_index(c)
        ]
    if len(found) != 1:
        raise ambiguous_labels(table, found or table.columns)
    return [t for block in table.blocks(2**16) for t in texts_in(table, block[found[0]], "label")]


def texts_in(table: Table, cells: "pd.Series", what: str) -> list[str]:
    """A column of labels or groups, each in its one spelling."""
    texts = {cell: label_text(cell) for cell in cells.unique()}
    numeric = 2 * sum(map(is_number, table.values(cells.name))) > len(table.sample)
    for cell, text in texts.items():
        # Among words, "NA" or "None" may be a class; among numbers it is a gap.
        gap = NO_VALUE.fullmatch(text) or (
            numeric and text.lower() in ("na", "n/a", "none", "null")
        )
        if gap or not text:
            cause = f"missing ({text})" if text else "empty"
            cause += "; unmerge any merged cells" if is_workbook(table.path) and not text else ""
            raise DataError(f"{table.path}, line {(cells == cell).idxmax()}: the {what} is {cause}")
    return [texts[cell] for cell in cells]


def ambiguous_labels(table: Table, columns: list[int]) -> DataError:
    return DataError(
        f"{table.path}: any of {listed(map(table.describe, columns))} could hold the labels;"
        " choose with --label-column"
    )


@contextmanager
def _text(path: Path, separator: str = "") -> Iterator[TextIO]:
    if is_workbook(path):
        yield io.StringIO(sheet_as_csv(path), newline="")
        return
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        try:
            yield io.StringIO(_with_tabs(text), newline="") if separator == LIST else text
        except UnicodeDecodeError:
            raise DataError(f"{path}: the file is not UTF-8 text; save it as CSV UTF-8") from None
        except DataError:
            raise
        except (csv.Error, ValueError) as error:  # pandas raises the second.
            raise DataError(f"{path}: not CSV ({str(error).strip()})") from None


def _delimiter(separator: str) -> str:
    return "\t" if separator == LIST else separator


def _with_tabs(lines: Iterable[str]) -> str:
    """A list's lines as cells. Where what follows the paths differs in length, it is one label."""
    rows = []
    for line in map(str.strip, lines):
        words = [*re.finditer(r"\S+", line)]
        end = next((word.end() for word in words if is_picture(word[0].strip('"'))), 0)
        number, _, rest = line[:end].partition(" ")
        whole = [line[:end]] if end else []
        path = [number, rest] if number.isdecimal() else whole
        rows.append((path, line[end:].split()))
    even = len({len(rest) for path, rest in rows if path}) == 1
    cells = (path + (rest if even or not path else [" ".join(rest)]) for path, rest in rows)
    return "".join("\t".join(row) + "\n" for row in cells)


def _rows(path: Path, separator: str) -> Iterator[Row]:
    """Rows at their own lengths, by which a title, a header and a ragged row are told."""
    with _text(path, separator) as text:
        reader, line = csv.reader(text, delimiter=_delimiter(separator), skipinitialspace=True), 1
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1


def _separator(path: Path, *, spaces: bool = True) -> str:
    if is_workbook(path):
        return ","
    with _text(path) as text:
        lines = list(islice(filter(str.strip, text), SAMPLE))
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in bare) >= len(bare)]
    if common:  # Of several, one may only part the items in a cell.
        useful = (m for m in common if any(_is_data(line.split(m)) for line in bare if m in line))
        return next(useful, common[0])
    last = lines[-1].split()
    if spaces and len(last) < FEWEST_PIXELS and any(is_picture(word.strip('"')) for word in last):
        return LIST
    return " " if spaces and last[1:] else ","


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _names(cells: list[str], headings: set[str]) -> bool:
    return any(" ".join(words_of(cell)) in headings for cell in cells)


def _is_data(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return (numbers >= 4 and 2 * numbers > _filled(cells)) or any(
        names_a_picture(cell) or is_packed(cell) for cell in cells
    )


def _names_a_picture(cells: list[str], onward: list[Row], pictures: Pictures) -> bool:
    """Whether a cell is a picture's name without its suffix, in a column of different names."""
    for column, cell in enumerate(cells):
        below = [row[column] for _, row in onward if column < len(row)]
        if 2 * len(set(below)) > len(below) and pictures.has(cell.strip()):
            return True
    return False


def is_count(text: str) -> bool:
    """``int`` refuses thousands of digits."""
    return text.isdecimal() and len(text) < 20


def _counts_up(cells: list[str]) -> bool:
    """Whether a row is 0, 1, 2, …: the header of a data frame whose columns have no names."""
    numbers = [int(cell) for cell in map(str.strip, cells) if is_count(cell)]
    steps = sum(b == a + 1 for a, b in pairwise(numbers))
    return steps >= max(3, len(cells) - 4) and min(numbers) <= 1
