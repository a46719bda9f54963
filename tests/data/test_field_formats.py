"""Files as microscopes, map tools and phones write them: channels, stacks, palettes, profiles."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from field_sets import in_wide_colours, stains, wide_profile, write_bands
from PIL import Image

import sightword as sw
from sightword.data.batches import read_batches, settle_inputs
from sightword.data.prepare.pixels import as_float

pytestmark = pytest.mark.filterwarnings("error")

PLANES = np.random.default_rng(0).integers(0, 200, (5, 16, 32), np.uint8)
Y, X = np.mgrid[:32, :64]
RAMPS = np.dstack([4 * X, 8 * Y, 255 - 2 * X - 4 * Y]).astype(np.uint8)
ADOBE_RGB = (0.64, 0.33, 1, 0.21, 0.71, 1, 0.15, 0.06, 1)


def seen(path):
    """(C, H, W), in levels of 255."""
    (batch,) = read_batches(path, settle_inputs(path))
    return 255 * as_float(batch.images)[0]


GREY = {"photometric": "minisblack"}
ARRANGEMENTS = {
    "interleaved": (lambda p: p.transpose(1, 2, 0), GREY | {"planarconfig": "contig"}),
    "planar": (lambda p: p, GREY | {"planarconfig": "separate", "metadata": None}),
    "ImageJ": (lambda p: p, {"imagej": True, "metadata": {"axes": "CYX"}}),
    "ImageJ, large": (lambda p: p, {"imagej": True, "truncate": True, "metadata": {"axes": "CYX"}}),
    "OME": (lambda p: p[None, None], GREY | {"ome": True, "metadata": {"axes": "TZCYX"}}),
    "a saved array": (lambda p: p, GREY),
    "a saved array, channels last": (lambda p: p.transpose(1, 2, 0), GREY),
}


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize("kind", ARRANGEMENTS)
def test_every_channel_of_a_tiff_is_kept(tmp_path, kind, count):
    arranged, options = ARRANGEMENTS[kind]
    for planes in PLANES[:count], PLANES[:count].astype("u2") * 257:
        tifffile.imwrite(path := tmp_path / "a.tif", arranged(planes), **options)
        np.testing.assert_allclose(seen(path), PLANES[:count], atol=0.01)
        assert str(settle_inputs(path)) == f"16×32 {count}-channel"


def test_a_fourth_stain_that_the_file_calls_opacity(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PLANES[:4].transpose(1, 2, 0), photometric="rgb")
    np.testing.assert_allclose(seen(path), PLANES[:4], atol=0.01)


@pytest.mark.parametrize("count", [2, 4, 7, 13])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_every_channel_of_an_array_is_kept(count, order):
    images, labels = stains(9, count, count - 1, side=16)
    data = sw.load_data(
        (images.transpose(order), labels), test=(images[:3].transpose(order) // 2, labels[:3])
    )
    assert np.array_equal(data.train.images, images.transpose(0, 3, 1, 2))


def test_opacity_is_told_from_a_stain_and_an_option_decides():
    images, labels = stains(12, 4, 0)
    spots = images.copy()
    spots[..., 3], spots[:, 5, 5, 3] = 0, 255
    assert sw.load_data((spots, labels)).preprocessing.channels == 4
    images[..., 3], images[:, :, :3, 3] = 255, 0
    data = sw.load_data((images, labels))
    assert str(data.preprocessing) == "12×12 colour" and (data.train.images[..., :3] == 255).all()
    assert "read as opacity; if it is a measurement, give --channels" in "".join(data.notes)
    assert sw.load_data((images, labels), channels=4).train.images.shape[1] == 4


def test_other_numbers_of_channels_are_refused_by_name(tmp_path, refusal):
    folder = write_bands(tmp_path / "d", *stains(12, 5, 0))
    Image.fromarray(PLANES[0]).save(folder / "flat/odd.png")
    assert "flat/odd.png: there is one grey channel, but 12×12 5-channel images" in refusal(folder)
    grey = sw.fit_model("edge all\nhead ridge", (stains(12, 1, 0)[0], stains(12, 1, 0)[1]))
    with pytest.raises(sw.DataError, match=r"0\.tif: there are 5 channels, but 12×12 grey"):
        grey.predict(folder / "flat/0.tif")
    tifffile.imwrite(path := tmp_path / "a.tif", np.zeros((65, 8, 8), "u1"), planarconfig=2, **GREY)
    with pytest.raises(sw.DataError, match="65 channels are past the limit of 64"):
        seen(path)


@pytest.mark.parametrize("flavour", ["imagej", "ome"])
@pytest.mark.parametrize(
    ("axes", "message"), [("TCYX", "a time stack of 3 frames"), ("ZCYX", "a depth stack of 3")]
)
def test_a_stack_is_named(tmp_path, flavour, axes, message):
    stack, path = np.stack([PLANES[:2]] * 3), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, metadata={"axes": axes}, **{flavour: True})
    with pytest.raises(sw.DataError, match=rf"a\.tif: this is {message}"):
        seen(path)


def test_plain_pages_are_not_channels(tmp_path):
    first, *rest = map(Image.fromarray, PLANES)
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=rest)
    with pytest.warns(match="only the first of its 5 pages is read"):
        np.testing.assert_allclose(seen(path), PLANES[:1], atol=0.01)


@pytest.mark.parametrize("options", [{"subfiletype": 1}, {}, {"subifds": 1, "subfiletype": 1}])
def test_a_thumbnail_is_not_the_picture(tmp_path, options):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(RAMPS[::4, ::4], metadata=None, **options)
        file.write(RAMPS, metadata=None)
    np.testing.assert_allclose(seen(path), RAMPS.transpose(2, 0, 1), atol=0.01)


@pytest.mark.parametrize(("bits", "white"), [(8, 255), (8, 65535), (16, 65535)])
def test_palettes(tmp_path, bits, white):
    rising = np.linspace(0, white, 2**bits).round()
    table, indices = np.stack([rising, rising[::-1], 0 * rising]).astype("u2"), RAMPS[..., 0]
    stored = indices if bits == 8 else indices.astype("u2") * 257
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric="palette", colormap=table)
    np.testing.assert_allclose(seen(path), [indices, 255 - indices, 0 * indices], atol=1.01)


YCBCR = np.array(Image.fromarray(RAMPS).convert("YCbCr"))
TWELVE = (RAMPS / 255 * 4095).round().astype("u2")
LOSSLESS = {"compression": "jpeg", "compressionargs": {"lossless": True, "bitspersample": 16}}
COMPRESSED = {
    "12-bit JPEG": (TWELVE, {"compression": "jpeg", "bitspersample": 12}),
    "12-bit JPEG, grey": (TWELVE[..., 0], {"compression": "jpeg", "bitspersample": 12}),
    "lossless JPEG": (RAMPS[..., 0].astype("u2") * 257, LOSSLESS),
    "big-endian BigTIFF": (RAMPS, {"compression": "jpeg", "bigtiff": True, "byteorder": ">"}),
    "YCbCr": (YCBCR, {"photometric": "ycbcr", "subsampling": (1, 1)}),
    "YCbCr JPEG 2000": (YCBCR, {"photometric": "ycbcr", "compression": "jpeg2000"}),
    "RGB JPEG 2000": (RAMPS, {"compression": "jpeg2000"}),
}


@pytest.mark.parametrize("kind", COMPRESSED)
def test_compressions(tmp_path, kind):
    stored, options = COMPRESSED[kind]
    tifffile.imwrite(path := tmp_path / "a.tif", stored, **options)
    found = seen(path)
    assert np.abs(found - RAMPS.transpose(2, 0, 1)[: len(found)]).mean() < 2
    assert len(found) == (3 if stored.ndim == 3 else 1)


def test_a_form_that_is_not_read_is_named(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RAMPS.astype("u2"), photometric="cielab")
    with pytest.raises(sw.DataError, match="this TIFF, with 16-bit CIELAB pixels and compression"):
        seen(path)


@pytest.mark.parametrize("profile", [wide_profile(), wide_profile(ADOBE_RGB)], ids=["P3", "Adobe"])
@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg", "16.tif"])
def test_a_colour_profile_is_applied(tmp_path, profile, suffix):
    colours = RAMPS.clip(60, 230)
    wide, path = in_wide_colours(colours, profile), tmp_path / f"a.{suffix}"
    assert np.abs(wide.astype(int) - colours).max() > 25
    if suffix == "16.tif":
        tifffile.imwrite(path, wide.astype("u2") * 257, iccprofile=profile)
    else:
        Image.fromarray(wide).save(path, icc_profile=profile, lossless=True, quality=100)
    assert np.abs(seen(path) - colours.transpose(2, 0, 1)).mean() < 1


def test_srgb_and_damaged_profiles_change_nothing_and_grey_stays_grey(tmp_path):
    for profile in imagecodecs.cms_profile("srgb"), wide_profile()[:200], b"nonsense":
        Image.fromarray(RAMPS).save(path := tmp_path / "a.png", icc_profile=profile)
        np.testing.assert_allclose(seen(path), RAMPS.transpose(2, 0, 1), atol=0.01)
    Image.fromarray(RAMPS[..., 0]).convert("RGB").save(path, icc_profile=wide_profile())
    assert len(seen(path)) == 1
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    Image.new("L", (4, 4), 55).save(path, icc_profile=linear)
    np.testing.assert_allclose(seen(path), np.full((1, 4, 4), 128), atol=1.01)


@pytest.mark.parametrize("name", ["a.HEIC", "a.heif", "a.jpg"])
def test_heic_under_any_name(tmp_path, root, name):
    (path := tmp_path / name).write_bytes((root / "tests/samples/ramps.heic").read_bytes())
    assert np.abs(seen(path) - RAMPS.transpose(2, 0, 1)).mean() < 4


def test_twelve_bits_in_sixteen_get_a_note(tmp_path, save):
    images, labels = stains(12, 1, 0)
    data = sw.load_data(save.pictures(tmp_path, images[..., 0].astype("u2") * 16, labels))
    assert "if they are from a 12-bit camera, give --scale 4095" in "".join(data.notes)


def test_a_profile_applies_to_twelve_bits_at_their_own_white(tmp_path):
    colours, profile = RAMPS.clip(60, 230), wide_profile()
    twelve = (in_wide_colours(colours, profile) / 255 * 4095).round().astype("u2")
    tifffile.imwrite(path := tmp_path / "a.tif", twelve, iccprofile=profile)
    (batch,) = read_batches(path, settle_inputs(path, scale=4095))
    assert np.abs(255 * batch.images[0] - colours.transpose(2, 0, 1)).mean() < 1


def test_deep_jpeg_files(tmp_path):
    (path := tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(TWELVE, bitspersample=12))
    np.testing.assert_allclose(seen(path), TWELVE.transpose(2, 0, 1) * (255 / 4095), atol=0.001)
    (path := tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(TWELVE, bitspersample=12))
    with pytest.raises(sw.DataError, match="has over 8 bits, which are read only in a TIFF"):
        seen(path)


@pytest.mark.parametrize("gap", ["-9999", "-3.4028234663852886e+38", "nan"])
def test_no_data_does_not_set_the_range(tmp_path, gap):
    stored = PLANES / np.float32(255)
    stored[:, 0, 0] = float(gap)
    options = GREY | {"planarconfig": "separate", "extratags": [(42113, "s", 0, gap)]}
    tifffile.imwrite(path := tmp_path / "a.tif", stored, **options)
    np.testing.assert_allclose(seen(path)[:, 1:], PLANES[:, 1:], atol=0.01)
