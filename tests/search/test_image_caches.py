"""The threads of a worker share one Images, and get what one thread would."""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from bars import bars

import sightword as sw
from sightword.search.evaluate import images as module
from sightword.search.evaluate.images import Images

PIXELS = bars(96, noise=120)[0][:, None]
SHAPES = ("inside pixel", "inside (pixel > 0.4)", "inside (pixel > 0.6)")


def graph_of(sentences, grid):
    lines = ["import shapes", f"layer l grid={grid} normalise=none", *sentences]
    return sw.compile_spec("\n".join(lines))


@pytest.fixture
def hasty_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("room", [800_000_000, 4 * 96 * 4 * 6])
def test_four_threads_agree_with_one(monkeypatch, hasty_threads, room):
    monkeypatch.setattr(module, "_KEPT_BYTES", room)
    rng = np.random.default_rng(0)
    sentences = [*SHAPES, *(f"edge {angle}" for angle in range(0, 180, 30))]
    graphs = [graph_of(rng.choice(sentences, 4, replace=False), grid) for grid in (1, 2) * 5]
    tasks = [(graphs[n % 10], rng.choice(96, 20)) for n in range(200)]
    expected = {graph: Images(PIXELS, "cpu", True).features(graph) for graph in graphs}
    shared = pickle.loads(pickle.dumps(Images(PIXELS, "cpu", True)))
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(lambda task: shared.features(*task), tasks)]
    for (graph, rows), features in zip(tasks, found, strict=True):
        assert torch.equal(features, expected[graph][rows])


@pytest.mark.parametrize("grid", [1, 2])
def test_threads_that_work_at_once_keep_each_others_results(monkeypatch, grid):
    graph, parts = graph_of(SHAPES[:1], grid), [np.arange(40), np.arange(20, 60)]
    expected = Images(PIXELS, "cpu", True).features(graph)
    shared, meeting, made = Images(PIXELS, "cpu", True), threading.Barrier(2), []

    class Together(module.Extractor):
        def __call__(self, *arguments):
            meeting.wait(60)
            return super().__call__(*arguments)

    class Counted(module.Extractor):
        def __call__(self, *arguments):
            made.append(self.graph)
            return super().__call__(*arguments)

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(module, "Extractor", Together)
        found = [*pool.map(lambda rows: shared.features(graph, rows), parts)]
    monkeypatch.setattr(module, "Extractor", Counted)
    for rows, features in zip(parts, found, strict=True):
        assert torch.equal(features, expected[rows])
        assert torch.equal(shared.features(graph, rows), expected[rows])
    # Single numbers are kept whole. For a grid the shape's map is kept, and is pooled again.
    assert made == ([] if grid == 1 else [graph, graph])
