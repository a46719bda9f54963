"""Tables that give a picture several labels. Read as they stand, each mixture would be a class."""

import re
from collections.abc import Collection
from pathlib import Path

from ..errors import DataError
from .readers.chunks import SEVERAL_LABELS, Chunk, Reading
from .readers.csv.cells import is_table

_MOST_COMPARED = 3000
_LIST_MARKS = r"[;|,]"
_WRITTEN_LIST = re.compile(r"(?:\{[^[]*)?\[([^][]*)\]\s*\}?")


def check_one_label_each(chunks: list[Chunk], reading: Reading, known: Collection[str]) -> None:
    """Labels that a model knows are classes whatever they say, as are all under ``--classes``."""
    tables = [chunk for chunk in chunks if is_table(Path(chunk.file))]
    given: dict[str, str] = {}
    for chunk in tables:
        for path, label in zip(chunk.paths or (), chunk.labels or (), strict=False):
            if (other := given.setdefault(path, label)) != label:
                raise DataError(
                    f"{chunk.file}: {path} is labelled both {other!r} and {label!r}. It has"
                    f" {SEVERAL_LABELS}; keep one row for each picture"
                )
    files = {label: chunk.file for chunk in tables for label in chunk.labels or ()}
    parts = {label: {*_parts(label)} - {"and"} for label in [*files][:_MOST_COMPARED]}
    for label in parts:
        if label not in known and not reading.wanted and _is_mixture(label, parts):
            raise DataError(
                f"{files[label]}: {label!r} looks like {SEVERAL_LABELS}; keep one in each cell, or"
                " if such mixtures are classes of their own, name the classes with --classes"
            )


def _parts(label: str) -> list[str]:
    """The items of a list, as Python, JSON or a person writes one; or else its words."""
    if listed := _WRITTEN_LIST.fullmatch(label):
        return [item.strip(" '\"") for item in listed[1].split(",")]
    marks = _LIST_MARKS if re.search(_LIST_MARKS, label) else r"[\s+&/#]+"
    return [part.strip() for part in re.split(marks, label) if part.strip()]


def _is_mixture(label: str, parts: dict[str, set[str]]) -> bool:
    """It is a list, another label in a new order, or made up of other labels.

    "hot dog" beside "dog" is none of these, nor is "corn, healthy" beside "corn, rust".
    """
    own = parts[label]
    if len(own) < 2:
        return False
    within = [theirs for other, theirs in parts.items() if theirs <= own and other != label]
    has_marks = re.search(_LIST_MARKS, label) is not None
    is_list = _WRITTEN_LIST.fullmatch(label) is not None or (has_marks and bool(within))
    return is_list or set().union(*within) == own
