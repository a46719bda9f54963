"""The mistakes and warnings of one spec."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...graph import limits
from ...graph.diagnostics import Consequence, Fatal, Mistake, Span


class Notes:
    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []
        self.warnings: list[Mistake] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        """A mistake inside is noted, and the work goes on after it."""
        try:
            yield
        except Consequence:
            pass
        except Fatal:
            raise
        except Mistake as mistake:
            self.add(mistake)

    def add(self, *mistakes: Mistake) -> None:
        self.mistakes += mistakes
        if len(self.mistakes) > limits.MISTAKES:
            del self.mistakes[limits.MISTAKES :]
            raise Fatal(Span(), f"stopped after {limits.MISTAKES} mistakes")
