"""The Python interface as a whole: its types, arrays in memory, and what may be named."""

import inspect
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import torch
from bars import CLASSES, SPEC, bars

import sightword as sw
from sightword.cli.search import search
from sightword.compiler.syntax import parse
from sightword.search.settings import Settings

PAIR = bars(90)
BASE = "layer edges grid=1\npixel\nhead ridge"
QUICK = {"budget": 2, "candidates": 16, "passes": 0, "folds": 2}


def test_the_version():
    assert sw.__version__ == version("sightword")


def test_everything_that_takes_data_takes_arrays(tmp_path):
    np.savez(tmp_path / "bars.npz", images=PAIR[0], labels=PAIR[1])
    stored, data = sw.load_data(tmp_path / "bars.npz"), sw.load_data(PAIR)
    assert isinstance(data, sw.Dataset) and data.classes == CLASSES
    assert data.train.fingerprint() == stored.train.fingerprint()
    (score,) = sw.score_specs(SPEC, PAIR)
    assert isinstance(score, sw.Score) and score.value == sw.score_specs(SPEC, stored)[0].value
    model = sw.fit_model(SPEC, PAIR)
    assert sw.score_specs(model, bars(30, seed=1))[0].images == 30
    why = sw.explain(model, PAIR[0][0], data=PAIR)
    assert isinstance(why, sw.Explanation)
    assert all(PAIR[1][each.index] == each.label for each in why.neighbours) and why.neighbours
    assert sw.starter_spec(PAIR) == sw.starter_spec(stored)
    assert sw.redundancy(SPEC, PAIR) == sw.redundancy(SPEC, stored)
    baseline = sw.train_baseline(PAIR, "small", epochs=1)
    assert isinstance(baseline, sw.Baseline) and baseline.classes == CLASSES
    assert len(sw.match_channels(baseline, SPEC, PAIR)) == 8
    assert len(sw.show_patches(SPEC, PAIR, count=2).axes) == 12
    sw.write_report(
        SPEC, tmp_path / "r.html", data=PAIR, compare={"my rival": BASE}, redundancy=False
    )
    assert "my rival" in (tmp_path / "r.html").read_text("utf-8")


def test_arrays_of_any_usual_form_with_a_test_part_and_groups():
    images, names = PAIR
    codes = np.unique(names, return_inverse=True)[1]
    forms = [
        (torch.from_numpy(images), torch.from_numpy(codes)),
        (pd.DataFrame(images.reshape(90, -1)), pd.Series(names, dtype="category")),
        (list(images / 255), np.eye(3)[codes]),
    ]
    for pair in forms:
        train = sw.load_data(pair).train
        assert train.fingerprint() == sw.load_data(PAIR).train.fingerprint()
    assert len(sw.load_data(PAIR, test=bars(9, seed=1)).train) == 90
    grouped = sw.load_data((*PAIR, np.arange(90) // 9))
    assert not set(grouped.train.groups) & set(grouped.test.groups)


def test_prepared_images_are_not_scaled_twice():
    digits = sw.load_data("digits")
    model = sw.fit_model(SPEC, digits)
    (score,) = sw.score_specs(model, (digits.test.images, digits.test.labels))
    assert score.value == sw.score_specs(model, digits)[0].value


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (PAIR[0], r"or a pair \(images, labels\); not this ndarray"),
        ((PAIR[0], PAIR[1][:5]), r"shape \(90, 12, 12\), but the labels \(5,\)"),
        ((PAIR[0], ["a", None] * 45), r"labels: entry 1 \(counting from 0\) is None"),
        ((PAIR[0][:0], []), "the arrays: there are no images"),
    ],
)
def test_bad_arrays(data, message):
    with pytest.raises(sw.DataError, match=message):
        sw.fit_model(SPEC, data)


def test_listed_graphs_take_names():
    graph = sw.compile_spec(SPEC)
    scores = sw.score_specs([("mine", graph), graph, "layer1"], PAIR, head="ridge")
    assert [score.spec for score in scores] == ["mine", "spec 2", "depth/layer1"]


def test_the_search_s_keywords_are_its_settings_and_its_command_s_options():
    keywords, options = (inspect.signature(f).parameters for f in (sw.search_spec, search))
    only_for_build = {"crop", "contrast", "scales", "variation", "false_alarms"}
    names = Settings.model_fields.keys() - only_for_build
    for source in (keywords, options):
        assert Settings(**{name: source[name].default for name in names}) == Settings()
    with pytest.raises(TypeError, match="budgit"):
        sw.search_spec(BASE, PAIR, budgit=1)


def test_a_search_edits_graphs_and_its_front_carries_them(monkeypatch):
    base = sw.compile_spec("layer edges grid=1\npixel\nedge 0\nhead ridge")
    monkeypatch.setattr(parse, "_parse", None)
    result = sw.search_spec(base, bars(300), **QUICK)
    assert isinstance(result, sw.SearchResult) and len(result.front) > 1
    assert [p.graph.dimensions for p in result.front] == [p.dimensions for p in result.front]
    table = pd.DataFrame(result.front)
    columns = ["sentences", "terms", "dimensions", "score", "picked", "file"]
    assert result.front[0].keys() == columns
    assert list(table) in (columns, sorted(columns))  # pandas 2.2 sorts them.
    assert table["score"].tolist() == [point.score for point in result.front]
    assert pd.DataFrame(result.controls)["name"][0] == "base"


def test_a_search_keeps_to_the_vocabulary_that_it_is_given():
    every = sw.vocabulary(BASE, words="Edge all, corner")
    assert list(every) == list(sw.vocabulary(BASE, words=["edge all", "corner"]))
    level = every.filter(lambda candidate: "pixel" not in candidate.terms)
    built = ["continuation all", *level[:3]]
    allowed = [*level[:3], *sw.vocabulary(order=0, kinds="continuation")]
    for given, candidates in ((level, level), (built, allowed)):
        top = sw.search_spec(BASE, bars(300), vocabulary=given, **QUICK).graph.layers[-1]
        assert top.name == "found"
        found = top.detectors
        assert {detector.node for detector in found} <= {each.node for each in candidates}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "the vocabulary is empty"),
        (["edgy 0"], "did you mean `edge`"),
        ([3], "holds candidates, or sentences"),
        (sw.vocabulary("layer a\nx: ink"), "uses `x`, which the base spec lacks"),
    ],
)
def test_bad_vocabularies(given, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.search_spec(BASE, PAIR, vocabulary=given)


def test_every_function_opens_a_name_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text(SPEC)
    (tmp_path / "corner").mkdir()  # A class folder does not hide the word.
    model = sw.fit_model("mine.txt", PAIR)
    model.save("m.bin")
    sw.search_spec(SPEC, PAIR, out="run", **QUICK | {"budget": 0})
    for name in ("mine.txt", "m.bin", "run"):
        assert len(sw.tuning_curves(name, step=45).names) == 6
        assert len(sw.show_maps(name, PAIR[0][0]).axes) == 7
    assert sw.score_specs("corner", PAIR, head="ridge", split="validation")[0].detectors == 8
    with pytest.raises(sw.SightwordError, match=r"m\.bin is a fitted model, not a spec"):
        sw.draw_graph("m.bin")
