"""When the fused path is taken, and how it fares with caches, threads and forks."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import sightword as sw
from sightword.errors import DataError, SightwordError
from sightword.runtime.extract import Extractor, extract
from sightword.runtime.fused import jit, machine, runner

IMAGES = np.random.default_rng(0).integers(0, 256, (70, 1, 28, 28), "u1")


@pytest.fixture
def fused_counts(monkeypatch):
    """How many images each use of the fused path got."""
    counts, run = [], runner.Prepared.run

    def counting(program, images, *rest):
        counts.append(len(images))
        run(program, images, *rest)

    monkeypatch.setattr(runner.Prepared, "run", counting)
    return counts


def test_the_size_of_the_job_chooses_the_path(fused_counts):
    graph, many = sw.read_spec("full"), np.tile(IMAGES, (15, 1, 1, 1))
    extract(graph, IMAGES)
    extract(graph, many, fused=False)
    assert fused_counts == []
    extract(graph, many)
    extract(graph, IMAGES[:1], fused=True)
    extract(graph, IMAGES)
    assert fused_counts == [1050, 1]


def test_batches_add_up_to_a_large_job_and_are_planned_once(fused_counts, monkeypatch):
    prepared, prepare = [], runner.prepare
    monkeypatch.setattr(runner, "prepare", lambda *args: prepared.append(1) or prepare(*args))
    extractor = Extractor(sw.read_spec("full"))
    batches = [extractor(IMAGES) for _ in range(15)]
    assert 1 < len(fused_counts) < 10 and len(prepared) == 1
    np.testing.assert_allclose(batches[0], batches[-1], atol=1e-6)


def test_a_small_job_skips_numba_and_a_new_process_compiles_nothing():
    extract(sw.read_spec("layer1"), IMAGES, fused=True)
    script = """if True:
        import sys, numpy, sightword
        from sightword.runtime.extract import extract
        graph = sightword.compile_spec("darkline 30 scale 2 unless ink at 1,0.5")
        images = numpy.ones((100, 3, 30, 31), "f4")
        extract(graph, images)
        print("numba" in sys.modules)
        extract(graph, images, fused=True)
        from sightword.runtime.fused import layout, machine
        for kernel in machine.run, layout._trace_reach, layout._allocate:
            print(len(kernel.stats.cache_hits), len(kernel.stats.cache_misses))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["False", "1 0", "1 0", "1 0"], done.stderr


def test_one_compilation_serves_every_spec_and_kind_of_image():
    for text in "junction all", "layer a pool=max\nredder scale 3", "layer a cell=3\nband 50":
        for images in IMAGES[:2], np.ones((1, 3, 99, 70), "f4"):
            extract(sw.compile_spec(text), images, fused=True)
    assert len(machine.run.signatures) == 1


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def refuse(*args, **options):
        raise PermissionError("read-only file system")

    def double(number):
        return 2 * number

    monkeypatch.setattr(os, "makedirs", refuse)
    kernel = jit.entry(double)
    assert kernel(21) == 42 and kernel.stats.cache_path is None


def test_callers_on_several_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    graphs = [sw.read_spec(name) for name in ("full", "layer1", "geomean", "reach2")] * 2
    expected = [extract(graph, IMAGES, fused=True) for graph in graphs]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda graph: extract(graph, IMAGES, fused=True), graphs))
    assert all(map(np.array_equal, found, expected))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_child_can_use_threads_too(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    graph = sw.read_spec("full")
    expected = extract(graph, IMAGES, fused=True)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(extract, (graph, IMAGES), {"fused": True}).get(60)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize("fused", [None, True, False])
def test_no_images_and_wrong_images(fused):
    graph = sw.read_spec("layer1")
    assert extract(graph, IMAGES[:0], fused=fused).shape == (0, 343)
    with pytest.raises(DataError, match=r"1 or 3 channels, not \(2, 4, 28, 28\)"):
        extract(graph, np.zeros((2, 4, 28, 28), "u1"), fused=fused)
    with pytest.raises(DataError, match=r"uint8, or floats in 0\.\.1, not int64"):
        extract(graph, IMAGES.astype(np.int64), fused=fused)
    with pytest.raises(sw.SpecError, match="the images are 6×28"):
        extract(graph, IMAGES[:, :, :6], fused=fused)


def test_the_fused_path_cannot_be_forced_on_a_gpu():
    with pytest.raises(SightwordError, match="runs on the CPU, not on `cuda`"):
        extract(sw.read_spec("layer1"), IMAGES, "cuda", fused=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees():
    graph = sw.read_spec("full")
    expected = extract(graph, IMAGES, fused=True)
    np.testing.assert_allclose(extract(graph, IMAGES, "cuda"), expected, atol=1e-5)


def test_a_form_with_no_recipe_takes_the_plain_path():
    graph = sw.compile_spec("edge 0 of corner light=relative")
    images = np.random.default_rng(0).random((3, 1, 12, 12))
    assert np.array_equal(extract(graph, images, fused=True), extract(graph, images, fused=False))


def test_a_compilation_says_so_once(caplog, monkeypatch):
    monkeypatch.setattr(jit._Cache, "load_overload", lambda *_: None)
    monkeypatch.setattr(jit._Cache, "save_overload", lambda *_: None)
    one, other = (jit.entry(lambda number: number + 1) for _ in "ab")
    assert one(1) == other(1) == 2
    assert [record.message[:9] for record in caplog.records] == ["compiling"]


def test_a_model_that_is_called_often_or_with_a_large_image_takes_the_fused_path(fused_counts):
    model, image = sw.load_model("best/page-10"), IMAGES[0, 0]
    odds = [model.predict_proba(image) for _ in range(10)]
    assert fused_counts == [1, 1, 1]
    np.testing.assert_allclose(odds[0], odds[-1], atol=1e-3)
    assert pickle.loads(pickle.dumps(model)).predict(image) == model.predict(image[None, None])
    extract(sw.read_spec("layer1"), np.zeros((2, 1, 600, 600), np.uint8))
    assert fused_counts[-1] == 2
    with pytest.warns(UserWarning, match="blank"):
        model.predict(0 * image)
