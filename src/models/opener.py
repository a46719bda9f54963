"""Whatever a user may name, opened: a spec, a model, a baseline, a search or a torch module."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel
from torch import nn

from ..compiler.spec_files import Spec, as_graph, as_path, bundled, find_specs, locate, read_spec
from ..data.preprocessing import Preprocessing
from ..errors import ModelError, SightwordError
from ..graph.diagnostics import for_each
from ..graph.graph import Graph
from ..graph.heads import VOTING
from ..runtime.network import Network
from ..wording import listing
from .baselines.baseline import Baseline, load_baseline
from .container import format_of
from .model import Model, load_model, page_model
from .reading import Look, rule_for

Entry = Spec | Model
_NOUNS: dict[type, str] = {
    Graph: "a spec",
    Model: "a fitted model",
    Baseline: "a trained baseline",
    nn.Module: "a torch module",
}


class Opened(NamedTuple):
    item: Any
    name: str
    """Its path, or the name that it was given; empty if it has neither."""
    search: Any = None
    """The result or folder of the search that found it."""


def open_one(source: Any, *wanted: type) -> Opened:
    """The thing itself, its file, or a spec's text; refused unless it is of a ``wanted`` type.

    A fitted SpecClassifier stands for its model, and a search for its winner.
    """
    opened = _open(source)
    if isinstance(opened.item, Network) and nn.Module not in wanted:
        return opened._replace(item=opened.item.graph)
    if not isinstance(opened.item, wanted):
        nouns = (noun for kind, noun in _NOUNS.items() if isinstance(opened.item, kind))
        found = next(nouns, f"a {type(opened.item).__name__}")
        needed = listing([_NOUNS[kind] for kind in wanted])
        raise ModelError(f"{opened.name or 'this'} is {found}, not {needed}")
    return opened


def _open(source: Any) -> Opened:
    if isinstance(source, tuple(_NOUNS)):
        return Opened(source, "")
    if hasattr(source, "fit") and hasattr(source, "predict"):
        if not isinstance(model := getattr(source, "model_", None), Model):
            raise ModelError(f"this {type(source).__name__} is not a fitted SpecClassifier")
        return Opened(model, "")
    if isinstance(graph := getattr(source, "graph", None), Graph):
        if hasattr(source, "offsets"):  # A candidate of a vocabulary.
            return Opened(graph, str(source))
        return Opened(graph, "", source)
    if (path := as_path(source)) is None:
        return Opened(as_graph(source) if isinstance(source, str) else source, "")
    path = locate(path)
    if (path / "run.json").exists():
        if not (path / "best.sight").exists():
            raise SightwordError(f"the search in {path} has not finished; run its command again")
        return Opened(read_spec(path / "best.sight"), str(path), path)
    if (path / "page.sight").exists():
        raise SightwordError(f"{path} is a build's folder; name its page.model or its best.model")
    if path.is_dir():
        raise SightwordError(f"{path} is not a search folder; name one spec in it")
    if path.is_file() and (format := format_of(path)) is not None:
        load = load_baseline if format == "sightword-baseline" else load_model
        return Opened(load(path), str(path))
    # A bundled spec goes by its short name, not by where the package is installed.
    short = f"{path.parent.name}/{path.stem}"
    return Opened(read_spec(path), short if bundled().get(short) == path else str(path))


def open_all(sources: Any, *wanted: type) -> list[tuple[str, Any]]:
    """One source or several, by name. The mistakes of all the specs are reported together.

    A folder stands for its specs. Names are given in a mapping, or as ``(name, source)`` pairs.
    """
    if isinstance(sources, Mapping) and not hasattr(sources, "graph"):
        sources = list(sources.items())
    elif isinstance(sources, (str, BaseModel, Mapping, *_NOUNS)) or not isinstance(
        sources, Iterable
    ):
        sources = [sources]

    def named(numbered: tuple[int, Any]) -> list[tuple[str, Any]]:
        number, entry = numbered
        given, source = entry if isinstance(entry, tuple) and len(entry) == 2 else ("", entry)
        parts = find_specs([path]) if (path := as_path(source)) else [source]
        found = []
        for item, name, _ in for_each(parts, lambda part: open_one(part, *wanted)):
            own = f"baseline {item.kind}" if isinstance(item, Baseline) else f"spec {number}"
            found.append((str(given) if given and len(parts) == 1 else name or own, item))
        return found

    return [each for found in for_each(enumerate(sources, 1), named) for each in found]


def graph_of(subject: Graph | Model) -> Graph:
    return subject.graph if isinstance(subject, Model) else subject


def model_of(subject: object) -> Model | None:
    return subject if isinstance(subject, Model) else None


def open_model(source: Any, look: Look | None = None) -> Model:
    """A model, or a page as the model that it is. ``look`` reads a missing size off the images."""
    item, name, _ = open_one(source, Graph, Model)
    if isinstance(item, Model):
        return item
    if item.head.kind not in VOTING:
        raise ModelError(f"{name or 'this'} is a spec, not a model; `sightword fit` writes models")
    return page_model(item, look and rule_for(item, look), name or "the page")


def rule_of(subject: Graph | Model, look: Look) -> Preprocessing:
    return subject.preprocessing if isinstance(subject, Model) else rule_for(subject, look)


def open_subject(source: Entry) -> Graph | Model:
    subject: Graph | Model = open_one(source, Graph, Model).item
    return subject
