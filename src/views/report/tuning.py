"""The probe's slider: for every angle, the picture shown and each channel's map and response."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..probe.curves import TuningCurves
from ..probe.matching import Match
from ..probe.measures import relative
from ..probe.stimuli import QUARTER
from ..probe.targets import SOBEL_X
from .sprites import Sprites

MOST_CHANNELS = 64
MOST_FRAMES = 72


def tuning_view(
    layers: Sequence[TuningCurves], sprites: Sprites, matches: Sequence[Match] = ()
) -> dict[str, Any]:
    """The layers were probed alike. ``matches`` name the channels of a trained layer."""
    first = layers[0]
    frames = slice(None, None, -(-len(first.angles) // MOST_FRAMES))
    angles, period = first.angles[frames], first.stimulus.period
    views, responses = [], []
    for curves in layers:
        shares, channels = relative(curves.responses), []
        for index, channel in enumerate(curves.channels[:MOST_CHANNELS]):
            kernel = curves.kernels[index]
            xs = 100 * np.append(curves.angles, period) / period
            ys = 100 - 92 * np.append(shares[index], shares[index, 0])
            shown = curves.drawing_of(index)(angles, channel.value)[:, None]
            channels.append(
                {
                    "tuning": channel,
                    "kernel": None if kernel is None else sprites.of_kernel(kernel),
                    "probe": sprites.of_images(shown),
                    "sprite": sprites.of_maps(curves.maps[index, frames], channel.peak),
                    "curve": " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)),
                    "match": matches[index] if matches else None,
                }
            )
            decimals = 2 - math.floor(math.log10(channel.peak or 1))
            responses.append(curves.responses[index, frames].round(decimals).tolist())
        views.append({"curves": curves, "channels": channels})
    middle = first.values[len(first.values) // 2]
    pictures = first.drawing(angles, middle)[:, None]
    ticks = np.arange(4) * period // 4
    glyphs = first.drawing.glyphs(ticks, middle)
    has_kernels = any(kernel is not None for curves in layers for kernel in curves.kernels)
    return {
        "layers": views,
        "left_out": (),
        "stimulus": first.stimulus,
        "frames": len(angles),
        "sprite": sprites.of_images(pictures),
        "aspect": pictures.shape[3] / pictures.shape[2],
        "ticks": [
            (tick, sprites.of_images([1 - glyph[None]]))
            for tick, glyph in zip(ticks, glyphs, strict=True)
        ],
        "sobel": [sprites.of_kernel(kernel) for kernel in (SOBEL_X, SOBEL_X.T) if has_kernels],
        "script": {
            "angles": angles.tolist(),
            "article": ((angles - QUARTER) % period).round(6).tolist(),
            "period": period,
            "responses": responses,
        },
    }
