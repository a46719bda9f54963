"""The time and the memory that a search or a build may take."""

import math
from dataclasses import dataclass, field, replace
from time import monotonic

from .. import memory
from ..errors import SightwordError


@dataclass(frozen=True)
class Limits:
    minutes: float | None = None
    gigabytes: float | None = None
    started: float = field(default_factory=lambda: monotonic())

    def __post_init__(self) -> None:
        for name, limit in (("minutes", self.minutes), ("memory", self.gigabytes)):
            if limit is not None and not limit > 0:
                raise SightwordError(f"`{name}` must be above 0, not {limit}")

    def passed(self, share: float = 1.0) -> bool:
        """Whether that share of the time has gone."""
        return monotonic() - self.started > 60 * share * (self.minutes or math.inf)

    def check_time(self, seconds: float = 0.0) -> None:
        """Raise OutOfTime unless work of so many seconds more would end within the limit."""
        if monotonic() + seconds - self.started > 60 * (self.minutes or math.inf):
            raise OutOfTime

    def part(self, share: float) -> "Limits":
        """The limits of work that must end when that share of the time has gone."""
        return replace(self, minutes=self.minutes and share * self.minutes)

    def check_room(self, images: int, dimensions: int, copies: int) -> None:
        """Refuse work that would hold so many copies of a feature matrix, if they cannot fit."""
        needed = (memory.used() + 4 * copies * images * dimensions) / 1e9
        limit = min(self.gigabytes or math.inf, memory.limit() / 1e9)
        if needed > limit:
            raise SightwordError(
                f"{images:,} images of {dimensions:,} dimensions need about {needed:.1f} GB, and"
                f" the memory limit is {limit:.1f} GB; use fewer training images or dimensions"
            )

    def check_memory(self) -> None:
        if self.gigabytes and (used := memory.used() / 1e9) > self.gigabytes:
            raise SightwordError(
                f"the search passed its memory limit of {self.gigabytes:g} GB (it has {used:.1f}); "
                "the same command with a higher limit resumes it"
            )


class OutOfTime(Exception):
    """Abandons the work in hand. What was finished before it is kept."""
