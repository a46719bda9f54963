"""Moves cells between rows of pictures and registers that hold one cell of 16 pictures."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...program.layout import LANES
from .vectors import BYTE, FLOAT, INT, ints, read, write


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
        vectors = [read(builder, address, kind) for address in rows(builder, reads, *args[:3])]
        if element != FLOAT:
            vectors = [builder.uitofp(each, ir.VectorType(FLOAT, writes)) for each in vectors]
        if reads == writes:
            vectors = _square_transposed(builder, vectors)
        else:
            vectors = _transposed(builder, vectors)
        # Backwards, so that row ``last`` ends up with its own values.
        for address, vector in [*zip(rows(builder, writes, *args[3:]), vectors, strict=True)][::-1]:
            write(builder, address, vector)

    return intrinsic(lambda _, a, b, c, d, e, f: (types.void(*[types.int64] * 6), lower))


def _square_transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """Four rounds, each swapping one bit of the row's index with that bit of the lane's."""
    for bit in (1, 2, 4, 8):
        low = ints(*(LANES + i - bit if i & bit else i for i in range(LANES)))
        high = ints(*(LANES + i if i & bit else i + bit for i in range(LANES)))
        vectors = [
            builder.shuffle_vector(vectors[i & ~bit], vectors[i | bit], high if i & bit else low)
            for i in range(LANES)
        ]
    return vectors


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    columns = []
    for column in range(vectors[0].type.count):
        made = ir.Constant(ir.VectorType(FLOAT, len(vectors)), ir.Undefined)
        for row, vector in enumerate(vectors):
            value = builder.extract_element(vector, INT(column))
            made = builder.insert_element(made, value, INT(row))
        columns.append(made)
    return columns


transpose_floats = _transposer(FLOAT, LANES, LANES)
transpose_bytes = _transposer(BYTE, LANES, LANES)
scatter_float = _transposer(FLOAT, 1, LANES)
