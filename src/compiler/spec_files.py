"""Spec files: the user's own, folders of them, and those bundled with the package."""

import os
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from ..errors import SightwordError
from ..files import is_safetensors
from ..graph.diagnostics import Diagnostic, SpecError
from ..graph.graph import Graph
from ..graph.words import WORDS
from ..wording import suggest
from .compile import compile_spec
from .source import read_text

Spec = str | os.PathLike[str] | Graph
"""Text, a file, or a compiled Graph."""


def read_spec(path: str | os.PathLike[str]) -> Graph:
    """Compile a ``.sight`` file, or a bundled spec named as ``full`` or ``depth/full``.

    >>> read_spec("depth/full").dimensions
    871
    """
    found = locate(path)
    if found.is_dir():
        raise SightwordError(f"{path} is a folder; name one spec in it")
    if found.is_file() and is_safetensors(found):
        raise SightwordError(f"{path} is a fitted model, not a spec")
    return compile_spec(read_text(found), file=str(found))


def as_path(spec: object) -> Path | None:
    """The file, folder or bundled spec that is meant. Any other string is a spec's text."""
    if not isinstance(spec, str):
        return Path(spec) if isinstance(spec, os.PathLike) else None
    named = spec.lower().endswith(".sight") and not {"\n", "#"} & set(spec)
    # os.path, since Path.exists raises on a spec's text that is too long for a file name.
    on_disk = os.path.exists(spec) and spec not in WORDS  # noqa: PTH110
    return Path(spec) if named or on_disk or spec in bundled() else None


def as_graph(spec: Spec) -> Graph:
    if isinstance(spec, Graph):
        return spec
    if path := as_path(spec):
        return read_spec(path)
    if not isinstance(spec, str):
        raise SightwordError(f"a spec is text, a path or a Graph, not {type(spec).__name__}")
    return compile_spec(spec)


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
