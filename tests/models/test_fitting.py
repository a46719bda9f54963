from types import SimpleNamespace

import numpy as np
import pytest
import torch
from bars import SPEC, bars

import sightword as sw
from sightword.data.changes import Varied
from sightword.models import fitting

RAW = "layer raw grid=3 normalise=none\npixel\nhead centroid "
IMAGE = np.arange(1, 10, dtype=np.uint8).reshape(1, 1, 3, 3)


def examples(graph, images, labels):
    return fitting.examples(graph, Varied.unchanged(sw.Split(images, labels)))


def test_the_rows_are_the_originals_then_the_mirror_then_four_moves():
    rows = examples(sw.compile_spec(RAW + "mirror=true shift=1"), IMAGE, np.array([2]))
    assert (rows.features * 255).round().tolist() == [
        [1, 2, 3, 4, 5, 6, 7, 8, 9],
        [3, 2, 1, 6, 5, 4, 9, 8, 7],
        [2, 3, 3, 5, 6, 6, 8, 9, 9],
        [1, 1, 2, 4, 4, 5, 7, 7, 8],
        [4, 5, 6, 7, 8, 9, 7, 8, 9],
        [1, 2, 3, 1, 2, 3, 4, 5, 6],
    ]
    assert (rows.labels.tolist(), rows.groups.tolist()) == ([2] * 6, [0] * 6)


def test_copies_are_made_a_chunk_at_a_time_and_grouped_with_their_originals(monkeypatch):
    graph, images = sw.compile_spec(RAW + "mirror=true"), bars(10)[0][:, None]
    whole = examples(graph, images, np.arange(10) % 3)
    sizes, extract = [], fitting.extract
    monkeypatch.setattr(fitting, "_CHUNK_VALUES", 4 * 144)
    monkeypatch.setattr(
        fitting, "extract", lambda graph, x, _: sizes.append(len(x)) or extract(graph, x)
    )
    chunked = examples(graph, images, np.arange(10) % 3)
    np.testing.assert_allclose(chunked.features, whole.features, atol=1e-6)
    assert sizes == [4, 4, 2, 4, 4, 2]
    assert chunked.groups.tolist() == [*range(10), *range(10)]


def test_a_mirrored_head_knows_a_shape_that_it_saw_only_one_way_round():
    slash, flat = np.eye(12)[::-1], np.eye(12)[:, 5:6] * np.ones(12)
    images = np.float32([slash, flat])[:, None]
    margins = []
    for setting in ("false", "true"):
        graph = sw.compile_spec(f"layer e grid=1\nedge all\nhead prototypes mirror={setting}")
        head = examples(graph, images, np.array([0, 1])).fit(2)
        scores = head.scores(fitting.extract(graph, np.float32([slash, np.eye(12)])[:, None]))
        margins.append(scores[0, 0] - scores[1, 0])
    assert margins[0] > 1
    assert margins[1] == pytest.approx(0, abs=0.1)


def test_features_that_would_fill_the_memory_go_to_a_file(monkeypatch):
    graph, images, labels = sw.compile_spec(SPEC), bars(30)[0][:, None], np.arange(30) % 3
    expected = examples(graph, images, labels).fit(3)
    monkeypatch.setattr(fitting.memory, "available", lambda: 100)
    rows = examples(graph, images, labels)
    assert isinstance(rows.features, np.memmap)
    assert torch.equal(rows.fit(3).prototypes, expected.prototypes)
    monkeypatch.setattr(fitting.shutil, "disk_usage", lambda folder: SimpleNamespace(free=100))
    with pytest.raises(sw.SightwordError, match=r"30 rows of 24 features .* fits neither"):
        examples(graph, images, labels)


@pytest.mark.parametrize(
    ("setting", "weights"),
    [("balanced", [2 / 3, 2, 2]), ({"b": 3}, [1, 3, 1]), ({7: 0.5}, [1, 1, 0.5])],
)
def test_class_weights(setting, weights):
    found = fitting.class_weights(setting, np.array([0, 0, 0, 1]), ("a", "b", "7"))
    assert found.tolist() == pytest.approx(weights)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("even", "'balanced' or a weight for each named class, not 'even'"),
        ({"a": -1}, "the weight of class 'a' must be 0 or more, not -1"),
        ({"a": float("nan")}, "must be 0 or more, not nan"),
        ({"c": 1}, "there is no class 'c'; the classes are a, b"),
    ],
)
def test_wrong_class_weights(setting, message):
    with pytest.raises(sw.SightwordError, match=message):
        fitting.class_weights(setting, np.array([0, 1]), ("a", "b"))


def test_a_shift_as_large_as_the_image_is_refused():
    with pytest.raises(sw.SightwordError, match="shift=3 moves everything out of an image of 3×5"):
        fitting.checked_graph(RAW + "shift=3", None, (3, 5))


@pytest.mark.parametrize(
    ("device", "message"),
    [("gpu", "no device 'gpu'; use cpu, cuda or cuda:N"), ("cuda:99", "cannot use cuda:99")],
)
def test_devices_that_cannot_be_used(device, message):
    with pytest.raises(sw.SightwordError, match=message):
        fitting.check_device(device)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_predicts_as_the_cpu_does():
    images, names = bars(90)
    on = {
        d: sw.SpecClassifier(SPEC, head="ridge", device=d).fit(images, names)
        for d in ("cpu", "cuda")
    }
    np.testing.assert_array_equal(on["cuda"].predict(images), on["cpu"].predict(images))
