"""The separate peaks of maps, for ``pool=count``, in torch.

A peak is an extended maximum (the regional maxima of the h-maxima transform): a patch of cells,
joined at sides or corners, that lie within h of the highest of them, and whose neighbours are all
lower than that. With h = SILENCE · max(1, height), rounding neither splits nor makes a peak.
"""

import numpy as np
import torch
from torch import Tensor

from .combinators import combine
from .loops import fixed_point, is_recording
from .plan import SILENCE, Step


def peak_shares(maps: Tensor) -> Tensor:
    """``(maps, images, height, width)``, 0 but on the peaks. The cells of a peak share 1."""
    values = _levelled(maps.detach())
    top = (values >= _nearby(values)) & (values > 0)
    # A level patch that runs on to a cell with a higher neighbour is a terrace, and no peak.
    terraced = top & (_nearby(values.masked_fill(top, 0)) >= values)
    labels = _labelled(top).flatten(2)
    empty = values.new_zeros(*labels.shape[:2], labels.shape[2] + 1)
    size, terrace_cells = (
        empty.scatter_add(2, labels, each.flatten(2).to(values.dtype))
        .gather(2, labels)
        .view_as(values)
        for each in (top, terraced)
    )
    # The last part keeps the result in autograd's graph, with a gradient of 0.
    return (top & (terrace_cells == 0)) / size.clamp(min=1) + 0 * maps


def _levelled(maps: Tensor) -> Tensor:
    """With the top h of every hill cut off: the reconstruction by dilation of maps − h."""
    lowered = (maps - SILENCE * maps.clamp(min=1)).relu()
    cells = maps.shape[2] * maps.shape[3]
    return fixed_point(lambda level: torch.minimum(_nearby(level), maps), lowered, cells)


def _nearby(maps: Tensor) -> Tensor:
    return combine(Step("slack", 1, values=(1,)), [maps])


def _labelled(mask: Tensor) -> Tensor:
    """0 outside the mask, and inside it a number for each patch, up to the cells of one map."""
    height, width = mask.shape[2:]
    if is_recording():
        inside = mask.float()
        places = torch.arange(1, height * width + 1, device=mask.device).view(height, width)
        return fixed_point(lambda at: _nearby(at) * inside, places * inside, height * width).long()
    from scipy import ndimage

    flat = mask.flatten(0, 1).cpu().numpy()
    labels, _ = ndimage.label(flat, np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0))))
    earlier = np.maximum.accumulate(np.append(0, labels.max(axis=(1, 2))))[:-1, None, None]
    return torch.from_numpy((labels - earlier) * flat).to(mask.device, torch.int64).view_as(mask)
