"""Where specs come from: text, files, folders, and those bundled with the package."""

import os
import warnings
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from ..errors import SightwordError
from ..graph import limits
from ..graph.diagnostics import Diagnostic, Source, SpecError, SpecWarning, suggest
from ..graph.graph import Graph
from .resolve.resolver import Resolver
from .syntax.lexing import split_lines

Spec = str | os.PathLike[str] | Graph
"""Text, a file, or a compiled Graph."""


def compile_spec(text: str, *, file: str = "<spec>") -> Graph:
    """Compile a spec. Raises SpecError with every mistake; ``file`` names it in messages.

    >>> compile_spec("junction 30 90")
    <Graph edges: 7, shapes: 1; 359 dimensions; head prototypes>
    """
    graph, notes = compile_quietly(text, file)
    for note in notes:
        warnings.warn(str(note), SpecWarning, stacklevel=2)
    return graph


def compile_quietly(text: str, file: str) -> tuple[Graph, list[Diagnostic]]:
    """The Graph and its warnings."""
    if len(text) > limits.FILE_CHARACTERS:
        reason = f"a spec may have at most {limits.FILE_CHARACTERS:,} characters"
        raise SpecError([Diagnostic(reason, file=file)])
    source = Source(file, split_lines(text))
    resolver = Resolver(source)
    graph = resolver.run()
    if graph is None:
        found = dict.fromkeys(map(source.diagnose, resolver.mistakes))
        raise SpecError(sorted(found, key=lambda d: (not d.line, d.line, d.column)))
    return graph, [source.diagnose(warning, "warning") for warning in resolver.warnings]


def read_text(path: Path) -> str:
    """The text of a spec file, up to just past the limit."""
    try:
        with path.open(encoding="utf-8-sig") as stream:
            return stream.read(limits.FILE_CHARACTERS + 1)
    except UnicodeDecodeError:
        problem = Diagnostic("this file is not UTF-8 text", "save it as UTF-8", str(path))
        raise SpecError([problem]) from None


def read_spec(path: str | os.PathLike[str]) -> Graph:
    """Compile a ``.sight`` file, or a bundled spec named as ``full`` or ``depth/full``.

    >>> read_spec("depth/full").dimensions
    871
    """
    found = locate(path)
    if found.is_dir():
        raise SightwordError(f"{path} is a folder; name one spec in it")
    return compile_spec(read_text(found), file=str(found))


def as_graph(spec: Spec) -> Graph:
    """A string is a spec's text, unless it is one line that names a file or bundled spec."""
    if isinstance(spec, Graph):
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise SightwordError(f"a spec is text, a path or a Graph, not {type(spec).__name__}")
    if isinstance(spec, str):
        is_path = spec.lower().endswith(".sight") and not {"\n", "#"} & set(spec)
        if not is_path and spec not in bundled():
            return compile_spec(spec)
    return read_spec(spec)


def bundled() -> dict[str, Path]:
    """The package's own specs and their folders, under each name that they answer to."""
    root = Path(str(files("sightword.specs")))
    found: dict[str, Path] = {}
    for path in sorted(root.glob("*/*.sight")):
        group = path.parent.name
        found |= {group: path.parent, path.stem: path, f"{group}/{path.stem}": path}
    return found


def locate(path: str | os.PathLike[str]) -> Path:
    """A file or folder on disk, or else the bundled one of that name."""
    if Path(path).exists():
        return Path(path)
    known = bundled()
    name = Path(path).as_posix().removeprefix("specs/")
    # A bare `best.sight` is the user's own missing file, never one of ours.
    name = name.removesuffix(".sight") if "/" in name else name
    if name in known:
        return known[name]
    beside = [str(other) for other in Path(path).parent.glob("*.sight")]
    hint = suggest(os.fspath(path), [*beside, *known])
    raise SpecError([Diagnostic("there is no such file or bundled spec", hint, os.fspath(path))])


def find_specs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files named, and the ``.sight`` files of the folders named, in order of name."""
    found: list[Path] = []
    for path in map(locate, paths):
        if not path.is_dir():
            found.append(path)
            continue
        inside = [p for p in path.iterdir() if p.suffix.lower() == ".sight" and p.name[0] != "."]
        if not inside:
            raise SightwordError(f"{path} has no .sight files")
        found += sorted(inside)
    return found
