"""Finds, drawn on their picture and put into words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..graph.graph import Graph
from ..graph.heads import Finding
from ..models.finding.finds import Finds
from ..wording import counted
from .visible import visible

_COLOURS = "#ff3030", "#00c8ff", "#ffd000", "#30e060", "#ff60ff", "#ff9030"
"""One for each class, in turn. They stand out on grey."""
_TINT = 0.35
_BOXED = 2000
"""So many of the strongest finds get a box."""


def overlay(finds: Finds, pixels: NDArray[Any]) -> Image.Image:
    """The (C, H, W) picture at the finds' size, with each find tinted and boxed."""
    levels = np.rint(255 * visible(pixels)).astype(np.uint8).transpose(1, 2, 0)
    picture = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels).convert("RGB")
    picture = picture.resize(finds.size[::-1], Image.Resampling.BILINEAR)
    colours = {name: _COLOURS[n % len(_COLOURS)] for n, name in enumerate(finds.classes[1:])}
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
    if not finds.count:
        yield f"clear: no cell has points above 0. The highest has {finds.score:+.2f}."
        return
    counts = ", ".join(f"{count:,} {name}" for name, count in finds.counts.items() if count)
    yield f"{counted(finds.count, 'find')}: {counts}."
    sentences = [sentence for sentence in graph.sentences if sentence.columns]
    words = [each.exact for each in sentences] if exact else graph.plain_english(None)
    voters = dict(zip(finds.classes[1:], graph.head.classes, strict=True))
    width = max([len("(start)"), *(len(str(each.detector.name)) for each in sentences)])
    for row, values in zip(finds.to_frame()[:top].to_dict("records"), finds.values, strict=False):
        yield ""
        yield (
            f"{row['class']} at x={row['x']:.0f}, y={row['y']:.0f}, {row['length']:.0f} pixels"
            f" long. Its highest cell has {row['points']:+.2f} points:"
        )
        voter = voters[row["class"]]
        named = {s.detector.name: pair for s, *pair in zip(sentences, values, words, strict=True)}
        for name, votes in voter.votes:
            value, english = named[name]
            yield f"  {name:{width}}  {value:.2f} × {votes:+d} = {value * votes:+z6.2f}  {english}"
        yield f"  {'(start)':{width}}  {'':11} {voter.start:+6.2f}"
    if finds.count > top:
        yield ""
        yield f"And {finds.count - top:,} weaker; --top gives more."
