"""One picture gets one answer, however it is handed over, and every file is accounted for."""

import numpy as np
import pytest
import torch
from bars import bars, write_pictures
from field_sets import wide_profile
from PIL import ExifTags, Image
from scipy import ndimage

import sightword as sw

SPEC = "layer edges grid=2\nedge all\nredder\nhead ridge"
IMAGES, LABELS = bars(30, side=16)
COLOURED = np.stack([IMAGES, IMAGES // 2, 255 - IMAGES // 4], axis=-1)


@pytest.fixture(scope="module")
def colour():
    return sw.fit_model(SPEC, (COLOURED, LABELS))


@pytest.fixture(scope="module")
def grey(tmp_path_factory):
    return sw.fit_model(SPEC, write_pictures(tmp_path_factory.mktemp("grey")))


def frame(height, width):
    return np.array(Image.fromarray(COLOURED[2]).resize((width, height), Image.Resampling.BICUBIC))


@pytest.mark.parametrize("size", [(16, 16), (480, 640), (256, 256), (90, 40), (300, 1024)])
def test_one_frame_gets_one_answer(colour, grey, size):
    rgb = frame(*size)
    rgba = np.dstack([rgb, np.full(size, 255, np.uint8)])
    tensor = torch.from_numpy(rgb).permute(2, 0, 1)
    for model in colour, grey:
        expected = model.transform(rgb[None])
        for given in rgb, rgba, tensor, Image.fromarray(rgb):
            assert np.array_equal(model.transform(given), expected)
    plane = rgb[..., 0]
    for given in plane, plane[..., None], torch.from_numpy(plane)[None]:
        assert np.array_equal(grey.transform(given), grey.transform(plane[None, None]))
    classifier = sw.SpecClassifier(SPEC).fit(COLOURED, LABELS)
    assert [*classifier.predict(rgb), *classifier.predict(tensor)] == ["upright"] * 2


def test_a_saved_frame_gets_one_answer(colour, tmp_path):
    np.save(tmp_path / "frame.npy", frame(48, 64))
    assert colour.predict(tmp_path / "frame.npy").tolist() == ["upright"]


@pytest.mark.filterwarnings("error")
def test_stacks_and_flat_rows_stay_what_they_are(grey):
    images, labels = bars(300)
    larger = ndimage.zoom(images, (1, 2, 2), order=1)
    assert grey.predict(images[:3]).tolist() == labels[:3].tolist()
    for given in images, larger:
        assert np.array_equal(grey.predict(given.reshape(300, -1)), grey.predict(given))
        assert len(grey.predict(given[:8].reshape(8, -1))) == 8
    for three in larger[:3], torch.from_numpy(images[:3]):
        with pytest.warns(match=r"read as three grey images; give one colour picture as x\[None\]"):
            assert len(grey.predict(three)) == 3
    noise = np.random.default_rng(0).integers(0, 255, (400, 400), np.uint8)
    with pytest.raises(
        sw.DataError, match=r"400×400 could be read two ways.*reshape\(-1, 20, 20\)"
    ):
        grey.predict(noise)


@pytest.mark.parametrize(
    ("suffix", "convert"),
    [
        ("png", lambda p: p.quantize(32)),
        ("gif", lambda p: p.quantize(32)),
        ("png", lambda p: p.convert("1")),
        ("png", lambda p: p.convert("LA")),
        ("png", lambda p: Image.fromarray(np.array(p)[..., 0].astype("u2") * 200)),
        ("jpg", lambda p: p.convert("CMYK")),
        ("jpg", lambda p: p),
    ],
)
def test_an_opened_picture_is_read_as_its_file(colour, tmp_path, suffix, convert):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    path = tmp_path / f"a.{suffix}"
    convert(Image.fromarray(frame(20, 30))).save(path, exif=exif, icc_profile=wide_profile())
    expected, other = colour.transform(path), Image.fromarray(frame(9, 9))
    with Image.open(path) as picture:
        assert np.array_equal(colour.transform(picture), expected)
        np.testing.assert_allclose(colour.transform([picture, other])[:1], expected, atol=1e-6)
        assert np.array_equal(sw.explain(colour, picture).image, sw.explain(colour, path).image)


def test_opened_pictures_can_be_fitted_on():
    pictures = [Image.fromarray(image).quantize(64) for image in COLOURED]
    arrays = np.stack([picture.convert("RGB") for picture in pictures])
    for given in sw.load_data((pictures, LABELS)), sw.load_data((arrays, LABELS)):
        assert np.array_equal(given.test.images, sw.load_data((arrays, LABELS)).test.images)
    fitted = sw.SpecTransformer(SPEC).fit(pictures)
    assert np.array_equal(fitted.transform(pictures), fitted.transform(arrays))


def test_every_file_gets_an_answer_or_a_mention(grey, tmp_path, cli):
    grey.save(model := tmp_path / "m.model")
    (new := tmp_path / "new").mkdir()
    Image.fromarray(IMAGES[0]).save(new / "a.jpg")
    for name in "a.CR2", "notes.txt", "scan0001":
        (new / name).write_bytes(b"x")
    result = cli("predict", model, new)
    assert (
        result.code == 0 and "passed over 3 other files: a.CR2, notes.txt, scan0001" in result.err
    )
    (new / "b.dcm").write_bytes(b"x")
    result = cli("predict", model, new)
    assert result.code == 2 and "b.dcm: medical scanners' files are not read" in result.err
    result = cli("predict", model, new, "--skip-unreadable")
    assert result.code == 0 and "a.jpg" in result.out and f"skipped {new}/b.dcm" in result.err


def test_each_array_in_a_list_is_one_picture(colour):
    expected = colour.transform(IMAGES[:3, None])
    assert np.array_equal(colour.transform([*IMAGES[:3]]), expected)
    assert len(sw.SpecClassifier(SPEC).fit(COLOURED, LABELS).predict([*IMAGES[:3]])) == 3
    mixed = [frame(40, 50), IMAGES[0], torch.from_numpy(COLOURED[1]).permute(2, 0, 1)]
    each = np.vstack([colour.transform(picture[None]) for picture in mixed])
    assert np.array_equal(colour.transform(mixed), each)
