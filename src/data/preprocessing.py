"""What a model remembers about its training images, so that later ones are read alike."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

Resize = Literal["stretch", "crop", "pad"]
Stated = Mapping[str, Any]
"""The fields of a Preprocessing that a spec states. Options come before them, and data after."""

MAX_PIXELS = 80_000_000  # In one image as it is stored.
MAX_SIDE = 4096  # Of the size that images are brought to.
USUAL_SIDE = 512  # Larger images shrink to this unless a size is given.


class Preprocessing(BaseModel):
    """How any image becomes a (channels, height, width) array in 0..1.

    An array's value v becomes ``(v - offset) / scale``; 8-bit and 16-bit picture files carry
    their own scale. ``row_shape`` folds a flat row into an image. ``faintest`` is the brightest
    pixel of the darkest training image, against which wrongly scaled input is noticed.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    height: int = Field(ge=1, le=MAX_SIDE)
    width: int = Field(ge=1, le=MAX_SIDE)
    channels: Literal[1, 3] = 1
    scale: float = Field(default=255.0, gt=0)
    offset: float = 0.0
    resize: Resize = "stretch"
    row_shape: tuple[PositiveInt, ...] | None = Field(default=None, min_length=2, max_length=3)
    faintest: float = Field(default=1.0, ge=0, le=1)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width

    def __str__(self) -> str:
        return f"{self.height}×{self.width} {'colour' if self.channels == 3 else 'grey'}"
