"""Changes of a picture that leave its class alone, and changed copies of training images."""

import io
import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ..errors import SightwordError
from ..wording import comma_list, listing, suggest
from .dataset import Split
from .prepare.arrays import rows_per_block
from .prepare.pixels import as_float
from .splits import Rows
from .threads import on_threads

Ignorable = Literal["turns", "mirror", "light", "blur", "noise", "place"]
"""What ``--ignore`` can name."""
IGNORABLE: tuple[Ignorable, ...] = get_args(Ignorable)
Mild = Literal["light", "noise", "blur", "tilt", "place"]
"""The kinds of change that a person would notice, and that seldom alter a class."""
MILD: tuple[Mild, ...] = get_args(Mild)

Floats = NDArray[np.float32]

_LEVEL = 1 / 255
_JPEG_BLOCK, _JPEG_ROWS = 16, 65_000
_MILD_CHANCE = 0.3
"""That a copy gets each kind of mild change."""
_ROWS = 12_000
"""N images stand in about the square root of this over N versions each."""
_VALUES = 70_000_000
"""In all the versions, unless that leaves fewer than two."""
_DISTINCT_CHANGES = 1000
"""In one set of copies. Further images share them, and differ in their noise."""


@dataclass(frozen=True)
class Change:
    """The fields apply in this order. Lengths are in pixels, and levels are shares of white."""

    mirror: bool = False
    quarters: int = 0
    turn: float = 0
    """In degrees. Cubic splines interpolate, which hardly blur."""
    dx: float = 0
    dy: float = 0
    """A move by whole pixels repeats the border that it uncovers; a turn reflects it."""
    resample: float = 1
    """The picture is enlarged by this factor, and brought back to its size."""
    blur: float = 0
    """The σ of a Gaussian."""
    gamma: float = 1
    exposure: float = 1
    offset: float = 0
    black: float = 0
    """The least level."""
    noise: float = 0
    """The σ of Gaussian noise."""
    jpeg: int = 0
    """The quality; 0 leaves it uncompressed."""

    def of(self, images: NDArray[Any], seed: int = 0, white: float = 1) -> NDArray[Any]:
        """Changed (N, C, H, W) images, of the same type. ``white`` is what levels are shares of."""
        images = np.asarray(images)
        images = np.rot90(images[..., ::-1] if self.mirror else images, self.quarters, (2, 3))
        rest = replace(self, mirror=False, quarters=0)
        if not self.turn and self.dx % 1 == self.dy % 1 == 0:
            rest = replace(rest, dx=0, dy=0)
            for axis, step in ((2, int(self.dy)), (3, int(self.dx))):
                if step:
                    images = images.take(np.arange(images.shape[axis]) - step, axis, mode="clip")
        if rest == Change() or not len(images):
            return np.ascontiguousarray(images)
        changed = rest._retoned(rest._moved(as_float(images) / np.float32(white)), seed) * white
        return np.rint(255 * changed).astype(np.uint8) if images.dtype == np.uint8 else changed

    def _moved(self, images: Floats) -> Floats:
        from scipy import ndimage

        size = np.array(images.shape[2:])
        if self.turn or self.dx or self.dy:
            sine, cosine = math.sin(math.radians(self.turn)), math.cos(math.radians(self.turn))
            matrix, centre = np.array([[cosine, sine], [-sine, cosine]]), (size - 1) / 2
            offset = centre - matrix @ (centre + np.array([self.dy, self.dx]))
            planes = [
                ndimage.affine_transform(plane, matrix, offset, mode="reflect")
                for plane in images.reshape(-1, *size)
            ]
            images = np.stack(planes).reshape(images.shape)
        if self.resample != 1:
            down, across = (_resampling(side, self.resample) for side in size)
            images = down @ images @ across.T
        if self.blur:
            images = ndimage.gaussian_filter(images, self.blur, axes=(2, 3))
        return images

    def _retoned(self, images: Floats, seed: int) -> Floats:
        images = images.clip(0, 1)
        if self.gamma != 1:
            images **= np.float32(self.gamma)
        images = np.maximum(images * self.exposure + self.offset, self.black, dtype=np.float32)
        if self.noise:
            normal = np.random.default_rng(seed).standard_normal(images.shape, np.float32)
            images += self.noise * normal
        images = images.clip(0, 1)
        return _compressed(images, self.jpeg) if self.jpeg else images


def _resampling(side: int, factor: float) -> Floats:
    """The matrix that resizes a line of pixels by a factor and back, by Lanczos's filter."""
    from PIL import Image

    lines, sharp = Image.fromarray(np.eye(side, dtype=np.float32)), Image.Resampling.LANCZOS
    there = lines.resize((side, max(1, round(side * factor))), sharp)
    return np.asarray(there.resize((side, side), sharp))


