"""A first spec for a set of images, with comments that say what to change."""

import os
from typing import Any

from ..compiler.formatting import format_spec
from ..data.dataset import Dataset
from ..data.load import Data, load_data
from ..data.prepare.arrays import settle
from ..data.preprocessing import Preprocessing
from ..models.comments import comment
from ..search.propose.textures import tints_of
from .design import Design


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
    opening = comment(
        f"A starter spec for {images} images.",
        "Each line is a sentence, and gives one number for each region of its layer's grid. Edit it"
        " and compare with `sightword score --split validation`, or let `sightword search` add"
        " sentences made of the words below.",
    )
    head = comment(
        "The head turns the numbers into a class. Others are prototypes, logistic and kernel."
    )
    layers = Design.of(images.shape[1:], tints_of(images)).starter_layers()
    return format_spec("\n\n".join([opening, *layers, f"{head}head ridge"]))
