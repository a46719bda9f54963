"""Pickles are versioned records that name no module that may move. Old ones find their classes."""

import copy
import io
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from bars import SPEC, bars
from sklearn.base import clone

import sightword as sw
from sightword import pickling
from sightword.compiler.libraries import built_in
from sightword.graph import rewrite
from sightword.graph.kinds.recognised import DEFINITIONS
from sightword.migrations import moved
from sightword.models import container, workers

SAMPLES = Path(__file__).parent / "samples"
IMAGES = bars(12, seed=1, noise=120)[0]
PAGE = "size=12\na: edge 0 over all\nb: edge 90 over all\nhead votes\n"
PAGE += "upright: +9 a\nflat: +9 b\nslanted: +1"
KINDS = "import shapes\ndefine ring s: inside s with mirror\nlayer l grid=1\nring pixel\nedge 0"

NAMED_BY_OLD_PICKLES = {
    "data.preprocessing": "Preprocessing",
    "graph.describe.names": "Column Sentence",
    "graph.diagnostics": "Span SpecText",
    "graph.graph": "Graph Origin",
    "graph.heads": "Centroid ClassVotes Discriminant Kernel Logistic Prototypes Ridge Votes",
    "graph.images": "ImageRules",
    "graph.kinds.expression": "All Arithmetic Chain Definition Move Name Number Operand Parameter"
    " Setting Size Some Template Term",
    "graph.layers": "Detector Layer",
    "graph.nodes": "And Call Exceeds Itself Not Of Or Rank Ref Shift Slack Somewhere Turned Unless"
    " Use Word",
    "graph.pooling": "Pooling",
    "graph.poses": "Pose",
    "models.estimators": "SpecClassifier SpecTransformer",
    "models.familiar": "Familiar",
    "models.model": "Model",
    "models.recall": "Recall",
    "runtime.heads.discriminant": "DiscriminantHead",
    "runtime.heads.kernel": "KernelHead",
    "runtime.heads.linear": "LinearHead",
    "runtime.heads.prototypes": "CentroidHead YatHead",
    "search.estimator": "SpecSearch",
    "search.propose.candidates": "Candidate Vocabulary",
    "search.result": "Control Point SearchResult",
    "compiler.diagnostics": "Source Span",
    "compiler.graph": "Graph Origin",
    "compiler.heads": "Centroid Discriminant Kernel Logistic Prototypes Ridge",
    "compiler.kinds": "Call",
    "compiler.layers": "Detector Layer",
    "compiler.nodes": "And Or Ref Shift Unless Word",
    "compiler.pooling": "Pooling",
    "compiler.sentences": "Column Sentence",
}


class Mine(sw.SpecClassifier):
    def fit(self, X, y):
        self.answer_ = self.predict  # It refers to the estimator itself.
        return super().fit(X, y)


@pytest.fixture(scope="module")
def fitted():
    made = {
        "transformer": sw.SpecTransformer(sw.compile_spec(KINDS)),
        "classifier": sw.SpecClassifier(SPEC),
        "page": sw.SpecClassifier(PAGE),
        "search": sw.SpecSearch("layer l grid=2\nedge 0", head="ridge", budget=1, candidates=12),
        "subclass": Mine(SPEC, head="kernel"),
    }
    return {name: each.fit(*bars(60, noise=120)) for name, each in made.items()}


def values(estimator):
    return (getattr(estimator, "predict_proba", None) or estimator.transform)(IMAGES)


