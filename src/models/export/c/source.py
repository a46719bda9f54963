"""The text of a model's C file and header, and the memory that they need."""

import math
import re
from dataclasses import replace
from functools import cached_property
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from ....data.prepare.arrays import OVERSHOOT, darkest_peak
from ....data.preprocessing import MAX_PIXELS
from ....graph.describe.names import Sentence
from ....graph.graph import Graph
from ....graph.heads import Finding
from ....runtime import plan
from ....runtime.geometry import cells
from ....runtime.heads import LinearHead
from ....runtime.machine.structs import WEIGHT_BITS
from ....runtime.planner import plan_of
from ....runtime.program.expressions import Applied, in_order
from ....runtime.program.lower import lower
from ....runtime.program.preparation import PILLOW
from ....runtime.program.records import Shape
from ...familiar import WATCHED
from ...finding.finds import DIRECTIONS
from ...model import Model, familiar_of
from ...pages import has_votes
from ..flags import FLAGS
from ..raw_input import white_of
from . import text
from .operations import function_of
from .routine import LARGEST_SIDE, Routine, Shared

VERSION = 1
MARK = "/* Written by sightword export"
"""How each of the two files begins."""
_MAP_BYTES = 64
_INLINED_CALLS = 400
"""In a longer file the functions on maps are called, since copies of them are slow to compile."""


