"""Specs against HOG, scattering and a trained network: test accuracy and fit time.

    python benchmarks/compare.py [--methods hog best/linear] [--heads ridge] [--sizes 100 1000]

Every method is fitted on the first N training images and scored on all the test images. Each
finished cell is kept in --results, so a stopped run carries on. Needs the `benchmarks` extra.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import sightword as sw
from sightword.data.dataset import Dataset
from sightword.files import write_text
from sightword.graph.heads import HeadSpec
from sightword.models.fitting import copies
from sightword.runtime.extract import extract
from sightword.runtime.heads import fit_head

Array = NDArray[Any]
Describe = Callable[[Array], Array]
Cell = dict[str, Any]

METHODS = ["best/accurate", "best/linear", "depth/layer1", "hog", "scattering", "cnn"]
HEADS = ["ridge", "kernel"]
SIZES = [100, 1000, 10_000, 60_000]


def hog(images: Array) -> Array:
    """scikit-image's HOG: 9 orientations, 4×4 cells, 2×2 blocks, on the pixels' square roots."""
    from skimage import feature

    return np.stack([feature.hog(image, 9, (4, 4), (2, 2)) for image in np.sqrt(_grey(images))])


def scattering(shape: tuple[int, ...]) -> Describe:
    """Kymatio's second-order scattering at 2 scales and 8 angles, compressed by a logarithm."""
    # `kymatio.torch` also imports the 3-D transform, which fails under SciPy 1.17.
    from kymatio.scattering2d.frontend.torch_frontend import ScatteringTorch2D

    transform = ScatteringTorch2D(J=2, shape=shape)

    def describe(images: Array) -> Array:
        batches = torch.from_numpy(_grey(images)).split(50)
        paths = torch.cat([transform(batch) for batch in batches])
        return (paths.relu() + 1e-3).log().flatten(1).numpy()

    return describe


def _grey(images: Array) -> Array:
    return images.mean(axis=1, dtype=np.float32) / (255 if images.dtype == np.uint8 else 1)


class Features:
    """One method's features, each computed once, with the time that they took."""

    def __init__(self, method: str, data: Dataset) -> None:
        self.data = data
        self.describe: Describe
        if method == "hog":
            self.describe = hog
        elif method == "scattering":
            self.describe = scattering(data.train.images.shape[2:])
        else:
            self.describe = partial(extract, sw.read_spec(method))
        self.test = self.describe(data.test.images).astype(np.float32)
        self.kept: dict[object, tuple[Array, float]] = {}

    def cell(self, head: HeadSpec, size: int) -> Cell:
        train = self.data.train.take(slice(size))
        for copy in copies(head):
            if (copy, size) not in self.kept:
                started = time.process_time()
                images = copy.of(train.images)
                rows = np.empty((size, self.test.shape[1]), np.float32)
                for start in range(0, size, 2000):
                    rows[start : start + 2000] = self.describe(images[start : start + 2000])
                self.kept[copy, size] = rows, time.process_time() - started
        parts, seconds = zip(*(self.kept[copy, size] for copy in copies(head)), strict=True)
        started = time.process_time()
        fitted = fit_head(
            head,
            np.concatenate(parts) if len(parts) > 1 else parts[0],
            np.tile(train.targets, len(parts)),
            len(self.data.classes),
            originals=np.tile(np.arange(size), len(parts)),
        )
        return {
            "seconds": sum(seconds) + time.process_time() - started,
            "accuracy": float(np.mean(fitted.predict(self.test) == self.data.test.targets)),
            "dimensions": self.test.shape[1],
        }


def network_cell(data: Dataset, size: int) -> Cell:
    started = time.process_time()
    network = sw.train_baseline(replace(data, train=data.train.take(slice(size))), "converged")
    return {
        "seconds": time.process_time() - started,
        "accuracy": float(np.mean(network.predict(data.test) == data.test.targets)),
    }


def rows(methods: list[str], heads: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each row's method, its head line, and the name that it is kept under."""
    for method in methods:
        if method == "cnn":
            yield method, "its own", method
            continue
        # An edited spec must not be taken for the one that was scored before.
        rival = method in ("hog", "scattering")
        name = method if rival else sw.read_spec(method).with_head("ridge").content_hash
        for head in heads:
            yield method, head, f"{name} {head}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="fashion-mnist")
    parser.add_argument("--methods", nargs="+", default=METHODS, help="specs, hog, scattering, cnn")
    parser.add_argument("--heads", nargs="+", default=HEADS, help='such as "ridge mirror=yes"')
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--results", type=Path, default=Path("build/compare.json"))
    options = parser.parse_args()

    data = sw.load_data(options.data)
    if max(options.sizes) > len(data.train):
        parser.error(f"{data.name} has only {len(data.train):,} training images")
    options.results.parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    cells = results.setdefault(data.train.fingerprint() + data.test.fingerprint(), {})

    print("Test accuracy, % (CPU seconds on one thread to describe the training images and fit)\n")
    print("| Features | Head | " + " | ".join(f"{size:,}" for size in options.sizes) + " |")
    print("|---" * (2 + len(options.sizes)) + "|")
    described: dict[str, Features] = {}
    for method, head, name in rows(options.methods, options.heads):
        texts = []
        for size in options.sizes:
            key = f"{name} {size}"
            if key not in cells:
                print(f"fitting {method}, {head} head, on {size:,} images", file=sys.stderr)
                if method == "cnn":
                    cells[key] = network_cell(data, size)
                else:
                    if method not in described:
                        described = {method: Features(method, data)}
                    config = sw.compile_spec(f"junction 0 90\nhead {head}").head
                    cells[key] = described[method].cell(config, size)
                write_text(options.results, json.dumps(results, indent=2))
            seconds = cells[key]["seconds"]
            texts.append(f"{100 * cells[key]['accuracy']:.1f} ({seconds:.{int(seconds < 10)}f} s)")
        print(f"| {method} | {head} | {' | '.join(texts)} |", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()
