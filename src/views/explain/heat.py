"""Where in a picture the evidence for a class lies.

A dimension that is higher than usual, and so adds to the class's lead, was pooled from a map. What
it adds is laid back on the cells of that map that made it high. Something absent has no place.
"""

import io
import os
from typing import Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ...errors import SightwordError
from ...files import output_suffix, write_bytes
from ...graph.graph import Graph
from ..inputs import Pixels
from ..show.maps import in_pixels, region_box, sentence_maps
from ..visible import visible
from .effects import Effects

_BLUR = 0.04
"""As a share of the picture's side."""


def heat_map(graph: Graph, pixels: Pixels, effects: Effects) -> NDArray[np.float32]:
    """At the model's size, from 0 to 1."""
    size, shares = pixels.shape[2:], effects.of_rises()
    heat = np.zeros(size, np.float32)
    for sentence, maps in sentence_maps(graph, pixels).items():
        cell, pooling = sentence.layer.cell, sentence.detector.pooling
        sharpness = 8 if pooling.pool == "max" else 2
        strong = (maps[0] / max(maps.max(), 1e-9)).astype(float) ** sharpness
        laid = np.zeros_like(strong)
        for region, share in zip(pooling.kept, shares[sentence.columns], strict=False):
            if share:
                inside = region_box(sentence, region, size).cells(cell)
                laid[inside] += share * strong[inside] / max(strong[inside].sum(), 1e-300)
        heat += in_pixels(laid, cell, size) / cell**2
    heat = ndimage.gaussian_filter(heat, _BLUR * np.sqrt(heat.size), mode="constant").clip(min=0)
    return np.asarray(heat / max(heat.max(), 1e-30), np.float32)


def tinted(heat: NDArray[Any]) -> NDArray[np.float64]:
    """Red, green, blue and opacity, from 0 to 1, along a further axis."""
    colours = np.asarray(colormaps["autumn"](heat))
    colours[..., 3] = 0.6 * heat**1.5
    return colours


def glowing(image: Pixels, heat: NDArray[np.float32]) -> NDArray[np.uint8]:
    """(H, W, 3): the picture, tinted from dark red to yellow where it is hot."""
    tint, cover = np.split(tinted(heat), [3], axis=-1)
    picture = 255 * visible(image).transpose(1, 2, 0)
    return np.asarray(np.rint(picture * (1 - cover) + 255 * tint * cover), np.uint8)


def heat_format(path: str | os.PathLike[str]) -> str:
    """Commands call this before they start work."""
    formats = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
    format = formats.get(output_suffix(path, *formats))
    if format is None:
        raise SightwordError(f"cannot draw {path}: a heat map's name must end in .png or .jpg")
    return format


def save_heat(path: str | os.PathLike[str], image: Pixels, heat: NDArray[np.float32]) -> None:
    Image.fromarray(glowing(image, heat)).save(file := io.BytesIO(), heat_format(path))
    write_bytes(path, file.getvalue())
