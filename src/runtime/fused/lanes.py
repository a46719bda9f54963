"""A numba type for 16 floats, and its arithmetic.

LLVM splits it over whatever vector registers the CPU has. Each operation is one exactly rounded
IEEE operation, never reordered or contracted, so a result depends on neither the lane nor the
instruction set. Addresses are plain integers, in bytes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
CELL = 4 * LANES
"""The bytes of one vector."""
ALONE = 4
"""The bytes of a cell of one image."""

_FLOAT, _INT, _BYTE = ir.FloatType(), ir.IntType(32), ir.IntType(8)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)

Lanes = Any
"""In annotations: a value of the type below."""


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType()


def _ints(*values: int) -> Any:
    return ir.Constant(_INTS, list(values) * (LANES // len(values)))


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _ints(0))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for an operation on vectors. A plain number is spread over the lanes first."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value
            if kind == _LANES
            else _spread(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b))
    for pair in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
        lower_builtin(function, *pair)(lower)


_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a: (_LANES(a), _lowering(emit)))


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [a])

    return emit


def _extreme(comparison: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    return intrinsic(lambda _, a, b: (_LANES(a, b), _lowering(emit)))


def _exponent(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, _INTS), _ints(23))
    return builder.sitofp(builder.sub(biased, _ints(127)), _FLOATS)


def _two_to(builder: Any, a: Any) -> Any:
    biased = builder.add(builder.fptosi(a, _INTS), _ints(127))
    return builder.bitcast(builder.shl(biased, _ints(23)), _FLOATS)


spread = _unary(lambda _, a: a)
absolute = _unary(_llvm("fabs"))
root = _unary(_llvm("sqrt"))
exponent = _unary(_exponent)
"""⌊log₂ a⌋ of a positive number."""
two_to = _unary(_two_to)
"""2ᵃ, for a whole number from −126 to 127."""
least = _extreme("<")
most = _extreme(">")


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _LANES(a, b, then, otherwise), _lowering(emit)


@intrinsic
def any_lane(_: Any, a: Any) -> Any:
    """Whether any lane is above 0."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], ir.Constant(_FLOATS, [0.0] * LANES))
        bits = builder.bitcast(above, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES), lower


def _read(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


@intrinsic
def load(_: Any, address: Any) -> Any:
    return _LANES(types.int64), lambda _, builder, __, args: _read(builder, args[0], _FLOATS)


@intrinsic
def store(_: Any, address: Any, value: Any) -> Any:
    return types.void(types.int64, _LANES), lambda _, builder, __, args: _write(builder, *args)


@intrinsic
def constant(_: Any, address: Any, index: Any) -> Any:
    """The float at ``index`` of an array, in every lane."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        address = builder.add(args[0], builder.mul(args[1], args[1].type(4)))
        return _spread(builder, _read(builder, address, _FLOAT))

    return _LANES(types.int64, types.int64), lower


@intrinsic
def lane_numbers(_: Any) -> Any:
    return _LANES(), lambda *_: ir.Constant(_FLOATS, [*map(float, range(LANES))])


@intrinsic
def load_bytes(_: Any, address: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.uitofp(_read(builder, args[0], ir.VectorType(_BYTE, LANES)), _FLOATS)

    return _LANES(types.int64), lower


@intrinsic
def load_apart(_: Any, address: Any, apart: Any) -> Any:
    """Floats that lie so many bytes from each other."""

    def lower(_: Any, builder: Any, __: Any, args: Any) -> Any:
        made = ir.Constant(_FLOATS, ir.Undefined)
        for lane in range(LANES):
            address = builder.add(args[0], builder.mul(args[1], args[1].type(lane)))
            made = builder.insert_element(made, _read(builder, address, _FLOAT), _INT(lane))
        return made

    return _LANES(types.int64, types.int64), lower


def _transposer(element: Any, reads: int, writes: int) -> Any:
    """``(source, stride, last, target, stride, last)``: copy ``reads`` rows of ``writes`` elements
    to ``writes`` rows of ``reads`` floats. On each side, rows after ``last`` stand for that row.
    """

    def rows(builder: Any, count: int, start: Any, stride: Any, last: Any) -> list[Any]:
        indices = (last.type(row) for row in range(count))
        clamped = (builder.select(builder.icmp_signed("<", i, last), i, last) for i in indices)
        return [builder.add(start, builder.mul(row, stride)) for row in clamped]

    def lower(_: Any, builder: Any, __: Any, args: Any) -> None:
        kind = ir.VectorType(element, writes)
        vectors = [_read(builder, address, kind) for address in rows(builder, reads, *args[:3])]
        if element != _FLOAT:
            vectors = [builder.uitofp(each, ir.VectorType(_FLOAT, writes)) for each in vectors]
        if reads == writes:
            vectors = _square_transposed(builder, vectors)
        else:
            vectors = _transposed(builder, vectors)
        for address, vector in zip(rows(builder, writes, *args[3:]), vectors, strict=True):
            _write(builder, address, vector)

    return intrinsic(lambda _, a, b, c, d, e, f: (types.void(*[types.int64] * 6), lower))


def _square_transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """Four rounds, each swapping one bit of the row's index with that bit of the lane's."""
    for bit in (1, 2, 4, 8):
        low = _ints(*(LANES + i - bit if i & bit else i for i in range(LANES)))
        high = _ints(*(LANES + i if i & bit else i + bit for i in range(LANES)))
        vectors = [
            builder.shuffle_vector(vectors[i & ~bit], vectors[i | bit], high if i & bit else low)
            for i in range(LANES)
        ]
    return vectors


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    columns = []
    for column in range(vectors[0].type.count):
        made = ir.Constant(ir.VectorType(_FLOAT, len(vectors)), ir.Undefined)
        for row, vector in enumerate(vectors):
            value = builder.extract_element(vector, _INT(column))
            made = builder.insert_element(made, value, _INT(row))
        columns.append(made)
    return columns


transpose_floats = _transposer(_FLOAT, LANES, LANES)
transpose_bytes = _transposer(_BYTE, LANES, LANES)
gather_float = _transposer(_FLOAT, LANES, 1)
gather_byte = _transposer(_BYTE, LANES, 1)
scatter_float = _transposer(_FLOAT, 1, LANES)
