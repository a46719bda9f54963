import numpy as np
import pandas as pd
import pytest

from sightword import DataError
from sightword.data.prepare.arrays import Prepared, prepare, prepare_flagged, settle
from sightword.data.prepare.pixels import as_float
from sightword.data.preprocessing import Preprocessing


def ready(images, **options):
    return prepare(images, settle(images, **options), shape=options.get("shape"))


FORMS = {
    "int64": lambda x: x.astype(np.int64),
    "big-endian": lambda x: x.astype(">i2"),
    "16-bit": lambda x: x.astype(np.uint16) * 257,
    "float to 255": lambda x: x.astype(np.float16),
    "float to 1": lambda x: x / 255,
    "float32 to 1": lambda x: (x / 255).astype(np.float32),
    "channel first": lambda x: x[:, None],
    "channel last": lambda x: x[..., None],
    "grey as colour": lambda x: x[..., None].repeat(3, axis=3),
    "opaque": lambda x: np.stack([x, x, x, np.full_like(x, 255)], axis=3),
    "flat": lambda x: x.reshape(12, -1),
    "data frame": lambda x: pd.DataFrame(x.reshape(12, -1)),
    "list": lambda x: x.tolist(),
    "fortran": np.asfortranarray,
    "view": lambda x: x[:, ::-1].copy()[:, ::-1],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [None, (9, 4)])
def test_every_form_gives_the_same_bytes(grey, form, size):
    images = ready(FORMS[form](grey), size=size)
    assert images.dtype == np.uint8 and images.flags.c_contiguous
    assert np.array_equal(images, ready(grey, size=size) if size else grey[:, None])


def test_colour_channels_first_last_or_flat(colour):
    first = colour.transpose(0, 3, 1, 2)
    for images, shape in [
        (colour, None),
        (first, None),
        (colour.reshape(12, -1), (6, 8, 3)),
        (first.reshape(12, -1), (3, 6, 8)),
    ]:
        rule = settle(images, shape=shape)
        assert np.array_equal(prepare(images, rule), first)
        assert np.array_equal(prepare(images.reshape(12, -1), rule), first)


def test_a_read_only_memory_map(tmp_path, grey):
    np.save(tmp_path / "x.npy", grey)
    images = ready(np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert np.array_equal(images[:, 0], grey) and images.flags.writeable


@pytest.mark.parametrize(
    ("low", "high", "offset", "scale"),
    [
        (0, 1, 0, 1),
        (0.1, 0.7, 0, 1),
        (0, 16, 0, 255),
        (0, 200.5, 0, 255),
        (0, 4095, 0, 65535),
        (0, 1.25, 0, 1.25),
        (-1, 1, -1, 2),
        (-128, 127, -128, 255),
        (0, 10**6, 0, 10**6),
    ],
)
def test_the_scale_rule(low, high, offset, scale):
    rule = settle(np.array([[[low, high], [low, low]]]))
    assert (rule.offset, rule.scale) == (offset, scale)


def test_booleans_are_black_and_white():
    assert ready(np.eye(2, dtype=bool)[None]).ravel().tolist() == [255, 0, 0, 255]


def test_an_image_is_prepared_alike_alone_and_in_any_company(grey):
    images = grey.astype(float)
    images[1], images[2] = images[1] + 0.25, images[2] > 0
    rule = settle(images, size=(5, 7))
    together = as_float(prepare(images, rule))
    assert together[2].max() == pytest.approx(1 / 255)
    for i in range(3):
        assert np.array_equal(as_float(prepare(images[i : i + 1], rule))[0], together[i])


def test_one_image_needs_no_batch_axis(grey, colour):
    assert np.array_equal(prepare(grey[3], settle(grey)), grey[3][None, None])
    assert np.array_equal(prepare(colour[3], settle(colour)), ready(colour)[3:4])


def test_prepared_images_are_not_scaled_twice(grey):
    rule = Preprocessing(height=6, width=6, scale=510)
    once = prepare(grey, rule).view(Prepared)
    assert once.max() == pytest.approx(grey.max() / 510)
    assert np.array_equal(prepare(once[2:], rule), once[2:])
    assert np.allclose(as_float(prepare(once * 510, rule)), once)


def test_grey_and_colour_convert_to_what_the_model_takes():
    red = np.zeros((1, 5, 5, 3), np.uint8) + np.uint8([255, 0, 0])
    assert (prepare(red, Preprocessing(height=5, width=5)) == 76).all()
    grey = prepare(np.full((1, 5, 5), 9), Preprocessing(height=5, width=5, channels=3))
    assert grey.shape == (1, 3, 5, 5) and (grey == 9).all()


def test_resize_rules():
    wide = np.repeat(np.uint8([10, 100, 200]), 20)[None, None].repeat(20, axis=1)
    rows = {
        rule: ready(wide, size=(6, 6), resize=rule)[0, 0] for rule in ("stretch", "crop", "pad")
    }
    assert rows["stretch"][:, [0, 5]].tolist() == [[10, 200]] * 6
    assert (rows["crop"][:, 1:5] == 100).all()
    tall = np.uint8([[[0] * 6, [255] * 6]])
    assert ready(tall, size=(6, 6), resize="pad")[0, 0, :, 0].tolist() == [0, 0, 0, 255, 255, 255]
    assert settle(np.zeros((1, 600, 1200), np.uint8)).shape == (1, 256, 512)


def test_flags(grey):
    images = np.stack([grey[0], grey[0] * 0 + 7, grey[0] / 255, grey[0] * 257.0, grey[0] - 128.0])
    flags = prepare_flagged(images, settle(grey))[1]
    assert flags == ["", "blank", "too dark", "out of range", "out of range"]
    dark = np.concatenate([grey, grey // 40])
    assert not any(prepare_flagged(dark, settle(dark))[1])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros(9), "the shape is (9,)"),
        (np.zeros((0, 4, 4)), "there are no images"),
        (np.zeros((2, 0, 4)), "the images have no pixels"),
        (np.zeros((2, 10)), "rows of 10 values are not square images: give --shape"),
        (np.zeros((2, 3072)), "--shape 32x32x3 if each pixel's red, green and blue stand together"),
        (np.zeros((2, 7, 8, 9)), "shape 7×8×9 have no axis of 1 to 4 channels"),
        (np.zeros((2, 4, 4), complex), "pixels must be real numbers, not complex128"),
        ([np.zeros((4, 4)), np.zeros((5, 4))], "not an array of equally sized images"),
        (np.array([[0, 0, 0, 0], [0, np.nan, 0, 0]]), "image 1 (counting from 0) has NaN pixels"),
        (np.broadcast_to(0, (1, 9000, 9000)), "9000×9000 is past the limit of 80 million pixels"),
    ],
)
def test_unusable_arrays(images, message):
    with pytest.raises(DataError) as caught:
        settle(images)
    assert message in str(caught.value)
