"""Numbers that sum up tuning curves: one channel at a time, and all of them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from .stimuli import QUARTER, Stimulus

Floats = NDArray[np.float64]
TIE = 1e-5
"""Responses within this share of the peak differ by rounding alone."""
NOISE = 0.05
"""As a share of a channel's peak. Without it, a sixth digit would give any angle away."""


@dataclass(frozen=True)
class ChannelTuning:
    """One channel's curve in a few numbers. What does not exist is None, never NaN.

    A silent channel has no selectivity, and a flat curve has no favourite angle or width.
    ``value`` is the favourite value of the stimulus's own parameter, if it has one. ``width`` is
    the breadth in degrees of the peak, half-way between the lowest and highest response.
    """

    name: str
    silent: bool
    favourite: float | None
    value: float | None
    peak: float
    selectivity: float | None
    width: float | None
    article_angle: float | None
    """``favourite`` as the article counts it, clockwise from flat."""
    polarity: str
    """Of the shape that it was probed with: bright or dark."""


@dataclass(frozen=True)
class Decoding:
    """How well responses give the angle away, as mean errors in degrees.

    Each shape is drawn again, moved by up to half a pixel. Its responses, with noise, are given
    the angle of the nearest recorded ones: of all channels (``error``), or of the best single one.
    """

    error: float
    single_error: float
    single_channel: str
    chance: float

    def __str__(self) -> str:
        return (
            f"Together the channels give the angle to within {self.error:.1f}° on average "
            f"(best single channel {self.single_error:.1f}°, guessing {self.chance:.1f}°)."
        )


def describe(
    name: str, angles: Floats, curve: Floats, stimulus: Stimulus, value: float, polarity: str
) -> ChannelTuning:
    peak, low = float(curve.max()), float(curve.min())
    if peak == 0:
        return ChannelTuning(name, True, None, None, 0.0, None, None, None, polarity)
    favourite = width = article = None
    if peak - low > 2 * TIE * peak:
        # Of equal peaks the first is the favourite, and of a flat top its middle.
        top = curve >= peak * (1 - TIE)
        step, first = float(angles[1]), int(top.argmax())
        middle = first + (_run(top, first, 1) - _run(top, first, -1)) // 2
        favourite = float(angles[middle % len(angles)] % stimulus.repeats_after(value))
        article = round((favourite - QUARTER) % stimulus.repeats_after(value), 6)
        half = (peak + low) / 2
        width = step * (_reach(curve, first, 1, half) + _reach(curve, first, -1, half))
    own = value if stimulus.parameter else None
    return ChannelTuning(
        name, False, favourite, own, peak, (peak - low) / peak, width, article, polarity
    )


def decode(
    surface: Floats,
    trials: NDArray[Any],
    angles: Floats,
    periods: Sequence[int],
    names: Sequence[str],
) -> Decoding:
    """``surface`` is (channel, value, angle) and ``trials`` (channel, repeat, value, angle)."""
    count = len(surface)
    known, seen = relative(surface).reshape(count, -1).T, relative(trials, surface)
    random = np.random.default_rng(0)
    seen = seen.reshape(count, -1).T
    seen = seen + random.normal(0, NOISE, seen.shape)
    known_angles = np.tile(angles, len(periods))
    true_angles = np.resize(angles, len(seen))
    period = np.resize(np.repeat(periods, len(angles)), len(seen))
    # A thousand trials settle the mean, and keep a fine sweep of a wide layer quick.
    rows = random.permutation(len(seen))[:1000]
    turn = (true_angles[rows, None] - known_angles) % period[rows, None]
    misses = np.minimum(turn, period[rows, None] - turn)

    def error(columns: slice) -> float:
        distance = cdist(seen[rows, columns], known[:, columns])
        nearest = distance <= distance.min(1, keepdims=True) + TIE
        return float(np.mean(misses.mean(1, where=nearest)))

    singles = [error(slice(index, index + 1)) for index in range(count)]
    best = int(np.argmin(singles))
    return Decoding(error(slice(None)), singles[best], names[best], float(misses.mean()))


def relative(responses: NDArray[Any], reference: NDArray[Any] | None = None) -> Floats:
    """Each channel's responses as shares of its peak, which is taken from ``reference``."""
    peaks = (responses if reference is None else reference).reshape(len(responses), -1).max(1)
    shares: Floats = (responses.T / np.where(peaks > 0, peaks, 1)).T
    return shares


def _run(mask: NDArray[np.bool_], start: int, direction: int) -> int:
    """How many entries after ``start`` stay true, going round the circle."""
    return int(mask[(start + direction * np.arange(1, len(mask))) % len(mask)].argmin())


def _reach(curve: Floats, start: int, direction: int, level: float) -> float:
    """How many steps from ``start`` the curve falls to ``level``, interpolated."""
    steps = _run(curve > level, start, direction)
    inside, outside = curve[(start + direction * np.array([steps, steps + 1])) % len(curve)]
    return float(steps + (inside - level) / (inside - outside))
