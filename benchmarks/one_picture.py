"""Speed where a camera or a folder sets the pace, each beside what a user would otherwise run.

    python benchmarks/one_picture.py [--pictures FOLDER]

Prints ratios of times, and exits with 1 if one misses its target. Run it on an idle machine. Needs
the `benchmarks` extra.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from speed import best_seconds, mosaics, python

import sightword as sw

Pair = tuple[Callable[[], object], Callable[[], object], int]
"""Sightword's job, the rival's, and how many calls make one round."""


def hog(image: np.ndarray, cells: int) -> Callable[[], object]:
    """With so many cells across, each its own block, and 6 bins."""
    cell = len(image) // cells
    window = np.ascontiguousarray(image[: cells * cell, : cells * cell])
    return partial(cv2.HOGDescriptor(window.shape, *[(cell, cell)] * 3, 6).compute, window)


def small_image(images: np.ndarray) -> Pair:
    return partial(sw.load_model("best/page-20").predict, images[0]), hog(images[0], 7), 200


def large_image(images: np.ndarray, entry: str, grid: int, size: int = 1024) -> Pair:
    """The spec states its ``size``, and a picture of 1024×1024 is brought to that."""
    large, spec = (
        mosaics(images[:8_000], 1024),
        f"size={size}\nlayer a grid={grid}\nedge all\ncorner",
    )
    if entry == "Model":
        fitted = sw.fit_model(spec, (large, np.arange(len(large)) % 2), head="centroid")
    else:
        fitted = sw.SpecTransformer(spec).fit(large)
    return partial(fitted.transform, large[:1]), hog(large[0], grid), 5


def unfamiliar(data: sw.Dataset, count: int) -> Pair:
    model, images = sw.fit_model("best/page-20", data), np.asarray(data.test.images[:count])
    return partial(model.unfamiliar, images), partial(model.predict, images), 2 + 200 // count


def write_textures(folder: Path) -> Path:
    """1,800 grey JPEGs of 200×200, stored with three channels as many cameras do."""
    random = np.random.default_rng(0)
    for number in range(1800):
        noise = ndimage.gaussian_filter(random.normal(size=(200, 200)), (0.7, 1 + number % 6))
        path = folder / f"{number % 6}/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((128 + 25 * noise / noise.std()).clip(0, 255)).convert("RGB").save(path)
    return folder


def loading(folder: Path) -> Pair:
    def plainly() -> np.ndarray:
        pictures = (Image.open(path).convert("L") for path in sorted(folder.rglob("*.jpg")))
        return np.stack([each.resize((64, 64), Image.Resampling.BILINEAR) for each in pictures])

    return partial(sw.load_data, folder, size=64), plainly, 1


def cold_start(images: np.ndarray, folder: Path) -> Pair:
    Image.fromarray(images[0]).save(picture := folder / "garment.png")
    sw.fit_model("layer1", (images[:500], np.arange(500) % 2)).save(model := folder / "a.model")
    return python("-m", "sightword", "predict", model, picture), python("-c", "import torch"), 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pictures", type=Path, help="class folders of JPEGs; else generated")
    given = parser.parse_args().pictures
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    data, missed = sw.load_data("fashion-mnist"), False
    images = np.asarray(data.train.images[:, 0])
    print("| Job | Milliseconds | Rival | Milliseconds | Ratio | At most |")
    print("|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        pictures = given or write_textures(Path(scratch, "pictures"))
        for name, rival, most, (ours, theirs, calls) in (
            ("`page-20` on one 28×28 image", "OpenCV's HOG", 10, small_image(images)),
            *(
                (
                    f"`layer1` with `grid={grid} size={size}` on one 1024×1024 image: `{entry}`",
                    "OpenCV's HOG",
                    0.5,
                    large_image(images, entry, grid, size),
                )
                for size, grid, entry in product(
                    (1024, 512), (7, 256), ("Model", "SpecTransformer")
                )
            ),
            *(
                (f"`unfamiliar` of `page-20`, {n} at a time", "`predict`", 2, unfamiliar(data, n))
                for n in (1, 256)
            ),
            ("Loading JPEGs at size 64", "A Pillow loop", 1.3, loading(pictures)),
            ("`sightword predict`", "`import torch`", 1.25, cold_start(images, Path(scratch))),
        ):
            rounds = 5 if calls == 1 else 30
            own, other = best_seconds({"ours": ours, "theirs": theirs}, rounds, calls).values()
            missed |= (over := own / other > most)
            cells = name, f"{1000 * own:.4g}", rival, f"{1000 * other:.4g}", f"{own / other:.2f}"
            print(f"| {' | '.join(cells)} | {most}{': MISSED' if over else ''} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
