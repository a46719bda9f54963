"""For each block of pictures and each tile of them, the interpreter runs every instruction."""

from typing import Any

from numba import types

from ...program.layout import ALONE
from ..structs import Kind
from . import maps, outputs
from .access import STEP_BYTES, Record, area_of, grid_at, inlined, job_at, kernel, step_at
from .peaks import find_peaks
from .pooling import pool_greatest, pool_sum
from .table import compute


@inlined
def _execute(step: Record, job: Record, is_first_tile: bool, is_last_tile: bool) -> None:
    kind, area = step.kind, area_of(step, job, -step.inset, -step.inset)
    if kind == Kind.COMPUTE:
        compute(step, job, area)
    elif kind == Kind.POOL:
        if grid_at(step.argument).greatest:
            pool_greatest(step, job, area)
        else:
            pool_sum(step, job, area)
    elif kind == Kind.LOAD:
        maps.load_channel(step, job, area)
    elif kind == Kind.COARSEN:
        maps.coarsen(step, job, area)
    elif kind == Kind.PEAKS:
        find_peaks(step, job)
    elif kind == Kind.PICTURE_MEAN:
        if is_first_tile:
            maps.picture_mean(step, job)
    elif kind == Kind.MAP_MEAN:
        maps.map_mean(step, job)
    elif kind == Kind.ADVANCE:
        maps.advance(step, job)
    elif kind == Kind.STORE:
        outputs.store_map(step, job, area)
    elif is_last_tile:
        if kind == Kind.FINISH:
            compute(step, job, (0, 1, 0, step.length))
        elif kind == Kind.WRITE:
            outputs.write_features(step, job)
        else:
            outputs.normalise(step, job)
    if step.beyond_y or step.beyond_x:
        maps.extend(step, job, area)


@kernel
def _interpret(address: int) -> None:
    job = job_at(address)
    together, tiles = job.pitch // ALONE, job.tile_rows * job.tile_columns
    while job.pictures > 0:
        job.last = min(job.pictures, together) - 1
        for tile in range(tiles):
            job.tile_row, job.tile_column = tile // job.tile_columns, tile % job.tile_columns
            index = 0
            while index < job.step_count:
                step = step_at(job.steps + index * STEP_BYTES)
                index += 1
                if step.kind == Kind.REPEAT:
                    again = job.moved and job.round + 1 < step.length
                    index = step.argument if again else index
                    job.round, job.moved = job.round + 1 if again else 0, 0
                else:
                    _execute(step, job, tile == 0, tile == tiles - 1)
        outputs.score(job)
        job.pictures -= together
        job.pixels += together * job.picture_bytes
        job.features += together * 4 * job.dimensions
        job.maps += together * job.map_bytes
        job.scores += together * 8 * job.classes


def compiled() -> tuple[str, str]:
    """The interpreter as an LLVM module, and the name that it has there."""
    signature: Any = (types.int64,)
    _interpret.compile(signature)
    return _interpret.inspect_llvm(signature), _interpret.overloads[signature].fndesc.mangled_name
