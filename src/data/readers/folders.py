"""What a folder holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from .chunks import natural_order
from .pictures import is_picture

CLUTTER = {"__macosx", "__pycache__", "@eadir", "thumbs.db", "desktop.ini"}
PATHS_PER_CHUNK = 256


def is_clutter(name: str) -> bool:
    return name[0] == "." or name.lower() in CLUTTER


def entries(folder: Path, *, folders_only: bool = False, in_order: bool = True) -> Iterator[Path]:
    """Without hidden files and system clutter. The order is the natural one."""
    with os.scandir(folder) as found:
        names = [each.name for each in found if not folders_only or each.is_dir()]
    names = sorted(names, key=natural_order) if in_order else names
    return (folder / name for name in names if not is_clutter(name))


def pictures_under(
    folder: Path,
    strays: list[Path] | None = None,
    above: tuple[Path, ...] = (),
    in_order: bool = True,
) -> Iterator[Path]:
    """Every picture at any depth. Other files are added to ``strays``."""
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    for entry in entries(folder, in_order=in_order):
        if entry.is_dir():
            yield from pictures_under(entry, strays, (*above, real), in_order)
        elif is_picture(entry.name):
            yield entry
        elif strays is not None:
            strays.append(entry)


def picture_folders(folder: Path) -> list[Path]:
    here, inside = (folder.resolve(),), entries(folder, folders_only=True)
    return [each for each in inside if any(pictures_under(each, above=here, in_order=False))]
