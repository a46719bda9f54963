"""What earlier releases stored opens whole, with the same names and numbers."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from bars import bars, write_npz
from field_sets import stains, write_read_otherwise
from scratches import plate

import sightword as sw

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected-v1.json").read_text("utf-8"))
EXPECTED_2 = json.loads((SAMPLES / "expected-v2.json").read_text("utf-8"))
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
        estimator.fit(images, labels).predict_proba(images), before, atol=0.01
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


@pytest.fixture(scope="module")
def estimators_2():
    return pickle.loads((SAMPLES / "estimators-v2.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED_2["estimators"])
def test_pickles_of_the_second_release(estimators_2, name):
    expected, images = EXPECTED_2["estimators"][name], bars(12, seed=1, noise=120)[0]
    images = images.reshape(12, -1) if name == "numbers" else images
    for stored in (estimators_2[name], pickle.loads(pickle.dumps(estimators_2[name]))):
        own = stored[0] if name == "pipeline" else stored
        check_graph(own.graph if name == "model" else own.graph_, expected)
        if name == "transformer":
            np.testing.assert_allclose(stored.transform(images), expected["values"], atol=1e-4)
            continue
        classes = list(stored.classes if name == "model" else stored.classes_)
        assert sorted(classes) == sorted(expected["classes"])
        odds = stored.predict_proba(images)[:, [*map(classes.index, expected["classes"])]]
        np.testing.assert_allclose(odds, expected["values"], atol=1e-4)
        assert stored.predict(images).tolist() == expected["answers"]


def test_pickles_of_the_second_release_keep_their_parameters_and_results(estimators_2):
    assert estimators_2["unfitted"].get_params()["spec"] == Path("mine.sight")
    assert not hasattr(estimators_2["unfitted"], "classes_")
    given = estimators_2["graph"].get_params()
    assert given["spec"].with_head("ridge") == estimators_2["graph"].graph_
    assert given["class_weight"] == {"flat": 2.0}
    assert isinstance(given["random_state"], np.random.RandomState)
    assert estimators_2["search"].result_.graph == estimators_2["search"].graph_
    assert estimators_2["search"].result_.front[0].graph.dimensions == 12
    model, images = estimators_2["model"], bars(30, seed=1, noise=120)[0]
    assert (model.recall.name, model.recall.wanted) == ("flat", 0.9)
    assert sum(map(bool, model.unfamiliar(images))) < 5 and all(model.unfamiliar(images // 9))


def test_a_page_search_that_was_stopped_half_way_goes_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "search-stopped-v2", tmp_path / "run")
    done = {path: path.read_bytes() for path in folder.glob("steps/*")}
    result = sw.search_spec(None, "digits", budget=4, candidates=24, folds=2, out=folder)
    assert result.complete and len(result.sentences) == 4 and result.score > 0.65
    assert len(done) == 3 and done == {path: path.read_bytes() for path in done}
    assert sw.read_spec(folder / "best.sight") == result.graph == sw.open_run(folder).graph


@pytest.mark.parametrize("name", EXPECTED_2["build"])
def test_the_models_of_a_build_folder(name):
    model, expected = sw.load_model(SAMPLES / "build-v1" / name), EXPECTED_2["build"][name]
    assert model.graph.content_hash == expected["hash"]
    odds = model.predict_proba(bars(12, seed=1, noise=120)[0])
    np.testing.assert_allclose(odds, expected["values"], atol=1e-4)


def test_the_specs_and_the_search_of_a_build_folder():
    folder = SAMPLES / "build-v1"
    result = sw.open_run(folder / "searches/page")
    assert result.graph == sw.read_spec(folder / "page.sight")
    assert len(result.front) == 3
    assert all(point.graph == sw.read_spec(folder / point.file) for point in result.front)
    assert sw.read_spec(folder / "best.sight") == sw.load_model(folder / "best.model").graph


def test_the_same_build_runs_again_in_a_stored_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(SAMPLES / "build-v1", tmp_path / "built")
    write_npz("bars.npz", 60, 30, noise=120)
    done = cli("build", "--data", "bars.npz", "--sentences", 3, "--out", "built")
    assert done.code == 0, done.err
    images, labels = bars(30, seed=1, noise=120)
    for name in EXPECTED_2["build"]:
        assert np.mean(sw.load_model(folder / name).predict(images) == labels) > 0.9
    assert sw.load_model(folder / "page.model").graph == sw.read_spec(folder / "page.sight")


def test_a_version_3_pickle():
    search = pickle.loads((SAMPLES / "estimators-v3.pickle").read_bytes())["search"]
    assert search.result_.graph == search.graph_ == search.model_.graph
    assert search.graph_.content_hash.startswith("0a927ce86dc0") and search.budget == 1
    odds = search.predict_proba(bars(12, seed=1, noise=120)[0])[0]
    np.testing.assert_allclose(odds, [0.34752, 0.33278, 0.3197], atol=1e-4)


@pytest.mark.parametrize("name", ["colour-v2.model", "colour-page.sight"])
def test_a_stored_model_decodes_pictures_as_when_it_was_fitted(name, tmp_path):
    expected = json.loads((SAMPLES / "expected-decode-v1.json").read_bytes())[name]
    files, first = write_read_otherwise(tmp_path), sw.load_model(SAMPLES / name)
    first.save(tmp_path / "again.model")
    for model in first, sw.load_model(tmp_path / "again.model"), pickle.loads(pickle.dumps(first)):
        with pytest.warns() as caught:
            np.testing.assert_allclose(model.transform(files), expected["files"], atol=1e-4)
        said = " ".join(str(warning.message) for warning in caught)
        assert "profile is ignored, as when" in said and "only 1 of its 3 channels" in said
        np.testing.assert_allclose(model.transform(stains(2, 4, 1)[0]), expected["four"], atol=1e-4)


def test_fitting_a_stored_page_again_moves_it_to_the_present_rules(tmp_path):
    text = sw.fit_votes(SAMPLES / "colour-page.sight", stains(30, 3, 1))
    assert "size=12 decode=2" in text
    (page := tmp_path / "page.sight").write_text(text, "utf-8")
    model, (_, bands, thumbnail) = sw.load_model(page), write_read_otherwise(tmp_path)
    expected = model.transform(stains(1, 3, 1)[0])
    assert np.array_equal(model.transform([bands, thumbnail]), expected.repeat(2, axis=0))


@pytest.mark.parametrize("name", ["finds.sight", "finds-v2.model"])
def test_a_stored_page_that_finds(name):
    model = sw.load_model(SAMPLES / name)
    assert model.graph == sw.read_spec(SAMPLES / "finds.sight")
    assert model.find(plate(2)[0]).counts == {"scratch": 1, "speck": 1}


def test_a_stored_network_that_finds_and_a_page_that_counts():
    picture = plate(2)[0]
    assert sw.load_model(SAMPLES / "finds-network-v2.model").find(picture).counts == {
        "1": 1,
        "2": 1,
    }
    counted = sw.load_model(SAMPLES / "counts.sight").find(np.tile(picture, (2, 2)))
    assert (
        counted.counts == {"speck": 4} and counted.to_frame()["count"].round().tolist() == [1] * 4
    )
