"""How the machine fares with its cache, threads, forks and wrong input."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from llvmlite import binding

import sightword as sw
from sightword.errors import DataError, SightwordError
from sightword.runtime.extract import Extractor, extract, extract_maps
from sightword.runtime.machine import native
from sightword.runtime.machine.kernels.interpreter import compiled

IMAGES = np.random.default_rng(0).integers(0, 256, (70, 1, 28, 28), "u1")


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
    with pytest.raises(DataError, match="these would have 28 channels and 3 columns"):
        extract(graph, np.zeros((2, 28, 28, 3), "u1"))
    with pytest.raises(DataError, match=r"uint8, or floats in 0\.\.1, not int64"):
        extract(graph, IMAGES.astype(np.int64))
    with pytest.raises(sw.SpecError, match="the images are 6×28"):
        extract(graph, IMAGES[:, :, :6])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees():
    graph = sw.read_spec("full")
    expected = extract(graph, IMAGES)
    np.testing.assert_allclose(extract(graph, IMAGES, "cuda"), expected, atol=1e-5)


def test_maps_of_no_layer_no_image_and_no_pixel():
    graph = sw.read_spec("layer1")
    assert extract_maps(graph, IMAGES, []) == {}
    assert extract_maps(graph, IMAGES[:0])["edges"].shape == (0, 7, 28, 28)
    with pytest.raises(SightwordError, match="no layer `egdes`; use"):
        extract_maps(graph, IMAGES, ["egdes"])
    with pytest.raises(DataError, match="have no pixels"):
        extract_maps(graph, IMAGES[:, :, :0])


def test_an_extractor_that_has_run_can_be_pickled():
    extractor = Extractor(sw.read_spec("full"))
    expected, stored = extractor(IMAGES), pickle.dumps(extractor)
    del extractor
    assert np.array_equal(pickle.loads(stored)(IMAGES), expected)


def test_a_new_process_compiles_nothing_and_skips_numba():
    native.interpreter()
    script = """if True:
        import sys, numpy, sightword
        from sightword.runtime.extract import extract
        found = extract(sightword.read_spec("layer1"), numpy.full((1, 1, 28, 28), 7, "u1"))
        print("numba" in sys.modules, found.shape)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False (1, 343)\n", "")


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """An empty cache, and a count of compilations, which hand back the real code at once."""
    native.interpreter()
    names, stored = [], native._stored
    with monkeypatch.context() as patched:
        patched.setattr(native, "_stored", lambda name: names.append(name) or stored(name))
        native.Interpreter()
    code, counted = stored(names[0]), []
    monkeypatch.setattr(native, "_compile", lambda *_: counted.append(1) or code)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return counted


def test_a_damaged_cache_is_made_again(compilations, tmp_path):
    native.Interpreter(), native.Interpreter()
    assert len(compilations) == 1
    (file,) = tmp_path.rglob("*.o")
    whole = file.read_bytes()
    for damaged in b"", whole[:-1], whole[:999] + b"damage" + whole[1005:]:
        file.write_bytes(damaged)
        native.Interpreter()
        assert file.read_bytes() == whole
    assert len(compilations) == 4


def test_a_cache_that_cannot_be_written_only_costs_time(compilations, monkeypatch, tmp_path):
    graph = sw.read_spec("layer1")
    expected = extract(graph, IMAGES)
    (tmp_path / "cache").write_text("a file where the folder should be")
    monkeypatch.setattr(native, "_loaded", native.Interpreter)
    assert np.array_equal(extract(graph, IMAGES), expected) and compilations


def test_code_for_the_plainest_cpu_stands_alone_and_gives_the_same_bits(
    monkeypatch, caplog, tmp_path
):
    graph = sw.compile_spec("edge 30 gamma 0.7 light relative\ndarkline 60 pool=count")
    expected = extract(graph, IMAGES)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    caplog.clear()
    generic = native.Interpreter()
    assert [record.message[:9] for record in caplog.records] == ["compiling"]
    monkeypatch.setattr(native, "_loaded", lambda: generic)
    assert np.array_equal(extract(graph, IMAGES), expected)
    functions = [f for text in compiled()[0] for f in binding.parse_assembly(text).functions]
    called, own = ({f.name for f in functions if f.is_declaration == b} for b in (True, False))
    assert all(name.startswith("llvm.") for name in called - own)
