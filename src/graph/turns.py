"""Turns and mirrors, as rewrites: words and offsets turn together."""

import math
from collections.abc import Iterable
from functools import lru_cache

from . import limits
from .frozen import changed
from .layers import Layer
from .nodes import Itself, Node, Of, Or, Ref, Shift, Somewhere, Turned, Use, Word
from .poses import AS_WRITTEN, MIRROR, Pose
from .trees import any_of, rebuilt, shift, walk
from .words import PERIODS, WORDS, choices


@lru_cache(maxsize=16_384)
def posed(node: Node, pose: Pose) -> Node:
    """What answers a turned or mirrored picture as the node answers the picture itself."""
    if pose == AS_WRITTEN or (isinstance(node, Use) and node.is_shape):
        return node
    match node:
        case Word():
            return _posed_word(node, pose)
        case Ref() | Itself() | Turned() | Use():
            return changed(node, pose=pose.after(node.pose))
        case Shift():
            source, (dx, dy) = posed(node.source, pose), pose.offset(node.dx, node.dy)
            if max(abs(dx), abs(dy)) > limits.OFFSET:  # The limit is on offsets as written.
                return Shift.model_construct(source=source, dx=dx + 0.0, dy=dy + 0.0)
            return shift(source, dx, dy)
        case Or():
            kept = _all_round(node) if node.terms[3:] else []
            return any_of(
                rebuilt(term, [posed(term.children[0], pose)])
                if term in kept
                else posed(term, pose)
                for term in node.terms
            )
        case Of():
            return Of(word=_posed_word(node.word, pose), source=posed(node.source, pose))
        case Somewhere():
            return Somewhere(source=posed(node.source, pose), angle=pose.angle(node.angle))
    return rebuilt(node, [posed(child, pose) for child in node.children])


def _all_round(node: Or) -> list[Shift]:
    """The terms that read one map at whole offsets alike on all four sides.

    Like the square of a slack, they stay on the grid under any turn, so that a flood stays a flood.
    """
    shifts = [term for term in node.terms if isinstance(term, Shift)]
    places = {(term.source, term.dx, term.dy) for term in shifts}
    poses = [Pose(turn, mirrored) for turn in (0, 90, 180, 270) for mirrored in (False, True)]
    return [
        term
        for term in shifts
        if term.dx.is_integer()
        and term.dy.is_integer()
        and all((term.source, *pose.offset(term.dx, term.dy)) in places for pose in poses)
    ]


def _posed_word(word: Word, pose: Pose) -> Word:
    domain = WORDS[word.name].domain
    if domain not in PERIODS:
        return word
    angles = choices(domain, word.orientations)
    index = round(pose.angle(word.value or 0.0) * word.orientations / 180)
    return changed(word, value=angles[index % len(angles)])


class Turner:
    """Makes the copies of a spec's turned sentences, in steps that all their words have."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self._waiting = list(layers)
        self._named: dict[str, int] = {}

    def count(self, node: Turned) -> int:
        """How many copies it stands for."""
        if node.how == "mirror":
            return 2
        while self._waiting:  # Most specs have no turn, and never come here.
            layer = self._waiting.pop(0)
            looped = math.gcd(*(self._steps(d.node) for d in layer.detectors if layer.rounds))
            for each in layer.detectors:
                self._named[each.name or ""] = looped or self._steps(each.node)
        return 2 * (self._steps(node.source) or node.orientations)

    def copies(self, node: Turned) -> list[Node]:
        count = self.count(node)
        turns = [Pose(360 * index / count) for index in range(count)]
        poses = [AS_WRITTEN, MIRROR] if node.how == "mirror" else turns
        return list(dict.fromkeys(posed(node.source, node.pose.after(pose)) for pose in poses))

    def _steps(self, node: Node) -> int:
        """The orientations that all its words share; 0 if none has an angle."""
        found = 0
        for part in walk(node):
            if isinstance(part, Word | Of):
                found = math.gcd(found, part.style.get("orientations", 0))
            elif isinstance(part, Ref):
                found = math.gcd(found, self._named.get(part.name, 0))
        return found
