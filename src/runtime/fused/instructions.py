"""What the interpreter runs. Most instructions make one map from up to four earlier ones."""

from enum import IntEnum, auto
from typing import Any

import numpy as np

READS = 4

Read = tuple[int, int, int]
"""The index of the instruction that makes a map, and the whole ``dx, dy`` at which it is read."""
NOTHING: Read = (-1, 0, 0)


class Op(IntEnum):
    MIN = auto()
    MAX = auto()
    PRODUCT = auto()
    QUOTIENT = auto()
    EXCESS = auto()
    RAMP = auto()
    TENT = auto()
    SUM = auto()
    POWER = auto()
    ROOT = auto()
    LUMA = auto()
    ENERGY = auto()
    MAGNITUDE = auto()
    POSITION = auto()
    BIN = auto()
    CORNER = auto()
    LINE = auto()
    SPOT = auto()
    FLICKER = auto()
    FILL = auto()
    EXCEEDS = auto()
    MIN_BETWEEN = auto()
    """Up to here, each is a function in ``formulas``."""
    LOAD = auto()
    COARSEN = auto()
    POOL = auto()
    """Adds a map to the features of one grid, which wait in scratch memory."""
    EMIT = auto()
    """Normalises a run of waiting features, and writes it to the result."""
    ADVANCE = auto()
    """Writes the first map that it reads over the second, which is a loop's."""
    REPEAT = auto()
    """Goes back to ``argument`` while ADVANCE changes anything, for up to ``count`` rounds."""
    KEEP = auto()
    """Does nothing. What it reads stays in memory until then."""


WRITTEN = (
    "op",
    "cell",
    "constants",  # Where its numbers start among the program's floats.
    "argument",  # LOAD's channel, the table of COARSEN or POOL, or whether EMIT normalises.
    "inset",  # The cells along each border of the image that nothing reads.
    "column",  # POOL and EMIT: the first feature,
    "count",  # how many there are,
    "run",  # and the first feature of the EMIT.
)
"""The fields that the program gives. The layout works out the rest."""

INSTRUCTION = np.dtype(
    [(name, np.int64) for name in WRITTEN]
    + [
        ("repeats", np.int64),  # Beyond the image, the map repeats its border rather than being 0.
        ("height", np.int64),  # Of the whole map, in cells.
        ("width", np.int64),
        ("beyond_y", np.int64),  # How far the map is read beyond the image,
        ("beyond_x", np.int64),
        ("margin_y", np.int64),  # and beyond a tile.
        ("margin_x", np.int64),
        ("tile_y", np.int64),  # The size of a tile, in cells.
        ("tile_x", np.int64),
        ("target", np.int64),  # The offset in scratch memory of the tile's first cell,
        ("stride", np.int64),  # and the bytes from row to row.
        ("sources", np.int64, (READS,)),  # The same for what it reads.
        ("strides", np.int64, (READS,)),
    ]
)

BLOCK = np.dtype(
    [
        ("images", np.int64),  # The address of the first image,
        ("image_bytes", np.int64),
        ("pixel_bytes", np.int64),
        ("features", np.int64),  # and of its features.
        ("feature_bytes", np.int64),
        ("last", np.int64),  # The last lane in use. Any after it repeat its image.
        ("pitch", np.int64),  # The bytes from a map's cell to the next: CELL or ALONE.
        ("scratch", np.int64),
        ("constants", np.int64),
        ("tile_row", np.int64),
        ("tile_column", np.int64),
        ("round", np.int64),  # The rounds that the present loop has done,
        ("moved", np.int64),  # and whether this one has changed anything.
    ]
)
"""Where the interpreter is: a block of images, and a tile of them."""

Record = Any
"""In annotations: one INSTRUCTION or BLOCK."""


Area = tuple[int, int, int, int]
"""Top, bottom, left and right, in cells from the tile's first cell."""
