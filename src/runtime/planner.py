"""A Graph to a Plan, in which each distinct map is made once."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import assert_never

from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import Finding
from ..graph.layers import Layer
from ..graph.nodes import (
    And,
    Average,
    Call,
    Exceeds,
    Itself,
    Long,
    Node,
    Not,
    Of,
    Or,
    Rank,
    Ref,
    Shift,
    Slack,
    Somewhere,
    Turned,
    Unless,
    Use,
    Word,
)
from ..graph.poses import AS_WRITTEN, Pose
from ..graph.trees import own_cell, pooled_turns, reads_itself
from ..graph.turns import Turner, posed
from .plan import ROUNDING, SILENCE, Loop, Operation, Output, Plan, Step, needed

Member = tuple[int, Pose]
"""One map of a loop: which of its sentences, in which pose."""
Dense = Sequence[Sequence[float]]
"""A layer of a network: for each unit, its bias and then its weights."""


def plan_of(graph: Graph, ready: Sequence[Call] = (), network: Sequence[Dense] = ()) -> Plan:
    """``ready`` are shapes whose maps are at hand. A ``network`` gives the points of every cell."""
    planner = Planner(graph, ready)
    if network:
        planner.add_network(network, graph.voting_cell)
    return planner.plan


class _Steps:
    """A list of steps under construction: the whole plan's, or one round's."""

    def __init__(self, graph: "Planner") -> None:
        self.steps: list[Step] = []
        self._graph = graph
        self._slots: dict[Step, int] = {}
        self._made: dict[tuple[Hashable, int], int] = {}
        self._rooted: set[int] = set()
        """The slots whose values come from a geometric mean."""

    def add(self, node: Node, cell: int) -> int:
        """The slot of a node's map in cells of the given size."""
        key = node.key if node.is_simple else node, cell  # Tuples compare faster than nodes.
        if (slot := self._made.get(key)) is None:
            own = own_cell(node, cell, self._graph.cells)
            if own < cell:
                slot = self._slot(Step("coarsen", cell, (self.add(node, own),), (cell // own,)))
            else:
                slot = self._make(node, cell)
            self._made[key] = slot
        return slot

    def _make(self, node: Node, cell: int) -> int:
        def step(operation: Operation, *values: float) -> int:
            inputs = tuple([self.add(child, cell) for child in node.children])
            return self._slot(Step(operation, cell, inputs, values))

        match node:
            case Word(name="border"):
                return step("border")
            case Word():
                return self._slot(Step("word", cell, word=node))
            case Of():
                return self._slot(
                    Step("word", cell, (self.add(node.source, cell),), word=node.word)
                )
            case Ref() | Itself():
                return self._named(node)
            case Shift():
                return step("shift", node.dx, node.dy)
            case And(form="min") | Or():
                slots = [self.add(term, cell) for term in node.terms]
                return self._joined("or" if node.op == "or" else "min", slots, cell)
            case And():
                return step(node.form)
            case Unless():
                return step("unless", node.k)
            case Rank():
                return self._ranked([self.add(term, cell) for term in node.terms], node.count, cell)
            case Slack():
                return step("slack", node.cells)
            case Average():
                return step("average", node.cells)
            case Long():
                return self._long(node, cell)
            case Somewhere():
                return step("ray", node.angle)
            case Exceeds():
                level = max(node.level + ROUNDING * max(1, node.level), SILENCE)
                source = self._denoised(self.add(node.source, cell))
                return self._slot(Step("exceeds", cell, (source,), (level,)))
            case Not():
                return step("not")
            case Turned():
                copies = [self.add(copy, cell) for copy in self._graph.turner.copies(node)]
                return self._joined("min" if node.how == "weakest" else "or", copies, cell)
            case Use(wordlike=True) if node.call in self._graph.ready:
                return self._slot(Step("ready", cell, (), (self._graph.ready.index(node.call),)))
            case Use(rounds=int(rounds)):
                body = _Round(self._graph, [node.source], cell, {None: 0})
                return body.finish([(0, node.pose)], rounds, self._slot)[0]
            case Use():
                return self.add(posed(node.source, node.pose), cell)
        assert_never(node)

    def _named(self, node: Ref | Itself) -> int:
        raise NotImplementedError

    def _long(self, node: Long, cell: int) -> int:
        """Light and gamma apply to the picture, and the rest to its mean along a line."""
        word = node.word
        grey = Word(name="pixel", light=word.light, gamma=word.gamma)
        source = (self.add(node.source.source, cell),) if isinstance(node.source, Of) else ()
        picture = self._slot(Step("word", cell, source, word=grey))
        line = (word.value or 0.0) % 180, node.steps, word.scale
        mean = self._slot(Step("along", cell, (picture,), line))
        return self._slot(
            Step("word", cell, (mean,), word=changed(word, light="absolute", gamma=1))
        )

    def _joined(self, operation: Operation, slots: Iterable[int], cell: int) -> int:
        inputs = tuple(sorted(set(slots)))
        return self._slot(Step(operation, cell, inputs)) if inputs[1:] else inputs[0]

    def _ranked(self, slots: list[int], count: int, cell: int) -> int:
        """An insertion sorting network of minima and maxima, which keeps the top ``count``."""
        largest: list[int] = []
        for slot in slots:
            for place, other in enumerate(largest):
                pair = slot, other
                largest[place], slot = (self._joined(how, pair, cell) for how in ("or", "min"))
            largest = [*largest, slot][:count]
        return largest[-1]

    def _slot(self, step: Step) -> int:
        slot = self._slots.setdefault(step, len(self.steps))
        if slot == len(self.steps):
            self.steps.append(step)
            inherits = step.operation != "exceeds" and not self._rooted.isdisjoint(step.inputs)
            if inherits or step.operation == "geomean":
                self._rooted.add(slot)
        return slot

    def _denoised(self, slot: int) -> int:
        """The map for a threshold or a count, in which a geometric mean takes SILENCE for 0.

        A term that is 0 but for rounding, say 1e-8, would come out of the root as 1e-4.
        """
        if slot not in self._rooted:
            return slot
        new: dict[int, int] = {}
        for each in filter(self._rooted.__contains__, needed(self.steps, [slot])):
            step = self.steps[each]
            inputs = [new.get(source, source) for source in step.inputs]
            if step.operation == "geomean":
                for place, term in enumerate(inputs):
                    above = self._slot(Step("exceeds", step.cell, (term,), (SILENCE,)))
                    inputs[place] = self._slot(Step("product", step.cell, (term, above)))
            new[each] = self._slot(step._replace(inputs=tuple(inputs)))
        return new[slot]


class Planner(_Steps):
    """Holds a Graph's ``plan``, to which ``add`` can append the map of any node."""

    def __init__(self, graph: Graph, ready: Sequence[Call] = ()) -> None:
        super().__init__(self)
        self.turner, self.plan = Turner(graph.layers), Plan(self.steps, ready=len(ready))
        self.ready = ready
        self._homes = {
            d.name: (layer, n)
            for layer in graph.layers
            for n, d in enumerate(layer.detectors)
            if d.name
        }
        self.cells = {name: layer.cell for name, (layer, _) in self._homes.items()}
        self._loops: dict[tuple[str, Pose], list[int]] = {}
        column, plan = 0, self.plan
        for layer in graph.layers:
            slots = plan.maps[layer.name] = []
            first = column
            for index, detector in enumerate(layer.detectors):
                slots.append(self._sentence(layer, index, AS_WRITTEN))
                if not layer.hidden:
                    columns = range(column, column := column + detector.pooling.dimensions)
                    turned = None if layer.rounds else pooled_turns(detector.node)
                    copies = (
                        [self.add(each, layer.cell) for each in self.turner.copies(turned)]
                        if turned
                        else slots[-1:]
                    )
                    if detector.pooling.pool == "count":
                        copies = [*map(self._denoised, copies)]
                    least = bool(turned and turned.how == "weakest")
                    plan.outputs.append(
                        Output((*dict.fromkeys(copies),), detector.pooling, columns, least)
                    )
                    if layer.normalise == "detector":
                        plan.norms.append(columns)
            if layer.normalise == "layer" and column > first:
                plan.norms.append(range(first, column))
        if isinstance(graph.head, Finding):
            self._add_votes(graph, graph.head)

    def _add_votes(self, graph: Graph, head: Finding) -> None:
        """The maps of a page that finds: each sentence after its ramp, and each class's points."""
        cell, named = graph.voting_cell, dict[str | None, int]()
        for layer in (layer for layer in graph.layers if not layer.hidden):
            for detector, slot in zip(layer.detectors, self.plan.maps[layer.name], strict=True):
                low, high = detector.pooling.ramp or (0, 1)
                ceiling = 1 if detector.pooling.ramp else math.inf
                values = detector.pooling.power, 1 / (high - low), low / (low - high), ceiling
                named[detector.name] = self._slot(Step("ramp", cell, (slot,), values))
                self.plan.values.append(named[detector.name])
        for each in head.classes:
            # A step takes its size from its inputs, so a class without votes needs one too.
            votes = [(named[name], count) for name, count in each.votes]
            inputs, counts = zip(*votes or [(self.add(Word(name="border"), cell), 0)], strict=True)
            self.plan.points.append(self._slot(Step("points", cell, inputs, (each.start, *counts))))

    def add_network(self, layers: Sequence[Dense], cell: int) -> None:
        """Its layers are joined by rectifiers."""
        slots = self.plan.values
        for depth, layer in enumerate(layers):
            if depth:
                slots = [self._slot(Step("ramp", cell, (n,), (1, 1, 0, math.inf))) for n in slots]
            slots = [self._slot(Step("points", cell, (*slots,), (*unit,))) for unit in layer]
        self.plan.points[:] = slots

    def _named(self, node: Ref | Itself) -> int:
        assert isinstance(node, Ref)
        return self._sentence(*self._homes[node.name], node.pose)

    def _sentence(self, layer: Layer, index: int, pose: Pose) -> int:
        if layer.rounds is None:
            return self.add(posed(layer.detectors[index].node, pose), layer.cell)
        if (layer.name, pose) not in self._loops:
            names: dict[str | None, int] = {
                d.name: n for n, d in enumerate(layer.detectors) if d.name
            }
            body = _Round(self, [d.node for d in layer.detectors], layer.cell, names)
            members = [(n, pose) for n in range(len(layer.detectors))]
            self._loops[layer.name, pose] = body.finish(members, layer.rounds, self._slot)
        return self._loops[layer.name, pose][index]


class _Round(_Steps):
    """What does not depend on the round before is left to the plan, and comes in as an input."""

    def __init__(
        self, graph: Planner, sentences: list[Node], cell: int, names: dict[str | None, int]
    ) -> None:
        """``names`` say which sentence a name stands for. ``Itself`` has the name None."""
        super().__init__(graph)
        self._sentences, self._cell, self._names = sentences, cell, names
        self._members: list[Member] = []
        self._given: dict[Member | int, int] = {}

    def add(self, node: Node, cell: int) -> int:
        looped = reads_itself(node) if None in self._names else node.names & self._names.keys()
        return super().add(node, cell) if looped else self._take(self._graph.add(node, cell), cell)

    def _named(self, node: Ref | Itself) -> int:
        member = self._names[getattr(node, "name", None)], node.pose
        if member not in self._members:
            self._members.append(member)
        return self._take(member, self._cell)

    def _take(self, source: Member | int, cell: int) -> int:
        if source not in self._given:
            self._given[source] = len(self.steps)
            self.steps.append(Step("given", cell))
        return self._given[source]

    def finish(self, wanted: list[Member], rounds: int, append: Callable[[Step], int]) -> list[int]:
        """Add the loop to the plan, and return the slots there of the wanted maps."""
        self._members = list(wanted)
        # The list grows as its sentences turn out to read one another in further poses.
        results = [
            self.add(posed(self._sentences[n], pose), self._cell) for n, pose in self._members
        ]
        inputs = tuple(source for source in self._given if isinstance(source, int))
        sources: list[Member | int] = [*self._members, *inputs]
        for place, source in enumerate(sources):
            if (slot := self._given.get(source)) is not None:
                self.steps[slot] = self.steps[slot]._replace(values=(place,))
        loop = Loop(tuple(self.steps), tuple(results), rounds)
        return [
            append(Step("loop", self._cell, inputs, (n,), loop=loop)) for n in range(len(wanted))
        ]
