"""The heads that a spec can name. Their fields are the settings of the ``head`` line."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, model_validator
from pydantic.fields import FieldInfo

from ..errors import SightwordError
from ..wording import listing
from . import limits
from .frozen import Frozen, added, changed
from .settings import GridSide, Normalise
from .spelling import Label

CLEAR = "clear"
"""The answer of a page that finds nothing in a picture."""
_STURDY = "also fit on copies with other light, noise, focus and tilt"


class HeadBase(Frozen):
    """Settings that every head takes."""

    mirror: bool = Field(default=False, description="also fit on left-right mirrored copies")
    shift: int = Field(default=0, ge=0, le=16, description="also fit on copies moved this far")
    sturdy: bool = added(False, description=_STURDY)


class Penalised(HeadBase):
    """A head whose regularisation is chosen on held-out training images unless it is given."""

    penalty: float = Field(
        default=0.0, ge=0, le=1e6, description="regularisation; 0 chooses it on held-out images"
    )


class Prototypes(HeadBase):
    """The article's head: k-means centres per class, compared by the Yat kernel."""

    kind: Literal["prototypes"] = "prototypes"
    per_class: int = Field(default=20, ge=1, le=2500, description="prototypes for each class")


class Centroid(HeadBase):
    """The nearest class mean."""

    kind: Literal["centroid"] = "centroid"


class Discriminant(Penalised):
    """Prototypes, compared in the space that best tells them apart."""

    kind: Literal["discriminant"] = "discriminant"
    per_class: int = Field(default=20, ge=1, le=500, description="prototypes for each class")


class Ridge(Penalised):
    """Least squares on one-hot labels."""

    kind: Literal["ridge"] = "ridge"


class Logistic(Penalised):
    """Multinomial logistic regression."""

    kind: Literal["logistic"] = "logistic"


class Kernel(Penalised):
    """Least squares on the similarities to training images."""

    kind: Literal["kernel"] = "kernel"
    similarity: Literal["rbf", "yat"] = Field(default="rbf", description="the kernel")
    width: float = Field(
        default=0.0,
        ge=0,
        le=1e3,
        description="the kernel's width, as a share of the mean squared distance between images;"
        " 0 chooses it on held-out images",
    )
    standardise: bool = Field(default=False, description="give every dimension the same spread")
    centres: int = Field(
        default=4000, ge=2, le=100_000, description="the most training images to keep as centres"
    )
    solver: Literal["nystrom", "exact"] = Field(
        default="nystrom",
        description="nystrom fits every image; exact fits the centres alone, and affords many more",
    )


class ClassVotes(Frozen):
    """A class's points: ``start``, and for each named sentence its votes times its value."""

    name: Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\r\n]+$")]
    votes: tuple[tuple[Label, Annotated[int, Field(ge=-limits.VOTES, le=limits.VOTES)]], ...] = ()
    start: int = Field(default=0, ge=-limits.START, le=limits.START)


class Votes(HeadBase):
    """Whole-number weights that stand in the spec. With no ``classes``, none is fitted yet."""

    kind: Literal["votes"] = "votes"
    sturdy: bool = added(True, description=_STURDY)
    temperature: float = Field(
        default=1.0, gt=0, le=1e3, description="the lead in points that multiplies the odds by e"
    )
    classes: tuple[ClassVotes, ...] = ()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(self.classes) == 1 or len({c.name for c in self.classes}) < len(self.classes):
            raise ValueError("votes need two or more classes, each named once")
        if any(len(dict(each.votes)) < len(each.votes) for each in self.classes):
            raise ValueError("a class votes on a sentence once")
        return self


class Finding(HeadBase):
    """Votes that are added up at every cell. A cell where no class has points above 0 is clear."""

    kind: Literal["finds"] = "finds"
    sturdy: bool = Field(default=True, description="also fit on copies with other light and focus")
    temperature: float = Field(
        default=1.0, gt=0, le=1e3, description="the points that multiply a find's odds by e"
    )
    grid: tuple[GridSide, GridSide] = Field(
        default=(10, 10), description="the grid that `not in` counts on"
    )
    each: float = Field(
        default=0.0,
        ge=0,
        le=1e9,
        description="the points that add up to one thing; 0 counts each find as one",
    )
    hidden: int = Field(
        default=0, ge=0, le=64, description="units of a small network in place of the votes"
    )
    ignored: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = ()
    """The (row, column) of each region of that grid in which nothing is found."""
    classes: Annotated[tuple[ClassVotes, ...], Field(max_length=255)] = ()

    @model_validator(mode="after")
    def _possible(self) -> Self:
        names = [CLEAR, *(each.name for each in self.classes)]
        if len(set(names)) < len(names):
            raise ValueError(f"each class is named once, and none `{CLEAR}`, which means no find")
        if any(len(dict(each.votes)) < len(each.votes) for each in self.classes):
            raise ValueError("a class votes on a sentence once")
        if self.hidden and self.classes:
            raise ValueError("with `hidden`, a network takes the place of the votes")
        rows, columns = self.grid
        if self.mirror or self.shift or any(r >= rows or c >= columns for r, c in self.ignored):
            raise ValueError("head `finds` has no `mirror` or `shift`, nor regions beyond its grid")
        return self


Voting = Votes | Finding
"""The heads of pages."""
VOTING = "votes", "finds"

HeadSpec = Annotated[
    Prototypes | Centroid | Discriminant | Ridge | Logistic | Kernel | Votes | Finding,
    Field(discriminator="kind"),
]

EVERY_HEAD: dict[str, type[HeadSpec]] = {
    head.model_fields["kind"].default: head for head in get_args(get_args(HeadSpec)[0])
}
CLUSTERED = "prototypes", "discriminant"
"""The heads that use k-means, whose answers depend on its seed."""
HEADS = {kind: head for kind, head in EVERY_HEAD.items() if head is not Finding}
"""Those that name whole pictures, and can take one another's place."""


def head_named(kind: str) -> HeadSpec:
    if kind not in HEADS:
        raise SightwordError(f"there is no head `{kind}`; use {listing(list(HEADS))}")
    return HEADS[kind]()


def settings_of(head: type[HeadSpec]) -> dict[str, FieldInfo]:
    others = {"kind", "classes", "ignored", *(("mirror", "shift") if head is Finding else ())}
    return {key: info for key, info in head.model_fields.items() if key not in others}


def default_normalise(head: str) -> Normalise:
    """A shared norm would make each sentence's votes depend on all the others."""
    return "none" if head in VOTING else "layer"


def unvoted(head: HeadSpec) -> HeadSpec:
    return changed(head, classes=(), temperature=1.0) if isinstance(head, Voting) else head
