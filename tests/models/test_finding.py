"""Pages that find: their text, their answers, their fitting and their commands."""

import csv
import json
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from scratches import PAGE, plate, write_marked

import sightword as sw
from sightword.graph.describe.short_names import with_names
from sightword.runtime.extract import Extractor, extract_maps
from sightword.runtime.planner import plan_of
from sightword.runtime.steps import like_steps, run_steps

TONES = """\
layer clues
  bright: pixel     from=0.5 to=1
  dark:   not pixel from=0.9 to=1

head finds
  light: +4 bright  -1
  shade: +2 dark  -1
"""
CRACKS = """\
magnify=0.5

layer clues cell=4 light=relative
  flat_dark_line: darkline 90 scale 2 with average 2      from=0.01 to=0.05
  bright_streaks: brightline 0 with any turn with average 8 from=0 to=0.02
  rim:            border with slack 4

head finds not in r0-1c8-9
  crack: +9 flat_dark_line  -4 bright_streaks  -2 rim  -3
"""


def model_of(text, folder):
    (folder / "page.sight").write_text(text, "utf-8")
    return sw.load_model(folder / "page.sight")


def drawn():
    picture = np.full((30, 40), 100, np.uint8)
    picture[2:6, 3:13], picture[20:23, 30:33], picture[23, 33] = 255, 204, 204
    picture[6:8, 3:5] = 0
    return picture


def test_text_and_json():
    graph = sw.compile_spec(CRACKS)
    assert graph == sw.compile_spec(graph.to_spec()) == sw.Graph.from_json(graph.to_json())
    assert sw.format_spec(graph.to_spec()) == graph.to_spec()
    assert "head finds not in r0-1c8-9\n" in graph.to_spec() and "grid" not in graph.to_spec()
    assert graph.plain_english()[0] == "a small area of dark flat lines"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ink over top\nhead finds", "votes at every cell, and is not pooled"),
        ("size=28\nink\nhead finds", "give `magnify`, not `size`"),
        ("magnify=0.5\nink over all\nhead votes", "`magnify` goes with `head finds`"),
        ("magnify=2\nink\nhead finds", "`magnify` cannot be 2"),
        ("layer a\nink\nlayer b cell=2\npixel\nhead finds", "share one `cell`"),
        ("a: ink\nhead finds\nclear: +1 a", "none `clear`"),
        ("a: ink\nhead finds hidden=4\nx: +1 a", "a network takes the place of the votes"),
        ("ink\nhead finds not in r10", "outside the 10×10 grid"),
        ("ink\nhead ridge not in top", "only `head finds` can leave out regions"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(sw.SpecError, match=message):
        sw.compile_spec(text)


def test_finds_are_measured_in_the_picture_s_own_pixels(tmp_path):
    model, picture = model_of(TONES, tmp_path), drawn()
    found = model.find(picture)
    assert (found.count, found.counts, found.verdict) == (3, {"light": 2, "shade": 1}, "light")
    assert found.score == 3 and found.points[21, 31] == pytest.approx(1.4)
    assert np.array_equal(found.mask, np.select([picture > 200, picture == 0], [1, 2]))
    assert found.to_frame().to_numpy().tolist() == [
        ["light", 3, 2, 13, 6, 8.0, 4.0, 40, 10.5, 3.0, "bright"],
        ["light", 30, 20, 34, 24, 31.7, 21.7, 10, 5.2, 1.4, "bright"],
        ["shade", 3, 6, 5, 8, 4.0, 7.0, 4, 2.4, 1.0, "dark"],
    ]
    halved = model_of(f"magnify=0.5\n{TONES}".replace("clues", "clues cell=2"), tmp_path)
    large = halved.find(picture.repeat(4, 0).repeat(4, 1))
    assert np.array_equal(large.mask[2::4, 2::4] == 1, found.mask == 1)
    assert large.to_frame().loc[0, ["left", "top", "right", "bottom"]].tolist() == [12, 8, 52, 24]


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (37, 41), (400, 400)])
def test_any_size_and_a_clear_picture(tmp_path, size):
    found = model_of(CRACKS, tmp_path).find(Image.new("RGB", size[::-1], (100, 101, 100)))
    assert found.points.shape == found.mask.shape == size and found.score <= 0
    assert (found.verdict, found.count, len(found.to_frame())) == ("clear", 0, 0)


