"""Building pages that find: from marks, to count, and from good pictures alone."""

import base64
import io
import pickle
import re
import shutil

import numpy as np
import pytest
from cluster import cluster  # noqa: F401
from PIL import Image
from scratches import PAGE, plate, write_marked

import sightword as sw
from sightword.data.marked.load import is_for_finding, load_marked
from sightword.models.finding import from_good, network
from sightword.models.finding.windows import WindowMaps, windows_of
from sightword.runtime.extract import Extractor
from sightword.search.propose import finding_moves


@pytest.fixture(autouse=True, scope="module")
def quickly():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finding_moves, "SCALES", (1, 2))
        patch.setattr(network, "_STEPS", 300)
        patch.setattr(network, "_COUNTING_STEPS", 100)
        patch.setattr(from_good, "_FAULTY_PIXELS", 500_000)
        yield


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    return sw.build(write_marked(folder / "d", "VOC"), out=folder / "out", sentences=3)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def test_marks_need_no_option_and_each_class_is_found_in_fresh_pictures(built):
    assert built.classes == ("clear", "scratch", "speck") and built.search.gained
    page = sw.load_model(built.folder / "page.sight")
    for model in page, sw.load_model(built.folder / "best.model"):
        for number in range(100, 112):
            picture, things = plate(number, (60, 150))
            expected = {name: sum(own == name for own, _ in things) for name in built.classes[1:]}
            assert model.find(picture).counts == model.find(picture[:, ::-1]).counts == expected
    assert built.page.dimensions <= 3 and "builtin." not in built.page.to_spec()


def test_the_same_call_resumes_and_other_marks_are_another_search(built, tmp_path):
    data, out = built.folder.parent / "d", shutil.copytree(built.folder, tmp_path / "out")
    max((out / "searches/page/steps").iterdir()).unlink()
    assert sw.build(data, out=out, sentences=3, page_only=True).page == built.page
    changed = shutil.copytree(data, tmp_path / "d")
    for file in changed.glob("labels/*.xml"):
        file.write_text(file.read_text() + "\n")
    with pytest.raises(sw.SightwordError, match="other training data"):
        sw.build(changed, out=out, sentences=3, page_only=True)


def test_a_stored_build_opens_and_resumes(tmp_path, root):
    out = shutil.copytree(root / "tests/samples/build-finds-v2", tmp_path / "out")
    steps, page = sorted(out.glob("searches/page/steps/*")), sw.read_spec(out / "page.sight")
    assert sw.open_run(out / "searches/page").graph == page
    assert sw.load_model(out / "page.sight").find(plate(101)[0]).count
    data = shutil.copytree(root / "tests/samples/marked", tmp_path / "marked")
    built = sw.build(data, out=out, sentences=1, page_only=True)
    assert built.page.sentences[0].phrase == page.sentences[0].phrase
    assert sorted(out.glob("searches/page/steps/*")) == steps


def test_a_cluster_gives_the_local_page(tmp_path, cluster, monkeypatch):  # noqa: F811
    monkeypatch.setattr(finding_moves, "SCALES", (1,))
    data = write_marked(tmp_path / "d", "binary", 8)
    pages = [
        sw.build(data, out=tmp_path / name, sentences=1, page_only=True, scheduler=scheduler).page
        for name, scheduler in (("here", None), ("there", cluster.address))
    ]
    assert pages[0] == pages[1] and pages[0].dimensions == 1


def test_its_model_flags_a_foreign_picture(built):
    model = sw.load_model(built.folder / "page.model")
    noise = np.random.default_rng(0).integers(0, 256, (300, 500), np.uint8)
    with pytest.warns(UserWarning, match="will miss many strange pictures"):
        assert [*map(bool, model.unfamiliar([plate(100)[0], noise]))] == [False, True]


