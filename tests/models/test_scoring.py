from dataclasses import replace

import numpy as np
import pytest
from bars import CLASSES, SPEC, bars, write_npz
from cluster import cluster  # noqa: F401

import sightword as sw
from sightword.data import splits
from sightword.models import fitting
from sightword.models.scoring import metrics

BLIND = "layer raw grid=1 normalise=none\npixel\nhead prototypes per_class=3"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sw.load_data(write_npz(tmp_path_factory.mktemp("bars") / "a.npz", 90, 60, noise=155))


def test_a_score_is_the_mean_over_seeds_of_separately_fitted_models(data):
    (score,) = sw.score_specs(SPEC, data, seeds=3)
    truth = np.array(data.classes)[data.test.labels]
    alone = [
        (sw.fit_model(SPEC, data, seed=s).predict(data.test) == truth).mean() for s in range(3)
    ]
    assert len(set(alone)) > 1
    assert score.seeds == pytest.approx(alone)
    assert (score.accuracy, score.spread) == pytest.approx((np.mean(alone), np.std(alone, ddof=1)))
    assert score.interval[0] < score.accuracy < score.interval[1]
    assert (score.dimensions, score.detectors, score.images) == (24, 6, 60)
    assert (score.majority, score.support) == (1 / 3, dict.fromkeys(CLASSES, 20))
    assert np.mean(list(score.recall.values())) == pytest.approx(score.accuracy)


def test_differences_are_paired_with_the_first_spec(data):
    specs = {"blind": BLIND, "edges": SPEC, "again": BLIND}
    blind, edges, again = sw.score_specs(specs, data, metric="f1")
    assert (blind.spec, blind.difference, blind.spread) == ("blind", None, None)
    assert edges.value == metrics.measure("f1", data.test.labels, edges.predictions, 3)
    assert edges.difference == edges.value - blind.value
    assert 0 < edges.difference_interval[0] < edges.difference
    assert again.difference == 0


@pytest.mark.parametrize("options", [{"split": "validation"}, {"folds": 3}])
def test_the_test_images_are_untouched_by_validation(data, options):
    (score,) = sw.score_specs(SPEC, replace(data, test=None), **options)
    assert score.images == (90 if "folds" in options else 18)


def test_validation_is_the_holdout_of_the_training_images(data):
    fitted, held = map(data.train.take, splits.holdout(data.train.labels))
    (expected,) = sw.score_specs(SPEC, replace(data, train=fitted, test=held))
    (found,) = sw.score_specs(SPEC, data, split="validation")
    np.testing.assert_array_equal(found.predictions, expected.predictions)


def test_groups_keep_near_copies_from_flattering_the_folds(tmp_path):
    rng = np.random.default_rng(0)
    images = np.repeat(rng.integers(0, 250, (40, 12, 12)), 3, axis=0)
    images = (images + rng.integers(0, 3, images.shape)).astype(np.uint8)
    owners = np.repeat(np.arange(40), 3)
    np.savez(tmp_path / "a.npz", images=images, labels=owners % 2, patient=owners)
    spec = "layer raw grid=12\npixel\nhead prototypes per_class=50"
    found = [
        sw.score_specs(spec, sw.load_data(tmp_path / "a.npz", groups=groups), folds=4)[0].accuracy
        for groups in (None, "patient")
    ]
    assert found[0] > 0.85
    assert found[1] < 0.7


def test_duplicates_stay_on_one_side_of_the_validation_split(data):
    random = np.random.default_rng(0)
    noise = sw.Split(random.integers(0, 255, (60, 1, 12, 12), np.uint8), np.arange(60) % 3)
    twice = replace(data, train=noise.take(np.tile(np.arange(60), 2)))
    (score,) = sw.score_specs("edge all\nhead kernel", twice, split="validation")
    assert score.images == 24 and score.accuracy < 0.6


def test_a_class_that_one_fold_holds_whole_gets_a_warning(data):
    rare = data.train.take([1, *np.flatnonzero(data.train.labels != 1)])
    with pytest.warns(UserWarning, match=r"fold \d holds every image of 'slanted'"):
        (score,) = sw.score_specs(SPEC, replace(data, train=rare), folds=2)
    assert score.recall["slanted"] == 0


def test_balanced_weights_raise_the_recall_of_a_rare_class(data):
    labels = data.train.labels
    uneven = replace(data, train=data.train.take((labels != 1) | (np.arange(90) < 12)))
    plain, balanced = (
        sw.score_specs(SPEC, uneven, head="ridge", class_weight=weight)[0]
        for weight in (None, "balanced")
    )
    assert balanced.recall["slanted"] > plain.recall["slanted"]


