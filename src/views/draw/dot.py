"""A Graph as a Graphviz drawing. Nothing here imports torch."""

import html
import itertools
import os
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import graphviz

from ...compiler.spec_files import Spec, as_graph
from ...errors import SightwordError
from ...files import output_suffix, write_bytes, write_text
from ...graph.heads import VOTING
from .boxes import Box, Diagram, focused, overview

FORMATS = ("dot", "gv", "svg", "png", "pdf")
FOLD_ABOVE = 16
MOST_LINKS = 1_500
"""Graphviz takes minutes to lay out more, and nobody could read the result."""
_STRANDS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_FILLS = {
    "data": "#f1f1f1",
    "word": "#dcebfa",
    "sentence": "#fdeccb",
    "operator": "#ffffff",
    "pooling": "#e0f1e0",
    "head": "#ecdff5",
}


@dataclass(frozen=True)
class GraphDrawing:
    """DOT text that can be saved as a picture, and that shows itself in Jupyter."""

    source: str = field(repr=False)
    links: int = field(repr=False)
    spec: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write .dot, or with Graphviz installed .svg, .png or .pdf."""
        format = output_suffix(path, *(f".{each}" for each in FORMATS)).removeprefix(".")
        if format not in FORMATS:
            raise SightwordError(
                f"cannot draw {path}: its name must end in .dot, .svg, .png or .pdf"
            )
        if format in ("dot", "gv"):
            write_text(path, self.source)
            return
        write_bytes(path, self._render(format))

    def to_svg(self) -> str:
        return self._render("svg").decode()

    def _render(self, format: str) -> bytes:
        if self.links > MOST_LINKS:
            raise SightwordError(
                f"this drawing has {self.links:,} links and the limit is {MOST_LINKS:,}; "
                "fold it, focus on one sentence, or write a .dot file"
            )
        try:
            picture: bytes = graphviz.pipe("dot", format, self.source.encode(), quiet=True)
        except graphviz.ExecutableNotFound:
            raise SightwordError(
                f"drawing a .{format} file needs Graphviz's `dot` program: install it "
                "(`apt install graphviz`, `brew install graphviz` or `winget install graphviz`), "
                "or write a .dot file"
            ) from None
        except graphviz.CalledProcessError as error:
            cause = " ".join(error.stderr.decode(errors="replace").split())
            raise SightwordError(f"Graphviz could not draw the graph: {cause}") from None
        return picture

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        try:
            return {"image/svg+xml": self.to_svg(), "text/plain": self.spec}
        except SightwordError as error:
            return {"text/plain": f"{self.spec}# {error}"}


def draw_graph(
    spec: Spec,
    *,
    size: int | tuple[int, int] | None = None,
    fold: bool | None = None,
    focus: str | None = None,
) -> GraphDrawing:
    """Draw words, sentences, pooling and head, clustered by layer, with shapes for ``size``.

    ``fold`` gives each kind of sentence one box; by default a spec of more than 16 detectors is
    folded, unless it is a page. ``focus`` names one sentence to draw operator by operator.

    >>> "junction 30 90" in draw_graph("junction 90 30").source
    True
    """
    graph = as_graph(spec)
    if size is None:
        size = graph.images.size or (
            max(28, graph.smallest_image[0]),
            max(28, graph.smallest_image[1]),
        )
    height, width = size if isinstance(size, tuple | list) else (size, size)
    graph.check_size(height, width)
    if focus is not None:
        diagram = focused(graph, (height, width), focus)
    else:
        many = len(graph.sentences) > FOLD_ABOVE and graph.head.kind not in VOTING
        fold = many if fold is None else fold
        diagram = overview(graph, (height, width), fold)
    return GraphDrawing(_dot(diagram), len(diagram.links), graph.to_spec())


def _dot(diagram: Diagram) -> str:
    font = {"fontname": "Helvetica", "fontsize": "11"}
    dot = graphviz.Digraph(
        "spec",
        graph_attr={"rankdir": "LR", "nodesep": "0.14", "ranksep": "0.45", "pad": "0.1", **font},
        node_attr={"shape": "box", "style": "rounded,filled", "color": "#777777", **font},
        edge_attr={"color": "#777777", "arrowsize": "0.6", **font, "fontsize": "10"},
    )
    if diagram.caption:
        dot.attr(label=f"<{_text(diagram.caption, 90)}>", labelloc="t", fontsize="13")
    names = {key: f"n{index}" for index, key in enumerate(diagram.boxes)}
    clusters: dict[str | None, list[Hashable]] = defaultdict(list)
    for key, box in diagram.boxes.items():
        clusters[box.cluster].append(key)
    for index, (title, keys) in enumerate(clusters.items()):
        with dot.subgraph(name=f"cluster_{index}" if title else "outside") as cluster:
            if title:
                label = f"<{_text(title)}>"
                cluster.attr(label=label, labeljust="l", style="rounded", color="#aaaaaa", **font)
            for key in keys:
                box = diagram.boxes[key]
                cluster.node(
                    names[key],
                    _label(box),
                    fillcolor=_FILLS[box.role],
                    margin="0.08,0.04",
                    # A tooltip is unescaped twice.
                    tooltip=_escaped(box.english or box.title).replace("\\", "\\\\"),
                )
    pooled = {box.cluster for box in diagram.boxes.values() if box.role == "pooling"}
    colours: dict[Hashable, str] = defaultdict(itertools.cycle(_STRANDS).__next__)
    for source, reader, label in diagram.links:
        start, end = diagram.boxes[source].cluster, diagram.boxes[reader].cluster
        style = {}
        if start and end and start != end and not diagram.caption:
            # A layer starts beyond the pooling of the one it reads, and each source has a colour.
            style = {"minlen": "3" if start in pooled else "1", "color": colours[source]}
        elif diagram.boxes[reader].role == "head" and label:
            colour, weight = "#b2182b" if int(label) > 0 else "#2166ac", min(abs(int(label)), 9)
            strength = f"{colour}{60 + 21 * weight:02x}"
            style = {
                "color": strength,
                "penwidth": f"{0.3 + 0.4 * weight:.1f}",
                "fontcolor": colour,
                "minlen": "3",
            }
        elif label.startswith("unless"):
            style = {"color": "#b2182b", "arrowhead": "tee"}
        dot.edge(names[source], names[reader], label or None, **style)
    return str(dot.source)


def _label(box: Box) -> str:
    rows = [f"<tr><td><b>{_text(box.title)}</b></td></tr>"]
    for line in box.lines:
        small = f'<font point-size="10">{_text(line, 64)}</font>'
        rows.append(f'<tr><td align="left" balign="left">{small}</td></tr>')
    rows.append(f'<tr><td><font point-size="9" color="#555555">{_text(box.shape)}</font></td></tr>')
    return f'<<table border="0" cellspacing="0" cellpadding="1">{"".join(rows)}</table>>'


def _text(text: str, width: int = 44) -> str:
    """Any text for an HTML-like label: wrapped, cut after three lines, and never markup."""
    lines = textwrap.wrap(text, width, max_lines=3, placeholder=" …")
    return "<br/>".join(map(_escaped, lines))


def _escaped(text: str) -> str:
    shown = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    # Graphviz reads \N and its like as the names of things, in every sort of label.
    return html.escape(shown).replace("\\", "\\\\")
