"""The core of the language: what a sentence computes, as a tree of values.

Every node puts itself in canonical form, so equivalent sentences are equal and hash alike, and
whoever walks a Graph meets each distinct node as one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from . import limits
from .frozen import Frozen
from .settings import STYLE, AndForm, Contrast, Exponent, Orientations, Scale, Strength, Values
from .spelling import Label
from .words import WORDS, snap

Offset = Annotated[
    float, Field(ge=-limits.OFFSET, le=limits.OFFSET), AfterValidator(lambda x: round(x, 6) + 0.0)
]


class _Node(Frozen):
    @property
    def children(self) -> tuple[Node, ...]:
        return ()

    @property
    def style(self) -> Values:
        """The settings that this one node depends on."""
        return {}

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The number of terms, and the depth."""
        below = [child.extent for child in self.children]
        return sum(size for size, _ in below) or 1, 1 + max((d for _, d in below), default=0)

    def _within_limits(self) -> Self:
        size, depth = self.extent
        if size > limits.TERMS_IN_SENTENCE:
            raise ValueError(f"a sentence may have at most {limits.TERMS_IN_SENTENCE:,} terms")
        if depth > limits.NESTING:
            raise ValueError(f"a sentence may nest at most {limits.NESTING} deep")
        return self


class Word(_Node):
    """A first word, measured at every pixel."""

    op: Literal["word"] = "word"
    name: str
    value: float | None = None
    scale: Scale = 1
    orientations: Orientations = 6
    gamma: Exponent = 1.0
    contrast: Contrast = 0

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.name not in WORDS:
            raise ValueError(f"there is no word `{self.name}`")
        info = WORDS[self.name]
        if (info.domain is None) != (self.value is None):
            raise ValueError(f"`{self.name}` takes {'one' if info.domain else 'no'} value")
        exact = info.domain and snap(self.value or 0.0, info.domain, self.orientations)
        if repr(exact) != repr(self.value):
            raise ValueError(f"there is no `{self.name} {self.value:g}`")
        for key in ("orientations", "contrast"):
            if key not in info.settings and getattr(self, key) != STYLE[key]:
                raise ValueError(f"`{self.name}` has no setting `{key}`")
        return self

    @property
    def style(self) -> Values:
        return {key: getattr(self, key) for key in WORDS[self.name].settings}

    @cached_property
    def key(self) -> tuple[Any, ...]:
        """Orders the terms of a sentence: here before shifted, simple before compound."""
        return 0, 0, self.name, self.value or 0, *self.style.values()


class Ref(_Node):
    """The map of a named sentence in a layer below."""

    op: Literal["ref"] = "ref"
    name: Label

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 1, self.name


class Shift(_Node):
    """Reads its source ``dx`` cells to the right and ``dy`` down; zero outside the image."""

    op: Literal["shift"] = "shift"
    source: Annotated[Word | Ref, Field(discriminator="op")]
    dx: Offset
    dy: Offset

    @model_validator(mode="after")
    def _moves(self) -> Self:
        if not (self.dx or self.dy):
            raise ValueError("a shift by 0,0 is its source")
        return self

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.source,)

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 1, self.dy, self.dx, self.source.key


class And(_Node):
    """The minimum, geometric mean or product of its terms."""

    op: Literal["and"] = "and"
    form: AndForm = "min"
    terms: Annotated[tuple[Node, ...], Field(min_length=2)]

    @field_validator("terms")
    @classmethod
    def _canonical(cls, terms: tuple[Node, ...], info: ValidationInfo) -> tuple[Node, ...]:
        form = info.data.get("form")
        flat: list[Node] = []
        for term in terms:
            # A geomean of geomeans weighs its terms unevenly, so only the others are flattened.
            merges = isinstance(term, And) and term.form == form != "geomean"
            flat += term.children if merges else [term]
        return tuple(sorted(flat, key=lambda term: term.key))

    _limited = model_validator(mode="after")(_Node._within_limits)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.terms

    @property
    def style(self) -> Values:
        return {"and": self.form}

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 2, self.form, tuple(term.key for term in self.terms)


def _alternatives(terms: Iterable[Node]) -> tuple[Node, ...]:
    flat = {t.key: t for term in terms for t in (term.terms if isinstance(term, Or) else [term])}
    return tuple(flat[key] for key in sorted(flat))


class Or(_Node):
    """The maximum of its terms."""

    op: Literal["or"] = "or"
    terms: Annotated[tuple[Node, ...], AfterValidator(_alternatives), Field(min_length=2)]

    _limited = model_validator(mode="after")(_Node._within_limits)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.terms

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 3, tuple(term.key for term in self.terms)


class Unless(_Node):
    """``max(0, term − k·veto)``."""

    op: Literal["unless"] = "unless"
    term: Node
    veto: Node
    k: Strength = 1.0

    _limited = model_validator(mode="after")(_Node._within_limits)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.term, self.veto

    @property
    def style(self) -> Values:
        return {"k": self.k}

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 4, self.k, self.term.key, self.veto.key


Node = Annotated[Word | Ref | Shift | And | Or | Unless, Field(discriminator="op")]
Leaf = Word | Ref


class Placed(NamedTuple):
    """A word or reference, and the offset at which a sentence reads it."""

    leaf: Leaf
    dx: float = 0.0
    dy: float = 0.0


def word(name: str, value: float | None, style: Values) -> Word:
    """A word under the settings in force, of which it keeps those that concern it."""
    return Word(name=name, value=value, **{key: style[key] for key in WORDS[name].settings})


def shifted(source: Leaf, dx: float, dy: float) -> Node:
    return Shift(source=source, dx=dx, dy=dy) if round(dx, 6) or round(dy, 6) else source


def all_of(terms: Iterable[Node], form: AndForm) -> Node:
    given = tuple(terms)
    return And(form=form, terms=given) if len(given) > 1 else given[0]


def any_of(terms: Iterable[Node]) -> Node:
    distinct = _alternatives(terms)
    return Or(terms=distinct) if len(distinct) > 1 else distinct[0]


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, children first."""
    for child in node.children:
        yield from walk(child)
    yield node


def leaves(node: Node) -> Iterator[Placed]:
    if isinstance(node, Word | Ref):
        yield Placed(node)
    elif isinstance(node, Shift):
        yield Placed(node.source, node.dx, node.dy)
    else:
        for child in node.children:
            yield from leaves(child)
