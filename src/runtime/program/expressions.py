"""Symbolic float32 values. A formula that is called on them returns its own expression tree.

A back end needs only to render the three kinds of leaf and each ``Primitive``. Every primitive is
exact, or rounded once as IEEE 754 says, so back ends that keep their order get the same bits.
"""

from dataclasses import dataclass
from typing import Literal

Primitive = Literal[
    "add", "subtract", "multiply", "divide", "least", "most", "absolute", "root",
    "exponent", "two_to", "if_less",
]  # fmt: skip


class Value:
    """A number that is known only when a Program runs."""

    def __add__(self, other: "Operand") -> "Value":
        return _applied("add", self, other)

    def __radd__(self, other: float) -> "Value":
        return _applied("add", other, self)

    def __sub__(self, other: "Operand") -> "Value":
        return _applied("subtract", self, other)

    def __rsub__(self, other: float) -> "Value":
        return _applied("subtract", other, self)

    def __mul__(self, other: "Operand") -> "Value":
        return _applied("multiply", self, other)

    def __rmul__(self, other: float) -> "Value":
        return _applied("multiply", other, self)

    def __truediv__(self, other: "Operand") -> "Value":
        return _applied("divide", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return _applied("divide", other, self)


Operand = Value | float


@dataclass(frozen=True, eq=False)
class Number(Value):
    value: float


@dataclass(frozen=True, eq=False)
class Constant(Value):
    """One of the instruction's ``constants``."""

    index: int


@dataclass(frozen=True, eq=False)
class Cell(Value):
    """A cell of one of the instruction's ``reads``."""

    index: int
    x: int = 0
    y: int = 0

    def at(self, x: int, y: int) -> "Cell":
        """The neighbour so many times the instruction's ``spacing`` to the right and down."""
        return Cell(self.index, x, y)


@dataclass(frozen=True, eq=False)
class Applied(Value):
    primitive: Primitive
    operands: tuple[Value, ...]


def _applied(primitive: Primitive, *operands: Operand) -> Value:
    return Applied(primitive, tuple(x if isinstance(x, Value) else Number(x) for x in operands))


def least(a: Operand, b: Operand) -> Value:
    return _applied("least", a, b)


def most(a: Operand, b: Operand) -> Value:
    return _applied("most", a, b)


def absolute(a: Value) -> Value:
    return _applied("absolute", a)


def root(a: Value) -> Value:
    return _applied("root", a)


def exponent(a: Value) -> Value:
    """⌊log₂ a⌋ of a positive number."""
    return _applied("exponent", a)


def two_to(a: Value) -> Value:
    """2ᵃ, for a whole number from −126 to 127."""
    return _applied("two_to", a)


def if_less(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Value:
    return _applied("if_less", a, b, then, otherwise)


def in_order(result: Value) -> list[Value]:
    """Each part of an expression once, after its operands."""
    parts: dict[Value, None] = {}

    def visit(value: Value) -> None:
        if value not in parts:
            for operand in value.operands if isinstance(value, Applied) else ():
                visit(operand)
            parts[value] = None

    visit(result)
    return list(parts)
