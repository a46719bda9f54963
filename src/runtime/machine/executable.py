"""Runs a Program over pictures, on threads."""

from __future__ import annotations  # An inner function's would be evaluated at every call.

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..program.layout import ALONE, IN_BLOCKS, LANES, VECTOR, lay_out
from ..program.records import Linear, Program
from .encoding import Encoded, address_of
from .native import interpreter
from .preparing import Preparer
from .structs import Job

_SCRATCH_LIMIT = 2**30
"""Fewer threads are used if their scratch memory would come to more bytes."""
_BLOCK_SCRATCH = 2**24
"""If a block needs more bytes, pictures go one by one, which stays nearer the cache."""
_CHUNK_CELLS = 4_000_000
"""A thread takes pictures worth about this many cells at a time: a few milliseconds."""
_FEW = 8
"""Up to so many pictures for a thread are quicker one by one than in a block."""


class Results(NamedTuple):
    """Each has a row for each picture."""

    features: NDArray[np.float32]
    cells: NDArray[np.float32]
    """The Program's ``maps`` end to end, each row by row."""
    probabilities: NDArray[np.float64] | None


class Executable:
    """A Program that is ready to run. Any number of threads may share it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._prepare = Preparer(program.preparation)
        self._cells = sum(rows * columns for rows, columns in program.maps)
        self._taken = (program.raw.channels + program.ready, *program.raw[1:])

    def run(self, pictures: NDArray[Any], threads: int = 1) -> Results:
        """Of (N, C, H, W) pictures. Unless it prepares them, they are uint8 or floats in 0..1."""
        program, count = self.program, len(pictures)
        if pictures.shape[1:] != self._taken:
            raise DataError(
                f"this Program takes pictures of {self._taken}, not {pictures.shape[1:]}"
            )
        features = np.empty((count, program.dimensions), np.float32)
        cells = np.empty((count, self._cells), np.float32)
        if program.instructions and count:
            self._fill(pictures, features, cells, threads)
        head = program.head
        odds = head and probabilities(head, scores(head, features, threads))
        return Results(features, cells, odds)

    @cached_property
    def in_blocks(self) -> Encoded:
        return Encoded(self.program, lay_out(self.program, IN_BLOCKS))

    @cached_property
    def alone(self) -> Encoded:
        return Encoded(self.program, lay_out(self.program, ALONE))

    def _arrangement(self, count: int, threads: int) -> tuple[Encoded, int]:
        """The quicker layout, and the pictures in a chunk. Both layouts give the same bits."""
        if count > _FEW:
            code = self.in_blocks
            few = count <= _FEW * threads and 2 * _FEW * code.work > _CHUNK_CELLS
            if not few and code.scratch_bytes <= _BLOCK_SCRATCH:
                chunk = min(_CHUNK_CELLS // code.work, count // (2 * threads))
                return code, LANES * max(1, chunk // LANES)
        return self.alone, max(1, _CHUNK_CELLS // self.alone.work)

    def _fill(
        self, pictures: NDArray[Any], features: NDArray[Any], cells: NDArray[Any], threads: int
    ) -> None:
        code, chunk = self._arrangement(len(pictures), threads)
        interpret = interpreter()

        def fill(start: int, scratch: NDArray[np.uint8]) -> None:
            some = pictures[start : start + chunk]
            if self.program.preparation:
                some = self._prepare(some)
            some = np.ascontiguousarray(some, np.uint8 if some.dtype == np.uint8 else np.float32)
            job = Job(code.steps, code.step_count, code.constants, code.pitch, *code.tiles)
            job.scratch = -(-address_of(scratch) // VECTOR) * VECTOR
            job.pictures, job.pixels = len(some), address_of(some)
            job.picture_bytes, job.pixel_bytes = some.nbytes // len(some), some.itemsize
            job.dimensions, job.map_bytes = features.shape[1], 4 * self._cells
            job.features = address_of(features) + 4 * start * job.dimensions
            if self._cells:
                job.maps = address_of(cells) + start * job.map_bytes
            interpret(job)

        threads = min(threads, _SCRATCH_LIMIT // code.scratch_bytes)
        _share_out(fill, range(0, len(pictures), chunk), threads, code.scratch_bytes + VECTOR)


def scores(head: Linear, features: NDArray[np.float32], threads: int = 1) -> NDArray[np.float64]:
    """(N, classes). A row's sums run in one order, whatever other rows come with it."""
    weights = np.ascontiguousarray(head.weights, np.float64)
    bias = np.ascontiguousarray(head.bias, np.float64)
    if features.shape[1:] != weights.shape[1:] or bias.shape != weights.shape[:1]:
        raise DataError(f"a head of shape {weights.shape} cannot score {features.shape} features")
    found, interpret = np.empty((len(features), len(bias))), interpreter()
    chunk = LANES * max(1, _CHUNK_CELLS // (weights.size + 1) // LANES)

    def fill(start: int, _: object = None) -> None:
        some = np.ascontiguousarray(features[start : start + chunk], np.float32)
        job = Job(pitch=IN_BLOCKS, pictures=len(some), dimensions=some.shape[1], classes=len(bias))
        job.features, job.scores = address_of(some), address_of(found) + 8 * start * len(bias)
        job.weights, job.bias = address_of(weights), address_of(bias)
        interpret(job)

    if len(features) <= chunk:
        fill(0)
    else:
        _share_out(fill, range(0, len(features), chunk), threads, 0)
    return found


def probabilities(head: Linear, found: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp((found - found.max(axis=1, keepdims=True)) / head.temperature)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _share_out(
    fill: Callable[[int, NDArray[np.uint8]], None], starts: range, threads: int, scratch_bytes: int
) -> None:
    """Call ``fill`` for each start, with scratch memory that no other call is using."""
    threads = min(threads, len(starts))
    if threads <= 1:
        scratch = _scratch(scratch_bytes)
        for start in starts:
            fill(start, scratch)
        return
    scratches: SimpleQueue[NDArray[np.uint8]] = SimpleQueue()
    for _ in range(threads):
        scratches.put(_scratch(scratch_bytes))

    def fill_one(start: int) -> None:
        scratch = scratches.get()
        try:
            fill(start, scratch)
        finally:
            scratches.put(scratch)

    # A pool that ends with the call leaves no threads behind for a fork to lose.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill_one, starts))


def _scratch(size: int) -> NDArray[np.uint8]:
    """Zeroed, since idle lanes would be slow on whatever subnormal numbers the memory held."""
    return np.zeros(size, np.uint8)
