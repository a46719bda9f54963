"""The structures in memory through which Python and the kernels talk. Each field is an int64."""

import ctypes
import dataclasses
from enum import IntEnum, auto
from typing import NamedTuple

from ..program.layout import Extent, Place

READS = 4
"""The most that an instruction has."""
WEIGHT_BITS = 22
"""Bytes are resampled as Pillow does it: by whole weights, with so many bits after the point."""


class Kind(IntEnum):
    """Which kernel runs. Those from FINISH on wait for the last tile."""

    COMPUTE = auto()
    LOAD = auto()
    COARSEN = auto()
    PEAKS = auto()
    PICTURE_MEAN = auto()
    MAP_MEAN = auto()
    ADVANCE = auto()
    REPEAT = auto()
    POOL_SUM = auto()
    POOL_GREATEST = auto()
    STORE = auto()
    RESAMPLE_ROWS = auto()
    RESAMPLE_COLUMNS = auto()
    FINISH = auto()
    WRITE = auto()
    NORMALISE = auto()
    # No instruction has these: one follows a map that is read beyond the picture, one each block.
    EXTEND = auto()
    SCORE = auto()


class Action(NamedTuple):
    """What an instruction does, as numbers."""

    kind: int
    argument: int = 0
    """An operation's code, a channel, a factor, a loop's start, a first column of the features or
    the maps, or the address of a Grid, of spans or of the channels' weights."""
    length: int = 0
    """Of a vector, or else the rounds of a loop, the channels, or the last square's rows."""
    constants: int = 0
    """Where its own start among the Program's floats."""
    across: int = 0
    down: int = 0
    """The bytes to a neighbour. For COARSEN, ``across`` is the last square's columns."""


PLACE = tuple(field.name for field in dataclasses.fields(Place))
STEP = (
    *Action._fields,
    *Extent._fields,
    *PLACE,
    "replicated",
    *(f"{name}_{read}" for read in range(READS) for name in ("source", "stride")),
)
"""One instruction. A ``source`` is the offset of the cell that is read for the tile's first."""


class Grid(NamedTuple):
    """Regions. Apart from the first three, these are the addresses of arrays."""

    rows: int
    columns: int
    taps: int
    """The cells in the longest column, or 0 if columns are not to be pooled many at a time."""
    row_spans: int
    column_spans: int
    """Each a run of SPAN."""
    places: int
    """For each region, its index in the vector or −1, as int32."""
    tap_cells: int
    tap_weights: int
    """(taps, columns), int32 and float32. A shorter column repeats its last cell with weight 0."""


SPAN = "first", "stop", "weights"
"""``weights`` is the address at which cell 0's would lie."""

JOB = (
    *("steps", "step_count", "constants", "pitch", "tile_rows", "tile_columns"),
    *("scratch", "pictures", "pixels", "picture_bytes", "pixel_bytes"),
    *("features", "dimensions", "maps", "map_bytes"),
    *("classes", "weights", "bias", "scores"),
    # Where the interpreter is. ``last`` is the last lane in use: any after it repeat its picture.
    *("last", "tile_row", "tile_column", "round", "moved"),
)


class Job(ctypes.Structure):
    """One call: a Program, and the addresses of some pictures and of their results."""

    _fields_ = tuple((name, ctypes.c_int64) for name in JOB)
