"""The four kinds that are told from a node, as structure, so that a stored Graph needs no parser.

They name the columns of stored Graphs, so this set is frozen while the prelude may grow. A test
holds them equal to the prelude's lines.
"""

from ..diagnostics import Span
from . import expression as e

_A, _B, _REACH, _GAP = map(e.Name, ("a", "b", "reach", "gap"))
_NEXT, _PREVIOUS = (e.Arithmetic((_A, e.Name("step")), sign) for sign in "+-")
_VALUES: dict[str, e.Value] = {"a+step": _NEXT, "a-step": _PREVIOUS}


def _edge(angle: e.Value, *moves: e.Move) -> e.Operand:
    return e.Operand(e.Term(e.Name("edge"), (angle,)), moves)


def _beside_an_edge(name: str, second: e.Parameter, other: e.Operand, says: str) -> e.Definition:
    """``define NAME a, SECOND: edge a and OTHER``."""
    wording = e.template(says, lambda text: _VALUES.get(text, e.Name(text)), Span())
    body = e.Chain("and", (_edge(_A), other))
    return e.Definition(e.Name(name), (e.Parameter(_A), second), body, wording)


_ALONG = e.Move("along", (_A, _REACH))
_SIDES = (e.Move("across", (_A, gap)) for gap in (_GAP, e.Arithmetic((e.Number(0), _GAP), "-")))

DEFINITIONS = (
    _beside_an_edge("junction", e.Parameter(_B), _edge(_B), "a {a}° edge meeting a {b}° edge"),
    _beside_an_edge(
        "continuation",
        e.Parameter(_REACH, e.Number(1.0)),
        _edge(_A, _ALONG),
        "a {a}° edge that is still there {reach} cells along",
    ),
    _beside_an_edge(
        "bend",
        e.Parameter(_REACH, e.Number(1.0)),
        e.Operand(e.Chain("or", (_edge(_NEXT), _edge(_PREVIOUS))), (_ALONG,)),
        "a {a}° edge followed, {reach} cells along, by a {a-step}° or {a+step}° edge",
    ),
    _beside_an_edge(
        "stripe",
        e.Parameter(_GAP, e.Number(2.0)),
        e.Operand(e.Chain("or", tuple(_edge(_A, side) for side in _SIDES))),
        "a {a}° edge with a parallel one {gap} cells to either side",
    ),
)
