"""The table of operations as machine code: for each, one loop over the rows of an area."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...program.expressions import Applied, Cell, Constant, Number, Value, in_order
from ...program.layout import LANES, VECTOR
from ...program.operations import OPERATIONS, Operation
from ..structs import Kind
from .access import Record, area_of, kernel
from .vectors import FLOAT, FLOATS, PRIMITIVES, broadcast, moved, read, write


@kernel
def compute(step: Record, job: Record) -> None:
    """A vector is taken as one row."""
    is_map = step.kind == Kind.COMPUTE
    top, bottom, left, right = area_of(step, job) if is_map else (0, 1, 0, step.length)
    start = job.scratch + left * job.pitch
    _sweep(
        step.argument,
        (bottom - top, -((left - right) * job.pitch // VECTOR)),
        (
            start + step.target + top * step.stride,
            start + step.source_0 + top * step.stride_0,
            start + step.source_1 + top * step.stride_1,
            start + step.source_2 + top * step.stride_2,
            start + step.source_3 + top * step.stride_3,
        ),
        (step.stride, step.stride_0, step.stride_1, step.stride_2, step.stride_3),
        (step.across, step.down),
        job.constants + 4 * step.constants,
    )


@intrinsic
def _sweep(
    _: Any, code: Any, size: Any, starts: Any, strides: Any, spacing: Any, constants: Any
) -> Any:
    """``size`` is in rows and registers. ``starts`` and ``strides`` have the target's first."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        code, *tuples, constants = arguments
        unpacked = [cgutils.unpack_tuple(builder, each) for each in tuples]
        done = builder.append_basic_block("done")
        switch = builder.switch(code, done)
        for operation in OPERATIONS:
            switch.add_case(operation.code, block := builder.append_basic_block(operation.name))
            builder.position_at_end(block)
            _emit_loop(builder, operation, constants, *unpacked)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(code, size, starts, strides, spacing, constants), lower


def _emit_loop(
    builder: Any,
    operation: Operation,
    constants: Any,
    size: list[Any],
    starts: list[Any],
    strides: list[Any],
    spacing: list[Any],
) -> None:
    given = [
        broadcast(builder, read(builder, moved(builder, constants, 4, index), FLOAT))
        for index in range(len(operation.constants))
    ]
    with cgutils.for_range(builder, size[0]) as row, cgutils.for_range(builder, size[1]) as column:
        target, *sources = (
            moved(builder, builder.add(start, builder.mul(row.index, stride)), column.index, VECTOR)
            for start, stride in zip(starts, strides, strict=True)
        )
        made: dict[Value, Any] = {}
        for part in in_order(operation.expression):
            match part:
                case Number():
                    made[part] = ir.Constant(FLOATS, [float(part.value)] * LANES)
                case Constant():
                    made[part] = given[part.index]
                case Cell():
                    beside = moved(builder, sources[part.index], spacing[0], part.x)
                    made[part] = read(builder, moved(builder, beside, spacing[1], part.y), FLOATS)
                case Applied():
                    operands = (made[operand] for operand in part.operands)
                    made[part] = PRIMITIVES[part.primitive](builder, *operands)
        write(builder, target, made[operation.expression])
