import numpy as np
import pytest
from bars import bars, write_pictures

import sightword as sw
from sightword import building


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "PAGE_SEARCH", {"candidates": 24, "folds": 2})
    monkeypatch.setattr(
        building, "BEST_SEARCH", {"budget": 1, "candidates": 16, "passes": 0, "folds": 2}
    )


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
    monkeypatch.setattr(building, "LONGEST_SIDE", 10)
    built = sw.build(bars(120), out="out", sentences=2, page_only=True)
    assert sorted(path.name for path in built.folder.iterdir()) == [
        "front",
        "page.sight",
        "searches",
    ]
    assert (
        built.best is None
        and built.page == sw.read_spec("out/page.sight")
        and built.page.images.size == (10, 10)
    )


def test_shuffled_labels(cli):
    images, labels = bars(150)
    np.savez("noise.npz", images=images, labels=np.random.default_rng(0).permutation(labels))
    done = cli("build", "--data", "noise.npz", "--out", "out")
    assert done.code == 0 and "The page is empty" in done.out
    assert sw.read_spec("out/page.sight").terms == 0


def test_it_replaces_no_file_of_the_user_s(tmp_path):
    (tmp_path / "best.model").write_text("mine")
    with pytest.raises(sw.SightwordError, match=r"already holds best\.model"):
        sw.build(bars(30), out=".")
