import json
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np
import pytest
import torch
from bars import SPEC, bars, write_npz, write_pictures

import sightword as sw
from sightword.graph.heads import HEADS
from sightword.runtime.heads import Head

DIGITS = "layer edges grid=3\nedge all\nrise all\ncorner\npixel\nhead prototypes per_class=4"
SPOTS = """
layer spots grid={grid} pool=max normalise=none
  redder
  greener
  brightspot
  edge 0
  edge 90
"""


@pytest.fixture(scope="module")
def digits():
    return sw.load_data("digits", train=400)


@pytest.fixture(scope="module")
def fitted(digits):
    return cache(lambda head: sw.fit_model(DIGITS, digits, head=head))


class NearestRow(Head):
    """A head that the package does not know: no gradient, no mean and no prototypes."""

    shapes: ClassVar = {"rows": "ND", "owners": "NC", "temperature": ""}

    def forward(self, features):
        apart = torch.cdist(features.detach(), self.rows.to(features), p=1)
        return torch.stack([-apart[:, mine].amin(1) for mine in self.owners.T.bool()], 1)


def unknown_head(model, data):
    state = {
        "rows": torch.from_numpy(model.transform(data.train)),
        "owners": torch.eye(10)[data.train.targets],
        "temperature": torch.tensor(1.0),
    }
    return replace(model, head=NearestRow(None, **state))


@pytest.mark.parametrize("head", ["ridge", "logistic"])
def test_contributions_add_up_under_a_linear_head(fitted, digits, head):
    model = fitted(head)
    for image in digits.test.images[:5]:
        why = sw.explain(model, image)
        second, first = np.sort(model.head.scores(model.transform(image[None]))[0])[-2:]
        assert why.method == "linear"
        assert why.lead == pytest.approx(first - second)
        assert why.baseline + sum(why.contributions.values()) == pytest.approx(first - second)
        assert list(why.contributions)[:5] == [reason.sentence for reason in why.reasons]


@pytest.mark.parametrize("head", [*sorted({*HEADS} - {"votes"}), "unknown"])
def test_removing_the_top_sentences_hurts_more_than_removing_random_ones(fitted, digits, head):
    model = unknown_head(fitted("centroid"), digits) if head == "unknown" else fitted(head)
    columns = {sentence.name: sentence.columns for sentence in model.graph.sentences}
    donors, random = model.transform(digits.train), np.random.default_rng(0)
    wins, losses = [], []
    for image in digits.test.images[:20]:
        why = sw.explain(model, image, top=1)
        assert why.predicted == model.predict(image[None])[0]
        # Removed sentences take other images' values, which is not how they were ranked.
        rows = np.tile(model.transform(image[None]), (2, 30, 1))
        for trial, donor in enumerate(random.choice(donors, 30)):
            chosen = list(why.contributions)[:3], random.choice(list(columns), 3, replace=False)
            for row, names in zip(rows[:, trial], chosen, strict=True):
                for name in names:
                    row[columns[name]] = donor[columns[name]]
        scores = model.head.scores(rows.reshape(60, -1))
        leads = scores[:, int(why.predicted)] - scores[:, int(why.rival)]
        top, chance = why.lead - leads.reshape(2, 30).mean(1)
        wins.append(top > chance)
        losses.append((top, chance))
    top, chance = np.mean(losses, axis=0)
    assert np.mean(wins) >= 0.9
    assert top > 1.5 * chance > 0


@pytest.mark.parametrize("head", ["prototypes", "centroid", "discriminant"])
def test_the_winning_prototypes_nearest_training_images(fitted, digits, head):
    model, image = fitted(head), digits.test.images[3]
    why = sw.explain(model, image, data=digits)
    strengths = model.head.strengths(torch.from_numpy(model.transform(image[None])))
    assert why.prototype == strengths.argmax()
    points = model.head.embed(torch.from_numpy(model.transform(digits.train)))
    nearest = (points - model.head.prototypes[why.prototype]).norm(dim=1).argsort()[:5]
    assert [each.index for each in why.neighbours] == nearest.tolist()
    assert why.neighbours[0].label == why.predicted
    np.testing.assert_array_equal(why.neighbours[0].image, digits.train.images[nearest[0]])


def test_a_head_without_prototypes_shows_the_images_own_neighbours(fitted, digits):
    why = sw.explain(fitted("kernel"), digits.train.images[17], data=digits)
    assert (why.prototype, why.neighbours[0].index) == (None, 17)
    assert "Training images nearest to this one:\n  #17" in str(why)


def test_only_images_that_were_fitted_on_are_training_images(tmp_path):
    folder = write_pictures(tmp_path / "bars")
    data = sw.load_data(folder)
    model = sw.fit_model(SPEC, data, head="ridge")
    why = sw.explain(model, data.test.paths[0], data=folder)
    assert {each.path for each in why.neighbours} <= set(data.train.paths)
    assert len(why.neighbours) == 5
    with pytest.warns(UserWarning, match="fitted on none of these images"):
        assert sw.explain(model, data.test.paths[0], data=data.test).neighbours == ()


