"""The separate peaks of maps, for ``pool=count``."""

import numpy as np
import torch
from torch import Tensor

from .combinators import combine
from .loops import is_recording, settled
from .plan import SILENCE, Step


def peak_shares(maps: Tensor) -> Tensor:
    """``(maps, images, height, width)``, 0 but on the peaks. The cells of each share 1 among them.

    A peak is a patch of equal cells, joined at sides or corners, whose neighbours are all lower.
    """
    values = maps.detach()
    top = (values >= _nearby(values)) & (values > SILENCE)
    # A level patch that runs on to a cell with a higher neighbour is a terrace, and no peak.
    spoiled = top & (_nearby(values.masked_fill(top, 0)) >= values)
    labels = _labelled(top).flatten(2)
    empty = values.new_zeros(*labels.shape[:2], labels.shape[2] + 1)
    size, faults = (
        empty.scatter_add(2, labels, each.flatten(2).to(values.dtype))
        .gather(2, labels)
        .view_as(values)
        for each in (top, spoiled)
    )
    # The last part keeps the result in autograd's graph, with a gradient of 0.
    return (top & (faults == 0)) / size.clamp(min=1) + 0 * maps


def _nearby(maps: Tensor) -> Tensor:
    return combine(Step("slack", 1, values=(1,)), [maps])


def _labelled(mask: Tensor) -> Tensor:
    """0 outside the mask, and inside it a number for each patch, up to the cells of one map."""
    height, width = mask.shape[2:]
    if is_recording():
        inside = mask.float()
        places = torch.arange(1, height * width + 1, device=mask.device).view(height, width)
        return settled(lambda at: _nearby(at) * inside, places * inside, height * width).long()
    from scipy import ndimage

    flat = mask.flatten(0, 1).cpu().numpy()
    labels, _ = ndimage.label(flat, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    earlier = np.maximum.accumulate(np.append(0, labels.max(axis=(1, 2))))[:-1, None, None]
    return torch.from_numpy((labels - earlier) * flat).to(mask.device, torch.int64).view_as(mask)
