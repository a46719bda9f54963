"""A picture's pixels as its file holds them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..prepare.pixels import as_float, flattened, to_unit
from ..preprocessing import Preprocessing
from .profiles import alters, in_srgb

AS_STORED = Preprocessing(height=1, width=1)
"""For ``shown``, where there is no model."""


class Decoded(NamedTuple):
    values: NDArray[Any]
    """(1, C, H, W). The type tells the range: uint8; uint16, of which a camera may fill only some
    bits; float32 in 0..1; or float64, whose range the training pictures settle."""
    opacity: NDArray[Any] | None = None
    inverted: bool = False
    """0 is white."""
    measured: bool = False
    """The file says that its channels are not colours."""
    may_be_measured: bool = False
    """Its format calls any fourth channel opacity, unless told otherwise."""
    remark: str = ""
    """What of the file is not read."""
    profile: bytes | None = None
    """An ICC profile that is still to be applied, once the value of white is known."""

    @classmethod
    def of(
        cls,
        pixels: NDArray[Any],
        orientation: object,
        white: int = 0,
        inverted: bool = False,
        measured: bool = False,
    ) -> "Decoded":
        """From (H, W) or (H, W, C), where the last of two or four unmeasured channels is opacity.

        ``orientation`` is EXIF's, and ``white`` the greatest value, if the file states one.
        """
        values = _upright(np.atleast_3d(pixels).transpose(2, 0, 1)[None], orientation)
        if values.dtype.kind != "u" or values.itemsize > 2:
            values = values.astype(np.float64)
        elif white and white != np.iinfo(values.dtype).max:
            values = (values / np.float32(white)).astype(np.float32)
        else:
            values = values.astype(values.dtype.newbyteorder("="), copy=False)
        if measured or values.shape[1] in (1, 3):
            values, opacity = values, None
        else:
            values, opacity = values[:, :-1], values[:, -1:]
        if inverted and values.dtype == np.float64:
            return cls(-values, opacity, False, measured)
        return cls(values, opacity, inverted, measured)

    def with_profile(self, profile: object) -> "Decoded":
        if self.measured or not (isinstance(profile, bytes) and alters(profile)):
            return self
        if self.values.dtype == np.uint8 and not self.inverted:
            return self._replace(values=in_srgb(self.values, profile))
        return self._replace(profile=profile)

    def rule(self, preprocessing: Preprocessing) -> Preprocessing:
        """With the value of white that holds for this picture."""
        # A scale above 255 tells how many of 16 bits a camera fills.
        deep = preprocessing.scale if preprocessing.scale > 255 else 65535.0
        white = {np.uint8: 255.0, np.uint16: deep, np.float32: 1.0}.get(self.values.dtype.type)
        if not white or (white, 0) == (preprocessing.scale, preprocessing.offset):
            return preprocessing
        return preprocessing.model_copy(update={"scale": white, "offset": 0.0})

    def shown(self, preprocessing: Preprocessing) -> NDArray[Any]:
        """As a viewer shows it: uint8, or float32 in 0..1."""
        if self.opacity is not None and preprocessing.channels == self.values.shape[1] + 1:
            every = np.concatenate([self.values, self.opacity], axis=1)
            return to_unit(every, self.rule(preprocessing))
        unit = to_unit(self.values, self.rule(preprocessing))
        unit = (255 if unit.dtype == np.uint8 else 1) - unit if self.inverted else unit
        unit = in_srgb(unit, self.profile) if self.profile else unit
        if self.opacity is None:
            return unit
        opacity = self.opacity
        if not unit.dtype == opacity.dtype == np.uint8:
            most = np.iinfo(opacity.dtype).max if opacity.dtype.kind == "u" else opacity.max()
            unit, opacity = as_float(unit), (opacity / max(most, 1)).astype(np.float32).clip(0, 1)
        return flattened(np.concatenate([unit, opacity], axis=1))


def _upright(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(2, 3)
    values = values[..., ::-1] if orientation in (2, 3, 6, 7) else values
    return values[..., ::-1, :] if orientation in (3, 4, 7, 8) else values
