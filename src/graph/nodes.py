"""The core of the language: what a sentence computes, as a tree of values.

Every node puts itself in canonical form, so equivalent sentences are equal and hash alike, and
whoever walks a Graph meets each distinct node as one.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from . import limits
from .frozen import Frozen
from .poses import AS_WRITTEN, Pose
from .settings import (
    STYLE,
    AndForm,
    Contrast,
    Exponent,
    Level,
    Light,
    Orientations,
    Rounds,
    Scale,
    Strength,
    Values,
)
from .spelling import BUILTIN, Label
from .words import PERIODS, WORDS, snap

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
        """The number of terms once kinds are unfolded, and the depth."""
        below = [child.extent for child in self.children]
        return sum(size for size, _ in below) or 1, 1 + max((d for _, d in below), default=0)

    @cached_property
    def length(self) -> int:
        """The words and names that a reader must read."""
        return sum(child.length for child in self.children) or 1

    @cached_property
    def names(self) -> frozenset[str]:
        """The named sentences that it reads."""
        return frozenset().union(*(child.names for child in self.children))

    @cached_property
    def is_simple(self) -> bool:
        """Whether it has only words, names, offsets, ``and``, ``or`` and ``unless``."""
        return isinstance(self, Leaf | Shift | And | Or | Unless) and all(
            child.is_simple for child in self.children
        )

    @cached_property
    def key(self) -> tuple[Any, ...]:
        """Orders the terms of a sentence: here before shifted, simple before compound."""
        raise NotImplementedError

    @cached_property
    def _hash(self) -> int:
        return hash(self.key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        """pydantic's own may compare each field twice, which doubles the work at every level."""
        if self is other or type(self) is not type(other):
            return self is other
        return hash(self) == hash(other) and all(
            vars(self)[name] == vars(other)[name] for name in type(self).model_fields
        )

    def _within_limits(self) -> Self:
        size, depth = self.extent
        if size > limits.TERMS_IN_SENTENCE:
            raise ValueError(f"a sentence may have at most {limits.TERMS_IN_SENTENCE:,} terms")
        if depth > limits.NESTING:
            raise ValueError(f"a sentence may nest at most {limits.NESTING} deep")
        return self


class _Whole(_Node):
    """A node whose parts cannot be turned where they stand, so a turned copy carries its pose."""

    pose: Annotated[SkipJsonSchema[Pose], Field(exclude=True, repr=False)] = AS_WRITTEN
    """Set only in copies, never in a Graph."""


class Word(_Node):
    """A first word, measured at every pixel."""

    op: Literal["word"] = "word"
    name: str
    value: float | None = None
    scale: Scale = 1
    orientations: Orientations = 6
    gamma: Exponent = 1.0
    contrast: Contrast = 0
    light: Light = "absolute"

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
        for key in ("scale", "orientations", "gamma", "contrast", "light"):
            if key not in info.settings and getattr(self, key) != STYLE[key]:
                raise ValueError(f"`{self.name}` has no setting `{key}`")
        return self

    @property
    def style(self) -> Values:
        return {key: getattr(self, key) for key in WORDS[self.name].settings}

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 0, self.name, self.value or 0, *self.style.values()


class Ref(_Whole):
    """The map of a named sentence."""

    op: Literal["ref"] = "ref"
    name: Label

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset([self.name])

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 1, self.name, self.pose


class Shift(_Node):
    """Reads its source ``dx`` cells to the right and ``dy`` down; zero outside the image."""

    op: Literal["shift"] = "shift"
    source: Node
    dx: Offset
    dy: Offset

    @model_validator(mode="after")
    def _moves(self) -> Self:
        if not (self.dx or self.dy):
            raise ValueError("a shift by 0,0 is its source")
        if isinstance(self.source, Shift | Operator):
            raise ValueError("a shift distributes down to the terms")
        return self._within_limits()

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


def alternatives(terms: Iterable[Node]) -> tuple[Node, ...]:
    flat = {t.key: t for term in terms for t in (term.terms if isinstance(term, Or) else [term])}
    return tuple(flat[key] for key in sorted(flat))


class Or(_Node):
    """The maximum of its terms."""

    op: Literal["or"] = "or"
    terms: Annotated[tuple[Node, ...], AfterValidator(alternatives), Field(min_length=2)]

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


class Rank(_Node):
    """The ``count``-th largest of its terms."""

    op: Literal["rank"] = "rank"
    count: Annotated[int, Field(ge=2)]
    terms: Annotated[
        tuple[Node, ...], AfterValidator(lambda terms: tuple(sorted(terms, key=lambda t: t.key)))
    ]

    @model_validator(mode="after")
    def _between(self) -> Self:
        if not self.count < len(self.terms) <= limits.RANKED:
            raise ValueError(f"`{self.count} of` takes more terms, and at most {limits.RANKED}")
        return self._within_limits()

    @property
    def children(self) -> tuple[Node, ...]:
        return self.terms

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 5, self.count, tuple(term.key for term in self.terms)


class _Around(_Node):
    """A form that takes one sentence."""

    source: Node

    _limited = model_validator(mode="after")(_Node._within_limits)

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.source,)


class Of(_Around):
    """A word, measured on a map in that map's own cells."""

    op: Literal["of"] = "of"
    word: Word

    @model_validator(mode="after")
    def _one_channel(self) -> Self:
        if self.word.name == "channel":
            raise ValueError("a map has no channels; write the other word first: `… of channel N`")
        return self

    @property
    def style(self) -> Values:
        return self.word.style

    @cached_property
    def length(self) -> int:
        return 1 + self.source.length

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 2, self.word.key, self.source.key


