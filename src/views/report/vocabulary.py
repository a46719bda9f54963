"""The vocabulary to click through: each sentence's terms, regions and patches on a few images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.dataset import Split
from ...graph import rewrite
from ...graph.describe.names import Column, Sentence, exact_of
from ...graph.describe.places import plain_place
from ...graph.describe.plain import Phrasebook
from ...graph.graph import Graph
from ...graph.heads import Prototypes
from ...graph.layers import Layer
from ...graph.nodes import Node
from ...graph.pooling import Pooling
from ...graph.trees import pooled_turns
from ...runtime.extract import extract
from ...runtime.network import Network
from ..explain.ground import ground_of
from ..inputs import Pixels
from ..probe.stimuli import STIMULI
from ..sheet import peak_text
from ..show.maps import Box, region_box, sentence_maps
from ..show.terms import (
    Labelled,
    Patch,
    Step,
    contour,
    steps_of,
    strongest_patches,
    surroundings,
    term_map,
)
from .sprites import Sprites

MOST_SENTENCES = 250
MOST_TERMS = 40
MOST_REGIONS = 1024
SAMPLES = 10
PATCHES = 6
_PATCH_PIXELS = 8_000_000
"""Patches are sought in a sample of every class, which has about this many pixels."""
_NORMS = {"layer": "layer", "detector": "sentence", "none": None}
_POOLS = {"mean": "mean", "smooth": "weighted mean", "max": "peak", "count": "count of peaks"}


def vocabulary_view(
    graph: Graph, train: Split | None, classes: Sequence[str], size: Sequence[int], sprites: Sprites
) -> dict[str, Any]:
    """Without training images, the sentences are shown on the probe's shapes."""
    images, names = _shapes(size) if train is None else _samples(train, classes)
    size, sentences = images.shape[2:], graph.sentences[:MOST_SENTENCES]
    network, features = Network(graph, measured=True), extract(graph, images)
    whole, pooled = sentence_maps(graph, images), extract(_only_pooled(graph), images)
    made: dict[tuple[str, Node], Pixels] = {}

    def maps_of(term: Labelled, sentence: Sentence) -> Pixels:
        if term.node == sentence.detector.node:
            return whole[sentence]
        if (key := (sentence.layer.name, term.node)) not in made:
            made[key] = term_map(network, images, term.node, sentence.layer)
        return made[key]

    def tiles(steps: list[Step], sentence: Sentence) -> list[tuple[Step, list[dict[str, Any]]]]:
        """In each image, all of a sentence's maps share one scale."""
        maps = {t: maps_of(t, sentence) for step in steps for t in (*step.terms, step.result)}
        peaks = {term: each.max(axis=(1, 2)) for term, each in maps.items()}
        tops = np.max([*peaks.values()], axis=0)
        drawn = {
            term: {
                "label": term.label,
                "sprite": sprites.of_maps(each, tops),
                "glyph": contour(term.node),
                "peaks": " ".join(map(peak_text, peaks[term])),
            }
            for term, each in maps.items()
        }
        return [(step, [drawn[term] for term in (*step.terms, step.result)]) for step in steps]

    def patch_tile(patch: Patch) -> dict[str, Any]:
        assert train is not None
        view = surroundings(patch.box, size)
        pixels = train.images[patch.image, :, view.top : view.bottom, view.left : view.right]
        return {
            "sprite": sprites.of_images([pixels]),
            "box": percents(patch.box, view),
            "label": classes[train.targets[patch.image]],
            "aspect": pixels.shape[2] / pixels.shape[1],
        }

    absent = 0 if train is None else max(0, len(np.unique(train.targets)) - SAMPLES)
    patches: list[list[Patch]] = [[] for _ in sentences]
    if train is not None:
        train = train.sample(max(50, _PATCH_PIXELS // images[0, 0].size))
        patches = strongest_patches(graph, sentences, train.images, PATCHES)
    ground = None if train is None else ground_of(train.images)
    english = Phrasebook(graph.sentences, ground).headings(sentences)
    entries, layouts, numbers = [], dict[object, int](), []
    regions: list[list[dict[str, Any]]] = []
    for sentence, found in zip(sentences, patches, strict=True):
        steps = steps_of(sentence)
        if long := sum(len(step.terms) for step in steps) > MOST_TERMS:
            steps = [steps[-1]._replace(terms=())]
        browsable = 0 < len(sentence.columns) <= MOST_REGIONS
        entries.append(
            {
                "sentence": sentence,
                "english": english[sentence],
                "exact": exact_of(sentence),
                "long": long,
                "turns": pooled_turns(sentence.detector.node) if sentence.columns else None,
                "browsable": browsable,
                "is_placed": not _covers_all(sentence.detector.pooling),
                "glyph": contour(sentence.detector.node),
                "steps": tiles(steps, sentence),
                "patches": list(map(patch_tile, found)),
            }
        )
        key = sentence.layer.cell, sentence.detector.pooling
        if browsable and layouts.setdefault(key, len(regions)) == len(regions):
            regions.append(_regions(sentence, size))
        pooling, own = sentence.detector.pooling, sentence.columns
        numbers.append(
            {
                "name": sentence.name,
                "english": english[sentence],
                "layout": layouts.get(key),
                "values": features[:, own].astype(float).round(4).tolist() if browsable else None,
                "pooled": _rounded(pooled[:, own]) if browsable else None,
                "pool": _POOLS[pooling.pool],
                "power": pooling.power,
                "ramp": pooling.ramp,
                "norm": _NORMS[sentence.layer.normalise],
            }
        )
    return {
        "entries": entries,
        "left_out": len(graph.sentences) - len(sentences),
        "sprite": sprites.of_images(images),
        "images": names,
        "aspect": size[1] / size[0],
        "searched": 0 if train is None else len(train),
        "classes_left_out": absent,
        "script": {"sentences": numbers, "layouts": regions},
    }


def _covers_all(pooling: Pooling) -> bool:
    areas = (math.prod(last - first + 1 for first, last in each.stretches) for each in pooling.kept)
    return sum(areas) >= math.prod(pooling.grid)


def _only_pooled(graph: Graph) -> Graph:
    """It gives the same dimensions before any power, ramp or norm."""

    def bare(layer: Layer) -> Layer:
        detectors = tuple(rewrite.repooled(d, power=1, ramp=None) for d in layer.detectors)
        return layer.model_copy(update={"normalise": "none", "detectors": detectors})

    return rewrite.values_of(map(bare, graph.layers), Prototypes())


def _rounded(values: Pixels) -> list[list[float]]:
    return [[float(f"{value:.4g}") for value in row] for row in values.tolist()]


def _regions(sentence: Sentence, size: Sequence[int]) -> list[dict[str, Any]]:
    pooling, whole = sentence.detector.pooling, Box(0, 0, size[1], size[0])
    return [
        {
            "name": Column(sentence, *region).name.removeprefix(sentence.name),
            "where": plain_place(region).where,
            "box": percents(region_box(sentence, region, size), whole),
            "finest": region.grid == pooling.grid,
        }
        for region in pooling.kept
    ]


def percents(box: Box, view: Box) -> list[float]:
    """Left, top, width and height of a box, in percent of a view."""
    wide, high = view.right - view.left, view.bottom - view.top
    shares = (
        (box.left - view.left) / wide,
        (box.top - view.top) / high,
        (box.right - box.left) / wide,
        (box.bottom - box.top) / high,
    )
    return [round(100 * share, 2) for share in shares]


def _samples(train: Split, classes: Sequence[str]) -> tuple[Pixels, list[str]]:
    """The first image of each class; of few classes, several."""
    present = np.unique(train.targets)[:SAMPLES]
    each = max(1, 6 // len(present))
    rows = np.concatenate([np.flatnonzero(train.targets == label)[:each] for label in present])
    return train.images[rows], [classes[label] for label in train.targets[rows]]


def _shapes(size: Sequence[int]) -> tuple[Pixels, list[str]]:
    pictures = [
        shape.draw([30], shape.values[len(shape.values) // 2], size=(size[0], size[1]))
        for shape in STIMULI.values()
    ]
    return np.stack(pictures), list(STIMULI)
