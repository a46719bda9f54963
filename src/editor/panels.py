"""What the editor shows beside the text, as HTML. It has the report's sprites and styles."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from ..graph.describe.names import Sentence, exact_of
from ..graph.describe.plain import Phrasebook
from ..graph.graph import Graph
from ..graph.pooling import Region
from ..views.finds import overlay, receipt_lines
from ..views.report.render import filled
from ..views.report.sprites import Sprites
from ..views.report.vocabulary import percents
from ..views.sheet import peak_text
from ..views.show.maps import Box, region_box, sentence_maps
from .bench import Bench, Scored
from .finding import FindingBench
from .texts import lines_of

MOST_SENTENCES = 120
_LARGE = 900
"""The side of the large picture, at most."""
_DRAWN_GRID, _DRAWN_MARKS = 32, 500


def asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def look_panel(bench: Bench, graph: Graph, picture: int, line: int) -> dict[str, Any]:
    """The picture, and each sentence on it. The one at ``line``, or before it, is drawn large."""
    shown, sentences = bench.shown(graph, picture), graph.sentences
    size, lines = shown.pixels.shape[1:], lines_of(graph)
    listed = [n for n, own in enumerate(lines) if own] or [*range(len(lines))]
    chosen = max((n for n in listed if lines[n] <= line), default=listed[0] if listed else None)
    first = max(0, listed.index(chosen) - MOST_SENTENCES + 1) if chosen is not None else 0
    maps = [each[0] for each in sentence_maps(graph, shown.pixels[None]).values()]
    small, large = Sprites("s"), Sprites("l", _LARGE, _LARGE)
    english = _english(graph, bench)
    columns = {each: n for n, each in enumerate(s for s in sentences if s.columns)}

    def row(index: int, sprites: Sprites) -> dict[str, Any]:
        sentence, values = sentences[index], maps[index]
        covered = [side * sentence.layer.cell for side in values.shape]
        return {
            "index": index,
            "line": lines[index],
            "label": sentence.label,
            "english": english[sentence],
            "column": columns.get(sentence),
            "map": sprites.of_maps(values[None], float(values.max())),
            "stretch": [100 * own / side for own, side in zip(covered, size, strict=True)],
            "peak": peak_text(float(values.max())),
            "boxes": _boxes(graph, sentence, size),
        }

    values: dict[str, Any] = {
        "title": shown.title,
        "aspect": size[1] / size[0],
        "picture": large.of_images([shown.pixels]),
        "rows": [row(index, small) for index in listed[first : first + MOST_SENTENCES]],
        "left_out": max(0, len(listed) - MOST_SENTENCES),
        "chosen": None,
        "grid": None,
        "marks": None,
    }
    if chosen is not None:
        # A page that finds pools nothing.
        exact = sentences[chosen].exact if graph.finds else exact_of(sentences[chosen])
        values["chosen"] = row(chosen, large) | {"exact": exact}
        values["grid"] = _grid(graph, sentences[chosen], size) if lines[chosen] else None
    if isinstance(bench, FindingBench):
        values |= _finds(bench, graph, picture, large)
    html = filled(asset, "look.html", values | {"style": f"{small.css()}\n{large.css()}"})
    return {"html": html, "chosen": chosen, "grid": values["grid"], "size": shown.size}


def score_panel(scored: Scored) -> dict[str, Any]:
    sprites = Sprites("w")
    wrong = [
        {"sprite": sprites.of_images([each.pixels]), **each._asdict()} for each in scored.wrong
    ]
    values = {"scored": scored, "wrong": wrong, "style": sprites.css()}
    return {
        "figures": filled(asset, "figures.html", values),
        "wrong": filled(asset, "wrong.html", values),
        "classes": scored.classes,
        "strengths": [[float(value) for value in each] for each in scored.strengths],
    }


def _english(graph: Graph, bench: Bench) -> dict[Sentence, str]:
    book, sentences = Phrasebook(graph.sentences, bench.ground(graph)), graph.sentences
    if graph.finds:
        return dict(zip(sentences, book.shapes(sentences), strict=True))
    return book.headings(sentences)


def _boxes(graph: Graph, sentence: Sentence, size: Sequence[int]) -> list[list[float]]:
    pooling, whole = sentence.detector.pooling, Box(0, 0, size[1], size[0])
    if graph.finds or not sentence.columns or not (pooling.over or pooling.regions):
        return []
    return [percents(region_box(sentence, each, size), whole) for each in pooling.kept[:64]]


def _grid(graph: Graph, sentence: Sentence, size: Sequence[int]) -> dict[str, Any] | None:
    """Where its lines lie, in percent of the picture, and the sentence's present rectangle."""
    pooling, cell = sentence.detector.pooling, sentence.layer.cell
    if (
        graph.finds
        or not sentence.columns
        or pooling.pyramid > 1
        or max(pooling.grid) > _DRAWN_GRID
    ):
        return None
    rows, columns = (
        np.linspace(pooling.crop, -(-side // cell) - pooling.crop, count + 1) * cell * 100 / side
        for side, count in zip(size, pooling.grid, strict=True)
    )
    own = pooling.over or Region(pooling.grid, 0, 0, *pooling.grid).stretches
    return {
        "rows": rows.clip(max=100).tolist(),
        "columns": columns.clip(max=100).tolist(),
        "own": own,
    }


def _finds(bench: FindingBench, graph: Graph, picture: int, sprites: Sprites) -> dict[str, Any]:
    seen = bench.seen(graph, picture)
    finds, whole = bench.finds(graph, seen), Box(0, 0, *seen.size[::-1])
    marks = [
        (each.name, percents(Box(each.left, each.top, each.box[1].stop, each.box[0].stop), whole))
        for each in [*seen.things, *seen.cleared][:_DRAWN_MARKS]
    ]
    if finds is None:
        return {"marks": marks, "receipt": ["There are no votes yet. Press Fit votes."]}
    drawn = np.asarray(overlay(finds, seen.pixels)).transpose(2, 0, 1)
    return {
        "marks": marks,
        "picture": sprites.of_images([drawn]),
        "receipt": [*receipt_lines(graph, finds, 3)],
    }
