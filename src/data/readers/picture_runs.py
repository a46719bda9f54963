"""Runs of picture files, on threads: surveyed, and read into the one form."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..dataset import digests
from ..prepare.arrays import Survey, flags_of
from ..prepare.pixels import conform
from ..preprocessing import Preprocessing
from ..threads import THREADS, on_threads
from .decoded import Decoded
from .pictures import decode, stated_size

Result = TypeVar("Result")
Kept = dict[str, tuple[Decoded, int]]
"""What a survey has decoded, by path, so that it need not be decoded again."""

_SURVEYED_BYTES = 2**25
"""Decoded at a time, if the pictures are like those just before."""
_AS_STORED = Preprocessing(height=1, width=1)


def _each(work: Callable[[str], Result], paths: Sequence[str]) -> list[Result | DataError]:
    def tried(path: str) -> Result | DataError:
        try:
            return work(path)
        except DataError as error:
            return error

    with warnings.catch_warnings(action="ignore"):  # Remarks on metadata that is not used.
        return on_threads(tried, paths)


def read_pictures_as(
    paths: Sequence[str], rule: Preprocessing, kept: Kept
) -> list[tuple[NDArray[Any], str] | DataError]:
    """Each in the one form, as (1, C, H, W), with its flag; or why it cannot be read."""
    pages: dict[str, int] = {}

    def read(path: str) -> tuple[NDArray[Any], str]:
        decoded, pages[path] = kept.get(path) or decode(path)
        image = conform(decoded.shown(rule), rule)
        return image, flags_of(image, decoded.rule(rule), decoded.values)[0]

    found = _each(read, paths)
    for path in (path for path in paths if pages.get(path, 1) > 1):
        warnings.warn(f"{path}: only the first of its {pages[path]} pages is read", stacklevel=2)
    return found


def survey_pictures(paths: Sequence[str], survey: Survey, kept: Kept) -> None:
    """Once the survey has no room to keep a picture, its header may say enough."""

    def header(path: str) -> tuple[int, int] | None:
        return stated_size(path, survey.colour) if survey.room <= 0 else None

    for found in _decoded(paths, survey, kept, header):
        if isinstance(found, Decoded):
            _add(survey, found)
        else:
            survey.sizes[found] += 1


def digest_pictures(paths: Sequence[str], survey: Survey, kept: Kept) -> Iterator[bytes]:
    """Equal for pictures with equal pixels, whatever their format. It uses the survey's room."""
    for found in _decoded(paths, survey, kept, lambda _: None):
        assert isinstance(found, Decoded)
        planes = [found.values] if found.opacity is None else [found.values, found.opacity]
        yield b"".join(digests(each)[0] for each in planes)


def _decoded(
    paths: Sequence[str],
    survey: Survey,
    kept: Kept,
    header: Callable[[str], tuple[int, int] | None],
) -> Iterator[Decoded | tuple[int, int]]:
    """Each picture, or its size if ``header`` gives one. They are kept while there is room."""

    def look(path: str) -> tuple[int, int] | tuple[Decoded, int]:
        return kept.get(path) or header(path) or decode(path)

    done, largest = 0, _SURVEYED_BYTES
    while some := paths[done : (done := done + max(THREADS, _SURVEYED_BYTES // largest))]:
        largest = _SURVEYED_BYTES // 256
        for path, found in zip(some, _each(look, some), strict=True):
            if isinstance(found, DataError):
                raise found
            first, second = found
            if isinstance(first, int):
                yield first, second
                continue
            yield first
            largest = max(largest, first.values.nbytes)
            survey.room -= first.values.nbytes + 1000  # Its Python objects take the rest.
            if survey.room > 0:
                kept[path] = first, second


def _add(survey: Survey, decoded: Decoded) -> None:
    if decoded.values.dtype in (np.uint8, np.float32):
        survey.add(decoded.shown(_AS_STORED), scaled=True)
    else:
        survey.add(decoded.values)
        survey.high = 65535 if decoded.values.dtype == np.uint16 else survey.high
