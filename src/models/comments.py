"""The comments that Sightword writes at the top of a spec, and what can be told from them."""

import re
import textwrap

from ..graph.graph import Graph

SEARCHED = "Written by sightword search."
HOW_TO_READ = (
    "A sentence is 0 up to its `from` and 1 from its `to`. Each class multiplies its sentences by"
    " their votes and adds them up, and the most points win."
)
HOW_TO_READ_FINDS = (
    "A sentence is 0 up to its `from` and 1 from its `to`. In each cell, a class multiplies its"
    " sentences by their votes and adds them up. Cells with points above 0 are found."
)
HOW_TO_READ_COUNTS = "The count is the sum of those points, divided by `each`."
HOW_TO_READ_LIMITS = "Each `from` is a limit that most good pictures keep to."
STEERED = "Those images also chose its sentences, so new ones may score lower."
STOPPED_EARLY = "The time limit stopped the search early."
NO_SIGNAL = "This page is empty: no sentence told the classes apart better than chance."
NO_TIME = "This page is empty: the time ran out before any sentence was confirmed."
ALWAYS_ONE_ANSWER = "It always answers with the class that starts with the most points."

_FIGURES = (
    r"(?:Validation|\d+-fold cross-validated) [\w-]+: [\d.]+%\.",
    r"Set to find [\d.e-]+% of .+? of the others\.",
    *map(re.escape, (STEERED, NO_SIGNAL, NO_TIME, ALWAYS_ONE_ANSWER)),
)
"""What stops being true when a page is fitted again."""


def comment(*sentences: str) -> str:
    """The sentences as comment lines. Each begins a line, and an empty one is left out."""
    wrapper = textwrap.TextWrapper(78, break_long_words=False, break_on_hyphens=False)
    lines = (line for text in sentences for line in wrapper.wrap(text))
    return "".join(f"# {line}\n" for line in lines)


def searched(metric: str, score: float) -> tuple[str, str]:
    """How the opening comment of a searched spec begins."""
    return f"{SEARCHED} Validation {metric}: {100 * score:.2f}%.", STEERED


def renewed(text: str, *sentences: str) -> str:
    """The spec without the figures in its opening comment, which ends with these sentences."""
    opening = re.match(r"(?:[ \t]*#.*\n)*", text)
    assert opening
    kept = opening[0]
    for figure in _FIGURES:
        # A sentence may run on over several lines.
        pattern = re.sub(r"\\? ", lambda _: r"(?: |\n# )", figure)
        kept = re.sub(rf"^# {pattern}\n| {pattern}", "", kept, flags=re.MULTILINE | re.DOTALL)
    return kept + comment(*sentences) + text[opening.end() :]


def was_searched(graph: Graph) -> bool:
    """Whether the text that it was compiled from says that a search chose its sentences."""
    lines = graph.origin.source.lines if graph.origin else ()
    return any(line.startswith(f"# {SEARCHED}") for line in lines)
