"""The base of every part of a Graph."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Immutable, hashable, and strict about unknown fields."""

    # defer_build keeps `sightword check` from building validators that it never uses.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
