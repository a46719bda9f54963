"""The mistakes and warnings of one spec."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ...graph import limits
from ...graph.diagnostics import Consequence, Fatal, Mistake, Span


class Notes:
    def __init__(self, last_line: float = math.inf) -> None:
        """Mistakes below ``last_line`` are passed over."""
        self.last_line = last_line
        self.abandoned = 0
        """Lines, counting those that only fail because of a mistake elsewhere."""
        self.mistakes: list[Mistake] = []
        self.warnings: list[Mistake] = []

    @contextmanager
    def noting(self, lines: int = 1) -> Iterator[None]:
        """A mistake inside is noted, and the work goes on after it."""
        try:
            yield
        except Consequence:
            self.abandoned += lines
        except Fatal:
            raise
        except Mistake as mistake:
            self.abandoned += lines
            self.add(mistake)

    def add(self, mistake: Mistake) -> None:
        if mistake.span.line > self.last_line:
            return
        if len(self.mistakes) == limits.MISTAKES:
            raise Fatal(Span(), f"stopped after {limits.MISTAKES} mistakes")
        self.mistakes.append(mistake)

    def add_each(self, mistakes: Iterable[Mistake]) -> None:
        """Past the limit no more are asked for, since each one's hint takes time."""
        for mistake in mistakes:
            self.add(mistake)
