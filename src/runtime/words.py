"""The first words in torch. Each gives ``(values, images, height, width)``."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from ..graph.nodes import Word
from ..graph.settings import Light
from ..graph.words import WORDS
from .combinators import raised, widened
from .geometry import NEIGHBOURS, line_weights
from .plan import (
    BAND_WIDTH,
    CONTRAST_FLOOR,
    DARKEST_MEAN,
    FLAT_ENERGY,
    INK_LEVEL,
    MAGNITUDE_FLOOR,
    grey_weights,
)


def _padded(image: Tensor, margin: int) -> Tensor:
    return functional.pad(image[:, None], (margin,) * 4, mode="replicate")[:, 0]


def _box(image: Tensor, radius: int) -> Tensor:
    """The mean over a square window, border pixels repeated."""
    side = 2 * radius + 1
    rows = functional.avg_pool2d(_padded(image, radius)[:, None], (side, 1), stride=1)
    return functional.avg_pool2d(rows, (1, side), stride=1)[:, 0]


def _blurred(image: Tensor, scale: int) -> Tensor:
    """Smoothed by a triangle that reaches ``scale`` pixels each way: 1-2-1 at scale 2."""
    if scale == 1:
        return image
    padded = _padded(image, scale - 1)
    for axis in (1, 2):
        total = padded.narrow(axis, 0, image.shape[axis]) / scale**2
        for start in range(1, 2 * scale - 1):
            weight = (scale - abs(start - scale + 1)) / scale**2
            total = total + weight * padded.narrow(axis, start, image.shape[axis])
        padded = total
    return padded


def _arctangent(y: Tensor, x: Tensor) -> Tensor:
    if not torch.compiler.is_compiling():
        return torch.atan2(y, x)
    # The exporter's own atan2 tests for NaN, which OpenCV cannot do.
    steep = y.abs() > x.abs()
    low = torch.atan(torch.minimum(y.abs(), x.abs()) / torch.maximum(y.abs(), x.abs()))
    angle = torch.where(steep, math.pi / 2 - low, low)
    angle = torch.where(x < 0, math.pi - angle, angle)
    return torch.where(y < 0, -angle, angle)


def in_relative_light(images: Tensor) -> Tensor:
    """Each image brightened or dimmed until its mean grey is a half."""
    precision = images.dtype if torch.compiler.is_compiling() else torch.float64
    means = images.to(precision).mean(dim=(2, 3), keepdim=True)
    luma = means.new_tensor(grey_weights(images.shape[1])).view(1, -1, 1, 1)
    grey = (means * luma).sum(dim=1, keepdim=True).to(images.dtype)
    return images * (0.5 / grey.clamp(min=DARKEST_MEAN))


class Toned:
    """Images in one light and at one scale and gamma, keeping the measurements that words share."""

    def __init__(
        self, images: Tensor, luma: Tensor, scale: int, gamma: float, light: Light
    ) -> None:
        self._images = in_relative_light(images) if light == "relative" else images
        self._luma, self._gamma = luma, gamma
        self.scale = scale
        self._kept: dict[object, Tensor] = {}

    def _once(self, key: object, make: Callable[[], Tensor]) -> Tensor:
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def _toned(self, plane: Tensor) -> Tensor:
        return _blurred(raised(plane, self._gamma), self.scale)

    @property
    def grey(self) -> Tensor:
        def make() -> Tensor:
            if self._images.shape[1] == 1:
                return self._toned(self._images[:, 0])
            if (count := self._images.shape[1]) != 3:
                shares = (plane * (1 / count) for plane in self._images.unbind(1))
                return self._toned(reduce(torch.add, shares))
            red, green, blue = self._images.unbind(1)
            # Written around green, so that three equal channels give exactly that grey.
            return self._toned(
                green + self._luma[0] * (red - green) + self._luma[2] * (blue - green)
            )

        return self._once("grey", make)

    def channel(self, index: int) -> Tensor:
        if self._images.shape[1] == 1:
            return self.grey
        return self._once(index, lambda: self._toned(self._images[:, index]))

    @property
    def gradient(self) -> Tensor:
        """Sobel's ``gx`` and ``gy``, with their taps ``scale`` pixels apart."""

        def make() -> Tensor:
            s = self.scale
            padded = _padded(self.grey, s)
            x = padded[:, :, 2 * s :] - padded[:, :, : -2 * s]
            y = padded[:, 2 * s :] - padded[:, : -2 * s]
            gx = torch.add(x[:, : -2 * s] + x[:, 2 * s :], x[:, s:-s], alpha=2)
            gy = torch.add(y[:, :, : -2 * s] + y[:, :, 2 * s :], y[:, :, s:-s], alpha=2)
            return torch.stack([gx, gy])

        return self._once("gradient", make)

    @property
    def energy(self) -> Tensor:
        return self._once("energy", lambda: self.gradient[0] ** 2 + self.gradient[1] ** 2)

    @property
    def magnitude(self) -> Tensor:
        return self._once(
            "magnitude", lambda: self.energy.clamp(min=FLAT_ENERGY).sqrt() + MAGNITUDE_FLOOR
        )

    @property
    def direction(self) -> Tensor:
        """The gradient's direction in radians; 0 where there is none."""

        def make() -> Tensor:
            flat = self.energy < FLAT_ENERGY
            gx, gy = self.gradient
            y, x = widened(gy.masked_fill(flat, 0)), widened(gx.masked_fill(flat, 1))
            return _arctangent(y, x).to(gx.dtype)

        return self._once("direction", make)

    @property
    def steps(self) -> Tensor:
        """How much brighter each of the NEIGHBOURS, ``scale`` pixels away, is than the pixel."""

        def make() -> Tensor:
            s, (height, width) = self.scale, self.grey.shape[1:]
            padded = _padded(self.grey, s)
            views = [
                padded.narrow(1, s + s * dy, height).narrow(2, s + s * dx, width)
                for dx, dy in NEIGHBOURS
            ]
            return torch.stack(views) - self.grey

        return self._once("steps", make)

    def contrast(self, radius: int) -> Tensor:
        """The local gradient strength that ``contrast=radius`` divides by."""
        return self._once(
            ("contrast", radius),
            lambda: _box(self.energy, radius).clamp(min=FLAT_ENERGY).sqrt() + CONTRAST_FLOOR,
        )


