"""The kinds that come with the package: the prelude, and the libraries that a spec may import."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

from ..graph.diagnostics import Span, SpecText
from ..graph.kinds import expression as e
from ..graph.kinds.library import Library
from .source import split_lines
from .syntax.parse import parse

LIBRARIES = ("shapes",)


@cache
def built_in(libraries: tuple[str, ...] = ()) -> Library:
    """The prelude's kinds and those of some libraries."""
    return Library((d for name in ("", *libraries) for d in _definitions(name)), None)


@cache
def _definitions(library: str) -> list[e.Definition]:
    name = f"{library or 'prelude'}.sight"
    text = files("sightword.grammar").joinpath(name).read_text(encoding="utf-8")
    statements, _ = parse(SpecText(name, split_lines(text)))
    found = (each for each in statements if isinstance(each, e.Definition))
    return [replace(e.placed(each, Span()), library=library) for each in found]


def offered(library: str) -> list[str]:
    """A library's kinds, without the helpers that they are made of."""
    return [d.name.text for d in _definitions(library) if not d.name.text.startswith("_")]
