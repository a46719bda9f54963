"""Passing the limits on a whole spec is foreseen, since reaching them takes many seconds."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ...graph import limits
from ...graph.diagnostics import Fatal, Span, SpecText
from ..syntax.lexing import code_of, opens_votes

_OPERATOR = re.compile(r"\b(?:and|or|unless)\b(?! *=)")
_NO_SENTENCE = re.compile(r"(?:layer|define|head|import|says)\b|\w+ *=|$")
_PLAIN_NUMBER = re.compile(
    r"((?:orientations|grid|pyramid) *=? *\w+)|^\w+ *:|(?<![\w.-])-?[\d.]*[1-9][\d.]*"
)


def check_written_size(source: SpecText) -> None:
    """Count the sentences and terms that stand in the text, without parsing it."""
    sentences, terms, layer, voting = set(), 0, 0, False
    for number, code in enumerate(map(code_of, source.lines), 1):
        if _NO_SENTENCE.match(code):
            layer += code.startswith("layer")
            if re.match(r"(layer|head|define|import)\b", code):
                voting = opens_votes(code.split())
        elif not voting and re.match(r"[\w(]", code):
            sentences.add((layer, code))
            terms += 1 + len(_OPERATOR.findall(code))
            _check(Span(number), len(sentences), terms, 0)


class Budget:
    """Counts sentences as they are compiled. Lines that differ only in their angles, offsets and
    names unfold alike, so the first of them counts for all."""

    def __init__(self, source: SpecText) -> None:
        self._source = source
        self._alike: dict[str, list[str]] = {}
        self._made, self._foreseen = [0, 0, 0], [0, 0, 0]

    def open_layer(self, lines: Iterable[int]) -> None:
        self._alike = defaultdict(list)
        self._foreseen = list(self._made)
        for code in map(self._line, lines):
            self._alike[_pattern(code)].append(code)

    def count(self, place: Span, sentences: int, terms: int, dimensions: int) -> None:
        alike = self._alike.pop(_pattern(self._line(place.line)), [])
        for index, amount in enumerate((sentences, terms, dimensions)):
            self._made[index] += amount
            # A repeated line is unfolded again, but makes no further sentence.
            self._foreseen[index] += amount * len(alike if index == 1 else set(alike))
        _check(place, *map(max, self._made, self._foreseen))

    def _line(self, number: int) -> str:
        return code_of(self._source.lines[number - 1])


def _pattern(code: str) -> str:
    return _PLAIN_NUMBER.sub(lambda found: found[1] or "#", code)


def _check(place: Span, sentences: int, terms: int, dimensions: int) -> None:
    if sentences > limits.DETECTORS:
        raise Fatal(place, f"a spec may have at most {limits.DETECTORS:,} detectors")
    if terms > limits.TERMS_IN_SPEC:
        reason = f"the spec unfolds to more than {limits.TERMS_IN_SPEC:,} terms, the limit"
        raise Fatal(place, reason)
    if dimensions > limits.DIMENSIONS:
        reason = f"a spec may have at most {limits.DIMENSIONS:,} dimensions"
        raise Fatal(place, reason, "use a smaller `grid`, or fewer sentences")
