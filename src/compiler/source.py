"""A spec's file as text, and its text as lines."""

import re
import unicodedata
from pathlib import Path

from ..graph import limits
from ..graph.diagnostics import Diagnostic, SpecError, SpecText


def read_text(path: Path) -> str:
    """The text of a spec file, up to just past the limit."""
    try:
        with path.open(encoding="utf-8-sig") as stream:
            return stream.read(limits.FILE_CHARACTERS + 1)
    except UnicodeDecodeError:
        problem = Diagnostic("this file is not UTF-8 text", "save it as UTF-8", str(path))
        raise SpecError([problem]) from None


def source_of(text: str, file: str) -> SpecText:
    if len(text) > limits.FILE_CHARACTERS:
        reason = f"a spec may have at most {limits.FILE_CHARACTERS:,} characters"
        raise SpecError([Diagnostic(reason, file=file)])
    return SpecText(file, split_lines(text))


def split_lines(text: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
    return tuple(re.split(r"\r\n|\r|\n", text))
