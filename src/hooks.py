"""Two members of Graph need the layers above it. The package's root fills these in."""

from collections.abc import Callable
from typing import Any

extend: Callable[[Any, list[str], str | None], Any]
"""``Graph.extend``, which compiles text."""
draw: Callable[[Any], Any]
"""The drawing that a notebook shows."""
