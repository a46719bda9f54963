"""Made-up faults, by which sentences are chosen when only good pictures are known.

They are of many kinds, sizes and strengths, so that no one kind of real fault is assumed.
"""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...data.changes import white_of
from ...data.prepare.pixels import as_float
from .grid import Floats

_ROOM = 96
"""Each fault has a square of about so many pixels to itself."""
_CONTRAST = 0.08, 0.7
Box = tuple[slice, slice]


def with_faults(
    pixels: NDArray[Any], within: Box, random: np.random.Generator
) -> tuple[NDArray[Any], list[Box]]:
    """(C, H, W) pixels with faults ``within`` a part of them, and the box of each."""
    white = white_of(pixels)
    values, boxes = as_float(pixels) / np.float32(white), []
    for rows, columns in itertools.product(*map(_rooms, within, pixels.shape[1:])):
        room = values[:, rows, columns]
        cover = random.choice([_line, _line, _blob, _blob, _blob])(room.shape[1:], random)  # type: ignore[arg-type]
        if not len(inside := np.argwhere(cover > 0.3 * cover.max())):
            continue
        is_wide = len(inside) > 0.4 * np.prod(np.ptp(inside, axis=0) + 1) and len(inside) > 150
        room += cover * (_spoilt(room, is_wide, random) - room)
        (top, left), (bottom, right) = inside.min(axis=0), inside.max(axis=0) + 1
        boxes.append(
            (
                slice(rows.start + top, rows.start + bottom),
                slice(columns.start + left, columns.start + right),
            )
        )
    values = values.clip(0, 1) * white
    return np.rint(255 * values).astype(np.uint8) if pixels.dtype == np.uint8 else values, boxes


def _rooms(side: slice, size: int) -> list[slice]:
    start, stop, _ = side.indices(size)
    ends = np.linspace(start, stop, max(1, round((stop - start) / _ROOM)) + 1).astype(int)
    return [*itertools.starmap(slice, itertools.pairwise(ends.tolist()))]


def _between(low: float, high: float, random: np.random.Generator) -> float:
    """Each doubling is equally likely."""
    return math.exp(random.uniform(math.log(min(low, high)), math.log(high)))


def _line(size: tuple[int, ...], random: np.random.Generator) -> Floats:
    """A scratch or crack, which wanders a little."""
    from scipy import ndimage

    length, width = _between(20, 0.9 * min(size), random), _between(1, 6, random)
    angles = random.uniform(0, math.pi) + random.normal(0, 0.2, 8).cumsum()
    points = (np.stack([np.cos(angles), np.sin(angles)], axis=1) * length / 7).cumsum(axis=0)
    canvas = Image.new("F", (2 * size[1], 2 * size[0]))
    path = 2 * (points - points.mean(axis=0)) + size[::-1]
    ImageDraw.Draw(canvas).line(path.ravel().tolist(), 1.0, round(2 * width))
    return np.asarray(ndimage.gaussian_filter(np.asarray(canvas.reduce(2)), 0.5))


def _blob(size: tuple[int, ...], random: np.random.Generator) -> Floats:
    """A speck, dent or stain, with a sharp or a soft rim."""
    radius, stretch = _between(2, 0.3 * min(size), random), _between(1, 2, random)
    y, x = np.indices(size) - np.array(size)[:, None, None] / 2
    angle = random.uniform(0, math.pi)
    along, across = (
        x * math.cos(angle) + y * math.sin(angle),
        y * math.cos(angle) - x * math.sin(angle),
    )
    inward = radius - np.hypot(along / math.sqrt(stretch), across * math.sqrt(stretch))
    return np.asarray((0.5 + inward / _between(1, radius, random)).clip(0, 1), np.float32)


def _spoilt(room: Floats, is_wide: bool, random: np.random.Generator) -> Floats:
    """Darker, brighter or tinted; and a wide fault may be smoother or rougher."""
    from scipy import ndimage

    contrast = _between(*_CONTRAST, random)
    kinds = ["darker", "darker", "brighter", *["tinted"] * (len(room) > 1)]
    match random.choice(kinds + ["smoother", "rougher"] * is_wide):
        case "darker":
            return room * (1 - contrast)
        case "brighter":
            return room + contrast * max(float(room.mean()), 0.2)
        case "tinted":
            return np.asarray(room * (1 + contrast * random.uniform(-1, 1, (len(room), 1, 1))))
        case "smoother":
            return np.asarray(ndimage.gaussian_filter(room, _between(1.5, 5, random), axes=(1, 2)))
    grain = ndimage.gaussian_filter(random.normal(size=room.shape[1:]), _between(0.5, 2, random))
    return np.asarray(room * (1 + contrast / 2 * grain / (grain.std() or 1)))
