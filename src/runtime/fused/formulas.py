"""The value of one cell under each instruction.

``a`` to ``d`` are the addresses of the cells read, and ``k`` is that of the constants. A stencil
gets its centre as ``a``, the tap to the right as ``b`` and the tap below as ``c``. Where rounding
decides whether flat ground gives exactly 0, sums run in the plain path's order.
"""

import math

from ..plan import TINY
from .jit import inlined
from .lanes import (
    CELL,
    Lanes,
    absolute,
    constant,
    exponent,
    if_less,
    least,
    load,
    most,
    root,
    two_to,
)

_FLAT = 1e-24
_ROUNDER = 1.5 * 2**23
"""Adding this to a float32 and taking it away again rounds to a whole number."""
_ARCTANGENT = tuple(
    term / math.pi
    for term in (
        *(-0.3333314528, 0.1999355085, -0.1420889944, 0.1065626393),
        *(-0.0752896400, 0.0429096138, -0.0161657367, 0.0028662257),
    )
)
"""(atan(t) − t) / πt³ in powers of t², within 2e-8 up to t = 1 (Abramowitz and Stegun, 4.4.49)."""
_LOGARITHM = tuple(2 / (n * math.log(2)) for n in range(1, 16, 2))
"""log₂((1 + s) / (1 − s)) / s in powers of s²."""
_EXPONENTIAL = tuple(math.log(2) ** n / math.factorial(n) for n in range(8))


@inlined
def _polynomial(x: Lanes, terms: tuple[float, ...]) -> Lanes:
    """Of eight terms, lowest first, by Estrin's scheme: Horner's waits on one long chain."""
    square = x * x
    low = (x * terms[1] + terms[0]) + (x * terms[3] + terms[2]) * square
    high = (x * terms[5] + terms[4]) + (x * terms[7] + terms[6]) * square
    return low + high * (square * square)


@inlined
def one_cell(address: int, pitch: int) -> Lanes:
    """The cell of a lone image goes in every lane."""
    return load(address) if pitch == CELL else constant(address, 0)


@inlined
def rooted(x: Lanes) -> Lanes:
    return if_less(TINY, x, root(x), 0.0)


@inlined
def raised(x: Lanes, power: Lanes) -> Lanes:
    safe = most(x, TINY)
    whole = exponent(safe * math.sqrt(2.0))
    fraction = safe * two_to(0.0 - whole)
    s = (fraction - 1.0) / (fraction + 1.0)
    logarithm = least(most(power * (whole + s * _polynomial(s * s, _LOGARITHM)), -125.0), 127.0)
    nearest = (logarithm + _ROUNDER) - _ROUNDER
    return if_less(TINY, x, _polynomial(logarithm - nearest, _EXPONENTIAL) * two_to(nearest), 0.0)


