"""Unfamiliar pictures, a wanted recall, and disturbances."""

import io
import json
import re

import numpy as np
import pytest
from bars import bars
from PIL import Image
from surfaces import surfaces

import sightword as sw
from sightword.models.scoring.disturbances import disturbances, disturbed

SPEC = "layer a grid=1 power=0.5 normalise=none\ntexture\nedge all\nbrightline all pool=max\nhead "
NOISE = np.random.default_rng(0).integers(0, 256, (20, 32, 32), np.uint8)


@pytest.fixture(scope="module")
def model():
    return sw.fit_model(SPEC + "centroid", surfaces(300))


@pytest.fixture(scope="module")
def hard():
    """One image in three is flat, and the noise hides many of the bars."""
    (x, y), (u, v) = bars(2400), bars(2400, seed=1)
    random = np.random.default_rng(0)
    x, u = (random.normal(80 + 0.4 * each, 22).clip(0, 255).astype(np.uint8) for each in (x, u))
    return sw.load_data(
        (x, np.where(y == "flat", y, "other")), test=(u, np.where(v == "flat", v, "other"))
    )


def test_noise_and_other_pictures_are_unfamiliar_and_its_own_are_not(model, tmp_path):
    model.save(tmp_path / "a.model")
    again = sw.load_model(tmp_path / "a.model")
    assert np.mean(np.array(again.unfamiliar(surfaces(300, seed=1)[0])) != "") <= 0.03
    assert all(again.unfamiliar(bars(30, side=32)[0]))
    assert again.unfamiliar(NOISE) == model.unfamiliar(NOISE)
    for reason in again.unfamiliar(NOISE):
        value, usual = re.search(r"is (\S+), where .* have (.*)", reason).groups()
        ends = [*map(float, usual.split(" to "))]
        assert not ends[0] <= float(value) <= ends[-1]


def test_a_learnt_class_is_familiar_and_a_forgotten_one_is_not(model):
    learnt = model.learn("bars", bars(90, side=32)[0])
    new = bars(30, side=32, seed=1)[0]
    assert np.mean(np.array(learnt.unfamiliar(new)) != "") < 0.2
    assert all(learnt.forget("bars").unfamiliar(new))


def test_predict_flags_them_and_says_why(model, cli, tmp_path, root):
    model.save(tmp_path / "a.model")
    np.save(tmp_path / "x.npy", np.stack([surfaces(1, seed=2)[0][0], NOISE[0]]))
    done = cli("predict", tmp_path / "a.model", tmp_path / "x.npy", "--json")
    usual, strange = json.loads(done.out)
    assert (usual["flag"], strange["flag"], "unfamiliar" in usual) == (None, "unfamiliar", False)
    assert f"x.npy[1] is unfamiliar: {strange['unfamiliar']}" in done.err
    assert sw.explain(model, NOISE[0]).unfamiliar == strange["unfamiliar"]
    assert not any(sw.load_model(root / "tests/samples/bars-v1.model").unfamiliar(NOISE))


@pytest.mark.parametrize("head", ["ridge", "kernel", "centroid", "prototypes per_class=3"])
def test_a_wanted_recall_holds_on_new_images(hard, head, tmp_path):
    flat, spec = hard.test.targets == 0, "layer a grid=2\nedge all\nhead " + head
    usual = sw.fit_model(spec, hard).predict(hard.test) == "flat"
    sw.fit_model(spec, hard, recall={"flat": 0.99}).save(tmp_path / "a.model")
    model = sw.load_model(tmp_path / "a.model")
    alarms = model.predict(hard.test) == "flat"
    assert usual[flat].mean() < 0.975 < alarms[flat].mean()
    assert 0.99 <= model.recall.found < 0.995
    assert alarms[~flat].mean() == pytest.approx(model.recall.false_alarms, abs=0.1)
    assert np.array_equal(model.predict_proba(hard.test)[:, 0] > 0.5, alarms)


def test_test_images_do_not_move_the_threshold(hard):
    other = sw.Dataset("a", hard.train, hard.test.take([0]), hard.classes, hard.preprocessing)
    one, two = (sw.fit_model(SPEC + "ridge", d, recall={"flat": 0.9}) for d in (hard, other))
    assert one.recall == two.recall


def test_on_a_page_the_recall_moves_a_start(hard, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.sight").write_text("edge 90 over all\nedge 0 over all\nhead votes")
    np.savez("d.npz", x=hard.train.images, y=np.array(hard.classes)[hard.train.targets])
    fit = "fit", "a.sight", "--data", "d.npz", "-o"
    cli(*fit, "usual.sight")
    done = cli(*fit, "keen.sight", "--recall", "flat=97%")
    usual, keen = (sw.read_spec(name).head.classes[0] for name in ("usual.sight", "keen.sight"))
    assert keen.votes == usual.votes and keen.start > usual.start
    (score,) = sw.score_specs("keen.sight", "d.npz")
    assert score.recall["flat"] >= 148 / 160 and score.recall["other"] < 1
    assert "Set to find 97% of flat" in done.out
    assert "# Set to find 97% of flat" in (tmp_path / "keen.sight").read_text("utf-8")


@pytest.mark.parametrize(
    ("given", "message"),
    [("flat", "--recall is CLASS=SHARE"), ("7=95", "at most 1, or 95%"), ("x=0.9", "no class 'x'")],
)
def test_mistaken_recalls(cli, tmp_path, given, message):
    done = cli(
        "fit", "examples/digits", "--data", "digits", "--recall", given, "-o", tmp_path / "a"
    )
    assert done.code == 2 and message in done.err


def test_too_few_images_cannot_vouch_for_a_recall():
    with pytest.warns(match="8 training images of 'flat' can vouch for a recall of at most 88.9%"):
        model = sw.fit_model(SPEC + "ridge", bars(30), recall={"flat": 0.95})
    assert model.recall.found == 1


def test_the_tested_changes_are_what_they_say():
    images = surfaces(6, side=64)[0]
    part, changes = sw.Split(images[:, None]), {}
    for own in disturbances(64, 64).values():
        changes |= {name: disturbed(part, change).images[:, 0] for name, change in own.items()}
    assert np.array_equal(changes["mirrored"], images[..., ::-1])
    assert np.array_equal(changes["turned a quarter"], np.rot90(images, axes=(1, 2)))
    assert np.array_equal(changes["all pixels raised by 4/255"], np.minimum(images, 251) + 4)
    assert np.abs(changes["15% darker"] - 0.85 * images).max() <= 0.51
    assert np.std(changes["noise of σ 5/255"] - images.astype(float)) == pytest.approx(5, abs=0.15)
    for image, ours in zip(images, changes["JPEG of quality 75"], strict=True):
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=75)
        assert np.array_equal(ours, Image.open(file))


def test_a_turn_is_sharp():
    """It keeps most of the grain, of which a bilinear one loses a third."""
    grain = sw.Split(surfaces(2, side=64)[0][1:, None])
    turned = disturbed(grain, disturbances(64, 64)["strong"]["turned by 10°"])
    assert turned.images.std() > 0.85 * grain.images.std()
    assert abs(np.corrcoef(turned.images.ravel(), grain.images.ravel())[0, 1]) < 0.5
