"""Finds, drawn on their picture and put into words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..data.batches import read_batches
from ..graph.graph import Graph
from ..graph.heads import Finding
from ..models.finding.finds import Finds
from ..models.model import Model
from ..wording import counted
from .visible import visible

COLOURS = "#ff3030", "#00c8ff", "#ffd000", "#ff60ff", "#ff9030"
"""One for each class, in turn. They stand out on grey."""
_WEIGHED = 6
"""The sentences of a network that a receipt lists."""
_TINT = 0.35
_BOXED = 2000
"""So many of the strongest finds get a box."""


def own_pixels(model: Model, path: str | Path) -> NDArray[Any]:
    """(C, H, W): the file at its own size and in its own colours."""
    rule = model.preprocessing
    own = {"magnify": 1, "channels": rule.channels if rule.measured else 3}
    return np.asarray(next(read_batches(path, rule.model_copy(update=own))).images[0])


def picture_of(pixels: NDArray[Any]) -> Image.Image:
    levels = np.rint(255 * visible(pixels)).astype(np.uint8).transpose(1, 2, 0)
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels).convert("RGB")


def overlay(finds: Finds, pixels: NDArray[Any]) -> Image.Image:
    """The (C, H, W) picture at the finds' size, with each find tinted and boxed."""
    picture = picture_of(pixels).resize(finds.size[::-1], Image.Resampling.BILINEAR)
    colours = {name: COLOURS[n % len(COLOURS)] for n, name in enumerate(finds.classes[1:])}
    for index, name in enumerate(finds.classes[1:], 1):
        cover = np.where(finds.mask == index, np.uint8(255 * _TINT), np.uint8(0))
        picture.paste(colours[name], mask=Image.fromarray(cover))
    pen, width = ImageDraw.Draw(picture), max(1, round(max(finds.size) / 600))
    rows = finds.to_frame()[["class", "left", "top", "right", "bottom"]][:_BOXED]
    for name, left, top, right, bottom in rows.itertuples(index=False):
        room = 2 * width
        box = left - room, top - room, right - 1 + room, bottom - 1 + room
        pen.rectangle(box, outline=colours[name], width=width)
    return picture


def receipt_lines(graph: Graph, finds: Finds, top: int, exact: bool = False) -> Iterator[str]:
    """For each of the strongest finds, how its highest cell came by its points."""
    assert isinstance(graph.head, Finding)
    table = finds.to_frame()
    if table.empty:
        yield f"clear: no cell has points above 0. The highest has {finds.score:+.2f}."
        return
    counts = ", ".join(f"{count:,} {name}" for name, count in finds.counts.items())
    number = counted(len(table), "find")
    if graph.head.each:
        yield f"{number}, which add up to {counts}."
    else:
        yield f"{number}." if len(finds.counts) == 1 else f"{number}: {counts}."
    sentences = [sentence for sentence in graph.sentences if sentence.columns]
    names = [str(each.detector.name) for each in sentences]
    words = [each.exact for each in sentences] if exact else graph.plain_english(None)
    voters = dict(zip(finds.classes[1:], graph.head.classes, strict=False))
    width = max([len("(start)"), *map(len, names)])
    rows = zip(table[:top].to_dict("records"), finds.values, finds.contributions, strict=False)
    for row, values, added in rows:
        yield ""
        things = f", and counts as {row['count']:.1f}" if "count" in row else ""
        yield (
            f"{row['class']} at x={row['x']:.0f}, y={row['y']:.0f}, {row['length']:.0f} pixels"
            f" long{things}. Its highest cell has {row['points']:+.2f} points"
            + (":" if voters else ". At 0, these sentences would change that most:")
        )
        for n in () if voters else np.argsort(-np.abs(added))[:_WEIGHED]:
            yield f"  {names[n]:{width}}  {values[n]:.2f} adds {added[n]:+z6.2f}  {words[n]}"
        if voter := voters.get(row["class"]):
            for name, votes in voter.votes:
                if values[n := names.index(name)]:
                    product = f"{values[n]:.2f} × {votes:+d} = {added[n]:+z6.2f}"
                    yield f"  {name:{width}}  {product}  {words[n]}"
            yield f"  {'(start)':{width}}  {'':11} {voter.start:+6.2f}"
    if len(table) > top:
        yield ""
        yield f"Not shown: {counted(len(table) - top, 'weaker find')}."
