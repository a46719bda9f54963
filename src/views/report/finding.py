"""The report on a page that finds: what it looks for, and what it found, missed and made up."""

import base64
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ...data.marked.load import MarkedPicture, MarkedSet
from ...data.marked.things import Thing
from ...files import write_text
from ...graph.graph import Graph
from ...models.finding.finds import Finds
from ...models.finding.measures import MEASURES
from ...models.finding.score import seen_by, tallied
from ...models.finding.seen import Seen
from ...models.finding.truth import TOLERANCE, near_pixels
from ...models.model import Model, finder_of
from ...search.result import SearchResult, verdict
from ..finds import COLOURS, own_pixels, picture_of
from .render import rendered
from .trust import finding_trust_view

_SHOWN, _WHOLE = 18, 6
"""The most examples of each kind, and the most whole pictures."""
_LEAST_CROP, _CROP, _THUMBNAIL = 64, 200, 520
_MARK = "#ffffff"
"""White on a black line shows on any ground, and differs from every class's colour."""

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""


class Example(NamedTuple):
    picture: int
    box: Box
    name: str
    points: float
    note: str = ""


def write_finding_report(
    model: Model,
    path: str | os.PathLike[str],
    data: MarkedSet | None,
    rivals: Mapping[str, Model],
    search: SearchResult | None,
    title: str,
) -> None:
    sections: dict[str, Any] = {"graph": model.graph, "data": data, "tolerance": TOLERANCE}
    sections["classes"] = [*_classes(model.graph)]
    if search:
        sections |= {"search": search, "verdict": verdict(search)}
        sections["measure"] = MEASURES[search.settings["metric"]]
    if data:
        models = {"the page" if rivals else title: model, **rivals}
        scores = {name: tallied(m, seen_by(m, data.test)).score() for name, m in models.items()}
        sections |= {"scores": scores, "galleries": [*_galleries(model, data.test)]}
        sections["trust"] = finding_trust_view(model, data.test)
    write_text(path, rendered("finding.html", title, sections))


def _classes(graph: Graph) -> Iterator[dict[str, Any]]:
    sentences = [each for each in graph.sentences if each.columns]
    said = {
        each.detector.name: (english, each.exact)
        for each, english in zip(sentences, graph.plain_english(None), strict=True)
    }
    for number, each in enumerate(getattr(graph.head, "classes", ())):
        votes = [(name, count, *said[name]) for name, count in each.votes]
        colour = COLOURS[number % len(COLOURS)]
        yield {"name": each.name, "colour": colour, "votes": votes, "start": each.start}


def _galleries(model: Model, test: Sequence[MarkedPicture]) -> Iterator[dict[str, Any]]:
    pictures, finder = seen_by(model, test), finder_of(model)

    def finds(seen: Seen) -> Finds:
        return finder.find(seen.pixels, seen.size)

    kinds: dict[str, list[Example]] = {"missed": [], "false": [], "found": [], "whole": []}
    for row, picture in enumerate(test):
        seen = pictures[row]
        for kind, example in _examples(seen, finds(seen), bool(picture.names)):
            kinds[kind].append(example)
    for kind, examples in kinds.items():
        examples.sort(key=lambda each: -each.points)
        most = _WHOLE if kind == "whole" else _SHOWN
        places = np.linspace(0, len(examples) - 1, min(most, len(examples))).round().astype(int)
        figures = []
        for example in (examples[place] for place in places):
            seen, path = pictures[example.picture], test[example.picture].path
            drawn = _drawn(
                picture_of(own_pixels(model, path)), finds(seen), seen.things, example.box, kind
            )
            figures.append({"source": _address(drawn), "file": path.name, **example._asdict()})
        yield {"kind": kind, "count": len(examples), "figures": figures}


def _examples(seen: Seen, finds: Finds, is_marked: bool) -> Iterator[tuple[str, Example]]:
    """A whole picture's points are its mistakes."""
    table, true, mistakes = finds.to_frame(), set[int](), 0
    names, points = np.array(["", *table["class"]]), np.array([0, *table["points"]])
    for thing in seen.things:
        near = near_pixels(thing, seen.size)
        touching = [n for n in np.unique(finds.numbered[near]).tolist() if names[n] == thing.name]
        true.update(touching)
        rows, columns = thing.box
        box = columns.start, rows.start, columns.stop, rows.stop
        highest = points[touching].max() if touching else finds.points[near].max()
        mistakes += not touching
        yield (
            "found" if touching else "missed",
            Example(seen.index, box, thing.name, float(highest)),
        )
    whole = 0, 0, *seen.size[::-1]
    is_unplaced = is_marked and not seen.things
    for number, row in enumerate(table.to_dict("records"), 1):
        box = row["left"], row["top"], row["right"], row["bottom"]
        example = Example(seen.index, box, row["class"], row["points"], row["sentence"])
        if is_unplaced and number == 1:
            yield "found", example
        elif not (is_unplaced or number in true):
            mistakes += 1
            yield "false", example
    if is_unplaced and table.empty:
        yield "missed", Example(seen.index, whole, "", finds.score)
    if seen.things:
        note = f"{len(seen.things):,} marked, {finds.count:,} counted"
        miscounted = abs(len(seen.things) - finds.count)
        yield "whole", Example(seen.index, whole, "", mistakes + miscounted, note)


def _drawn(
    picture: Image.Image, finds: Finds, things: Sequence[Thing], box: Box, kind: str
) -> Image.Image:
    """Finds and marks as outlines, so that what lies in them can be seen."""
    if kind != "whole":
        side = max(_LEAST_CROP, round(1.4 * max(box[2] - box[0], box[3] - box[1])))
        sides = [min(side, own) for own in picture.size]
        left, top = (
            min(max((box[n] + box[n + 2] - sides[n]) // 2, 0), picture.size[n] - sides[n])
            for n in (0, 1)
        )
        box = left, top, left + sides[0], top + sides[1]
    zoom = (_THUMBNAIL if kind == "whole" else _CROP) / max(box[2] - box[0], box[3] - box[1])
    size = max(1, round(zoom * (box[2] - box[0]))), max(1, round(zoom * (box[3] - box[1])))
    drawn = picture.resize(size, Image.Resampling.BICUBIC, box)

    def outline(inside: Any, colour: str, distance: int = 0) -> None:
        from scipy import ndimage

        cover = Image.fromarray(inside.astype(np.uint8) * np.uint8(255))
        own = np.asarray(cover.resize(size, Image.Resampling.BOX, box)) > 0
        own = ndimage.binary_dilation(own, iterations=distance) if distance else own
        drawn.paste(colour, mask=Image.fromarray(ndimage.binary_dilation(own) & ~own))

    exact, pen = np.zeros(finds.size, bool), ImageDraw.Draw(drawn)
    for thing in things:
        rows, columns = thing.box
        if thing.is_exact:
            exact[thing.box] |= thing.inside
        else:
            corners = np.array([columns.start, rows.start, columns.stop, rows.stop]) - box[:2] * 2
            pen.rectangle((zoom * corners + [-1, -1, 1, 1]).tolist(), outline="black")
            pen.rectangle((zoom * corners).tolist(), outline=_MARK)
    room = 0 if kind == "whole" else 5  # A faint scratch would be lost between close lines.
    outline(exact, "black", room + 1)
    outline(exact, _MARK, room)
    for index in range(1, len(finds.classes)):
        outline(finds.mask == index, COLOURS[(index - 1) % len(COLOURS)])
    return drawn


def _address(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
