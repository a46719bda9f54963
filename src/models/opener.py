"""What was asked to be scored: specs and models, opened and named."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..compiler.spec_files import Spec, as_graph, bundled, find_specs
from ..errors import SightwordError
from ..graph.diagnostics import Diagnostic, SpecError
from ..graph.graph import Graph
from .container import is_model_file
from .model import Model, load_model

Entry = Spec | Model
Named = list[tuple[str, Graph | Model]]


def gather(specs: Entry | Iterable[Entry] | Mapping[str, Entry]) -> Named:
    """Compile or load everything, and report the mistakes of all the specs together."""
    if isinstance(specs, str | os.PathLike | Graph | Model):
        specs = [specs]
    given = list(specs.items()) if isinstance(specs, Mapping) else [("", each) for each in specs]
    if not given:
        raise SightwordError("there are no specs to score")
    named: Named = []
    mistakes: list[Diagnostic] = []
    for number, (name, entry) in enumerate(given, 1):
        try:
            found = _find(entry)
        except SpecError as error:
            mistakes += error.diagnostics
            continue
        for each in found:
            own = _shown(each) if isinstance(each, Path) else f"spec {number}"
            try:
                named.append((name if name and len(found) == 1 else own, open_entry(each)))
            except SpecError as error:
                mistakes += error.diagnostics
    if mistakes:
        raise SpecError(mistakes)
    return named


def _find(entry: Entry) -> list[Entry]:
    if isinstance(entry, str):
        # os.path, since Path.exists raises on a spec's text that is too long for a file name.
        on_disk = entry and os.path.exists(entry)  # noqa: PTH110
        is_path = entry.lower().endswith(".sight") and not {"\n", "#"} & set(entry)
        entry = Path(entry) if on_disk or is_path or entry in bundled() else entry
    return list(find_specs([entry])) if isinstance(entry, os.PathLike) else [entry]


def open_entry(entry: Entry) -> Graph | Model:
    """A model if the entry is one or names one's file, and otherwise a compiled spec."""
    if isinstance(entry, Path) and is_model_file(entry):
        return load_model(entry)
    return entry if isinstance(entry, Model) else as_graph(entry)


def _shown(path: Path) -> str:
    """A bundled spec goes by its short name, not by where the package is installed."""
    short = f"{path.parent.name}/{path.stem}"
    return short if bundled().get(short) == path else str(path)