class Slack(_Around):
    """The maximum over the square within so many cells."""

    op: Literal["slack"] = "slack"
    cells: Annotated[int, Field(ge=1, le=limits.OFFSET)]

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 6, self.cells, self.source.key


class Average(_Around):
    """The mean over the square within so many cells, as far as that lies in the image."""

    op: Literal["average"] = "average"
    cells: Annotated[int, Field(ge=1, le=limits.OFFSET)]

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 11, self.cells, self.source.key


class Long(_Around):
    """An edge or line, measured after its picture is averaged along it over so many pixels."""

    op: Literal["long"] = "long"
    pixels: Annotated[int, Field(ge=2, le=limits.LENGTH)]
    """For a word of a map, that map's cells."""

    @model_validator(mode="after")
    def _has_angle(self) -> Self:
        word = self.source.word if isinstance(self.source, Of) else self.source
        if not (isinstance(word, Word) and WORDS[word.name].domain in PERIODS):
            raise ValueError("`with length` follows one `edge`, `rise`, `brightline` or `darkline`")
        return self

    @property
    def word(self) -> Word:
        word = self.source.word if isinstance(self.source, Of) else self.source
        assert isinstance(word, Word)
        return word

    @property
    def steps(self) -> int:
        """The points on either side of the middle. They lie the word's ``scale`` apart."""
        return max(1, self.pixels // (2 * self.word.scale))

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 5, self.pixels, self.source.key


class Somewhere(_Around):
    """The maximum over the cells that lie straight in one direction."""

    op: Literal["somewhere"] = "somewhere"
    angle: Annotated[float, AfterValidator(lambda angle: round(angle, 6) % 360)]
    """Clockwise from the right. In a Graph it is one of ``SIDES``."""

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 7, self.angle, self.source.key


Turning = Literal["mirror", "any", "strongest", "weakest"]


class Turned(_Around, _Whole):
    """The maximum of its source's turned or mirrored copies, or for ``weakest`` their minimum.

    Under ``strongest`` and ``weakest``, each copy is pooled first.
    """

    op: Literal["turned"] = "turned"
    how: Turning
    orientations: Orientations = 6
    """The steps in 180°, where the source has no word with an angle to set them."""

    @model_validator(mode="after")
    def _plain_mirror(self) -> Self:
        if self.how == "mirror" and self.orientations != STYLE["orientations"]:
            raise ValueError("a mirror has no setting `orientations`")
        return self

    @property
    def style(self) -> Values:
        return {} if self.how == "mirror" else {"orientations": self.orientations}

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 8, self.how, self.orientations, self.source.key, self.pose


class Exceeds(_Around):
    """1 where its source exceeds a level, else 0."""

    op: Literal["exceeds"] = "exceeds"
    level: Level

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 9, self.level, self.source.key


class Not(_Around):
    """``max(0, 1 − source)``."""

    op: Literal["not"] = "not"

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 10, self.source.key


class Call(Frozen):
    """One use of a kind. It holds only the options that change the result."""

    kind: str
    arguments: tuple[float | Node, ...] = ()
    parameters: tuple[tuple[str, float], ...] = ()
    style: tuple[tuple[str, int | float | str], ...] = ()
    of: Node | None = None
    """The map that its words are measured on."""

    @property
    def sentences(self) -> list[Node]:
        """Those that it is given."""
        return [each for each in (*self.arguments, self.of) if isinstance(each, _Node)]


class Use(_Around, _Whole):
    """A use of a kind that keeps its name inside a sentence. Its source is what it unfolds to."""

    op: Literal["use"] = "use"
    call: Call
    """Its style has every setting that the source depends on."""
    says: tuple[str | int, ...] = ()
    """The kind's English. A number stands for that argument's."""
    guarded: bool = False
    """A parameter is named like a setting, so settings must stand outside a parenthesis."""
    rounds: Rounds | None = None
    """Makes it a loop, in which ``Itself`` is the round before."""
    wordlike: bool = False
    """It is worked out where a word is: in pixels, or in the cells of ``call.of``."""

    @property
    def style(self) -> Values:
        return dict(self.call.style)

    @property
    def is_shape(self) -> bool:
        """Whether it is a shape of the library in the picture itself, which no turn changes."""
        return self.wordlike and self.call.kind.startswith(BUILTIN) and not self.call.of

    @cached_property
    def names(self) -> frozenset[str]:
        return self.source.names.union(*(each.names for each in self.call.sentences))

    @cached_property
    def length(self) -> int:
        return 1 + sum(each.length for each in self.call.sentences)

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 3, self.call.kind, self.rounds or 0, self.source.key, self.pose


class Itself(_Whole):
    """The map of the nearest ``Use`` that loops, as it was in the round before."""

    op: Literal["itself"] = "itself"

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return 0, 4, self.pose


Operator = And | Or | Unless | Rank
"""They work cell by cell and keep 0 as 0, so a shift passes through them."""
Wrapper = Of | Slack | Average | Long | Somewhere | Turned | Exceeds | Not | Use
Node = Annotated[Word | Ref | Itself | Shift | Operator | Wrapper, Field(discriminator="op")]
Leaf = Word | Ref
SIDES = {"right": 0.0, "below": 90.0, "left": 180.0, "above": 270.0}
