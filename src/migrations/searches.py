"""Search folders of version 1, which kept the Graphs of their front only as spec files."""

from contextlib import suppress
from pathlib import Path

from ..compiler.spec_files import read_spec
from ..graph.diagnostics import SpecError
from ..graph.frozen import changed
from ..search.result import SearchResult


def with_front_graphs(result: SearchResult, folder: Path) -> SearchResult:
    """A point whose file is gone or broken stays without a Graph."""
    front = list(result.front)
    for index, point in enumerate(front):
        with suppress(SpecError):
            graph = point.graph or read_spec(folder / point.file)
            picked = graph == result.graph
            front[index] = changed(point, graph=graph, terms=graph.terms, picked=picked)
    return changed(result, front=front)
