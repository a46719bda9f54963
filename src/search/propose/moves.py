"""The detectors that a search may propose: drawn from the vocabulary, or bred from winners."""

import copy
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, Self, get_args

from pydantic import ValidationError

from ...errors import SightwordError
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.layers import Detector
from ...graph.nodes import Exceeds, Node, Ref, Shift, Use, Word, Wrapper
from ...graph.parts import parts_of
from ...graph.pooling import Grid, Pooling
from ...graph.rewrite import repooled
from ...graph.settings import AndForm, PoolKind
from ...graph.trees import Placed, all_of, shift, substitute, written
from ..settings import Settings
from .candidates import Candidate, Vocabulary, call_of
from .clauses import Clause, Clauses
from .depth import Depth, is_sound, shapes
from .forms import LEVELS
from .proposals import Proposals
from .vocabulary import leaves_of, vocabulary

_STRENGTHS = (0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 8.0)
_POWERS = (0.25, 0.5, 1.0)
_OVERLAPS = (0.0, 0.5, 1.0, 2.0)
_POOLS = "mean", "max", "smooth"
_LARGEST_GRID = 7
_SHAPES_AGAIN = 11, 33, 99
"""With so many sentences chosen, single shapes get another chance."""
_REFORMED = 0.1, 0.5
"""The share of changes that concern forms: for a parent that has none, and one that has some."""
_SAMPLED_ORDER = 3
"""Longer sentences are only bred: at random they are nearly always silent."""


