"""The jobs that take ``--device cuda``, beside the same jobs on all of the computer's cores.

    python benchmarks/gpu.py [--data fashion-mnist]

Prints times, their ratio, and what each job gave on each device. Needs a CUDA card.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import sightword as sw

Job = Callable[[str], float]
"""From a device to a figure that the two devices should agree on."""


def described(spec: str, data: sw.Dataset) -> Job:
    model = sw.fit_model(spec, (data.train.images[:500], data.train.labels[:500]), head="centroid")
    return lambda device: float(model.transform(data.train.images, device=device).mean())


def fitted(spec: str, head: str | None, data: sw.Dataset, device: str) -> float:
    model = sw.fit_model(spec, data, head=head, device=device)
    right = model.predict(data.test.images, device=device) == np.take(
        data.classes, data.test.labels
    )
    return 100 * float(right.mean())


def searched(data: sw.Dataset, device: str) -> float:
    some = data.train.images[:10_000], data.train.labels[:10_000]
    return 100 * sw.search_spec("layer1", some, budget=4, head="ridge", device=device).validation


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="fashion-mnist")
    given = parser.parse_args().data
    if not torch.cuda.is_available():
        parser.error("there is no CUDA card")
    data = sw.load_data(given)
    jobs: dict[str, tuple[Job, str]] = {
        "Features of `layer1`": (described("layer1", data), "mean"),
        "Features of `full`": (described("full", data), "mean"),
        "Fit and test `full`, logistic": (partial(fitted, "full", "logistic", data), "accuracy"),
        "Fit and test `layer1`, kernel": (partial(fitted, "layer1", "kernel", data), "accuracy"),
        "Search for 4 sentences, on 10,000": (partial(searched, data), "validation"),
    }
    for device in ("cpu", "cuda"):  # Loads the kernels of both.
        jobs["Features of `layer1`"][0](device)
    card, threads = torch.cuda.get_device_name(), torch.get_num_threads()
    print(f"{card}, beside {threads} threads; {len(data.train.labels):,} training images\n")
    print("| Job | CPU seconds | GPU seconds | Speed-up | Figure | CPU | GPU |")
    print("|---|--:|--:|--:|---|--:|--:|")
    for name, (job, figure) in jobs.items():
        seconds, figures = [], []
        for device in ("cpu", "cuda"):
            start = time.perf_counter()
            figures.append(f"{job(device):.5g}")
            seconds.append(time.perf_counter() - start)
        times = *(f"{each:.2f}" for each in seconds), f"{seconds[0] / seconds[1]:.1f}×"
        print(f"| {' | '.join((name, *times, figure, *figures))} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
