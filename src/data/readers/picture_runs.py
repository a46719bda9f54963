"""Runs of picture files, on threads: surveyed, and read into the one form."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError, as_given
from ...wording import counted
from ..dataset import digests
from ..prepare.arrays import Survey, flags_of
from ..prepare.pixels import check_channels, conform
from ..preprocessing import Preprocessing
from ..threads import THREADS, on_threads
from .decoded import AS_STORED, Decoded
from .pictures import decode, stated_size

Result = TypeVar("Result")
Kept = dict[str, Decoded]
"""What a survey has decoded, by path, so that it need not be decoded again."""

_SURVEYED_BYTES = 2**25
"""Decoded at a time, if the pictures are like those just before."""


class ReadPicture(NamedTuple):
    image: NDArray[Any]
    """In the one form, as (1, C, H, W)."""
    flag: str
    size: tuple[int, int]
    """As it is stored."""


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
) -> list[ReadPicture | DataError]:
    """Each picture, or why it cannot be read."""
    remarks: dict[str, str] = {}

    def read(path: str) -> ReadPicture:
        decoded = kept.get(path) or decode(path, rule.decode)
        remarks[path], shown = decoded.remark, decoded.shown(rule)
        check_channels(shown.shape[1], decoded.measured, rule, path)
        image = conform(shown, rule)
        (flag,) = flags_of(image, decoded.rule(rule), decoded.values)
        return ReadPicture(image, flag, (shown.shape[2], shown.shape[3]))

    found = _each(read, paths)
    for remark in filter(None, dict.fromkeys(map(remarks.get, paths))):
        first, *others = (path for path in paths if remarks.get(path) == remark)
        likewise = f" (and likewise {counted(len(others), 'other file')})" if others else ""
        warnings.warn(f"{as_given(first)}: {remark}{likewise}", stacklevel=2)
    return found


def survey_pictures(paths: Sequence[str], survey: Survey, kept: Kept) -> None:
    """Once the survey has no room to keep a picture, its header may say enough."""

    def header(path: str) -> tuple[int, int] | None:
        return stated_size(path, survey.channels.colour) if survey.room <= 0 else None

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

    def look(path: str) -> tuple[int, int] | Decoded:
        return kept.get(path) or header(path) or decode(path, survey.decode)

    done, largest = 0, _SURVEYED_BYTES
    while some := paths[done : (done := done + max(THREADS, _SURVEYED_BYTES // largest))]:
        largest = _SURVEYED_BYTES // 256
        for path, found in zip(some, _each(look, some), strict=True):
            if isinstance(found, DataError):
                raise found
            yield found
            if isinstance(found, Decoded):
                largest = max(largest, found.values.nbytes)
                survey.room -= found.values.nbytes + 1000  # Its Python objects take the rest.
                if survey.room > 0:
                    kept[path] = found


def _add(survey: Survey, decoded: Decoded) -> None:
    values = decoded.values
    if decoded.may_be_measured and decoded.opacity is not None:
        survey.channels.add_doubtful(values, decoded.opacity)
    if values.dtype in (np.uint8, np.float32):
        survey.add(decoded.shown(AS_STORED), scaled=True, measured=decoded.measured)
    else:
        survey.add(values, measured=decoded.measured)
    if values.dtype == np.uint16:
        survey.high, survey.deepest = 65535, max(survey.deepest, int(values.max()))
