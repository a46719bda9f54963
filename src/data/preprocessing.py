"""What a model remembers about its training images, so that later ones are read alike."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt

from ..errors import DataError

Resize = Literal["stretch", "crop", "pad"]
Stated = Mapping[str, Any]
"""The fields of a Preprocessing that a spec states. Options come before them, and data after."""

MAX_PIXELS = 80_000_000  # In one image as it is stored.
MAX_CHANNELS = 64
MAX_SIDE = 4096  # Of the size that images are brought to.
USUAL_SIDE = 512  # Larger images shrink to this unless a size is given.


class Preprocessing(BaseModel):
    """How any image becomes a (channels, height, width) array in 0..1.

    An array's value v becomes ``(v - offset) / scale``; 8-bit and 16-bit picture files carry
    their own scale. ``row_shape`` folds a flat row into an image. ``faintest`` is the brightest
    pixel of the darkest training image, against which wrongly scaled input is noticed.
    ``measured`` channels are stains, bands or the like, and neither colour nor opacity.
    ``decode`` is the version of the rules by which picture files are decoded. With ``magnify``
    there is no one size: each picture is shrunk by that factor.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    height: int = Field(ge=1, le=MAX_SIDE)
    width: int = Field(ge=1, le=MAX_SIDE)
    channels: int = Field(default=1, ge=1, le=MAX_CHANNELS)
    measured: bool = False
    scale: float = Field(default=255.0, gt=0)
    offset: float = 0.0
    resize: Resize = "stretch"
    row_shape: tuple[PositiveInt, ...] | None = Field(default=None, min_length=2, max_length=3)
    faintest: float = Field(default=1.0, ge=0, le=1)
    decode: Literal[1, 2] = 2
    magnify: float | None = Field(default=None, gt=0, le=1, exclude_if=lambda value: not value)

    @classmethod
    def stored(cls, fields: Any) -> Self:
        """From the fields that a file or a pickle holds. The oldest have no ``decode``."""
        return cls.model_validate({"decode": 1, **dict(fields)})

    def for_picture(self, height: int, width: int) -> Self:
        """The rule, with the size that a picture of this one is brought to."""
        if not self.magnify:
            return self
        height, width = (max(1, int(side * self.magnify + 0.5)) for side in (height, width))
        return self.model_copy(update={"height": height, "width": width, "magnify": None})

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width

    def __str__(self) -> str:
        kind = "colour" if self.channels == 3 else "grey"
        size = f"magnify={self.magnify:g}" if self.magnify else f"{self.height}×{self.width}"
        return f"{size} {f'{self.channels}-channel' if self.measured else kind}"


StoredPreprocessing = Annotated[
    Preprocessing,
    BeforeValidator(lambda given: Preprocessing.stored(given) if type(given) is dict else given),
]


def with_channels(stated: Stated | None, channels: int | None) -> Stated:
    """What a spec states, under the option that says how many measured channels there are."""
    if channels is None:
        return stated or {}
    if not 2 <= channels <= MAX_CHANNELS:
        raise DataError(f"measured channels number from 2 to {MAX_CHANNELS}, not {channels}")
    return {**(stated or {}), "channels": channels, "measured": True}
