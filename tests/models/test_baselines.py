from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

import sightword as sw
from sightword.data.dataset import Dataset, Split
from sightword.data.preprocessing import Preprocessing
from sightword.data.splits import holdout
from sightword.models.baselines import training as baseline_training
from sightword.models.baselines.networks import build_network


def bars(count, seed=0, shape=(1, 8, 8)):
    """Noisy pictures of a flat bar (class 0) or an upright one (class 1)."""
    random = np.random.default_rng(seed)
    images = random.integers(0, 60, (count, *shape), dtype=np.uint8)
    labels = np.arange(count) % 2
    for image, label in zip(images, labels, strict=True):
        (image.swapaxes(1, 2) if label else image)[:, random.integers(1, 6)] = 255
    return Split(images, labels)


def dataset(shape=(1, 8, 8)):
    known = Preprocessing(channels=shape[0], height=shape[1], width=shape[2])
    return Dataset("bars", bars(60, 0, shape), bars(40, 1, shape), ("flat", "upright"), known)


def same_weights(first, second):
    pairs = zip(first.network.parameters(), second.network.parameters(), strict=True)
    return all(torch.allclose(a, b, atol=1e-5) for a, b in pairs)


def test_the_cnn_is_the_recipes():
    ours = build_network("cnn", (1, 28, 28), 10)
    recipe = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(1568, 64), nn.ReLU(), nn.Linear(64, 10),
    )  # fmt: skip
    recipe.load_state_dict(dict(zip(recipe.state_dict(), ours.state_dict().values(), strict=True)))
    images = torch.rand(3, 1, 28, 28)
    assert torch.allclose(ours(images), recipe(images), atol=1e-6)
    assert build_network("small", (1, 28, 28), 10).conv1.weight.shape == (8, 1, 5, 5)
    assert build_network("second-layer", (1, 28, 28), 10).output.in_features == 343 + 528


@pytest.mark.parametrize("kind", ["cnn", "small", "second-layer"])
def test_each_kind_learns_and_survives_its_file(kind, tmp_path):
    data = dataset((3, 9, 11))
    trained = sw.train_baseline(data, kind, epochs=50)
    assert (trained.predict(data.test) == data.test.labels).mean() >= 0.95
    trained.save(tmp_path / "b")
    loaded = sw.load_baseline(tmp_path / "b")
    assert np.array_equal(loaded.features(data.test), trained.features(data.test))
    assert (loaded.kind, loaded.classes, loaded.epochs) == (kind, data.classes, 50)
    assert loaded.predict(data.test.images[:0]).shape == (0,)


def test_the_first_layer_stays_frozen():
    data = dataset()
    network = sw.train_baseline(data, "second-layer", epochs=2).network
    images = torch.from_numpy(data.test.images) / 255
    assert torch.equal(network.first(images), sw.Network(sw.read_spec("layer1"))(images))


def test_a_head_replaces_the_output_layer_and_is_saved(tmp_path):
    data = dataset()
    trained = sw.train_baseline(data).with_head("prototypes", data.train)
    trained.network.output.weight.data.zero_()
    trained.save(tmp_path / "b")
    assert trained.epochs == 6
    assert (sw.load_baseline(tmp_path / "b").predict(data.test) == data.test.labels).mean() > 0.9


def test_convergence_keeps_the_best_weights_on_held_out_training_images():
    data = dataset()
    noisy = data.train.labels ^ (np.arange(60) % 7 == 0)
    data = replace(data, train=replace(data.train, labels=noisy), test=None)
    checks = []
    trained = sw.train_baseline(data, "converged", progress=lambda *check: checks.append(check))
    held = data.train.take(holdout(noisy, fraction=0.2)[1])
    accuracy = (trained.predict(held) == held.labels).mean()
    assert accuracy == max(accuracy for _, accuracy in checks) > 0.7
    assert (trained.epochs, accuracy) in checks and len(checks) < 50


def test_a_seed_settles_the_weights_and_touches_no_global_state():
    data, state = dataset(), torch.get_rng_state()
    first = sw.train_baseline(data, epochs=1)
    with torch.no_grad():
        assert same_weights(first, sw.train_baseline(data, epochs=1))
    assert not same_weights(first, sw.train_baseline(data, epochs=1, seed=1))
    assert torch.equal(state, torch.get_rng_state())


def test_large_images_go_in_pieces_to_the_same_result(monkeypatch):
    whole = sw.train_baseline(dataset(), epochs=2)
    monkeypatch.setattr(baseline_training, "PIXELS_AT_ONCE", 64 * 7)
    assert same_weights(whole, sw.train_baseline(dataset(), epochs=2))


def test_the_committed_version_1_file_opens(root):
    loaded = sw.load_baseline(root / "tests/samples/baseline-v1.safetensors")
    assert repr(loaded) == "<Baseline small: 8×8 grey images, 2 classes, 50 epochs>"
    assert loaded.predict(bars(20, 5)).tolist() == [0, 1] * 10


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors, notes: notes.update(version="2"), "version 2 baseline, .* upgrade"),
        (lambda tensors, notes: notes.update(format="other"), "not a baseline from"),
        (lambda tensors, notes: notes.update(record="{}"), "is damaged"),
        (lambda tensors, notes: tensors.pop("network.conv1.bias"), "is damaged"),
        (lambda tensors, notes: tensors.update({"network.conv1.bias": torch.ones(2)}), "damaged"),
    ],
)
def test_other_files_are_refused(root, tmp_path, damage, message):
    sample = root / "tests/samples/baseline-v1.safetensors"
    with safe_open(sample, "pt") as file:
        tensors, notes = load_file(sample), file.metadata()
    damage(tensors, notes)
    save_file(tensors, tmp_path / "b", notes)
    with pytest.raises(sw.ModelError, match=message):
        sw.load_baseline(tmp_path / "b")


def test_a_file_cut_short_is_refused(root, tmp_path):
    (tmp_path / "b").write_bytes((root / "tests/samples/baseline-v1.safetensors").read_bytes()[:-9])
    with pytest.raises(sw.ModelError, match="cut short"):
        sw.load_baseline(tmp_path / "b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "resnet"}, "no baseline 'resnet'; choose from cnn, converged"),
        ({"epochs": 0}, "at least 1 epoch"),
        ({"device": "abacus"}, "no device 'abacus'"),
    ],
)
def test_mistakes_name_their_cause(options, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.train_baseline(dataset(), **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", ["converged", "second-layer"])
def test_trains_on_cuda(kind):
    data = dataset()
    trained = sw.train_baseline(data, kind, device="cuda")
    assert (trained.predict(data.test) == data.test.labels).mean() >= 0.95


def test_a_part_of_a_data_set_keeps_its_own_scale_and_a_wrong_scale_is_noticed():
    data = dataset()
    trained = sw.train_baseline(data, epochs=1)
    sixteen = replace(trained, preprocessing=data.preprocessing.model_copy(update={"scale": 16.0}))
    assert np.array_equal(sixteen.features(data.test), trained.features(data.test))
    with pytest.warns(UserWarning, match="40 images are out of range"):
        sixteen.predict(data.test.images)
