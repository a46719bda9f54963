"""The table of operations: what each ``Compute`` and ``Finish`` instruction makes of one cell.

A formula's positional parameters are the cells that it reads, and its keyword parameters are the
instruction's constants. Only the first cell may be read at its neighbours. Where rounding decides
whether flat ground gives exactly 0, sums run in the order that ``runtime/words.py`` has.
"""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce

from ..plan import COUNT_ROUNDING, DARKEST_MEAN, FLAT_ENERGY, LUMA, MAGNITUDE_FLOOR, TINY
from .expressions import (
    Cell,
    Constant,
    Value,
    absolute,
    exponent,
    if_less,
    in_order,
    least,
    most,
    root,
    two_to,
)

OPERATIONS: list["Operation"] = []


class Operation:
    """As a decorator, it enters a formula in the table. Nothing else need list it."""

    def __init__(self, formula: Callable[..., Value]) -> None:
        signature = inspect.getfullargspec(formula)
        self.name, self.code, self._formula = formula.__name__, len(OPERATIONS), formula
        self.inputs, self.constants = tuple(signature.args), tuple(signature.kwonlyargs)
        OPERATIONS.append(self)

    @cached_property
    def expression(self) -> Value:
        constants = {name: Constant(index) for index, name in enumerate(self.constants)}
        return self._formula(*map(Cell, range(len(self.inputs))), **constants)

    @cached_property
    def taps(self) -> tuple[int, int]:
        """The least and the greatest step to a neighbour that it reads, across or down."""
        cells = [part for part in in_order(self.expression) if isinstance(part, Cell)]
        steps = [0, *(step for cell in cells for step in (cell.x, cell.y))]
        return min(steps), max(steps)

    def __repr__(self) -> str:
        return self.name


# Arithmetic


@Operation
def fill(*, value: Value) -> Value:
    return value


@Operation
def copy(a: Cell) -> Value:
    return a


@Operation
def minimum(a: Cell, b: Cell) -> Value:
    return least(a, b)


@Operation
def maximum(a: Cell, b: Cell) -> Value:
    return most(a, b)


@Operation
def maximum_of_3(a: Cell, b: Cell, c: Cell) -> Value:
    return most(most(a, b), c)


@Operation
def product(a: Cell, b: Cell) -> Value:
    return a * b


@Operation
def quotient(a: Cell, b: Cell) -> Value:
    return a / b


@Operation
def sum_of_1(a: Cell, *, wa: Value) -> Value:
    return a * wa


@Operation
def sum_of_2(a: Cell, b: Cell, *, wa: Value, wb: Value) -> Value:
    return a * wa + b * wb


@Operation
def sum_of_3(a: Cell, b: Cell, c: Cell, *, wa: Value, wb: Value, wc: Value) -> Value:
    return a * wa + b * wb + c * wc


@Operation
def sum_of_4(
    a: Cell, b: Cell, c: Cell, d: Cell, *, wa: Value, wb: Value, wc: Value, wd: Value
) -> Value:
    return a * wa + b * wb + c * wc + d * wd


@Operation
def minimum_between(a: Cell, b: Cell, *, w00: Value, w10: Value, w01: Value, w11: Value) -> Value:
    """The minimum of ``b``, and ``a`` sampled bilinearly among four cells."""
    return least(a * w00 + a.at(1, 0) * w10 + a.at(0, 1) * w01 + a.at(1, 1) * w11, b)


@Operation
def excess(a: Cell, b: Cell, *, k: Value) -> Value:
    return most(a - k * b, 0.0)


@Operation
def exceeds(a: Cell, *, level: Value) -> Value:
    return if_less(level, a, 1.0, 0.0)


@Operation
def clipped(a: Cell, *, slope: Value, offset: Value, ceiling: Value) -> Value:
    return least(most(a * slope + offset, 0.0), ceiling)


@Operation
def ramp(a: Cell, *, low: Value, width: Value) -> Value:
    return least(most((a - low) / width, 0.0), 1.0)


@Operation
def tent(a: Cell, *, centre: Value, slope: Value) -> Value:
    return most(1.0 - absolute(a - centre) * slope, 0.0)


@Operation
def square_root(a: Cell, *, floor: Value, offset: Value) -> Value:
    return if_less(floor, a, root(a), 0.0) + offset


@Operation
def fourth_root(a: Cell) -> Value:
    return if_less(TINY, a, root(root(a)), 0.0)


@Operation
def square(a: Cell) -> Value:
    return if_less(TINY, a, a * a, 0.0)


def _nearest(x: Value) -> Value:
    """The nearest whole number, for |x| < 2²². From 2²³ on, a float32 has no fraction."""
    return (x + 1.5 * 2**23) - 1.5 * 2**23


def _polynomial(x: Value, terms: Sequence[float]) -> Value:
    """Of eight terms, lowest first, by Estrin's scheme: Horner's waits on one long chain."""
    squared = x * x
    low = (x * terms[1] + terms[0]) + (x * terms[3] + terms[2]) * squared
    high = (x * terms[5] + terms[4]) + (x * terms[7] + terms[6]) * squared
    return low + high * (squared * squared)


_LOGARITHM = tuple(2 / (n * math.log(2)) for n in range(1, 16, 2))
"""log₂((1 + s) / (1 − s)) / s in powers of s²."""
_EXPONENTIAL = tuple(math.log(2) ** n / math.factorial(n) for n in range(8))
"""2ˣ in powers of x."""


