"""A picture's flag in torch, for an ONNX export.

It keeps to floats and plain operators, which OpenCV can read too.
"""

import torch
from torch import Tensor, nn

from ...data.prepare.arrays import (
    BLANK,
    OVERSHOOT,
    TOO_BRIGHT,
    TOO_DARK,
    UNDERSHOOT,
    darkest_peak,
)
from ...runtime.plan import LUMA
from ...runtime.planner import plan_of
from ...runtime.steps import like_steps, run_steps
from ..familiar import UNFAMILIAR, WATCHED, Familiar
from ..model import Model, familiar_of
from .flags import FLAGS
from .raw_input import white_of

_ROUNDING = 2e-6
"""Less than any step of a 16-bit picture."""
_HUGE = 1e12


class Guards(nn.Module):
    def __init__(self, model: Model, raw: bool, unfamiliar: bool) -> None:
        super().__init__()
        self._white = white_of(model.preprocessing) if raw else 1
        self._darkest, self._finds = darkest_peak(model.preprocessing), model.graph.finds
        familiar = familiar_of(model) if unfamiliar else None
        self._watch = familiar and _Watch(familiar)

    def forward(self, given: Tensor, images: Tensor) -> Tensor:
        """Of the graph's input, and the (N, C, H, W) images that are prepared from it."""
        (high, low), (top, bottom) = _ends(images), _ends(given.float() / self._white)
        reasons = {
            TOO_DARK: _above(self._darkest - _ROUNDING - high.amax(dim=1)),
            BLANK: _above(_ROUNDING - (high - low).amax(dim=1)),
            TOO_BRIGHT: _above(torch.maximum(top - OVERSHOOT, -UNDERSHOOT - bottom).amax(dim=1)),
        }
        flag = reasons[BLANK] * 0
        if self._watch:
            excess = self._watch(_middle(images) if self._finds else images)
            flag = _above(excess) * FLAGS.index(UNFAMILIAR)
        for name, is_so in reasons.items():  # A later one prevails.
            flag = flag * (1 - is_so) + is_so * FLAGS.index(name)
        return flag.long()


class _Watch(nn.Module):
    """By how much each picture is beyond the limit of ``Familiar.compact``."""

    def __init__(self, familiar: Familiar) -> None:
        super().__init__()
        self._plan, self._compact = plan_of(familiar.graph), familiar.compact
        self._slots = sorted({slot for output in self._plan.outputs for slot in output.slots})
        self._groups = like_steps(self._plan.steps, self._slots)

    def forward(self, images: Tensor) -> Tensor:
        compact, tensor = self._compact, images.new_tensor
        logs = (self._values(images) + compact.floor).log()
        placed = (logs - tensor(compact.mean)) @ tensor(compact.whitening)
        apart = placed[:, None] - tensor(compact.points)[None]
        distances = (apart * apart).sum(dim=2).sqrt()
        nearest = distances.amin(dim=1, keepdim=True)
        is_nearest = 1 - _above(distances - nearest)
        further = (distances + _HUGE * is_nearest).amin(dim=1, keepdim=True)
        is_tie = _above(is_nearest.sum(dim=1, keepdim=True) - 1.5)
        second = is_tie * nearest + (1 - is_tie) * further
        return ((nearest + second) / 2 - compact.limit).sum(dim=1)

    def _values(self, images: Tensor) -> Tensor:
        """(N, sentences). Each pools whole maps, so no step depends on the picture's size."""
        outputs, tensor = self._plan.outputs, images.new_tensor
        made = run_steps(self._plan.steps, self._groups, images, tensor(LUMA))
        maps = made.stack(self._slots).flatten(2)
        pooled = torch.cat([maps.mean(dim=2), maps.amax(dim=2)]).T
        columns = [(pool, slot) for pool in ("mean", "max") for slot in self._slots]
        signs = [-1 if each.least else 1 for each in outputs]  # The least is −max(−copies).
        values = None
        for copy in range(max(len(each.slots) for each in outputs)):
            own = [(each.pooling.pool, each.slots[copy % len(each.slots)]) for each in outputs]
            picks = tensor([[column == wanted for wanted in own] for column in columns])
            found = pooled @ picks * tensor(signs)
            values = found if values is None else torch.maximum(values, found)
        assert values is not None
        return values * tensor(signs)


def _ends(images: Tensor) -> tuple[Tensor, Tensor]:
    flat = images.flatten(2)
    return flat.amax(dim=2), flat.amin(dim=2)


def _above(values: Tensor) -> Tensor:
    """1 where they are above 0, and else 0."""
    return (values * _HUGE).clamp(0, 1)


def _middle(images: Tensor) -> Tensor:
    """As ``middle_of``. The tracer takes the sides to be long, so it must not see the minimum."""
    for axis in 2, 3:
        side = torch.arange(images.shape[axis])[-1] + 1
        count = (kept := side.clamp(max=WATCHED)).item()
        torch._check(count >= WATCHED)
        images = images.index_select(axis, torch.arange(count) + (side - kept) // 2)
    return images
