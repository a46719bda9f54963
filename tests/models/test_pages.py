"""A page is a whole model: everything takes its text, and uses its votes as written."""

import json
import pickle

import numpy as np
import onnxruntime
import pytest
from bars import bars, write_npz, write_pictures
from PIL import Image

import sightword as sw
from sightword.graph.describe.short_names import with_names

PAGE = """# Mine.
size=12

lying:    edge 90 over all  from=0.1 to=0.3  # the first
standing: edge 0 over all   from=0.1 to=0.3
leaning:  edge 30 or edge 60 over all  from=0.1 to=0.3

head votes temperature=2
  upright: +5 standing  -1 lying
  flat:    +5 lying  -1 standing
  slanted: +4 leaning  +1
"""
MINE = """# Three directions.
layer clues grid=3  # coarse
  lying: edge 90 over all  # the first
  edge 0 over all
    says "upright"
  edge 30 or edge 60 over all from=0.05 to=0.3
"""
IMAGES, LABELS = bars(30, seed=1)
VOTES = np.array([[-1, 5, 0], [5, -1, 0], [0, 0, 4]])


def points(images):
    return sw.SpecTransformer(PAGE).fit_transform(images) @ VOTES.T + [0, 0, 1]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.sight").write_text(PAGE)
    write_npz(tmp_path / "bars.npz")
    Image.fromarray(IMAGES[0]).resize((36, 36)).save("bar.png")


def test_every_way_in_gives_the_votes_as_written(cli):
    odds = np.exp(points(IMAGES) / 2)
    expected = odds / odds.sum(axis=1, keepdims=True)
    shuffled = (IMAGES, np.roll(LABELS, 1))
    sw.fit_model(PAGE, shuffled).save("page.model")
    classifier = pickle.loads(pickle.dumps(sw.SpecClassifier("page.sight").fit(*shuffled)))
    for model in (sw.load_model("page.sight"), sw.load_model("page.model"), classifier.model_):
        np.testing.assert_allclose(model.predict_proba(IMAGES), expected, atol=1e-5)
        assert model.predict(IMAGES).tolist() == LABELS.tolist()
    assert classifier.classes_.tolist() == ["flat", "slanted", "upright"]
    assert classifier.predict(IMAGES).tolist() == LABELS.tolist()
    np.testing.assert_allclose(classifier.predict_proba(IMAGES), expected[:, [1, 2, 0]], atol=1e-5)
    assert cli("export", "page.sight", "-o", "page.onnx").code == 0
    found, *_ = onnxruntime.InferenceSession("page.onnx").run(
        None, {"images": np.float32(IMAGES[:, None] / 255)}
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)
    (score,) = json.loads(cli("score", "page.sight", "--data", "bars.npz", "--json").out)
    assert (score["accuracy"], score["terms"], score["head"]) == (1, 4, "votes")
    assert cli("predict", "page.sight", "bar.png").out.split()[5] == "flat"


def test_an_edit_changes_the_answers():
    swapped = PAGE.replace("upright:", "x:").replace("flat:", "upright:").replace("x:", "flat:")
    assert sw.score_specs(swapped, "bars.npz")[0].accuracy == pytest.approx(1 / 3)


def test_a_page_s_size_is_how_data_is_read_and_without_one_the_images_say(cli, tmp_path):
    write_pictures(tmp_path / "pictures")
    assert sw.fit_model(PAGE.replace("size=12", "size=14x16"), "pictures").preprocessing.shape == (
        1,
        14,
        16,
    )
    with pytest.raises(sw.SightwordError, match="read them with --size 12x12"):
        sw.score_specs(PAGE, sw.load_data("pictures", size=20))
    (tmp_path / "free.sight").write_text(PAGE.replace("size=12", ""))
    assert cli("predict", "free.sight", "pictures/flat").out.count(" flat ") == 10
    assert "add a line such as `size=28`" in cli("export", "free.sight", "-o", "a.onnx").err


def test_classes_that_only_the_page_or_only_the_data_has():
    with pytest.warns(match="no votes for 'flat', and so misses them; did you mean `flat`"):
        (score,) = sw.score_specs(PAGE.replace("flat:", "flatt:"), "bars.npz")
    assert score.recall == {"flat": 0, "slanted": 1, "upright": 1}
    (score,) = sw.score_specs(PAGE, sw.load_data("bars.npz", classes="flat,Upright"))
    assert (score.images, score.accuracy) == (20, 1)
    with pytest.raises(sw.DataError, match="the page knows none of the classes of digits"):
        sw.score_specs(PAGE, "digits")


