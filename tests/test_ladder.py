import json

import pytest

import sightword as sw


def test_layer_1_and_the_full_design_give_the_article_s_figures(cli, root, fashion_folder):
    specs = [root / f"specs/depth/{name}.sight" for name in ("layer1", "full")]
    done = cli("score", *specs, "--data", "fashion-mnist", "--train", 20000, "--json")
    layer1, full = json.loads(done.out)
    assert (layer1["dimensions"], full["dimensions"], full["detectors"]) == (343, 871, 40)
    # k-means turns rounding into a few tenths of a point.
    assert layer1["accuracy"] == pytest.approx(0.833, abs=0.005)
    assert full["accuracy"] == pytest.approx(0.829, abs=0.005)


def test_the_wall_keeps_the_article_s_layer_and_head_and_passes_87(fashion_folder):
    wall, layer1 = sw.read_spec("best/wall"), sw.read_spec("layer1")
    assert (wall.layers[0], wall.head) == (layer1.layers[0], layer1.head)
    assert len(wall.sentences) <= 7 + 33
    assert wall.dimensions <= 343 + 528
    assert {node for node in wall.nodes if node.op == "word"} == set(layer1.nodes)
    (score,) = sw.score_specs(wall, sw.load_data("fashion-mnist", train=20000))
    assert score.accuracy > 0.87


def test_the_best_specs_keep_their_limits():
    linear, small = sw.read_spec("best/linear"), sw.read_spec("best/small")
    assert {linear.head.kind, small.head.kind} <= {"ridge", "logistic"}
    assert linear.dimensions <= 4000
    assert small.dimensions <= 400
    assert len(small.sentences) <= 24


@pytest.mark.parametrize(
    ("name", "sentences", "terms", "votes"),
    [("10", 10, 20, 10), ("20", 20, 40, 20), ("30", 30, 60, 8), ("50", 50, 120, 50)],
)
def test_the_shipped_pages_keep_their_limits(root, name, sentences, terms, votes):
    text = (root / f"specs/best/page-{name}.sight").read_text("utf-8")
    page = sw.compile_spec(text)
    assert page.dimensions <= sentences and page.terms <= terms
    assert max(len(each.votes) for each in page.head.classes) <= votes
    assert max(map(len, text.splitlines())) <= 80
    assert text.startswith("# sightword build") and sw.format_spec(text) == text


def test_the_readme_opens_with_a_shipped_page_whole(root):
    lines = (root / "specs/examples/clothes.sight").read_text("utf-8").splitlines(keepends=True)
    page = "".join(line for line in lines if not line.startswith("#"))
    assert f"```sight\n{page}```" in (root / "README.md").read_text("utf-8")


def test_the_page_for_digits_reads_digits():
    (score,) = sw.score_specs(["best/page-digits"], "digits")
    assert score.value > 0.9
