"""Outputs that are added to and never replaced: open descriptors, pipes and devices."""

import os
import re
import shutil
import sys
from pathlib import Path

_MOST_LINKS = 40
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/\d+(?:/task/\d+)?)/fd/\d{1,9}")


def is_stream(path: str | os.PathLike[str]) -> bool:
    """``/dev/stdout`` is one even while it leads to an ordinary file."""
    named = Path(path)
    special = named.exists() and not (named.is_file() or named.is_dir())
    return special or _descriptor(path) is not None


def is_stdout(path: str | os.PathLike[str]) -> bool:
    """Whether what is written there would be mixed with what is printed."""
    descriptor = _descriptor(path)
    return bool(
        descriptor and descriptor.exists() and os.path.samestat(descriptor.stat(), os.fstat(1))
    )


def check_open(path: str | os.PathLike[str]) -> None:
    """Raises OSError for a descriptor that is closed, or open only for reading."""
    if (number := _own_number(path)) is not None:
        os.write(number, b"")


def add_to(path: str | os.PathLike[str], content: Path) -> None:
    """Copy a file to a stream, after whatever has been printed."""
    sys.stdout.flush()
    sys.stderr.flush()
    # Opened again by name, a descriptor's file would have a second position to write at.
    number = _own_number(path)
    with (
        content.open("rb") as source,
        Path(path).open("ab") if number is None else os.fdopen(os.dup(number), "wb") as stream,
    ):
        shutil.copyfileobj(source, stream)


def _descriptor(path: str | os.PathLike[str]) -> Path | None:
    """The name of a descriptor, of any process, that the path is or links to."""
    step = Path(path)
    for _ in range(_MOST_LINKS):
        step = step.parent.resolve() / step.name
        if _DESCRIPTOR.fullmatch(step.as_posix()):
            return step
        if not step.is_symlink():
            break
        step = step.parent / step.readlink()
    return None


def _own_number(path: str | os.PathLike[str]) -> int | None:
    descriptor = _descriptor(path)
    own = Path("/dev/fd").resolve().parent
    return int(descriptor.name) if descriptor and descriptor.is_relative_to(own) else None
