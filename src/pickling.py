"""Pickles that name no module but this one, so that any other can move.

A Graph, a Model, a SearchResult or an estimator is pickled as a call of ``restore``, with its
public name, a version, and a record of plain values and arrays. This module and ``restore`` must
keep their names.
"""

import pkgutil
from collections.abc import Callable
from typing import Any

from .errors import ModelError

VERSION = 3
"""The pickles of the first two releases have no number."""


def recorded(value: object, *record: Any) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """For ``__reduce__``. The class's ``_from_record`` is given the record back."""
    kind = type(value)
    is_ours = kind.__module__.startswith(f"{__package__}.")
    return restore, (kind.__name__ if is_ours else kind, VERSION, *record)


def restore(kind: str | type, version: int, *record: Any) -> Any:
    """``kind`` is a public name, or a user's own subclass."""
    if version > VERSION:
        raise ModelError(
            f"this {getattr(kind, '__name__', kind)} is a version {version} pickle, and this"
            f" Sightword reads version {VERSION}; upgrade Sightword"
        )
    found: Any = pkgutil.resolve_name(f"{__package__}:{kind}") if isinstance(kind, str) else kind
    return found._from_record(*record)
