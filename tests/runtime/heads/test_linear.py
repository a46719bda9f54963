import numpy as np
import pytest
from sklearn import linear_model

from sightword.errors import ModelError
from sightword.graph.heads import Logistic, Ridge
from sightword.runtime.heads import fit_head, spectrum


def scaled(x, new, shares):
    mean = shares @ x
    variance = shares @ (x - mean) ** 2
    factor = np.where(variance > 1e-14, (variance + 0.05 * variance.mean()) ** -0.5, 0)
    return (x - mean) * factor, (new - mean) * factor


@pytest.mark.parametrize("rows", [40, 500], ids=["wide", "tall"])
@pytest.mark.parametrize("weight", [np.ones(10), np.arange(1.0, 11)], ids=["even", "weighted"])
class TestAgainstScikitLearn:
    def test_ridge(self, pixels, rows, weight):
        x, y = pixels.x[:rows], pixels.y[:rows]
        shares = weight[y] / weight[y].sum()
        z, queries = scaled(x, pixels.new, shares)
        expected = linear_model.Ridge(0.1).fit(z, np.eye(10)[y], shares).predict(queries)
        head = fit_head(Ridge(penalty=0.1), x, y, 10, class_weight=weight)
        np.testing.assert_allclose(head.scores(pixels.new), expected, atol=1e-4)

    def test_logistic(self, pixels, rows, weight):
        x, y = pixels.x[:rows], pixels.y[:rows]
        shares = weight[y] / weight[y].sum()
        z, queries = scaled(x, pixels.new, shares)
        rival = linear_model.LogisticRegression(C=100, tol=1e-8, max_iter=1000).fit(z, y, shares)
        head = fit_head(Logistic(penalty=0.01), x, y, 10, class_weight=weight)
        head.temperature.fill_(1)
        found = head.probabilities(pixels.new)[:, rival.classes_]
        np.testing.assert_allclose(found, rival.predict_proba(queries), atol=0.03)


@pytest.mark.parametrize("kind", [Ridge, Logistic])
def test_weights_and_bias_apply_to_the_raw_features(pixels, kind):
    head = fit_head(kind(penalty=0.1), pixels.x, pixels.y, 10)
    expected = pixels.new @ head.weights.numpy().T + head.bias.numpy()
    np.testing.assert_allclose(head.scores(pixels.new), expected, atol=1e-4)
    np.testing.assert_allclose(head.mean, pixels.x.mean(axis=0), atol=1e-6)
    assert float(head.penalty) == pytest.approx(0.1)


@pytest.mark.parametrize("kind", [Ridge, Logistic])
def test_the_penalty_suits_the_data(blobs, kind):
    noisy = blobs([60, 60], dimensions=100, gap=2)
    x, y = blobs([100, 100], gap=4)
    # The signal is a small difference between dimensions that rise and fall together.
    hidden = x + np.float32(np.random.default_rng(5).normal(0, 40, (200, 1)))
    assert fit_head(kind(), *noisy, 2).penalty >= 0.03
    assert fit_head(kind(), hidden, y, 2).penalty <= 0.004


def test_a_problem_too_large_on_both_sides_is_refused(monkeypatch, pixels):
    monkeypatch.setattr(spectrum, "MAX_RANK", 50)
    with pytest.raises(ModelError, match="at most 50 dimensions or at most 50 images, not 64 and"):
        fit_head(Ridge(), pixels.x, pixels.y, 10)
    assert fit_head(Ridge(), pixels.x[:50], pixels.y[:50], 10).n_classes == 10
