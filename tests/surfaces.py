"""Small photographs of three surfaces, at any angle and under any light."""

import numpy as np
from PIL import Image
from scipy import ndimage

SURFACES = ("blotched", "grainy", "scratched")


def surface(random, kind, side):
    noise = random.normal(0, 1, (side, side))
    pixels = 8 * noise if kind == 1 else 60 * ndimage.gaussian_filter(noise, 2 + kind)
    pixels += 12 * ndimage.gaussian_filter(random.normal(0, 1, (side, side)), 1)
    y, x = np.mgrid[:side, :side] - random.uniform(0.25, 0.75, (2, 1, 1)) * side
    angle = random.uniform(0, np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    pixels += 60 * (kind == 2) * np.exp(-(across**2) - (along / (0.2 * side)) ** 4)
    return ((128 + pixels) * random.uniform(0.7, 1.1)).clip(0, 255).astype(np.uint8)


def surfaces(count, *, side=32, seed=0):
    random, kinds = np.random.default_rng(seed), np.arange(count) % 3
    return np.stack([surface(random, kind, side) for kind in kinds]), np.array(SURFACES)[kinds]


def write_exposures(folder, images, labels, each):
    """Every part several times: brighter or darker, moved by a pixel or two, and as JPEG."""
    random = np.random.default_rng(1)
    for part, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(each):
            moved = ndimage.shift(
                image * random.uniform(0.7, 1.2), random.integers(-2, 3, 2), mode="nearest"
            )
            picture = Image.fromarray(moved.clip(0, 255).astype(np.uint8))
            picture.save(folder / label / f"{part}-{number}.jpg", quality=85)
    return folder
