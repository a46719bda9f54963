"""A candidate sentence, and lazy sequences of them."""

import bisect
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from ... import hooks
from ...errors import SightwordError
from ...graph.describe.english import caveat, english, mend_articles
from ...graph.describe.line import assignments, phrase, style_of
from ...graph.describe.names import Sentence
from ...graph.graph import Graph
from ...graph.nodes import Call, Node
from ...graph.settings import Values
from ...graph.trees import leaves

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = "sentence", "english", "terms"


class Context(NamedTuple):
    """What holds where ``base.extend`` puts a sentence."""

    style: Values
    shadowed: frozenset[str]
    wordings: dict[str, str]
    cell: int
    base: Graph | None = None
    """Only a candidate in an older pickle has none."""


@Mapping.register
class Candidate:
    """One sentence. ``str`` gives its text, and pandas takes it as a row."""

    def __init__(self, node: Node, context: Context, sentence: Sentence | None = None) -> None:
        self.node, self._context, self._sentence = node, context, sentence

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Candidate) and self.node == other.node

    def __hash__(self) -> int:
        return hash(self.node)

    def keys(self) -> list[str]:
        return [*_COLUMNS]

    def __iter__(self) -> Iterator[str]:
        return iter(_COLUMNS)

    def __getitem__(self, key: str) -> Any:
        if key not in _COLUMNS:
            raise KeyError(key)
        return (
            str(self) if key == "sentence" else len(self.terms) if key == "terms" else self.english
        )

    @property
    def base(self) -> Graph:
        """The spec whose words it is made of."""
        if self._context.base is None:
            raise SightwordError("this candidate does not know its base; call `vocabulary` again")
        return self._context.base

    @property
    def graph(self) -> Graph:
        """The base with this sentence added."""
        return self.base.extend([self])

    @property
    def terms(self) -> tuple[str, ...]:
        """Its words and named sentences, such as ``("edge 0", "corner")``."""
        style, shadowed = self._context.style, self._context.shadowed
        return tuple(phrase(source, style, shadowed) for source, _, _ in leaves(self.node))

    @property
    def offsets(self) -> tuple[tuple[float, float], ...]:
        """``(dx, dy)`` in cells, for each of its terms."""
        return tuple((dx, dy) for _, dx, dy in leaves(self.node))

    @property
    def english(self) -> str:
        if self._sentence:
            return self._sentence.english
        return mend_articles(english(self.node, *self._context[2:4])) + caveat(self.node)

    def __str__(self) -> str:
        held = self._context.style
        if self._sentence:
            return self._sentence.written({**self._sentence.settings, **held})
        own = {key: value for key, value in style_of(self.node).items() if key in ("and", "k")}
        text = phrase(self.node, {**held, **own}, self._context.shadowed)
        return " ".join([text, *assignments(own, held)])

    def __repr__(self) -> str:
        return f"<Candidate {self}>"


def call_of(candidate: Candidate) -> Call | None:
    """The user's kind that a candidate is one use of."""
    return candidate._sentence.detector.call if candidate._sentence else None


def frame_of(candidates: Iterable[Candidate]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame([*map(dict, candidates)], columns=_COLUMNS)


class Vocabulary(Sequence[Candidate]):
    """Candidates that are only made when asked for. Build one with ``vocabulary``."""

    def __init__(self, count: Callable[[], int], make: Callable[[int], Candidate]) -> None:
        self._count, self._make = count, make

    def __len__(self) -> int:
        return self._count()

    @overload
    def __getitem__(self, index: int) -> Candidate: ...
    @overload
    def __getitem__(self, index: slice) -> "Vocabulary": ...
    def __getitem__(self, index: int | slice) -> "Candidate | Vocabulary":
        try:
            picked = range(len(self))[index]
        except IndexError:
            raise IndexError(f"there are only {len(self):,} candidates") from None
        if isinstance(picked, range):
            return Vocabulary(picked.__len__, lambda position: self._make(picked[position]))
        return self._make(picked)

    def __iter__(self) -> Iterator[Candidate]:
        return map(self._make, range(len(self)))

    def sample(self, count: int, *, seed: int = 0) -> list[Candidate]:
        """Distinct candidates, each equally likely."""
        if not 0 <= count <= len(self):
            raise SightwordError(f"cannot sample {count:,} of {len(self):,} candidates")
        return [self._make(index) for index in random.Random(seed).sample(range(len(self)), count)]

    def filter(self, keep: Callable[[Candidate], bool]) -> "Vocabulary":
        """The candidates that pass a test. Iterating is lazy; counting has to test them all."""
        return _Filtered(self, keep)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each candidate: its ``sentence``, ``english`` and number of ``terms``."""
        return frame_of(self)

    def rank(
        self,
        data: Any,
        *,
        head: str | None = None,
        device: str = "cpu",
        progress: Callable[[str, float, float | None], None] | None = None,
    ) -> "pd.DataFrame":
        """``to_frame``, best first, with what each candidate would add to the base.

        ``gain`` is the share of the base's loss that the search's judge expects it to remove, on
        so many training ``images``. Only the promising ones get them all. The index is each one's
        place in the vocabulary.

        >>> import sightword as sw
        >>> ranked = sw.vocabulary("layer edges grid=1\\nedge all").rank("digits", head="ridge")
        >>> list(ranked), bool(ranked["gain"].iloc[0] > 0.1)
        (['sentence', 'gain', 'images', 'english', 'terms'], True)
        """
        return hooks.rank(self, data, head, device, progress)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} candidates>"


class _Filtered(Vocabulary):
    def __init__(self, source: Vocabulary, keep: Callable[[Candidate], bool]) -> None:
        super().__init__(lambda: len(self._passing), lambda index: source[self._passing[index]])
        self._source, self._keep = source, keep

    @cached_property
    def _passing(self) -> list[int]:
        return [index for index, candidate in enumerate(self._source) if self._keep(candidate)]

    def __iter__(self) -> Iterator[Candidate]:
        return filter(self._keep, self._source)

    def __repr__(self) -> str:
        return f"<filtered {self._source!r}>"


def under_form(sentences: Vocabulary, form: Callable[[Node], list[Node]]) -> Vocabulary:
    """Each sentence's variants under one form. All must have equally many."""
    each = len(form(sentences[0].node)) if len(sentences) else 0

    def make(index: int) -> Candidate:
        plain = sentences[index // each]
        return Candidate(form(plain.node)[index % each], plain._context)

    return Vocabulary(lambda: each * len(sentences), make)


def joined(parts: list[Vocabulary]) -> Vocabulary:
    starts = [0, *itertools.accumulate(map(len, parts))]

    def make(index: int) -> Candidate:
        part = bisect.bisect(starts, index) - 1
        return parts[part][index - starts[part]]

    return Vocabulary(lambda: starts[-1], make) if parts[1:] else parts[0]
