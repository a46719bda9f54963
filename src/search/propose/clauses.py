"""The shape of sentence that the search writes: ``a and (b or c) unless (d or e)``."""

from collections.abc import Iterator
from typing import NamedTuple

from ...graph.nodes import And, Node, Operator, Or, Unless
from ...graph.settings import AndForm
from ...graph.trees import Placed, all_of, any_of, leaves, shift

Clause = tuple[Placed, ...]
"""Alternatives, joined by ``or``."""


class Clauses(NamedTuple):
    required: tuple[Clause, ...]
    veto: Clause = ()
    form: AndForm = "min"
    k: float = 1.0

    @property
    def terms(self) -> Iterator[Placed]:
        return (term for clause in (*self.required, self.veto) for term in clause)

    def node(self) -> Node:
        node = all_of(map(_either, self.required), self.form)
        return Unless(term=node, veto=_either(self.veto), k=self.k) if self.veto else node

    @classmethod
    def of(cls, node: Node, form: AndForm, k: float) -> "Clauses | None":
        """A node of this shape taken apart; ``form`` and ``k`` fill in what it does not use."""
        veto: Clause | None = ()
        if isinstance(node, Unless):
            veto, k = _clause(node.veto), node.k
            node = node.term
        parts = node.terms if isinstance(node, And) else (node,)
        required = tuple(clause for part in parts if (clause := _clause(part)))
        if veto is None or len(required) < len(parts):
            return None
        return cls(required, veto, node.form if isinstance(node, And) else form, k)


def _either(clause: Clause) -> Node:
    return any_of(shift(*term) for term in clause)


def _clause(node: Node) -> Clause | None:
    parts = node.terms if isinstance(node, Or) else (node,)
    if not any(isinstance(part, Operator) for part in parts):
        return tuple(leaves(node))
    return None
