"""Writing a file so that nobody ever sees half of it."""

import glob
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import SightwordError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block succeeds.

    The scratch file sits beside the target and keeps its suffix. A symbolic link is followed,
    and an existing file keeps its permissions.
    """
    target = Path(path).resolve()
    check_writable(path)
    if target.exists() and not target.is_file():
        yield target  # A device or pipe must be written to, never replaced.
        return
    name = target.name[-50:]
    _remove_abandoned(target.parent, name)
    scratch = target.with_name(f".partial-{os.getpid()}.{secrets.token_hex(4)}-{name}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)) and error.errno is not None:
            error.filename = os.fspath(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def _remove_abandoned(folder: Path, name: str) -> None:
    """The scratch files that killed processes left for this name."""
    for scratch in folder.glob(f".partial-*-{glob.escape(name)}"):
        from psutil import pid_exists

        writer = re.match(r"\.partial-(\d{1,9})\.", scratch.name)
        if not (writer and pid_exists(int(writer[1]))):
            with suppress(OSError):
                scratch.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text with Unix line ends, all or nothing."""
    write_bytes(path, text.encode())


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def csv_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula. Numbers stay numbers."""
    if not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    return cell if cell[1:].replace(".", "", 1).isdigit() and cell[0] in "+-" else f"'{cell}"


def is_safetensors(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as models and baselines do, which no spec can."""
    with Path(path).open("rb") as file:
        return file.peek(9)[4:9] == b"\0\0\0\0{"


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path at which no file can be written. Long jobs ask before they start."""
    target = Path(path).resolve()
    if target.is_dir() or not target.parent.is_dir():
        cause = "it is a folder" if target.is_dir() else f"there is no folder {Path(path).parent}"
        raise SightwordError(f"cannot write {path}: {cause}")
    if target.is_file() or not target.exists():
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            error.filename = os.fspath(path)
            raise