def test_overlapping_things_are_counted_by_their_points(tmp_path):
    found = model_of(TONES.replace("finds", "finds each=24"), tmp_path).find(drawn())
    assert found.to_frame()["count"].tolist() == [5, 0.58, 0.17]
    assert (found.counts, found.count) == ({"light": 6, "shade": 0}, 6)


@pytest.mark.parametrize("raw", [False, True])
def test_an_export_takes_any_size(tmp_path, raw):
    onnxruntime = pytest.importorskip("onnxruntime")
    text = TONES.replace("clues", "clues cell=2").replace("finds", "finds grid=2 not in r1c1")
    model = model_of(f"magnify={0.5 if raw else 1}\n{text}", tmp_path)
    sw.export_onnx(model, tmp_path / "m.onnx", raw=raw)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for picture in drawn(), drawn()[:13, :7], np.tile(drawn(), (3, 2)):
        given = (
            {"pixels": picture[None, ..., None]}
            if raw
            else {"images": picture[None, None] / np.float32(255)}
        )
        odds, _, points, _ = session.run(None, given)
        found = model.find(picture)
        np.testing.assert_allclose(odds, model.predict_proba(picture), atol=0.02)
        np.testing.assert_allclose(points[0], found._class_points, atol=0.1)


def test_names_and_english_say_which_way_a_comparison_goes():
    graph = with_names(
        sw.compile_spec(
            "pixel scale 2 with average 8 unless pixel scale 2 with average 1 from=0 to=1\n"
            "pixel unless pixel with average 8\nbluer\nhead finds"
        )
    )
    names = [each.label for each in graph.sentences]
    assert names == ["darker_than_around", "lighter_than_around", "bluer_here"]
    darker, brighter, _ = graph.plain_english()
    assert darker == "a place darker than its surroundings" == brighter.replace("bright", "dark")


def test_an_ignored_region_has_no_find(tmp_path):
    found = model_of(TONES.replace("finds", "finds grid=2 not in r1c1"), tmp_path).find(drawn())
    assert found.counts == {"light": 1, "shade": 1} and found.points[15:, 20:].max() <= 0


def test_the_points_are_the_votes_on_the_maps_in_tiles_and_in_torch():
    graph = sw.compile_spec(CRACKS)
    noise = np.random.default_rng(0).random((1, 1, 700, 2300))
    images = (255 * ndimage.gaussian_filter(noise, 0.7)).astype(np.uint8)
    line, streaks, rim = extract_maps(graph, images)["clues"][0]
    expected = 9 * ((line - 0.01) / 0.04).clip(0, 1) - 4 * (streaks / 0.02).clip(0, 1) - 2 * rim - 3
    np.testing.assert_allclose(Extractor(graph).points(images)[0, 0], expected, atol=1e-4)
    plan, pixels = plan_of(graph), torch.from_numpy(images / 255).float()
    made = run_steps(plan.steps, like_steps(plan.steps, plan.points), pixels, torch.ones(3))
    np.testing.assert_allclose(made.stack(plan.points)[0, 0], expected, atol=2e-3)


def test_a_model_answers_alike_however_it_is_stored_or_asked(tmp_path):
    model, clear = model_of(TONES, tmp_path), np.uint8([[90, 100, 110] * 3] * 6)
    model.save(tmp_path / "m.model")
    Image.fromarray(drawn()).save(tmp_path / "a.png")
    for each in model, sw.load_model(tmp_path / "m.model"), pickle.loads(pickle.dumps(model)):
        assert each.classes == ("clear", "light", "shade")
        assert each.predict([drawn(), clear, 100 - drawn().clip(0, 100)]).tolist()[:2] == [
            "light",
            "clear",
        ]
        odds = np.exp([0, 3, 1]) / np.exp([0, 3, 1]).sum()
        np.testing.assert_allclose(each.predict_proba(tmp_path / "a.png"), [odds], atol=1e-6)
    with pytest.raises(sw.DataError, match="one picture, not several"):
        model.find(np.stack([drawn()] * 2))
    with pytest.raises(sw.ModelError, match="only a page with `head finds`"):
        sw.load_model("best/page-10").find(drawn())


@pytest.mark.parametrize(
    "use",
    [
        lambda page: sw.fit_model(page, "digits"),
        lambda page: sw.search_spec(page, "digits"),
        lambda page: sw.SpecTransformer(page).fit(np.zeros((2, 9, 9))),
        lambda page: sw.load_model(page).transform(drawn()),
        lambda page: sw.explain(page, drawn()),
    ],
)
def test_it_is_never_taken_for_a_page_that_names_pictures(tmp_path, use):
    model_of(TONES, tmp_path)
    with pytest.raises(sw.SightwordError, match="`head finds` cannot be used for"):
        use(tmp_path / "page.sight")


