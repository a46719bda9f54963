"""A TIFF file's main picture, with all of its channels, at any depth and in any arrangement."""

import logging
import math
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..prepare.axes import channels_first, check_channel_count, check_size
from .decoded import Decoded

if TYPE_CHECKING:
    from tifffile import TiffPage, TiffPageSeries

MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WHITE_IS_ZERO, RGB, _PALETTE, _YCBCR = 0, 2, 3, 6
OLD_JPEG, JPEG = 6, 7
PREMULTIPLIED, OPACITY = 1, 2
_ORIENTATION, _ICC_PROFILE, _GDAL_NO_DATA = 274, 34675, 42113
_STACKS = {"T": "a time stack of {} frames", "Z": "a depth stack of {} slices"}
_FROM_YCBCR = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])

logging.getLogger("tifffile").addHandler(logging.NullHandler())


class ForPillow(Exception):
    """The picture is of a form that tifffile does not turn into grey or RGB, such as CMYK."""

    def __init__(self, page: "TiffPage", remark: str = "") -> None:
        photometric, compression = (
            getattr(each, "name", each) for each in (page.photometric, page.compression)
        )
        self.page, self.remark = page.index, remark
        self.form = f"{page.bitspersample}-bit {photometric} pixels and compression {compression}"


def read_tiff(file: IO[bytes], path: str) -> Decoded:
    import tifffile

    # An OME file may name other files, which are not followed.
    with tifffile.TiffFile(file, _multifile=False) as tiff:
        series = max(tiff.series, key=_area)  # The others may be thumbnails.
        page = series.keyframe
        for axis in (axis for axis in _STACKS if axis in series.axes):
            stack = _STACKS[axis].format(series.shape[series.axes.index(axis)])
            raise DataError(
                f"{path}: this is {stack}, and a model reads flat pictures; save one plane or a"
                " projection, or each as a file of its own"
            )
        is_one_array = series.kind == "shaped" and series.axes == "QYX"
        across_pages = is_one_array or ("C" in series.axes and series.size > page.size)
        sizes = zip(series.axes, series.shape, strict=True)
        pages = 1 if is_one_array else math.prod(n for axis, n in sizes if axis not in "CSYX")
        pages += sum(_area(other) == _area(series) for other in tiff.series) - 1
        remark = f"only the first of its {pages} pages is read" if pages > 1 else ""
        if across_pages:
            return _channels(series, path)._replace(remark=remark)
        if _needs_pillow(page):
            raise ForPillow(page, remark)
        picture = _one_page(page, _without_gaps(page, samples_of(page, path)))
        return picture.with_profile(page.tags.valueof(_ICC_PROFILE))._replace(remark=remark)


def _area(series: "TiffPageSeries") -> int:
    return int(series.keyframe.imagelength * series.keyframe.imagewidth)


def _needs_pillow(page: "TiffPage") -> bool:
    is_subsampled = page.is_subsampled and page.compression != JPEG and not _is_jpeg_2000(page)
    is_other_colour = page.photometric > _PALETTE and page.photometric != _YCBCR
    is_fax_or_old = page.bitspersample == 1 or page.compression == OLD_JPEG
    return bool(is_other_colour or is_fax_or_old or (page.photometric == _YCBCR and is_subsampled))


def _is_jpeg_2000(page: "TiffPage") -> bool:
    return page.compression in (33003, 33004, 33005, 34712)


def _channels(series: "TiffPageSeries", path: str) -> Decoded:
    """Those that ImageJ, OME or a saved array keeps on a page each."""
    page = series.keyframe
    if series.axes == "QYX":
        channels_first(np.broadcast_to(0, (1, *series.shape)), series.shape, path)  # Its checks.
        planes = channels_first(series.asarray(maxworkers=1)[None], series.shape, path)[0]
    else:
        check_size(series.sizes["height"], series.sizes["width"], path)
        check_channel_count(series.sizes["channel"] * series.sizes.get("sample", 1), path)
        first = tuple(slice(None) if axis in "CSYX" else 0 for axis in series.axes)
        kept = [axis for axis in series.axes if axis in "CSYX"]
        order = [kept.index(axis) for axis in "CSYX" if axis in kept]
        planes = series.asarray(maxworkers=1)[first].transpose(order)
        planes = planes.reshape(-1, *planes.shape[-2:])
    return decoded_page(page, planes.transpose(1, 2, 0), measured=len(planes) > 1)


