"""Work that Pillow and NumPy do without the interpreter, shared among the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(4, os.cpu_count() or 1)
"""Each may hold a whole picture, and more would only wait for the interpreter."""


def on_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Each thread takes one run of the items, since a task for each item is dear."""
    if (count := min(THREADS, len(items))) <= 1:
        return [*map(work, items)]
    runs = [items[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]
    with ThreadPoolExecutor(count) as pool:
        return [each for run in pool.map(lambda run: [*map(work, run)], runs) for each in run]
