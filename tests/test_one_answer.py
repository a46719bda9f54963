"""Every entry point reads a picture alike, and so gives it one answer."""

import itertools
import json
import warnings

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import get_scorer
from strokes import ANGLES, strokes

import sightword as sw

LABELS = np.arange(45) % 3
NUMBERS = itertools.count()


def pictures(colour, wide, white):
    """(N, H, W, C). Wide ones have noise on both sides, which only a crop removes."""
    random, images = np.random.default_rng(0), strokes(LABELS, strength=60)[..., None]
    if wide:
        noise = random.integers(0, 120, (2, *images.shape), np.uint8)
        images = np.concatenate([noise[0], images, noise[1]], axis=2)
    if colour:
        images = np.concatenate([images, images // 2, random.permutation(images)], axis=3)
    return images if white == 255 else (images * (white / 255)).round().astype(np.uint16)


@settings(max_examples=10)
@given(
    colour=st.booleans(),
    colour_word=st.booleans(),
    resize=st.sampled_from([None, "crop", "pad"]),
    white=st.sampled_from([255, 100, 4095]),
    stated=st.booleans(),
)
def test_a_page_gives_one_answer(cli, tmp_path, colour, colour_word, resize, white, stated):
    (folder := tmp_path / str(next(NUMBERS))).mkdir()
    data, page, saved = folder / "d.npz", folder / "p.sight", folder / "p.model"
    images = pictures(colour, bool(resize), white)
    np.savez(data, x_train=images[:30], y_train=LABELS[:30], x_test=images[30:], y_test=LABELS[30:])
    np.save(folder / "x.npy", test := images[30:])
    rules = {"size": 12, "resize": resize, "white": white}
    rules = {key: value for key, value in rules.items() if value}
    top = " ".join(f"{key}={value}" for key, value in rules.items()) if stated else ""
    options = [] if stated else [f"--{k.replace('white', 'scale')}={v}" for k, v in rules.items()]
    page.write_text(f"{top}\nlayer a grid=2\n{'redder over all' if colour_word else ''}\n{ANGLES}")
    assert cli("fit", page, "--data", data, "-o", page, *options).code == 0
    assert cli("fit", page, "--data", data, "-o", saved).code == 0

    text = sw.load_model(page)
    expected = text.predict_proba(test)
    found = {
        "file": sw.load_model(saved).predict_proba(test),
        "fit_model": sw.fit_model(page, data).predict_proba(test),
        "estimator": sw.SpecClassifier(page).fit(images[:30], LABELS[:30]).predict_proba(test),
        "one by one": np.vstack([text.predict_proba(image[None]) for image in test]),
    }
    for source in (page, saved):
        rows = json.loads(cli("predict", source, folder / "x.npy", "--json", "--probabilities").out)
        found[source.name] = [[*row["probabilities"].values()] for row in rows]
        (score,) = json.loads(cli("score", source, "--data", data, "--json").out)
        assert score["accuracy"] == np.mean(expected.argmax(axis=1) == LABELS[30:])
    for name, probabilities in found.items():
        np.testing.assert_allclose(probabilities, expected, atol=1e-9, err_msg=name)

    assert sw.explain(page, test[0]).probabilities[0] == pytest.approx(expected[0].max(), abs=1e-9)

    features = text.transform(test)
    assert np.array_equal(sw.SpecTransformer(page).fit(images[:30]).transform(test), features)
    cli("transform", page, "--data", folder / "x.npy", "-o", folder / "f.npz")
    assert np.array_equal(np.load(folder / "f.npz")["features"], features)


@pytest.mark.parametrize(("colour", "resize"), [(True, "crop"), (False, "pad")])
def test_and_so_does_its_export(tmp_path, colour, resize):
    images = pictures(colour, True, 255)
    text = sw.fit_votes(f"size=12 resize={resize}\nlayer a grid=2\n{ANGLES}", (images, LABELS))
    sw.export_onnx(text, tmp_path / "a.onnx", raw=True)
    found = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"pixels": images})[0]
    expected = sw.fit_model(text, (images, LABELS)).predict_proba(images)
    np.testing.assert_allclose(found, expected, atol=0.02)
    assert np.array_equal(found.argmax(axis=1), expected.argmax(axis=1))


def test_sixteen_bit_files_are_read_with_the_page_s_white(cli, tmp_path):
    for number, image in enumerate(pictures(False, False, 4095)):
        (folder := tmp_path / f"d/{LABELS[number]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[..., 0]).save(folder / f"{number}.png")
    text = sw.fit_votes(f"white=4095\n{ANGLES}", tmp_path / "d")
    assert "size=16" in text and "white=4095" in text
    assert sw.score_specs(text, tmp_path / "d")[0].accuracy > 0.8


@pytest.mark.parametrize(
    ("top", "name"), [("white=100", "scale"), ("size=16 resize=crop", "resize")]
)
def test_data_that_was_read_by_another_rule_is_refused(top, name):
    data = sw.load_data((pictures(False, True, 100), LABELS), size=16)
    for call in (sw.fit_model, sw.fit_votes, sw.score_specs, sw.search_spec):
        with pytest.raises(sw.DataError, match=f"was read with {name}=.* but the spec needs"):
            call(f"{top}\n{ANGLES}", data)


def test_a_rule_that_changed_no_pixel_is_taken_from_the_spec():
    model = sw.fit_model(f"resize=pad\n{ANGLES}", sw.load_data((strokes(LABELS), LABELS)))
    assert model.preprocessing.resize == model.graph.images.resize == "pad"


def test_a_page_s_classes_are_sorted_for_scikit_learn():
    images, names = strokes(LABELS), np.array(["size2", "size10", "Size1"])[LABELS]
    fitted = sw.SpecClassifier(sw.fit_votes(ANGLES, (images, names))).fit(images, names)
    assert fitted.classes_.tolist() == ["Size1", "size10", "size2"] != [*fitted.model_.classes]
    assert get_scorer("roc_auc_ovr")(fitted, images, names) > 0.99
    assert np.array_equal(fitted.classes_[fitted.predict_proba(images).argmax(axis=1)], names)


def test_using_an_empty_page_warns(cli, tmp_path):
    (page := tmp_path / "a.sight").write_text("size=16\nhead votes\na: +0\nb: +1\n")
    np.save(tmp_path / "x.npy", images := strokes(LABELS))
    with warnings.catch_warnings(action="error"):
        model = sw.load_model(page)
    with pytest.warns(match="no sentences, so it answers 'b' for every picture"):
        assert set(model.predict(images)) == {"b"}
    with pytest.warns(match="no sentences"):
        sw.export_onnx(page, tmp_path / "a.onnx")
    assert "answers 'b' for every picture" in cli("predict", page, tmp_path / "x.npy").err