def test_fit_fills_in_votes_and_keeps_what_was_typed(cli, tmp_path):
    (tmp_path / "mine.sight").write_text(MINE)
    options = "--votes", 2, "--keep-ramps"
    done = cli("fit", "mine.sight", "--data", "bars.npz", "-o", "mine.sight", *options)
    text = (tmp_path / "mine.sight").read_text()
    assert "accuracy 100.00%" in done.out and sw.format_spec(text) == text
    for kept in (
        "# Three directions.",
        "# coarse",
        "# the first",
        'says "upright"',
        "from=0.05 to=0.3",
    ):
        assert kept in text
    graph = sw.compile_spec(text)
    assert [s.label for s in graph.sentences] == ["lying", "upright_overall", "uphill_overall"]
    assert graph.images.size == (12, 12) and all(s.detector.pooling.ramp for s in graph.sentences)
    assert all(
        len(c.votes) <= 2 and all(0 < abs(n) <= 9 for _, n in c.votes) for c in graph.head.classes
    )
    assert sw.load_model("mine.sight").predict(IMAGES).tolist() == LABELS.tolist()


def test_refitting_mends_votes_that_are_wrong_or_name_a_sentence_that_is_gone():
    broken = PAGE.replace("+5 standing", "-9 standing  +1 gone")
    text = sw.fit_votes(broken, "bars.npz", votes="all", keep_ramps=True)
    assert "gone" not in text and text.count("temperature") == 1 and "# the first" in text
    assert sw.compile_spec(text).layers == sw.compile_spec(PAGE).layers
    assert sw.score_specs(text, "bars.npz")[0].accuracy == 1


def test_whole_votes_lose_little_to_real_weights_and_few_votes_little_more():
    places = ("r0-2c2-5", "r3-4c0-3", "r3-4c4-7", "r5-7c2-5")
    spec = "layer a grid=8 power=0.5\n" + "\n".join(
        f"{word} over {place}"
        for word in ("pixel", "rise 0", "rise 90", "rise 180", "rise 270")
        for place in places
    )
    data = sw.load_data("digits")
    pages = [sw.fit_votes(spec, data, votes=most) for most in ("all", 6)]
    every, few, real = sw.score_specs([*pages, f"normalise=none\n{spec}\nhead logistic"], data)
    assert every.value > real.value - 0.02 and few.value > real.value - 0.07 and real.value > 0.8


def test_class_weights_reach_the_votes():
    data = sw.load_data(bars(300, noise=200))
    plain, weighted = (
        sw.fit_votes("edge 90 over all", data, class_weight=w) for w in (None, {"slanted": 9})
    )
    before, after = (score.recall["slanted"] for score in sw.score_specs([plain, weighted], data))
    assert after > before + 0.2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict mine.sight bar.png", "mine.sight has no votes yet"),
        ("fit all.sight --data bars.npz -o all.sight", "each needs a name to be voted on"),
        ("fit layer1 --data bars.npz --head votes -o a.model", "each sentence is one number"),
        ("fit layer1 --data bars.npz --votes 3 -o a.model", "--votes goes with `head votes`"),
        ("fit mine.sight --data bars.npz --votes 0 -o a.sight", "a whole number from 1, or all"),
        ("score page.sight --data bars.npz --classes flat,rund", "there is no class 'rund'"),
        ("explain page.sight --class round", "there is no class 'round'"),
        ("explain page.sight --class flat --against upright", "need an IMAGE"),
        ("explain layer1 --data bars.npz --class flat", "a prototypes head has no weight"),
        ("forget page.sight flat -o a.model", "a votes head cannot forget"),
        ("baseline --data bars.npz --head votes", "votes are fitted to the named sentences"),
    ],
)
def test_mistakes(cli, tmp_path, command, message):
    (tmp_path / "mine.sight").write_text(MINE + "head votes")
    (tmp_path / "all.sight").write_text("edge all over top")
    done = cli(*command.split())
    assert done.code == 2 and message in done.err
    assert (tmp_path / "all.sight").read_text() == "edge all over top"


