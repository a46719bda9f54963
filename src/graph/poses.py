"""Turns and mirror images of the plane, and what they do to angles and offsets."""

import math
from fractions import Fraction
from typing import NamedTuple


class Pose(NamedTuple):
    """Mirrored left to right, or not, and then turned clockwise by so many degrees."""

    turn: float = 0.0
    mirrored: bool = False

    def after(self, first: "Pose") -> "Pose":
        turn = self.turn + (-first.turn if self.mirrored else first.turn)
        # As a fraction of the circle, so that two ways to one pose give equal numbers.
        share = Fraction(turn / 360).limit_denominator(100_000) % 1
        return Pose(float(360 * share), self.mirrored != first.mirrored)

    def angle(self, degrees: float) -> float:
        """Of a direction, clockwise from the right."""
        return ((180 - degrees if self.mirrored else degrees) + self.turn) % 360

    def offset(self, dx: float, dy: float) -> tuple[float, float]:
        dx = -dx if self.mirrored else dx
        quarters, rest = divmod(self.turn, 90)
        if rest:  # One decimal fewer than offsets have, so that whole ones come out whole.
            cos, sin = math.cos(math.radians(rest)), math.sin(math.radians(rest))
            dx, dy = round(dx * cos - dy * sin, 5), round(dx * sin + dy * cos, 5)
        for _ in range(int(quarters)):
            dx, dy = -dy, dx
        return dx, dy


AS_WRITTEN = Pose()
MIRROR = Pose(mirrored=True)
