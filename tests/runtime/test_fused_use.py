"""When the fused path is taken, and how it fares with caches, threads and forks."""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import sightword as sw
from sightword.errors import DataError
from sightword.runtime.extract import extract
from sightword.runtime.fused import jit, machine

IMAGES = np.random.default_rng(0).integers(0, 256, (70, 1, 28, 28), "u1")


def test_one_compilation_serves_every_spec_and_kind_of_image():
    for text in "junction all", "layer a pool=max\nredder scale 3", "layer a cell=3\nband 50":
        for images in IMAGES[:2], np.ones((1, 3, 99, 70), "f4"):
            extract(sw.compile_spec(text), images)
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
    expected = [extract(graph, IMAGES) for graph in graphs]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda graph: extract(graph, IMAGES), graphs))
    assert all(map(np.array_equal, found, expected))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_child_can_use_threads_too(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    graph = sw.read_spec("full")
    expected = extract(graph, IMAGES)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(extract, (graph, IMAGES)).get(60)
    assert np.array_equal(found, expected)


def test_no_images_and_wrong_images():
    graph = sw.read_spec("layer1")
    assert extract(graph, IMAGES[:0]).shape == (0, 343)
    with pytest.raises(DataError, match=r"1 or 3 channels, not \(2, 4, 28, 28\)"):
        extract(graph, np.zeros((2, 4, 28, 28), "u1"))
    with pytest.raises(DataError, match=r"uint8, or floats in 0\.\.1, not int64"):
        extract(graph, IMAGES.astype(np.int64))
    with pytest.raises(sw.SpecError, match="the images are 6×28"):
        extract(graph, IMAGES[:, :, :6])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees():
    graph = sw.read_spec("full")
    expected = extract(graph, IMAGES)
    np.testing.assert_allclose(extract(graph, IMAGES, "cuda"), expected, atol=1e-5)


def test_a_compilation_says_so_once(caplog, monkeypatch):
    monkeypatch.setattr(jit._Cache, "load_overload", lambda *_: None)
    monkeypatch.setattr(jit._Cache, "save_overload", lambda *_: None)
    one, other = (jit.entry(lambda number: number + 1) for _ in "ab")
    assert one(1) == other(1) == 2
    assert [record.message[:9] for record in caplog.records] == ["compiling"]
