"""Tuning curves: turn one shape through every angle and record how each channel responds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch.nn import functional

from ...data.preprocessing import MAX_SIDE
from ...errors import SightwordError
from ..figures import Picture
from .figure import draw_curves
from .layers import Preprocess
from .measures import TIE, Floats, decode
from .responses import Drawing, Responses
from .stimuli import LINE_WIDTH, Stimulus, find_stimulus, sweep_values
from .targets import Probed, SpecReader, layer_reader

MAP_SIDE = 32
"""Maps are kept for figures, max-pooled to at most this many cells a side."""
MOST_PICTURES = 20_000
PIXELS_AT_ONCE = 2**17
_SILENT = 1e-4
"""A sentence that stays below this, on shapes of full contrast, shows only rounding."""


class TuningCurves(Responses):
    """What ``tuning_curves`` measured. It shows itself in Jupyter.

    ``surface`` is (channel, value, angle), over the stimulus's own parameter too. ``responses``
    (channel, angle) and ``maps`` (channel, angle, h, w) are at each channel's favourite value.
    """

    def figure(self, channels: Sequence[int | str] | None = None) -> Picture:
        """Each channel's kernel, map and curve. ``channels`` picks some, by index or name."""
        return draw_curves(self, channels)

    def _repr_png_(self) -> bytes:
        return self.figure().to_bytes()


