"""What a spec says about the images that it is for, so that a page needs no other file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .frozen import Frozen, added
from .limits import CHANNELS

Resize = Literal["stretch", "crop", "pad"]
Side = Annotated[int, Field(ge=1, le=4096)]
Channels = Annotated[int, Field(ge=2, le=CHANNELS)]
Magnify = Annotated[float, Field(ge=0.01, le=1)]
Decode = Annotated[int, Field(ge=1, le=2)]


class ImageRules(Frozen):
    """Each field is a setting. One that is not given is taken from the data."""

    size: tuple[Side, Side] | None = None
    resize: Resize | None = None
    white: float | None = None
    black: float = 0.0
    """The values of white and black in an array. A picture file carries its own."""
    channels: Channels | None = added(None)
    """How many measured channels, such as stains or bands, take the place of grey or colour."""
    decode: Decode | None = added(None)
    """The version of the rules by which picture files are decoded."""
    magnify: Magnify | None = added(None)
    """A page that finds takes pictures of any size, and shrinks each by this factor."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.black if self.white is None else self.white <= self.black:
            raise ValueError("`white` must be given, and be above `black`")
        return self
