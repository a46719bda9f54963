"""How kernels are declared, and how they reach memory without Python's arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from ...program.layout import IN_BLOCKS
from ..structs import JOB, SPAN, STEP, Grid
from .lanes import Lanes, load, load_one, store, store_one

Record = Any
"""In annotations: one of ``structs``, in place."""
Area = tuple[int, int, int, int]
"""Top, bottom, left and right, in cells from the tile's first cell."""

_STANDALONE = {
    "nopython": True,
    "error_model": "numpy",
    "boundscheck": False,
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
"""Such code calls neither Python nor numba's own library."""


def kernel(function: Callable[..., Any]) -> Any:
    """Not through ``njit``, which NUMBA_DISABLE_JIT turns off."""
    return CPUDispatcher(function, targetoptions=dict(_STANDALONE))


def inlined(function: Callable[..., Any]) -> Any:
    return CPUDispatcher(function, targetoptions={**_STANDALONE, "forceinline": True})


def _viewer(kind: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return intrinsic(lambda _, address: (kind(types.int64), lower))


def _record(fields: Sequence[str]) -> Any:
    return from_dtype(np.dtype([(name, np.int64) for name in fields], align=True))


JOB_TYPE, STEP_TYPE = _record(JOB), _record(STEP)
job_at, step_at = _viewer(JOB_TYPE), _viewer(STEP_TYPE)
grid_at, span_at = _viewer(_record(Grid._fields)), _viewer(_record(SPAN))
STEP_BYTES, SPAN_BYTES = 8 * len(STEP), 8 * len(SPAN)
bytes_at, ints_at, floats_at, doubles_at = (
    _viewer(types.CPointer(kind))
    for kind in (types.uint8, types.int32, types.float32, types.float64)
)


@inlined
def load_cell(address: int, pitch: int) -> Lanes:
    """The cell of a single picture goes in every lane."""
    return load(address) if pitch == IN_BLOCKS else load_one(address)


@inlined
def store_cell(address: int, pitch: int, value: Lanes) -> None:
    if pitch == IN_BLOCKS:
        store(address, value)
    else:
        store_one(address, value)


@inlined
def grown_area(step: Record, job: Record, grow_y: int, grow_x: int) -> Area:
    """The tile with its margins, as far as it lies in the picture grown by so many cells."""
    y, x = job.tile_row * step.tile_y, job.tile_column * step.tile_x
    return (
        max(-step.margin_y, -grow_y - y),
        min(step.tile_y + step.margin_y, step.height + grow_y - y),
        max(-step.margin_x, -grow_x - x),
        min(step.tile_x + step.margin_x, step.width + grow_x - x),
    )


@inlined
def area_of(step: Record, job: Record) -> Area:
    """The cells that an instruction works on in this tile."""
    area: Area = grown_area(step, job, -step.inset, -step.inset)
    return area
