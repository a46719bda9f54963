"""Draws dishes of colonies, many of which overlap, and a dot on each.

python examples/colonies.py colonies
sightword build --data colonies --count --out counter
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 192


def dish(number: int) -> tuple[Image.Image, Image.Image]:
    """A picture and its dots."""
    random, dots = np.random.default_rng(number), np.zeros((SIDE, SIDE), bool)
    y, x = np.indices(dots.shape)
    clusters, thickness = random.uniform(15, SIDE - 15, (12, 2)), np.zeros(dots.shape)
    for _ in range(random.integers(20, 110)):
        row, column = (random.choice(clusters) + random.normal(0, 14, 2)).astype(int) % SIDE
        dots[row, column] = True
    for row, column in np.argwhere(dots):
        radius = random.uniform(3.5, 5)
        dome = 1 - (np.hypot(y - row, x - column) / radius) ** 2
        thickness += random.uniform(0.5, 0.7) * np.sqrt(dome.clip(0))
    ground = random.uniform(0.15, 0.25) + random.normal(0, 0.0003) * (x - SIDE / 2)
    picture = ground + 0.7 * (1 - np.exp(-thickness)) + random.normal(0, 0.015, dots.shape)
    return Image.fromarray((255 * picture.clip(0, 1)).astype(np.uint8)), Image.fromarray(dots)


def write(folder: Path, count: int = 50) -> None:
    for number in range(count):
        part = folder / ("train" if number < count * 3 // 5 else "test")
        for name, picture in zip(("images", "dots"), dish(number), strict=True):
            (part / name).mkdir(parents=True, exist_ok=True)
            picture.save(part / name / f"{number}.png")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
