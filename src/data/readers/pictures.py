"""One picture file → pixels, upright as a viewer would show it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from ...errors import DataError
from ..prepare.axes import check_size
from ..preprocessing import MAX_PIXELS
from . import tiff
from .array_formats import open_bytes
from .decoded import Decoded
from .profiles import alters, converted_to_srgb

GREY_MODES = ("1", "L", "LA")
_NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
"""Pillow only recognises these, or starts another program for them."""
_COMMON = {
    **dict.fromkeys((".jpg", ".jpeg", ".mpo"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff", ".btf"), "TIFF"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "HEIF"),
    ".png": "PNG",
    ".bmp": "BMP",
}
"""Known without loading all of Pillow's decoders, which is slow."""
_UNREAD = {
    "cameras' raw files": "3fr arw cr2 cr3 crw dng nef nrw orf pef raf raw rw2 srw",
    "microscopes' own files": "czi dm3 dm4 ims lif lsm mrc mrxs nd2 ndpi oib oir svs vsi zvi",
    "medical scanners' files": "dcm dicom mha nii nrrd",
    "files of this format": "avif exr hdr jxl",
}
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")

# A colour profile may be larger than the megabyte that Pillow allows.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 2**26)


@cache
def _formats() -> dict[str, str]:
    """The format for each suffix that Pillow reads."""
    every = Image.registered_extensions()
    return {suffix: name for suffix, name in every.items() if name in {*Image.OPEN} - _NOT_DECODED}


def is_picture(name: str) -> bool:
    return _format_of(name) is not None


def unread_kind(name: str) -> str:
    """If it is a picture in a format that is not read, what to say of it."""
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    kind = next((kind for kind, suffixes in _UNREAD.items() if suffix in suffixes.split()), "")
    is_unread = kind and not is_picture(name)
    return f"{kind} are not read; export it as TIFF or PNG" if is_unread else ""


def _format_of(name: str) -> str | None:
    suffix = name[name.rfind(".") :].lower()
    return _COMMON.get(suffix) or _formats().get(suffix)


def stated_size(path: str, colour: bool) -> tuple[int, int] | None:
    """A JPEG's height and width, unless only its pixels can tell whether it has any ``colour``."""
    if _format_of(path) == "JPEG":
        with _reading(path) as file, _opened(file, path) as picture:
            if picture.format == "JPEG" and (colour or picture.mode in GREY_MODES):
                sideways = _orientation(picture) in (5, 6, 7, 8)
                return picture.size if sideways else (picture.height, picture.width)
    return None


def decode(path: str, version: int = 2) -> Decoded:
    """``version`` is a Preprocessing's ``decode``."""
    if kind := unread_kind(path):
        raise DataError(f"{path}: {kind}")
    with _reading(path) as file:
        if file.read(4) in tiff.MAGIC:
            found = _decode_tiff(file, path, version)
        else:
            with _opened(file, path) as picture:
                pages = getattr(picture, "n_frames", 1) if picture.format == "GIF" else 1
                found = decode_opened(picture, version, file)
            if pages > 1:
                found = found._replace(remark=f"only the first of its {pages} pages is read")
    if found.values.dtype.kind == "f" and not np.isfinite(found.values).all():
        raise DataError(f"{path}: the picture has NaN or infinite pixels")
    return found


def _decode_tiff(file: IO[bytes], path: str, version: int) -> Decoded:
    read = tiff.read_tiff
    if version == 1:
        from ...migrations.pictures import read_first_page as read
    try:
        file.seek(0)
        return read(file, path)
    except tiff.ForPillow as other:
        try:
            with _opened(file, path) as picture:
                picture.seek(other.page)
                check_size(picture.height, picture.width, path)
                return decode_opened(picture, version)._replace(remark=other.remark)
        except (OSError, SyntaxError, TypeError):
            if version == 1:  # No model was fitted on a file that was refused.
                return _decode_tiff(file, path, 2)
            raise DataError(f"{path}: this TIFF, with {other.form}, cannot be decoded") from None


def decode_opened(picture: Image.Image, version: int, file: IO[bytes] | None = None) -> Decoded:
    """From its ``file``, pixels of over 8 bits keep their depth."""
    profile = picture.info.get("icc_profile")
    if version > 1 and picture.mode == "CMYK" and alters(profile, b"CMYK"):
        assert isinstance(profile, bytes)
        return Decoded.of(converted_to_srgb(np.array(picture), profile), _orientation(picture))
    if version > 1 and file and picture.format == "JPEG2000" and picture.mode.startswith("RGB"):
        found = _deep_jpeg_2000(file) or _by_pillow(picture, file)
    else:
        found = _by_pillow(picture, file)
    if version > 1:
        return found.with_profile(profile)
    from ...migrations.pictures import REMEDY

    is_lost = alters(profile, b"RGB ")
    return found._replace(remark=f"its colour profile is ignored, {REMEDY}") if is_lost else found


