"""Runs a Plan over images, on threads."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from queue import SimpleQueue
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..plan import Plan
from ..words import in_relative_light
from . import machine
from .finishing import bare, finished, is_bare
from .instructions import BLOCK
from .lanes import ALONE, CELL, LANES
from .layout import Program, lay_out
from .maps import has_recipes
from .program import assemble

_SCRATCH_LIMIT = 2**30
"""The bytes of scratch memory that all threads together may use."""
_BARE_FLOATS = 4_000_000
_CHUNK_CELLS = 2_000_000
"""A thread takes images worth about this many cells of maps at a time: a few milliseconds."""
_FEW = 8
"""Up to so many images for a thread are quicker one by one than in a block."""


class Prepared:
    """A plan's programs for images of one shape."""

    def __init__(self, plan: Plan, channels: int, height: int, width: int) -> None:
        self.plan = plan
        self.first = plan if is_bare(plan) else bare(plan, height, width)
        """What the programs compute: the plan itself, or its bare one."""
        self._assembly = assemble(self.first, channels, height, width)
        self.for_blocks = lay_out(self._assembly, CELL)

    @cached_property
    def for_one(self) -> Program:
        return lay_out(self._assembly, ALONE)

    def run(self, images: NDArray[Any], features: NDArray[np.float32], threads: int) -> None:
        """Fill C-contiguous ``features``."""
        plan, first = self.plan, self.first
        if first is plan:
            _run_program(self, images, features, threads)
            return
        width = first.outputs[-1].columns.stop
        step = LANES * threads * max(1, _BARE_FLOATS // (width * LANES * threads))
        for start in range(0, len(images), step):
            some = images[start : start + step]
            values = np.empty((len(some), width), np.float32)
            _run_program(self, some, values, threads)
            features[start : start + step] = finished(plan, first, torch.from_numpy(values)).numpy()


def prepare(plan: Plan, channels: int, height: int, width: int) -> Prepared | None:
    """None if only the plain path can run the plan."""
    prepared = Prepared(plan, channels, height, width) if has_recipes(plan.steps) else None
    return prepared if prepared and prepared.for_blocks.scratch_bytes <= _SCRATCH_LIMIT else None


def _run_program(
    prepared: Prepared, images: NDArray[Any], features: NDArray[np.float32], threads: int
) -> None:
    program, work = prepared.for_blocks, prepared.for_blocks.work
    chunk = LANES * max(1, min(2 * _CHUNK_CELLS // work, len(images) // (2 * threads)) // LANES)
    if len(images) <= _FEW * (threads if _FEW * work > _CHUNK_CELLS else 1):
        program, chunk = prepared.for_one, max(1, 2 * _CHUNK_CELLS // work)
    starts = range(0, len(images), chunk)
    threads = min(threads, len(starts), _SCRATCH_LIMIT // program.scratch_bytes)
    if threads <= 1:
        scratch = _scratch(program.scratch_bytes)
        for start in starts:
            _run_chunk(program, images[start : start + chunk], features[start:], scratch)
        return
    scratches: SimpleQueue[NDArray[np.uint8]] = SimpleQueue()
    for _ in range(threads):
        scratches.put(_scratch(program.scratch_bytes))

    def fill(start: int) -> None:
        scratch = scratches.get()
        try:
            _run_chunk(program, images[start : start + chunk], features[start:], scratch)
        finally:
            scratches.put(scratch)

    # A pool that ends with the call leaves no threads behind for a fork to lose.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, starts))


def _scratch(size: int) -> NDArray[np.uint8]:
    memory = np.zeros(size + CELL, np.uint8)  # Idle lanes would be slow on subnormal leavings.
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
    state = np.array([(*source, *target, 0, program.pitch, *memory, 0, 0, 0, 0)], BLOCK)
    machine.run(program.code, program.tables, program.constants, state, program.tiles, len(images))
