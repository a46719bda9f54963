"""numba types for 16 floats and for 16 doubles, and what kernels do with them."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ...program.layout import LANES, VECTOR
from .vectors import (
    BYTE,
    DOUBLES,
    FLOAT,
    FLOATS,
    INT,
    PRIMITIVES,
    broadcast,
    ints,
    moved,
    read,
    write,
)

Lanes = Any
"""In annotations: a value of either type."""


class _LanesType(types.Type):
    def __init__(self, vector: Any) -> None:
        super().__init__(str(vector))
        self.vector = vector


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


_SINGLE, _DOUBLE = _LanesType(FLOATS), _LanesType(DOUBLES)
_INTEGER = types.int64


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for an operation on vectors. A plain number is put in every lane first."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = [
            value
            if isinstance(kind, _LanesType)
            else broadcast(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _operator(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: a if isinstance(a, _LanesType) else None)
    for other in _LanesType, types.Number:
        lower_builtin(function, _LanesType, other)(_lowering(emit))


_operator(operator.add, PRIMITIVES["add"])
_operator(operator.sub, PRIMITIVES["subtract"])
_operator(operator.mul, PRIMITIVES["multiply"])
_operator(operator.truediv, PRIMITIVES["divide"])

spread = intrinsic(lambda _, a: (_SINGLE(a), _lowering(lambda _, a: a)))
absolute = intrinsic(lambda _, a: (_SINGLE(a), _lowering(PRIMITIVES["absolute"])))
root = intrinsic(lambda _, a: (_SINGLE(a), _lowering(PRIMITIVES["root"])))
least = intrinsic(lambda _, a, b: (_SINGLE(a, b), _lowering(PRIMITIVES["least"])))
most = intrinsic(lambda _, a, b: (_SINGLE(a, b), _lowering(PRIMITIVES["most"])))
if_less = intrinsic(lambda _, a, b, c, d: (_SINGLE(a, b, c, d), _lowering(PRIMITIVES["if_less"])))


def _code(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, builder, __, arguments: emit(builder, *arguments)


def _assembled(builder: Any, addresses: list[Any]) -> Any:
    made = ir.Constant(FLOATS, ir.Undefined)
    for lane, address in enumerate(addresses):
        made = builder.insert_element(made, read(builder, address, FLOAT), INT(lane))
    return made


@intrinsic
def load(_: Any, address: Any) -> Any:
    return _SINGLE(_INTEGER), _code(lambda builder, at: read(builder, at, FLOATS))


@intrinsic
def load_doubles(_: Any, address: Any) -> Any:
    return _DOUBLE(_INTEGER), _code(lambda builder, at: read(builder, at, DOUBLES))


@intrinsic
def load_bytes(_: Any, address: Any) -> Any:
    def emit(builder: Any, at: Any) -> Any:
        return builder.uitofp(read(builder, at, ir.VectorType(BYTE, LANES)), FLOATS)

    return _SINGLE(_INTEGER), _code(emit)


@intrinsic
def load_one(_: Any, address: Any) -> Any:
    """One float, in every lane."""
    return _SINGLE(_INTEGER), _code(
        lambda builder, at: broadcast(builder, read(builder, at, FLOAT))
    )


@intrinsic
def load_apart(_: Any, address: Any, apart: Any) -> Any:
    """Floats that lie so many bytes from each other."""

    def emit(builder: Any, at: Any, step: Any) -> Any:
        return _assembled(builder, [moved(builder, at, step, lane) for lane in range(LANES)])

    return _SINGLE(_INTEGER, _INTEGER), _code(emit)


@intrinsic
def load_pairs(_: Any, address: Any) -> Any:
    """The even floats of two registers, and the odd ones."""
    both = types.UniTuple(_SINGLE, 2)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        halves = [read(builder, moved(builder, arguments[0], VECTOR, n), FLOATS) for n in (0, 1)]
        picks = (ints(*range(first, 2 * LANES, 2)) for first in (0, 1))
        picked = [builder.shuffle_vector(*halves, pick) for pick in picks]
        return context.make_tuple(builder, both, picked)

    return both(_INTEGER), lower


@intrinsic
def load_indexed(_: Any, address: Any, indices: Any) -> Any:
    """The floats of an array at the int32 indices that lie at another address."""

    def emit(builder: Any, at: Any, table: Any) -> Any:
        each = (read(builder, moved(builder, table, 4, lane), INT) for lane in range(LANES))
        return _assembled(builder, [moved(builder, at, builder.sext(n, at.type), 4) for n in each])

    return _SINGLE(_INTEGER, _INTEGER), _code(emit)


@intrinsic
def store(_: Any, address: Any, value: Any) -> Any:
    return types.void(_INTEGER, _SINGLE), _code(write)


@intrinsic
def store_one(_: Any, address: Any, value: Any) -> Any:
    """The first lane alone."""

    def emit(builder: Any, at: Any, vector: Any) -> None:
        write(builder, at, builder.extract_element(vector, INT(0)))

    return types.void(_INTEGER, _SINGLE), _code(emit)


@intrinsic
def lane_numbers(_: Any) -> Any:
    return _SINGLE(), lambda *_: ir.Constant(FLOATS, [*map(float, range(LANES))])


@intrinsic
def widened(_: Any, value: Any) -> Any:
    return _DOUBLE(_SINGLE), _code(lambda builder, vector: builder.fpext(vector, DOUBLES))


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """Of doubles, by adding one half to the other until one is left."""

    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            kind = ir.VectorType(INT, half)
            low, high = (
                builder.shuffle_vector(vector, vector, ir.Constant(kind, [*range(n, n + half)]))
                for n in (0, half)
            )
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, INT(0))

    return types.float64(_DOUBLE), _code(emit)
