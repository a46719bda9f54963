"""A built page is sturdy, plain, honest in its votes, and free of accidents of place."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from strokes import ANGLES, strokes
from surfaces import surfaces

import sightword as sw
from sightword.compiler.spec_files import bundled
from sightword.data.changes import MILD, Change, Variation
from sightword.models.sturdy import variation_for
from sightword.runtime.heads.votes import Measured, choose_votes

PAGES = sorted(name for name in bundled() if name.startswith("best/page-"))


def check_votes(page, part):
    model = sw.load_model(page) if isinstance(page, str) else page
    values = model.transform(part)
    columns = {s.detector.name: s.columns.start for s in model.graph.sentences if s.columns}
    for index, each in enumerate(model.graph.head.classes):
        own = part.targets == index
        leads = values[own].mean(axis=0) - values[~own].mean(axis=0)
        assert all(np.sign(count) * leads[columns[name]] > 0.045 for name, count in each.votes)
    return values


def check_plain(graph):
    for line in graph.to_spec().partition("\nhead")[0].splitlines():
        if line.startswith(" "):
            assert set(re.findall(r"(\w+)=", line)) <= {"from", "to"}, line
            assert not re.search(r"\b(gamma|contrast|light|k) [\da-z]", line.partition(":")[2])
    assert not any(re.search(r"\d", s.detector.name) for s in graph.sentences)


@pytest.mark.parametrize("name", PAGES)
def test_the_bundled_pages_are_plain_honest_and_say_nothing_twice(name, request):
    if "digits" not in name:
        request.getfixturevalue("fashion_folder")
    data = sw.load_data("digits" if "digits" in name else "fashion-mnist")
    values = check_votes(name, data.train.take(slice(20_000 if "20000" in name else None)))
    assert np.abs(np.corrcoef(values.T) - np.eye(values.shape[1])).max() < 0.92
    check_plain(sw.read_spec(name))


@pytest.mark.parametrize("change", [Change(black=1 / 255), Change(offset=4 / 255), Change(jpeg=90)])
def test_the_readme_s_page_withstands_what_nobody_would_notice(fashion_folder, change):
    model, test = sw.load_model("best/page-10"), sw.load_data("fashion-mnist").test
    before, after = (model.predict(images) for images in (test.images, change.of(test.images)))
    truth = np.array(model.classes)[test.targets]
    assert np.mean(after == truth) > np.mean(before == truth) - 0.01


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(2, 5), st.sampled_from([None, 1, 3]))
def test_every_vote_has_the_sign_of_its_lead(seed, classes, most):
    """Some columns only cancel the noise in others, so a free fit would vote against them."""
    random, labels = np.random.default_rng(seed), np.arange(300) % classes
    shared = random.random((300, 1))
    means = random.random((classes, 6)) * random.choice([0, 0.1, 0.6], 6)
    values = (means[labels] + shared + 0.1 * random.random((300, 6))).astype(np.float32)
    rows = Measured(torch.from_numpy(values), torch.from_numpy(labels))
    found = choose_votes(rows, torch.ones(300), rows, classes, [None] * 6, most)
    low, high = np.array(found.ramps).T
    ramped = ((values - low) / (high - low)).clip(0, 1)
    for index, votes in enumerate(found.votes[:, :-1].numpy()):
        leads = ramped[labels == index].mean(axis=0) - ramped[labels != index].mean(axis=0)
        assert (np.sign(votes) * leads)[votes != 0].min(initial=1) > 0.049
        assert np.count_nonzero(votes) <= (most or 6)


@pytest.mark.parametrize(
    ("plain", "sturdy"), [("votes sturdy=no", "votes"), ("logistic", "logistic sturdy=yes")]
)
def test_a_sturdy_fit_does_not_lean_on_a_clue_that_an_unnoticed_change_destroys(plain, sturdy):
    """The ground is 0 in one class and 1/255 in the other, and the strokes tell them apart too."""
    labels = np.arange(300) % 2
    images = strokes(labels, strength=22)
    images[:, :4, :4] = labels[:, None, None]
    spec = "layer a grid=4 normalise=none\npixel over r0c0 gamma=0.25\n"
    spec += "edge 0 scale 2 over r1-3c1-2\nedge 90 scale 2 over r1-2c1-3\nhead "
    data, raised = sw.load_data((images, labels)), images.copy()
    raised[:, :4, :4] += 4
    before, after = (
        np.mean(sw.fit_model(spec + head, data).predict_proba(raised).argmax(axis=1) == labels)
        for head in (plain, sturdy)
    )
    assert after > 0.85 and after > before + 0.05


def differing_by(kind):
    images = surfaces(240)[0][::3].astype(float) + np.random.default_rng(0).normal(
        0, 3, (80, 32, 32)
    )
    images = 128 + images - images.mean(axis=(1, 2), keepdims=True)
    changes = {
        "blur": lambda some: ndimage.gaussian_filter(some, 0.45, axes=(1, 2)),
        "light": lambda some: 0.9 * some,
    }
    images[1::2] = changes[kind](images[1::2])
    return sw.Split(images.round().astype(np.uint8)[:, None], np.arange(80) % 2)


@pytest.mark.parametrize(("kind", "noun"), [("blur", "focus"), ("light", "light")])
def test_a_change_that_the_classes_differ_by_is_left_out_and_named(kind, noun):
    part = differing_by(kind)
    assert kind in variation_for(part, ("a", "b")).left_out
    assert kind in variation_for(part, ("a", "b"), ignore=[kind]).required
    page = "layer a grid=1\ntexture over all\npixel over all\nhead votes"
    with pytest.warns(match=f"the classes differ by .*{noun}.* so the model depends on"):
        (score,) = sw.score_specs(page, (part.images, part.labels))
    assert score.accuracy > 0.85


def test_no_change_is_left_out_where_the_classes_differ_by_none():
    labels = np.arange(200) % 3
    assert variation_for(sw.Split(strokes(labels)[:, None], labels), ("a", "b", "c")).mild == MILD


def test_copies_stay_with_their_picture_and_dim_data_gets_dim_changes():
    labels = np.arange(30) % 2
    dim = sw.Split((strokes(labels)[:, None] / 255 / 16).astype(np.float32), labels)
    varied = Variation().applied(dim)
    assert np.array_equal(varied.images[:30], dim.images) and len(varied.images) == 180
    assert set(varied.originals[varied.versions_of(np.array([3]))]) == {3}
    assert (
        0 < np.abs(varied.images - dim.images[varied.originals]).mean() < 0.15 * dim.images.mean()
    )


@pytest.mark.parametrize("placed", [False, True])
def test_a_sentence_gets_a_rectangle_only_where_place_matters(placed):
    random, labels = np.random.default_rng(0), np.arange(240) % 2
    images = random.integers(40, 90, (240, 16, 16), np.uint8)
    for image, label in zip(images, labels, strict=True):
        row, column = random.integers(1, 13, 2)
        if placed:
            image[3 + 8 * label : 6 + 8 * label, column : column + 3] = 200
        elif label:
            image[row : row + 3, column : column + 3] = 200
    result = sw.search_spec(None, (images, labels), budget=1, candidates=24, forms="none")
    assert result.score > 0.95 and ("over all" not in result.sentences[0]) == placed
    check_plain(result.graph)


def test_fit_cannot_be_asked_to_ignore_what_only_sentences_can():
    with pytest.raises(sw.SightwordError, match="write `with mirror`, or use build"):
        sw.fit_votes(ANGLES, "digits", ignore="noise,mirror")


@pytest.mark.parametrize(("seed", "least"), [(0, 0.77), (6, 0.7), (10, 0.74)])
def test_votes_stay_in_balance_when_a_ramp_would_undo_a_lead(seed, least):
    """The columns share their noise, so a vote or ramp that changed alone would upset the rest."""
    random, labels = np.random.default_rng(seed), np.arange(1500) % 5
    values = 0.6 * random.random((1500, 1)) + 0.1 * random.random((5, 10))[labels]
    values = (values + 0.12 * random.random((1500, 10))).astype(np.float32)
    rows = Measured(torch.from_numpy(values), torch.from_numpy(labels))
    found = choose_votes(rows, torch.ones(1500), rows, 5, [None] * 10, 4)
    (low, high), votes = np.array(found.ramps).T, found.votes.numpy()
    points = ((values - low) / (high - low)).clip(0, 1) @ votes[:, :-1].T + votes[:, -1]
    assert np.mean(points.argmax(axis=1) == labels) > least