Measure = Callable[[Toned, Sequence[Word]], Tensor]


def _values(words: Sequence[Word], like: Tensor, unit: float) -> Tensor:
    return like.new_tensor([(word.value or 0.0) / unit for word in words]).view(-1, 1, 1, 1)


def _binned(turns: int) -> Measure:
    """The gradient's length, shared between the two angles nearest its direction."""

    def measure(picture: Toned, words: Sequence[Word]) -> Tensor:
        count = words[0].orientations
        half = count * turns / 2
        position = picture.direction * (count / math.pi)
        position = position + (position < 0).to(position.dtype) * (count * turns)
        centres = _values(words, position, 180 / count).round()
        # The circular distance is half − |half − |a − b||.
        weight = (position - centres).abs_().sub_(half).abs_().add_(1 - half).relu_()
        return picture.magnitude * weight

    return measure


def _line(sign: int) -> Measure:
    def measure(picture: Toned, words: Sequence[Word]) -> Tensor:
        weights = picture.steps.new_tensor([line_weights(word.value or 0.0) for word in words])
        return torch.einsum("wsk,knij->wsnij", sign * weights, picture.steps).amin(1).relu()

    return measure


def _band(picture: Toned, words: Sequence[Word]) -> Tensor:
    distance = (picture.grey - _values(words, picture.grey, 100)).abs()
    return (1 - distance / BAND_WIDTH).relu()


def _texture(picture: Toned) -> Tensor:
    """How far pixels stand above or below both neighbours, across and down, over a window."""

    def beyond_both(dx: int, dy: int) -> Tensor:
        a, b = (picture.steps[NEIGHBOURS.index((s * dx, s * dy))] for s in (1, -1))
        return torch.maximum(torch.minimum(a, b), -torch.maximum(a, b)).relu()

    return _box(beyond_both(1, 0) + beyond_both(0, 1), picture.scale)


def _ink(picture: Toned) -> Tensor:
    return (picture.grey / INK_LEVEL).clamp(0, 1)


def _colour(picture: Toned, words: Sequence[Word]) -> Tensor:
    weights = enumerate(WORDS[words[0].name].colour)
    return reduce(torch.add, (picture.channel(n) * w for n, w in weights if w)).relu()[None]


def _channel(picture: Toned, words: Sequence[Word]) -> Tensor:
    return torch.stack([picture.channel(round(word.value or 0)) for word in words]).relu()


def _single(measure: Callable[[Toned], Tensor]) -> Measure:
    return lambda picture, _: measure(picture).relu()[None]


_MEASURES: dict[str, Measure] = {
    "edge": _binned(1),
    "corner": _single(lambda p: (p.gradient[0] * p.gradient[1]).abs()),
    "pixel": _single(lambda p: p.grey),
    "rise": _binned(2),
    "brightline": _line(1),
    "darkline": _line(-1),
    "brightspot": _single(lambda p: -p.steps.amax(0)),
    "darkspot": _single(lambda p: p.steps.amin(0)),
    "texture": _single(_texture),
    "ink": _single(_ink),
    "blank": _single(lambda p: 1 - _ink(p)),
    "band": _band,
    "channel": _channel,
    **{name: _colour for name, info in WORDS.items() if info.colour},
}


def measure(picture: Toned, words: Sequence[Word]) -> Tensor:
    """The maps of words that differ only in their value."""
    first = words[0]
    maps = _MEASURES[first.name](picture, words)
    return maps / picture.contrast(first.contrast) if first.contrast else maps
