"""A folder of pictures to be answered, in which every file gets an answer or a mention."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from ...errors import as_given
from ...wording import counted, listed
from .folders import files_under
from .marks import masks_among
from .pictures import is_picture, unread_kind


def every_picture(folder: Path) -> Iterator[Path]:
    """Also those in a format that is not read, so that each is refused or skipped by name."""
    files = [*files_under(folder)]
    masks, others = masks_among([file for file in files if is_picture(file.name)], folder), []
    for file in (file for file in files if file not in masks):
        if is_picture(file.name) or (unread_kind(file.name) and not _has_readable_twin(file)):
            yield file
        else:
            others.append(file)
    for noun, some in ("mask", masks), ("other file", others):
        if names := listed((file.relative_to(folder) for file in some), 10):
            text = f"{folder}: passed over {counted(len(some), noun)}: {names}"
            warnings.warn(as_given(text), stacklevel=2)


def _has_readable_twin(file: Path) -> bool:
    """As a camera's raw file has."""
    suffixes = [".jpg", ".jpeg", ".heic", ".png", ".tif", ".tiff"]
    return any(file.with_suffix(s).exists() for own in suffixes for s in (own, own.upper()))
