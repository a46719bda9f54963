"""How many terms a spec comes to once its turns and rounds are unfolded, without unfolding them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from . import limits
from .layers import Layer
from .nodes import Itself, Node, Of, Ref, Turned, Use
from .turns import Turner

_ITSELF = ""


class TooLarge(ValueError):
    """``place`` has the indices of the layer and the detector that passed a limit."""

    def __init__(self, reason: str, place: tuple[int, int]) -> None:
        super().__init__(reason)
        self.place = place


class _Copies(NamedTuple):
    """In which poses a map is needed, and how far below a turn it lies."""

    turns: int = 1
    mirrors: int = 1
    depth: int = 0

    def joined(self, other: "_Copies") -> "_Copies":
        turns = math.lcm(self.turns, other.turns)
        return _Copies(turns, max(self.mirrors, other.mirrors), max(self.depth, other.depth))


def check_unfolded_size(layers: Sequence[Layer]) -> None:
    """A name counts once for each pose in which it is read, and so does a use of a kind."""
    counter, total = _Counter(layers), 0
    for index, layer in reversed([*enumerate(layers)]):
        whole = counter.of_loop([(d.name, d.node) for d in layer.detectors if layer.rounds])
        for position, detector in reversed([*enumerate(layer.detectors)]):
            copies = whole.joined(counter.wanted[detector.name])
            total += counter.terms(detector.node, copies) * (layer.rounds or 1) + counter.take()
            if counter.depth > limits.TURNED_DEPTH:
                reason = f"a turn may reach {limits.TURNED_DEPTH} forms deep through names"
                raise TooLarge(reason, (index, position))
            if total > limits.TERMS_IN_SPEC:
                reason = (
                    f"with its turns and rounds, the spec unfolds to more than"
                    f" {limits.TERMS_IN_SPEC:,} terms, the limit"
                )
                raise TooLarge(reason, (index, position))


class _Counter:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self.wanted: dict[str | None, _Copies] = defaultdict(_Copies)
        self.depth = 0
        self._turner = Turner(layers)
        self._seen: set[tuple[Node, int, int]] = set()
        self._looped = 0

    def take(self) -> int:
        """The terms of the kinds that loop, which are made once wherever they stand."""
        found, self._looped = self._looped, 0
        return found

    def of_loop(self, members: Sequence[tuple[str | None, Node]]) -> _Copies:
        """The poses in which a whole loop runs: all those in which any of it is read."""
        seen, looped, whole = set(self._seen), self._looped, _Copies()
        for _, node in members:
            self.terms(node, _Copies())
        self._seen, self._looped = seen, looped
        for name, _ in members:
            whole = whole.joined(self.wanted[name])
        return whole

    def terms(self, node: Node, copies: _Copies) -> int:
        if copies.turns * copies.mirrors > 1:
            copies = copies._replace(depth=copies.depth + 1)
            self.depth = max(self.depth, copies.depth)
        if isinstance(node, Ref | Itself):
            name = node.name if isinstance(node, Ref) else _ITSELF
            self.wanted[name] = self.wanted[name].joined(copies)
        elif isinstance(node, Turned):
            own = _Copies(mirrors=2) if node.how == "mirror" else _Copies(self._turner.count(node))
            copies = copies.joined(own)
        elif isinstance(node, Use) and (node.rounds or node.wordlike):
            copies = _Copies() if node.is_shape else copies
            if (node, *copies[:2]) not in self._seen:
                self._seen.add((node, copies.turns, copies.mirrors))
                around = self.wanted.pop(_ITSELF, _Copies())
                if node.rounds:
                    copies = copies.joined(self.of_loop([(_ITSELF, node.source)]))
                once = self.terms(node.source, copies)
                self._looped += once * (node.rounds or 1)
                self.wanted[_ITSELF] = around
            return 0
        below = sum(self.terms(child, copies) for child in node.children)
        is_term = isinstance(node, Of) or not node.children
        return below + copies.turns * copies.mirrors if is_term else below
