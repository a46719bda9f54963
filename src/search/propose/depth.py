"""Proposals that go beyond words side by side: forms, shapes, and things in relation."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from random import Random

from ...compiler.extension import read_bodies, sentences_above
from ...compiler.libraries import offered
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import Votes
from ...graph.layers import Detector
from ...graph.nodes import (
    And,
    Exceeds,
    Node,
    Not,
    Of,
    Operator,
    Ref,
    Shift,
    Slack,
    Somewhere,
    Turned,
    Unless,
    Use,
    Word,
    Wrapper,
)
from ...graph.pooling import Grid, Pooling
from ...graph.spelling import BUILTIN
from ...graph.trees import all_of, pooled_turns, shift, some_of, substitute, with_slack, written
from ...graph.words import WORDS
from .forms import LEVELS, Form, variants

ANYWHERE = Pooling(grid=(1, 1), pool="max", power=0.5)
_ZOOMS = {1: 20, 2: 96, 4: 192}
"""The pixels across an image from which the library's shapes are tried at each size."""
_NEARNESS = 1 / 24, 1 / 12, 1 / 6, 1 / 4, 3 / 8
"""As shares of the image's side."""
_LONGEST = 24
"""Terms and forms in a sentence."""


@cache
def shapes(zoom: int) -> list[Node]:
    """The library's shapes at one zoom; or with 0, closed-in ground, which has no size."""
    lines = [
        f"{name} zoom {zoom}" for name in offered("shapes") if name not in ("inside", "reached")
    ]
    return [
        s.detector.node
        for s in sentences_above(
            Graph(layers=(), head=Votes()),
            read_bodies(lines if zoom else ["inside ink", "inside pixel"]),
        )
    ]


