"""What a Program is made of.

An instruction is known by its index. It makes a map, a vector of pooled values, or nothing. A map
has one float32 for each ``cell`` × ``cell`` pixels. Every instruction has ``reads``, and a ``cell``
that is 0 if it touches no map.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .operations import Operation


class Shape(NamedTuple):
    channels: int
    height: int
    width: int


class Span(NamedTuple):
    """A weighted sum of neighbouring cells along one side."""

    first: int
    weights: tuple[float, ...]

    @property
    def stop(self) -> int:
        return self.first + len(self.weights)


# From raw pixels to the model's picture. A picture that is all whole 255ths counts as 8-bit, and
# is rounded to 8 bits again after each of these steps.


class Scale(NamedTuple):
    """v → (v − black) / range, clipped to 0..1."""

    black: float
    range: float


class Resample(NamedTuple):
    """Each new row (axis 0) or column (axis 1) is one span of the old ones."""

    axis: int
    spans: tuple[Span, ...]


class Mix(NamedTuple):
    """Each new channel is a weighted sum of the old ones."""

    weights: tuple[tuple[float, ...], ...]


Preparation = Scale | Resample | Mix


# Instructions that make a map


class Read(NamedTuple):
    """What an earlier instruction made. A map can be read whole cells to the right and down."""

    source: int
    dx: int = 0
    dy: int = 0


Reads = tuple[Read, ...]


class Load(NamedTuple):
    """One channel of the picture in 0..1, or one of the ``ready`` maps that follow them."""

    channel: int
    cell: int = 1
    reads: Reads = ()


class Compute(NamedTuple):
    """An operation of the table, at every cell."""

    operation: Operation
    cell: int
    reads: Reads
    constants: tuple[float, ...] = ()
    spacing: tuple[int, int] = (0, 0)
    """The cells to the right and down that one step to a neighbour takes."""


class Coarsen(NamedTuple):
    """The mean of each square of ``factor`` cells, or of as much of it as is in the picture."""

    factor: int
    cell: int
    reads: Reads


class PictureMean(NamedTuple):
    """In every cell: Σ weight · the channel's mean over the whole picture."""

    weights: tuple[float, ...]
    cell: int = 1
    reads: Reads = ()


class MapMean(NamedTuple):
    """In every cell: the mean of a whole map."""

    cell: int
    reads: Reads


class Peaks(NamedTuple):
    """0, but on each peak, whose cells share 1. ``runtime/peaks.py`` defines a peak."""

    cell: int
    reads: Reads


# Loops


class Advance(NamedTuple):
    """Writes the first map, up to LOOP_CEILING, over the second, which is a loop's state."""

    cell: int
    reads: Reads


class Repeat(NamedTuple):
    """Goes back to ``start`` while an Advance changes anything, for ``rounds`` in all at most."""

    start: int
    rounds: int
    cell: int = 0
    reads: Reads = ()


# From maps to the outputs


@dataclass(frozen=True, eq=False)
class Regions:
    """A grid over a map. A cell's weight in a region is its row's times its column's."""

    rows: tuple[Span, ...]
    columns: tuple[Span, ...]
    kept: tuple[int, ...] | None
    """The regions that give a value, counted row by row; None for all."""
    greatest: bool
    """A region's value is the maximum of its cells, and not their weighted sum."""
    crop: int
    """The cells along each border that no region covers."""

    @property
    def count(self) -> int:
        return len(self.kept) if self.kept else len(self.rows) * len(self.columns)


class Pool(NamedTuple):
    """Makes a vector, with a value for each region."""

    regions: Regions
    cell: int
    reads: Reads


class Finish(NamedTuple):
    """An operation of the table, on vectors of ``length`` values."""

    operation: Operation
    length: int
    reads: Reads
    constants: tuple[float, ...] = ()
    cell: int = 0


class Write(NamedTuple):
    """Puts a vector among the features."""

    columns: range
    reads: Reads
    cell: int = 0


class Normalise(NamedTuple):
    """Divides some features by NORM_EPSILON plus their Euclidean length."""

    columns: range
    cell: int = 0
    reads: Reads = ()


class Store(NamedTuple):
    """Hands a map out as it is, as the Program's ``maps[output]``."""

    output: int
    cell: int
    reads: Reads


MakesMap = Load | Compute | Coarsen | PictureMean | MapMean | Peaks
Instruction = MakesMap | Advance | Repeat | Pool | Finish | Write | Normalise | Store


class Linear(NamedTuple):
    """scores = weights · features + bias, and probabilities = softmax(scores / temperature).

    It is worked out in double precision.
    """

    weights: NDArray[np.float64]
    """(classes, features)."""
    bias: NDArray[np.float64]
    temperature: float


@dataclass(frozen=True, eq=False)
class Program:
    """For pictures of one shape: ``preparation``, then ``instructions``, then ``head``."""

    raw: Shape
    preparation: tuple[Preparation, ...]
    shape: Shape
    """Of the picture once it is prepared."""
    ready: int
    """How many maps of one pixel a cell come in after its channels."""
    instructions: tuple[Instruction, ...]
    replicated: frozenset[int]
    """The maps that repeat their border beyond the picture. All others are 0 there."""
    dimensions: int
    maps: tuple[tuple[int, int], ...]
    """The rows and columns of each map that is handed out."""
    head: Linear | None = None
