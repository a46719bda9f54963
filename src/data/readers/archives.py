"""A zip file, unpacked into a temporary folder that lasts as long as the program does."""

import atexit
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from ...errors import UNPACKED_PREFIX, DataError
from .folders import entries, is_clutter

_GROWTH, _ALWAYS_BYTES = 100, 2**28
"""A zip may unpack to so many times its own size, or to so many bytes."""
_MOST_FILES = 2_000_000

_folders: dict[tuple[str, int, int], Path] = {}


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def unpacked(path: Path) -> Path:
    """The folder of its contents, inside any folders that hold nothing else."""
    status = path.stat()
    key = str(path.resolve()), status.st_size, status.st_mtime_ns
    if key not in _folders:
        home = tempfile.mkdtemp(prefix=UNPACKED_PREFIX)
        atexit.register(_remove, home, os.getpid())
        try:
            _unpack(path, Path(home, path.name))
        except BaseException:
            shutil.rmtree(home)
            raise
        _folders[key] = Path(home, path.name)
    folder = _folders[key]
    while len(inside := [*entries(folder)]) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Refused if it would unpack to too much. zipfile reads no more than each entry declares."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            most = max(_GROWTH * path.stat().st_size, _ALWAYS_BYTES)
            most = min(most, shutil.disk_usage(tempfile.gettempdir()).free // 2)
            if size > most or len(archive.infolist()) > _MOST_FILES:
                raise DataError(
                    f"{path}: it unpacks to {size / 1e6:,.0f} MB in {len(archive.infolist()):,}"
                    f" files, past the limit of {most / 1e6:,.0f} MB and {_MOST_FILES:,} files; if"
                    " you trust it, unpack it and give the folder"
                )
            yield archive
    except DataError:
        raise
    except Exception as error:  # zipfile, its decompressors and openpyxl each have their own.
        raise DataError(f"{path}: it cannot be unpacked ({error})") from None


def _unpack(path: Path, folder: Path) -> None:
    folder.mkdir()
    with opened_zip(path) as archive:
        files = [(entry, _name_of(entry)) for entry in archive.infolist()]
        for entry, name in files:
            if name.is_absolute() or ".." in name.parts or ":" in "".join(name.parts[:1])[:2]:
                raise DataError(f"{path}: its entry {entry.filename!r} leads outside its folder")
            if entry.flag_bits & 1:
                raise DataError(f"{path}: it has a password; unpack it and give the folder")
        for entry, name in files:
            if entry.filename.endswith(("/", "\\")) or any(map(is_clutter, name.parts)):
                continue
            if (target := folder / name).exists():
                raise DataError(f"{path}: it holds {name} twice")
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, target.open("wb") as file:
                shutil.copyfileobj(packed, file)


def _name_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    """Windows may write backslashes, and a Mac writes UTF-8 without saying so."""
    name = entry.filename
    if not entry.flag_bits & 0x800:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # And not a worker that was forked from it.
        shutil.rmtree(folder, ignore_errors=True)
