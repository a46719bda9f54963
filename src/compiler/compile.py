"""A spec's text to a Graph, or to every mistake in it."""

import warnings

from ..graph.diagnostics import Diagnostic, SpecError, SpecWarning
from ..graph.graph import Graph
from .source import source_of


def compile_spec(text: str, *, file: str = "<spec>") -> Graph:
    """Compile a spec. Raises SpecError with every mistake; ``file`` names it in messages.

    The files that it imports are looked for beside ``file``.

    >>> compile_spec("junction 30 90")
    <Graph edges: 7, shapes: 1; 359 dimensions; head prototypes>
    """
    graph, notes = compile_quietly(text, file)
    for note in notes:
        warnings.warn(str(note), SpecWarning, stacklevel=2)
    return graph


def compile_quietly(text: str, file: str) -> tuple[Graph, list[Diagnostic]]:
    """The Graph and its warnings."""
    # Here and not above, so that using a stored model never loads lark.
    from .resolve.resolver import resolve

    source = source_of(text, file)
    graph, notes = resolve(source)
    if graph is None:
        found = dict.fromkeys(map(source.diagnose, notes.mistakes))
        raise SpecError(sorted(found, key=lambda d: (not d.line, d.line, d.column)))
    return graph, [source.diagnose(warning, "warning") for warning in notes.warnings]
