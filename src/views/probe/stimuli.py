"""The shapes that a probe turns: anti-aliased, white on black, through the image's centre pixel.

Here a shape's angle is the article's: clockwise from flat, as seen on a screen. A line at α has the
contour of ``edge (α + 90) mod 180``, and users get the language's angles. Each shape is written in
its own frame: ``u`` runs in the direction of the angle, and ``v`` a quarter turn clockwise from it
(downwards at 0°).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import SightwordError

Field = NDArray[np.float64]
LINE_WIDTH = 2.0
QUARTER = 90
"""The language's angle of a shape, less the article's."""


@dataclass(frozen=True)
class Stimulus:
    """A family of shapes, turned through ``period`` degrees and perhaps varied in one more way."""

    name: str
    period: int
    distance: Callable[[Field, Field, float], Field]
    """From (u, v) to the stroke's middle; for a filled shape, to its outline, negative inside."""
    parameter: str | None = None
    values: tuple[float, ...] = (0.0,)
    unit: str = ""
    filled: bool = False

    def repeats_after(self, value: float) -> int:
        """The smallest turn that gives the same picture."""
        return 90 if self.name == "crossing" and value == 90 else self.period

    def draw(
        self,
        angles: ArrayLike,
        value: float | None = None,
        *,
        size: tuple[int, int] = (28, 28),
        line_width: float = LINE_WIDTH,
        shifts: ArrayLike = (0.0, 0.0),
    ) -> NDArray[np.float32]:
        """(angle, height, width) pictures in 0..1. ``shifts`` is (dx, dy), or one pair an angle."""
        turn = np.radians(np.asarray(angles, dtype=float)).reshape(-1, 1, 1)
        dx, dy = np.asarray(shifts, dtype=float).reshape(-1, 2).T[..., None, None]
        # Centred on a pixel, every angle has a sample on the stroke's middle. Between pixels,
        # flat and upright lines would be dimmer, and a round kernel would seem to have a taste.
        y = np.arange(size[0])[:, None] - size[0] // 2 - dy
        x = np.arange(size[1])[None, :] - size[1] // 2 - dx
        u, v = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
        distance = self.distance(u, v, self.values[0] if value is None else value)
        if self.filled:
            cover = _soft_step(-distance)
        else:
            cover = _soft_step(line_width / 2 - distance) - _soft_step(-line_width / 2 - distance)
        return np.round(cover, 9).astype(np.float32)


def _soft_step(inside: Field) -> Field:
    """A step seen through a tent filter, which gives a line the same ink at every angle."""
    inside = np.clip(inside, -1, 1)
    return 0.5 + inside * (1 - np.abs(inside) / 2)


def _turned(u: Field, v: Field, degrees: float) -> tuple[Field, Field]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return u * cos + v * sin, v * cos - u * sin


def _ray(u: Field, v: Field, _: float = 0) -> Field:
    return np.hypot(np.minimum(u, 0), v)


def _corner(u: Field, v: Field, opening: float) -> Field:
    return np.minimum(_ray(u, v), _ray(*_turned(u, v, opening)))


def _crossing(u: Field, v: Field, opening: float) -> Field:
    return np.minimum(np.abs(v), np.abs(_turned(u, v, opening)[1]))


def _curve(u: Field, v: Field, radius: float) -> Field:
    """A quarter circle that touches the line at the centre, with its ends run on straight.

    A whole circle would hold every angle at once, and a bare arc would add two line ends.
    """
    u, v = np.abs(u), radius - v
    return np.abs(np.where(u <= v, np.hypot(u, v), (u + v) / math.sqrt(2)) - radius)


def _rays(*angles: float) -> Callable[[Field, Field, float], Field]:
    return lambda u, v, _: np.min([_ray(*_turned(u, v, angle)) for angle in angles], axis=0)


def _hole(u: Field, v: Field, radius: float) -> Field:
    """An oval gap in a solid disc."""
    return np.maximum(radius - np.hypot(u / 1.25, v), np.hypot(u, v) - radius - 10)


STIMULI = {
    stimulus.name: stimulus
    for stimulus in (
        Stimulus("line", 180, lambda u, v, _: np.abs(v)),
        Stimulus("edge", 360, lambda u, v, _: -v, filled=True),
        Stimulus("curve", 360, _curve, "radius", (3, 5, 8, 12), " px"),
        Stimulus("end", 360, _ray),
        Stimulus("corner", 360, _corner, "opening", (30, 60, 90, 120, 150), "°"),
        Stimulus("crossing", 180, _crossing, "opening", (30, 60, 90), "°"),
        Stimulus(
            "parallel", 180, lambda u, v, gap: np.abs(np.abs(v) - gap / 2), "gap", (4, 6, 8), " px"
        ),
        Stimulus("tee", 360, _rays(0, 90, 180)),
        Stimulus("fork", 120, _rays(0, 120, 240)),
        Stimulus("star", 60, _rays(*range(0, 360, 60))),
        Stimulus(
            "ring", 180, lambda u, v, r: np.abs(np.hypot(u, v) - r), "radius", (4, 6, 8), " px"
        ),
        Stimulus("blob", 180, lambda u, v, _: np.maximum(np.hypot(u / 1.3, v) - 1, 0)),
        Stimulus("tip", 360, lambda u, v, _: np.maximum(-u, -v), filled=True),
        Stimulus("hole", 180, _hole, "radius", (7, 9), " px", filled=True),
    )
}


def find_stimulus(name: str) -> Stimulus:
    if name not in STIMULI:
        raise SightwordError(f"there is no stimulus {name!r}; choose from {', '.join(STIMULI)}")
    return STIMULI[name]


def sweep_values(stimulus: Stimulus, values: Sequence[float] | None) -> tuple[float, ...]:
    """The values of the stimulus's own parameter: those asked for, checked, or its defaults."""
    if values is None:
        return tuple(map(float, stimulus.values))
    if stimulus.parameter is None:
        raise SightwordError(f"the {stimulus.name} stimulus has only an angle, so takes no values")
    chosen = tuple(dict.fromkeys(float(value) for value in np.ravel(values)))
    top = 180 if stimulus.parameter == "opening" else math.inf
    if not chosen or not all(0 < value < top for value in chosen):
        bound = "between 0 and 180" if top == 180 else "above 0"
        raise SightwordError(
            f"each {stimulus.parameter} of a {stimulus.name} must be {bound}, not {list(chosen)}"
        )
    return chosen
