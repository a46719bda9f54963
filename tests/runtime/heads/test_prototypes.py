import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sightword.errors import DataError, ModelError
from sightword.graph.heads import Centroid, Discriminant, Prototypes
from sightword.runtime.heads import fit_head


def standardised(train, other):
    mean, spread = train.mean(axis=0), train.std(axis=0) + 1e-6
    return (train - mean) / spread, (other - mean) / spread


def distances(points, centres):
    return ((points[:, None] - centres) ** 2).sum(axis=2)


@pytest.mark.parametrize("seed", [0, 3])
def test_prototypes_follow_the_articles_arithmetic(blobs, seed):
    (x, y), (new, _) = blobs([80, 80, 80]), blobs([30, 30, 30], seed=1)
    z, queries = standardised(x, new)
    centres = np.vstack(
        [KMeans(5, n_init=2, random_state=seed).fit(z[y == c]).cluster_centers_ for c in range(3)]
    )
    epsilon = 0.1 * np.median(distances(z, centres))
    yat = (queries @ centres.T + 0.5) ** 2 / (distances(queries, centres) + epsilon)

    head = fit_head(Prototypes(per_class=5), x, y, 3, seed=seed)
    assert head.owners.tolist() == [0] * 5 + [1] * 5 + [2] * 5
    assert float(head.epsilon) == pytest.approx(epsilon, rel=1e-4)
    np.testing.assert_allclose(np.exp(head.scores(new)), yat.reshape(-1, 3, 5).max(2), rtol=1e-3)


def test_centroid_is_the_nearest_standardised_mean(blobs):
    (x, y), (new, _) = blobs([80, 20, 50]), blobs([30, 30, 30], seed=1)
    z, queries = standardised(x, new)
    means = np.stack([z[y == c].mean(axis=0) for c in range(3)])
    scores = fit_head(Centroid(), x, y, 3).scores(new)
    np.testing.assert_allclose(scores, -distances(queries, means), rtol=1e-4)


def test_one_discriminant_prototype_a_class_is_linear_discriminant_analysis(blobs):
    mixing = np.random.default_rng(0).normal(size=(6, 6)).astype(np.float32)
    (x, y), (new, _) = blobs([80, 80, 80]), blobs([100, 100, 100], seed=1)
    head = fit_head(Discriminant(per_class=1, penalty=1e-6), x @ mixing, y, 3)
    expected = LinearDiscriminantAnalysis().fit(x @ mixing, y).predict(new @ mixing)
    assert np.mean(head.predict(new @ mixing) == expected) > 0.99


def test_the_discriminant_space_ignores_what_varies_within_a_class(blobs):
    def lit(counts, seed):
        x, y = blobs(counts, seed=seed, gap=4)
        return x + np.float32(np.random.default_rng(seed + 9).normal(0, 30, (len(x), 1))), y

    (x, y), (new, truth) = lit([100, 100], 0), lit([200, 200], 1)
    assert np.mean(fit_head(Discriminant(), x, y, 2).predict(new) == truth) > 0.97
    assert np.mean(fit_head(Prototypes(per_class=4), x, y, 2).predict(new) == truth) < 0.8


@pytest.mark.parametrize("config", [Prototypes(), Centroid(), Discriminant()], ids=lambda c: c.kind)
class TestChangingClasses:
    def test_learning_leaves_the_other_scores_alone(self, config, pixels):
        old = pixels.y < 9
        head = fit_head(config, pixels.x[old], pixels.y[old], 9)
        before = head.scores(pixels.new)
        wider = head.with_class(pixels.x[~old])
        assert (head.n_classes, wider.n_classes) == (9, 10)
        np.testing.assert_allclose(wider.scores(pixels.new)[:, :9], before, atol=1e-9)
        assert np.mean(wider.predict(pixels.new)[pixels.truth == 9] == 9) > 0.7

    def test_forgetting_removes_only_that_class(self, config, pixels):
        head = fit_head(config, pixels.x, pixels.y, 10, class_weight=np.arange(1, 11))
        fewer = head.without_class(3)
        assert torch.equal(fewer.prototypes, head.prototypes[head.owners != 3])
        expected = np.delete(head.scores(pixels.new), 3, axis=1)
        np.testing.assert_allclose(fewer.scores(pixels.new), expected, atol=1e-9)

    def test_refusals(self, config, blobs):
        head = fit_head(config, *blobs([5, 5]), 2)
        with pytest.raises(ModelError, match="there is no class 2; the head has 2"):
            head.without_class(2)
        with pytest.raises(ModelError, match="cannot forget its only class"):
            head.without_class(0).without_class(0)
        with pytest.raises(DataError, match="at least one row of 6 features"):
            head.with_class(np.zeros((0, 6), np.float32))
        with pytest.raises(DataError, match="NaN"):
            head.with_class(np.full((1, 6), np.nan, np.float32))
