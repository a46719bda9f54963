"""Feature extraction against OpenCV and scikit-image, and start-up against importing torch.

    python benchmarks/speed.py

Prints rates and ratios, and exits with 1 if a ratio misses its target. Rivals take turns, and each
keeps its best round. Run it on an idle machine. Needs the `benchmarks` extra.
"""

import argparse
import math
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from skimage import feature

import sightword as sw

Array = NDArray[Any]

SIDE, LARGE_SIDE = 28, 256
SPECS = "layer1", "full"
OPENCV, SKIMAGE = "OpenCV HOGDescriptor", "scikit-image hog"


def opencv(images: Array) -> list[Any]:
    """A 28×28 window, 4×4 cells and blocks, 6 bins, one call an image."""
    descriptor = cv2.HOGDescriptor((SIDE, SIDE), (4, 4), (4, 4), (4, 4), 6)
    return [descriptor.compute(image) for image in images]


def opencv_threaded(images: Array, threads: int) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(opencv, np.array_split(images, threads)))


def scikit_image(images: Array) -> list[Any]:
    """The same cells, blocks and bins."""
    return [feature.hog(image, 6, (4, 4), (1, 1)) for image in images]


def mosaics(images: Array, side: int) -> Array:
    """Large images made of the small ones, with about as many pixels in all."""
    across = math.ceil(side / SIDE)
    count = math.ceil(images.size / side**2)
    tiles = np.resize(images, (count, across, across, SIDE, SIDE))
    large = tiles.swapaxes(2, 3).reshape(count, across * SIDE, across * SIDE)
    return np.ascontiguousarray(large[:, :side, :side])


def best_seconds(
    jobs: dict[str, Callable[[], object]], rounds: int, calls: int = 1
) -> dict[str, float]:
    """For one call. A first round, which loads and perhaps compiles code, is not counted."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            for _ in range(calls):
                job()
            times[name].append((time.perf_counter() - start) / calls)
    return {name: min(seconds[1:]) for name, seconds in times.items()}


def python(*words: object) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)


def images_per_second(images: Array, rounds: int, threads: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    jobs: dict[str, tuple[Callable[[Array], object], Array]] = {
        OPENCV: (partial(opencv_threaded, threads=threads), images)
    }
    if threads == 1:
        jobs[SKIMAGE] = scikit_image, images[:500]
    large = mosaics(images, LARGE_SIDE)
    for spec in SPECS:
        for name, batch in (spec, images), (f"{spec}, {LARGE_SIDE}×{LARGE_SIDE}", large):
            jobs[name] = sw.SpecTransformer(sw.read_spec(spec)).fit(batch).transform, batch
    seconds = best_seconds(
        {name: partial(job, batch) for name, (job, batch) in jobs.items()}, rounds
    )
    return {name: len(batch) / seconds[name] for name, (_, batch) in jobs.items()}


def start_up_seconds(rounds: int) -> dict[str, float]:
    check = python("-m", "sightword", "check", "depth/full")
    return best_seconds(
        {"sightword check": check, "import torch": python("-c", "import torch")}, rounds
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=30_000, help="Fashion-MNIST images a round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.images < 1 or options.rounds < 1:
        parser.error("--images and --rounds must be at least 1")
    cv2.setNumThreads(1)

    images = sw.load_data("fashion-mnist").train.images[: options.images, 0]
    rates, two = (images_per_second(images, options.rounds, threads) for threads in (1, 2))
    print("| Images a second | One thread | Two |\n|---|--:|--:|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {f'{two[name]:,.0f}' if name in two else ''} |")
    starts = start_up_seconds(options.rounds)
    print("\n" + "; ".join(f"`{name}`: {seconds:.2f} s" for name, seconds in starts.items()))

    def per_pixel(spec: str) -> float:
        large = rates[f"{spec}, {LARGE_SIDE}×{LARGE_SIDE}"]
        return rates[spec] * SIDE**2 / (large * LARGE_SIDE**2)

    sizes = f"time per pixel, {LARGE_SIDE}×{LARGE_SIDE} / {SIDE}×{SIDE}"
    check, torch_alone = starts.values()
    ratios = [
        ("layer1 / OpenCV", rates["layer1"] / rates[OPENCV], 3, math.inf),
        ("layer1 / OpenCV, two threads each", two["layer1"] / two[OPENCV], 0, math.inf),
        ("full / OpenCV", rates["full"] / rates[OPENCV], 1, math.inf),
        ("full / OpenCV, two threads each", two["full"] / two[OPENCV], 0, math.inf),
        ("full / scikit-image", rates["full"] / rates[SKIMAGE], 50, math.inf),
        *((f"{spec}: {sizes}", per_pixel(spec), 0, 1.5) for spec in SPECS),
        ("`sightword check` / `import torch`", check / torch_alone, 0, 1 / 3),
    ]
    print("\n| Ratio | Measured | Target |\n|---|--:|---|")
    for name, ratio, low, high in ratios:
        target = f"at least {low}" if low else f"at most {high:.2f}" if high < math.inf else ""
        print(f"| {name} | {ratio:.2f} | {target}{'' if low <= ratio <= high else ': MISSED'} |")
    return int(not all(low <= ratio <= high for _, ratio, low, high in ratios))


if __name__ == "__main__":
    sys.exit(main())
