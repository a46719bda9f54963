"""Runs a Program's preparation. A kernel resamples bytes, and NumPy does the rest."""

from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from ...data.prepare.pixels import join
from ...errors import DataError
from ..program.layout import ALONE
from ..program.records import Mix, Preparation, Resample, Scale
from .encoding import EncodedResample, address_of
from .native import interpreter
from .structs import Job


class Preparer:
    """Raw (N, C, H, W) values to uint8, or to float32 in 0..1. Each picture is taken by itself."""

    def __init__(self, steps: Sequence[Preparation]) -> None:
        self._steps = steps
        self._encoded: dict[int, EncodedResample] = {}

    def __call__(self, pictures: NDArray[Any]) -> NDArray[Any]:
        return join([self._prepared(picture)[None] for picture in pictures])

    def _prepared(self, picture: NDArray[Any]) -> NDArray[Any]:
        for index, step in enumerate(self._steps):
            match step:
                case Scale():
                    picture = _scaled(picture, step)
                case Resample():
                    if picture.dtype != np.uint8:
                        picture = _resampled_floats(picture, step)
                        continue
                    code = self._encoded.get(index) or EncodedResample(step, *picture.shape[1:])
                    self._encoded[index] = code
                    picture = _resampled_bytes(np.ascontiguousarray(picture), code)
                case Mix():
                    rows = [sum(map(np.multiply, picture, np.array(row))) for row in step.weights]
                    picture = _like(picture, np.array(rows))
                case _:
                    assert_never(step)
        return picture


def _scaled(picture: NDArray[Any], step: Scale) -> NDArray[Any]:
    if picture.dtype == np.uint8 and step == (0, 255):
        return picture
    unit = ((picture.astype(np.float64) - step.black) / step.range).clip(0, 1).astype(np.float32)
    levels = np.rint(unit * 255)
    return levels.astype(np.uint8) if (np.abs(unit * 255 - levels) < 1e-3).all() else unit


def _resampled_bytes(planes: NDArray[np.uint8], code: EncodedResample) -> NDArray[np.uint8]:
    if planes.shape[1:] != code.given:
        raise DataError(f"planes of {code.given} were expected, not {planes.shape[1:]}")
    made, sums = np.empty((len(planes), *code.made), np.uint8), np.empty(code.given[1], np.int32)
    job = Job(steps=code.step, step_count=1, pitch=ALONE, tile_rows=1, tile_columns=1)
    job.scratch, job.pictures = address_of(sums), len(planes)
    job.pixels, job.picture_bytes = address_of(planes), planes[0].nbytes
    job.maps, job.map_bytes = address_of(made), made[0].nbytes
    interpreter()(job)
    return made


def _resampled_floats(planes: NDArray[np.float32], step: Resample) -> NDArray[Any]:
    lines = planes.swapaxes(1 + step.axis, 2)
    made = [lines[..., span.first : span.stop] @ np.array(span.weights) for span in step.spans]
    return _like(planes, np.stack(made, axis=2).swapaxes(1 + step.axis, 2))


def _like(picture: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    values = np.rint(values).clip(0, 255) if picture.dtype == np.uint8 else values.clip(0, 1)
    return values.astype(picture.dtype)
