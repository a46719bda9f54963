"""What every reader takes (a Reading) and yields (Chunks)."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...errors import DataError, as_given
from ...wording import listed, suggest
from ..prepare.axes import Shape
from ..preprocessing import Preprocessing

SEVERAL_LABELS = "several labels, but a model gives each picture one class"


class NoClasses(DataError):
    """Nothing in a source's layout gives its pictures labels."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """A run of images from one source: stored values as (N, C, H, W), or paths of pictures."""

    file: str
    start: int = 0
    pixels: NDArray[Any] | None = None
    paths: list[str] | None = None
    labels: list[str] | None = None
    groups: list[str] | None = None
    part: str | None = None
    row_shape: Shape | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    """The pictures that have been decoded, as far as there was room for them."""

    def __len__(self) -> int:
        return len(self.pixels) if self.pixels is not None else len(self.paths or ())

    def take(self, rows: Sequence[int]) -> "Chunk":
        pixels = None if self.pixels is None else self.pixels[rows]
        lists = self.paths, self.labels, self.groups
        paths, labels, groups = (each and [each[row] for row in rows] for each in lists)
        start = self.start + rows[0]
        return replace(self, start=start, pixels=pixels, paths=paths, labels=labels, groups=groups)

    def by_part(self, parts: Sequence[str | None]) -> Iterator["Chunk"]:
        """Its runs of rows that are in one part."""
        for part, rows in groupby(range(len(self)), parts.__getitem__):
            yield replace(self.take(list(rows)), part=part)


@dataclass
class Reading:
    """The user's options on the way in; class names and notes on the way out.

    Without ``labelled``, labels are neither looked for nor missed.
    """

    labelled: bool = True
    label_column: str | None = None
    labels: Path | None = None
    groups: str | None = None
    shape: Shape | None = None
    known: Preprocessing | None = None
    classes: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    wanted: Sequence[str] = ()
    """What ``--classes`` names. It decides where a folder could be a class or a part."""
    met: set[str] = field(default_factory=set)
    """The ``label_key`` of each class so far: a model's, or the training part's."""
    layouts: list[str] = field(default_factory=list)
    """What each piece of the source was read as, such as "class folders"."""
    marks: set[Path] = field(default_factory=set)
    """Masks and annotation files, which are not examples."""

    def is_wanted(self, name: str) -> bool:
        names = (piece for given in self.wanted for piece in (given, *given.split(",")))
        return label_key(name).casefold() in {label_key(each).casefold() for each in names}

    def knows(self, labels: Iterable[str]) -> bool:
        return self.met.issuperset(map(label_key, labels))

    def note(self, text: str) -> None:
        if (text := as_given(text)) not in self.notes:
            self.notes.append(text)


def label_text(value: object) -> str:
    """One spelling for a label, so that 3, 3.0 and "3" are one class, as are both forms of é."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if text.isdigit():
        return text
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", unicodedata.normalize("NFC", text)).strip()
    whole = re.fullmatch(r"-?\d+[.,]0+|-?\d([.,]\d+)?[eE]\+\d\d", text)
    if whole and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def label_key(value: object) -> str:
    """The same for ``00001`` and ``1``, which each keep their own spelling as a class's name."""
    return re.sub(r"^0+(?=\d+$)", "", label_text(value))


def natural_order(text: str) -> tuple[list[Any], str]:
    """A sort key under which "img2" comes before "img10"."""
    pieces = re.split(r"((?:^-)?[0-9]{1,18})", text.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], text


def words_of(name: str) -> list[str]:
    """The words in a name such as X_train, trainLabels or t10k-images-idx3-ubyte."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def picked_classes(wanted: str | Iterable[object], known: Sequence[str]) -> list[str]:
    """The classes that ``--classes`` names. Commas part names, unless one is a class's own."""
    found = []
    for given in map(label_text, [wanted] if isinstance(wanted, str) else wanted):
        for name in [given] if given in known else filter(None, map(label_text, given.split(","))):
            key = label_key(name).casefold()
            alike = (
                [name] if name in known else [k for k in known if label_key(k).casefold() == key]
            )
            if len(alike) != 1:
                hint = suggest(name, known) or f"the classes are {listed(known, 20)}"
                raise DataError(f"there is no class {name!r}; {hint}")
            found += alike
    if not found:
        raise DataError("--classes names no class")
    return found
