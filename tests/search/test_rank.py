"""Vocabularies and fronts as tables."""

import pickle

import pandas as pd
import pytest
from bars import bars, write_npz

import sightword as sw

BASE = "layer a grid=1 normalise=none\npixel\nhead ridge"


def test_a_vocabulary_is_a_table_with_plain_columns():
    pairs = sw.vocabulary()
    table = pairs.to_frame()
    assert table.equals(pd.DataFrame(pairs)) and list(table) == ["sentence", "english", "terms"]
    assert table.loc[30].tolist() == ["edge 0 and edge 60 at 1,0", pairs[30].english, 2]
    assert list(pairs[:0].to_frame()) == list(table)
    assert pickle.loads(pickle.dumps(pairs[30])) == pairs[30]


@pytest.mark.parametrize("head", ["ridge", "prototypes", "votes"])
def test_the_best_candidates_are_those_that_score_best(head):
    data, heard = bars(300, noise=150), []
    base = "layer a grid=3\npixel over all\nhead votes" if head == "votes" else BASE
    words = sw.vocabulary(base, order=1, words="edge all, border, redder")
    ranked = words.rank(data, head=head, progress=lambda *said: heard.append(said))
    assert ranked["gain"].is_monotonic_decreasing and sorted(ranked.index) == [*range(len(words))]
    assert ranked["gain"].iloc[0] > 0.1 and heard[-1][1] == heard[-1][2] > 0
    assert ranked.set_index("sentence").loc[["border", "redder"], "gain"].max() < 0.01
    if head == "ridge":
        ends = [words[n] for n in ranked.index[[0, -1]]]
        best, worst = sw.score_specs(ends, data, split="validation")
        assert best.spec == str(ends[0]) and best.value > worst.value + 0.1
        assert sw.score_specs(ends[0], data, split="validation")[0].value == best.value


def test_the_command_ranks(cli, tmp_path):
    data = write_npz(tmp_path / "a.npz", noise=150)
    given = "enumerate", "--order", 1, "--head", "ridge", "--data", data
    assert len(cli(*given, "--top", 3).out.splitlines()) == 4
    assert cli(*given, "--csv").out.startswith("sentence,gain,images,english,terms\n")
    assert "need --data" in cli("enumerate", "--top", 3).err


def test_a_front_shows_its_sentences_and_plots_itself(root):
    result = sw.open_run(root / "tests/samples/build-v1/searches/page")
    texts = [each.text for each in result.graph.sentences if each.columns]
    assert all(text.partition(": ")[2] in repr(result.front) for text in texts)
    table = result.front.to_frame()
    assert table.loc[table["picked"], "texts"].item() == texts
    (line, _), html = result.front.figure().axes[0].lines, result.front._repr_html_()
    assert line.get_ydata().tolist() == [100 * point.score for point in result.front]
    assert "data:image/png" in html and html in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)).front.to_frame().equals(table)
