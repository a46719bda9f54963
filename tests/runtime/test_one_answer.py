"""A picture's features depend on neither history, batch, entry point nor rounding."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import torch
from paths import both_paths, in_torch
from scipy import ndimage

import sightword as sw
from sightword.runtime import extract as extracting
from sightword.runtime.extract import extract

ONE_NUMBER = "layer a grid=1 normalise=none\n"
LEVELS = np.arange(256, dtype=np.uint8).reshape(-1, 1, 1, 1).repeat(5, 2).repeat(5, 3)


def textures(count=40, side=64):
    """Low in contrast, so that many neighbours are equal but for rounding."""
    noise = np.random.default_rng(0).normal(size=(count, 1, side, side))
    return (ndimage.gaussian_filter(noise, (0, 0, 1.5, 1.5)) * 25 + 128).astype(np.uint8)


@pytest.fixture
def planned(monkeypatch):
    """A weak reference to each plan that is made."""
    plans, plan_of = [], extracting.plan_of

    def watching(*arguments):
        plans.append(weakref.ref(plan := plan_of(*arguments)))
        return plan

    monkeypatch.setattr(extracting, "plan_of", watching)
    return plans


def test_every_call_batch_and_entry_point_gives_the_same_bits():
    images, text = textures(), f"{ONE_NUMBER}edge 0 pool=count\nbrightline 30\nhead ridge"
    model = pickle.loads(pickle.dumps(sw.fit_model(text, (images, np.arange(40) % 2))))
    first, odds = model.transform(images), model.predict_proba(images)
    for row in range(12):
        assert np.array_equal(model.transform(images), first)
        assert np.array_equal(model.transform(images[row, 0])[0], first[row])
        np.testing.assert_allclose(model.predict_proba(images[row, 0])[0], odds[row], atol=1e-12)
    assert np.array_equal(sw.SpecTransformer(text).fit_transform(images), first)


@pytest.mark.parametrize(
    "sentence",
    [
        *("edge 0", "edge 30", "brightline 30", "texture", "pixel scale 3"),
        *("rise 90 light relative", "pixel scale 3 > 0.4", "darkline 0 > 0.00392157"),
        *("brightline 0 and edge 60 and=geomean", "(edge 0 and edge 30 at 1,0 and=geomean) > 0"),
    ],
)
def test_torch_counts_the_same_peaks(sentence):
    graph = sw.compile_spec(f"{ONE_NUMBER}{sentence} pool=count")
    found = extract(graph, textures())
    assert found.all() and np.array_equal(found, in_torch(graph, textures()))


@both_paths
def test_rounding_neither_splits_a_peak_nor_makes_one(path):
    y, x = np.mgrid[:60, :90]
    faint_hill = 0.004 * np.exp(-((y - 30) ** 2 + (x - 40) ** 2) / 2000)
    mesa, terrace = 0.5 * (abs(x - 40) < 9), np.maximum(0.3, x / 90)
    twins = np.where(x == 40, 0.4999, mesa)
    clean = np.stack([faint_hill, mesa, terrace, twins, 0 * mesa])[:, None]
    noisy = clean + np.random.default_rng(0).uniform(0, 2e-6, clean.shape)
    for images in clean, noisy:
        found = path(sw.compile_spec(f"{ONE_NUMBER}pixel pool=count"), images)
        assert found[:, 0].tolist() == [1, 1, 1, 2, 0]


@both_paths
@pytest.mark.parametrize("scale", [1, 3, 5, 7])
def test_a_level_that_equals_a_threshold_does_not_exceed_it(path, scale):
    text = "\n".join(f"pixel scale {scale} > {level}" for level in (0.2, 0.4, 0.6, 0.8))
    found = path(sw.compile_spec(ONE_NUMBER + text), LEVELS)
    assert np.array_equal(found.round(5), np.arange(256)[:, None] > [51, 102, 153, 204])


@both_paths
def test_one_16_bit_step_exceeds_a_threshold(path):
    images = np.float32([13107, 13108]).reshape(2, 1, 1, 1) / 65535
    assert path(sw.compile_spec(f"{ONE_NUMBER}pixel > 0.2"), images).tolist() == [[0], [1]]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_scales_bytes_as_the_cpu_does():
    graph = sw.compile_spec(f"{ONE_NUMBER}pixel pool=max\npixel > 0.2 pool=max")
    assert np.array_equal(extract(graph, LEVELS, "cuda"), extract(graph, LEVELS))


def test_a_graph_is_planned_once_and_its_plan_goes_with_it(planned):
    graph = sw.compile_spec("edge 30 and corner at 1,2").with_head("ridge")
    stored = pickle.dumps(graph)
    for side in 20, 30, 20:
        extract(graph, textures(2, side))
    assert len(planned) == 1 and planned[0]()
    assert len(pickle.dumps(graph)) < len(stored) + 200
    del graph
    gc.collect()
    assert planned[0]() is None


def test_few_plans_are_kept_however_many_graphs_live(planned, monkeypatch):
    monkeypatch.setattr(extracting, "_extractors", type(extracting._extractors)())
    monkeypatch.setattr(extracting, "_KEPT_GRAPHS", 3)
    graphs = [sw.compile_spec(f"pixel at {n},1") for n in range(6)]
    for graph in graphs:
        extract(graph, textures(1, 20))
        extract(graphs[0], textures(1, 20))
    gc.collect()
    assert [plan() is not None for plan in planned] == [True, False, False, False, True, True]
