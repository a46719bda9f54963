"""The built-in settings, with their ranges and defaults."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from . import limits

AndForm = Literal["min", "geomean", "product"]
Strength = Annotated[float, Field(gt=0, le=1000)]
Orientations = Annotated[int, Field(ge=2, le=36)]
Scale = Annotated[int, Field(ge=1, le=32)]
Exponent = Annotated[float, Field(ge=0.1, le=4)]
Contrast = Annotated[int, Field(ge=0, le=32)]
GridSide = Annotated[int, Field(ge=1, le=1024)]
Crop = Annotated[int, Field(ge=0, le=1024)]
PoolKind = Literal["mean", "max", "smooth", "count"]
Overlap = Annotated[float, Field(ge=0, le=4)]
Pyramid = Annotated[int, Field(ge=1, le=8)]
Cell = Annotated[int, Field(ge=1, le=1024)]
Light = Literal["absolute", "relative"]
Rounds = Annotated[int, Field(ge=1, le=limits.ROUNDS)]
Level = Annotated[float, Field(ge=0, le=1e6)]
Normalise = Literal["layer", "detector", "none"]

Values = Mapping[str, Any]

STYLE: Values = {
    "and": "min",
    "k": 1.0,
    "scale": 1,
    "orientations": 6,
    "gamma": 1.0,
    "contrast": 0,
    "light": "absolute",
}
"""Settings that shape a sentence's map, with their defaults."""
POOLING = ("crop", "grid", "pool", "overlap", "pyramid", "power")
"""Settings that turn a sentence's map into dimensions."""
RAMP = ("from", "to")
"""Put one sentence on the scale of 0 to 1. A kind's option of the same name comes first."""
LAYER = ("cell", "normalise", "rounds")
"""Settings that only a whole layer can have."""
INHERITED = ("cell", "orientations", "gamma", "contrast", "light")
"""Settings that a layer takes from the one before."""
NEWER = ("light", "rounds")
"""Settings that a kind's option of the same name comes before."""

TYPES: Values = {
    "and": AndForm,
    "k": Strength,
    "scale": Scale,
    "orientations": Orientations,
    "gamma": Exponent,
    "contrast": Contrast,
    "light": Light,
    "crop": Crop,
    "grid": GridSide,
    "pool": PoolKind,
    "overlap": Overlap,
    "pyramid": Pyramid,
    "power": Exponent,
    "cell": Cell,
    "normalise": Normalise,
    "rounds": Rounds,
}


def default_grid(layer: int) -> tuple[int, int]:
    """The article's grids: 7×7 for the first layer and 4×4 above it."""
    return (4, 4) if layer else (7, 7)


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
