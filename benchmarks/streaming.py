"""`transform` and `predict` on ten times the images: time and peak memory.

    python benchmarks/streaming.py [--images 60000] [--spec depth/layer1] [--format npy|npz|idx]

The images are Fashion-MNIST's, repeated. Each command is a process of its own, start-up included.
The larger run may take 11 times the time and 1.1 times the memory; the exit status is 1 if not.
"""

import argparse
import os
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

TIME_RATIO, MEMORY_RATIO = 11.0, 1.1


def sightword(*arguments: object) -> tuple[float, float]:
    """Run a command; return its seconds and its peak resident megabytes."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "sightword", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr is not None
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said)
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e6


def write_images(path: Path, count: int) -> None:
    import sightword as sw

    images = sw.load_data("fashion-mnist").train.images[:, 0]
    images = np.resize(images, (count, *images.shape[1:]))
    if path.suffix == ".npy":
        np.save(path, images)
    elif path.suffix == ".npz":
        np.savez(path, images=images)
    else:
        with path.open("wb") as file:
            file.write(struct.pack(">4I", 0x803, *images.shape))
            file.write(images.data)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=60_000, help="the smaller number")
    parser.add_argument("--spec", default="depth/layer1")
    parser.add_argument("--format", choices=["npy", "npz", "idx"], default="npy")
    options = parser.parse_args()
    counts, met = (options.images, 10 * options.images), True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [folder / f"images-{count}.{options.format}" for count in counts]
        # A child's peak memory starts from its parent's, so this process must stay small.
        with ProcessPoolExecutor(1) as pool:
            list(pool.map(write_images, files, counts))
        model = folder / "model"
        # This also fills the kernels' compilation cache, so that no timed run pays for it.
        sightword("fit", options.spec, "--data", "fashion-mnist", "--train", 4000, "-o", model)
        commands = {
            "transform": ["transform", options.spec, "-o", folder / "features.npz", "--data"],
            "predict": ["predict", model, "-o", folder / "predictions.csv"],
        }
        print(f"{'command':<10}{'images':>10}{'seconds':>10}{'peak MB':>10}")
        for command, arguments in commands.items():
            small, large = runs = [sightword(*arguments, file) for file in files]
            for count, (seconds, megabytes) in zip(counts, runs, strict=True):
                print(f"{command:<10}{count:>10,}{seconds:>10.1f}{megabytes:>10.0f}")
            slower, larger = large[0] / small[0], large[1] / small[1]
            print(f"{command:<10}{'ratio':>10}{slower:>10.2f}{larger:>10.2f}", flush=True)
            met &= slower <= TIME_RATIO and larger <= MEMORY_RATIO
    print(
        f"target {'met' if met else 'missed'}: time ≤ {TIME_RATIO:g}×, memory ≤ {MEMORY_RATIO:g}×"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
