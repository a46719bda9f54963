"""A first spec for a set of images, with comments that say what to change."""

import math
import os
import textwrap
from typing import Any

from ..compiler.formatting import format_spec
from ..data.dataset import Dataset
from ..data.load import Data, load_data
from ..data.prepare.arrays import settle
from ..data.preprocessing import Preprocessing

COLOURS = ("redder", "greener", "yellower", "bluer")
SMALL_SIDE = 40  # Up to here an image is mostly one centred object, so fine regions pay.


def starter_spec(data: Data | Any) -> str:
    """The text of a commented spec that suits the size and colour of some images.

    ``data`` is a Dataset, anything that ``load_data`` reads, or an array of images.

    >>> print(starter_spec("digits").splitlines()[0])
    # A starter spec for 8×8 grey images.
    """
    if isinstance(data, str | os.PathLike | tuple):
        data = load_data(data)
    return starter_for(data.preprocessing if isinstance(data, Dataset) else settle(data))


def starter_for(images: Preprocessing) -> str:
    side = math.sqrt(images.height * images.width)
    small, colours = side <= SMALL_SIDE, COLOURS * (images.channels == 3)
    cell = _cell(images)
    coarse = max(1, min(32, round(side / 64)))

    def grid(regions: float, cell: int = 1) -> str:
        """About regions² regions that are nearly square and hold a whole cell each."""
        rows, columns = (
            max(1, min(round(regions * length / side), length // cell, round(regions**2)))
            for length in (images.height, images.width)
        )
        return f"grid={rows}" if rows == columns else f"grid={rows}x{columns}"

    fine = grid(max(4, min(7, side / 4))) if small else f"{grid(4)} pyramid=3"
    blocks = [
        f"# A starter spec for {images} images.\n"
        "# Each line is a sentence, and gives one number for each region of its layer's grid.\n"
        "# Edit it and compare with `sightword score --split validation`, or let\n"
        "# `sightword search` add sentences made of the words below.",
        _layer(
            "Outlines: where edges lie and how they lean. `edge 0` is upright, `edge 90` is flat."
            " A finer grid suits images that are lined up, and a coarser one images that are not."
            + (" `scale` is in pixels: finer detail is blurred away." if coarse > 1 else ""),
            f"edges {fine} pool=smooth power=0.5" + (f" scale={coarse}" if coarse > 1 else ""),
            ["edge all", "corner"],
        ),
        _layer(
            f"Tones: the mean brightness{' and hue' if colours else ''} of each region.",
            f"tones {grid(4 if small else 2)} normalise=none power=0.5",
            ["pixel", *colours],
        ),
    ]
    if side >= 16:
        marks = ["brightspot", "darkspot", "brightline all", "darkline all"]
        wider = [] if small else [f"{mark} scale=3" for mark in marks]
        blocks.append(
            _layer(
                "Marks: the strongest of each anywhere in the image, which finds a speck or a"
                " scratch wherever it falls."
                + (" `scale=3` sees marks about three pixels wide." if wider else ""),
                "marks grid=1 pool=max normalise=none",
                [*marks, *wider, "texture", *colours],
            )
        )
    blocks += [
        _layer(
            f"Shapes: two words at once, read in cells of {cell}×{cell} pixels. `a and b at 1,0`"
            " wants b one cell to the right of a; `a unless b` wants a without b.",
            f"shapes cell={cell} {grid(4 if small else 2, cell)} power=0.5"
            + ("" if small else " pool=max pyramid=2 normalise=none"),
            ["junction 0 90", "continuation 0", "continuation 90"],
        ),
        "# The head turns the numbers into a class. Others are prototypes, logistic and kernel.\n"
        "head ridge",
    ]
    return format_spec("\n\n".join(blocks))


def _cell(images: Preprocessing) -> int:
    """One pixel in tiny images, and otherwise a power of two that leaves 8 to 64 cells across."""
    short = min(images.height, images.width)
    return 1 if short < 16 else int(max(2, 2 ** math.ceil(math.log2(short / 64))))


def _layer(comment: str, heading: str, sentences: list[str]) -> str:
    wrapped = textwrap.wrap(comment, 92, initial_indent="# ", subsequent_indent="# ")
    return "\n".join([*wrapped, f"layer {heading}", *sentences])
