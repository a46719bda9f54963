import json

import pytest

import sightword as sw


def test_a_synonym_is_predicted_and_adds_nothing_while_news_does():
    spec = "normalise=none grid=2\nlayer a\nedge 0\nlayer b\nedge 0\npixel grid=4\nhead ridge"
    first, synonym, news = sw.redundancy(spec, "digits")
    assert (first.sentence, first.predicted) == ("a/edge 0", 0)
    assert synonym.predicted > 0.99
    assert synonym.low < 0 < synonym.high
    assert news.predicted < 0.5
    assert news.low > 0.2


def test_a_hidden_layer_predicts_too():
    spec = "normalise=none grid=2\nlayer a hidden\nedge 0\nlayer b\nedge 0\nhead centroid"
    (row,) = sw.redundancy(spec, "digits")
    assert row.predicted > 0.99


def test_the_gain_is_that_of_the_spec_without_the_sentence(cli, tmp_path):
    rest = "layer a grid=2\nedge 0\nedge 90\nhead centroid\n"
    (tmp_path / "a.sight").write_text(rest + "pixel")
    rows = json.loads(cli("redundancy", tmp_path / "a.sight", "--data", "digits", "--json").out)
    _, whole = sw.score_specs([rest, rest + "pixel"], "digits", folds=5)
    assert rows[-1]["gain"] == pytest.approx(whole.difference)