class Proposer(Proposals):
    def __init__(
        self,
        base: Graph,
        settings: Settings,
        size: Grid,
        cell: int,
        given: Vocabulary | None = None,
    ) -> None:
        """With a vocabulary ``given``, only its sentences are proposed, and none is reworded."""
        self._settings, self._moves = settings, settings.moves
        self._order = settings.order if given is None else 0
        self._leaves = leaves_of(base, settings.words)
        options: dict[str, Any] = settings.model_dump(
            include={"radius", "and_form", "unless", "k", "or_"}
        )
        every = partial(vocabulary, base, words=settings.words, **options, repeats=False)
        orders = range(1, min(self._order, _SAMPLED_ORDER) + 1)
        parts = [every(order=order, kinds=False) for order in orders]
        parts.append(every(order=0, kinds=settings.kinds) if given is None else given)
        self._vocabularies = sorted((part for part in parts if len(part)), key=len)
        if not self._vocabularies:
            raise SightwordError("order 0 without kinds leaves no sentences to search")
        self._fixed = given is not None
        self._cells = size[0] // cell, size[1] // cell
        if not min(self._cells):
            raise SightwordError(f"cell={cell} is larger than the {size[0]}×{size[1]} images")
        crop = int(min(self._cells) >= 6)
        side = min(4, min(self._cells) - 2 * crop)
        self._plain = Pooling(crop=crop, grid=(side, side))
        # The library's shapes are made for strokes of a known contrast.
        unfit = "shapes" if "light" in settings.ignore else None
        self._forms = () if self._fixed else tuple(f for f in settings.forms if f != unfit)
        self._depth = Depth(self._forms, self._leaves, size, cell)
        self._present: Sequence[Detector] = ()
        self._known: list[Node] = []

    @property
    def plain(self) -> Pooling:
        """That of a sentence before any change."""
        return self._plain

    def beside(self, present: Sequence[Detector]) -> Self:
        """Those that are present may lend their parts."""
        own, nodes = copy.copy(self), [detector.node for detector in present]
        own._present, own._known = present, [*parts_of(nodes if "parts" in self._forms else ())]
        return own

    def first_words(self) -> list[Detector]:
        return [Detector(node=leaf, pooling=self._plain) for leaf in self._leaves]

    def shapes(self, random: Random, stuck: bool) -> list[Detector]:
        """Shapes and things in relation. Most are slow to measure, so they are offered seldom."""
        if not self._forms or "pooling" not in self._moves:
            return []
        last = self._present[-1] if self._present else None
        wide = stuck or last is None or (last.pooling.grid == (1, 1) and not last.node.is_simple)
        placed = [Detector(node=shape, pooling=self._plain) for shape in self._depth.shapes]
        if not (wide or len(self._present) in _SHAPES_AGAIN):
            return [each for each in placed if each.node in shapes(0)]
        pairs = (
            self._depth.pairs(random, 8 * self._settings.candidates)
            if wide and self._order > 1
            else []
        )
        counts = self._depth.counts() if stuck or last is None else []
        return [*placed, *self._depth.singles(), *pairs, *counts]

    def unplaced(self, detector: Detector) -> Detector:
        return repooled(detector, regions=None) if detector.pooling.regions else detector

    def fresh(self, random: Random, count: int, most: int) -> list[Detector]:
        """About ``count`` detectors of at most ``most`` dimensions once regions are chosen.

        The orders share them equally, and one that is small enough is taken whole.
        """
        found: list[Candidate] = []
        for index, part in enumerate(self._vocabularies):
            share = (count - len(found)) // (len(self._vocabularies) - index)
            found += part.sample(min(share, len(part)), seed=random.getrandbits(32))
        detectors = (
            Detector(node=c.node, call=call_of(c), pooling=self._first_pooling(random, most))
            for c in found
        )
        return [detector for detector in detectors if self.fits(detector, most)]

    def word_pairs(self, random: Random, count: int) -> list[Detector]:
        """Every two words in one cell, anywhere in the image; ``count`` of them if there are more.

        Where neither word tells alone, breeding has no slope to climb and sampling no chance.
        """
        if self._order < 2 or "pooling" not in self._moves:
            return []
        pairs = list(itertools.combinations(self._leaves, 2))
        anywhere = Pooling(grid=(1, 1), pool="max", power=0.5)
        return [
            Detector(node=all_of(pair, self._settings.and_form), pooling=anywhere)
            for pair in random.sample(pairs, min(count, len(pairs)))
        ]

    def random_like(self, random: Random, detector: Detector) -> Detector:
        """This sentence's form, pooling and regions, with words and offsets drawn at random."""
        if self._fixed:
            (given,) = self._vocabularies
            drawn = given[random.randrange(len(given))]
            return Detector(node=drawn.node, call=call_of(drawn), pooling=detector.pooling)
        radius = self._settings.radius

        def other(node: Node) -> Node:
            if isinstance(node, Shift):
                return shift(node.source, *(random.randint(-radius, radius) for _ in "xy"))
            if isinstance(node, Use) and self._depth.shapes:
                return random.choice(self._depth.shapes)
            return random.choice(self._leaves) if isinstance(node, Word | Ref | Use) else node

        return Detector(node=substitute(detector.node, other), pooling=detector.pooling)

    def fits(self, detector: Detector, most: int) -> bool:
        is_new = all(detector.node != other.node for other in self._present)
        has_room = "regions" in self._moves or detector.pooling.dimensions <= most
        return is_new and has_room and is_sound(detector.node)

    def _first_pooling(self, random: Random, most: int) -> Pooling:
        if "pooling" not in self._moves:
            return self._plain
        largest = min(_LARGEST_GRID if "regions" in self._moves else int(most**0.5), *self._cells)
        side = min(largest, random.choice((1, 2, 4, 4, 5, 5, 7)))
        pool: PoolKind = random.choice(("mean", "smooth", "max"))
        return Pooling(grid=(side, side), pool=pool, power=0.5)

    def mutant(self, random: Random, parent: Detector) -> Detector:
        """The parent with one small change, or now and then more. It may come out unchanged."""
        node, pooling = parent.node, self.unplaced(parent).pooling
        while True:
            if "pooling" in self._moves and random.random() < 0.3:
                pooling = self._repooled(random, pooling)
            elif self._forms and random.random() < _REFORMED[not node.is_simple]:
                node, pooling = self._reformed(random, node, pooling)
            else:
                node = self._reworded(random, node)
            if random.random() < 0.7:
                call = parent.call if node == parent.node else None
                return Detector(node=node, call=call, pooling=pooling)

    def _reformed(self, random: Random, node: Node, pooling: Pooling) -> tuple[Node, Pooling]:
        counts = "count" in self._forms and "pooling" in self._moves and pooling.grid == (1, 1)
        if counts and random.random() < 0.05:
            marks = (
                node
                if isinstance(node, Exceeds)
                else Exceeds(source=node, level=random.choice(LEVELS))
            )
            return marks, changed(pooling, pool="count")
        # Shapes are slow to measure, so one joins only a sentence that has a shape already.
        shapes = (
            self._depth.shapes
            if any(isinstance(p, Use) and p.wordlike for p in written(node))
            and pooling.grid == (1, 1)
            else []
        )
        try:
            new = self._depth.reformed(random, node, [*self._known, *shapes])
        except ValidationError:  # It would unfold to more than a sentence may have.
            return node, pooling
        return new if new.length <= max(self._order, node.length) or self._known else node, pooling

    def plainer(self, detector: Detector) -> list[Detector]:
        """The detector without each of its terms in turn, and with one region for the image."""
        node, pooling, found = detector.node, self.unplaced(detector).pooling, []
        clauses = Clauses.of(node, self._settings.and_form, self._settings.k)
        if clauses and not self._fixed:
            shorter = (_without(clauses, term) for term in clauses.terms)
            found += [Detector(node=c.node(), pooling=pooling) for c in shorter if c.required]
        for form in () if self._fixed else dict.fromkeys(written(node)):
            if isinstance(form, Wrapper) and not isinstance(form, Use):
                bare = substitute(node, partial(_unwrapped, form))
                if bare != node:
                    found.append(Detector(node=bare, pooling=pooling))
        one = Pooling(grid=(1, 1), pool=pooling.pool, power=pooling.power)
        if "pooling" in self._moves and pooling != one:
            found.append(Detector(node=node, call=detector.call, pooling=one))
        return found

    def _repooled(self, random: Random, pooling: Pooling) -> Pooling:
        rows, columns = (random.randint(1, _LARGEST_GRID) for _ in range(2))
        options: dict[str, Any] = {
            "grid": random.choice(
                [(rows, pooling.grid[1]), (pooling.grid[0], columns), (rows, rows)]
            ),
            "pool": random.choice(_POOLS),
            "power": random.choice(_POWERS),
            "overlap": random.choice(_OVERLAPS),
            "crop": random.choice((0, 1)),
        }
        (key,) = random.choices(list(options), (4, 2, 2, 2, 1))
        new = changed(pooling, pyramid=1, **{key: options[key]})
        room = (side + 2 * new.crop <= n for side, n in zip(new.grid, self._cells, strict=True))
        return new if all(room) else pooling

    def _reworded(self, random: Random, node: Node) -> Node:
        settings = self._settings
        parent = Clauses.of(node, settings.and_form, settings.k)
        if parent is None or not self._order:
            return node
        terms = list(parent.terms)
        old, radius = random.choice(terms), settings.radius
        new = Placed(random.choice(self._leaves), *(random.randint(-radius, radius) for _ in "xy"))
        changes: list[Callable[[], Clauses]] = [
            lambda: _mapped(parent, lambda t: (t._replace(leaf=new.leaf) if t is old else t,)),
            lambda: _without(parent, old),
        ]
        if len(terms) < settings.order:
            changes.append(lambda: parent._replace(required=(*parent.required, (new,))))
            if settings.or_:
                changes.append(lambda: _mapped(parent, lambda t: (t, new) if t is old else (t,)))
            if settings.unless and (settings.or_ or not parent.veto):
                changes += [lambda: parent._replace(veto=(*parent.veto, new))] * 2
        else:
            changes.append(lambda: _mapped(parent, lambda t: (new if t is old else t,)))
        if "reach" in self._moves:
            dx, dy = random.choice([*itertools.product((-1, 0, 1), repeat=2)])
            nudged = old._replace(dx=old.dx + dx, dy=old.dy + dy)
            reach = max(abs(offset) for term in terms for offset in term[1:]) or 1
            ratio = random.randint(1, radius or 1) / reach
            changes += [lambda: _mapped(parent, lambda t: (nudged if t is old else t,))] * 2
            changes.append(lambda: _mapped(parent, lambda t: (_stretched(t, ratio),)))
        if "and" in self._moves and len(parent.required) > 1:
            changes.append(lambda: parent._replace(form=random.choice(get_args(AndForm))))
        if "and" in self._moves and parent.veto:
            changes.append(lambda: parent._replace(k=random.choice(_STRENGTHS)))
        child = random.choice(changes)()
        after = list(child.terms)
        within = all(max(abs(t.dx), abs(t.dy)) <= radius for t in after)
        return child.node() if child.required and within and len(set(after)) == len(after) else node


def _unwrapped(form: Wrapper, part: Node) -> Node:
    return form.source if part == form else part


def _stretched(term: Placed, ratio: float) -> Placed:
    return Placed(term.leaf, round(term.dx * ratio), round(term.dy * ratio))


def _without(clauses: Clauses, term: Placed) -> Clauses:
    return _mapped(clauses, lambda t: () if t is term else (t,))


def _mapped(clauses: Clauses, change: Callable[[Placed], Clause]) -> Clauses:
    """Each term replaced by none, one or two alternatives."""
    *required, veto = (
        tuple(new for term in clause for new in change(term))
        for clause in (*clauses.required, clauses.veto)
    )
    return clauses._replace(required=tuple(filter(None, required)), veto=veto)
