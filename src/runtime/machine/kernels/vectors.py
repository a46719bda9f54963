"""The primitives of ``program/expressions.py`` as LLVM instructions on 16 floats.

LLVM splits them over whatever vector registers the CPU has. None is reordered or contracted, so a
result depends on neither the lane nor the instruction set.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from ...program.expressions import Primitive
from ...program.layout import LANES

BYTE, INT, FLOAT = ir.IntType(8), ir.IntType(32), ir.FloatType()
INTS, FLOATS = ir.VectorType(INT, LANES), ir.VectorType(FLOAT, LANES)
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


def ints(*values: int) -> Any:
    return ir.Constant(INTS, list(values) * (LANES // len(values)))


def broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.Constant(FLOATS, ir.Undefined), scalar, INT(0))
    return builder.shuffle_vector(first, first, ints(0))


def read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def moved(builder: Any, address: Any, step: Any, count: int) -> Any:
    """address + count · step, where the step is a number or a value."""
    step = address.type(step) if isinstance(step, int) else step
    return builder.add(address, builder.mul(step, address.type(count)))


def _function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [a])

    return emit


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _exponent(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, INTS), ints(23))
    return builder.sitofp(builder.sub(biased, ints(127)), FLOATS)


def _two_to(builder: Any, a: Any) -> Any:
    biased = builder.add(builder.fptosi(a, INTS), ints(127))
    return builder.bitcast(builder.shl(biased, ints(23)), FLOATS)


PRIMITIVES: dict[Primitive, Callable[..., Any]] = {
    "add": ir.IRBuilder.fadd,
    "subtract": ir.IRBuilder.fsub,
    "multiply": ir.IRBuilder.fmul,
    "divide": ir.IRBuilder.fdiv,
    "least": lambda builder, a, b: _if_less(builder, a, b, a, b),
    "most": lambda builder, a, b: _if_less(builder, b, a, a, b),
    "absolute": _function("fabs"),
    "root": _function("sqrt"),
    "exponent": _exponent,
    "two_to": _two_to,
    "if_less": _if_less,
}
