"""For each block of pictures and each tile of them, the interpreter runs every instruction.

Each kernel is compiled as a module of its own, and ``native`` links them. numba would put them all
in one, and take twice as long by optimising them again.
"""

from typing import Any

from numba import config, types
from numba.extending import intrinsic

from ...program.layout import ALONE
from ..structs import Kind
from . import maps, outputs, table
from .access import JOB_TYPE, STEP_BYTES, STEP_TYPE, job_at, kernel, step_at
from .peaks import find_peaks
from .pooling import pool_greatest, pool_sum
from .resampling import resample_columns, resample_rows

_KERNELS = {
    Kind.COMPUTE: table.compute,
    Kind.LOAD: maps.load_channel,
    Kind.COARSEN: maps.coarsen,
    Kind.PEAKS: find_peaks,
    Kind.PICTURE_MEAN: maps.picture_mean,
    Kind.MAP_MEAN: maps.map_mean,
    Kind.ADVANCE: maps.advance,
    Kind.POOL_SUM: pool_sum,
    Kind.POOL_GREATEST: pool_greatest,
    Kind.STORE: outputs.store_map,
    Kind.RESAMPLE_ROWS: resample_rows,
    Kind.RESAMPLE_COLUMNS: resample_columns,
    Kind.FINISH: table.compute,
    Kind.WRITE: outputs.write_features,
    Kind.NORMALISE: outputs.normalise,
    Kind.EXTEND: maps.extend,
    Kind.SCORE: outputs.score,
}
_ARGUMENTS = STEP_TYPE, JOB_TYPE


@intrinsic
def _call(_: Any, kind: Any, step: Any, job: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        done = builder.append_basic_block("done")
        switch = builder.switch(arguments[0], done)
        for each, function in _KERNELS.items():
            switch.add_case(int(each), block := builder.append_basic_block(each.name))
            builder.position_at_end(block)
            callee = context.declare_function(builder.module, function.overloads[_ARGUMENTS].fndesc)
            context.call_conv.call_function(builder, callee, types.none, _ARGUMENTS, arguments[1:])
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(types.int64, *_ARGUMENTS), lower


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
                elif step.kind < Kind.FINISH or tile == tiles - 1:
                    _call(step.kind, step, job)
                    if step.beyond_y or step.beyond_x:
                        _call(Kind.EXTEND.value, step, job)
        _call(Kind.SCORE.value, step_at(job.steps), job)
        job.pictures -= together
        job.pixels += together * job.picture_bytes
        job.features += together * 4 * job.dimensions
        job.maps += together * job.map_bytes
        job.scores += together * 8 * job.classes


def compiled() -> tuple[list[str], str]:
    """The LLVM modules, and the name that the interpreter has in the last."""
    modules, entry = [], (types.int64,)
    signatures = {**dict.fromkeys(_KERNELS.values(), _ARGUMENTS), _interpret: entry}
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, False  # Kernels cannot run as Python.
    try:
        for function, signature in signatures.items():
            function.compile(signature)
            modules.append(function.inspect_llvm(signature))
    finally:
        config.DISABLE_JIT = disabled
    return modules, _interpret.overloads[entry].fndesc.mangled_name