def test_the_report_shows_what_is_found_missed_and_false(built, tmp_path):
    marked = sum(each.marked for each in built.page_score.classes.values())
    report = (built.folder / "report.html").read_text("utf-8")
    assert f"<h2>What it finds: {marked}</h2>" in report
    clear = built.page_score.pictures - built.page_score.marked_pictures
    assert f"and {clear} clear test pictures" in report
    row = rf"as they are</th><td>{built.page_score.caught}</td><td>{built.page_score.false_alarms}<"
    assert re.search(row, report)
    data = write_marked(tmp_path / "d", "VOC")
    for file in data.glob("labels/*.xml"):
        file.write_text(file.read_text().replace("speck", "&lt;b&gt;"))
    sw.write_report(built.folder / "page.sight", tmp_path / "r.html", data=data)
    text = (tmp_path / "r.html").read_text("utf-8")
    counts = dict(re.findall(r"<h2>([\w ]+): (\d+)", text))
    found, missed, false = (
        int(counts[each]) for each in ("What it finds", "What it misses", "False alarms")
    )
    assert found == 4 and missed == false == marked - 4 > 0 and "<bdi><b>" not in text
    drawn = base64.b64decode(re.findall(r'base64,([^"]+)', text)[-1])
    assert np.ptp(np.array(Image.open(io.BytesIO(drawn)), int), axis=2).max() > 100


def test_a_network_is_stored_explained_and_fitted_again(tmp_path, cli):
    data, spec = write_marked(tmp_path / "d", "masks"), tmp_path / "wide.sight"
    spec.write_text(PAGE.replace("finds", "finds hidden=6"))
    assert "write a .model" in cli("fit", spec, "--data", data, "-o", spec).err
    assert cli("fit", spec, "--data", data, "-o", tmp_path / "m.model").code == 0
    model = pickle.loads(pickle.dumps(sw.load_model(tmp_path / "m.model")))
    found = model.find(picture := plate(101)[0])
    most = found.to_frame().groupby("class")["sentence"].first().tolist()
    assert most == ["long_dark_line", "bright_spot"]
    values = Extractor(model.graph).values(picture[None, None])[0].reshape(3, -1).T
    assert model.head.scores(values)[:, 1:].max() == pytest.approx(found.score, abs=1e-3)
    receipt = cli("explain", tmp_path / "m.model", data / "images/2.png").out
    assert "would change that most" in receipt


def test_overlapping_colonies_are_counted(tmp_path, cli, script):
    dish, data = script("examples/colonies.py").dish, tmp_path / "d"
    for number in range(12):
        for name, picture in zip(("images", "dots"), dish(number), strict=True):
            save(data / f"{name}/{number}.png", np.asarray(picture)[:128, :128])
    result = cli("build", "--data", data, "--count", "--sentences", 2, "--out", tmp_path / "o")
    assert result.code == 0 and " each=" in result.out
    fresh = [dish(number) for number in range(50, 60)]
    marked = np.array([np.sum(dots) for _, dots in fresh])
    for file in "page.sight", "best.model":
        finds = [sw.load_model(tmp_path / "o" / file).find(picture) for picture, _ in fresh]
        assert np.abs([each.count for each in finds] - marked).mean() < 0.12 * marked.mean()
        assert sum((each.to_frame()["count"] > 1.5).sum() for each in finds) > 30


def mvtec(folder, good=60):
    for number in range(good):
        save(folder / f"train/good/{number}.png", plate(3 * number)[0])
    for number in range(300, 312):
        (picture, things), mask = plate(number), np.zeros((48, 64), np.uint8)
        save(folder / f"test/{'scratch' if things else 'good'}/{number}.png", picture)
        for _, (left, top, right, bottom) in things:
            mask[top:bottom, left:right] = 255
            save(folder / f"ground_truth/scratch/{number}_mask.png", mask)
    return folder


def test_good_pictures_alone_keep_their_false_alarms_on_fresh_ones(tmp_path):
    data = mvtec(tmp_path / "d")
    built = sw.build(data, out=tmp_path / "o", sentences=4, false_alarms=0.1, page_only=True)
    assert (built.page_score.caught, built.page_score.marked_pictures) == (8, 8)
    assert built.page.sentences[0].phrase.startswith("darkline 0 scale 2 with length 16")
    fresh = [plate(3 * number)[0] for number in range(500, 700)]
    assert (sw.load_model(tmp_path / "o/page.sight").predict(fresh) == "fault").mean() <= 0.15


