"""Writing a file so that nobody ever sees half of it, and no spec or log is lost to it."""

import glob
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import SightwordError
from .streams import add_to, check_open, is_stream

_BINARY = (".model", ".safetensors", ".onnx")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` once the block succeeds.

    The scratch file sits beside the target and keeps its suffix. A symbolic link is followed,
    and an existing file keeps its permissions. A stream is added to, and never replaced.
    """
    check_writable(path)
    scratch = None
    try:
        with (_adding_to if is_stream(path) else _renaming_to)(path) as scratch:
            yield scratch
    except OSError as error:
        if error.filename in (None, str(scratch)) and error.errno is not None:
            error.filename = os.fspath(path)
        raise


@contextmanager
def _adding_to(path: str | os.PathLike[str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield (scratch := Path(folder, f"output{Path(path).suffix[:20]}"))
        add_to(path, scratch)


@contextmanager
def _renaming_to(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = Path(path).resolve()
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
    try:
        if is_stream(path):
            check_open(path)
        else:
            tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        error.filename = os.fspath(path)
        raise


def check_binary(path: str | os.PathLike[str]) -> None:
    """As ``check_writable``, for a model or an export. A spec may have any name, so no text is
    replaced, unless the name is that of a binary file."""
    check_writable(path)
    check_not_spec(path)
    target = Path(path).resolve()
    named_binary = target.suffix.lower() in _BINARY
    if not (named_binary or is_stream(path)) and target.is_file() and _is_text(target):
        raise SightwordError(
            f"{path} holds text, such as a spec, that this would replace; write to another file"
        )


def check_not_spec(path: str | os.PathLike[str]) -> None:
    """Refuse a ``.sight`` name, or a link to one, for an output that is not a spec."""
    for name in (Path(path), Path(path).resolve()):
        if name.name.lower().endswith(".sight"):
            raise SightwordError(
                f"cannot write {name}: a .sight file is for a spec, and this output is not one;"
                " choose another name"
            )


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096)
    # A binary file has control characters within its first bytes.
    return bool(start) and not re.search(rb"[\x00-\x08]", start)


def output_suffix(path: str | os.PathLike[str], *formats: str) -> str:
    """The suffix that tells an output's format. A stream with none of these gets the first."""
    if ".sight" not in formats:
        check_not_spec(path)
    suffix = Path(path).suffix.lower()
    return formats[0] if suffix not in formats and is_stream(path) else suffix
