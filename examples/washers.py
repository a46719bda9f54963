"""Draws metal washers under uneven light, some with a scratch or a pit, and their masks.

    python examples/washers.py washers
    sightword build --data washers --out from-marks
    sightword build --data washers --good-only --out from-good

Each washer lies a little differently, so its rims are in another place in every picture.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

SIDE = 256


def fault(
    random: np.random.Generator, middle: NDArray[np.float64], is_scratch: bool
) -> Image.Image:
    """Its mask, on the washer's face."""
    angle, mask = random.uniform(0, 2 * np.pi), Image.new("L", (SIDE, SIDE))
    place = middle[::-1] + random.uniform(68, 82) * np.array([np.cos(angle), np.sin(angle)])
    if is_scratch:
        headings = angle + np.pi / 2 + random.normal(0, 0.5) + random.normal(0, 0.15, 6).cumsum()
        path = (random.uniform(5, 8) * np.stack([np.cos(headings), np.sin(headings)], 1)).cumsum(0)
        ImageDraw.Draw(mask).line((place + path - path.mean(axis=0)).ravel().tolist(), 255, 2)
    else:
        radius = random.uniform(2.5, 4.5)
        ImageDraw.Draw(mask).ellipse([*(place - radius), *(place + radius)], 255)
    return mask


def washer(number: int) -> tuple[Image.Image, Image.Image]:
    """A picture and its mask. Every fourth has a fault."""
    random = np.random.default_rng(number)
    middle = SIDE / 2 + random.uniform(-10, 10, 2)
    y, x = np.indices((SIDE, SIDE)) - middle[:, None, None]
    from_rim = np.minimum(108 - np.hypot(y, x), np.hypot(y, x) - 42)
    grain = ndimage.gaussian_filter(random.normal(0, 0.12, (SIDE, SIDE)), 0.8)
    bevel = 0.25 * np.exp(-(((from_rim - 2) / 1.2) ** 2)) - 0.2 * np.exp(
        -(((from_rim - 6) / 1.2) ** 2)
    )
    metal, mask = 0.6 + grain + bevel, Image.new("L", (SIDE, SIDE))
    if number % 4 == 3:
        mask = fault(random, middle, is_scratch=number % 8 == 3)
        depth = random.uniform(0.2, 0.4)
        metal *= 1 - depth * ndimage.gaussian_filter(np.asarray(mask) / 255, 0.6)
    slope = random.normal(0, 0.002, 2)
    light = random.uniform(0.8, 1.1) * (1 + slope[0] * y + slope[1] * x)
    picture = light * (0.12 + (metal - 0.12) * (from_rim + 0.5).clip(0, 1))
    picture += random.normal(0, 0.006, picture.shape)
    return Image.fromarray((255 * picture.clip(0, 1)).astype(np.uint8)), mask


def write(folder: Path, count: int = 280) -> None:
    for number in range(count):
        part = folder / ("train" if number < count * 5 // 7 else "test")
        for name, picture in zip(("images", "masks"), washer(number), strict=True):
            (part / name).mkdir(parents=True, exist_ok=True)
            picture.save(part / name / f"{number}.png")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
