"""How a spec reads its pictures. Every entry point asks here, so all read a picture alike.

An option comes first, then what the spec states, and the data decides the rest. A page that states
its size needs no data, and reads colour only if a word tells the channels apart.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset, Split
from ..data.load import Data, as_dataset
from ..data.prepare.arrays import Prepared, blocks, faintest
from ..data.prepare.pixels import conform, join
from ..data.preprocessing import Preprocessing, Stated
from ..errors import DataError, SightwordError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import VOTING, Votes
from ..graph.images import ImageRules

Look = Callable[..., Preprocessing]
"""Settles a rule from the pictures at hand, given the keyword ``stated``."""

_SETTINGS = {"height": "size", "width": "size", "scale": "white", "offset": "black"}


def stated(*graphs: Graph | None) -> Stated:
    """What some specs say about the pictures that they are all to read."""
    found: dict[str, Any] = {}
    for graph in filter(None, graphs):
        rules, own = graph.images, dict[str, Any]()
        if rules.size:
            own["height"], own["width"] = rules.size
        if rules.resize:
            own["resize"] = rules.resize
        if rules.white is not None:
            own["scale"], own["offset"] = rules.white - rules.black, rules.black
        if rules.channels:
            own["channels"], own["measured"] = rules.channels, True
        elif _is_page(graph) and graph.colour_words:
            own["channels"] = 3
        for key, value in own.items():
            if found.setdefault(key, value) != value:
                name = _SETTINGS.get(key, key)
                raise SightwordError(f"these specs differ in `{name}`; score them separately")
    if graphs and all(graph and _decodes_as_version_1(graph) for graph in graphs):
        found["decode"] = 1
    return found


def stating(graph: Graph, rule: Preprocessing) -> Graph:
    """The spec with all that it must say in order to read pictures by this rule."""
    before, usual = graph.images, (rule.offset, rule.scale) == (0, 255)
    images = ImageRules(
        size=rule.shape[1:],
        resize=None if rule.resize == "stretch" and not before.resize else rule.resize,
        white=None if usual and before.white is None else rule.offset + rule.scale,
        black=rule.offset,
        channels=rule.channels if rule.measured else None,
        decode=2 if _is_page(graph) and rule.decode == 2 else before.decode,
    )
    return graph if images == before else changed(graph, images=images)


def rule_for(graph: Graph, look: Look) -> Preprocessing:
    """How a spec reads pictures that are not a data set."""
    if _is_page(graph) and (own := own_rule(graph)):
        return own
    rule = with_channels_of(graph, look(stated=stated(graph)))
    # With or without a size, a page's text takes a very dark picture for too dark.
    return rule.model_copy(update={"faintest": 1.0}) if _is_page(graph) else rule


def own_rule(graph: Graph) -> Preprocessing | None:
    """How a spec reads pictures by its own account; None if it gives no size."""
    if not (graph.images.size or graph.finds):
        return None
    fewest = graph.fewest_channels
    assumed = {"channels": fewest, "measured": True} if fewest > 3 else {"channels": 3}
    fields = {"height": 1, "width": 1, **assumed, **stated(graph)}
    magnify = (graph.images.magnify or 1) if graph.finds else None
    return with_channels_of(graph, Preprocessing(**fields, magnify=magnify))


def with_channels_of(graph: Graph, rule: Preprocessing) -> Preprocessing:
    graph.check_channels(rule.channels)
    if rule.measured or not _is_page(graph):
        return rule
    reads_colour = graph.colour_words or graph.fewest_channels
    return rule.model_copy(update={"channels": 3 if reads_colour else 1})


def data_for(graph: Graph, data: Data) -> Dataset:
    """A data set as this spec reads it, whatever colour it may come to use in a search."""
    graph.check_names_pictures("naming whole pictures")
    dataset = as_dataset(data, stated=stated(graph))
    rule, wanted = dataset.preprocessing, stated(graph)
    if wanted.get("measured") and wanted["channels"] != rule.channels:
        raise DataError(
            f"{dataset.name} was read as {rule} images, but the spec needs"
            f" channels={wanted['channels']}; give that to load_data, or pass the data unread"
        )
    for name, keys in (("resize", ["resize"]), ("scale", ["scale", "offset"])):
        own = {key: wanted[key] for key in keys if key in wanted}
        if dataset.decided.get(name) == "given" or rule == rule.model_copy(update=own):
            continue
        if name in dataset.decided:
            raise DataError(
                f"{dataset.name} was read with {name}={getattr(rule, name)!r}, but the spec needs"
                f" {name}={wanted[name]!r}; give that to load_data, or pass the data unread"
            )
        rule = rule.model_copy(update=own)
    rule = rule.model_copy(update={"decode": wanted.get("decode", rule.decode)})
    return replace(dataset, preprocessing=rule)


def as_read_by(graph: Graph, data: Data) -> Dataset:
    """A data set exactly as this spec reads it."""
    dataset = data_for(graph, data)
    rule = with_channels_of(graph, dataset.preprocessing)
    if rule == dataset.preprocessing:
        return dataset
    train, test = (_conformed(part, rule) for part in (dataset.train, dataset.test))
    rule = rule.model_copy(update={"faintest": faintest(train.images)})
    return replace(dataset, train=train, test=test, preprocessing=rule)


def _conformed(part: Split, rule: Preprocessing) -> Split:
    none = np.zeros((0, *rule.shape), np.uint8)
    images = join([none, *(conform(block, rule) for _, block in blocks(np.asarray(part.images)))])
    is_marked = isinstance(part.images, Prepared)
    return replace(part, images=images.view(Prepared) if is_marked else images)


def _is_page(graph: Graph) -> bool:
    return graph.head.kind in VOTING


def _decodes_as_version_1(graph: Graph) -> bool:
    """A page that was fitted before there was a ``decode`` has its size and votes, and no more."""
    rules = graph.images
    is_fitted = isinstance(graph.head, Votes) and bool(graph.head.classes and rules.size)
    is_older = not (rules.decode or rules.channels or graph.fewest_channels)
    return rules.decode == 1 or (is_fitted and is_older)
