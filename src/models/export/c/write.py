"""``export_c``: refuse what C cannot serve, generate, check, and write."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ....data.batches import ShapeOption
from ....data.prepare.axes import parse_shape
from ....data.preprocessing import MAX_PIXELS
from ....errors import ModelError, SightwordError
from ....files import check_not_spec, check_writable, replacing
from ....runtime.heads import LinearHead
from ...model import Model
from ...opener import Entry, open_model
from .check import Compiled, check, compiler
from .routine import LARGEST_SIDE
from .source import MARK, Source

_STANDARD_HEADERS = (
    *("assert", "complex", "ctype", "errno", "features", "fenv", "float", "inttypes", "limits"),
    *("locale", "math", "setjmp", "signal", "stdarg", "stdbool", "stddef", "stdint", "stdio"),
    *("stdlib", "string", "strings", "time", "wchar"),
)
_USUAL_FRAME = 480, 640
"""For a page that finds, which has no size of its own."""


@dataclass(frozen=True)
class CExport:
    """What ``export_c`` wrote, and the bytes that it needs."""

    source: Path
    header: Path
    name: str
    """What its functions begin with."""
    flash: int
    """About, on a Cortex-M4 at ``-Os``, with the maths that it links and without ``main``."""
    scratch: int
    """For a picture of the size ``frame``."""
    stack: int
    """About, on the same."""
    frame: tuple[int, int]
    unfamiliar: bool
    """Whether it flags unfamiliar pictures."""
    finds: bool
    """Whether it also has a function that lists finds."""
    checked: int
    """The trial pictures on which it was compared with the model; 0 if there is no compiler."""


def export_c(
    model: Entry,
    path: str | os.PathLike[str],
    *,
    frame: ShapeOption = None,
    unfamiliar: bool = True,
    main: bool = False,
) -> CExport:
    """Write a page, or a model with a linear head, as ``NAME.c`` and ``NAME.h``.

    Where a compiler is present, they are written only once they have agreed with the model.
    ``frame`` is the height and width that the header's macros are for; any size still works.
    ``main`` adds a program that reads PGM and PPM files.

    >>> export_c("best/page-20", "garments.c").header.name
    'garments.h'
    """
    path = Path(path)
    header = _header_beside(path)
    fitted = open_model(model)
    _check_served(fitted)
    own = _USUAL_FRAME if fitted.graph.finds else fitted.preprocessing.shape[1:]
    size = parse_shape(frame, "size") or own
    if len(size) != 2 or max(size) > LARGEST_SIDE or size[0] * size[1] > MAX_PIXELS:
        raise SightwordError(
            f"a frame is a height and a width of at most {LARGEST_SIDE:,}, with at most"
            f" {MAX_PIXELS:,} pixels"
        )
    source, checked = Source(fitted, path.stem, (size[0], size[1]), unfamiliar, main), 0
    if command := compiler():
        with tempfile.TemporaryDirectory() as folder:
            checked = check(source, Compiled(source, Path(folder), [command, "-std=c99", "-Os"]))
    with replacing(path) as code, replacing(header) as declarations:
        code.write_bytes(source.rendered("source.c").encode())
        declarations.write_bytes(source.rendered("header.h").encode())
    memory = source.flash_bytes, source.scratch_bytes(*size), source.stack_bytes
    has = bool(source.familiar), fitted.graph.finds
    return CExport(path, header, source.name, *memory, source.frame, *has, checked)


def _header_beside(path: Path) -> Path:
    """Refuses names that C cannot use, and files that an export did not write."""
    if path.suffix != ".c":
        raise SightwordError(f"cannot write {path}: end the name in .c, and the .h comes with it")
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_. +-]*", path.stem):
        raise SightwordError(
            f"cannot write {path}: the file's name becomes that of its functions, so use ASCII"
            " letters, digits and underscores"
        )
    if path.stem.lower() in _STANDARD_HEADERS:
        raise SightwordError(f"{path.stem}.h would hide C's own header; choose another name")
    for each in path, path.with_suffix(".h"):
        check_writable(each)
        check_not_spec(each)
        if (
            each.is_file()
            and each.stat().st_size
            and not each.read_bytes().startswith(MARK.encode())
        ):
            raise SightwordError(
                f"{each} is not an export, and this would replace it; choose another name"
            )
    return path.with_suffix(".h")


def _check_served(model: Model) -> None:
    if not model.graph.dimensions:
        raise ModelError("the page has no sentences, so there is nothing to export")
    if isinstance(model.head, LinearHead):
        return
    if model.graph.finds:
        raise ModelError(
            "C cannot hold a network in place of the votes (`hidden=`); export the build's"
            " page.model, or export this one as .onnx"
        )
    raise ModelError(
        f"C cannot hold a {model.graph.head.kind} head; export a page, fit the spec again with"
        " --head logistic or --head ridge, or export this model as .onnx"
    )
