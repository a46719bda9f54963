"""The search pays for every word, and writes pages."""

import numpy as np
import pytest
import torch
from bars import bars

import sightword as sw
from sightword.data.changes import Varied
from sightword.graph.describe.line import rectangles
from sightword.runtime.heads.softmax import Softmax
from sightword.search.cost import cost_beside
from sightword.search.evaluate.page_held_out import PageHeldOut
from sightword.search.frame import Frame
from sightword.search.propose.page_moves import PageProposer
from sightword.search.settings import Settings

QUICK = {"candidates": 30, "folds": 2}


def detector(text):
    return sw.compile_spec(f"layer a grid=4\n{text}").layers[0].detectors[0]


@pytest.fixture(scope="module")
def digits():
    return sw.load_data("digits", classes="0,1,4,7")


@pytest.fixture(scope="module")
def page(digits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    return sw.search_spec(None, digits, out=folder, budget=4, votes=3, **QUICK), folder


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ink", 1),
        ("ink in r0-1c0-2", 1),
        ("ink in r0c0 r2c2 r3c0", 2),
        ("ink grid=3 overlap=1", 1.5),
        ("ink scale 2 unless corner k=2", 2.5),
    ],
)
def test_terms_odd_settings_and_ragged_regions_all_cost(text, expected):
    assert cost_beside([detector("corner")], True)(detector(text)) == expected


def test_simplifying_ends_even_if_it_gives_the_same_sentence_back(monkeypatch):
    asked = []

    def same(proposer, detector):
        asked.append(detector)
        assert len(asked) < 20
        return [proposer.unplaced(detector)]

    monkeypatch.setattr(PageProposer, "plainer", same)
    found = sw.search_spec(None, bars(60), budget=1, grid=1, passes=0, **QUICK)
    assert asked and found.graph.dimensions == 1


def test_a_price_buys_tidier_sentences(digits):
    def size(price):
        found = sw.search_spec(
            "layer a grid=1\npixel\nhead ridge",
            digits,
            words="edge all",
            budget=3,
            price=price,
            sentences_only=True,
            passes=0,
            **QUICK,
        )
        own = found.graph.layers[-1].detectors
        return sum(d.terms + len(rectangles(d.pooling.regions or ())) for d in own) / len(own)

    assert size(3) < 0.6 * size(0)


def test_the_base_s_idle_sentences_are_dropped_unless_that_is_forbidden():
    base, data = (
        "layer a grid=1 normalise=none\nedge 0\nedge 90\nredder\nbluer\nhead ridge",
        bars(300),
    )
    found = sw.search_spec(base, data, budget=0, **QUICK)
    assert (
        set(found.dropped) == {"a/redder", "a/bluer"}
        and found.graph.terms == 2
        and found.score > 0.95
    )
    assert sw.search_spec(base, data, budget=0, sentences_only=True, **QUICK).graph.terms == 4


def test_it_starts_from_nothing_under_any_head(digits):
    found = sw.search_spec(None, digits, head="ridge", budget=2, passes=0, **QUICK)
    assert found.graph.head.kind == "ridge" and found.gained and found.front[0].terms == 0


def test_a_page_is_whole_short_and_picked_from_its_front(page, digits):
    found, folder = page
    text = (folder / "best.sight").read_text()
    assert sw.compile_spec(text) == found.graph and sw.format_spec(text) == text
    assert max(map(len, text.splitlines())) <= 80
    assert 2 <= found.graph.dimensions <= 4 and all(
        len(c.votes) <= 3 for c in found.graph.head.classes
    )
    model = sw.load_model(folder / "best.sight")
    assert (
        np.mean(model.predict(digits.test) == np.array(digits.classes)[digits.test.labels])
        == found.score
        > 0.93
    )
    terms, scores = zip(*((point.terms, point.score) for point in found.front), strict=True)
    assert list(terms) == sorted(set(terms)) and list(scores) == sorted(set(scores))
    assert [point.graph for point in found.front if point.picked] == [found.graph]
    assert all(sw.read_spec(folder / point.file) == point.graph for point in found.front)
    assert [control.name for control in found.controls] == ["base", "random sentences"]


def test_a_page_s_search_resumes_and_never_sees_the_test_images(page, digits, tmp_path):
    def stop(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    images, labels = digits.test.images, digits.test.labels
    other = sw.Dataset(
        "other", digits.train, sw.Split(images, labels[::-1]), digits.classes, digits.preprocessing
    )
    with pytest.raises(KeyboardInterrupt):
        sw.search_spec(None, other, out=tmp_path, budget=4, votes=3, progress=stop, **QUICK)
    assert (
        sw.search_spec(None, other, out=tmp_path, budget=4, votes=3, **QUICK).graph == page[0].graph
    )


def test_the_user_s_sentences_keep_their_names_while_they_earn_their_places():
    mine = "layer parts hidden\nlevel: edge 90\nidle: corner\n"
    mine += "layer clues\nlying: level over all\nnone: redder over top\nhead votes"
    found = sw.search_spec(mine, bars(300), budget=3, moves="add,drop,regions", **QUICK)
    names = [sentence.label for sentence in found.graph.sentences]
    assert names[:2] == ["level", "lying"] and "none" not in names and found.score > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_an_empty_page_that_says_so(seed, tmp_path):
    images, labels = bars(240)
    shuffled = np.random.default_rng(seed).permutation(labels)
    found = sw.search_spec(None, (images, shuffled), out=tmp_path, budget=5, **QUICK)
    assert found.sentences == () and not found.gained
    assert "This page is empty" in (tmp_path / "best.sight").read_text()
    assert len(set(sw.load_model(tmp_path / "best.sight").predict(images))) == 1


def test_the_judge_finds_a_planted_rectangle_and_foretells_a_refit(monkeypatch):
    # Reweighted, the losses of two judges could not be compared.
    monkeypatch.setattr("sightword.runtime.heads.softmax._ROBUSTNESS", 0.0)
    random = np.random.default_rng(0)
    labels = np.arange(1500) % 2
    images = random.integers(0, 200, (1500, 14, 14))
    images[:, 4:8, 6:12] += 25 * labels[:, None, None]
    data = sw.load_data((images, labels))
    held_out, graph = (
        PageHeldOut(data, Varied.unchanged(data.train), Settings(folds=5), "cpu"),
        sw.compile_spec("ink over r0\nhead votes"),
    )
    frame, present = Frame.revising(graph)
    judge, whole = held_out.judge(frame, list(present), 0), detector("pixel grid=7")
    block = held_out.images.features(frame.alone([whole]), judge.sample.rows)
    (placed, gain, held), _ = judge.placings(whole, block, 1, tidy=True)
    assert placed.pooling.over == ((2, 3), (3, 5)) and held.mean() > 0
    refitted = held_out.judge(frame, [*present, placed], 0)
    fall = (
        judge.losses[: judge.sample.fitted].mean() - refitted.losses[: judge.sample.fitted].mean()
    )
    assert 0.8 * fall < gain < 1.02 * fall


def test_newton_s_method_agrees_with_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    values = random.random((9000, 4))
    labels = (6 * values @ random.normal(size=(4, 3)) + random.gumbel(size=(9000, 3))).argmax(
        axis=1
    )
    problem = Softmax.of(
        torch.from_numpy(values).float(), torch.from_numpy(labels), torch.ones(9000), 3
    )
    expected = LogisticRegression(C=1 / 0.3, max_iter=500).fit(values, labels).predict_proba(values)
    np.testing.assert_allclose(problem.chances(problem.solve()), expected, atol=0.02)
