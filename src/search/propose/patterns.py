"""Where the terms of a candidate lie, and counting the ways to fill those places with words.

Sentences that differ only by a translation count once. The *anchor rule* picks the one that
stands for them: the term at 0,0 is a required term that has every other term within the
radius, and of those the first in reading order (top row first, then left to right).
"""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ...errors import SightwordError

REQUIRED, EITHER, VETO = range(3)
"""A term's role: joined by ``and``, one of the two sides of an ``or``, or after ``unless``."""
MAX_PATTERNS = 500_000

Place = tuple[int, int, int]
"""Role, dy, dx. They sort in the order of the anchor rule."""
Pattern = tuple[Place, ...]


@lru_cache(maxsize=32)
def patterns(roles: tuple[int, int, int], radius: int) -> list[Pattern]:
    """Every anchored layout with the given number of terms in each role, nearest first."""
    first = next(role for role, count in enumerate(roles) if count)
    others = [count - (role == first) for role, count in enumerate(roles)]
    cells = (2 * radius + 1) ** 2
    if math.prod(math.comb(cells + count - 1, count) for count in others) > MAX_PATTERNS:
        raise SightwordError(
            f"order {sum(roles)} at radius {radius} has more than {MAX_PATTERNS:,} layouts of "
            "terms, which is the limit; lower one of them"
        )
    side = range(-radius, radius + 1)
    anchor = first, 0, 0
    picks = [
        itertools.combinations_with_replacement(itertools.product([role], side, side), count)
        for role, count in enumerate(others)
    ]
    found = []
    for parts in itertools.product(*picks):
        places = sorted([anchor, *itertools.chain(*parts)])
        earlier = places[: places.index(anchor)]
        if not any(_reaches_all(place, places, radius) for place in earlier):
            found.append(tuple(places))
    return sorted(found, key=lambda places: (sum(y * y + x * x for _, y, x in places), places))


def _reaches_all(centre: Place, places: list[Place], radius: int) -> bool:
    return all(abs(y - centre[1]) <= radius >= abs(x - centre[2]) for _, y, x in places)


class Fillings:
    """Every way to give each place of each pattern one of ``words`` words, by index.

    With ``repeats``, one word may stand twice in one cell.
    """

    def __init__(self, layouts: Sequence[Pattern], words: int, repeats: bool) -> None:
        self.layouts, self._words, self._repeats = layouts, words, repeats
        sizes = (math.prod(ways for *_, ways in self._groups(layout)) for layout in layouts)
        self._ends = list(itertools.accumulate(sizes))
        self.size = self._ends[-1] if self._ends else 0

    def _groups(self, layout: Pattern) -> Iterator[tuple[Place, int, int]]:
        """Each distinct place, how many terms it holds, and the ways to choose their words."""
        taken: dict[tuple[int, int], int] = {}
        for place, count in Counter(layout).items():
            used = taken.get(place[1:], 0)
            pool = self._words + count - 1 if self._repeats else max(self._words - used, 0)
            taken[place[1:]] = used + count
            yield place, count, math.comb(pool, count)

    def __getitem__(self, index: int) -> list[tuple[Place, int]]:
        number = bisect.bisect_right(self._ends, index)
        start = self._ends[number - 1] if number else 0
        rest, span = index - start, self._ends[number] - start
        filled: list[tuple[Place, int]] = []
        for place, count, ways in self._groups(self.layouts[number]):
            span //= ways
            rank, rest = divmod(rest, span)
            if self._repeats:
                spread = _combination(self._words + count - 1, count, rank)
                chosen = [word - position for position, word in enumerate(spread)]
            else:
                used = {word for other, word in filled if other[1:] == place[1:]}
                free = [word for word in range(self._words) if word not in used]
                chosen = [free[position] for position in _combination(len(free), count, rank)]
            filled += [(place, word) for word in chosen]
        return filled


def _combination(pool: int, count: int, rank: int) -> list[int]:
    """The ``rank``-th way, in lexicographic order, to choose ``count`` of ``range(pool)``."""
    chosen: list[int] = []
    item = 0
    while len(chosen) < count:
        starting_here = math.comb(pool - item - 1, count - len(chosen) - 1)
        if rank < starting_here:
            chosen.append(item)
        else:
            rank -= starting_here
        item += 1
    return chosen
