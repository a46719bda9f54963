"""Sentences whose values do not change when a picture is turned, mirrored or lit differently."""

from collections.abc import Collection, Iterable
from typing import Literal, get_args

from ...errors import SightwordError
from ...graph.frozen import changed
from ...graph.nodes import Node, Ref, Shift, Somewhere, Turned, Turning, Use, Word
from ...graph.poses import MIRROR
from ...graph.trees import substitute, walk
from ...graph.turns import Turner, posed
from ...wording import comma_list, listing, suggest

Change = Literal["turns", "mirror", "light"]
CHANGES: tuple[Change, ...] = get_args(Change)
_POSED = Shift, Somewhere, Use, Ref, Turned
"""A turned copy of these may have no text."""


def changes_named(names: str | Iterable[str]) -> tuple[Change, ...]:
    """``--ignore``."""
    given = comma_list(names) if isinstance(names, str) else [*names]
    for name in (name for name in given if name not in CHANGES):
        hint = suggest(name, CHANGES) or f"use some of {listing(CHANGES, 'and')}"
        raise SightwordError(f"`{name}` cannot be ignored; {hint}")
    return tuple(change for change in CHANGES if change in given)


def unturned(node: Node) -> Node:
    return unturned(node.source) if isinstance(node, Turned) else node


def ignoring(node: Node, ignore: Collection[Change], how: Turning | None = None) -> Node:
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
    return changed(node, light="relative") if isinstance(node, Word) and node.style else node
