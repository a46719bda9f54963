"""What decides the result of a search. A run folder resumes only under equal settings."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationError, field_validator

from ..data.changes import Ignorable, Variation, ignorable_named
from ..errors import SightwordError
from ..graph.frozen import Frozen, added
from ..graph.settings import AndForm, Cell, Normalise, Strength
from ..models.pages import USUAL_VOTES, most_votes
from ..wording import comma_list
from .propose.forms import Form, forms_named

Move = Literal["add", "drop", "swap", "regions", "reach", "and", "pooling", "base"]
MOVES: tuple[Move, ...] = get_args(Move)


class Settings(Frozen):
    """The options of ``sightword search``."""

    budget: int = Field(default=12, ge=0, le=500)
    dimensions: int | None = Field(default=None, ge=1, le=50_000)
    order: int = Field(default=3, ge=0, le=8)
    radius: int = Field(default=2, ge=0, le=8)
    words: tuple[str, ...] = ()
    and_form: AndForm = "min"
    unless: bool = True
    k: Strength = 2.0
    or_: bool = True
    kinds: bool = True
    moves: tuple[Move, ...] = MOVES
    forms: tuple[Form, ...] = ()
    ignore: tuple[Ignorable, ...] = ()
    cell: Cell | None = None
    normalise: Normalise = "none"
    candidates: int = Field(default=600, ge=8, le=1_000_000)
    passes: int = Field(default=1, ge=0, le=100)
    price: float | None = Field(default=None, ge=0, le=100)
    votes: int | Literal["all"] = USUAL_VOTES
    grid: int | None = Field(default=None, ge=1, le=16)
    crop: int = added(0)
    contrast: int = added(0)
    scales: tuple[int, ...] | None = added(None)
    variation: Variation | None = added(None)
    """``build`` sets these four from its design. They hold for the whole of a page."""
    false_alarms: float | None = added(None)
    """Of a page that is learnt from good pictures alone."""
    metric: str = "accuracy"
    class_weight: Literal["balanced"] | dict[str, float] | None = None
    folds: int | None = Field(default=None, ge=2, le=50)
    seed: int = Field(default=0, ge=0, lt=2**32)
    seeds: int = Field(default=1, ge=1, le=100)

    @field_validator("words", "moves", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return comma_list(value) if isinstance(value, str) else value

    @field_validator("forms", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        return forms_named(value or ())

    @field_validator("ignore", mode="before")
    @classmethod
    def _ignored(cls, value: Any) -> Any:
        return ignorable_named(value or ())

    @field_validator("class_weight", mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        return {str(k): w for k, w in value.items()} if isinstance(value, Mapping) else value

    @field_validator("moves")
    @classmethod
    def _ordered(cls, moves: tuple[Move, ...]) -> tuple[Move, ...]:
        return tuple(move for move in MOVES if move in moves)

    @classmethod
    def checked(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
        name = problem["loc"][0]
        if problem["type"] == "value_error":
            raise problem["ctx"]["error"]
        wanted = problem["msg"].replace("Input should", "it should")
        raise SightwordError(f"`{name}` cannot be {problem['input']!r}: {wanted}")

    @field_validator("votes", mode="before")
    @classmethod
    def _counted(cls, value: Any) -> Any:
        return most_votes(value) or "all"

    @property
    def term_price(self) -> float:
        """The share of the loss that a term must remove. Longer specs have cheaper terms."""
        return min(0.005, 0.04 / max(self.budget, 1)) if self.price is None else self.price / 100

    @property
    def most_dimensions(self) -> int:
        """The article's 16 for each sentence, unless a limit is given."""
        return self.dimensions or 16 * self.budget
