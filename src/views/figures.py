"""What every figure shares: saving, display in Jupyter, colours and angle glyphs.

Figures never pass through pyplot, so they open no window and leave no global state.
"""

import io
import math
import os
import unicodedata
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path as Outline
from numpy.typing import NDArray

from ..errors import SightwordError
from ..files import output_suffix, write_bytes
from .colours import AGAINST, FOR

FORMATS = ("png", "svg", "pdf")
SIGNED = LinearSegmentedColormap.from_list("signed", [AGAINST, "white", FOR], 257)
STRENGTH = "magma"
"""For maps, which are never negative."""
INK = "#1f3a5f"


class Picture(Figure):
    """A matplotlib figure that shows itself in Jupyter and saves all or nothing."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png, .svg or .pdf file."""
        data = self.to_bytes(figure_format(path))
        write_bytes(path, data)

    def to_bytes(self, format: str = "png") -> bytes:
        buffer = io.BytesIO()
        # A script that the font lacks is drawn as boxes; a warning a letter helps nobody.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.savefig(buffer, format=format, dpi=self.dpi, facecolor="white")
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.to_bytes()


def new_picture(width: float, height: float, **options: Any) -> Picture:
    """An empty figure, sized in inches. The options are matplotlib's, such as ``layout``."""
    return Picture(figsize=(width, height), **{"dpi": 100, **options})


def figure_format(path: str | os.PathLike[str]) -> str:
    """The format that a file's name asks for. Commands call this before they start work."""
    format = output_suffix(path, *(f".{each}" for each in FORMATS)).removeprefix(".")
    if format not in FORMATS:
        raise SightwordError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    return format


def literal(text: object, limit: int | None = None) -> str:
    """A user's text for a title or label: one line, never mathtext, at most ``limit`` letters."""
    line = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in str(text))
    if limit is not None and len(line) > limit:
        # Names often differ only at their ends.
        line = line[: limit // 2] + "…" + line[len(line) - (limit - 1) // 2 :]
    return line.replace("$", r"\$")


def show_image(axes: Axes, image: NDArray[Any]) -> None:
    """Draw a (channels, height, width) or (height, width) image: uint8, or floats in 0..1."""
    pixels = np.clip(image / 255 if image.dtype == np.uint8 else image, 0, 1)
    if pixels.ndim == 3:
        pixels = pixels.transpose(1, 2, 0) if len(pixels) == 3 else pixels.mean(0)
    _show(axes, pixels, "gray", 0, 1)


def show_map(axes: Axes, values: NDArray[Any], top: float | None = None) -> None:
    """Draw a non-negative map from black at zero to its brightest at ``top``."""
    _show(axes, values, STRENGTH, 0, (top or float(values.max())) or 1)


def show_signed(axes: Axes, values: NDArray[Any]) -> None:
    """Draw a kernel: blue positive, orange negative, white at zero."""
    reach = float(np.abs(values).max()) or 1
    _show(axes, values, SIGNED, -reach, reach)


def line_glyph(angle: float) -> MarkerStyle:
    """A marker shaped like a line turned ``angle`` degrees clockwise from flat.

    That is the probe's convention. The contour of ``edge θ`` is ``line_glyph(θ + 90)``.
    """
    x, y = math.cos(math.radians(angle)), -math.sin(math.radians(angle))
    return MarkerStyle(Outline([(-x, -y), (x, y)]))


def _show(
    axes: Axes, values: NDArray[Any], colours: str | Colormap, low: float, high: float
) -> None:
    axes.imshow(values, cmap=colours, vmin=low, vmax=high, interpolation="nearest")
    axes.set_xticks([])
    axes.set_yticks([])
    for spine in axes.spines.values():
        spine.set(color="#bbbbbb", linewidth=0.5)
