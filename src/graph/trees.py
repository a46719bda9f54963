"""Making, walking and rewriting the trees of nodes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, assert_never

from .frozen import changed
from .nodes import (
    And,
    Average,
    Exceeds,
    Itself,
    Long,
    Node,
    Not,
    Of,
    Operator,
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
    alternatives,
)
from .settings import AndForm, Values
from .spelling import BUILTIN
from .words import WORDS


class Placed(NamedTuple):
    """A term, and the offset at which a sentence reads it. A term is anything but an operator."""

    leaf: Node
    dx: float = 0.0
    dy: float = 0.0


def word(name: str, value: float | None, style: Values) -> Word:
    """A word under the settings in force, of which it keeps those that concern it."""
    return Word(name=name, value=value, **{key: style[key] for key in WORDS[name].settings})


def shift(node: Node, dx: float, dy: float) -> Node:
    """The node as read ``dx`` cells to the right and ``dy`` down."""
    if not (round(dx, 6) or round(dy, 6)):
        return node
    if isinstance(node, Shift):
        return shift(node.source, node.dx + dx, node.dy + dy)
    if isinstance(node, Operator):
        return rebuilt(node, [shift(child, dx, dy) for child in node.children])
    return Shift(source=node, dx=dx, dy=dy)


def all_of(terms: Iterable[Node], form: AndForm) -> Node:
    given = tuple(terms)
    return And(form=form, terms=given) if len(given) > 1 else given[0]


def any_of(terms: Iterable[Node]) -> Node:
    distinct = alternatives(terms)
    return Or(terms=distinct) if len(distinct) > 1 else distinct[0]


def some_of(count: int, terms: Iterable[Node]) -> Node:
    given = tuple(terms)
    if count in (1, len(given)):
        return any_of(given) if count == 1 else all_of(given, "min")
    return Rank(count=count, terms=given)


def with_slack(node: Node, cells: int) -> Node:
    if isinstance(node, Slack):
        return with_slack(node.source, node.cells + cells)
    return Slack(source=node, cells=cells) if cells else node


def rebuilt(node: Node, children: list[Node]) -> Node:
    """The node over other children, in canonical form."""
    match node:
        case Word() | Ref() | Itself():
            return node
        case Shift():
            return shift(children[0], node.dx, node.dy)
        case And():
            return all_of(children, node.form)
        case Or():
            return any_of(children)
        case Unless():
            return Unless(term=children[0], veto=children[1], k=node.k)
        case Rank():
            return some_of(node.count, children)
        case Slack():
            return with_slack(children[0], node.cells)
        case Of() | Average() | Long() | Somewhere() | Turned() | Exceeds() | Not() | Use():
            return changed(node, source=children[0])
    assert_never(node)


def substitute(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node with ``change`` applied to each of its written parts, innermost first."""
    if isinstance(node, Use):
        return change(node)
    return change(rebuilt(node, [substitute(child, change) for child in node.children]))


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, children first."""
    for child in node.children:
        yield from walk(child)
    yield node


def written(node: Node) -> Iterator[Node]:
    """The same, but with a kind's arguments in place of what it unfolds to."""
    for child in node.call.sentences if isinstance(node, Use) else node.children:
        yield from written(child)
    yield node


def leaves(node: Node) -> Iterator[Placed]:
    if isinstance(node, Shift):
        yield Placed(node.source, node.dx, node.dy)
    elif isinstance(node, Operator):
        for child in node.children:
            yield from leaves(child)
    else:
        yield Placed(node)


def reads_itself(node: Node) -> bool:
    """Whether it reads a loop that stands around it."""
    if isinstance(node, Use) and node.rounds:
        return False
    return isinstance(node, Itself) or any(map(reads_itself, node.children))


def own_cell(node: Node, cell: int, cells: Mapping[str, int]) -> int:
    """The cells that a node's map is made in, for a reader with this cell. Names have ``cells``."""
    match node:
        case Word(name="border"):
            return cell
        case Word():
            return 1
        case Ref():
            return cells[node.name]
        case Of() | Long():
            return own_cell(node.source, cell, cells)
        case Use(wordlike=True):
            return 1 if node.call.of is None else own_cell(node.call.of, cell, cells)
    return cell


def pooled_turns(node: Node) -> Turned | None:
    """The ``with strongest turn`` or ``with weakest turn`` that a whole sentence ends in."""
    while isinstance(node, Use) and not (node.rounds or node.wordlike):
        node = node.source
    return node if isinstance(node, Turned) and node.how in ("strongest", "weakest") else None


def opened(node: Node) -> Node:
    """For a reader who takes a sentence apart: with the user's own kinds unfolded, but no loop."""

    def unfolded(part: Node) -> Node:
        if isinstance(part, Use) and not (
            part.rounds or part.wordlike or part.call.kind.startswith(BUILTIN)
        ):
            return part.source
        return part

    return substitute(node, unfolded)
