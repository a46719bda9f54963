"""Grey and RGB TIFF files of any depth, byte order and arrangement."""

import logging
from typing import IO

import numpy as np

from ..prepare.axes import check_size
from .decoded import Decoded

MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _RGB = 0, 2
_JPEG = (6, 7)
_PREMULTIPLIED, _OPACITY = 1, 2
_MOST_SAMPLES = 64

logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_tiff(file: IO[bytes], path: str) -> tuple[Decoded, int] | None:
    """Its first page and the number of pages; None for palette, CMYK, fax and JPEG files."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        deep = page.bitspersample != 1 and page.compression not in _JPEG
        if page.photometric > _RGB or not (deep or page.bitspersample == 12):
            return None
        planes, depth, height, width, samples = page.shaped
        check_size(height * depth, width, path)
        if planes * samples > _MOST_SAMPLES:
            raise ValueError(f"it has {planes * samples} channels")
        pixels = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        pixels = pixels.transpose(1, 2, 0, 3).reshape(height, width, -1)
        colours, extra = 3 if page.photometric == _RGB else 1, (*page.extrasamples, 0)[0]
        pixels = pixels[..., : colours + (extra in (_PREMULTIPLIED, _OPACITY))]
        white = 2**page.bitspersample - 1 if isinstance(page.bitspersample, int) else 0
        if pixels.dtype.kind == "c":
            raise ValueError("its pixels are complex numbers")
        if extra == _PREMULTIPLIED:
            opacity = pixels[..., -1:] / (white if pixels.dtype.kind == "u" else 1)
            plain = pixels[..., :-1] / np.maximum(opacity, 1e-9)
            pixels[..., :-1] = plain.round().clip(0, white) if pixels.dtype.kind == "u" else plain
        inverted = page.photometric == _WHITE_IS_ZERO
        return Decoded.of(pixels, page.tags.valueof(274), white, inverted), len(tiff.pages)
