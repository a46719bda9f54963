import re

import numpy as np
import pytest
from bars import bars, write_pictures
from surfaces import surfaces, write_exposures

import sightword as sw
from sightword.building import build as building
from sightword.building import pictures
from sightword.building.design import Design
from sightword.search.propose.textures import COLOURS


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "CANDIDATES", 24)


def test_one_command_leaves_a_page_a_model_and_a_report(cli, tmp_path):
    write_pictures(tmp_path / "pictures", 150)
    command = ("build", "--data", "pictures", "--out", "out", "--sentences", 3, "--votes", 2)
    done = cli(*command)
    page = (tmp_path / "out/page.sight").read_text()
    assert done.code == 0 and done.out.startswith(page) and done.out.count("← picked") == 1
    assert "random sentences" in done.out and "best.model: accuracy" in done.out
    images, labels = bars(30, seed=5)
    for name in ("page.sight", "best.model"):
        assert np.mean(sw.load_model(f"out/{name}").predict(images) == labels) > 0.9
    assert sw.read_spec("out/best.sight") == sw.load_model("out/best.model").graph
    assert len(list(tmp_path.glob("out/front/*.sight"))) > 1
    assert "What it looks for" in (tmp_path / "out/report.html").read_text("utf-8")
    assert cli(*command, "--page-only").out.startswith(page)

    assert "holds another search: votes was 2 and is now 3" in cli(*command[:-1], 3).err
    (tmp_path / "out/page.sight").write_text(page + "# mine\n")
    assert "page.sight has been edited" in cli(*command).err
    assert (tmp_path / "out/page.sight").read_text().endswith("# mine\n")


def test_page_only_and_large_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "USUAL_SIDE", 4)
    built = sw.build(bars(120), out="out", sentences=2, page_only=True)
    assert sorted(path.name for path in built.folder.iterdir()) == [
        "front",
        "page.sight",
        "searches",
    ]
    assert (
        built.best is None
        and built.page == sw.read_spec("out/page.sight")
        and built.page.images.size in ((4, 4), (8, 8))
    )


def test_shuffled_labels(cli):
    images, labels = bars(90)
    np.savez("noise.npz", images=images, labels=np.random.default_rng(0).permutation(labels))
    done = cli("build", "--data", "noise.npz", "--out", "out")
    assert done.code == 0 and "The page is empty" in done.out
    assert sw.read_spec("out/page.sight").terms == 0


def test_it_replaces_no_file_of_the_user_s(tmp_path):
    (tmp_path / "best.model").write_text("mine")
    with pytest.raises(sw.SightwordError, match=r"already holds best\.model"):
        sw.build(bars(30), out=".")


def test_for_surfaces_it_chooses_to_ignore_place_turns_and_light(tmp_path):
    told, (images, labels) = [], surfaces(60, seed=1)
    built = sw.build(surfaces(90), out="out", sentences=2, tell=told.append)
    assert "place does not matter; it ignores turns, mirror and light" in told[-1]
    for model in (built.best, sw.load_model("out/page.sight")):
        usual = model.predict_proba(images)
        assert np.mean(model.predict(images) == labels) > 0.9
        for changed in (np.rot90(images, axes=(1, 2)), images[..., ::-1], images * 0.7):
            np.testing.assert_allclose(model.predict_proba(changed), usual, atol=0.02)
    assert "What would fool it" in (tmp_path / "out/report.html").read_text("utf-8")


def test_where_place_matters_a_mirror_is_ignored_only_if_it_must_be():
    images, heights = bars(60, noise=30, side=16)[0], np.arange(60) % 2
    for image, height in zip(images, heights, strict=True):
        image[2 + 8 * height : 6 + 8 * height, 2:6] = 255
    told = []
    built = sw.build(
        (images, heights), out="out", sentences=2, ignore="mirror", head="ridge", tell=told.append
    )
    assert "place matters" in told[-1] and built.best_score.value == built.page_score.value == 1
    for model in (built.best, sw.load_model("out/page.sight")):
        usual = model.predict_proba(images)
        np.testing.assert_allclose(model.predict_proba(images[..., ::-1]), usual, atol=0.01)


def test_exposures_are_grouped_rare_classes_weighed_and_a_recall_kept(cli, tmp_path):
    images, labels = surfaces(45)
    write_exposures(tmp_path / "parts", images, np.where(labels == "scratched", "bad", "good"), 3)
    done = cli("build", "--data", "parts", "--out", "out", "--sentences", 1, "--recall", "bad=0.9")
    groups = re.search(r"near-copies are kept together, which makes (\d+) groups", done.err)
    assert done.code == 0 and 45 <= int(groups[1]) <= 47
    assert "the classes are uneven" in done.err and "flatters" not in done.err
    assert (
        "best.model: balanced-accuracy" in done.out and done.out.count("it finds 9 of 9 bad") == 2
    )
    assert "# Set to find 90% of bad." in (tmp_path / "out/page.sight").read_text("utf-8")
    assert "Misses and false alarms" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize("place", ["anywhere", "middle", "grid"])
@pytest.mark.parametrize("size", [(1, 9), (5, 7), (16, 16), (104, 156)])
def test_every_design_suits_its_size(place, size):
    graph = Design(size, (1, 2), COLOURS, place, ("light",)).graph(2)
    assert graph.smallest_image[0] <= size[0] and graph.smallest_image[1] <= size[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "turn"}, "did you mean `turns`"),
        ({"ignore": "light", "start": "ink over all\nhead votes"}, "leave out --start"),
        ({"recall": {"round": 0.9}}, "there is no class 'round'"),
    ],
)
def test_mistaken_options(options, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.build(bars(30), out="out", **options)
