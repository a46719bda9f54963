"""A page that finds as a torch module, for pictures of any size, and the check of its export."""

from fractions import Fraction
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...data.batches import read_batches
from ...data.prepare.pixels import as_float
from ...errors import ModelError
from ...graph.frozen import changed
from ...runtime.plan import LUMA
from ...runtime.steps import like_steps, run_steps
from ..model import Model, finder_of
from .check import made_up, session_of
from .flags import FLAGS, flags_of_export
from .guards import Guards
from .raw_input import prepared, white_of

TRACED_SIDE = 512
_SIZES = (97, 131), (160, 66)
"""Of the trial pictures, as the page sees them."""
_AGREEING = 0.98
"""Rounding may tip a threshold, and so a few cells may differ."""


class FindingModule(nn.Module):
    def __init__(self, model: Model, raw: bool, guards: Guards) -> None:
        super().__init__()
        self.guards = guards
        finder = finder_of(model)
        self._plan, self._head, self._cell = (
            finder.extractor.plan,
            finder.head,
            model.graph.voting_cell,
        )
        self._groups = like_steps(self._plan.steps, self._plan.points)
        self._rule = model.preprocessing if raw else None

    def forward(self, given: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        images = given
        if self._rule:
            share = Fraction(self._rule.magnify or 1).limit_denominator(10_000)
            up, down = 2 * share.numerator, 2 * share.denominator
            size = [torch.sym_max(1, (side * up + down // 2) // down) for side in images.shape[1:3]]
            images = prepared(images, self._rule, [*map(_opaque, size)])
        made = run_steps(self._plan.steps, self._groups, images, images.new_tensor(LUMA))
        points = made.stack(self._plan.points).transpose(0, 1)
        if self._head.ignored:
            points = points.clamp(max=0).where(self._ignored(images, points), points)
        peaks = nn.functional.pad(points.amax(dim=(2, 3)), (1, 0))
        odds = (peaks / self._head.temperature).softmax(dim=1)
        return odds, peaks.argmax(dim=1), points, self.guards(given, images)

    def _ignored(self, images: Tensor, points: Tensor) -> Tensor:
        """As ``ignored_cells``."""
        regions = np.zeros(self._head.grid, np.float32)
        regions[tuple(np.transpose(self._head.ignored))] = 1
        found = torch.tensor(regions)
        for axis, parts in enumerate(self._head.grid):
            middles = (2 * torch.arange(points.shape[2 + axis]) + 1) * self._cell * parts
            found = found.index_select(
                axis, (middles // (2 * images.shape[2 + axis])).clamp(max=parts - 1)
            )
        return found > 0


def _opaque(side: Any) -> Any:
    """The same length as one symbol, since the tracer would work on its formula at every step."""
    plain = torch.scalar_tensor(side, dtype=torch.int64).item()
    torch._check(plain >= TRACED_SIDE // 2)
    return plain


def check_finding(file: bytes, model: Model, raw: bool, unfamiliar: bool) -> None:
    rule = changed(model.preprocessing, scale=white_of(model.preprocessing), offset=0.0)
    run, finder = session_of(file), finder_of(model)
    for size in _SIZES:
        own = [round(side / (rule.magnify or 1)) for side in size] if raw else size
        pixels = np.rint(rule.scale * made_up(rule.channels, own[0], own[1], 1)).astype(np.uint8)
        (batch,) = read_batches(pixels, rule if raw else changed(rule, magnify=1))
        given = pixels.transpose(0, 2, 3, 1) if raw else as_float(batch.images)
        _, _, (points,), (flag,) = run(given)
        expected = finder.points(batch.images[0])
        # Resizing may round a pixel the other way.
        within = (0.05 if raw else 0.005) * (1 + np.abs(expected).max())
        if (
            [FLAGS[flag]] != flags_of_export(model, batch.images, batch.flags, unfamiliar)
            or points.shape != expected.shape
            or np.isclose(points, expected, 0, within).mean() < _AGREEING
        ):
            raise ModelError(
                "under onnxruntime the export differs from the page on a trial picture, so none is"
                " written; try a newer onnxruntime or torch"
            )
