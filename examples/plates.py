"""Draw plates printed with red and blue dots. A plate is faulty where two of unlike colour touch.

    python examples/plates.py FOLDER [--count N] [--seed S]

Every plate has the same number of dots of each colour, so no single word tells the classes apart.
FOLDER gets `good/` and `faulty/` with the pictures, and `defects.json` with each fault's x and y.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

INKS = np.array([[55, -25, -25], [-25, -25, 55]])
"""What red and blue ink add to the metal's red, green and blue."""
FAULTY_ONE_IN = 8
AREA_PER_DOT = 3000
CLEARANCE = 22
"""Pixels between the centres of dots that are where they should be."""

Floats = NDArray[np.float64]


def metal(random: np.random.Generator, height: int, width: int) -> Floats:
    """Brushed and grainy, under uneven and slightly tinted light."""
    light = Image.fromarray(random.normal(0, 14, (4, 6)).astype(np.float32))
    grey = np.asarray(light.resize((width, height), Image.Resampling.BICUBIC))
    grey = grey + random.uniform(120, 160) + random.normal(0, 3, (height, 1))
    return grey[..., None] + random.normal(0, 2, 3) + random.normal(0, 4, (height, width, 3))


def scatter(random: np.random.Generator, height: int, width: int) -> Floats:
    """The x and y of an even number of dots, all clear of each other and of the border."""
    if min(height, width) < 60:
        raise ValueError("a plate under 60 pixels a side may have no room for two dots")
    centres: list[Floats] = []
    while len(centres) < 2 * max(1, height * width // (2 * AREA_PER_DOT)):
        centre = random.uniform(12, (width - 12, height - 12))
        if all(np.linalg.norm(centre - other) >= CLEARANCE for other in centres):
            centres.append(centre)
    return np.array(centres)


def plate(
    random: np.random.Generator, faulty: bool, height: int, width: int
) -> tuple[Image.Image, Floats]:
    """The picture, and the point midway between its first red dot and its first blue one."""
    pixels, centres = metal(random, height, width), scatter(random, height, width)
    radii = random.uniform(3, 4.5, len(centres))
    if faulty:
        turn, apart = random.uniform(0, 2 * np.pi), radii[:2].sum() - random.uniform(1, 3)
        centres[1] = centres[0] + apart * np.array([np.cos(turn), np.sin(turn)])
    rows, columns = np.ogrid[:height, :width]
    for index, ((x, y), radius) in enumerate(zip(centres, radii, strict=True)):
        near = np.s_[max(0, int(y) - 6) : int(y) + 7], np.s_[max(0, int(x) - 6) : int(x) + 7]
        distance = np.hypot(rows[near[0]] + 0.5 - y, columns[:, near[1]] + 0.5 - x)
        cover = np.clip(radius + 0.5 - distance, 0, 1) * random.uniform(0.7, 1.3)
        pixels[near] += cover[..., None] * INKS[index % 2]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), centres[:2].mean(axis=0)


def write(
    folder: Path, count: int = 800, *, height: int = 200, width: int = 300, seed: int = 0
) -> None:
    random, defects = np.random.default_rng(seed), {}
    for number in range(count):
        faulty = number % FAULTY_ONE_IN == 0
        picture, place = plate(random, faulty, height, width)
        path = folder / ("faulty" if faulty else "good") / f"{number:04}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, compress_level=1)
        if faulty:
            defects[path.name] = place.round(1).tolist()
    (folder / "defects.json").write_text(json.dumps(defects), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write(options.folder, options.count, seed=options.seed)


if __name__ == "__main__":
    main()
