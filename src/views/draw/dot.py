"""A Graph as a Graphviz drawing. Nothing here imports torch."""

import os
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import graphviz

from ...compiler.spec_files import Spec, as_graph
from ...errors import SightwordError
from ...files import output_suffix, write_bytes, write_text
from ...graph.heads import VOTING
from ..colours import AGAINST
from .boxes import VOTES, Box, Diagram, focused, overview
from .labels import escaped, small, text
from .votes import votes_table

FORMATS = ("dot", "gv", "svg", "png", "pdf")
FOLD_ABOVE = 16
MOST_LINKS = 1_500
"""Graphviz takes minutes to lay out more, and nobody could read the result."""
_FILLS = {
    "data": "#f1f1f1",
    "word": "#dcebfa",
    "sentence": "#fdeccb",
    "operator": "#ffffff",
    "pooling": "#e0f1e0",
    "head": "#ecdff5",
}
_ROLES = {
    "word": "a first word",
    "sentence": "a sentence",
    "pooling": "pooling",
    "head": "the head",
}
_ROWS_ON_A4, _BOXES_ON_A4 = 30, 10
_A4 = "7.5,10.9"
"""In inches, within the margins."""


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
        source = self.source.replace("{", "{ dpi=144", 1) if format == "png" else self.source
        try:
            picture: bytes = graphviz.pipe("dot", format, source.encode(), quiet=True)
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
    folded. A page's votes are a table. ``focus`` names one sentence to draw operator by operator.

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
    dot.attr(label=_legend(diagram), labelloc="b")
    if diagram.voted:
        dot.attr(rankdir="TB", ranksep="0.25")
    if 0 < len(diagram.voted) <= _ROWS_ON_A4 and len(diagram.boxes) <= _BOXES_ON_A4:
        dot.attr(size=_A4)
    names = {key: f"n{index}" for index, key in enumerate(diagram.boxes)}
    clusters: dict[str | None, list[Hashable]] = defaultdict(list)
    for key, box in diagram.boxes.items():
        clusters[box.cluster].append(key)
    for index, (title, keys) in enumerate(clusters.items()):
        with dot.subgraph(name=f"cluster_{index}" if title else "outside") as cluster:
            if title:
                cluster.attr(label="", style="rounded", color="#aaaaaa")
                # As a node and not as the cluster's label, so that edges go around it.
                heading = f"<<i>{text(title)}</i>>"
                cluster.node(f"title{index}", heading, shape="plain", style="")
            for key in keys:
                cluster.node(names[key], **_node(diagram, key))
    pooled = {box.cluster for box in diagram.boxes.values() if box.role == "pooling"}
    for source, reader, label in diagram.links:
        start, end = diagram.boxes[source].cluster, diagram.boxes[reader].cluster
        style = {}
        if start in pooled and end and start != end and not diagram.caption:
            style = {"minlen": "3"}  # A layer starts beyond the pooling of the one it reads.
        elif label.startswith("unless"):
            style = {"color": AGAINST, "arrowhead": "tee"}
        dot.edge(names[source], names[reader], label or None, **style)
    return str(dot.source)


def _node(diagram: Diagram, key: Hashable) -> dict[str, str]:
    box = diagram.boxes[key]
    # A tooltip is unescaped twice.
    tooltip = escaped(box.english or box.title).replace("\\", "\\\\")
    if key == VOTES:
        label = votes_table(diagram.graph, diagram.voted)
        return {"label": label, "style": "", "margin": "0.03", "tooltip": tooltip}
    fill = _FILLS[box.role]
    return {"label": _label(box), "fillcolor": fill, "margin": "0.08,0.04", "tooltip": tooltip}


def _label(box: Box) -> str:
    rows = [f"<tr><td><b>{text(box.title)}</b></td></tr>"]
    for line in box.lines:
        rows.append(f'<tr><td align="left" balign="left">{small(line, 10, 64)}</td></tr>')
    rows.append(f'<tr><td><font point-size="9" color="#555555">{text(box.shape)}</font></td></tr>')
    return f'<<table border="0" cellspacing="0" cellpadding="1">{"".join(rows)}</table>>'


def _legend(diagram: Diagram) -> str:
    """The caption, and what each colour in the drawing means."""
    roles = {box.role for key, box in diagram.boxes.items() if key != VOTES}
    keys = [
        f'<td width="60" bgcolor="{_FILLS[role]}">{small(name, 9)}</td>'
        for role, name in _ROLES.items()
        if role in roles
    ]
    notes = []
    if any(label.startswith("unless") for _, _, label in diagram.links):
        notes.append("An orange line that ends in a bar is a veto.")
    if diagram.voted:
        place = "" if diagram.graph.finds else ", and its place in the picture"
        notes.append("A blue vote counts for its class, and an orange one against.")
        notes.append(f"Each row begins with the shape of the sentence's first word{place}.")
    lines = [text(diagram.caption, 90)] if diagram.caption else []
    lines += [small(" ".join(notes), 8, 130)] if notes else []
    size = f'fixedsize="true" width="{70 * len(keys)}" height="24"'
    lines += [f'<table border="0" {size}><tr>{"".join(keys)}</tr></table>'] if keys else []
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f'<<table border="0" cellspacing="0">{rows}</table>>' if rows else ""
