"""Small labelled images for the tests of models: noisy bars in three directions."""

import numpy as np
from PIL import Image

SPEC = "layer edges grid=2\nedge all\nhead prototypes per_class=3\n"
CLASSES = ("flat", "slanted", "upright")


def bars(count, *, seed=0, noise=60, side=12):
    """(count, side, side) uint8 images and their class names, which take turns."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side]
    kinds = np.arange(count) % 3
    lines = np.stack([y, (x + y) // 2, x])[kinds] == rng.integers(3, side - 3, (count, 1, 1))
    images = 100 * lines + rng.integers(0, noise + 1, (count, side, side))
    return images.astype(np.uint8), np.array(CLASSES)[kinds]


def write_npz(path, train=60, test=30, *, noise=60, **more):
    """A file with a training part and a test part."""
    (x, y), (u, v) = bars(train, noise=noise), bars(test, seed=1, noise=noise)
    np.savez(path, **{"x_train": x, "y_train": y, "x_test": u, "y_test": v} | more)
    return path


def write_pictures(folder, count=30, *, seed=0):
    """Class folders of PNG files."""
    for number, (image, name) in enumerate(zip(*bars(count, seed=seed), strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name / f"{number}.png")
    return folder
