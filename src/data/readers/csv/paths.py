"""The picture that a table's cell means: with or without folder and suffix, as a path or a URL."""

import os
import re
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ....errors import DataError
from ..chunks import label_key
from ..folders import is_clutter
from ..marks import masks_among
from ..parts import part_in
from ..pictures import is_picture

_DEEPEST = 5
_PICTURES = ("images", "imgs", "img", "pictures", "photos")
"""Folders that are looked into beside the table's own too, and are preferred to others."""
_UPLOAD_PREFIX = re.compile(
    r"(?<![^/\\])[0-9a-f]{8}((-[0-9a-f]{4}){3}-[0-9a-f]{12})?[-_](?=[^/\\]+$)"
)
"""Eight hex digits or a whole UUID, before a file's own name."""


def names_a_picture(cell: str) -> bool:
    return is_picture(cell.strip()) or is_picture(_from_url(cell.strip()))


def _from_url(cell: str) -> str:
    """The path in a URL: in a value of its query, as in ``?d=a%20b.png``, or else before that."""
    path, _, query = cell.partition("?")
    values = (pair.partition("=")[2] for pair in query.split("&"))
    return unquote(next(filter(is_picture, values), path))


class _Name(NamedTuple):
    """A path without its case, its Unicode form and the leading zeros of a number."""

    folders: tuple[str, ...]
    stem: str
    suffix: str

    @classmethod
    def of(cls, path: str) -> "_Name":
        pieces = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
        stem, _, suffix = pieces[-1].rpartition(".") if is_picture(path) else (pieces[-1], "", "")
        return cls(tuple(p for p in pieces[:-1] if p not in ("", ".")), label_key(stem), suffix)

    def shared(self, other: "_Name") -> int:
        """How many folders the two end in alike."""
        same = map(str.__eq__, self.folders[::-1], other.folders[::-1])
        return [*same, False].index(False)


class Pictures:
    """Those in a table's folder and below. They are listed only if a path does not lead to one."""

    def __init__(self, table: Path) -> None:
        self.table, self.folder = table, table.parent

    def has(self, cell: str) -> bool:
        cell = self.as_stored(cell)
        return bool(cell) and (self.home([cell]) is not None or bool(self.called(cell)))

    def as_stored(self, cell: str) -> str:
        """Without what a labelling tool did to the name, unless a picture is really called so.

        It may be made a URL, get a random prefix, and have its spaces turned to underscores.
        """
        path = _from_url(cell)
        bare = _UPLOAD_PREFIX.sub("", path)
        if bare == cell or self.home([cell]) is not None or self.called(cell):
            return cell
        if self.home([path]) is not None or self.called(path):
            return path
        folder, slash, name = bare.rpartition("/")
        stem = self._uploaded.get(_as_uploaded(_Name.of(name).stem))
        return (
            bare if self.called(bare) or not stem else f"{folder}{slash}{stem}{Path(name).suffix}"
        )

    @cached_property
    def _uploaded(self) -> dict[str, str]:
        """The pictures' names by what an upload makes of them, where that is of one name only."""
        names: dict[str, list[str]] = defaultdict(list)
        for stem in self._by_stem:
            names[_as_uploaded(stem)].append(stem)
        return {key: stems[0] for key, stems in names.items() if len(stems) == 1}

    def home(self, cells: Sequence[str]) -> Path | None:
        """Where the paths start as they are written: beside the table, or in the working folder."""
        homes = (self.folder, Path())
        found = (h for h in homes if 4 * sum(_is_file(h, cell) for cell in cells) >= len(cells) > 0)
        return next(found, None)

    def called(self, cell: str) -> list[Path]:
        return self._by_stem.get(_Name.of(cell).stem, [])

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = defaultdict(list)
        for top in (self.folder, *(self.folder / ".." / name for name in _PICTURES)):
            for folder, folders, files in os.walk(top, followlinks=True) if not found else ():
                deeper = len(Path(folder).parts) - len(top.parts) < _DEEPEST
                folders[:] = sorted(name for name in folders if deeper and not is_clutter(name))
                for name in sorted(n for n in files if is_picture(n) and not is_clutter(n)):
                    found[_Name.of(name).stem].append(Path(folder, name))
        if any(paths[1:] for paths in found.values()):  # A mask may be its picture's namesake.
            masks = masks_among([path for paths in found.values() for path in paths], self.folder)
            for paths in found.values():
                paths[:] = [path for path in paths if path not in masks] or paths
        return found


def _as_uploaded(stem: str) -> str:
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


class Finder:
    """Settles from a sample how pictures are named, so that no namesake replaces a missing one."""

    def __init__(self, pictures: Pictures, sample: Sequence[str], part: str | None) -> None:
        """``part`` is that of the whole table, or "" if its rows say."""
        sample = [*map(pictures.as_stored, sample)]
        self._pictures, self._home = pictures, pictures.home(sample)
        self._top, self._depth = "", 0
        if self._home is not None:
            return
        found = {cell: pictures.called(cell) for cell in sample}
        tops = sorted({self._top_of(path) for paths in found.values() for path in paths})
        own = pictures.table.name.split(".")[0]
        likely: list[Callable[[str], bool]] = [
            lambda top: top == own,
            lambda top: bool(part) and part_in(top) == part,
            lambda top: top.lower() in _PICTURES,
            lambda top: part is None and part_in(top) == "train",
        ]
        bare = not any(_Name.of(cell).folders for cell in sample)
        rivals = bare and any(len({*map(self._top_of, paths)}) > 1 for paths in found.values())
        rules = likely if rivals else likely[:2]
        self._top = next((top for rule in rules for top in tops if rule(top)), "")
        depths = [
            max(_Name.of(cell).shared(_Name.of(str(path))) for path in paths)
            for cell, paths in found.items()
            if paths
        ]
        self._depth = statistics.median_low(depths or [0])

    def find(self, cell: str, label: str | None, part: str | None) -> str:
        """A picture that is not there gets the path at which it is missed."""
        name = _Name.of(cell := self._pictures.as_stored(cell))
        home = self._home or self._pictures.folder / ("" if name.folders else self._top)
        written = home / cell.replace("\\", "/")
        if self._home and _is_file(home, cell):
            return str(written)
        known = {path: _Name.of(str(path)) for path in self._pictures.called(cell)}
        if self._home:
            found = [path for path in known if known[path] == _Name.of(str(written))]
        else:
            depth = min(self._depth, len(name.folders))
            found = [path for path in known if name.shared(known[path]) >= depth]
            found = [path for path in found if self._top in ("", self._top_of(path))]
        ranks = {
            path: (
                name.shared(known[path]),
                part is not None and part_in(self._top_of(path)) == part,
                label is not None and label_key(path.parent.name) == label_key(label),
                written.name in (path.name, path.stem),
                known[path].suffix == name.suffix,
            )
            for path in found
        }
        best = [path for path in found if ranks[path] == max(ranks.values())]
        if len({path.resolve() for path in best}) > 1:
            raise DataError(
                f"{self._pictures.table}: {cell!r} could be {best[0]} or {best[1]}; write its path"
                " in full, or move the table into the folder that it describes"
            )
        return str(best[0] if best else written)

    def _top_of(self, path: Path) -> str:
        pieces = path.relative_to(self._pictures.folder).parts
        return pieces[0] if pieces[1:] and pieces[0] != ".." else ""


def _is_file(home: Path, cell: str) -> bool:
    return os.path.isfile(home / cell.replace("\\", "/"))  # noqa: PTH113 (Path's raises on a long name)
