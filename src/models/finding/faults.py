"""Made-up faults, by which sentences are chosen when only good pictures are known.

They are of many kinds, sizes and strengths, so that no one kind of real fault is assumed.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...data.changes import white_of
from ...data.prepare.pixels import as_float
from .grid import Floats

_ROOMS, _CHANCES = (64, 128, 256), (0.06, 0.2, 0.74)
"""Each fault has a square to itself, of about so many of the picture's own pixels."""
_CONTRAST = 0.15, 0.8
_FINER = 4
"""Lines are drawn so many times as large, and then shrunk."""
Box = tuple[slice, slice]


class Fault(NamedTuple):
    box: Box
    kind: str
    """Its size, its shape and what it does to the picture."""


def with_faults(
    pixels: NDArray[Any], within: Box, magnify: float, random: np.random.Generator
) -> tuple[NDArray[Any], list[Fault]]:
    """Magnified (C, H, W) pixels with faults ``within`` a part of them."""
    from scipy import ndimage

    white, side = white_of(pixels), random.choice(_ROOMS, p=_CHANCES) * magnify
    values, faults = as_float(pixels) / np.float32(white), []
    blur = max(blur_of(values.mean(axis=0)), 0.5 * magnify)
    down, across = (_rooms(*pair, side) for pair in zip(within, pixels.shape[1:], strict=True))
    for rows, columns in itertools.product(down, across):
        room, is_line = values[:, rows, columns], random.random() < 0.5
        cover = (_line if is_line else _blob)(room.shape[1:], magnify, random)
        cover = ndimage.gaussian_filter(_moved(cover, random), blur * _between(1, 2, random))
        if not len(inside := np.argwhere(cover > 0.3 * cover.max())):
            continue
        cover /= max(float(cover.max()), 0.3)
        is_wide = not is_line and len(inside) > 150 * magnify**2
        changes = ["darker", "brighter"]
        changes += ["tinted"] if len(room) > 1 and not is_line else []
        change = str(random.choice(changes + (["smoother", "rougher"] if is_wide else [])))
        room += cover * (_spoilt(room, change, blur, random) - room)
        (top, left), (bottom, right) = inside.min(axis=0), inside.max(axis=0) + 1
        y, x = rows.start, columns.start
        box = slice(y + top, y + bottom), slice(x + left, x + right)
        faults.append(Fault(box, f"{change} {'line' if is_line else 'blob'} in {side:g}"))
    values = values.clip(0, 1) * white
    return np.rint(255 * values).astype(np.uint8) if pixels.dtype == np.uint8 else values, faults


def blur_of(grey: Floats) -> float:
    """The σ of the lens, from how alike neighbouring gradients are. A real fault is no sharper."""
    steps = [np.diff(plane) for plane in (grey, grey.T)]
    alike = sum((own[:, 1:] * own[:, :-1]).sum() for own in steps)
    correlation = float(alike / (sum(np.square(own).sum() for own in steps) + 1e-9))
    return 0.5 / math.sqrt(-math.log(min(max(correlation, 1e-9), 0.95)))


def _moved(cover: Floats, random: np.random.Generator) -> Floats:
    """To anywhere in its square."""
    for axis in (0, 1):
        if len(used := np.flatnonzero(cover.any(axis=1 - axis))):
            cover = np.roll(cover, random.integers(-used[0], cover.shape[axis] - used[-1]), axis)
    return cover


def _rooms(within: slice, size: int, side: float) -> list[slice]:
    start, stop, _ = within.indices(size)
    ends = np.linspace(start, stop, max(1, round((stop - start) / side)) + 1).astype(int)
    return [*itertools.starmap(slice, itertools.pairwise(ends.tolist()))]


def _between(low: float, high: float, random: np.random.Generator) -> float:
    """Each doubling is equally likely."""
    return math.exp(random.uniform(math.log(min(low, high)), math.log(high)))


def _line(size: tuple[int, ...], magnify: float, random: np.random.Generator) -> Floats:
    """A scratch or crack, which wanders a little."""
    length = _between(0.3 * min(size), 0.9 * min(size), random)
    width = _between(max(magnify, length / 60), max(magnify, length / 10), random)
    angles = random.uniform(0, math.pi) + random.normal(0, 0.15, 8).cumsum()
    points = (np.stack([np.cos(angles), np.sin(angles)], axis=1) * length / 7).cumsum(axis=0)
    canvas = Image.new("L", (_FINER * size[1], _FINER * size[0]))
    path = _FINER * (points - points.mean(axis=0) + np.array(size[::-1]) / 2)
    ImageDraw.Draw(canvas).line(path.ravel().tolist(), 255, max(1, round(_FINER * width)))
    return as_float(np.asarray(canvas.resize((size[1], size[0]), Image.Resampling.BILINEAR)))


def _blob(size: tuple[int, ...], magnify: float, random: np.random.Generator) -> Floats:
    """A speck, dent or stain, with a sharp or a soft rim."""
    radius, stretch = _between(0.025 * min(size), 0.2 * min(size), random), _between(1, 2, random)
    y, x = np.indices(size) - np.array(size)[:, None, None] / 2
    sine, cosine = np.sin(random.uniform(0, math.pi) + np.array([0, math.pi / 2]))
    along, across = x * cosine + y * sine, y * cosine - x * sine
    inward = radius - np.hypot(along / math.sqrt(stretch), across * math.sqrt(stretch))
    rim = max(1, _between(magnify, radius, random))
    return np.asarray((0.5 + inward / rim).clip(0, 1), np.float32)


def _spoilt(room: Floats, change: str, blur: float, random: np.random.Generator) -> Floats:
    from scipy import ndimage

    contrast = _between(*_CONTRAST, random)
    match change:
        case "darker":
            return room * (1 - contrast)
        case "brighter":
            return room + contrast * max(float(room.mean()), 0.2)
        case "tinted":
            return np.asarray(room * (1 + contrast * random.uniform(-1, 1, (len(room), 1, 1))))
        case "smoother":
            return np.asarray(
                ndimage.gaussian_filter(room, blur * _between(3, 8, random), axes=(1, 2))
            )
    size, noise = blur * _between(1, 3, random), random.normal(size=room.shape[1:])
    grain = ndimage.gaussian_filter(noise, size)
    return np.asarray(room * (1 + contrast / 3 * min(1, 2 * size) * grain / (grain.std() or 1)))
