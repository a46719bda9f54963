"""Runs a Plan over images, on threads."""

from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..plan import Plan
from ..words import in_relative_light
from . import machine
from .finishing import bare, finished, is_bare
from .instructions import BLOCK
from .lanes import CELL, LANES
from .layout import Program, lay_out
from .maps import has_recipes
from .program import assemble

_SCRATCH_LIMIT = 2**30
"""The bytes of scratch memory that all threads together may use."""
_BARE_FLOATS = 4_000_000
_CHUNK_CELLS = 2_000_000
"""A thread takes images worth about this many cells of maps at a time: a few milliseconds."""


class Prepared(NamedTuple):
    program: Program
    plan: Plan
    first: Plan
    """What the program computes: the plan itself, or its bare one."""


def prepare(plan: Plan, channels: int, height: int, width: int) -> Prepared | None:
    """The program for images of one shape, or None if only the plain path can run the plan."""
    if not has_recipes(plan.steps):
        return None
    first = plan if is_bare(plan) else bare(plan, height, width)
    program = lay_out(assemble(first, channels, height, width))
    return Prepared(program, plan, first) if program.scratch_bytes <= _SCRATCH_LIMIT else None


def run(
    prepared: Prepared, images: NDArray[Any], features: NDArray[np.float32], threads: int
) -> None:
    """Fill C-contiguous ``features``. The images must have the shape given to ``prepare``."""
    program, plan, first = prepared
    if first is plan:
        _run_program(program, images, features, threads)
        return
    width = first.outputs[-1].columns.stop
    step = LANES * threads * max(1, _BARE_FLOATS // (width * LANES * threads))
    for start in range(0, len(images), step):
        some = images[start : start + step]
        values = np.empty((len(some), width), np.float32)
        _run_program(program, some, values, threads)
        features[start : start + step] = finished(plan, first, torch.from_numpy(values)).numpy()


def _run_program(
    program: Program, images: NDArray[Any], features: NDArray[np.float32], threads: int
) -> None:
    work = int((program.code["height"] * program.code["width"]).sum())
    chunk = LANES * max(1, min(2 * _CHUNK_CELLS // work, len(images) // (2 * threads)) // LANES)
    starts = range(0, len(images), chunk)
    threads = min(threads, len(starts), _SCRATCH_LIMIT // program.scratch_bytes)
    scratches: SimpleQueue[NDArray[np.uint8]] = SimpleQueue()
    for _ in range(threads):
        scratches.put(_scratch(program.scratch_bytes))

    def fill(start: int) -> None:
        scratch = scratches.get()
        try:
            _run_chunk(program, images[start : start + chunk], features[start:], scratch)
        finally:
            scratches.put(scratch)

    if threads <= 1:
        for start in starts:
            fill(start)
    else:
        # A pool that ends with the call leaves no threads behind for a fork to lose.
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, starts))


def _scratch(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + CELL, np.uint8)
    return memory[-memory.ctypes.data % CELL :][:size]


def _run_chunk(
    program: Program, images: NDArray[Any], features: NDArray[Any], scratch: NDArray[np.uint8]
) -> None:
    images = np.ascontiguousarray(images, np.uint8 if images.dtype == np.uint8 else np.float32)
    if program.relative:
        pixels = images / np.float32(255 if images.dtype == np.uint8 else 1)
        lit = in_relative_light(torch.from_numpy(pixels[:, : program.relative]))
        images = np.concatenate([pixels, lit.numpy()], axis=1)
    source = images.ctypes.data, images[0].nbytes, images.itemsize
    target = features.ctypes.data, features[0].nbytes
    memory = scratch.ctypes.data, program.constants.ctypes.data
    state = np.array([(*source, *target, 0, *memory, 0, 0, 0, 0)], BLOCK)
    machine.run(program.code, program.tables, program.constants, state, program.tiles, len(images))
