import pickle

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

import sightword as sw

BASE = "layer edges grid=2\nedge all\nhead ridge penalty=0.01"


def test_the_search_is_a_classifier_that_beats_its_base():
    X, y = load_digits(return_X_y=True)
    y = np.array([f"digit {label}" for label in y])
    search = sw.SpecSearch(BASE, budget=2, candidates=24, options={"passes": 0, "folds": 2})
    fitted = pickle.loads(pickle.dumps(clone(search).fit(X[:600], y[:600])))
    plain = sw.SpecClassifier(BASE).fit(X[:600], y[:600])
    assert fitted.score(X[600:], y[600:]) > plain.score(X[600:], y[600:]) + 0.02
    assert fitted.graph_ == fitted.result_.graph
    assert fitted.result_.split == "folds"
    np.testing.assert_allclose(fitted.predict_proba(X[:3]).sum(axis=1), 1)


def test_it_passes_scikit_learn_s_checks(recwarn):
    options = {"passes": 0, "folds": 2, "order": 1, "kinds": False, "moves": "add"}
    search = sw.SpecSearch(
        "layer a grid=1x2 normalise=none\npixel\nhead centroid",
        budget=1,
        candidates=8,
        options=options,
    )
    results = check_estimator(search, on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 40
