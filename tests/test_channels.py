"""Measured channels, and the word ``channel N``, from text to every kind of output."""

import numpy as np
import onnxruntime
import pytest
import torch
from field_sets import stains, write_bands
from PIL import Image

import sightword as sw
from sightword.runtime.extract import extract

PAGE = "".join(f"edge {angle} scale 2 of channel 4 over all\n" for angle in (0, 30, 90))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_bands(tmp_path_factory.mktemp("bands"), *stains(90, 5, 4, side=16))


@pytest.mark.parametrize("count", [2, 3, 4, 6])
@pytest.mark.parametrize("light", ["absolute", "relative"])
def test_a_word_of_a_channel_is_that_word_of_that_plane(count, light):
    images = stains(3, count, 1)[0].transpose(0, 3, 1, 2).copy()
    opening = "layer a grid=2 normalise=none\n"
    own = sw.compile_spec(f"{opening}darkspot light {light} of channel 1\nchannel 1 scale 2")
    plain = sw.compile_spec(f"{opening}darkspot light {light}\npixel scale 2")
    np.testing.assert_allclose(extract(own, images), extract(plain, images[:, 1:2]), atol=1e-6)
    mixed = sw.compile_spec(f"light={light}\n{opening}edge 0\npixel\nchannel 0 unless channel 1")
    reference = sw.Network(mixed)(torch.from_numpy(images / 255).float())
    np.testing.assert_allclose(extract(mixed, images), reference, atol=1e-5)
    if count != 3:
        mean = images.mean(axis=1, keepdims=True, dtype=np.float32) / 255
        np.testing.assert_allclose(reference[:, :8], extract(mixed, mean)[:, :8], atol=1e-5)


def test_text_json_and_english():
    graph = sw.compile_spec("channels=5\nlayer a grid=1\ndarkspot of channel 4\nchannel 0 > 0.5")
    assert graph == sw.compile_spec(graph.to_spec()) == sw.Graph.from_json(graph.to_json())
    assert "a small dark spot in channel 4" in graph.columns[0].english
    page = sw.compile_spec("channel 4 over top\nnot channel 4 over all\nhead votes")
    assert page.plain_english()[0] == "something bright in channel 4 in the top half"
    assert "brightness in channel 0" in graph.columns[1].exact
    named = sw.compile_spec("channel: edge 0\nchannel and edge 90")  # A user's name comes first.
    assert not named.fewest_channels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("channel 64", "counted from 0 to 63"),
        ("channel 1.5", "there is no `channel 1.5`"),
        ("channel", "is missing its number"),
        ("channel all", "cannot list a picture's channels"),
        ("channel 1 of ink", "a map has no channels"),
        ("channels=1\npixel", "`channels` cannot be 1"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(sw.SpecError, match=message):
        sw.compile_spec(text)


@pytest.mark.parametrize(
    ("text", "count", "message"),
    [
        ("channel 5", 5, "reads `channel 5`, but the images have channels 0 to 4"),
        ("channel 1", 1, "reads `channel 1`, but the images are grey"),
        ("redder", 5, "`redder` needs red, green and blue"),
        ("channels=6\npixel", 5, "there are 5 channels, but 12×12 6-channel images are needed"),
    ],
)
def test_words_that_the_pictures_cannot_answer(text, count, message):
    with pytest.raises(sw.DataError, match=message):
        sw.fit_model(f"{text}\nhead ridge", stains(12, count, 0))


def test_every_entry_point_gives_one_answer(folder, tmp_path, cli):
    (page := tmp_path / "p.sight").write_text(f"{PAGE}head votes\n")
    assert cli("fit", page, "--data", folder, "-o", page).code == 0
    assert "channels=5 decode=2" in page.read_text()
    images, labels = stains(9, 5, 4, seed=3, side=16)
    files = sorted(write_bands(tmp_path / "new", images, labels).glob("*/*"), key=lambda p: p.name)
    fitted, text, deep = sw.fit_model(page, folder), sw.load_model(page), images * np.uint16(257)
    expected = text.predict_proba(files)
    assert np.array_equal(text.predict(files), labels) and not any(fitted.unfamiliar(deep))
    for given in deep, deep.transpose(0, 3, 1, 2):
        np.testing.assert_allclose(fitted.predict_proba(given), expected, atol=1e-6)
        np.testing.assert_allclose(text.predict_proba(given[0]), expected[:1], atol=1e-6)
    assert all(fitted.unfamiliar(deep * np.uint8([1, 1, 0, 1, 1])))
    for raw in False, True:
        sw.export_onnx(fitted, tmp_path / "m.onnx", raw=raw, unfamiliar=False)
        planes = images.transpose(0, 3, 1, 2).astype("f4") / 255
        feed = {"pixels": images} if raw else {"images": planes}
        odds = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)[0]
        np.testing.assert_allclose(odds, expected, atol=1e-4)
    for command in (
        ["explain", page, files[0], "-o", tmp_path / "e.png"],
        ["explain", page, "--class", "flat", "--data", folder, "-o", tmp_path / "c.png"],
        ["show", page, files[0], "-o", tmp_path / "s.png"],
        ["report", page, "--data", folder, "-o", tmp_path / "r.html"],
        ["init", "--data", folder, "-o", tmp_path / "i.sight"],
        ["score", tmp_path / "i.sight", page, "--data", folder],
    ):
        assert (result := cli(*command)).code == 0, result.err


def test_build_finds_the_channel_that_tells(folder, tmp_path):
    built = sw.build(folder, out=tmp_path, sentences=3, page_only=True)
    assert built.search.score > 0.9 and "channel 4" in (tmp_path / "page.sight").read_text()


def test_twelve_bits_in_sixteen_are_drawn_as_eight_are(tmp_path):
    images, labels = stains(30, 1, 0)
    drawn = []
    for folder, stored in ("8", images[..., 0]), ("12", images[..., 0].astype("u2") * 16):
        for number, (image, name) in enumerate(zip(stored, labels, strict=True)):
            (tmp_path / folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / folder / name / f"{number}.png")
        model = sw.fit_model("edge all\nhead ridge", tmp_path / folder)
        sw.explain(model, tmp_path / folder / "flat/0.png").save_heat(tmp_path / "heat.png")
        drawn.append(np.array(Image.open(tmp_path / "heat.png"), float))
    assert np.abs(drawn[0] - drawn[1]).mean() < 3
