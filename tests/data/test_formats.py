"""Every way of storing one picture gives that picture."""

import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, features

from sightword.data.batches import read_batches, settle_inputs
from sightword.data.prepare.pixels import as_float

LEVELS = np.random.default_rng(0).integers(0, 4096, (32, 48, 3))
LEVELS[0, 0], LEVELS[0, 1] = 0, 4095
COLOUR, GREY = LEVELS / 4095, LEVELS[..., 0] / 4095


def seen(path, **options):
    (batch,) = read_batches(path, settle_inputs(path, **options))
    return as_float(batch.images)[0].transpose(1, 2, 0).squeeze()


def deep(values):
    return (values * 65535).round().astype("u2")


TIFFS = {
    "planar": (deep(COLOUR).transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": 2}, COLOUR),
    "colour, LZW": (deep(COLOUR), {"compression": "lzw", "predictor": True}, COLOUR),
    "tiled": (deep(COLOUR), {"tile": (16, 16), "byteorder": ">"}, COLOUR),
    "big-endian float": (GREY.astype("f4"), {"byteorder": ">", "compression": "zlib"}, GREY),
    "double": (COLOUR, {"photometric": "rgb", "bigtiff": True}, COLOUR),
    "white is zero": (deep(1 - GREY), {"photometric": "miniswhite"}, GREY),
    "white is zero, float": (1 - GREY, {"photometric": "miniswhite"}, GREY),
    "signed": ((LEVELS[..., 0] - 2000).astype("i2"), {}, GREY),
    "32 bits": ((GREY * (2**32 - 1)).astype("u4"), {}, GREY),
    "turned": (np.rot90(deep(GREY)), {"extratags": [(274, "H", 1, 6)]}, GREY),
    "a fourth channel": (
        deep(np.dstack([COLOUR, GREY])),
        {"photometric": "rgb", "extrasamples": ["unspecified"]},
        np.dstack([COLOUR, GREY]),
    ),
    "padded to four": (
        deep(np.dstack([COLOUR, GREY * 0 + 1])),
        {"photometric": "rgb", "extrasamples": ["unspecified"]},
        COLOUR,
    ),
    "premultiplied": (
        deep(np.dstack([COLOUR / 2, GREY * 0 + 0.5])),
        {"photometric": "rgb", "extrasamples": ["assocalpha"]},
        COLOUR / 2 + 0.5,
    ),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_tiff(tmp_path, kind):
    stored, options, expected = TIFFS[kind]
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_allclose(seen(tmp_path / "a.tif"), expected, atol=3e-5)


@pytest.mark.parametrize(
    ("mode", "options"), [("1", {"compression": "group4"}), ("P", {}), ("CMYK", {})]
)
def test_tiff_that_is_not_plain_grey_or_rgb(tmp_path, mode, options):
    picture = Image.fromarray((LEVELS // 16).astype("u1")).convert(mode)
    picture.save(tmp_path / "a.tif", **options)
    expected = picture.convert("L" if mode == "1" else "RGB")
    np.testing.assert_allclose(seen(tmp_path / "a.tif") * 255, expected, atol=1e-3)


@pytest.mark.parametrize("levels", [LEVELS, LEVELS[..., 0]], ids=["colour", "grey"])
def test_twelve_bits_in_sixteen(tmp_path, levels):
    stored, number = np.ascontiguousarray(levels, "u2"), 2 + (levels.ndim == 3)
    raw, text = stored.astype(">u2").tobytes(), " ".join(map(str, stored.ravel())).encode()
    tifffile.imwrite(tmp_path / "a.tif", stored)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(stored))
    (tmp_path / "a.pnm").write_bytes(b"P%d 48 32 65535\n" % (number + 3) + raw)
    (tmp_path / "stated.pnm").write_bytes(b"P%d 48 32 4095\n" % (number + 3) + raw)
    (tmp_path / "stated.ppm").write_bytes(b"P%d\n# by hand\n48 32\n4095\n" % number + text)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(seen(path, scale=4095), levels / 4095, atol=1e-6)
        white = 4095 if "stated" in path.name else 65535
        np.testing.assert_allclose(seen(path), levels / white, atol=1e-6)


@pytest.mark.parametrize("suffix", ["tga", "pcx", "jp2", "sgi", "pnm", "dds", "apng", "avif"])
def test_other_formats_of_pillow(tmp_path, suffix):
    picture = Image.linear_gradient("L").resize((48, 32)).convert("RGB")
    suffix = "webp" if suffix == "avif" and "avif" not in features.get_supported() else suffix
    picture.save(tmp_path / f"a.{suffix}", quality=100)
    grey = seen(tmp_path).reshape(32, 48, -1)[..., 0]
    np.testing.assert_allclose(grey * 255, picture.convert("L"), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_beside_an_odd_tag(tmp_path, orientation):
    sound = struct.pack("<HHIHH", 274, 3, 1, orientation, 0)
    odd = struct.pack("<HHI4s", 282, 2, 3, b"72")
    for name, tags in (("sound", [sound]), ("odd", [sound, odd])):
        exif = b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(tags)) + b"".join(tags) + bytes(4)
        Image.fromarray((GREY * 255).astype("u1")).save(tmp_path / f"{name}.jpg", exif=exif)
    with Image.open(tmp_path / "sound.jpg") as picture:
        expected = ImageOps.exif_transpose(picture)
    np.testing.assert_allclose(seen(tmp_path / "odd.jpg") * 255, expected, atol=1e-3)


def test_a_large_colour_profile(tmp_path):
    Image.fromarray(deep(GREY)).save(tmp_path / "a.png", icc_profile=bytes(3_000_000))
    np.testing.assert_allclose(seen(tmp_path / "a.png"), GREY, atol=3e-5)


@pytest.mark.parametrize(("ink", "expected"), [(255, GREY), (0, 1 - GREY)])
def test_strokes_on_a_transparent_ground_stay_visible(tmp_path, ink, expected):
    pixels = np.dstack([np.full((32, 48, 3), ink), GREY * 255]).round().astype("u1")
    Image.fromarray(pixels).save(tmp_path / "a.png")
    np.save(tmp_path / "a.npy", pixels[None])
    for name in ("a.png", "a.npy"):
        np.testing.assert_allclose(seen(tmp_path / name), expected, atol=0.003)
