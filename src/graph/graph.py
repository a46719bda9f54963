"""The Graph: a whole model, validated, with nothing left to resolve."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from .. import hooks
from ..errors import DataError, SightwordError
from ..pickling import recorded
from . import limits
from .describe.names import Column, Sentence, describe
from .describe.plain import Phrasebook
from .describe.things import Ground
from .describe.whole_spec import spec_lines
from .diagnostics import Diagnostic, Mistake, Span, SpecError, SpecText
from .frozen import Frozen, changed
from .heads import HeadSpec, Prototypes, Votes, head_named
from .images import ImageRules
from .kinds.definition_text import definition_text
from .kinds.expression import Definition
from .kinds.library import library_of
from .layers import Layer
from .nodes import Node, Word
from .reach import Reach, reach_of
from .trees import walk
from .verify import verify, verify_votes
from .words import WORDS

VERSION = 2


class Origin(NamedTuple):
    """Where a compiled Graph came from. It is outside equality, the hash and JSON."""

    source: SpecText
    places: dict[tuple[int, int], Span]
    """By the indices of layer and detector; implied sentences have none."""


class Graph(Frozen):
    """Layers of detectors and a head.

    >>> import sightword as sw
    >>> graph = sw.compile_spec("junction 90 0")
    >>> graph.dimensions, graph.columns[-13].english
    (359, 'an upright edge meeting a flat edge, on average in the top right')
    >>> sw.compile_spec(graph.to_spec()) == graph == sw.Graph.from_json(graph.to_json())
    True
    """

    version: Literal[2] = 2
    kinds: tuple[Definition, ...] = ()
    """The user's definitions in order of name, then any of the prelude's that are in use."""
    layers: Annotated[tuple[Layer, ...], Field(max_length=limits.LAYERS)]
    head: HeadSpec = Field(default_factory=Prototypes)
    images: ImageRules = Field(default_factory=ImageRules)

    @model_validator(mode="before")
    @classmethod
    def _current(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and (fields.get("version") == 1 or "definitions" in fields):
            from ..migrations.graphs import from_version_1

            return from_version_1(fields)
        return fields

    def __reduce__(self) -> tuple[Any, ...]:
        if self.origin is None:
            return recorded(self, self.model_dump_json())
        source, places = self.origin
        plain = {index: tuple(span) for index, span in places.items()}
        return recorded(self, self.model_dump_json(), (source.file, source.lines, plain))

    @classmethod
    def _from_record(cls, text: str, origin: Any = None) -> Graph:
        graph = cls.from_json(text)
        if origin:
            file, lines, plain = origin
            places = {index: Span(*span) for index, span in plain.items()}
            graph.__dict__["origin"] = Origin(SpecText(file, lines), places)
        return graph

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Only a pickle without a version comes here."""
        from ..migrations.graphs import pickled_fields

        super().__setstate__({**state, "__dict__": pickled_fields(state["__dict__"])})
        self.__dict__["origin"] = state["__dict__"].get("origin")

    @model_validator(mode="after")
    def _verify(self) -> Self:
        verify(self.layers, self.kinds, self.head)
        if self.finds and (self.images.size or self.images.resize):
            raise ValueError(
                "a page that finds takes any size; give `magnify`, not `size` or `resize`"
            )
        if self.images.magnify and not self.finds:
            raise ValueError("`magnify` goes with `head finds`; other specs have a `size`")
        return self

    @cached_property
    def definitions(self) -> tuple[str, ...]:
        """The user's ``define`` lines, in order of name."""
        return tuple(definition_text(kind) for kind in self.kinds if not kind.builtin)

    @cached_property
    def dimensions(self) -> int:
        """The number of features that the head sees."""
        return sum(layer.dimensions for layer in self.layers)

    @cached_property
    def terms(self) -> int:
        """The words and names to read. A name or a kind counts in full once, and 1 at each use.

        A built-in kind counts like a word.
        """
        detectors = [d for layer in self.layers for d in layer.detectors]
        defined = sum(len(kind.terms) for kind in library_of(self.kinds).own.values())
        return defined + sum(detector.terms for detector in detectors)

    @cached_property
    def sentences(self) -> tuple[Sentence, ...]:
        """Every detector of every layer, with its name, text and English."""
        return describe(self.layers, library_of(self.kinds))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """What each feature is. They run layer, detector, row, column."""
        return tuple(
            Column(sentence, *region)
            for sentence in self.sentences
            if sentence.columns
            for region in sentence.detector.pooling.kept
        )

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Each distinct node once, after the nodes that it reads."""
        detectors = (d for layer in self.layers for d in layer.detectors)
        return tuple(dict.fromkeys(node for d in detectors for node in walk(d.node)))

    @cached_property
    def content_hash(self) -> str:
        """SHA-256 of the content. Defaults are left out, so new settings change no old hash."""
        content = {"layers": _essence(self.layers), "head": _essence(self.head)}
        content |= {"definitions": [*map(definition_text, self.kinds)]} if self.kinds else {}
        content |= {"images": own} if (own := _essence(self.images)) else {}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    @cached_property
    def origin(self) -> Origin | None:
        """The compiler fills this in."""
        return None

    def plain_english(self, ground: Ground = None) -> tuple[str, ...]:
        """Each column in everyday words, no two alike. ``ground`` is the pictures' background.

        >>> import sightword as sw
        >>> page = sw.compile_spec("darkline 0 scale 2 over r3-6c3\\nblank over r0\\nhead votes")
        >>> page.plain_english("black")
        ('a dark upright gap in the bottom middle', 'the top is empty')
        """
        book = Phrasebook(self.sentences, ground)
        if self.finds:  # Its sentences have no places.
            return tuple(book.shapes([column.sentence for column in self.columns]))
        return tuple(phrase.text for phrase in book.phrases(self.columns))

    def to_spec(self) -> str:
        """Canonical text, which compiles to an equal Graph."""
        lines = spec_lines(self)
        return "".join(f"{line}\n" for line, _ in lines)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1)

    @classmethod
    def from_json(cls, text: str | bytes) -> Graph:
        """Read ``to_json``'s text. Raises SpecError."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            problems = error.errors()
        if newer := [problem for problem in problems if problem["loc"] == ("version",)]:
            reason = f"this is version {newer[0]['input']}; this Sightword reads version {VERSION}"
            raise SpecError([Diagnostic(reason, "upgrade Sightword", "graph JSON")])
        raise SpecError(
            Diagnostic(
                problem["msg"].removeprefix("Value error, "),
                file=f"graph JSON {'.'.join(map(str, problem['loc']))}".strip(),
            )
            for problem in problems[: limits.MISTAKES]
        )

    @classmethod
    def json_schema(cls) -> dict[str, Any]:
        """The JSON Schema of ``to_json``'s text."""
        return cls.model_json_schema()

    def with_head(self, head: str | HeadSpec) -> Graph:
        """The same layers under another head. Naming its own kind keeps its settings."""
        if isinstance(head, str):
            head = self.head if head == self.head.kind else head_named(head)
        if "finds" in (head.kind, self.head.kind) and head.kind != self.head.kind:
            raise SightwordError(
                "`head finds` neither replaces another head, nor is replaced by one"
            )
        if isinstance(head, Votes):
            try:
                verify_votes(head, self.layers)
            except ValueError as error:
                raise SightwordError(str(error)) from None
        elif not (self.dimensions or self.finds):
            raise SightwordError(
                f"this page has no sentences, so head {head.kind} would see nothing"
            )
        layers = list(self.layers)
        if isinstance(head, Votes) and not isinstance(self.head, Votes):
            layers = [changed(layer, normalise="none") for layer in layers]
        graph = changed(self, head=head, layers=layers)
        graph.__dict__["origin"] = self.origin
        return graph

    def extend(self, candidates: Iterable[object], *, layer: str | None = None) -> Graph:
        """A new Graph with more sentences: candidates of a vocabulary, or text.

        They join the top layer. They get a new layer if that one holds only first words, is
        hidden, or has a name that they read. ``layer`` names the layer to join or make.

        >>> import sightword as sw
        >>> sw.compile_spec("junction 0 90").extend(["bend 30"]).sentences[-1].name
        'shapes/bend 30'
        """
        extended: Graph = hooks.extend(self, [str(each) for each in candidates], layer)
        return extended

    @cached_property
    def smallest_image(self) -> tuple[int, int]:
        """The least height and width that the spec can run on."""
        shown = [y.smallest_image(d) for y in self.layers if not y.hidden for d in y.detectors]
        heights, widths = zip((1, 1), *shown, strict=True)
        return max(heights), max(widths)

    @cached_property
    def reach(self) -> Reach:
        """How far its maps look from each cell, for working on a picture in tiles.

        >>> import sightword as sw
        >>> sw.compile_spec("layer a cell=2\\nedge 0 at 3,0").reach
        Reach(margin=8, step=2, uses_mean=False)
        """
        return reach_of(self.layers)

    @property
    def finds(self) -> bool:
        """Whether it is a page that finds things, and not one that names whole pictures."""
        return self.head.kind == "finds"

    @property
    def voting_cell(self) -> int:
        """The cell at which a page that finds adds up its votes."""
        return next((layer.cell for layer in self.layers if not layer.hidden), 1)

    def check_names_pictures(self, job: str) -> None:
        if self.finds:
            raise SightwordError(
                f"a page with `head finds` cannot be used for {job}; it can be given to check, fit,"
                " score, predict, explain, report, export, show, probe and graph"
            )

    @cached_property
    def colour_words(self) -> tuple[str, ...]:
        words = (node.name for node in self.nodes if isinstance(node, Word))
        return tuple(dict.fromkeys(name for name in words if WORDS[name].colour))

    @cached_property
    def fewest_channels(self) -> int:
        """What its ``channel N`` words need; 0 if it has none."""
        words = (node for node in self.nodes if isinstance(node, Word) and node.name == "channel")
        return max((round(word.value or 0) + 1 for word in words), default=0)

    def check_channels(self, count: int) -> None:
        """Raise DataError unless images with so many channels have all that its words measure."""
        if count < self.fewest_channels:
            has = "are grey" if count == 1 else f"have channels 0 to {count - 1}"
            raise DataError(
                f"the spec reads `channel {self.fewest_channels - 1}`, but the images {has}"
            )
        if count not in (1, 3) and self.colour_words:
            raise DataError(
                f"`{self.colour_words[0]}` needs red, green and blue, but the images have {count}"
                f" channels; write `channel 0` to `channel {count - 1}`"
            )

    def check_size(self, height: int, width: int) -> None:
        """Raise SpecError, at the line responsible, if images of this size are too small."""
        least = self.smallest_image
        if height >= least[0] and width >= least[1]:
            return
        side = 0 if height < least[0] else 1
        position, layer, detector = next(
            ((i, j), layer, detector)
            for i, layer in enumerate(self.layers)
            for j, detector in enumerate(layer.detectors)
            if not layer.hidden and layer.smallest_image(detector)[side] == least[side]
        )
        reason = (
            f"the images are {height}×{width}, but this spec needs at least {least[0]}×{least[1]}"
        )
        pooling = detector.pooling
        hint = (
            f"layer `{layer.name}` has cell={layer.cell}, crop={pooling.crop} and a "
            f"{pooling.grid[0]}×{pooling.grid[1]} grid; lower one of them or use larger images"
        )
        if self.origin:
            source, place = self.origin.source, self.origin.places.get(position, Span())
        else:
            lines, said = zip(*spec_lines(self), strict=True)
            at = next(n for n, own in enumerate(said) if any(s.detector is detector for s in own))
            source, place = SpecText("<spec>", lines), Span(at + 1, 3, len(lines[at]) - 2)
        raise SpecError([source.diagnose(Mistake(place, reason, hint))])

    def __repr__(self) -> str:
        layers = ", ".join(f"{layer.name}: {len(layer.detectors)}" for layer in self.layers)
        return f"<Graph {layers}; {self.dimensions} dimensions; head {self.head.kind}>"

    def __str__(self) -> str:
        return self.to_spec()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return hooks.draw(self)._repr_mimebundle_(**options)


def _essence(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_essence(item) for item in value]
    if not isinstance(value, Frozen):
        return value + 0.0 if isinstance(value, int | float) else value
    return {
        name: _essence(getattr(value, name))
        for name, field in type(value).model_fields.items()
        if name in ("op", "kind") or getattr(value, name) != field.default
    }