def tuning_curves(
    model: Probed,
    layer: str | None = None,
    *,
    stimulus: str = "line",
    values: Sequence[float] | None = None,
    step: float = 5,
    size: int | tuple[int, int] | None = None,
    channels: int | None = None,
    line_width: float = LINE_WIDTH,
    polarity: str | None = None,
    preprocess: Preprocess | None = None,
    crop: int = 0,
) -> TuningCurves:
    """Turn a shape and record each channel's response: the maximum of its map, after ReLU.

    ``model`` is a torch module, a spec (text, path or Graph), a fitted model or a baseline.
    ``layer`` defaults to a module's first convolution or a spec's first layer. Angles are the
    language's, clockwise from upright. Without a ``polarity``, a network gets bright shapes, and a
    sentence gets dark ones if those excite it twice as much. ``crop`` leaves out that many outer
    rings of each map, where padding distorts the shape.

    >>> curves = tuning_curves("layer edges\\nedge 0\\ndarkline 30")
    >>> [(each.favourite, each.article_angle, each.polarity) for each in curves.channels]
    [(0.0, 90.0, 'bright'), (30.0, 120.0, 'dark')]
    """
    shape = find_stimulus(stimulus)
    sweep = sweep_values(shape, values)
    reader = layer_reader(model, layer, preprocess)
    drawing = _drawing(
        shape, reader.size if size is None else size, line_width, polarity or "bright"
    )
    angles = _angles(shape, step, len(sweep))
    planes = reader.channels if channels is None else channels
    if not 1 <= planes <= 1024:
        raise SightwordError(f"an image has from 1 to 1024 channels, not {planes}")
    at_once = max(1, PIXELS_AT_ONCE // math.prod(drawing.size))

    def read(pictures: NDArray[np.float32]) -> NDArray[np.float32]:
        """(picture, channel, h, w). Max-pooling makes the maps small and keeps their maximum."""
        maps = reader(pictures[:, None].repeat(planes, 1))
        height, width = maps.shape[2:]
        if not 0 <= 2 * crop < min(height, width):
            raise SightwordError(f"cannot crop {crop} rings from a {height}×{width} map")
        maps = maps[:, :, crop : height - crop, crop : width - crop]
        if max(maps.shape[2:]) > MAP_SIDE:
            maps = functional.max_pool2d(
                maps, math.ceil(max(maps.shape[2:]) / MAP_SIDE), ceil_mode=True
            )
        return np.asarray(maps.numpy())

    def respond(own: Drawing, value: float, shifts: Floats) -> NDArray[np.float32]:
        batches = (slice(start, start + at_once) for start in range(0, len(angles), at_once))
        parts = [read(own(angles[rows], value, shifts[rows])) for rows in batches]
        return np.concatenate(parts).swapaxes(0, 1)

    found = _swept(partial(respond, drawing), sweep, len(angles))
    polarities = np.full(len(found.maps), drawing.polarity)
    is_spec = isinstance(reader, SpecReader)
    if polarity is None and is_spec:
        dark = _swept(partial(respond, replace(drawing, polarity="dark")), sweep, len(angles))
        grounds = read(np.stack([np.full(drawing.size, tone, np.float32) for tone in (0, 1)]))
        rises = np.stack([found.peaks, dark.peaks]) - grounds.max((2, 3))
        prefers_dark = rises[1] > 2 * rises[0].clip(min=_SILENT)
        polarities[prefers_dark] = "dark"
        for part in range(len(found)):
            found[part][prefers_dark] = dark[part][prefers_dark]
    # A network's responses may have any scale, so there only the layer's own can tell rounding.
    is_silent = found.peaks < (_SILENT if is_spec else TIE * found.peaks.max())
    for each in found:
        each[is_silent] = 0
    names = reader.names(len(polarities))
    periods = [shape.repeats_after(value) for value in sweep]
    decoding = decode(found.surface, found.moved, angles, periods, names)
    return TuningCurves(
        reader.layer, names, angles, sweep, found.surface, decoding, drawing, found.maps,
        reader.kernels(len(names)), crop, tuple(polarities.tolist()),
    )  # fmt: skip


class _Swept(NamedTuple):
    surface: Floats
    """(channel, value, angle)."""
    moved: NDArray[np.float32]
    """(channel, repeat, value, angle), with each shape moved by up to half a pixel."""
    maps: NDArray[np.float32]
    """(channel, angle, h, w), at each channel's favourite value."""

    @property
    def peaks(self) -> Floats:
        return np.asarray(self.surface.max((1, 2)))


def _swept(
    respond: Callable[[float, Floats], NDArray[np.float32]], values: Sequence[float], angles: int
) -> _Swept:
    kept: NDArray[np.float32] | None = None
    centred, moved = [], []
    random = np.random.default_rng(0)
    for value in values:
        maps = respond(value, np.zeros((angles, 2)))
        kept = maps if kept is None else kept
        better = maps.max((1, 2, 3)) > kept.max((1, 2, 3))
        kept[better] = maps[better]
        centred.append(maps.max((2, 3)))
        trials = random.uniform(-0.5, 0.5, (max(1, 4 // len(values)), angles, 2))
        moved.append([respond(value, shifts).max((2, 3)) for shifts in trials])
    assert kept is not None
    return _Swept(np.stack(centred, 1).astype(float), np.transpose(moved, (2, 1, 0, 3)), kept)


def _drawing(shape: Stimulus, size: ArrayLike, line_width: float, polarity: str) -> Drawing:
    sides = np.ravel(size)
    whole = sides.dtype.kind in "iu" and len(sides) in (1, 2)
    if not (whole and sides.min() >= 3 and sides.max() <= MAX_SIDE):
        raise SightwordError(
            f"size must be one side or (height, width), each from 3 to {MAX_SIDE}, not {size!r}"
        )
    if not 0 < line_width < sides.min():
        raise SightwordError(
            f"the line's width must be above 0 and less than the image's {sides.min()} pixels, "
            f"not {line_width:g}"
        )
    if polarity not in ("bright", "dark"):
        raise SightwordError(
            f"polarity is bright (white on black) or dark (black on white), not {polarity!r}"
        )
    return Drawing(shape, (int(sides[0]), int(sides[-1])), line_width, polarity)


def _angles(shape: Stimulus, step: float, values: int) -> Floats:
    if not 0.1 <= step <= 90 or not math.isclose(180 / step, round(180 / step)):
        raise SightwordError(f"the step must be from 0.1° to 90° and divide 180°, not {step:g}°")
    count = round(shape.period / step)
    if count * values > MOST_PICTURES:
        raise SightwordError(
            f"{count:,} angles at {values:,} values is more than the limit of "
            f"{MOST_PICTURES:,} pictures; take a larger step or fewer values"
        )
    return np.round(np.arange(count) * float(step), 6)