@pytest.fixture(scope="module")
def plates(tmp_path_factory):
    """200×300 colour plates, a third with a 5×5 rust spot anywhere, and the test spots' places."""
    random = np.random.default_rng(0)
    images = random.integers(0, 25, (66, 200, 300, 3), dtype=np.uint8)
    images += random.integers(90, 130, (66, 1, 1, 1), dtype=np.uint8)
    places = random.integers(3, [297, 197], (66, 2))
    labels = np.where((np.arange(66) % 3 == 0) | (np.arange(66) >= 60), "rust", "sound")
    for image, (x, y), label in zip(images, places, labels, strict=True):
        if label == "rust":
            image[y - 2 : y + 3, x - 2 : x + 3] = (170, 70, 40)
    path = tmp_path_factory.mktemp("plates") / "plates.npz"
    np.savez(path, x_train=images[:60], y_train=labels[:60], x_test=images[60:], y_test=labels[60:])
    with pytest.warns(UserWarning, match="no test image has the label 'sound'"):
        return sw.load_data(path), places[60:]


@pytest.mark.parametrize(("head", "grid"), [*((head, 1) for head in HEADS), ("logistic", 2)])
def test_a_small_defect_is_pointed_at(plates, head, grid):
    data, places = plates
    model = sw.fit_model(SPOTS.format(grid=grid), data, head=head)
    for image, place in zip(data.test.images, places, strict=True):
        why = sw.explain(model, image, top=1)
        mark = why.reasons[0].marks[0]
        assert why.predicted == "rust"
        assert np.abs(np.subtract(mark.peak, place + 0.5)).max() <= 3
        assert "at x={}, y={}".format(*map(int, mark.peak)) in str(why)
    (ring,) = why.figure().axes[1].lines[:1]
    assert tuple(ring.get_xydata()[0]) == mark.peak


def test_regions_are_named_and_marked(tmp_path):
    images = np.random.default_rng(0).integers(0, 30, (40, 12, 20), dtype=np.uint8)
    images[::2, :6, 10:] += 150
    labels = ["lit", "dark"] * 20
    np.savez(tmp_path / "lamps.npz", x=images, y=labels)
    model = sw.fit_model("layer a grid=2 normalise=none\npixel\nhead ridge", tmp_path / "lamps.npz")
    lit, dark = (sw.explain(model, image) for image in images[:2])
    assert str(lit.reasons[0]) == "something bright: stronger than usual in the top right"
    assert str(dark.reasons[0]) == "something bright: weaker than usual in the top right"
    (mark,) = lit.reasons[0].marks
    assert (mark.feature, mark.box, mark.peak) == ("a/pixel/r0c1", (10, 0, 20, 6), None)
    (box,) = lit.figure().axes[1].patches
    assert (box.get_xy(), box.get_width(), box.get_height()) == ((10, 0), 10, 6)


def test_another_class_can_be_the_rival(fitted, digits):
    model, image = fitted("ridge"), digits.test.images[0]
    scores = model.head.scores(model.transform(image[None]))[0]
    why = sw.explain(model, image, against=int(scores.argmin()))
    assert why.lead == pytest.approx(scores.max() - scores.min())
    with pytest.raises(sw.SightwordError, match="the model's own answer"):
        sw.explain(model, image, against=why.predicted)
    with pytest.raises(sw.DataError, match="there is no class 'ten'"):
        sw.explain(model, image, against="ten")


def test_it_displays_itself_and_becomes_json(tmp_path):
    images, labels = bars(30)
    names = np.char.add(labels, " $\\frac{$ <b>")
    why = sw.explain(sw.SpecClassifier(SPEC).fit(images, names), images[0], data=images)
    assert why._repr_png_().startswith(b"\x89PNG")
    assert repr(why).startswith("<Explanation: flat $\\frac{$ <b> (")
    found = json.loads(json.dumps(why.to_dict(), allow_nan=False))
    assert (found["method"], len(found["neighbours"])) == ("occlusion", 5)
    assert found["reasons"][0]["marks"][0]["box"] == list(why.reasons[0].marks[0].box)


def test_a_page_s_contributions_are_votes_times_values_and_are_drawn_for_their_class():
    page = """size=12
    light: pixel over all  from=0 to=0.5
    some:  ink over all
    head votes
      a: +8 light  +2
      b: +3 some  -1
    """
    why = sw.explain(page, np.full((12, 12), 255, np.uint8))
    assert (why.lead, why.baseline, *why.contributions.values()) == pytest.approx((8, 3, 8, -3))
    assert {"+8 for a", "+3 for b"} <= {text.get_text() for text in why.figure().texts}


def test_what_cannot_be_explained_says_why(tmp_path):
    model, image = sw.fit_model(SPEC, write_npz(tmp_path / "bars.npz")), bars(1)[0][0]
    for subject, message in [
        (SPEC, "is a spec, not a model"),
        (sw.SpecClassifier(SPEC), "not a fitted SpecClassifier"),
        (model.forget("flat").forget("slanted"), "can only answer 'upright'"),
    ]:
        with pytest.raises(sw.ModelError, match=message):
            sw.explain(subject, image)
    with pytest.warns(UserWarning, match="1 image is blank"):
        assert sw.explain(model, 0 * image).figure().axes