class Depth:
    def __init__(
        self, forms: Sequence[Form], leaves: Sequence[Node], size: Grid, cell: int
    ) -> None:
        self._forms, self._leaves, self._side = forms, leaves, min(size) // cell
        self._words = [leaf for leaf in leaves if isinstance(leaf, Word) and leaf.style]
        self._of_maps = [word for word in self._words if not WORDS[word.name].tells_channels_apart]
        self._reaches = sorted({max(1, round(self._side * share)) for share in _NEARNESS})
        zooms = [zoom for zoom, least in _ZOOMS.items() if min(size) >= least]
        self.shapes = [s for zoom in (0, *zooms) for s in shapes(zoom)] if "shapes" in forms else []

    def _things(self) -> list[Node]:
        """What is found at any angle: shapes, names, words that have none, and turned lines."""
        found: list[Node] = [
            *self.shapes,
            *(leaf for leaf in self._leaves if leaf not in self._words),
        ]
        for word in self._words:
            if word.name in ("brightspot", "darkspot") or WORDS[word.name].tells_channels_apart:
                found.append(word)
            elif word.name.endswith("line") and not word.value and "turn" in self._forms:
                found.append(Turned(source=word, how="any"))
        return found

    def singles(self) -> list[Detector]:
        """Each thing, anywhere in the image."""
        return [Detector(node=thing, pooling=ANYWHERE) for thing in self._things()]

    def counts(self) -> list[Detector]:
        """How many there are of each thing, and of bright and of dark marks."""
        bright = Exceeds(source=Word(name="pixel"), level=0.5)
        marks: list[Node] = [
            bright,
            Not(source=bright),
            *(Exceeds(source=each, level=LEVELS[1]) for each in self._things()),
        ]
        counted = changed(ANYWHERE, pool="count")
        return [Detector(node=mark, pooling=counted) for mark in marks if "count" in self._forms]

    def pairs(self, random: Random, most: int) -> list[Detector]:
        """Every two things near each other, and two of a kind some way apart, anywhere.

        Where neither tells alone, breeding has no slope to climb.
        """
        if "slack" not in self._forms:
            return []
        things = self._things()
        near = [*itertools.product(itertools.combinations(things, 2), self._reaches)]
        found = [_near(*pair, reach) for pair, reach in random.sample(near, min(most, len(near)))]
        if "turn" in self._forms:
            found += [
                _apart(thing, thing, reach) for thing in things for reach in self._reaches[2:]
            ]
        return [
            Detector(node=node, pooling=ANYWHERE) for node in sorted(found, key=lambda n: n.key)
        ]

    def reformed(self, random: Random, node: Node, known: Sequence[Node]) -> Node:
        """One change of form. ``known`` are the shapes and parts that have proved useful."""
        parts: list[Node] = []
        substitute(node, lambda part: parts.append(part) or part)  # type: ignore[func-returns-value]
        old, reach = random.choice(parts), random.choice(self._reaches)
        other = random.choice(known if known and random.random() < 0.6 else self._leaves)
        changes: list[Callable[[], Node]] = []
        for form in self._forms:
            options = variants(form, old, random.sample(self._of_maps, min(1, len(self._of_maps))))
            if options:
                changes.append(partial(random.choice, options))
        if isinstance(old, Wrapper | Shift) and not isinstance(old, Use):
            changes = [lambda: old.source, *[lambda: self._retuned(random, old)] * 3, *changes[:2]]
        if "some" in self._forms and isinstance(old, And):
            changes += [lambda: some_of(len(old.terms), [*old.terms, other])] * 3
        if known:
            changes.append(lambda: other)
        if "slack" in self._forms:
            changes += [
                lambda: _near(old, other, reach),
                lambda: Unless(term=old, veto=with_slack(other, reach)),
            ]
        if {"slack", "turn"} <= {*self._forms}:
            changes.append(lambda: _apart(old, other, reach))
            if isinstance(old, Turned):
                angle = math.radians(random.randrange(0, 360, 30))
                further = shift(
                    with_slack(other, 1),
                    round(reach * math.cos(angle)),
                    round(reach * math.sin(angle)),
                )
                changes += [lambda: changed(old, source=all_of([old.source, further], "min"))] * 3
        if not changes:
            return node
        new = random.choice(changes)()
        return substitute(node, lambda part: new if part == old else part)

    def _retuned(self, random: Random, node: Node) -> Node:
        step = random.choice((-2, -1, -1, 1, 1, 2))
        match node:
            case Slack():
                return with_slack(node.source, min(max(node.cells + step, 0), self._side))
            case Exceeds():
                return changed(node, level=float(f"{node.level * 1.25**step:.2g}"))
            case Shift():
                return shift(node, *random.choice([(step, 0), (0, step)]))
            case Of() if self._of_maps:
                return changed(node, word=random.choice(self._of_maps))
        return node


def is_sound(node: Node) -> bool:
    """Whether a bred sentence is short, pools its turns last, and has no form that says nothing."""
    parts = [*written(node)] if not node.is_simple else []
    return len(parts) <= _LONGEST and not any(
        (pooled_turns(part) and part is not node)
        or (isinstance(part, Not | Exceeds | Turned) and part.source.op == part.op)
        or (isinstance(part, Turned) and _has_no_side(part.source))
        or (isinstance(part, Of) and not isinstance(part.source, Word | Ref | Operator))
        or (isinstance(part, And) and len({*part.terms}) < len(part.terms))
        for part in parts
    )


def _has_no_side(node: Node) -> bool:
    """Whether turning or mirroring it would change nothing."""
    return not any(
        isinstance(part, Shift | Somewhere | Ref)
        or (isinstance(part, Word | Of) and "orientations" in part.style)
        or (isinstance(part, Use) and not part.call.kind.startswith(BUILTIN))
        for part in written(node)
    )


def _near(one: Node, other: Node, reach: int) -> Node:
    return all_of([one, with_slack(other, reach)], "min")


def _apart(one: Node, other: Node, reach: int) -> Node:
    return Turned(source=all_of([one, shift(with_slack(other, 1), reach, 0)], "min"), how="any")