def modules_named(value):
    found = set()

    class Listening(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(module)
            return super().find_class(module, name)

    Listening(io.BytesIO(pickle.dumps(value))).load()
    return {module for module in found if not module.startswith("numpy")}


@pytest.mark.parametrize("name", ["transformer", "classifier", "page", "search", "subclass"])
def test_an_estimator_comes_back_the_same_by_every_road(fitted, name, tmp_path):
    original = fitted[name]
    joblib.dump(original, tmp_path / "a.joblib")
    for again in (
        pickle.loads(pickle.dumps(original)),
        pickle.loads(pickle.dumps(original, protocol=2)),
        copy.deepcopy(original),
        copy.copy(original),
        joblib.load(tmp_path / "a.joblib", mmap_mode="r"),
    ):
        assert type(again) is type(original) and vars(again).keys() == vars(original).keys()
        assert again.get_params() == original.get_params() == clone(again).get_params()
        assert (again.graph_, again.preprocessing_) == (original.graph_, original.preprocessing_)
        assert getattr(again, "result_", None) == getattr(original, "result_", None)
        assert np.array_equal(values(again), values(original))


def test_a_subclass_keeps_its_own_attributes(fitted):
    again = pickle.loads(pickle.dumps(fitted["subclass"]))
    assert again.answer_.__self__ is again


def test_a_pickle_names_one_module_of_ours_and_none_of_torch(fitted):
    ours = [each for name, each in fitted.items() if name != "subclass"]
    old = pickle.loads((SAMPLES / "estimators-v1.pickle").read_bytes())
    for value in (*ours, *old.values(), ours[1].model_, ours[-1].result_, sw.SpecClassifier(SPEC)):
        assert modules_named(value) == {"sightword.pickling"}


def test_a_model_keeps_all_that_its_file_does(tmp_path):
    for model in (sw.load_model(SAMPLES / "bars-v2.model"), sw.load_model(SAMPLES / "page.sight")):
        again = pickle.loads(pickle.dumps(model))
        assert again.recall == model.recall and again.classes == model.classes
        model.save(tmp_path / "a"), again.save(tmp_path / "b")
        first, second = (container.read_container(tmp_path / n, "model") for n in "ab")
        assert first[0] == second[0] and first[1].keys() == second[1].keys()
        assert all(tensor.equal(second[1][name]) for name, tensor in first[1].items())


def test_workers_are_sent_graphs_that_are_not_verified():
    graph = sw.compile_spec(KINDS)
    candidates = rewrite.values_of(graph.layers, graph.head)
    again, same = pickle.loads(workers._dumps([candidates, graph]))
    assert (again, same, same.origin) == (candidates, graph, graph.origin) and not again.kinds


def test_a_newer_version_is_refused_by_name(fitted, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "VERSION", 4)
        stored = pickle.dumps(fitted["search"])
    with pytest.raises(sw.ModelError, match=r"SpecSearch is a version 4 pickle.*upgrade"):
        pickle.loads(stored)
    with monkeypatch.context() as patch:
        patch.setitem(container.VERSIONS, "model", ("9",))
        stored = pickle.dumps(fitted["classifier"])
    with pytest.raises(sw.ModelError, match=r"version 9 model.*upgrade"):
        pickle.loads(stored)


@pytest.mark.parametrize("module", NAMED_BY_OLD_PICKLES)
def test_every_class_that_an_old_pickle_may_name_is_found(module):
    for name in NAMED_BY_OLD_PICKLES[module].split():
        assert isinstance(pkgutil.resolve_name(f"sightword.{module}:{name}"), type)


def test_the_table_takes_a_class_from_a_package_that_is_gone(monkeypatch):
    monkeypatch.setitem(moved.MOVED, "gone.old:Fitted", "models.model:Model")
    assert pickle.loads(b"csightword.gone.old\nFitted\n.") is sw.Model
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(b"csightword.never\nFitted\n.")


def test_an_old_pickle_of_a_graph_that_had_printed_its_definitions():
    graph = sw.compile_spec(KINDS)
    assert graph.definitions
    old = sw.Graph.__new__(sw.Graph)
    old.__setstate__(graph.__getstate__())
    assert old == graph


def test_the_recognised_kinds_are_the_preludes():
    assert [built_in().own[kind.name.text].definition for kind in DEFINITIONS] == [*DEFINITIONS]


def test_present_files_need_no_migration():
    script = """
import pickle, sys, numpy, sightword as sw
images = numpy.eye(12, dtype="uint8")[None] * 200
sw.compile_spec("junction 0 90").columns, sw.open_run("search-v2")
pickle.loads(pickle.dumps(sw.load_model("bars-v2.model"))).predict(images)
pickle.loads(pickle.dumps(sw.SpecTransformer("corner").fit(images)))
print([name for name in sys.modules if name.startswith("sightword.migrations")])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=SAMPLES, capture_output=True, text=True
    )
    assert done.stdout == "[]\n", done.stderr
