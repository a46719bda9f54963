"""A sentence under each of the forms, for ``enumerate`` and for the search's moves."""

from collections.abc import Iterable, Sequence
from typing import Literal, assert_never, get_args

from ...errors import SightwordError
from ...graph.nodes import SIDES, And, Exceeds, Node, Not, Of, Somewhere, Turned, Turning, Word
from ...graph.trees import some_of, with_slack
from ...wording import comma_list, listing, suggest

Form = Literal[
    "slack", "mirror", "turn", "somewhere", "not", "threshold", "of", "some",
    "count", "shapes", "parts",
]  # fmt: skip
FORMS: tuple[Form, ...] = get_args(Form)
SLACKS = 1, 2, 4
LEVELS = 0.1, 0.25, 0.5


def forms_named(names: str | Iterable[str]) -> tuple[Form, ...]:
    """``--forms``: some of them, ``all`` or ``none``."""
    given = comma_list(names) if isinstance(names, str) else [*names]
    for name in (name for name in given if name not in (*FORMS, "all", "none")):
        hint = suggest(name, FORMS) or f"use all, none, or some of {listing(FORMS, 'and')}"
        raise SightwordError(f"there is no form `{name}`; {hint}")
    return tuple(form for form in FORMS if form in given or "all" in given)


def variants(form: Form, node: Node, words: Sequence[Word], orientations: int = 6) -> list[Node]:
    """``words`` are those that may be measured on its map."""
    match form:
        case "slack":
            return [with_slack(node, cells) for cells in SLACKS]
        case "mirror":
            return [Turned(source=node, how="mirror")]
        case "turn":
            ways: tuple[Turning, ...] = "any", "strongest", "weakest"
            return [Turned(source=node, how=how, orientations=orientations) for how in ways]
        case "somewhere":
            return [Somewhere(source=node, angle=angle) for angle in SIDES.values()]
        case "not":
            return [Not(source=node)]
        case "threshold":
            return [Exceeds(source=node, level=level) for level in LEVELS]
        case "of":
            return [Of(word=word, source=node) for word in words]
        case "some":
            terms = node.terms if isinstance(node, And) else ()
            return [some_of(count, terms) for count in range(2, len(terms))]
        case "count" | "shapes" | "parts":  # A pooling, more terms, and a matter of the whole spec.
            return []
    assert_never(form)
