"""The user's picture at its own size, and where the model's copy lies on it."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...data.dataset import Split
from ...data.prepare.arrays import prepare
from ...data.prepare.axes import channels_first
from ...data.preprocessing import Preprocessing
from ...data.readers.pictures import decode, is_picture
from ..inputs import Pixels, stacked
from ..show.maps import Box


@dataclass(frozen=True, eq=False)
class Photograph:
    pixels: Pixels
    """(C, H, W)."""
    scale: tuple[float, float] = 1.0, 1.0
    """Its pixels to one of the model's, across and down."""
    origin: tuple[float, float] = 0.0, 0.0
    """Where the top-left corner of the model's copy lies on it."""

    @classmethod
    def of(cls, image: Any, seen: Pixels, rule: Preprocessing) -> Self:
        """``seen`` is what the model makes of ``image``, and serves if that has no other size."""
        own = _at_own_size(image, rule)
        if own is None or own.shape[1:] == seen.shape[1:]:
            return cls(seen)
        whole, frame = np.array(own.shape[:0:-1]), np.array(seen.shape[:0:-1])
        if rule.resize == "pad":
            inner = np.maximum(1, np.round(whole * (frame / whole).min()))
            scale, origin = whole / inner, -((frame - inner) // 2) * whole / inner
        else:
            scale = np.full(2, (whole / frame).min()) if rule.resize == "crop" else whole / frame
            origin = (whole - frame * scale) / 2
        return cls(own, tuple(scale.tolist()), tuple(origin.tolist()))

    def point(self, x: float, y: float) -> tuple[float, float]:
        return self.origin[0] + x * self.scale[0], self.origin[1] + y * self.scale[1]

    def inside(self, x: float, y: float) -> tuple[float, float]:
        """The same, but never in the padding."""
        (x, y), (height, width) = self.point(x, y), self.pixels.shape[1:]
        return min(max(x, 0.0), width), min(max(y, 0.0), height)

    def box(self, box: Box) -> Box:
        return Box(*map(round, (*self.inside(*box[:2]), *self.inside(*box[2:]))))

    def spread(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """A map of the model's pixels at this size; 0 where the model's copy does not reach."""
        (across, down), (left, top) = self.scale, self.origin
        to_model = 1 / across, 0, -left / across, 0, 1 / down, -top / down
        size, smooth = self.pixels.shape[:0:-1], Image.Resampling.BILINEAR
        return np.array(
            Image.fromarray(values).transform(size, Image.Transform.AFFINE, to_model, smooth)
        )


def _at_own_size(image: Any, rule: Preprocessing) -> Pixels | None:
    source = image.paths[0] if isinstance(image, Split) and image.paths else image
    if isinstance(source, str | os.PathLike):
        is_file = is_picture(os.fspath(source)) and Path(source).is_file()
        with warnings.catch_warnings(action="ignore"):  # Remarks on metadata.
            return (
                np.asarray(decode(os.fspath(source), rule.decode).shown(rule)[0])
                if is_file
                else None
            )
    if (array := stacked(source, rule)).ndim < 3:
        return None
    channels, height, width = channels_first(array, array.shape[1:], "the image").shape[1:]
    own = {
        "height": height,
        "width": width,
        "channels": channels if rule.measured else 3 if channels > 2 else 1,
    }
    return np.asarray(prepare(array, rule.model_copy(update=own))[0])
