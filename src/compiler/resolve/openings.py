"""The opening lines of a very long file, so that one full of mistakes is refused before it is read.

Parsing 50,000 lines takes many seconds, and what is wrong with a line may be put right further
down: by a definition, a name, a setting or the head. An opening keeps just those later lines.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...graph import limits, settings
from ...graph.diagnostics import SpecText
from ...graph.images import ImageRules
from ..syntax.lexing import code_of, opens_votes

_LONG = 4_000
_FIRST = 500
"""Both count the lines that hold code."""
_BUILT_IN = {*settings.TYPES, *settings.RAMP, *ImageRules.model_fields}
_WORD = re.compile(r"[^\W\d]\w*")
_KEY = re.compile(r"(\w+) *=")
_KEYWORD = re.compile(r"(define|layer|head|import)\b(?! *=)")
_HEADER = re.compile(r"define (\w+)([^:]*)|(\w+) *:")


class Opening(NamedTuple):
    source: SpecText
    """The file with most of its later lines blank."""
    last_line: int
    """Up to here, its mistakes are those of the whole file."""


def openings(source: SpecText) -> Iterator[Opening]:
    """Ever longer ones, up to half of the file. An ordinary file has none."""
    if len(source.lines) <= _LONG:
        return
    lines = [(n, code) for n, code in enumerate(map(code_of, source.lines), 1) if code]
    size = _FIRST
    while len(lines) > max(_LONG, 2 * size):
        last = lines[size - 1][0]
        later = _bearing_on(lines, last)
        if len(later) <= _LONG:
            kept = (t if n <= last or n in later else "" for n, t in enumerate(source.lines, 1))
            yield Opening(SpecText(source.file, tuple(kept)), last)
        size *= 4


def _bearing_on(lines: Sequence[tuple[int, str]], last: int) -> set[int]:
    """The later lines that can change the meaning of those up to ``last``."""
    firsts: dict[object, int] = {}
    """Of lines that have the same effect, or else contradict each other, the first is enough."""
    givers: dict[str, dict[str, int]] = defaultdict(dict)
    """For each word, the first line that makes it a name, an option or a parameter."""
    layer, imports, voting = 0, 0, False
    for number, code in lines:
        if keyword := (found := _KEYWORD.match(code)) and found[1]:
            voting = opens_votes(code.split())
            layer += keyword == "layer"
        if number <= last or layer > limits.LAYERS:
            continue
        if keyword in ("layer", "head"):
            firsts.setdefault((keyword, layer), number)
        elif keyword == "import":
            if (imports := imports + 1) <= limits.IMPORTS + 1:
                firsts[number] = number
        elif _KEY.match(code):
            keys = [key for key in _KEY.findall(code) if key in _BUILT_IN]
            firsts.setdefault((layer, *keys), number)
        elif not voting:
            if not (keyword or code.startswith("says")):
                # It takes the lines that run on, which would else go to the opening's last.
                firsts.setdefault("sentence", number)
            if header := _HEADER.match(code):
                givers[header[1] or header[3]].setdefault("name", number)
                options = _KEY.findall(header[2] or "")
                for word in _WORD.findall(header[2] or ""):
                    givers[word].setdefault("option" if word in options else "parameter", number)
    codes, found_lines = dict(lines), {*firsts.values()}
    waiting = [number for number in codes if number <= last or number in found_lines]
    for number in waiting:
        for word in _WORD.findall(codes[number]):
            new = {*givers.pop(word, {}).values()} - found_lines
            found_lines |= new
            waiting += new
    return found_lines