@inlined
def minimum(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return least(load(a), load(b))


@inlined
def maximum(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return most(load(a), load(b))


@inlined
def product(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return load(a) * load(b)


@inlined
def quotient(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return load(a) / load(b)


@inlined
def excess(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return most(load(a) - constant(k, 0) * load(b), 0.0)


@inlined
def ramp(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """Constants: slope, offset, ceiling. The floor is 0."""
    return least(most(load(a) * constant(k, 0) + constant(k, 1), 0.0), constant(k, 2))


@inlined
def fill(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return constant(k, 0)


@inlined
def exceeds(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return if_less(constant(k, 0), load(a), 1.0, 0.0)


@inlined
def tent(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """Constants: centre, slope."""
    return most(1.0 - absolute(load(a) - constant(k, 0)) * constant(k, 1), 0.0)


@inlined
def weighted_sum(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    pair = load(a) * constant(k, 0) + load(b) * constant(k, 1)
    return pair + load(c) * constant(k, 2) + load(d) * constant(k, 3)


@inlined
def minimum_between(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """Of ``d``, and the weighted sum of a cell, those to its right and below, and the fourth."""
    return least(weighted_sum(a, b, c, b + c - a, k), load(d))


@inlined
def power(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return raised(load(a), constant(k, 0))


@inlined
def square_root(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """Constants: what is added to the root, and the value up to which the root is 0."""
    return if_less(constant(k, 1), load(a), root(load(a)), 0.0) + constant(k, 0)


@inlined
def luma(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    green = load(b)
    return green + constant(k, 0) * (load(a) - green) + constant(k, 2) * (load(c) - green)


@inlined
def _derivative(centre: int, along: int, across: int) -> Lanes:
    before = load(centre - across + along) - load(centre - across - along)
    after = load(centre + across + along) - load(centre + across - along)
    middle = load(centre + along) - load(centre - along)
    return (before + after) + (middle + middle)


@inlined
def energy(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    gx, gy = _derivative(a, b - a, c - a), _derivative(a, c - a, b - a)
    return gx * gx + gy * gy


@inlined
def magnitude(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return root(most(energy(a, b, c, d, k), _FLAT)) + constant(k, 0)


@inlined
def corner(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    return absolute(_derivative(a, b - a, c - a) * _derivative(a, c - a, b - a))


@inlined
def position(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """The gradient's direction in bins. Constants: the bins in 180°, and in a whole period."""
    gx, gy = _derivative(a, b - a, c - a), _derivative(a, c - a, b - a)
    x, y = absolute(gx), absolute(gy)
    longer = most(x, y)
    slope = least(x, y) / most(longer, 1e-12)
    square = slope * slope
    angle = slope * (1 / math.pi) + (slope * square) * _polynomial(square, _ARCTANGENT)
    angle = if_less(x, y, 0.5 - angle, angle)
    angle = if_less(gx, 0.0, 1.0 - angle, angle) * constant(k, 0)
    return if_less(longer, 1e-12, 0.0, if_less(gy, 0.0, constant(k, 1) - angle, angle))


@inlined
def binned(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """A position's share of a magnitude. Constants: the bin, half the period, 1 − that."""
    distance = absolute(absolute(load(a) - constant(k, 0)) - constant(k, 1))
    return load(b) * most(distance + constant(k, 2), 0.0)


@inlined
def _steps(a: int, b: int, c: int) -> tuple[Lanes, ...]:
    """How much brighter each neighbour is than the centre, row by row."""
    x, y, centre = b - a, c - a, load(a)
    return (
        load(a - y - x) - centre,
        load(a - y) - centre,
        load(a - y + x) - centre,
        load(a - x) - centre,
        load(a + x) - centre,
        load(a + y - x) - centre,
        load(a + y) - centre,
        load(a + y + x) - centre,
    )


@inlined
def line(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """How far the lower of the pixel and the line's middle stands above the higher side.

    Constants: a side's weights for the taps right, below and right-below; then the middle's for
    right, below and right-above. The opposite taps make the other side and the rest of the middle.
    """
    up_left, up, up_right, left, right, down_left, down, down_right = _steps(a, b, c)
    one = right * constant(k, 0) + down * constant(k, 1) + down_right * constant(k, 2)
    other = left * constant(k, 0) + up * constant(k, 1) + up_left * constant(k, 2)
    straight = (left + right) * constant(k, 3) + (up + down) * constant(k, 4)
    middle = straight + (up_right + down_left) * constant(k, 5)
    return most(least(middle, 0.0) - most(one, other), 0.0)


@inlined
def spot(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    """Constants: −1 for a bright spot, 1 for a dark one."""
    steps, sign = _steps(a, b, c), constant(k, 0)
    lowest = steps[0] * sign
    for index in range(1, 8):
        lowest = least(lowest, steps[index] * sign)
    return most(lowest, 0.0)


@inlined
def _poke(one: Lanes, other: Lanes) -> Lanes:
    return most(most(least(one, other), 0.0 - most(one, other)), 0.0)


@inlined
def flicker(a: int, b: int, c: int, d: int, k: int) -> Lanes:
    steps = _steps(a, b, c)
    return _poke(steps[3], steps[4]) + _poke(steps[1], steps[6])
