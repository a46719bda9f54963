import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from sightword.errors import SightwordError
from sightword.models.scoring.metrics import (
    METRICS,
    interval,
    measure,
    metric_name,
    paired_interval,
    recalls,
)

SHARES = [0.7, 0.2, 0.1]


def guesses(rng, labels, skill):
    return np.where(rng.random(len(labels)) < skill, labels, rng.integers(0, 3, len(labels)))


def test_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 200, p=SHARES)
    predicted = guesses(rng, labels, 0.6)
    predicted[:3] = 3  # a class that is predicted but absent; class 4 is neither
    with pytest.warns(UserWarning, match="not in y_true"):
        balanced = balanced_accuracy_score(labels, predicted)
    expected = [
        accuracy_score(labels, predicted),
        balanced,
        f1_score(labels, predicted, average="macro"),
    ]
    assert [measure(name, labels, predicted, 5) for name in METRICS] == pytest.approx(expected)


def test_seeds_are_averaged():
    labels, predicted = np.array([0, 0, 1, 1]), np.array([[0, 0, 1, 1], [0, 1, 0, 0]])
    assert measure("accuracy", labels, predicted, 3) == 0.625
    np.testing.assert_equal(recalls(labels, predicted, 3), [0.75, 0.5, np.nan])


@pytest.mark.parametrize("right", [0, 7, 40])
def test_accuracy_gets_wilsons_interval(right):
    labels = np.zeros(40, np.int64)
    predicted = (np.arange(40) >= right).astype(np.int64)
    wilson = binomtest(right, 40).proportion_ci(method="wilson")
    assert interval("accuracy", labels, predicted, 2) == pytest.approx(tuple(wilson))


@pytest.mark.parametrize("size", [40, 400])
@pytest.mark.parametrize("metric", METRICS)
def test_intervals_cover_the_truth(metric, size):
    rng = np.random.default_rng(1)
    everyone = rng.choice(3, 100_000, p=SHARES)
    good, poor = (measure(metric, everyone, guesses(rng, everyone, s), 3) for s in (0.8, 0.7))
    alone = paired = 0
    for _ in range(400):
        labels = rng.choice(3, size, p=SHARES)
        first, second = guesses(rng, labels, 0.8), guesses(rng, labels, 0.7)
        low, high = interval(metric, labels, first, 3)
        alone += low <= good <= high
        low, high = paired_interval(metric, labels, first, second, 3)
        paired += low <= good - poor <= high
    # 95% is 380, and the simulation's own standard deviation is 4.4.
    assert alone >= 367
    assert 367 <= paired < 400


def test_pairing_finds_a_gain_that_separate_intervals_hide():
    labels = np.zeros(1000, np.int64)
    base, better = ((np.arange(1000) >= n).astype(np.int64) for n in (800, 815))
    assert interval("accuracy", labels, better, 2)[0] < interval("accuracy", labels, base, 2)[1]
    assert paired_interval("accuracy", labels, better, base, 2) == pytest.approx(
        (0.0072, 0.0228), abs=1e-4
    )


def test_one_lucky_seed_is_not_a_gain():
    labels = np.zeros(10_000, np.int64)

    def runs(*right):
        return (np.arange(10_000) >= np.array(right)[:, None]).astype(np.int64)

    base = runs(8000, 8000, 8000)
    assert paired_interval("accuracy", labels, runs(8100, 8100, 8100), base, 2)[0] > 0
    assert paired_interval("accuracy", labels, runs(8000, 8000, 8300), base, 2)[0] < 0


def test_two_right_out_of_two_in_a_rare_class_is_not_certainty():
    labels = np.array([0] * 500 + [1] * 2)
    assert interval("balanced-accuracy", labels, labels, 2)[0] < 0.7


def test_copies_in_one_group_count_once():
    labels = np.zeros(100, np.int64)
    predicted = (np.arange(100) >= 80).astype(np.int64)
    copied = [np.repeat(array, 10) for array in (labels, predicted, np.arange(100))]
    assert interval("accuracy", *copied[:2], 2, groups=copied[2]) == pytest.approx(
        interval("accuracy", labels, predicted, 2), abs=1e-3
    )


def test_metric_names():
    assert [metric_name(n) for n in ("F1", "balanced_accuracy")] == ["f1", "balanced-accuracy"]
    with pytest.raises(SightwordError, match="'auc'; choose from accuracy, balanced-accuracy, f1"):
        metric_name("auc")