def samples_of(page: "TiffPage", path: str) -> NDArray[Any]:
    """(H, W, samples)."""
    planes, depth, height, width, samples = page.shaped
    check_size(height * depth, width, path)
    check_channel_count(planes * samples, path)
    pixels = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return np.asarray(pixels.transpose(1, 2, 0, 3).reshape(height, width, -1))


def _without_gaps(page: "TiffPage", pixels: NDArray[Any]) -> NDArray[Any]:
    """Map tools name a value, such as −9999, for no data. It becomes the least of the others."""
    marker = float(page.tags.valueof(_GDAL_NO_DATA, "").replace(",", ".") or 0)
    if marker and page.photometric != _PALETTE:
        gaps = (pixels == marker) | np.isnan(pixels)
        pixels[gaps] = 0 if gaps.all() else pixels[~gaps].min()
    return pixels


def _one_page(page: "TiffPage", pixels: NDArray[Any]) -> Decoded:
    if page.photometric == _PALETTE:
        table = np.asarray(page.colormap).T
        # The standard has 16 bits a colour, but some programs store 8.
        table = table if table.max() <= 255 else table >> 8
        colours = table.astype(np.uint8)[pixels[..., 0]]
        opacity = pixels[..., 1:2] if pixels.dtype == np.uint8 else colours[..., :0]
        return Decoded.of(np.dstack([colours, opacity]), page.tags.valueof(_ORIENTATION))
    is_turned_to_rgb = page.compression == JPEG and page.planarconfig == 1
    if page.photometric == _YCBCR and pixels.shape[2] >= 3 and not is_turned_to_rgb:
        white = 2**page.bitspersample - 1
        rgb = (pixels[..., :3] - np.array([0, 1, 1]) * (white + 1) / 2) @ _FROM_YCBCR
        pixels[..., :3] = rgb.round().clip(0, white)
    colours = 3 if page.photometric in (RGB, _YCBCR) else 1
    extra = pixels[..., colours:]
    has_opacity = extra.shape[2] == 1 and {PREMULTIPLIED, OPACITY} & {*page.extrasamples}
    is_padded = colours == 3 and extra.shape[2] == 1 and extra.min() == extra.max()
    if is_padded and not has_opacity:
        pixels = pixels[..., :3]
    return decoded_page(page, pixels, measured=pixels.shape[2] > colours and not has_opacity)


def decoded_page(page: "TiffPage", pixels: NDArray[Any], measured: bool = False) -> Decoded:
    """Unless the channels are ``measured``, the last of two or four is opacity."""
    if pixels.dtype.kind == "c":
        raise ValueError("its pixels are complex numbers")
    white = 2**page.bitspersample - 1 if isinstance(page.bitspersample, int) else 0
    has_opacity = not measured and pixels.shape[2] in (2, 4)
    if has_opacity and PREMULTIPLIED in page.extrasamples:
        opacity = pixels[..., -1:] / (white if pixels.dtype.kind == "u" else 1)
        plain = pixels[..., :-1] / np.maximum(opacity, 1e-9)
        pixels[..., :-1] = plain.round().clip(0, white) if pixels.dtype.kind == "u" else plain
    inverted = page.photometric == WHITE_IS_ZERO
    picture = Decoded.of(pixels, page.tags.valueof(_ORIENTATION), white, inverted, measured)
    return picture._replace(may_be_measured=has_opacity and OPACITY in page.extrasamples)
