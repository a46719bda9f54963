"""Errors that a user can cause and mend. Commands print them and exit with 2."""

import re
import tempfile
from pathlib import Path

UNPACKED_PREFIX = "sightword-unpacked-"
"""Of the temporary folders that zip files are unpacked into."""


def as_given(text: str) -> str:
    """With each path in an unpacked zip file written from that file's name on."""
    if UNPACKED_PREFIX not in text:
        return text
    start = str(Path(tempfile.gettempdir(), UNPACKED_PREFIX))
    return re.sub(rf"{re.escape(start)}\w+[/\\]", "", text)


class SightwordError(ValueError):
    """A mistake in what the user supplied; the message names the cause."""


class DataError(SightwordError):
    """Images or labels that cannot be used."""

    def __str__(self) -> str:
        return as_given(super().__str__())


class ModelError(SightwordError):
    """A model file that cannot be read, or a model that cannot do what was asked."""
