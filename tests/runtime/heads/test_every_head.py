"""What holds for all heads alike."""

import pickle

import numpy as np
import pytest
import torch

from sightword.errors import DataError, ModelError
from sightword.graph.heads import HEADS, Kernel
from sightword.runtime.heads import fit_head, restore_head

# Votes are fitted to a page, not to bare features.
CONFIGS = {name: head() for name, head in HEADS.items() if name != "votes"} | {
    "yat-kernel": Kernel(similarity="yat"),
    "nystrom": Kernel(centres=150),
    "exact": Kernel(centres=250, solver="exact"),
}


@pytest.fixture(scope="module", params=CONFIGS)
def config(request):
    return CONFIGS[request.param]


@pytest.fixture(scope="module")
def head(config, pixels):
    return fit_head(config, pixels.x, pixels.y, 10)


def test_learns_digits_and_knows_how_sure_it_is(head, pixels):
    probabilities = head.probabilities(pixels.new)
    accuracy = np.mean(head.predict(pixels.new) == pixels.truth)
    assert accuracy > (0.85 if head.config.kind == "centroid" else 0.91)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (probabilities.argmax(axis=1) == head.predict(pixels.new)).all()
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)


def test_a_score_does_not_depend_on_its_batch(head, pixels):
    together = head.scores(np.vstack([pixels.new[:20], 50 * pixels.new[20:]]))[:20]
    alone = np.vstack([head.scores(row[None]) for row in pixels.new[:20]])
    np.testing.assert_allclose(alone, together, atol=1e-9)
    assert head.scores(pixels.new[:0]).shape == (0, 10)


def test_survives_storage(head, config, pixels):
    assert not list(head.parameters())
    for again in (restore_head(config, head.state_dict()), pickle.loads(pickle.dumps(head))):
        np.testing.assert_array_equal(again.scores(pixels.new), head.scores(pixels.new))


def test_single_precision_forward_agrees(head, pixels):
    scores = head(torch.from_numpy(pixels.new))
    assert scores.dtype == torch.float32
    np.testing.assert_allclose(scores, head.scores(pixels.new), rtol=1e-4, atol=2e-3)


def test_the_seed_settles_the_fit_and_the_input_is_left_alone(head, config, pixels):
    features = np.asfortranarray(pixels.x)
    features.flags.writeable = False
    again = fit_head(config, features, pixels.y.astype(np.int32), 10)
    np.testing.assert_allclose(again.scores(pixels.new), head.scores(pixels.new), atol=1e-3)
    np.testing.assert_array_equal(features, pixels.x)


@pytest.mark.parametrize("noise", [0, 1e-7, 1e-3])
def test_a_dimension_that_hardly_varied_cannot_take_over(config, blobs, noise):
    (x, y), (new, truth) = blobs([60, 60, 60], gap=5), blobs([50, 50, 50], gap=5, seed=1)
    x[:, -1] = 0.25 + noise * x[:, -1]
    new[:, -1] = 1.0
    assert np.mean(fit_head(config, x, y, 3).predict(new) == truth) > 0.93


@pytest.mark.parametrize("counts", [[1, 1], [1, 3, 30], [2, 2, 2], [0, 8, 0, 8], [5]], ids=str)
def test_tiny_and_missing_classes(config, blobs, counts):
    x, y = blobs(counts, gap=12)
    head = fit_head(config, x, y, len(counts))
    assert (head.predict(x) == y).all()
    far = 30 * blobs([40], seed=1, gap=0)[0]
    probabilities = head.probabilities(far)
    assert np.isfinite(probabilities).all()
    assert not probabilities[:, np.equal(counts, 0)].any()


def test_identical_images_give_even_odds(config):
    head = fit_head(config, np.ones((60, 4), np.float32), np.arange(60) % 2, 2)
    probabilities = head.probabilities(np.float32([[1, 1, 1, 1], [0, 9, 0, 1]]))
    np.testing.assert_allclose(probabilities, 0.5, atol=0.01)


def test_a_class_weight_buys_recall(config, blobs):
    (x, y), (new, truth) = blobs([270, 30]), blobs([300, 300], seed=1)

    def recall(weight):
        head = fit_head(config, x, y, 2, class_weight=weight)
        return np.mean(head.predict(new)[truth == 1] == 1)

    assert recall([1, 9]) > recall(None) + 0.1
    assert recall([3, 3]) == recall(None)
    assert recall([1, 0]) == 0


def test_copies_do_not_leak_into_the_held_out_images(config):
    generator = np.random.default_rng(0)
    noise = generator.normal(size=(160, 200)).astype(np.float32)
    labels = np.arange(80) % 2
    copies = np.vstack([noise[:80], noise[:80] + 0.01 * noise[80:]])
    head = fit_head(config, copies, np.tile(labels, 2), 2, originals=np.tile(np.arange(80), 2))
    assert head.probabilities(noise[80:]).max(axis=1).mean() < 0.7


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_cuda_fits_the_same_head(head, config, pixels):
    other = fit_head(config, pixels.x, pixels.y, 10, device="cuda")
    assert np.mean(other.predict(pixels.new) == head.predict(pixels.new)) > 0.99
    assert np.mean(other.cuda().predict(pixels.new) == head.predict(pixels.new)) > 0.99


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.arange(3)}, r"one label for each row.*\(4, 2\) and labels \(3,\)"),
        ({"labels": np.arange(4)}, "labels must lie between 0 and 1"),
        ({"features": np.full((4, 2), np.nan, np.float32)}, "NaN or infinite"),
        ({"class_weight": [1, 2, 3]}, "class weights must be 2 numbers, none negative"),
        ({"class_weight": [1, -1]}, "none negative"),
        ({"class_weight": [0, 0]}, "every class that has images has a weight of 0"),
    ],
)
def test_bad_training_input(change, message):
    good = {"features": np.eye(4, 2, dtype=np.float32), "labels": np.arange(4) % 2, "n_classes": 2}
    with pytest.raises(DataError, match=message):
        fit_head(CONFIGS["ridge"], **good | change)


def test_the_wrong_number_of_features_is_named(head):
    with pytest.raises(DataError, match=r"rows of 64 features, not shape \(2, 5\)"):
        head.predict(np.zeros((2, 5), np.float32))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"extra": torch.zeros(1)}, "it holds .*extra"),
        ({"mean": torch.zeros(3)}, "does not fit the rest"),
        ({"mean": torch.full([64], torch.nan)}, "mean is not finite"),
        ({"temperature": torch.tensor(0.0)}, "the temperature is not positive"),
    ],
)
def test_a_damaged_state_is_refused(head, config, change, message):
    with pytest.raises(ModelError, match=f"the stored {config.kind} head is damaged: .*{message}"):
        restore_head(config, {**head.state_dict(), **change})
