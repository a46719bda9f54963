"""The changes of a picture under which a model is tested."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.changes import Change, white_of
from ...data.dataset import Split
from ...data.prepare.arrays import blocks
from ...data.prepare.pixels import join

AS_THEY_ARE = "as they are"


def disturbances(height: int, width: int) -> dict[str, dict[str, Change]]:
    """By how much of a change they are, and then by name, for pictures of this size."""
    side = math.sqrt(height * width)
    slight, strong = max(0.4, 0.005 * side), max(0.7, 0.01 * side)

    def moved(share: float) -> Change:
        return Change(dx=max(1, round(share * width)), dy=max(1, round(share * height)))

    return {
        "unnoticed": {
            "black raised by 1/255": Change(black=1 / 255),
            "all pixels raised by 4/255": Change(offset=4 / 255),
            "noise of σ 2/255": Change(noise=2 / 255),
            "JPEG of quality 90": Change(jpeg=90),
            "enlarged and shrunk again": Change(resample=1.5),
        },
        "mild": {
            "noise of σ 5/255": Change(noise=5 / 255),
            "JPEG of quality 75": Change(jpeg=75),
            "15% darker": Change(exposure=0.85),
            "a tone curve of 1.15": Change(gamma=1.15),
            f"blurred by {slight:.2g} pixels": Change(blur=slight),
            "turned by 5°": Change(turn=5),
            "shifted by 2%": Change(dx=0.02 * width),
        },
        "strong": {
            "30% darker": Change(exposure=0.7),
            f"blurred by {strong:.2g} pixels": Change(blur=strong),
            "turned by 10°": Change(turn=10),
            "shifted by 5%": moved(0.05),
            "mirrored": Change(mirror=True),
            "turned a quarter": Change(quarters=1),
        },
    }


def disturbed(part: Split, change: Change) -> Split:
    images: NDArray[Any] = np.asarray(part.images)
    white = white_of(images)
    changed = join([change.of(block, start, white) for start, block in blocks(images)])
    return Split(changed, part.labels, part.paths, part.groups)
