"""Graphs of version 1, which held their definitions as text, and Graphs pickled whole."""

from typing import Any

from ..graph.settings import adapter
from .definitions import read_definition


def from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of version 2."""
    fields = fields | {"version": 2} if fields.get("version") == 1 else dict(fields)
    if "definitions" in fields:
        texts = adapter(tuple[str, ...]).validate_python(fields.pop("definitions"))
        fields["kinds"] = tuple(map(read_definition, texts))
    return fields


def pickled_fields(attributes: dict[str, Any]) -> dict[str, Any]:
    """Beside ``kinds``, ``definitions`` is only a cached value."""
    return attributes if "kinds" in attributes else from_version_1(attributes)