@pytest.mark.parametrize(("count", "share"), [(99, 0.02), (19, 0.05), (20, 0.01)])
def test_the_limit_is_passed_as_often_as_asked(count, share):
    peaks = np.random.default_rng(0).gumbel(size=(4000, count + 20))
    passed = [(own[count:] > from_good.limit_of(own[:count], share)).mean() for own in peaks]
    assert 0.4 * share < np.mean(passed) < 1.15 * share


def test_which_folders_are_for_finding_and_which_pictures_are_good(tmp_path):
    folder = mvtec(tmp_path / "mvtec", 6)
    assert is_for_finding(folder) and load_marked(folder).is_good_only
    assert not is_for_finding(folder / "test") and not is_for_finding("digits")
    split = load_marked(folder / "test", good_only=True)
    assert (len(split.train), sum(bool(each.names) for each in split.test)) == (3, 8)
    (folder / "test/good").rename(folder / "test/left")
    with pytest.raises(sw.DataError, match="none is called good"):
        load_marked(folder / "test", good_only=True)
    grouped = load_marked(write_marked(tmp_path / "d", "YOLO"), groups=r"(\d)\.png")
    assert not {p.path.stem[-1] for p in grouped.train} & {p.path.stem[-1] for p in grouped.test}


def test_a_recall_holds_on_fresh_pictures(tmp_path):
    def faint(number):
        picture, things = plate(number)
        mask = (picture < 95) & bool(things)
        depth = np.random.default_rng(number).uniform(2, 30)
        return (picture + mask * (70 - depth)).astype(np.uint8), mask

    for number in range(150):
        for name, pixels in zip(("images", "masks"), faint(number), strict=True):
            save(tmp_path / f"d/{name}/{number}.png", pixels)
    fresh, found = [faint(number) for number in range(1000, 1150) if number % 3], []
    for recall in None, {"marked": 0.95}:
        (tmp_path / "p.sight").write_text(text := sw.fit_finds(PAGE, tmp_path / "d", recall=recall))
        model = sw.load_model(tmp_path / "p.sight")
        found.append(np.mean([model.find(picture).mask[mask].any() for picture, mask in fresh]))
    assert found[0] < 0.88 < found[1] and "Set to find 95% of marked" in text


def test_windows_have_their_whole_picture_s_values():
    graph = sw.compile_spec(
        "layer a cell=4 light=relative\nedge 0 with average 3\npixel\nhead finds"
    )
    shaded = np.linspace(0.2, 1, 707) * np.random.default_rng(0).integers(0, 256, (1, 501, 707))
    pixels = shaded.astype(np.uint8)
    whole, maps = Extractor(graph).values(pixels[None])[0], WindowMaps(graph)
    windows = [*windows_of(0, pixels, {"whole": whole}, graph)]
    assert len(windows) == 6 and sum(each.planes["whole"].size for each in windows) == whole.size
    for window in windows:
        np.testing.assert_allclose(maps.of(window), window.planes["whole"], atol=1e-4)


@pytest.mark.parametrize("start", [PAGE, "head finds"])
def test_a_start_keeps_its_region_and_a_time_limit_still_leaves_a_page(tmp_path, start):
    data, start = write_marked(tmp_path / "d", "binary"), start.replace("finds", "finds not in r9")
    built = sw.build(data, out=tmp_path / "o", start=start, minutes=0.001)
    assert not built.complete and len(built.page.head.ignored) == 10
    assert (built.page_score.caught, built.page_score.false_alarms) == (4, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_alarms": 0.1}, "goes with --good-only"),
        ({"good_only": True, "count": True}, "--count needs marks"),
        ({"good_only": True, "false_alarms": 2}, "above 0, up to 0.5"),
        ({"count": True, "recall": {"speck": 0.9}}, "would bias the count"),
        ({"recall": {"dent": 0.9}}, "dent"),
        ({"head": "ridge"}, "--head does not go with"),
        ({"start": "ink over all\nhead votes"}, "unless it ends in `head finds`"),
    ],
)
def test_options_that_do_not_go_together(tmp_path, options, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.build(write_marked(tmp_path / "d", "VOC", 9), out=tmp_path / "o", **options)
    assert not (tmp_path / "o").exists()
