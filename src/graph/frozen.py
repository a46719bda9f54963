"""The base of every part of a Graph."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field


class Frozen(BaseModel):
    """Immutable, hashable, and strict about unknown fields."""

    # defer_build keeps `sightword check` from building validators that it never uses.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A changed copy. Unlike pydantic's own, it is validated and keeps no stale cache."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**{**fields, **(update or {})})

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle's cached values may be another release's, and it may lack newer fields."""
        stored = state["__dict__"]
        fields = {
            name: stored[name] if name in stored else info.get_default(call_default_factory=True)
            for name, info in type(self).model_fields.items()
        }
        super().__setstate__({**state, "__dict__": fields})


Changed = TypeVar("Changed", bound=BaseModel)


def changed(value: Changed, /, **fields: Any) -> Changed:
    return value.model_copy(update=fields)


def added(default: Any, **more: Any) -> Any:
    """A field that a stored format has grown by. At its default it is not stored, so that a file
    which does not use it is still one that the release before can open."""
    return Field(default=default, exclude_if=lambda value: value == default, **more)