def test_the_receipt_adds_up_to_each_class_s_points(cli):
    why = sw.explain("page.sight", IMAGES[0])
    columns = [
        sw.load_model("page.sight").classes.index(name) for name in (why.predicted, why.rival)
    ]
    totals = [sum(line.value * line.votes[side] for line in why.receipt) for side in (0, 1)]
    np.testing.assert_allclose(totals, points(IMAGES)[0, columns], atol=1e-5)
    assert f"{totals[0]:+.2f}" in next(line for line in why.lines() if line.startswith("points"))
    assert why.figure().to_bytes() and why.to_dict()["receipt"][0]["name"] == "lying"
    assert "flat edges overall" in cli("explain", "page.sight", "bar.png").out


def test_a_class_is_explained_by_its_votes_with_examples(cli, tmp_path):
    flat = sw.explain_class("page.sight", "flat", data="bars.npz")
    assert [(clue.name, clue.weight) for clue in flat.clues] == [("lying", 5), ("standing", -1)]
    assert {example.label for example in flat.clues[0].high} == {"flat"}
    assert "flat" not in {example.label for example in flat.clues[0].low}
    assert flat.clues[0].box == (0, 0, 12, 12) and len(flat.typical) == 3
    done = cli("explain", "page.sight", "--class", "flat", "--data", "bars.npz", "-o", "flat.png")
    assert done.out == f"{flat}\n" and Image.open("flat.png").width > 500
    bare = cli("explain", "page.sight", "--class", "flat", "-o", "bare.png")
    assert bare.out.partition("look-alike")[0] == done.out.partition("look-alike")[0]


def test_a_class_of_a_linear_model_is_explained_too():
    model = sw.fit_model("layer a grid=1\nedge all\nhead ridge", "bars.npz")
    clues = sw.explain_class(model, "upright", data="bars.npz", top=2).clues
    assert clues[0].name == "a/edge 0/r0c0" and [clue.weight > 0 for clue in clues][:1] == [True]
    assert clues[-1].weight < 0


def test_a_report_describes_the_classes_with_or_without_data(tmp_path):
    page = PAGE.replace("flat:", '"<b>flat":')
    images, labels = bars(60)
    sw.write_report(page, "a.html", data=(images, np.where(labels == "flat", "<b>flat", labels)))
    sw.write_report(page, "b.html")
    for name in ("a.html", "b.html"):
        html = (tmp_path / name).read_text("utf-8")
        assert html.index('id="classes"') < html.index('id="graph"') and "<b>flat" not in html
        assert "upright edges overall" in html and "an upright edge: its mean in the whole" in html
    assert '<b id="score">100.0%' in (tmp_path / "a.html").read_text("utf-8")


def test_picking_classes_keeps_each_image_on_its_side_of_the_split(cli):
    whole, some = (
        sw.load_data(bars(90)),
        sw.load_data(bars(90), classes=["upright", "flat"], train=10),
    )
    assert some.classes == ("flat", "upright") and len(some.train) == 10
    assert np.array_equal(some.test.images, whole.test.images[whole.test.labels != 1])
    assert np.array_equal(some.test.labels, whole.test.labels[whole.test.labels != 1] // 2)
    cli(
        "transform",
        "page.sight",
        "--data",
        "bars.npz",
        "--classes",
        "flat",
        "--train",
        4,
        "-o",
        "f.npz",
    )
    with np.load("f.npz") as written:
        assert written["labels"].tolist() == ["flat"] * 14 and written["sources"][1].endswith("[3]")


def test_sentences_with_no_head_line_get_a_page_s_grid(cli, tmp_path):
    path = tmp_path / "mine.sight"
    path.write_text("low: ink over r5-6c2-4\nedge 90 over r0  # the head of a seven\n")
    assert cli("fit", path, "--data", "digits", "--classes", "1,7", "-o", path).code == 0
    page = sw.read_spec(path)
    assert [each.name for each in page.head.classes] == ["1", "7"]
    assert page.sentences[0].detector.pooling.grid == (7, 7)


@pytest.mark.parametrize(
    ("level", "name", "said"),
    [(0, "black", "black"), (50, "middle_tone", "a middle tone"), (75, "pale", "a pale tone")],
)
def test_a_band_is_called_by_its_tone(level, name, said):
    graph = with_names(sw.compile_spec(f"band {level} scale 2 over all\nhead votes"))
    assert graph.sentences[0].label == f"{name}_overall"
    start = f"{said} (brightness near {level}%; blurred over 2 pixels), on average"
    assert graph.columns[0].english.startswith(start)
