"""Sentences whose values do not change when a picture is turned, mirrored or lit differently."""

from collections.abc import Collection

from ...data.changes import Ignorable
from ...graph.frozen import changed
from ...graph.nodes import Node, Of, Ref, Shift, Somewhere, Turned, Turning, Use, Word
from ...graph.poses import MIRROR
from ...graph.trees import substitute, walk
from ...graph.turns import Turner, posed

_POSED = Shift, Somewhere, Use, Ref, Turned
"""A turned copy of these may have no text."""


def unturned(node: Node) -> Node:
    return unturned(node.source) if isinstance(node, Turned) else node


def ignoring(node: Node, ignore: Collection[Ignorable], how: Turning | None = None) -> Node:
    """``how`` is the way to take its turned copies, if it has none of its own."""
    if "light" in ignore:
        node = substitute(node, _in_relative_light)
    own = node.how if isinstance(node, Turned) and node.how != "mirror" else None
    if not ("turns" in ignore or "mirror" in ignore):
        return node
    how, bare = own or ((how or "strongest") if "turns" in ignore else None), unturned(node)
    copies = Turner(()).copies(Turned(source=bare, how=how)) if how else [bare]
    if not any(isinstance(part, _POSED) for part in walk(bare)):
        bare = min(copies, key=lambda copy: copy.key)  # `edge 0` stands for `edge 30`.
    if "mirror" in ignore and posed(bare, MIRROR) not in copies:
        bare = Turned(source=bare, how="mirror")
    return Turned(source=bare, how=how) if how and copies[1:] else bare


def _in_relative_light(node: Node) -> Node:
    if isinstance(node, Of):
        return changed(node, word=changed(node.word, light="relative"))
    return changed(node, light="relative") if isinstance(node, Word) and node.style else node