class Source:
    """``frame`` is the size of picture that the header's macros are for."""

    def __init__(
        self, model: Model, stem: str, frame: tuple[int, int], unfamiliar: bool, main: bool
    ) -> None:
        self.model, self.stem, self.frame, self._main = model, stem, frame, main
        self.name = re.sub(r"\W", "_", stem if stem[0].isalpha() else f"model_{stem}")
        graph, self._shared = model.graph, Shared()
        self.white = white_of(model.preprocessing)
        self._page = self._routine("sentence", graph)
        familiar = familiar_of(model) if unfamiliar else None
        self._watch = familiar and self._routine("watch", familiar.graph)
        self.familiar = familiar and familiar.compact

    def _routine(self, name: str, graph: Graph) -> Routine:
        """For any size it is lowered as if for the largest, so that no step is cut short."""
        planned, shape = plan_of(graph), Shape(*self.model.preprocessing.shape)
        if graph.finds:
            shape = Shape(shape.channels, LARGEST_SIDE, LARGEST_SIDE)
            program = lower(replace(planned, outputs=[], norms=[]), shape, planned.values)
        elif self.model.graph.finds:
            program = lower(planned, Shape(shape.channels, WATCHED, WATCHED))
        else:
            program = lower(planned, shape)
        shown = [each for each in graph.sentences if each.columns]
        return Routine(name, program, shown, self._shared, any_size=self.model.graph.finds)

    def rendered(self, template: str, **more: object) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(
                lambda name: files(__package__).joinpath("templates", name).read_text("utf-8")
            ),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {"number": text.number, "string": text.string}
        return environment.get_template(template).render(self._values, **more)

    def scratch_bytes(self, height: int, width: int) -> int:
        """As ``parts_for`` in scratch.c."""
        rule, page, watch = self.model.preprocessing, self._page, self._watch
        channels, rows, columns = rule.for_picture(height, width).shape
        pixel, given = (1, 0) if self.white == 255 else (4, self._most_given * height * width)
        finds = self.model.graph.finds
        if self._resizes if finds else (height, width) != (rows, columns):
            given += self._most_given * rows * columns + max(height * columns, rows * width)
        if finds:
            floats = _floats(page, min(rows, page.tile[0]), min(columns, page.tile[1]))
            if watch:
                floats = max(floats, _floats(watch, min(rows, WATCHED), min(columns, WATCHED)))
            count = math.prod(cells(side, self.model.graph.voting_cell) for side in (rows, columns))
            rest = [4 * count, _MAP_BYTES * len(self._shared.maps), 4 * count, 2 * count, count]
        else:
            floats, rest = self._floats, [4 * page.queue]
        picture = pixel * channels * rows * columns
        parts = [max(4 * floats, pixel * given), 4 * self._features, picture, *rest]
        return sum(16 * cells(part, 16) for part in parts) + 15

    @property
    def stack_bytes(self) -> int:
        """About, on a 32-bit microcontroller."""
        finding = 700 + 8 * len(self.model.classes) if self.model.graph.finds else 0
        return 800 + 8 * len(self.model.classes) + finding

    @property
    def flash_bytes(self) -> int:
        """About, for a Cortex-M4 at -Os with the maths that it links. The rates are measured."""
        shared, graph, finds = self._shared, self.model.graph, self.model.graph.finds
        head = len(self.model.classes) * (graph.dimensions * (1 if has_votes(graph) else 4) + 20)
        tables = 28 * len(shared.maps) + 4 * len(shared.weights + shared.kept)
        tables += 8 * len(shared.spans) + 28 * len(shared.grids)
        if familiar := self.familiar:
            tables += 600 + familiar.points.size + 4 * familiar.whitening.size
        arithmetic = sum(len(in_order(each.expression)) for each in shared.operations)
        code = (110 if finds else 50) * shared.loops + (35 if finds else 30) * shared.calls
        return (9_500 if finds else 6_500) + head + tables + 4 * arithmetic + code

    @property
    def _most_given(self) -> int:
        rule = self.model.preprocessing
        return rule.channels if rule.measured else 3

    @property
    def _resizes(self) -> bool:
        return self.model.preprocessing.magnify != 1

    @property
    def _floats(self) -> int:
        return max(self._page.size, self._watch.size if self._watch else 0)

    @property
    def _features(self) -> int:
        return max(self._page.dimensions, self._watch.dimensions if self._watch else 0)

    @cached_property
    def _values(self) -> dict[str, Any]:
        model, graph, rule = self.model, self.model.graph, self.model.preprocessing
        assert isinstance(model.head, LinearHead)
        head, is_page = model.head.lowered, has_votes(graph)
        operations = sorted(self._shared.operations, key=lambda each: each.code)
        parts = (part for each in operations for part in in_order(each.expression))
        cell = (lambda vote: f"{vote:z2.0f}") if is_page else text.number
        does = "It finds things in a picture." if graph.finds else "It names a picture of any size."
        return {
            **{name: getattr(text, name) for name in ("comment", "remark", "string", "table")},
            "number": text.number,
            "said": _said,
            "plan": plan,
            "mark": f"{MARK}, in version {VERSION} of its C format. */",
            "about": f"{does} Link it with -lm.",
            "name": self.name,
            "NAME": self.name.upper(),
            "header": f"{self.stem}.h",
            "main": self._main,
            "spec": graph.to_spec().splitlines(),
            "finds": graph.finds,
            "is_page": is_page,
            "classes": model.classes,
            "sentences": [each for each in graph.sentences if each.columns],
            "weights": [text.table(map(cell, row), 8) for row in head.weights],
            "starts": [*map(text.number, head.bias)],
            "temperature": head.temperature,
            "shared": self._shared,
            "page": self._page,
            "watch": self._watch,
            "familiar": self.familiar,
            "helper": "INLINE"
            if self._shared.calls < _INLINED_CALLS and not graph.finds
            else "static",
            "operations": [*map(function_of, operations)],
            "primitives": {part.primitive for part in parts if isinstance(part, Applied)},
            "rule": rule,
            "white": int(self.white) if self.white.is_integer() else self.white,
            "luma": [round(1000 * share) for share in plan.LUMA],
            "resizes": self._resizes,
            "pillow": PILLOW,
            "weight_bits": WEIGHT_BITS,
            "most_given": self._most_given,
            "flags": ["ordinary", *FLAGS[1:]],
            "darkest": darkest_peak(rule) * (255 if self.white == 255 else 1),
            "overshoot": OVERSHOOT,
            "frame": self.frame,
            "scratch": self.scratch_bytes(*self.frame),
            "floats": self._floats,
            "features": self._features,
            "largest_side": LARGEST_SIDE,
            "most_pixels": MAX_PIXELS,
            **(_finding_values(graph, graph.head) if isinstance(graph.head, Finding) else {}),
        }


def _finding_values(graph: Graph, head: Finding) -> dict[str, Any]:
    ignored = np.zeros(head.grid, int)
    for region in head.ignored:
        ignored[region] = 1
    angles = np.arange(DIRECTIONS) * math.pi / DIRECTIONS
    return {
        "cell": graph.voting_cell,
        "each": head.each,
        "ignored": ignored.tolist() if head.ignored else None,
        "directions": np.stack([np.cos(angles), np.sin(angles)], axis=1).round(9).tolist(),
        "watched": WATCHED,
        "map_bytes": _MAP_BYTES,
    }


def _floats(routine: Routine, rows: int, columns: int) -> int:
    down, across = routine.margins
    return (
        routine.size * cells(rows + down, routine.square) * cells(columns + across, routine.square)
    )


def _said(sentence: Sentence) -> tuple[str, str]:
    return sentence.text, sentence.english[:1].upper() + sentence.english[1:] + "."
