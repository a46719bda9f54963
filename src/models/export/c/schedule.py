"""The order in which sentences are worked out, and where their maps lie in scratch memory."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from .areas import Needs

_EFFORT = 400_000
"""Instructions times the orders that are tried."""
_MOST_ORDERS = 3000


class Schedule(NamedTuple):
    groups: dict[int, list[int]]
    """For each sentence in turn, the instructions that no sentence before it needed."""
    offsets: dict[int, int]
    size: int


def schedule(needs: Needs, outputs: Sequence[Sequence[int]], sizes: Mapping[int, int]) -> Schedule:
    """``outputs`` are each sentence's last instructions, and ``sizes`` those of the held maps.

    Sentences that share maps should follow one another, so that few are alive at once. The order
    is found by hill climbing, which moves one run of sentences at a time.
    """
    sources = {index: {*needs.sources(index)} for index in range(len(needs.code))}
    wanted = [_needed(needs, sources, own) for own in outputs]
    for index, end in needs.loop_of.items():  # What a loop reads lives until its last round.
        sources[end] |= {s for s in sources[index] if s not in needs.loop_of or s in needs.states}

    def groups(order: Sequence[int]) -> dict[int, list[int]]:
        done, found = set[int](), {}
        for sentence in order:
            found[sentence] = sorted(wanted[sentence] - done)
            done |= wanted[sentence]
        return found

    def lives(order: Sequence[int]) -> dict[int, range]:
        code = [index for own in groups(order).values() for index in own]
        last = {source: time for time, index in enumerate(code) for source in sources[index]}
        # A sentence of a page that finds is read by the votes, after all the others.
        last |= {
            s: len(code) for own in outputs for i in own for s in sources[i] if needs.code[i].cell
        }
        return {i: range(time, last.get(i, time) + 1) for time, i in enumerate(code) if i in sizes}

    def cost(order: Sequence[int]) -> tuple[int, int]:
        changes = [0] * (len(needs.code) + 2)
        for index, life in lives(order).items():
            changes[life.start] += sizes[index]
            changes[life.stop] -= sizes[index]
        alive = [*accumulate(changes)]
        return max(alive), sum(each**2 for each in alive)

    random, order = Random(0), [*range(len(outputs))]
    least = cost(order)
    for _ in range(min(_EFFORT // (len(needs.code) + 1), _MOST_ORDERS, len(order) ** 3)):
        first, middle, stop = sorted(random.randint(0, len(order)) for _ in range(3))
        other = [*order[:first], *order[middle:stop], *order[first:middle], *order[stop:]]
        if (own := cost(other)) <= least:
            order, least = other, own
    offsets = _packed(lives(order), sizes)
    return Schedule(
        groups(order), offsets, max((offsets[i] + sizes[i] for i in offsets), default=0)
    )


def _needed(needs: Needs, sources: Mapping[int, set[int]], last: Sequence[int]) -> set[int]:
    """A loop is needed whole or not at all."""
    found, waiting = set[int](), [*last]
    while waiting:
        if (index := waiting.pop()) in found:
            continue
        found.add(index)
        waiting += sources[index]
        if index in needs.states:
            end = needs.loop_of[index]
            members = (i for i, own in needs.loop_of.items() if own == end)
            waiting += [i for i in members if i == end or needs.is_advance(i)]
    return found


def _packed(lives: Mapping[int, range], sizes: Mapping[int, int]) -> dict[int, int]:
    """Largest first, each at the lowest offset that is free for all of its life."""
    offsets: dict[int, int] = {}
    for index in sorted(lives, key=lambda index: -sizes[index]):
        life, start = lives[index], 0
        others = (i for i in offsets if lives[i].start < life.stop and life.start < lives[i].stop)
        for other in sorted(others, key=offsets.__getitem__):
            if offsets[other] >= start + sizes[index]:
                break
            start = max(start, offsets[other] + sizes[other])
        offsets[index] = start
    return offsets
