"""The heads that a spec can name. Each field but ``kind`` is a setting of the ``head`` line."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from .frozen import Frozen


class HeadBase(Frozen):
    """Settings that every head takes."""

    mirror: bool = Field(default=False, description="also fit on left-right mirrored copies")
    shift: int = Field(default=0, ge=0, le=16, description="also fit on copies moved this far")


class Prototypes(HeadBase):
    """The article's head: k-means centres per class, compared by the Yat kernel."""

    kind: Literal["prototypes"] = "prototypes"
    per_class: int = Field(default=20, ge=1, le=2500, description="prototypes for each class")


class Centroid(HeadBase):
    """The nearest class mean."""

    kind: Literal["centroid"] = "centroid"


class Ridge(HeadBase):
    """Least squares on one-hot labels."""

    kind: Literal["ridge"] = "ridge"


HeadSpec = Annotated[Prototypes | Centroid | Ridge, Field(discriminator="kind")]

HEADS: dict[str, type[HeadSpec]] = {
    head.model_fields["kind"].default: head for head in get_args(get_args(HeadSpec)[0])
}
