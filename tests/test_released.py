"""What the first release stored opens whole, with the same names and numbers."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from bars import bars

import sightword as sw

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected-v1.json").read_text("utf-8"))
OPENERS = {
    "graph-v1.json": lambda path: sw.Graph.from_json(path.read_bytes()),
    "spec-v1.sight": sw.read_spec,
    "bars-v1.model": lambda path: sw.load_model(path).graph,
    "search-v1": lambda path: sw.open_run(path).graph,
}


def check_graph(graph, expected):
    assert [column.name for column in graph.columns] == expected["columns"]
    assert (graph.to_spec(), graph.content_hash) == (expected["spec"], expected["hash"])
    assert graph == sw.compile_spec(expected["spec"]) == sw.Graph.from_json(graph.to_json())


@pytest.fixture(scope="module")
def estimators():
    return pickle.loads((SAMPLES / "estimators-v1.pickle").read_bytes())


@pytest.mark.parametrize("name", OPENERS)
def test_files(name):
    check_graph(OPENERS[name](SAMPLES / name), EXPECTED[name])


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - OPENERS.keys()))
def test_pickled_estimators(estimators, name):
    images, _ = bars(12, seed=1, noise=120)
    for estimator in (estimators[name], pickle.loads(pickle.dumps(estimators[name]))):
        check_graph(estimator.graph_, EXPECTED[name])
        values = getattr(estimator, "predict_proba", None) or estimator.transform
        np.testing.assert_allclose(values(images), EXPECTED[name]["values"], atol=1e-4)


def test_a_pickled_estimator_can_be_fitted_again_and_knows_its_file(estimators):
    images, labels = bars(90, noise=120)
    estimator = pickle.loads(pickle.dumps(estimators["ridge"]))
    before = estimator.predict_proba(images)
    np.testing.assert_allclose(
        estimator.fit(images, labels).predict_proba(images), before, atol=1e-3
    )
    with pytest.raises(sw.SpecError, match=r"bars\.sight:\d+:3: error: the images are 2×2"):
        estimator.graph_.check_size(2, 2)
    assert [point.sentences for point in estimators["search"].result_.front] == [0, 1, 2]


def test_the_front_of_a_version_1_folder_carries_its_graphs():
    front = sw.open_run(SAMPLES / "search-v1").front
    assert [point.graph.dimensions for point in front] == [24, 40]


def test_a_search_that_was_stopped_half_way_goes_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "search-stopped-v1", tmp_path / "run")
    done = {path: path.read_bytes() for path in folder.glob("steps/*")}
    base = sw.Graph.from_json(json.dumps(json.loads((folder / "run.json").read_bytes())["base"]))
    options = {"budget": 4, "candidates": 24, "folds": 2, "sentences_only": True}
    result = sw.search_spec(base, "digits", out=folder, **options)
    assert result.complete and result.gained and len(result.sentences) == 4
    assert len(done) == 3 and done == {path: path.read_bytes() for path in done}
    assert [point.sentences for point in result.front][:3] == [0, 1, 2]


def test_version_2_samples():
    page = sw.read_spec(SAMPLES / "page.sight")
    assert sw.Graph.from_json((SAMPLES / "graph-v2.json").read_bytes()) == page
    result = sw.open_run(SAMPLES / "search-v2")
    assert result.graph == page
    assert [point.graph for point in result.front if point.picked] == [page]
    (score,) = sw.score_specs([page], "digits")
    assert score.value == pytest.approx(result.score, abs=0.005)


def test_a_graph_with_every_form():
    graph = sw.Graph.from_json((SAMPLES / "forms-v2.json").read_bytes())
    assert graph == sw.read_spec(SAMPLES / "forms.sight")
    expected = json.loads((SAMPLES / "forms-values.json").read_bytes())
    images = torch.from_numpy(bars(2, noise=120)[0][:, None] / 255).float()
    np.testing.assert_allclose(sw.Network(graph)(images), expected, atol=1e-4)


def test_a_version_2_model_keeps_its_recall_and_its_watch():
    model, (images, labels) = sw.load_model(SAMPLES / "bars-v2.model"), bars(30, seed=1)
    assert (model.recall.name, model.recall.wanted) == ("flat", 0.9)
    assert np.array_equal(model.predict(images), labels)
    assert not any(model.unfamiliar(images)) and all(model.unfamiliar(255 - images))
