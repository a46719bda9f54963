"""Hints for a line that says in its own words what a form or a library would say."""

import re
from collections.abc import Collection

from ...graph.diagnostics import Mistake, SpecText
from ...graph.spelling import fold
from ..libraries import LIBRARIES, offered
from .imports import Imported

_NOT_UNDERSTOOD = "there is no word", "unexpected", "expected", "one value too many"
_UNDERSTOOD = (
    r'#.*|"[^"]*"|with +(mirror|slack|average|length)|somewhere +(above|below|left|right)|= *\w+'
)
_FORMS = {
    r"\bany (angle|direction|orientation)|\brotat|\bturned\b": "`(a and b) with any turn`",
    r"\bmirror|\bflip": "`(a and b) with mirror`",
    r"\bat least\b|\b(one|two|three|four|five) of\b": "`2 of (a, b, c)`",
    r"\bhow many\b|\bnumber of\b|\bcount\b": "`(a > 0.5) pool=count`",
    r"\b(somewhere|above|below|left of|right of)\b": "`a and b somewhere above`",
    r"\b(near|nearby|within|slack)\b": "`a and b with slack 2`",
    r"\b(average|averaged|smoothed)\b": "`a with average 2`",
    r"\b(long|length)\b": "`darkline 0 with length 12`",
    r"\b(import|include|use|require)\b": '`import shapes` or `import "mine.sight"`',
}


def better_hint(
    mistake: Mistake, source: SpecText, imported: Imported, named: Collection[str]
) -> str:
    """The mistake's own hint, unless there is a better. ``named`` are the spec's names."""
    line, column, width = mistake.span
    if not (line and mistake.reason.startswith(_NOT_UNDERSTOOD)) or "did you mean" in mistake.hint:
        return mistake.hint
    text = fold(source.lines[line - 1])
    if file := imported.withheld.get(text[column - 1 : column - 1 + width]):
        return f"it is not imported, since it reads a sentence of {file}"
    code = re.sub(_UNDERSTOOD, "", text)
    for library in sorted({*LIBRARIES} - imported.libraries):
        for kind in offered(library):
            if kind not in named and re.search(rf"\b{kind}\b", code):
                return mistake.hint or f"`{kind}` comes with `import {library}`"
    forms = (form for said, form in _FORMS.items() if re.search(said, code))
    return next((f"write {form}" for form in forms), mistake.hint)