@contextmanager
def _reading(path: str) -> Iterator[IO[bytes]]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except DataError:
        raise
    except Image.DecompressionBombError:
        limit = MAX_PIXELS // 10**6
        raise DataError(f"{path}: the image is past the limit of {limit} million pixels") from None
    except UnidentifiedImageError:
        with open_bytes(Path(path)) as file:  # It names the cause for an empty file or a web page.
            if file.read(3) == b"\xff\xd8\xff":
                cause = "this JPEG is damaged, or has over 8 bits, which are read only in a TIFF"
                raise DataError(f"{path}: {cause}") from None
            raise DataError(f"{path}: this is no picture in a format that Pillow reads") from None
    except Exception as error:  # Each of some forty decoders has errors of its own.
        cause = getattr(error, "strerror", "") or f"the picture cannot be decoded ({error})"
        raise DataError(f"{path}: {cause}") from None


def _opened(file: IO[bytes], path: str) -> Image.Image:
    file.seek(4)
    likely = _format_of(path) or "PNG"
    if likely == "HEIF" or (file.read(7) in _HEIF_BRANDS and likely != "AVIF"):
        likely = _heif()  # Whatever their suffix, since phones also call such files .jpg.
    try:
        picture = Image.open(file, formats=[likely])
    except UnidentifiedImageError:  # Some formats have no magic number, and take long to rule out.
        picture = Image.open(file, formats=[*dict.fromkeys(_formats().values())])
    check_size(picture.height, picture.width, path)
    return picture


@cache
def _heif() -> str:
    import pi_heif

    pi_heif.register_heif_opener()
    return "HEIF"


def _orientation(picture: Image.Image) -> object:
    with suppress(Exception):  # Damaged metadata leave the picture sound.
        return picture.getexif().get(ExifTags.Base.Orientation)
    return None


def _by_pillow(picture: Image.Image, file: IO[bytes] | None) -> Decoded:
    pixels, white = _deep_pixels(picture, file) if file else (None, 0)
    if pixels is None and picture.mode.startswith(("I", "F")):
        pixels = np.array(picture)
    elif pixels is None and picture.mode == "RGB" and not picture.has_transparency_data:
        planes = [picture.tobytes("raw", channel) for channel in "RGB"]
        grey = planes[0] == planes[1] == planes[2]
        pixels = np.frombuffer(planes[0] if grey else b"".join(planes), np.uint8)
        pixels = pixels.reshape(-1, picture.height, picture.width).transpose(1, 2, 0)
    elif pixels is None:
        mode = "L" if picture.mode in GREY_MODES else "RGB"
        pixels = np.array(picture.convert(f"{mode}A" if picture.has_transparency_data else mode))
    return Decoded.of(pixels, _orientation(picture), white)


def _deep_pixels(picture: Image.Image, file: IO[bytes]) -> tuple[NDArray[Any] | None, int]:
    """Pixels of over 8 bits, which Pillow would cut or stretch, and their white if stated."""
    _, _, start, details = picture.tile[0] if getattr(picture, "tile", None) else (0, 0, 0, "")  # type: ignore[attr-defined]
    if picture.format == "PNG" and ";16" in str(details) and picture.mode != "I;16":
        import imagecodecs

        file.seek(0)
        return imagecodecs.png_decode(file.read()), 0
    if picture.format == "PPM" and picture.mode in ("I", "RGB"):
        usual = 65535 if picture.mode == "I" else 0
        white = details[-1] if isinstance(details[-1], int) else usual
        if white > 255:
            file.seek(0)
            data, count = file.read(), picture.height * picture.width * len(picture.getbands())
            if data[1:2] in b"23":
                values = np.array(re.sub(rb"#.*", b"", data[start:]).split()[:count], np.uint16)
            else:
                values = np.frombuffer(data, ">u2", count, start)
            return values.reshape(picture.height, picture.width, -1), white
    return None, 0


def _deep_jpeg_2000(file: IO[bytes]) -> Decoded | None:
    """One of over 8 bits, whose colours Pillow would cut to 8."""
    import imagecodecs

    file.seek(0)
    data = file.read()
    bits = 1 + data[data.index(b"\xff\x4f\xff\x51") + 42]  # The first channel's, in SIZ.
    return (
        Decoded.of(imagecodecs.jpeg2k_decode(data), None, 2**bits - 1) if 8 < bits <= 16 else None
    )
