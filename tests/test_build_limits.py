"""A build keeps its time limit, says what happened, and loses no one's work."""

import itertools
import shutil

import numpy as np
import pytest
from strokes import strokes

import sightword as sw
from sightword.building import build as building
from sightword.own_files import OwnFiles
from sightword.search import limits

LABELS = np.arange(60) % 2
DATA = strokes(LABELS), LABELS


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "CANDIDATES", 24)
        return sw.build(DATA, out=tmp_path_factory.mktemp("built"), sentences=1)


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "CANDIDATES", 24)


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built.folder, tmp_path / "out")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["page.sight", "best.sight", "best.model", "report.html"])
def test_an_edited_file_stops_a_build_before_it_changes_anything(folder, name):
    with (folder / name).open("ab") as file:
        file.write(b"# mine\n")
    before = contents(folder)
    with pytest.raises(sw.SightwordError, match=f"{name} has been edited"):
        sw.build(DATA, out=folder, sentences=1)
    assert contents(folder) == before


def test_an_edit_that_is_made_during_the_build_is_kept(folder):
    def edit(*_):
        (folder / "page.sight").write_text("# mine\n")

    with pytest.raises(sw.SightwordError, match=r"page\.sight has been edited"):
        sw.build(DATA, out=folder, sentences=1, page_only=True, progress=edit)
    assert (folder / "page.sight").read_text() == "# mine\n"


def test_a_new_page_leaves_no_stale_model_and_deletes_nothing_of_the_user_s(folder):
    mine = [folder / "best.sight", folder / "front/01-sentences-1-dimensions.sight"]
    mine.append(folder / "front/09-sentences-9-dimensions.sight")
    for path in mine:
        path.write_text("edge 0\n")
    sw.build(DATA, out=folder, sentences=1, page_only=True)
    assert (folder / "best.model").exists()  # The page is the same.
    shutil.rmtree(folder / "searches/page")
    sw.build((strokes(LABELS, seed=1), 1 - LABELS), out=folder, sentences=1, page_only=True)
    assert not [*folder.glob("*.model"), *folder.glob("*.html")]
    assert {path.read_text() for path in mine} == {"edge 0\n"}


def test_a_search_replaces_no_edited_spec_either(tmp_path):
    options = {"budget": 1, "candidates": 16, "out": tmp_path / "run"}
    sw.search_spec(None, DATA, **options)
    (tmp_path / "run/best.sight").write_text("edge 0\n")
    with pytest.raises(sw.SightwordError, match=r"best\.sight has been edited"):
        sw.search_spec(None, DATA, **options)


def test_a_ledger_deletes_nothing_outside_its_folder(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "other").write_text("mine")
    files = OwnFiles(tmp_path / "own", tmp_path / "own/written.json")
    files.adopt(["../other"])
    files.remove(["../other"])
    assert (tmp_path / "other").read_text() == "mine"


def test_with_no_time_it_writes_a_first_sentence_and_says_that_it_stopped(cli):
    np.savez("d.npz", x=DATA[0], y=LABELS)
    done = cli("build", "--data", "d.npz", "--out", "out", "--minutes", 1e-5)
    assert done.code == 0 and "the time limit stopped it early" in done.err
    assert "stopped the search early" in done.out and "chance" not in done.out + done.err
    for name in ("page.sight", "page.model", "best.model"):
        assert np.mean(sw.load_model(f"out/{name}").predict(DATA[0]) == LABELS.astype(str)) > 0.9
    again = cli("build", "--data", "d.npz", "--out", "out", "--sentences", 20, "--page-only")
    assert again.code == 0 and "early" not in again.out + again.err


@pytest.mark.parametrize("looks", [10, 40, 60])
def test_once_the_time_is_up_no_further_work_begins(monkeypatch, looks):
    """Each look at the clock takes one tick, so that the limit falls in another stage each time."""
    clock = itertools.count()
    monkeypatch.setattr(limits, "monotonic", lambda: next(clock))
    built = sw.build(DATA, out="out", sentences=4, minutes=looks / 60)
    assert not built.complete and built.page.dimensions and built.best
    assert next(clock) < looks + 25


def test_an_empty_page_that_ran_out_of_time_does_not_blame_the_data(cli):
    np.savez("d.npz", x=DATA[0], y=np.random.default_rng(0).permutation(LABELS))
    done = cli("build", "--data", "d.npz", "--out", "out", "--minutes", 1e-5)
    assert "the time ran out" in done.out and "chance" not in done.out
    assert "page.model" not in done.out


def test_two_pictures_a_class_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(sw.DataError, match="at least three pictures of a class"):
        sw.build((DATA[0][:4], LABELS[:4]), out="out")
    assert not (tmp_path / "out").exists()
    assert "report.html" in sw.build((DATA[0][:6], LABELS[:6]), out="out", sentences=1).files


def test_a_real_sentence_survives_with_few_faulty_pictures_and_a_lucky_one_does_not():
    labels = (np.arange(200) % 14 == 0).astype(int)
    images = strokes(labels, strength=40)
    options = {"budget": 2, "candidates": 24, "class_weight": "balanced", "grid": 1}
    assert sw.search_spec(None, (images, labels), metric="balanced", **options).score > 0.8
    shuffled = np.random.default_rng(0).permutation(labels)
    assert not sw.search_spec(None, (images, shuffled), metric="balanced", **options).sentences


def test_the_pictures_that_set_a_recall_steer_nothing():
    labels = np.arange(150) % 2
    data = sw.load_data((strokes(labels, strength=25), labels))
    first = sw.build(data, out="a", sentences=2, page_only=True, recall={"1": 0.8})
    aside = building._steering(building.pictures_of(data, first.page), building.Asked(1, "1", 0.8))
    aside = np.setdiff1d(np.arange(len(data.train)), aside)
    data.train.images[aside] = strokes(data.train.labels[aside], seed=5, strength=12)[:, None]
    second = sw.build(data, out="b", sentences=2, page_only=True, recall={"1": 0.8})
    assert first.search.graph == second.search.graph and first.page != second.page
    assert f"On {len(aside)} held-out training images" in (first.folder / "page.sight").read_text()