def test_naming_the_specs_own_head_keeps_its_settings(data):
    own, named, other = (
        sw.score_specs(SPEC, data, head=h)[0] for h in (None, "prototypes", "ridge")
    )
    np.testing.assert_array_equal(own.predictions, named.predictions)
    assert other.head == "ridge"


def test_every_spec_is_checked_before_any_is_fitted(data, monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "examples", lambda *_, **__: pytest.fail("work began"))
    with pytest.raises(sw.SpecError) as error:
        sw.score_specs([SPEC, "junctoin 0 30", tmp_path / "no.sight", "bend 5"], "no such data")
    assert len(error.value.diagnostics) == 3
    with pytest.raises(sw.SpecError, match="images are 12×12, but this spec needs at least 13×13"):
        sw.score_specs([SPEC, "layer a grid=13\nedge 0"], data)


def test_features_are_extracted_once_for_all_seeds_and_progress_counts_fits(data, monkeypatch):
    calls, examples, heard = [], fitting.examples, []
    monkeypatch.setattr(fitting, "examples", lambda *a, **k: calls.append(1) or examples(*a, **k))
    sw.score_specs([SPEC, BLIND], data, seeds=2, progress=lambda *now: heard.append(now))
    assert len(calls) == 2
    assert heard == [(f"spec {n}", done, 4) for done, n in enumerate([1, 1, 2, 2, 2])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 0}, "at least 1, not 0"),
        ({"split": "train"}, "test or validation, not 'train'"),
        ({"split": "test", "folds": 3}, "leave out --split test"),
        ({"folds": 1}, "at least 2 folds"),
        ({"head": "tree"}, "there is no head `tree`"),
    ],
)
def test_wrong_options(data, options, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.score_specs(SPEC, data, **options)


def test_a_cluster_that_loses_a_worker_gives_the_local_result(data, cluster):  # noqa: F811
    def kill(stage, done, total):
        if done == 2:
            cluster.workers[0].kill()

    options = {"seeds": 3, "folds": 4}
    local = sw.score_specs([SPEC, BLIND], data, **options)
    spread = sw.score_specs(
        [SPEC, BLIND], data, scheduler=cluster.address, progress=kill, **options
    )
    assert cluster.workers[0].wait() != 0
    assert [each.to_dict() for each in spread] == [each.to_dict() for each in local]


def test_a_model_scores_as_its_spec_does(data):
    (spec,), (model,) = (sw.score_specs(each, data) for each in (SPEC, sw.fit_model(SPEC, data)))
    assert model.to_dict() == spec.to_dict()


def test_a_model_is_scored_on_the_images_that_are_new_to_it(data, tmp_path):
    model = sw.fit_model(SPEC, data)
    (old, old_names), (new, names) = bars(90, noise=155), bars(9, seed=5)
    np.savez(tmp_path / "b.npz", images=[*old[:6], *new], labels=[*old_names[:6], *names])
    with pytest.warns(UserWarning, match="6 of 15 images were used in fitting, and are left out"):
        (score,) = sw.score_specs(model, tmp_path / "b.npz")
    assert (score.images, score.accuracy) == (9, (model.predict(new) == names).mean())
    with pytest.warns(UserWarning, match="90 of 90 images were used in fitting, which flatters"):
        sw.score_specs(model, replace(data, test=data.train))


def test_classes_that_a_model_lacks(data, tmp_path):
    model = sw.fit_model(SPEC, data)
    with pytest.warns(UserWarning, match="spec 2 has no class 'flat'"):
        whole, less = sw.score_specs([model, model.forget("flat")], data)
    assert less.recall["flat"] == 0 < whole.recall["flat"]
    assert less.recall["upright"] >= whole.recall["upright"]
    np.savez(tmp_path / "b.npz", images=bars(4, seed=5)[0], labels=["p", "q", "p", "q"])
    with pytest.raises(sw.DataError, match=r"knows none of the classes .* they are 'p', 'q'"):
        sw.score_specs(model, tmp_path / "b.npz")


def test_a_model_is_not_fitted_again(data):
    model = sw.fit_model(SPEC, data)
    with pytest.raises(sw.SightwordError, match="spec 1 is fitted already; leave out --seeds"):
        sw.score_specs(model, data, seeds=2)
    with pytest.raises(sw.SightwordError, match="spec 2 is a fitted model and spec 1 is a spec"):
        sw.score_specs([SPEC, model], data)
