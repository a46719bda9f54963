"""Small pictures for the page. A sprite is a strip of frames, of which the page shows one."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap
from numpy.typing import NDArray
from PIL import Image

from ..explain.heat import tinted
from ..figures import SIGNED, STRENGTH
from ..sheet import max_pooled
from ..visible import visible

MAP_SIDE = 50
IMAGE_SIDE = 200


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


class Sprites:
    """Each method returns a CSS class that paints its frames. Equal sprites are stored once."""

    def __init__(
        self, prefix: str = "f", map_side: int = MAP_SIDE, image_side: int = IMAGE_SIDE
    ) -> None:
        self._prefix, self._map_side, self._image_side = prefix, map_side, image_side
        self._classes: dict[tuple[str, int], str] = {}

    def of_images(self, images: NDArray[Any] | list[NDArray[Any]]) -> str:
        """Frames of (C, H, W) images that are equal in size."""
        frames = []
        for image in images:
            levels = np.rint(255 * visible(image)).astype(np.uint8).transpose(1, 2, 0)
            frame = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
            frame.thumbnail((self._image_side, self._image_side))
            frames.append(np.asarray(frame))
        return self._keep(Image.fromarray(np.hstack(frames)), len(frames))

    def of_maps(self, maps: NDArray[Any], tops: NDArray[Any] | float) -> str:
        """(frames, rows, columns). ``tops`` is the brightest value, of each frame or of all."""
        maps = max_pooled(maps, -(-max(maps.shape[1:]) // self._map_side))
        return self._coloured(maps / np.maximum(np.reshape(tops, (-1, 1, 1)), 1e-4), STRENGTH)

    def of_heat(self, heat: NDArray[Any]) -> str:
        """A tint to lay over a picture, from its (H, W) strength in 0..1."""
        small = max_pooled(heat, -(-max(heat.shape) // self._map_side))
        tint = Image.fromarray(np.rint(16 * small).astype(np.uint8))
        tint.putpalette(
            np.rint(255 * tinted(np.linspace(0, 1, 17))).astype(np.uint8).tobytes(), "RGBA"
        )
        return self._keep(tint, 1)

    def of_kernel(self, kernel: NDArray[Any]) -> str:
        """Blue positive, orange negative, white at zero."""
        return self._coloured(0.5 + kernel[None] / (2 * float(np.abs(kernel).max()) or 1), SIGNED)

    def css(self) -> str:
        return "\n".join(
            f".{name}{{--frames:{frames};background-image:url({uri})}}"
            for (uri, frames), name in self._classes.items()
        )

    def _coloured(self, shares: NDArray[Any], colours: str | Colormap) -> str:
        # 65 levels keep the file small, and put zero exactly on the middle one.
        strip = Image.fromarray(np.rint(64 * np.hstack(list(shares))).astype(np.uint8))
        strip.putpalette(
            colormaps.get_cmap(colours)(np.linspace(0, 1, 65), bytes=True)[:, :3].tobytes()
        )
        return self._keep(strip, len(shares))

    def _keep(self, strip: Image.Image, frames: int) -> str:
        strip.save(buffer := io.BytesIO(), "PNG")
        key = data_uri("image/png", buffer.getvalue()), frames
        return self._classes.setdefault(key, f"{self._prefix}{len(self._classes)}")
