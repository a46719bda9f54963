"""The start of an export that takes bytes of any size: ``data/prepare/pixels.py`` in torch.

Resizing is a matrix for each side, made from the input's size with Pillow's triangle. ONNX's own
antialiased Resize neither crops as Pillow does nor agrees between back ends.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...data.prepare.pixels import LUMA
from ...data.preprocessing import Preprocessing


def white_of(rule: Preprocessing) -> float:
    """255, unless the model was fitted on whole numbers that stop short of it."""
    return rule.scale if rule.offset == 0 and 1 < rule.scale < 255 else 255.0


def prepared(pixels: Tensor, rule: Preprocessing, size: Sequence[int]) -> Tensor:
    """uint8 (N, H, W, 1 or 3, or the measured channels) to the model's (N, C, H, W) in 0..1."""
    white = white_of(rule)

    def rounded(values: Tensor) -> Tensor:
        return (values + 0.5).floor() if white == 255 else values

    images = pixels.float().clamp(max=white).permute(0, 3, 1, 2)
    channels, rows, columns = (torch.arange(side) for side in images.shape[1:])
    given = torch.stack([rows[-1], columns[-1]]).float() + 1
    wanted = torch.stack([torch.arange(side)[-1] for side in size]).float() + 1
    taken, inner = given, wanted
    if rule.resize == "crop":
        taken = wanted * (given / wanted).min()
    elif rule.resize == "pad":
        inner = (given * (wanted / given).min()).round().clamp(min=1)
    down, across = (
        _weights(places, given[n], taken[n], inner[n], wanted[n], size[n])
        for n, places in enumerate((rows, columns))
    )
    images = rounded(down @ rounded(images @ across.T))
    if rule.measured:
        return images / white
    images = images.index_select(1, torch.minimum(torch.arange(3), channels[-1]))
    if rule.channels == 1:
        images = rounded((images * images.new_tensor(LUMA).view(3, 1, 1)).sum(1, keepdim=True))
    return images / white


def _weights(
    places: Tensor, given: Tensor, taken: Tensor, inner: Tensor, wanted: Tensor, side: int
) -> Tensor:
    """(side, given). The middle ``taken`` pixels become ``inner``, whose ends then repeat."""
    own = (torch.arange(side) - ((wanted - inner) / 2).floor()).clamp(min=0).minimum(inner - 1)
    step = taken / inner
    centres = (given - taken) / 2 + (own + 0.5) * step
    weights = (1 - (places + 0.5 - centres[:, None]).abs() / step.clamp(min=1)).relu()
    return weights / weights.sum(dim=1, keepdim=True)
