import pytest
from bars import SPEC, write_npz, write_pictures

import sightword as sw

MODULE = """
from torch import nn
net = nn.Sequential(nn.Conv2d(3, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(2 * 8 * 8, 2))
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.sight").write_text(SPEC)
    (tmp_path / "net.py").write_text(MODULE)
    (tmp_path / "empty").mkdir()
    write_npz(tmp_path / "bars.npz")


@pytest.fixture
def report(cli, tmp_path):
    def run(arguments):
        result = cli("report", *arguments.split(), "-o", "r.html")
        assert (result.code, result.out) == (0, ""), result.err
        return (tmp_path / "r.html").read_text()

    return run


def test_a_baseline_has_a_report_and_a_rung(report, cli):
    data = sw.load_data("bars.npz")
    baseline = sw.train_baseline(data, "small", epochs=3)
    baseline.save("cnn.baseline")
    right = baseline.predict(data.test) == data.test.targets
    own = report("cnn.baseline --data bars.npz")
    assert f"It gets {(~right).sum()} of the 30 test images wrong" in own
    assert (own.count('class="channel"'), "Sobel x" in own) == (8, True)
    page = report("a.sight --data bars.npz --compare cnn.baseline --head ridge --no-redundancy")
    assert f"<b>{100 * right.mean():.1f}</b>" in page.partition('<tr class="trained">')[2]
    assert "under a ridge head" in page
    assert 'id="redundancy"' not in page
    options = "--data bars.npz --compare cnn.baseline --split validation -o r.html"
    assert "trained on the validation images too" in cli("report", "a.sight", *options.split()).err


def test_a_model_is_scored_as_it_is_on_images_that_it_has_not_seen(report, tmp_path):
    write_pictures(tmp_path / "pictures")
    sw.fit_model(SPEC, "pictures").save("m.model")
    page = report("m.model --data pictures --no-redundancy")
    assert "on 6 test images" in page
    assert "6 validation images, mean of 5 seeds, with 95% intervals" in page


def test_a_users_module_is_probed_at_its_own_size(report):
    page = report("net.py:net --size 10 --mean 0.5 --std 0.2")
    assert "<h1>net.py:net</h1>" in page
    assert page.count('class="channel"') == 2


def test_a_report_needs_neither_data_nor_graphviz(report, monkeypatch):
    monkeypatch.setenv("PATH", "")
    page = report("a.sight")
    assert "No picture: drawing a .svg file needs Graphviz" in page
    assert "made without a data set" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.sight -o r.pdf", "a report's name must end in .html"),
        ("a.sight -o gone/r.html", "there is no folder gone"),
        ("empty -o r.html", "empty is not a search folder"),
        ("gone.sight -o r.html", "no such file or bundled spec"),
        ("a.sight --seeds 3 -o r.html", "need --data"),
        ("net.py:net --head ridge -o r.html", "--head goes with a spec"),
        ("a.sight --data bars.npz --metric speed -o r.html", "there is no metric 'speed'"),
        ("full --data digits -o r.html", "the images are 8×8, but this spec needs"),
    ],
)
def test_a_mistake_exits_with_2_and_keeps_the_old_report(cli, tmp_path, arguments, message):
    (tmp_path / "r.html").write_text("old")
    result = cli("report", *arguments.split())
    assert result.code == 2
    assert message in result.err
    assert (tmp_path / "r.html").read_text() == "old"
