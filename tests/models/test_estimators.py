import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import sightword as sw
from sightword.models import estimators
from sightword.runtime.extract import extract

SPEC = "layer edges grid=4\nedge all"
COLOURS = "layer tones grid=2\nred\nblue\nedge 0"
NAMES = np.array(["zero", "one", "two"])


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(n_class=3, return_X_y=True)
    return (X[:150] * 15).astype(np.uint8).reshape(-1, 8, 8), y[:150]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "least"),
    [
        (sw.SpecTransformer("junction 30 90"), 40),
        (sw.SpecClassifier("junction 30 90\nhead prototypes per_class=2"), 50),
    ],
    ids=["transformer", "classifier"],
)
def test_scikit_learns_checks_run_and_pass(estimator, least):
    results = checks.check_estimator(estimator, on_fail=None)
    others = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    others.pop("check_array_api_input", None)  # skipped unless SCIPY_ARRAY_API is set
    assert others == {}
    assert len(results) >= least


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
    ],
)
def test_scikit_learns_checks_of_names_and_data_frames(check):
    assert check("SpecTransformer", sw.SpecTransformer(SPEC)) is None


@pytest.mark.filterwarnings("ignore")
def test_a_spec_that_can_see_blobs_passes_the_accuracy_checks_too():
    class Held(sw.SpecClassifier):
        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.classifier_tags.poor_score = False
            return tags

    estimator = Held("layer raw grid=2 normalise=none\npixel\nhead logistic")
    assert checks.check_classifiers_train("Held", estimator) is None
    assert checks.check_class_weight_classifiers("Held", estimator) is None


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x[:, None],
        lambda x: x[..., None],
        lambda x: np.repeat(x[..., None], 3, axis=3),
        lambda x: x.reshape(len(x), -1),
        lambda x: pd.DataFrame(x.reshape(len(x), -1)),
        lambda x: x / 255,
        lambda x: x.astype(np.int64),
        lambda x: x.tolist(),
        lambda x: torch.tensor(x / 255, requires_grad=True),
        np.asfortranarray,
    ],
)
def test_every_form_gives_the_same_features(digits, form):
    expected = extract(sw.compile_spec(SPEC), digits[0][:, None])
    transformer = sw.SpecTransformer(SPEC).fit(form(digits[0]))
    assert transformer.n_features_in_ in (64, 192)
    np.testing.assert_allclose(transformer.transform(form(digits[0])), expected, atol=1e-5)


def test_colour_rows_are_folded_by_shape():
    images = np.random.default_rng(0).integers(0, 256, (5, 6, 10, 3), np.uint8)
    expected = extract(sw.compile_spec(COLOURS), images.transpose(0, 3, 1, 2).copy())
    rows = images.reshape(5, -1)
    folded = sw.SpecTransformer(COLOURS, shape=(6, 10, 3)).fit_transform(rows)
    np.testing.assert_array_equal(folded, expected)
    np.testing.assert_array_equal(sw.SpecTransformer(COLOURS).fit(images).transform(rows), expected)
    with pytest.raises(sw.DataError, match="rows of 180 values are not square images"):
        sw.SpecTransformer(COLOURS).fit(rows)


def test_a_spec_is_text_a_path_a_name_or_a_graph(tmp_path):
    graph = sw.read_spec("depth/layer1")
    (tmp_path / "a.sight").write_text(graph.to_spec())
    for spec in (graph.to_spec(), tmp_path / "a.sight", "depth/layer1", graph):
        assert clone(sw.SpecTransformer(spec)).fit(np.zeros((1, 28, 28))).graph_ == graph


def test_the_scale_is_settled_by_fit_and_a_wrong_one_is_noticed(digits):
    raw = "layer raw grid=8 normalise=none\npixel"
    transformer = sw.SpecTransformer(raw).fit(digits[0].astype(float))
    with pytest.warns(UserWarning, match="2 images are far darker .* from 0 to 255"):
        assert transformer.transform(np.tile(np.eye(8), (2, 1, 1))).max() == pytest.approx(1 / 255)
    assert sw.SpecTransformer(raw, scale=480).fit_transform(digits[0]).max() == pytest.approx(0.5)