@Operation
def power(a: Cell, *, p: Value) -> Value:
    """2^(p · log₂ a). Each half splits off a whole power of 2, and takes a series for the rest."""
    safe = most(a, TINY)
    whole = exponent(safe * math.sqrt(2.0))
    fraction = safe * two_to(0.0 - whole)
    s = (fraction - 1.0) / (fraction + 1.0)
    logarithm = least(most(p * (whole + s * _polynomial(s * s, _LOGARITHM)), -125.0), 127.0)
    nearest = _nearest(logarithm)
    return if_less(TINY, a, _polynomial(logarithm - nearest, _EXPONENTIAL) * two_to(nearest), 0.0)


@Operation
def whole_if_near(a: Cell) -> Value:
    """For a count: seven shares of a seventh make one peak, and not nearly one."""
    nearest = _nearest(a)
    return if_less(absolute(a - nearest), nearest * COUNT_ROUNDING, nearest, a)


# Light


@Operation
def luma(red: Cell, green: Cell, blue: Cell) -> Value:
    """Written around green, so that three equal channels give exactly that grey."""
    return green + LUMA[0] * (red - green) + LUMA[2] * (blue - green)


@Operation
def relit(a: Cell, mean: Cell) -> Value:
    return a * (0.5 / most(mean, DARKEST_MEAN))


# Gradients


def _sobel(a: Cell) -> tuple[Value, Value]:
    across = [a.at(1, n) - a.at(-1, n) for n in (-1, 0, 1)]
    down = [a.at(n, 1) - a.at(n, -1) for n in (-1, 0, 1)]
    gx, gy = ((before + after) + (middle + middle) for before, middle, after in (across, down))
    return gx, gy


def _energy(a: Cell) -> Value:
    gx, gy = _sobel(a)
    return gx * gx + gy * gy


@Operation
def energy(a: Cell) -> Value:
    return _energy(a)


@Operation
def magnitude(a: Cell) -> Value:
    return root(most(_energy(a), FLAT_ENERGY)) + MAGNITUDE_FLOOR


@Operation
def corner(a: Cell) -> Value:
    gx, gy = _sobel(a)
    return absolute(gx * gy)


_ARCTANGENT = tuple(
    term / math.pi
    for term in (
        *(-0.3333314528, 0.1999355085, -0.1420889944, 0.1065626393),
        *(-0.0752896400, 0.0429096138, -0.0161657367, 0.0028662257),
    )
)
"""(atan(t) − t) / πt³ in powers of t², within 2e-8 up to t = 1 (Abramowitz and Stegun, 4.4.49)."""


@Operation
def direction(a: Cell, *, bins: Value, period: Value) -> Value:
    """The gradient's, from 0 to ``period``, in units of which ``bins`` make 180°."""
    gx, gy = _sobel(a)
    x, y, flat = absolute(gx), absolute(gy), math.sqrt(FLAT_ENERGY)
    longer = most(x, y)
    slope = least(x, y) / most(longer, flat)
    squared = slope * slope
    angle = slope * (1 / math.pi) + (slope * squared) * _polynomial(squared, _ARCTANGENT)
    angle = if_less(x, y, 0.5 - angle, angle)
    angle = if_less(gx, 0.0, 1.0 - angle, angle) * bins
    return if_less(longer, flat, 0.0, if_less(gy, 0.0, period - angle, angle))


@Operation
def binned(angle: Cell, length: Cell, *, centre: Value, half: Value) -> Value:
    """length · max(0, 1 − d), where d = half − |half − |angle − centre|| is circular distance."""
    return length * most(absolute(absolute(angle - centre) - half) + (1.0 - half), 0.0)


# Lines, spots and grain


def _rise(a: Cell, x: int, y: int) -> Value:
    """How much brighter a neighbour is than the cell."""
    return a.at(x, y) - a


@Operation
def line(a: Cell, *, sx: Value, sy: Value, sxy: Value, mx: Value, my: Value, mxy: Value) -> Value:
    """How far the lower of the cell and the line's middle stands above the higher side.

    ``s`` weighs one side's taps, which lie right, below and right-below. ``m`` weighs the middle's:
    right, below and right-above. The opposite taps make the other side and the rest of the middle.
    """
    one, other = (_rise(a, n, 0) * sx + _rise(a, 0, n) * sy + _rise(a, n, n) * sxy for n in (1, -1))
    across, down, slanting = (
        _rise(a, x, y) + _rise(a, -x, -y) for x, y in ((1, 0), (0, 1), (1, -1))
    )
    return most(least(across * mx + down * my + slanting * mxy, 0.0) - most(one, other), 0.0)


def _neighbours(a: Cell) -> list[Value]:
    return [a.at(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]


@Operation
def bright_spot(a: Cell) -> Value:
    return most(a - reduce(most, _neighbours(a)), 0.0)


@Operation
def dark_spot(a: Cell) -> Value:
    return most(reduce(least, _neighbours(a)) - a, 0.0)


@Operation
def grain(a: Cell) -> Value:
    """How far the cell stands above or below both neighbours, across and then down."""

    def beyond_both(x: int, y: int) -> Value:
        one, other = _rise(a, x, y), _rise(a, -x, -y)
        return most(most(least(one, other), 0.0 - most(one, other)), 0.0)

    return beyond_both(1, 0) + beyond_both(0, 1)
