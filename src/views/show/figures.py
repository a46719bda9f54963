"""Pictures of what a spec sees: its maps, a sentence put together, and its favourite patches."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from ...errors import SightwordError
from ...graph.describe.line import rectangles, write_regions
from ...graph.describe.names import Sentence
from ...graph.graph import Graph
from ...graph.pooling import Region
from ...models.opener import Entry, graph_of, open_subject, rule_of
from ...runtime.network import Network
from .. import sheet as draw
from ..draw.boxes import find_sentence
from ..figures import Picture, literal
from ..inputs import Pixels, look_at, many_images, one_image
from ..probe.layers import no_such_layer
from ..sheet import FAINT, Sheet, tile_size, wrapped
from .maps import region_box, sentence_maps
from .terms import Labelled, Step, contour, steps_of, strongest_patches, surroundings, term_map

Names = str | Sequence[str]

MOST_MAPS = 160
MOST_ROWS = 48
MOST_PATCHES = 16
TERMS_IN_ROW = 4
MARGIN = 0.15


def show_maps(spec: Entry, image: Any, *, layer: str | None = None) -> Picture:
    """Draw each detector's map for one image. ``spec`` may be a model, and ``image`` a file.

    >>> import sightword as sw
    >>> image = sw.load_data("digits", size=16).test.images[0]
    >>> len(sw.show_maps("junction 30 90", image).axes)  # The image, 7 words and the junction.
    9
    """
    graph, pixels = _open(spec, image)
    sentences = _first(_choose(graph, None, layer), MOST_MAPS, "a layer")
    maps, size = sentence_maps(graph, pixels), pixels.shape[2:]
    layers: dict[str, list[Sentence]] = {}
    for sentence in sentences:
        layers.setdefault(sentence.layer.name, []).append(sentence)
    columns = min(8, max(map(len, layers.values())))
    tile = tile_size(size, 1.05)
    across, down, heading = tile[0] + 0.1, tile[1] + 0.4, 0.3
    heights = [heading + math.ceil(len(each) / columns) * down for each in layers.values()]
    left, top = MARGIN + across + 0.15, MARGIN
    sheet = Sheet(left + max(columns * across, 3.6) + MARGIN, MARGIN + sum(heights))
    draw.put_image(sheet.tile(MARGIN, top + heading, tile), pixels[0])
    sheet.write(MARGIN, top + heading + tile[1] + 0.04, [f"image, {size[0]}×{size[1]}"], 7.5)
    for (name, members), height in zip(layers.items(), heights, strict=True):
        rows, wide = maps[members[0]].shape[1:]
        title = f"layer {literal(name, 24)}: {rows}×{wide} cells"
        sheet.write(left, top + 0.04, [title], 10, weight="bold")
        for index, sentence in enumerate(members):
            x, y = left + index % columns * across, top + heading + index // columns * down
            axes, values = sheet.tile(x, y, tile), maps[sentence][0]
            draw.put_map(axes, values, sentence.layer.cell, size, float(values.max()))
            draw.put_glyph(axes, contour(sentence.detector.node))
            draw.put_peak(axes, float(values.max()))
            _put_places(axes, sentence, size)
            sheet.write(x, y + tile[1] + 0.04, wrapped(sentence.label, across, 7.5, 2), 7.5)
        top += height
    return sheet.picture


def show_sentence(spec: Entry, image: Any, sentence: Names | None = None) -> Picture:
    """Draw a sentence, or each of a list, put together from the maps of its terms.

    By default, that is every sentence that has an operator.
    """
    graph, pixels = _open(spec, image)
    sentences = _choose(graph, sentence, None)
    if sentence is None:
        sentences = [each for each in sentences if steps_of(each)[0].terms] or sentences
    chosen = [(each, _rows(each)) for each in sentences]
    every = [row for _, rows in chosen for row in rows]
    if len(every) > MOST_ROWS:
        raise SightwordError(
            f"that takes {len(every):,} rows of terms and a picture holds {MOST_ROWS};"
            " choose fewer or shorter sentences"
        )
    network, size = Network(graph, measured=True), pixels.shape[2:]
    whole = sentence_maps(graph, pixels)
    tile = tile_size(size, 1.15)
    across, down = tile[0] + 0.5, tile[1] + 0.38
    columns = 2 + max(len(terms) for _, terms, _ in every)
    width = max(2 * MARGIN + tile[0] + (columns - 1) * across, 4.0)
    titles = [wrapped(_with_place(each), width - 2 * MARGIN, 11, 3) for each, _ in chosen]
    height = MARGIN + len(every) * down + sum(0.08 + 0.19 * len(title) for title in titles)
    sheet, top = Sheet(width, height), MARGIN

    def between(column: int, word: str, below: str = "") -> None:
        x, y = MARGIN + column * across - 0.25, top + tile[1] / 2
        lines = [word] if len(word) <= 6 else textwrap.wrap(word, 7, break_long_words=False)
        size = 14 if len(word) == 1 else 9 if len(word) <= 6 else 6.5
        sheet.write(x, y, lines, size, ha="center", va="center")
        sheet.write(x, y + 0.05 + 0.05 * len(lines), [below], 6.5, ha="center", color=FAINT)

    def label(column: int, text: str, **how: Any) -> None:
        x = MARGIN + column * across + tile[0] / 2
        lines = wrapped(text, tile[0] + 2 * MARGIN, 8.5, 2)
        sheet.write(x, top + tile[1] + 0.04, lines, 8.5, ha="center", **how)

    for (each, rows), title in zip(chosen, titles, strict=True):
        sheet.write(MARGIN, top, title, 11)
        top += 0.08 + 0.19 * len(title)
        draw.put_image(sheet.tile(MARGIN, top, tile), pixels[0])
        between(1, "→")
        for step, terms, first in rows:
            maps = {
                term.node: term_map(network, pixels, term.node, each.layer)[0]
                for term in (*step.terms, step.result)
            }
            if step is rows[-1][0]:
                maps[step.result.node] = whole[each][0]
            brightest = max(float(values.max()) for values in maps.values())
            for column, term in enumerate(terms, 1):
                axes = sheet.tile(MARGIN + column * across, top, tile)
                draw.put_map(axes, maps[term.node], each.layer.cell, size, brightest)
                draw.put_glyph(axes, contour(term.node))
                draw.put_peak(axes, float(maps[term.node].max()))
                label(column, term.label)
                if first or column > 1:
                    between(column, step.operator, step.arithmetic)
            if first + len(terms) == len(step.terms):
                column, values = len(terms) + 1, maps[step.result.node]
                axes = sheet.tile(MARGIN + column * across, top, tile)
                draw.put_overlay(axes, pixels[0], values, each.layer.cell)
                draw.put_peak(axes, float(values.max()))
                label(column, step.result.label, weight="bold")
                if step is rows[-1][0]:
                    _put_places(axes, each, size)
                if len(step.terms) == 1:  # A form has no two terms to stand between.
                    between(column, step.operator, step.arithmetic)
                else:
                    between(column, "=" if terms else "")
            top += down
    return sheet.picture


def show_patches(
    spec: Entry,
    data: Any,
    sentence: Names | None = None,
    *,
    layer: str | None = None,
    count: int = 8,
) -> Picture:
    """Draw the patches that excite each sentence most, one from each of ``count`` images.

    ``data`` is a data set or its name, whose training part is used, or an array of images.
    """
    if not 1 <= count <= MOST_PATCHES:
        raise SightwordError(f"a row holds 1 to {MOST_PATCHES} patches, not {count}")
    subject = open_subject(spec)
    graph = graph_of(subject)
    sentences = _first(_choose(graph, sentence, layer), MOST_ROWS, "a layer or sentences")
    part, classes = many_images(data, subject)
    size = part.images.shape[2:]
    graph.check_size(*size)
    found = strongest_patches(graph, sentences, part.images, count)
    tile, left, across, down = (0.8, 0.8), 2.3, 0.88, 1.08
    sheet = Sheet(left + max(count, 2) * across + MARGIN, MARGIN + len(sentences) * down)
    for row, (each, patches) in enumerate(zip(sentences, found, strict=True)):
        top, name = MARGIN + row * down, wrapped(each.label, left - 0.45, 9, 2)
        sheet.write(MARGIN, top, name, 9, weight="bold")
        english = wrapped(_with_place(each), left - 0.3, 7.5, 4)
        sheet.write(MARGIN, top + 0.04 + 0.15 * len(name), english, 7.5, color=FAINT)
        if not patches:
            sheet.write(left, top, ["silent on every image"], 9, color=FAINT)
        for column, patch in enumerate(patches):
            axes = sheet.tile(left + column * across, top, tile)
            view = surroundings(patch.box, size)
            draw.put_image(axes, part.images[patch.image])
            draw.put_box(axes, patch.box)
            draw.put_peak(axes, patch.value)
            axes.set(xlim=(view.left, view.right), ylim=(view.bottom, view.top))
            owner = f" {classes[part.targets[patch.image]]}" if classes else ""
            caption = literal(f"#{patch.image}{owner}", 17)
            sheet.write(left + column * across, top + tile[1] + 0.03, [caption], 6.5, color=FAINT)
    return sheet.picture


def _put_places(axes: Axes, sentence: Sentence, size: Sequence[int]) -> None:
    """Outlines the rectangle of its ``over``, or those of its ``in``."""
    pooling = sentence.detector.pooling
    blocks = [pooling.over] if pooling.over else rectangles(pooling.regions or ())
    for (top, bottom), (left, right) in blocks if sentence.columns else ():
        region = Region(pooling.grid, top, left, bottom - top + 1, right - left + 1)
        draw.put_box(axes, region_box(sentence, region, size))


def _with_place(sentence: Sentence) -> str:
    place = write_regions(sentence.detector.pooling)
    return f"{sentence.english}, {place}" if place else sentence.english


def _open(spec: Entry, image: Any) -> tuple[Graph, Pixels]:
    subject = open_subject(spec)
    pixels = one_image(image, rule_of(subject, look_at(image)))
    graph_of(subject).check_size(*pixels.shape[2:])
    return graph_of(subject), pixels


def _choose(graph: Graph, names: Names | None, layer: str | None) -> list[Sentence]:
    if names is not None and layer is not None:
        raise SightwordError("choose sentences or a layer, not both")
    if names is not None:
        if not names:
            raise SightwordError("name at least one sentence")
        listed = [names] if isinstance(names, str) else names
        return list(dict.fromkeys(find_sentence(graph, name) for name in listed))
    chosen = [s for s in graph.sentences if layer is None or s.layer.name == str(layer).casefold()]
    if not chosen:
        raise no_such_layer(str(layer), [each.name for each in graph.layers])
    return chosen


def _first(sentences: list[Sentence], most: int, remedy: str) -> list[Sentence]:
    if len(sentences) > most:
        warnings.warn(
            f"the picture shows the first {most} of {len(sentences):,} sentences;"
            f" choose {remedy} to see others",
            stacklevel=3,
        )
    return sentences[:most]


def _rows(sentence: Sentence) -> list[tuple[Step, tuple[Labelled, ...], int]]:
    """Each step's terms in rows, with the number of terms that come before the row."""
    return [
        (step, step.terms[first : first + TERMS_IN_ROW], first)
        for step in steps_of(sentence)
        for first in range(0, len(step.terms) or 1, TERMS_IN_ROW)
    ]
