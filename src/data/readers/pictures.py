"""One picture file → pixels, upright as a viewer would show it."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ...errors import DataError
from ..prepare.arrays import Survey, flags_of
from ..prepare.axes import check_size
from ..prepare.pixels import conform, to_unit
from ..preprocessing import MAX_PIXELS, Preprocessing
from .array_formats import open_bytes

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff"),
    *(".gif", ".webp", ".pbm", ".pgm", ".ppm"),
)
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")
GREY_MODES = ("1", "L", "LA")


def is_picture(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def read_picture(path: str, preprocessing: Preprocessing) -> tuple[NDArray[Any], str]:
    """The picture in the one form, as (1, C, H, W), and its flag."""
    with _opened(path) as picture:
        pages = getattr(picture, "n_frames", 1) if picture.format in ("TIFF", "GIF") else 1
        raw = _decode(picture, path)
    if pages > 1:
        warnings.warn(f"{path}: only the first of its {pages} pages is read", stacklevel=2)
    if raw.dtype.kind == "u":
        # A scale above 255 tells how many of 16 bits a camera fills.
        deep = preprocessing.scale if preprocessing.scale > 255 else 65535.0
        white = 255.0 if raw.dtype == np.uint8 else deep
        preprocessing = preprocessing.model_copy(update={"scale": white, "offset": 0.0})
    image = conform(to_unit(raw, preprocessing), preprocessing)
    return image, flags_of(image, preprocessing, raw)[0]


def survey_picture(path: str, survey: Survey) -> None:
    """Add a picture to a survey, without decoding it if its header says enough."""
    with _opened(path) as picture:
        if picture.format == "JPEG" and (survey.colour or picture.mode in GREY_MODES):
            sideways = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            survey.sizes[picture.size if sideways else (picture.height, picture.width)] += 1
        else:
            raw = _decode(picture, path)
            survey.add(raw, scaled=raw.dtype == np.uint8)
            if raw.dtype == np.uint16:
                survey.high = 65535


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's remarks on metadata that is not used.
            # Given a name, Pillow maps a plain TIFF into memory and scrambles a rotated one.
            with Path(path).open("rb") as file, Image.open(file, formats=FORMATS) as picture:
                check_size(picture.height, picture.width, path)
                yield picture
    except DataError:
        raise
    except Image.DecompressionBombError:
        limit = MAX_PIXELS // 10**6
        raise DataError(f"{path}: the image is past the limit of {limit} million pixels") from None
    except UnidentifiedImageError:
        with open_bytes(Path(path)):  # It names the cause for an empty file or a web page.
            raise DataError(f"{path}: the file is corrupt, or not a picture") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"the picture is corrupt ({error})"
        raise DataError(f"{path}: {cause}") from None


def _decode(picture: Image.Image, path: str) -> NDArray[Any]:
    """(1, C, H, W): uint8, uint16, or float64 for a TIFF whose values have no fixed range."""
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16") or (picture.mode == "I" and picture.format != "TIFF"):
        return np.array(picture, np.uint16)[None, None]
    if picture.mode in ("I", "F"):
        values = np.array(picture, np.float64)[None, None]
        if not np.isfinite(values).all():
            raise DataError(f"{path}: the picture has NaN or infinite pixels")
        return values
    mode = "L" if picture.mode in GREY_MODES else "RGB"
    if picture.has_transparency_data:
        layer = picture.convert("RGBA")
        picture = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer)
    return np.atleast_3d(np.array(picture.convert(mode))).transpose(2, 0, 1)[None]
