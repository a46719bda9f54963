"""What a Graph computes, as a flat list of steps. Free of torch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..errors import DataError
from ..graph.graph import Graph
from ..graph.limits import CHANNELS
from ..graph.nodes import Word
from ..graph.pooling import Pooling

Operation = Literal[
    "word", "border", "coarsen", "shift", "slack", "ray", "average", "along", "exceeds", "not",
    "min", "geomean", "product", "or", "unless", "loop", "given", "ready", "ramp", "points",
]  # fmt: skip

LUMA = (0.299, 0.587, 0.114)
"""How much red, green and blue count in grey."""
MAGNITUDE_FLOOR = 1e-6
"""The article adds this to every gradient's length."""
CONTRAST_FLOOR = 0.1
"""Added to the local gradient energy, so that flat ground does not become noise."""
INK_LEVEL = 0.125
"""The brightness from which a pixel is wholly ink."""
BAND_WIDTH = 0.25
FLAT_ENERGY = 1e-24
"""A gradient whose squared length is less has no direction."""
NORM_EPSILON = 1e-6
"""Added to a vector's length before dividing by it."""
TINY = 1e-12
"""A root of anything up to this is 0, which keeps its gradient finite."""
SILENCE = 2e-5
"""A threshold or a count takes up to this for 0: flat ground has an edge strength of 1e-6."""
ROUNDING = 5e-6
"""``a > x`` needs a lead of this times max(1, x). Pixels come in steps, so ``a`` often equals ``x``
but for rounding, which then must not decide. It is a third of a 16-bit step."""
COUNT_ROUNDING = 9e-5
"""A count that is within this share of a whole number is that number."""
LOOP_CEILING = 1e6
"""The most that a loop's map can grow to."""
DARKEST_MEAN = 1e-3
"""``light=relative`` brings a picture's mean to a half, as if it were at least this."""


class Step(NamedTuple):
    """Makes one map. Its slot is its index in its list, and ``inputs`` are earlier slots."""

    operation: Operation
    cell: int
    inputs: tuple[int, ...] = ()
    values: tuple[float, ...] = ()
    """The number that the form has, ``dx, dy`` of ``shift``, or the factor of ``coarsen``. For
    ``loop``, which of its maps; for ``given``, which of the loop's maps and then its inputs;
    for ``ready``, which of the maps that come with the images."""
    word: Word | None = None
    """Measured on the one input, or without one on the image."""
    loop: "Loop | None" = None


class Loop(NamedTuple):
    """One round, as steps of its own. ``results`` are the slots of the next round's maps."""

    steps: tuple[Step, ...]
    results: tuple[int, ...]
    rounds: int


class Output(NamedTuple):
    """A detector that the head sees: its maps, and the features that pooling them fills."""

    slots: tuple[int, ...]
    """Several are turned copies: each is pooled, and the greatest kept or else the ``least``."""
    pooling: Pooling
    columns: range
    least: bool = False


@dataclass
class Plan:
    steps: list[Step]
    maps: dict[str, list[int]] = field(default_factory=dict)
    """The slots of each layer's detectors."""
    outputs: list[Output] = field(default_factory=list)
    norms: list[range] = field(default_factory=list)
    """Runs of features that are each divided by their own length."""
    values: list[int] = field(default_factory=list)
    points: list[int] = field(default_factory=list)
    """Under ``head finds``: the map of each sentence after its ramp, and of each class's points."""
    ready: int = 0
    """How many maps follow the images' channels. Only a Program takes any."""


def needed(steps: Sequence[Step], wanted: Collection[int]) -> list[int]:
    """The slots that the wanted ones depend on, themselves included, in order."""
    live = set(wanted)
    for slot in range(max(wanted, default=-1), -1, -1):
        if slot in live:
            live.update(steps[slot].inputs)
    return sorted(live)


def grey_weights(channels: int) -> tuple[float, ...]:
    """Grey is the luma of three channels, and the mean of any other number."""
    return LUMA if channels == 3 else (1 / channels,) * channels


def check_channels(graph: Graph, channels: int, width: int) -> None:
    """A grey picture stands for each of the channels, so it suits any spec."""
    if not 1 <= channels <= CHANNELS or channels > 4 >= width:
        raise DataError(
            f"images must be (N, C, H, W), with 1 to {CHANNELS} channels before their rows and"
            f" columns; these would have {channels} channels and {width} columns"
        )
    if channels > 1:
        graph.check_channels(channels)
