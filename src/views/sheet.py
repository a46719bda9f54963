"""A figure laid out in inches from its top-left corner, with tiles measured in image pixels."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from .figures import (
    INK,
    STRENGTH,
    line_glyph,
    literal,
    new_picture,
    show_image,
    show_map,
)
from .show.maps import Box
from .visible import visible

FAINT = "#5b6572"
MARK = "#00d5ff"
"""Stands out on grey images and on the colours of a map."""


def tile_size(size: Sequence[int], side: float) -> tuple[float, float]:
    """The width and height of a tile of an image's shape, and of about a square's area."""
    stretch = min(max((size[1] / size[0]) ** 0.5, 0.5), 2)
    return side * max(stretch, 1), side * max(stretch, 1) / stretch**2


def wrapped(text: str, inches: float, points: float, lines: int) -> list[str]:
    """A user's text as at most so many lines that fit a width."""
    letters = max(6, int(inches * 72 / (0.57 * points)))
    cut = textwrap.wrap(text, letters, max_lines=lines, placeholder=" …")
    return [literal(line) for line in cut]


class Sheet:
    def __init__(self, width: float, height: float, dpi: int = 130) -> None:
        self.width, self.height = width, height
        self.picture = new_picture(width, height, dpi=dpi)

    def write(self, left: float, top: float, lines: Sequence[str], size: float, **how: Any) -> None:
        """Lines that have been through ``wrapped`` or ``literal``."""
        place = left / self.width, 1 - top / self.height
        style: dict[str, Any] = {"va": "top", "color": INK, "size": size, **how}
        self.picture.text(*place, "\n".join(lines), **style)

    def tile(self, left: float, top: float, tile: tuple[float, float]) -> Axes:
        width, height = tile[0] / self.width, tile[1] / self.height
        return self.picture.add_axes(
            (left / self.width, 1 - top / self.height - height, width, height)
        )


def put_image(axes: Axes, image: NDArray[Any], brightness: float = 1) -> None:
    """Draw a (C, H, W) image, with the axes counting its pixels from the top-left corner."""
    step = max(1, max(image.shape) // 800)
    show_image(axes, brightness * visible(image[:, ::step, ::step]))
    axes.images[-1].set_extent((0, image.shape[2], image.shape[1], 0))
    if max(image.shape) > 150:
        axes.images[-1].set_interpolation("antialiased")


def put_map(axes: Axes, values: NDArray[Any], cell: int, size: Sequence[int], top: float) -> None:
    values, cell = _shrunk(values, cell)
    show_map(axes, values, max(top, 1e-4))
    _span(axes, values, cell, size)


def put_overlay(axes: Axes, image: NDArray[Any], values: NDArray[Any], cell: int) -> None:
    """Draw a map glowing on its dimmed image."""
    put_image(axes, image, 0.45)
    values, cell = _shrunk(values, cell)
    share = values / max(float(values.max()), 1e-4)
    colours = colormaps[STRENGTH](share)
    colours[..., 3] = np.clip(2.5 * share, 0, 1)
    axes.imshow(colours, interpolation="nearest")
    _span(axes, values, cell, image.shape[1:])


def put_glyph(axes: Axes, angle: float | None) -> None:
    if angle is not None:
        place = {"transform": axes.transAxes, "clip_on": False, "scalex": False, "scaley": False}
        style: dict[str, Any] = {"markersize": 10, "markeredgewidth": 1.5, "color": MARK, **place}
        axes.plot([0.1], [0.89], marker=line_glyph(angle), **style)


def peak_text(value: float) -> str:
    return f"{value:.2g}" if 1e-4 <= value < 10 else f"{value:.0f}"


def put_peak(axes: Axes, value: float) -> None:
    axes.text(
        0.97, 0.03, peak_text(value), size=6.5, color="white", ha="right", va="bottom",
        transform=axes.transAxes, bbox={"facecolor": "black", "pad": 1, "lw": 0, "alpha": 0.6},
    )  # fmt: skip


def put_box(axes: Axes, box: Box, colour: str = MARK, line: str = "-") -> None:
    size = box.right - box.left, box.bottom - box.top
    axes.add_patch(Rectangle(box[:2], *size, fill=False, color=colour, lw=1.4, linestyle=line))


def _shrunk(values: NDArray[Any], cell: int) -> tuple[NDArray[Any], int]:
    """A large map max-pooled to what a tile can show, so that a one-pixel peak survives."""
    factor = -(-max(values.shape) // 100)
    return max_pooled(values, factor), cell * factor


def max_pooled(values: NDArray[Any], factor: int) -> NDArray[Any]:
    for axis in (-2, -1):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], factor), axis)
    return values


def _span(axes: Axes, values: NDArray[Any], cell: int, size: Sequence[int]) -> None:
    axes.images[-1].set_extent((0, values.shape[1] * cell, values.shape[0] * cell, 0))
    axes.set(xlim=(0, size[1]), ylim=(size[0], 0))
