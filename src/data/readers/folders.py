"""What a folder holds."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from .chunks import natural_order
from .pictures import is_picture

CLUTTER = {"__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini"}
PATHS_PER_CHUNK = 256


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in CLUTTER


def entries(folder: Path, *, folders_only: bool = False, in_order: bool = True) -> Iterator[Path]:
    """Without hidden files and system clutter. The order is the natural one."""
    with os.scandir(folder) as found:
        names = [each.name for each in found if not folders_only or each.is_dir()]
    names = sorted(names, key=natural_order) if in_order else names
    return (folder / name for name in names if not is_clutter(name))


def files_under(
    folder: Path, above: tuple[Path, ...] = (), in_order: bool = True
) -> Iterator[Path]:
    """At any depth."""
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    for entry in entries(folder, in_order=in_order):
        if entry.is_dir():
            yield from files_under(entry, (*above, real), in_order)
        else:
            yield entry


def pictures_under(
    folder: Path, strays: list[Path] | None = None, marks: Collection[Path] = ()
) -> Iterator[Path]:
    """Every picture that is not one of the ``marks``. Other files are added to ``strays``."""
    for file in files_under(folder):
        if file in marks:
            continue
        if is_picture(file.name):
            yield file
        elif strays is not None:
            strays.append(file)


def picture_folders(folder: Path, marks: Collection[Path] = ()) -> list[Path]:
    def has_pictures(inner: Path) -> bool:
        files = files_under(inner, (folder.resolve(),), in_order=False)
        return any(is_picture(file.name) and file not in marks for file in files)

    return [*filter(has_pictures, entries(folder, folders_only=True))]
