"""A Program as text, for people."""

from typing import Any

from .records import Compute, Finish, Instruction, Preparation, Program, Read, Regions, Resample


def listing(program: Program) -> str:
    """A line for each record. ``%3[1,0]`` is what instruction 3 made, read a cell to the right."""
    lines = [f"pixels {_shape(program.raw)}", *map(_preparation, program.preparation)]
    for index, instruction in enumerate(program.instructions):
        remark = ", border repeated" if index in program.replicated else ""
        lines.append(f"%{index} {_instruction(instruction)}{remark}")
    if head := program.head:
        lines.append(f"linear {_shape(head.weights.shape)} temperature={head.temperature:g}")
    return "\n".join(lines)


def _preparation(step: Preparation) -> str:
    if isinstance(step, Resample):
        return f"resample {('rows', 'columns')[step.axis]}={len(step.spans)}"
    return _line(type(step).__name__.lower(), step._asdict())


def _instruction(instruction: Instruction) -> str:
    name, fields = type(instruction).__name__.lower(), instruction._asdict()
    if isinstance(instruction, Compute | Finish):
        name = fields.pop("operation").name
        fields |= zip(instruction.operation.constants, fields.pop("constants"), strict=True)
    if instruction.cell <= 1:
        del fields["cell"]
    if fields.get("spacing") == (0, 0):
        del fields["spacing"]
    return _line(" ".join([name, *map(_read, fields.pop("reads"))]), fields)


def _line(start: str, fields: dict[str, Any]) -> str:
    return " ".join([start, *(f"{key}={_value(value)}" for key, value in fields.items())])


def _read(read: Read) -> str:
    return f"%{read.source}[{read.dx},{read.dy}]" if read.dx or read.dy else f"%{read.source}"


def _value(value: Any) -> str:
    if isinstance(value, Regions):
        grid = _shape((len(value.rows), len(value.columns)))
        return f"{value.count} of {grid}, {'greatest' if value.greatest else 'summed'}"
    if isinstance(value, range):
        return f"{value.start}:{value.stop}"
    return ",".join(map(_value, value)) if isinstance(value, tuple) else f"{value:g}"


def _shape(sides: tuple[int, ...]) -> str:
    return "×".join(map(str, sides))
