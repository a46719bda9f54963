"""The flag that an export gives each picture."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from ...data.prepare.arrays import BLANK, TOO_BRIGHT, TOO_DARK
from ...runtime.extract import extract
from ..familiar import UNFAMILIAR, middle_of
from ..model import Model, familiar_of

FLAGS = "", BLANK, TOO_DARK, TOO_BRIGHT, UNFAMILIAR
"""An export gives the index."""


def flags_of_export(
    model: Model, images: NDArray[Any], flags: Sequence[str], unfamiliar: bool
) -> list[str]:
    """Of prepared images, which got ``flags`` when they were read."""
    if not (unfamiliar and (familiar := familiar_of(model))):
        return [*flags]
    values = extract(familiar.graph, middle_of(images) if model.graph.finds else images)
    pairs = zip(flags, familiar.compact.is_far(values), strict=True)
    return [flag or (UNFAMILIAR if is_far else "") for flag, is_far in pairs]