@pytest.mark.parametrize("format", ["masks", "VOC"])
def test_fitting_finds_each_class_with_honest_votes(tmp_path, format):
    folder = write_marked(tmp_path, format)
    text = sw.fit_finds(PAGE, folder)
    model = model_of(text, tmp_path)
    assert "# Each is measured at every cell." in text
    scratch, speck = (dict(each.votes) for each in model.graph.head.classes)
    assert scratch["long_dark_line"] > 0 and speck["bright_spot"] > 0
    score = sw.score_finds(model, folder)
    assert (score.pictures, score.false_alarms, score.average_precision) == (6, 0, 1)
    assert [(each.f1, each.count_error) for each in score.classes.values()] == [(1, 0), (1, 0)]
    picture, things = plate(101, (48, 300))
    table = model.find(picture).to_frame().sort_values("y")
    for (_, (left, top, right, bottom)), row in zip(things, table.itertuples(), strict=True):
        assert abs(row.x - (left + right) / 2) < 4 and abs(row.y - (top + bottom) / 2) < 3


def test_the_measures_count_hits_false_finds_and_pixels(tmp_path):
    for part in "train", "test":
        for name, picture in ("a", drawn()), ("b", np.uint8([[90, 110] * 20] * 30)):
            (tmp_path / "d" / part).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(tmp_path / f"d/{part}/{name}.png")
        mask = np.zeros((30, 40), np.uint8)
        mask[2:6, 3:13], mask[12:16, 20:25] = 255, 255
        Image.fromarray(mask).save(tmp_path / f"d/{part}/a_mask.png")
    score = sw.score_finds(
        model_of(TONES.rpartition("  shade")[0] + "  # One class.", tmp_path), tmp_path / "d"
    )
    (own,) = score.classes.values()
    assert (own.marked, own.hit, own.finds, own.false, own.f1) == (2, 1, 2, 1, 0.5)
    assert own.pixel_f1 == pytest.approx(2 / (50 / 40 + 60 / 40)) and own.count_error == 0
    assert (score.caught, score.false_alarms, score.area_under_roc) == (1, 0, 1)


def test_the_commands(tmp_path, cli):
    folder, page = write_marked(tmp_path / "d", "YOLO"), tmp_path / "p.sight"
    page.write_text(PAGE)
    result = cli("fit", page, "--data", folder, "-o", page)
    assert result.code == 0 and "On 24 validation pictures" in result.out
    (scored,) = json.loads(cli("score", page, "--data", folder, "--json").out)
    assert scored["classes"]["speck"]["f1"] == 1
    asked = ["--finds", tmp_path / "f.csv", "--masks", tmp_path / "m", "--overlays", tmp_path / "o"]
    for _ in range(2):  # It may replace its own files.
        result = cli("predict", page, folder / "images", "--csv", *asked)
    rows = [*csv.DictReader(result.out.splitlines())]
    counts = [(row["n(scratch)"], row["n(speck)"]) for row in rows[:3]]
    assert rows[0]["prediction"] == "clear" and counts == [("0", "0"), ("1", "0"), ("1", "1")]
    assert len([*csv.DictReader((tmp_path / "f.csv").open())]) == 30
    assert float(rows[2]["confidence"]) > 0.9  # A second class takes nothing from the first.
    table = cli("predict", page, folder / "images").out.splitlines()
    assert len(table) == 31 and len({*map(len, table)}) == 1
    found = sw.load_model(page).find(folder / "images/2.png")
    assert np.array_equal(Image.open(tmp_path / "m/2.png"), found.mask)
    overlay = np.array(Image.open(tmp_path / "o/2.png"), int)
    assert (np.ptp(overlay, axis=2)[found.mask > 0] > 30).all()
    Image.new("L", (4, 4)).save(tmp_path / "m/0.png")
    assert "has been edited" in cli("predict", page, folder / "images", *asked).err
    receipt = cli("explain", page, folder / "images/1.png", "-o", tmp_path / "e.png").out
    assert "1 find: 1 scratch" in receipt and "a long dark flat line" in receipt
    assert "does not go with" in cli("score", page, "--data", folder, "--folds", 3).err
    page.write_text("tint: redder\nhead finds")
    assert "It finds no 'speck'" in cli("fit", page, "--data", folder, "-o", page).out
