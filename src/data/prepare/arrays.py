"""Any array of images → the one form: (N, C, H, W), uint8 or float32 in 0..1.

``settle`` looks at training images once and returns a Preprocessing. ``prepare`` applies one, and
what it makes of an image never depends on the others in the array.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..preprocessing import MAX_SIDE, USUAL_SIDE, Preprocessing, Resize, Stated
from .axes import Shape, as_real, channels_first, check_finite, row_shape_of
from .channels import ChannelSurvey
from .frames import is_one_frame
from .pixels import conform, join, to_unit

BLANK, TOO_BRIGHT, TOO_DARK = "blank", "out of range", "too dark"
OVERSHOOT, UNDERSHOOT = 1.5, 0.25
"""A value is out of range above so many times white, or this share of white below black."""


class Prepared(np.ndarray[Any, Any]):
    """Images that are in the one form already, so that a model does not scale them a second time.

    Indexing keeps the mark and arithmetic drops it.
    """

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain


class Survey:
    """Gathers, block by block, what a Preprocessing is settled from."""

    def __init__(self, room: int = 0, decode: int = 2) -> None:
        self.decode = decode
        self.room = room
        """The bytes left for keeping decoded pictures."""
        self.sizes: Counter[tuple[int, int]] = Counter()
        self.channels = ChannelSurvey()
        self.low, self.high, self.whole = math.inf, -math.inf, True
        self.deepest = 0
        """The greatest value in a 16-bit picture file."""
        self.row_shape: Shape | None = None

    def add(self, images: NDArray[Any], *, scaled: bool = False, measured: bool = False) -> None:
        """Take in (N, C, H, W) images; ``scaled`` ones say nothing of the range of values."""
        self.sizes[images.shape[2], images.shape[3]] += len(images)
        self.channels.add(images, measured)
        if not scaled:
            self.low = min(self.low, float(images.min()))
            self.high = max(self.high, float(images.max()))
            if self.whole and images.dtype.kind == "f":
                self.whole = bool((images == np.rint(images)).all())

    def settle(
        self,
        size: Shape | None = None,
        scale: float | None = None,
        resize: Resize | None = None,
        stated: Stated | None = None,
    ) -> Preprocessing:
        """Each rule from the options, or else from what is ``stated``, or else from the images."""
        if resize not in (None, "stretch", "crop", "pad"):
            raise DataError(f"the resize rule is stretch, crop or pad, not {resize!r}")
        if size and (len(size) != 2 or max(size) > MAX_SIDE):
            raise DataError(f"the size is a height and a width, each at most {MAX_SIDE}")
        (height, width), (black, white) = self.usual_size(), self._range()
        stated = stated or {}
        measured = self.channels.measured(self.sizes.total()) if self.decode > 1 else 0
        fields: dict[str, Any] = {
            "height": height,
            "width": width,
            "channels": measured or (3 if self.channels.colour else 1),
            "measured": measured == stated.get("channels", measured) > 0,
            "scale": white - black,
            "offset": black,
            "row_shape": self.row_shape,
            "decode": self.decode,
            **stated,
        }
        if size:
            fields["height"], fields["width"] = size
        if resize:
            fields["resize"] = resize
        return with_scale(Preprocessing(**fields), scale)

    def usual_size(self) -> Shape:
        """The size of the image of median area, shrunk if it is large."""
        rest = self.sizes.total() / 2
        for size in sorted(self.sizes, key=lambda size: (math.prod(size), size)):
            rest -= self.sizes[size]
            if rest <= 0:
                break
        shrink = min(1.0, USUAL_SIDE / max(size))
        return tuple(max(1, round(side * shrink)) for side in size)

    def _range(self) -> tuple[float, float]:
        """The values of black and white."""
        if self.low == math.inf:
            return 0.0, 255.0
        if self.low < 0:
            return self.low, max(self.high, 0.0)
        if self.high <= 1:
            return 0.0, 1.0
        # Fractions that stop a little above 1 are overshoot, not very dark 8-bit pixels.
        if self.high <= 255 and (self.whole or self.high > 32):
            return 0.0, 255.0
        return 0.0, 65535.0 if self.whole and self.high <= 65535 else self.high


def settle(
    images: Any,
    *,
    shape: Shape | None = None,
    size: Shape | None = None,
    scale: float | None = None,
    resize: Resize | None = None,
    stated: Stated | None = None,
    name: str = "the images",
) -> Preprocessing:
    """The Preprocessing that suits these training images. ``shape`` folds flat rows."""
    array = as_real(images, name)
    survey = Survey(decode=(stated or {}).get("decode", 2))
    survey.row_shape = row_shape_of(array.shape, shape, None, name)
    array = channels_first(array, survey.row_shape, name)
    if not len(array):
        raise DataError(f"{name}: there are no images")
    for start, block in blocks(array):
        check_finite(block, name, start)
        survey.add(block)
    settled = survey.settle(size, scale, resize, stated)
    peaks = [faintest(to_unit(block, settled)) for _, block in blocks(array)]
    return settled.model_copy(update={"faintest": min(peaks)})


def prepare(images: Any, preprocessing: Preprocessing, **options: Any) -> NDArray[Any]:
    """The images in the one form. An array that is in that form already is not copied."""
    return prepare_flagged(images, preprocessing, flag=False, **options)[0]


def prepare_flagged(
    images: Any,
    preprocessing: Preprocessing,
    *,
    shape: Shape | None = None,
    name: str = "the images",
    flag: bool = True,
) -> tuple[NDArray[Any], list[str]]:
    """As ``prepare``, with a word for each image: "", "blank", "out of range" or "too dark"."""
    array = as_real(images, name)
    if isinstance(images, Prepared):
        preprocessing = with_scale(preprocessing, 255 if array.dtype == np.uint8 else 1)
    if not shape and is_one_frame(images, array, preprocessing):
        array = array[None]
    array = channels_first(array, row_shape_of(array.shape, shape, preprocessing, name), name)
    natural = array.dtype == np.uint8 and (preprocessing.offset, preprocessing.scale) == (0, 255)
    if not len(array):
        return np.zeros((0, *preprocessing.shape), np.uint8), []
    if natural and array.shape[1:] == preprocessing.shape:
        ready = np.require(array, requirements=["C", "W"])
        return ready, flags_of(ready, preprocessing) if flag else []
    parts, flags = [], []
    for first, block in blocks(array):
        check_finite(block, name, first)
        parts.append(conform(to_unit(block, preprocessing), preprocessing, name))
        if flag:
            flags += flags_of(parts[-1], preprocessing, raw=block)
    return join(parts), flags


def with_scale(preprocessing: Preprocessing, scale: float | None) -> Preprocessing:
    if scale is None:
        return preprocessing
    if not 0 < scale < math.inf:
        raise DataError(f"the scale is the value of white and must be above 0, not {scale:g}")
    return preprocessing.model_copy(update={"scale": float(scale), "offset": 0.0})


def flags_of(
    images: NDArray[Any], preprocessing: Preprocessing, raw: NDArray[Any] | None = None
) -> list[str]:
    """What is suspect about each prepared image; ``raw`` holds the values before scaling."""
    black, span = preprocessing.offset, preprocessing.scale
    dark = darkest_peak(preprocessing) * (255 if images.dtype == np.uint8 else 1)
    ranges = zip(images.max(axis=(2, 3)).tolist(), images.min(axis=(2, 3)).tolist(), strict=True)
    flags = [BLANK if high == low else TOO_DARK if max(high) < dark else "" for high, low in ranges]
    if raw is not None and (raw.dtype != np.uint8 or (black, span) != (0, 255)):
        top, bottom = (f(raw, axis=(1, 2, 3)).astype(float) - black for f in (np.max, np.min))
        for row in np.flatnonzero((top > OVERSHOOT * span) | (bottom < -UNDERSHOOT * span)):
            flags[row] = TOO_BRIGHT
    return flags


def darkest_peak(preprocessing: Preprocessing) -> float:
    """A picture whose brightest pixel is below this share of white is too dark."""
    return min(1 / 15, preprocessing.faintest / 2)


def describe_flags(flags: Sequence[str] | Counter[str], preprocessing: Preprocessing) -> list[str]:
    """One sentence for each kind of flag that was raised."""
    black, white = preprocessing.offset, preprocessing.offset + preprocessing.scale
    expected = f"the model takes pixels from {black:g} to {white:g}"
    wording = {
        BLANK: "blank",
        TOO_BRIGHT: f"out of range and may be wrongly scaled: {expected}",
        TOO_DARK: f"far darker than any training image and may be wrongly scaled: {expected}",
    }
    counts = Counter(flags)
    return [
        f"{counts[flag]:,} {'image is' if counts[flag] == 1 else 'images are'} {text}"
        for flag, text in wording.items()
        if counts[flag]
    ]


def faintest(images: NDArray[Any]) -> float:
    """The brightest pixel of the darkest image that is not all black, in 0..1."""
    peaks = images.max(axis=(1, 2, 3)) / (255 if images.dtype == np.uint8 else 1)
    return round(float(peaks.min(initial=1.0, where=peaks > 0)), 4)


def blocks(array: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Slices of about a million values, with the row at which each starts."""
    step = rows_per_block(math.prod(array.shape[1:]))
    for start in range(0, len(array), step):
        yield start, array[start : start + step]


def rows_per_block(values: int) -> int:
    return max(1, min(4096, 2**20 // max(1, values)))
