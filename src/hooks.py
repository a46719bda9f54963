"""A few members of public classes need the layers above them. The package's root fills these in."""

from collections.abc import Callable
from typing import Any

extend: Callable[[Any, list[str], str | None], Any]
"""``Graph.extend``, which compiles text."""
draw: Callable[[Any], Any]
"""The drawing that a notebook shows."""
rank: Callable[..., Any]
"""``Vocabulary.rank``, which runs the search's judge."""
plot_front: Callable[[Any], Any]
"""``Front.figure``."""
