"""The forms that follow a sentence, such as ``with slack 2``, as nodes."""

from typing import Annotated, Any

from pydantic import Field, ValidationError

from .. import limits, nodes, trees
from ..diagnostics import Mistake, reason_of
from ..nodes import SIDES, Node
from ..settings import Level
from ..words import displacement
from . import expression as e
from .binding import Scope, blame
from .values import evaluate, read_setting

_CELLS = Annotated[int, Field(ge=0, le=limits.OFFSET)]
_LENGTH = Annotated[int, Field(ge=2, le=limits.LENGTH)]


def offset_of(move: e.Move, scope: Scope) -> tuple[float, float]:
    first, second = [*(evaluate(value, scope.variables) for value in move.values), 1.0][:2]
    return (first, second) if move.kind == "at" else displacement(move.kind, first, second)


def wrapped(node: Node, move: e.Move, scope: Scope) -> Node:
    """For any move but an offset and ``of``, which change what holds inside the node."""
    match move.kind:
        case "slack":
            return trees.with_slack(node, number("slack", move.values[0], _CELLS, scope))
        case "average":
            cells = number("average", move.values[0], _CELLS, scope)
            return nodes.Average(source=node, cells=cells) if cells else node
        case "length":
            pixels = max(2, number("length", move.values[0], _LENGTH, scope))
            try:
                return nodes.Long(source=node, pixels=pixels)
            except ValidationError as error:
                if scope.trial:  # The sentence that a parameter stands for is not yet known.
                    return node
                hint = "write it before any other form: `darkline 0 with length 12 with any turn`"
                raise Mistake(move.span, reason_of(error), hint) from None
        case ">":
            return nodes.Exceeds(source=node, level=number(">", move.values[0], Level, scope))
        case "not":
            return nodes.Not(source=node)
        case "mirror":
            return nodes.Turned(source=node, how="mirror")
        case "any" | "strongest" | "weakest":
            steps = scope.style["orientations"]
            return nodes.Turned(source=node, how=move.kind, orientations=steps)
    return nodes.Somewhere(source=node, angle=SIDES[move.kind])


def count_of(some: e.Some, scope: Scope) -> int:
    if len(some.among) > limits.RANKED:
        raise Mistake(some.count.span, f"`of` chooses among at most {limits.RANKED} sentences")
    kind = Annotated[int, Field(ge=1, le=len(some.among))]
    count: int = number("the count", some.count, kind, scope)
    return count


def number(what: str, value: e.Value, kind: Any, scope: Scope) -> Any:
    """A value of some type. In a trial, one that depends on a parameter is taken to be 1."""
    found = e.Number(evaluate(value, scope.variables), value.span)
    if scope.trial and any(name.text in scope.bound for name in e.names(value)):
        return 1
    try:
        return read_setting(e.Setting(e.Name(what), found), kind, {})
    except Mistake as mistake:
        reason = mistake.reason.replace("`the count`", what).replace("`>`", "the level")
        raise Mistake(blame(value, scope), reason) from None
