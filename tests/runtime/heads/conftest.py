from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_digits


@pytest.fixture(scope="package")
def pixels():
    """scikit-learn's digits as features: 500 rows to fit and 600 to score, of the same writers."""
    features, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    features, labels = (features[order] / 16).astype(np.float32), labels[order]
    return SimpleNamespace(
        x=features[:500], y=labels[:500], new=features[-600:], truth=labels[-600:]
    )


@pytest.fixture(scope="package")
def blobs():
    """blobs(counts): overlapping Gaussian classes, whose true probabilities are a softmax."""

    def make(counts, *, seed=0, dimensions=6, gap=1.5):
        labels = np.repeat(np.arange(len(counts)), counts)
        noise = np.random.default_rng(seed).normal(size=(len(labels), dimensions))
        return (noise + gap * np.eye(dimensions)[labels]).astype(np.float32), labels

    return make
