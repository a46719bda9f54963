"""What a reader of a report must be able to see, checked in a browser."""

import csv
import re

import numpy as np
import pytest
from bars import bars
from PIL import Image
from surfaces import surfaces

import sightword as sw

PREFIX = "hot_rolled_strip_surface_"
PAGE = """layer clues cell=2 grid=1 power=0.5
  grain:   texture over all
  streak:  brightline 0 scale 2 with any turn over all pool=max
  busy:    edge 0 with weakest turn over all
  outline: edge 0 with any turn over all
head votes
"""


@pytest.fixture(scope="module")
def textures(tmp_path_factory):
    """Class folders, so the pictures are read one class after another. Every tenth is misfiled."""
    folder = tmp_path_factory.mktemp("textures")
    images, labels = surfaces(150)
    labels[::10] = np.roll(labels, 1)[::10]
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (own := folder / "parts" / f"{PREFIX}{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(own / f"{number}.png")
    data = sw.load_data(folder / "parts")
    (folder / "page.sight").write_text(sw.fit_votes(PAGE, data))
    with pytest.MonkeyPatch.context() as patch:
        # Patches then come from 50 pictures, which is about one class of them.
        patch.setattr("sightword.views.report.vocabulary._PATCH_PIXELS", 1)
        sw.write_report(folder / "page.sight", folder / "report.html", data=data, redundancy=False)
    return folder


@pytest.fixture(scope="module")
def wrong(textures):
    """The true class and the answer, by the picture's class folder and name."""
    data, model = sw.load_data(textures / "parts"), sw.load_model(textures / "page.sight")
    rows = zip(data.test.paths, data.test.targets, model.predict(data.test), strict=True)
    found = {
        path.removeprefix(f"{textures}/parts/"): (data.classes[label], answer)
        for path, label, answer in rows
        if data.classes[label] != answer
    }
    assert len(found) > 1
    return found


def choose(page, sentence):
    page.locator(".chips label", has_text=sentence).click()
    return page.locator("article:visible")


def test_it_opens_with_the_score_and_folds_the_rest(visit, textures, wrong):
    page = visit(textures / "report.html", unfold=False)
    assert page.locator("#score").inner_text() == f"{100 - 100 * len(wrong) / 30:.1f}%"
    assert page.locator("#score").bounding_box()["y"] < 400
    assert page.locator("#about").inner_text().startswith("A page of 4 sentences")
    assert not page.locator("#ladder table, #angle").filter(visible=True).count()


def test_every_wrong_picture_is_named_with_its_answer_and_reasons(visit, textures, wrong):
    page = visit(textures / "report.html")
    assert sorted(page.locator(".mistake figcaption > b").all_text_contents()) == sorted(wrong)
    for name, (_, answer) in wrong.items():
        card = page.locator(".mistake", has_text=name)
        assert card.locator("p bdi").text_content() == answer
        assert card.locator(".heat").count() == 1
        assert {*card.locator("li code").all_text_contents()} & {"grain", "streak", "busy"}


def test_a_cell_of_the_matrix_leads_to_its_pictures_which_can_be_enlarged(visit, textures, wrong):
    page = visit(textures / "report.html")
    page.evaluate("document.querySelectorAll('.group').forEach(each => each.open = false)")
    name, (truth, answer) = min(wrong.items())
    link = page.get_by_role("link", name=f"of {truth} taken for {answer}")
    link.evaluate("link => link.addEventListener('click', event => event.preventDefault())")
    link.click()
    picture = page.locator(".mistake:visible", has_text=name).locator(".zoom").first
    picture.click()
    assert page.locator("dialog > div > .sprite").bounding_box()["width"] > 400
    assert name in page.locator("dialog").inner_text()
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()


@pytest.mark.parametrize("options", [[], ["--split", "validation"], ["--folds", 3]])
def test_score_lists_the_mistakes_that_it_counts(cli, textures, wrong, tmp_path, options):
    file, data = tmp_path / "wrong.csv", textures / "parts"
    result = cli("score", textures / "page.sight", "--data", data, "--mistakes", file, *options)
    accuracy, images = re.search(r"(?s)(\d+\.\d\d) .*In %, on (\d+)", result.out).groups()
    with file.open(encoding="utf-8") as opened:
        rows = list(csv.DictReader(opened))
    assert len(rows) == round(int(images) * (1 - float(accuracy) / 100))
    assert all(row["class"] in row["picture"] and row["class"] != row["answer"] for row in rows)
    assert all(row["reason 1"].endswith("than usual") for row in rows)
    if not options:
        names = (row["picture"].removeprefix(f"{data}/") for row in rows)
        assert dict(zip(names, ((r["class"], r["answer"]) for r in rows), strict=True)) == wrong


def test_a_list_of_mistakes_is_of_one_spec_and_replaces_no_input(cli, textures, tmp_path):
    page, data = textures / "page.sight", ("--data", textures / "parts")
    assert "not of 2" in cli("score", page, "layer1", *data, "--mistakes", tmp_path / "a.csv").err
    assert "must end in .csv" in cli("score", page, *data, "--mistakes", tmp_path / "a.png").err
    (table := tmp_path / "labels.csv").write_text("path,label\n")
    assert cli("score", page, "--data", table, "--mistakes", table).code == 2
    assert table.read_text() == "path,label\n"


def test_a_sentence_over_the_whole_picture_is_tinted_where_it_fires_and_not_boxed(visit, textures):
    page = visit(textures / "report.html")
    assert page.locator("#classes .heat").count() > 10
    assert page.locator("#classes .box").count() == 0
    assert "average" not in " ".join(page.locator("#classes figure").all_text_contents())


def test_the_strongest_patches_come_from_every_class(visit, textures):
    page = visit(textures / "report.html")
    for sentence, kind in ("grain", "grainy"), ("streak", "scratched"):
        labels = choose(page, sentence).locator(".patches figcaption").all_text_contents()
        assert labels.count(PREFIX + kind) >= 4


def test_a_value_is_traced_back_to_a_map_that_is_not_black(visit, textures):
    page = visit(textures / "report.html")
    article = choose(page, "busy")
    assert "weakest turn" in article.locator(".operator").inner_text().replace("\n", " ")
    peak = float(article.locator(".peak").last.inner_text())
    text = page.locator("#working").inner_text()
    mean, root, low, high, ramped = map(
        float,
        re.fullmatch(
            r"The map's mean there is (.*)\. Its square root is (.*)\. On a ramp that is 0 up to"
            r" (.*) and 1 from (.*), that is (.*)\.",
            text,
        ).groups(),
    )
    assert 0 < mean < peak and root == pytest.approx(mean**0.5, rel=0.06) and low < high
    assert ramped == pytest.approx(float(page.locator("#dimension b").inner_text()), abs=0.01)
    assert not page.locator("#region").is_visible()


@pytest.mark.parametrize("width", [360, 1100])
def test_long_class_names_are_whole_and_text_keeps_its_size_and_lines(visit, textures, need, width):
    page = visit(textures / "report.html", width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    names = page.locator("#confusion th bdi")
    assert names.all_inner_texts()[-3:] == [PREFIX + k for k in ("blotched", "grainy", "scratched")]
    assert names.evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth + 1)")
    text = page.locator("#graph pre")
    line = text.evaluate("pre => parseFloat(getComputedStyle(pre).fontSize)")
    assert text.bounding_box()["height"] < 1.3 * line * (text.inner_text().count("\n") + 4)
    need(page.locator("#graph img").count(), "Graphviz is not installed")
    assert page.locator("#graph img").evaluate("img => img.width >= img.naturalWidth - 1")


def test_the_probe_gives_each_sentence_its_own_angle_or_calls_it_silent(visit, tmp_path):
    spec = "layer a\nedge 0\ndarkline 30 scale 2\nbrightspot and darkspot or redder"
    sw.write_report(spec, tmp_path / "r.html")
    edge, dark, nothing = (
        visit(tmp_path / "r.html")
        .locator(".channel small:nth-of-type(1)")
        .filter(has_not_text="now")
        .all_inner_texts()
    )
    assert edge.startswith("0° (90°)") and nothing == "silent"
    assert dark.startswith("30° (120°)") and dark.endswith("of a dark line")


@pytest.mark.parametrize(("seeds", "coloured"), [(1, False), (None, True)])
def test_the_luck_of_one_seed_is_not_coloured(visit, tmp_path, seeds, coloured):
    spec = "layer a grid=1\npixel\nlayer b grid=1\nedge all\nhead prototypes per_class=2"
    sw.write_report(spec, tmp_path / "r.html", data=bars(90), seeds=seeds, redundancy=False)
    ladder = visit(tmp_path / "r.html").locator("#ladder")
    assert bool(ladder.locator(".better, .worse").count()) == coloured
    assert ("mean of 5 seeds" if coloured else "luck of k-means") in ladder.inner_text()


def test_it_says_which_classes_and_layers_it_leaves_out(visit, tmp_path):
    layers = "".join(
        f"layer l{n} grid=1\nedge {30 * n % 180} scale {1 + n // 6}\n" for n in range(8)
    )
    two = sw.load_data(bars(60), classes=["flat", "upright"])
    model = sw.fit_model(f"{layers}head ridge", two)
    images, labels = bars(140, seed=1)
    labels = np.where(np.arange(140) < 30, labels, [f"other {n % 11}" for n in range(140)])
    sw.write_report(model, tmp_path / "r.html", data=(images, labels), redundancy=False)
    page = visit(tmp_path / "r.html")
    assert "tells 2 classes apart" in page.locator("header").inner_text()
    assert "does not know 12 of the data's classes" in page.locator("#unknown").inner_text()
    assert "The last 4 classes have no image" in page.locator("#vocabulary").inner_text()
    assert "These layers are left out: l6" in page.locator("#probe").inner_text()