def _compressed(images: Floats, quality: int) -> Floats:
    """Many pictures go into one JPEG, each in whole blocks of its own."""
    from PIL import Image

    _, channels, height, width = images.shape
    if channels not in (1, 3):
        return _compressed(images.reshape(-1, 1, height, width), quality).reshape(images.shape)
    margins = (0, 0), (0, -height % _JPEG_BLOCK), (0, 0), (0, 0)
    levels = np.pad(np.rint(255 * images).astype(np.uint8).transpose(0, 2, 3, 1), margins, "edge")
    for start in range(0, len(levels), step := _JPEG_ROWS // levels.shape[1]):
        some, file = levels[start : start + step], io.BytesIO()
        sheet = some.reshape(-1, width, 3) if channels == 3 else some.reshape(-1, width)
        Image.fromarray(sheet).save(file, "JPEG", quality=quality)
        some[:] = np.asarray(Image.open(file)).reshape(some.shape)
    return as_float(levels[:, :height].transpose(0, 3, 1, 2))


def ignorable_named(names: str | Iterable[str]) -> tuple[Ignorable, ...]:
    """``--ignore``."""
    given = comma_list(names) if isinstance(names, str) else [*names]
    for name in (name for name in given if name not in IGNORABLE):
        hint = suggest(name, IGNORABLE) or f"use some of {listing(IGNORABLE, 'and')}"
        raise SightwordError(f"`{name}` cannot be ignored; {hint}")
    return tuple(name for name in IGNORABLE if name in given)


def required_by(ignore: Collection[Ignorable]) -> tuple[Mild, ...]:
    return tuple(kind for kind in MILD if ("turns" if kind == "tilt" else kind) in ignore)


def unnoticed_change(random: np.random.Generator) -> Change:
    """Some changes that nobody would notice."""
    options: dict[str, Any] = {
        "resample": random.uniform(1.1, 2),
        "gamma": random.uniform(0.97, 1.03),
        "exposure": random.uniform(0.97, 1.03),
        "offset": random.uniform(-3, 6) * _LEVEL,
        "black": random.uniform(0, 3) * _LEVEL,
        "noise": random.uniform(0.5, 2.5) * _LEVEL,
        "jpeg": int(random.integers(85, 98)),
    }
    return Change(**{key: value for key, value in options.items() if random.random() < 0.4})


def with_mild(
    change: Change, kind: Mild, random: np.random.Generator, side: float, strength: float = 1
) -> Change:
    """``side`` is the picture's. A ``strength`` of 2 doubles the range that it is drawn from."""
    amount, sign = strength * random.uniform(0.3, 1), random.choice([-1, 1])
    match kind:
        case "light":
            gamma = 1.15 ** (strength * random.uniform(-1, 1))
            return replace(change, exposure=1.25 ** (sign * amount), gamma=gamma)
        case "noise":
            jpeg = round(random.uniform(90 - 25 * strength, 90)) if sign < 0 else change.jpeg
            return replace(change, noise=7 * amount * _LEVEL, jpeg=jpeg)
        case "blur":
            return replace(change, blur=amount * max(0.6, 0.012 * side))
        case "tilt":
            return replace(change, turn=7 * sign * amount)
        case "place":
            angle, reach = random.uniform(0, 2 * math.pi), 0.03 * side * amount * strength
            return replace(change, dx=reach * math.cos(angle), dy=reach * math.sin(angle))


@dataclass(frozen=True, eq=False)
class Varied:
    """N training images, and the versions of them that are fitted on: row i is image i mod N."""

    plain: Split
    images: NDArray[Any]

    @classmethod
    def unchanged(cls, part: Split) -> "Varied":
        return cls(part, part.images)

    @property
    def originals(self) -> Rows:
        return np.arange(len(self.images)) % len(self.plain)

    @property
    def labels(self) -> NDArray[np.int64]:
        return self.plain.targets[self.originals]

    @property
    def groups(self) -> Rows:
        """Of each version. An image's versions are one group."""
        together = self.plain.together
        return self.originals if together is None else together[self.originals]

    def versions_of(self, rows: Rows) -> Rows:
        starts = np.arange(0, len(self.images), len(self.plain))
        return np.add.outer(starts, rows).ravel()


@dataclass(frozen=True)
class Variation:
    """The changes that a model is fitted to withstand. Unnoticed ones are always among them."""

    mild: tuple[Mild, ...] = MILD
    required: tuple[Mild, ...] = ()
    """Those of ``mild`` that the user asked to have ignored. They are twice as strong."""

    @property
    def left_out(self) -> tuple[Mild, ...]:
        return tuple(kind for kind in MILD if kind not in self.mild)

    def drawn(self, random: np.random.Generator, side: float) -> Change:
        change = unnoticed_change(random)
        for kind in self.mild:
            strength = 2 if kind in self.required else 1
            if random.random() < _MILD_CHANCE * strength:
                change = with_mild(change, kind, random, side, random.uniform(1, strength))
        return change

    def applied(self, part: Split) -> Varied:
        """Few images stand once as they are, and up to five times changed.

        Many would take too long, so each stands once, and every second one is changed.
        """
        versions = min(round(math.sqrt(_ROWS / len(part))), max(2, _VALUES // part.images.size), 6)
        if versions <= 1:
            return Varied(part, self.half_changed(part.images))
        images = np.tile(np.asarray(part.images), (versions, 1, 1, 1))
        self._change(images[len(part) :], every=1)
        return Varied(part, images)

    def half_changed(self, images: NDArray[Any]) -> NDArray[Any]:
        self._change(changed := np.array(images), every=2)
        return changed

    def _change(self, images: NDArray[Any], every: int) -> None:
        random, side = np.random.default_rng(0), math.sqrt(math.prod(images.shape[2:]))
        rows = random.permutation(len(images))[::every]
        change_in_place(images, rows, lambda: self.drawn(random, side))


def change_in_place(
    images: NDArray[Any], rows: NDArray[np.int64], draw: Callable[[], Change]
) -> None:
    """Give those rows the changes that ``draw()`` returns."""
    white = white_of(images)
    size = min(-(-len(rows) // _DISTINCT_CHANGES), rows_per_block(math.prod(images.shape[1:])))
    tasks = [(start, draw()) for start in range(0, len(rows), max(size, 1))]

    def work(task: tuple[int, Change]) -> None:
        some = rows[task[0] : task[0] + size]
        images[some] = task[1].of(images[some], task[0], white)

    on_threads(work, tasks)


def white_of(images: NDArray[Any]) -> float:
    """1; or the brightest pixel of images that use little of their range, as 12 bits in 16 do."""
    brightest = float(as_float(images.max(initial=0)))
    return brightest if 0 < brightest < 0.25 else 1.0