def test_bytes_reach_the_runtime_uncopied(digits, monkeypatch):
    given = []
    monkeypatch.setattr(estimators, "extract", lambda graph, images, device: given.append(images))
    transformer = sw.SpecTransformer(SPEC).fit(digits[0])
    transformer.transform(digits[0])
    transformer.transform(digits[0].reshape(-1, 64))
    assert [np.shares_memory(images, digits[0]) for images in given] == [True, True]


def test_small_images_are_refused_but_toy_rows_are_stretched_with_a_warning():
    with pytest.raises(
        sw.SpecError, match="the images are 8×8, but this spec needs at least 12×12"
    ):
        sw.SpecTransformer("junction 0 90").fit(np.zeros((2, 64)))
    with pytest.warns(UserWarning, match="read as a 1×5 image and stretched to 12×12"):
        sw.SpecTransformer("junction 0 90").fit(np.eye(5))


def test_pandas_output_has_the_features_names(digits):
    frame = sw.SpecTransformer(SPEC).set_output(transform="pandas").fit_transform(digits[0])
    assert list(frame.columns) == [column.name for column in sw.compile_spec(SPEC).columns]
    assert len(frame) == 150


def test_a_grid_search_chooses_a_spec_in_a_pipeline(digits):
    pipeline = make_pipeline(sw.SpecTransformer(SPEC), RidgeClassifier())
    grid = {"spectransformer__spec": ["layer a grid=1\nedge 0", sw.compile_spec(SPEC)]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(*digits)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.9


def test_text_labels_probabilities_and_pickling(digits):
    X, y = digits[0], NAMES[digits[1]]
    classifier = sw.SpecClassifier(SPEC).fit(X[:100], pd.Series(y[:100]))
    assert list(classifier.classes_) == ["one", "two", "zero"]
    assert classifier.score(X[100:], y[100:]) > 0.9
    odds = classifier.predict_proba(X)
    np.testing.assert_allclose(odds.sum(axis=1), 1)
    np.testing.assert_array_equal(classifier.classes_[odds.argmax(axis=1)], classifier.predict(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(X), odds)


def test_class_weights_go_by_label(digits):
    X, y = digits[0], NAMES[digits[1]]
    never = sw.SpecClassifier(SPEC, head="ridge", class_weight={"two": 0}).fit(X, y)
    assert never.graph_.head.kind == "ridge"
    assert set(never.predict(X)) == {"zero", "one"}
    with pytest.raises(sw.DataError, match="no class 'six'; the classes are one, two, zero"):
        sw.SpecClassifier(SPEC, class_weight={"six": 2}).fit(X, y)


def test_the_fitted_model_can_be_saved(digits, tmp_path):
    classifier = sw.SpecClassifier(SPEC, head="centroid").fit(*digits)
    classifier.model_.save(tmp_path / "a.model")
    answers = sw.load_model(tmp_path / "a.model").predict(digits[0])
    assert answers.tolist() == list(map(str, classifier.predict(digits[0])))


def test_a_loaded_data_set_is_not_scaled_twice():
    data = sw.load_data("digits", train=200)
    features = sw.SpecTransformer("layer raw grid=8 normalise=none\npixel", scale=16)
    assert features.fit_transform(data.train.images).max() == 1


def test_labels_must_match_the_images(digits):
    with pytest.raises(sw.DataError, match="X has 150 images but y has 149 labels"):
        sw.SpecClassifier(SPEC).fit(digits[0], digits[1][1:])
    with pytest.raises(sw.DataError, match="y has only one class, 'a'"):
        sw.SpecClassifier(SPEC).fit(digits[0], ["a"] * 150)


def test_class_weights_as_scikit_learn_takes_them(digits):
    X, y = digits[0], np.arange(len(digits[0])) % 3 == 0

    def answers(labels, weights):
        fitted = sw.SpecClassifier(SPEC, head="ridge", class_weight=weights).fit(X, labels)
        return fitted.predict_proba(X).tolist()

    expected = answers(y, {False: 1, True: 5})
    assert expected != answers(y, None)
    assert answers(y, {0: 1, 1: 5}) == answers(y * 1, {0: 1, 1: 5, 2: 9}) == expected
