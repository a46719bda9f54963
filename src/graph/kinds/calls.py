"""Between a node and the use of a kind that says it: ``junction 30 90`` and back."""

import itertools
import math
from collections.abc import Collection, Iterator
from functools import lru_cache

from .. import nodes
from ..diagnostics import Mistake
from ..frozen import changed
from ..nodes import Call, Node
from ..settings import STYLE
from ..trees import leaves
from . import expression as e
from .binding import Scope
from .expand import Entered, Expander
from .library import Kind, Library, is_recognised, recognised


def unfold(call: Call, library: Library, below: Collection[str] = ()) -> tuple[Node, Entered]:
    kind, scope = _called(call, library)
    node, inner = Expander(below).instance(kind, call.arguments, scope)
    return node, Entered(kind, inner)


def refolded(call: Call, library: Library, below: Collection[str] = ()) -> Node:
    """The call as a node that keeps the kind's name."""
    kind, scope = _called(call, library)
    return Expander(below).instance(kind, call.arguments, scope, named=True)[0]


def _called(call: Call, library: Library) -> tuple[Kind, Scope]:
    kind = library.find(call.kind)
    if not isinstance(kind, Kind):
        raise ValueError(f"there is no definition of `{call.kind}`")
    style = {**STYLE, **dict(call.style)}
    return kind, Scope(library, style, dict(call.parameters), source=call.of)


def _means(call: Call, node: Node, library: Library, below: Collection[str]) -> bool:
    try:
        return unfold(call, library, below)[0] == node
    except Mistake:
        return False


def canonical_call(
    use: Entered | None, node: Node, library: Library, below: Collection[str]
) -> Call | None:
    """The plainest call that gives the node: no idle option, least arguments first."""
    if use is None or is_recognised(use.kind):
        return None
    scope = use.scope
    numbers = tuple(scope.bound[name].value for name in use.kind.required)
    call = Call(
        kind=use.kind.called,
        arguments=numbers,
        parameters=tuple(sorted(scope.parameters.items())),
        style=tuple((key, scope.style[key]) for key in STYLE if scope.style[key] != STYLE[key]),
    )
    for field in ("parameters", "style"):
        for option in getattr(call, field):
            rest = tuple(other for other in getattr(call, field) if other != option)
            plainer = call.model_copy(update={field: rest})
            if _means(plainer, node, library, below):
                call = plainer
    for arguments in sorted(itertools.permutations(numbers)) if len(numbers) < 5 else ():
        reordered = changed(call, arguments=arguments)
        if arguments == call.arguments or _means(reordered, node, library, below):
            return reordered
    return call


@lru_cache(maxsize=4096)
def recognise(node: Node) -> Call | None:
    """The recognised kind that a node is an instance of, however it was written."""
    return next((call for call in _guesses(node) if _means(call, node, recognised(), ())), None)


def _guesses(node: Node) -> Iterator[Call]:
    if not isinstance(node, nodes.And) or len(node.terms) != 2:
        return
    found = list(leaves(node))
    edges = [w for w, _, _ in found if isinstance(w, nodes.Word) and w.name == "edge"]
    if len(edges) < len(found) or node.terms[0] != edges[0]:
        return
    given = {**edges[0].style, "and": node.form}
    style = tuple((key, given[key]) for key in STYLE if given.get(key, STYLE[key]) != STYLE[key])
    angles = tuple(dict.fromkeys(edge.value or 0.0 for edge in edges))
    distance = round(max(math.hypot(dx, dy) for _, dx, dy in found), 4)
    for name, kind in recognised().own.items():
        count = len(kind.required)
        options = kind.parameters[count:]
        same_size = len(found) == sum(1 for _ in e.terms(kind.definition.body))
        if same_size and len(angles) >= count and bool(options) == bool(distance):
            yield Call(kind=name, arguments=angles[:count], style=style)
            for option, value in itertools.product(options, (distance, -distance)):
                parameters = ((option, value),)
                yield Call(kind=name, arguments=angles[:count], parameters=parameters, style=style)
