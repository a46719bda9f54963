"""The Program's table of operations as C functions, each of which gives one cell."""

from collections import Counter
from typing import assert_never

from ....runtime.program.expressions import (
    Applied,
    Cell,
    Constant,
    Number,
    Primitive,
    Value,
    in_order,
)
from ....runtime.program.operations import Operation
from .text import number, wrapped

_INFIX: dict[Primitive, tuple[str, int]] = {
    "add": ("+", 1),
    "subtract": ("-", 1),
    "multiply": ("*", 2),
    "divide": ("/", 2),
}
"""With how tightly each binds. Any other primitive is a function of its own name in maps.c."""
_TIGHTEST = 3


def is_stencil(operation: Operation) -> bool:
    """Whether it reads its first cell's neighbours, and so takes an address and two steps."""
    return operation.taps != (0, 0)


def function_of(operation: Operation) -> str:
    parts = in_order(operation.expression)
    uses = Counter(each for part in parts if isinstance(part, Applied) for each in part.operands)
    written: dict[Value, tuple[str, int]] = {}
    lines: list[str] = []
    for part in parts:
        text, binding = _written(operation, part, written)
        if isinstance(part, Applied) and uses[part] > 1:
            lines.append(f"const float t{len(lines)} = {text};")
            text, binding = f"t{len(lines) - 1}", _TIGHTEST
        written[part] = text, binding
    lines.append(f"return {written[operation.expression][0]};")
    parameters = [f"float {name}" for name in (*operation.inputs, *operation.constants)]
    if is_stencil(operation):
        parameters[:1] = f"const float *{operation.inputs[0]}", "int across", "int down"
    opening = wrapped(f"INLINE float {operation.name}({', '.join(parameters)})", 0)
    return "\n".join([opening, "{", *(wrapped(line, 4) for line in lines), "}"])


def _written(
    operation: Operation, part: Value, written: dict[Value, tuple[str, int]]
) -> tuple[str, int]:
    assert isinstance(part, Number | Constant | Cell | Applied)
    match part:
        case Number():
            return number(part.value), _TIGHTEST
        case Constant():
            return operation.constants[part.index], _TIGHTEST
        case Cell() if part.index == 0 and is_stencil(operation):
            return f"{operation.inputs[0]}[{_neighbour(part)}]", _TIGHTEST
        case Cell():
            return operation.inputs[part.index], _TIGHTEST
        case Applied() if part.primitive in _INFIX:
            sign, binding = _INFIX[part.primitive]
            (left, left_binding), (right, right_binding) = map(written.__getitem__, part.operands)
            left = f"({left})" if left_binding < binding else left
            right = f"({right})" if right_binding <= binding else right
            return f"{left} {sign} {right}", binding
        case Applied():
            operands = ", ".join(written[each][0] for each in part.operands)
            return f"{part.primitive}({operands})", _TIGHTEST
    assert_never(part)


def _neighbour(cell: Cell) -> str:
    terms = (
        f"{'-' if count < 0 else '+'} {f'{abs(count)} * ' if abs(count) > 1 else ''}{step}"
        for count, step in ((cell.x, "across"), (cell.y, "down"))
        if count
    )
    text = " ".join(terms).removeprefix("+ ")
    return f"-{text[2:]}" if text.startswith("-") else text or "0"
