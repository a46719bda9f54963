"""Reports as a browser shows them."""

import io
import shutil

import numpy as np
import pytest
import torch
from bars import SPEC, bars
from PIL import Image

import sightword as sw

HOSTILE = [
    "</script><script>document.title='owned'</script>",
    '"><img src=x onerror="document.title=\'owned\'">',
    "{{ 7 * 7 }} &amp; " + "W" * 200,
]
SAYS = "</script><img src=x> <!--"
LAYERS = f"""
layer edges grid=2
  edge 0
  edge 90
layer shapes cell=2 grid=2
  junction 0 90
  odd: edge 0 unless (edge 30 or edge 90)
    says "{SAYS}"
head ridge
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="module")
def data(folder):
    images, _ = bars(90, noise=110)
    np.savez(path := folder / "<img src=y>.npz", x=images, y=np.array(HOSTILE * 30))
    return sw.load_data(path)


@pytest.fixture(scope="module")
def spec_report(folder, data):
    (spec := folder / "<u onclick=a()>&.sight").write_text(LAYERS)
    sw.write_report(spec, folder / "spec.html", data=data, compare=SPEC)
    return folder / "spec.html"


@pytest.fixture(scope="module")
def run(folder, data):
    base = "layer edges grid=1\npixel\nedge 30\nhead ridge"
    options = {"budget": 2, "candidates": 16, "passes": 0, "words": ["edge 0"], "order": 1}
    result = sw.search_spec(base, data, out=folder / "run", sentences_only=True, **options)
    sw.write_report(folder / "run", folder / "run.html")
    return result


@pytest.fixture(scope="module")
def browser(need):
    need(shutil.which("chromium"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def visit(tab):
    """Open a report. Every test also checks that nothing was logged or fetched."""
    events, files = [], []
    listeners = {
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(str(error)),
        "request": lambda request: request.url.startswith("data:") or events.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(path, width=1100):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.goto(path.as_uri())
        files.append(path.as_uri())
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert events == files


def pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), float)


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the Tab key never reaches {selector}")


def test_the_figures_are_those_that_the_other_functions_give(visit, spec_report, data):
    page = visit(spec_report)
    assert page.locator("h2").all_inner_texts() == [
        "What it looks for",
        *("Graph", "Vocabulary", "Ladder", "Confusion", "Redundancy", "The wall", "Probe"),
    ]
    assert page.evaluate("document.querySelector('#graph img').naturalWidth") > 100
    base, whole = sw.score_specs(["layer edges grid=2\nedge 0\nedge 90\nhead ridge", LAYERS], data)
    (control,) = sw.score_specs(LAYERS, data, head="centroid")
    assert page.locator("#ladder tbody th").all_inner_texts() == [
        *(
            "raw pixels",
            "layer edges",
            "+ shapes",
            "shapes alone",
            "all, with and=geomean",
            "spec 1",
        )
    ]
    assert page.locator("#ladder tr.step td").all_inner_texts()[1:] == [
        "{:.1f} {:.1f} to {:.1f}".format(*100 * np.array([whole.value, *whole.interval])),
        "{:+z.1f} {:+z.1f} to {:+z.1f}".format(
            *100 * np.array([whole.value - base.value, *whole.difference_interval])
        ),
        "16",
        f"{100 * control.value:.1f}",
    ]
    counts = np.zeros((3, 3), int)
    np.add.at(counts, (whole.labels, whole.predictions[0]), 1)
    shown = page.locator("#confusion td[style]").all_inner_texts()
    assert list(map(int, shown)) == counts.ravel().tolist()
    last = sw.redundancy(LAYERS, data)[-1]
    row = page.locator("#redundancy tbody tr").last.inner_text()
    assert all(part in row for part in (last.sentence, f"{last.predicted:.0%}"))
    assert f"{len(sw.vocabulary(LAYERS, order=3)):,}" in page.locator("#counts").inner_text()


def test_hostile_names_stay_text(visit, spec_report, data):
    page = visit(spec_report)
    assert page.title() == "<u onclick=a()>&.sight · Sightword report"
    assert page.locator("#confusion tbody th").all_text_contents() == list(data.classes)
    assert sorted(data.classes) == sorted(HOSTILE)
    assert "<img src=y>.npz" in page.locator("header").inner_text()
    page.locator(".chips label", has_text="odd").click()
    assert page.locator("article:visible h3").inner_text() == SAYS
    assert page.locator("#dimension span").inner_text().startswith(SAYS)
    assert [page.locator(tag).count() for tag in ("img", "script", "u")] == [1, 2, 0]


def test_the_vocabulary_works_by_keyboard_and_by_mouse(visit, spec_report, data):
    page, graph = visit(spec_report), sw.compile_spec(LAYERS)
    before = pixels(page.locator("article:visible .terms .sprite").first)
    tab_to(page, "[name=image]")
    page.keyboard.press("ArrowRight")
    assert np.abs(pixels(page.locator("article:visible .terms .sprite").first) - before).mean() > 5
    tab_to(page, "[name=sentence]")
    page.keyboard.press("ArrowLeft")
    assert page.locator("article:visible h3").inner_text() == "a flat edge"
    tab_to(page, "#region")
    page.keyboard.press("End")
    second = data.train.images[data.train.targets == 0][1:2]
    features = sw.Network(graph)(torch.from_numpy(second / np.float32(255)))[0]
    english, name, value = page.locator("#dimension :is(span, code, b)").all_inner_texts()
    assert (english, name) == (graph.columns[7].english, "edges/edge 90/r1c1")
    assert float(value) == pytest.approx(features[7].item(), abs=1e-4)
    page.locator("#regions").click(position={"x": 150, "y": 20})
    assert page.locator("#dimension code").inner_text() == "edges/edge 90/r0c1"


def test_maps_and_curves_follow_the_probe(visit, spec_report):
    page, curves = visit(spec_report), sw.tuning_curves(LAYERS)
    upright = page.locator(".channel").first
    assert pixels(upright.locator(".map"))[2:-2, 2:-2].max() < 20
    tab_to(page, "#angle")
    for _ in range(18):
        page.keyboard.press("ArrowRight")
    assert page.locator("#degrees").inner_text() == "90°"
    response = float(upright.locator(".response").inner_text())
    assert response == pytest.approx(curves.responses[0, 18], abs=0.01)
    for sprite in (upright.locator(".map"), page.locator(".turner .sprite")):
        lit = pixels(sprite)[2:-2, 2:-2].mean(2) > 100
        assert lit.any(1).all()
        assert lit.any(0).mean() < 0.25
    chart, cursor = (upright.locator(part).bounding_box() for part in ("svg", "line"))
    assert cursor["x"] + cursor["width"] / 2 == pytest.approx(
        chart["x"] + chart["width"] / 2, abs=2
    )
    upright.locator("svg").hover(position={"x": chart["width"] / 4, "y": 10})
    assert page.locator("#degrees").inner_text() == "45°"


def test_a_search_folder_shows_its_front_and_controls(visit, folder, run):
    page = visit(folder / "run.html")
    assert len(run.front) > 1
    assert page.locator(".front circle").count() == len(run.front)
    assert page.locator(".front .best").count() == 1
    first, last = (page.locator(".front circle").nth(n).bounding_box() for n in (0, -1))
    assert last["x"] > first["x"]
    assert last["y"] < first["y"]
    names = page.locator("#front .rows tbody th").all_inner_texts()
    assert names == [control.name for control in run.controls]
    assert f"{run.score:.1%}" in page.locator("#front").inner_text()
    assert page.locator("#ladder").count() == 0


def test_a_narrow_screen_never_scrolls_sideways(visit, folder, spec_report, run):
    for path in (spec_report, folder / "run.html"):
        page = visit(path, width=320)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator(".whisker").first.bounding_box()["width"] > 200


def test_a_modules_kernels_stand_beside_sobels(visit, folder, data):
    module = torch.nn.Conv2d(1, 3, 3, padding=1, bias=False)
    sobel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
    module.weight.data[:, 0] = torch.stack([sobel, sobel.T, 0 * sobel])
    sw.write_report(module, folder / "module.html", data=data)
    page = visit(folder / "module.html")
    assert page.locator("h2").all_inner_texts() == ["Probe"]
    for sprite in (page.locator("#sobel .sprite").first, page.locator(".channel .kernel").first):
        row = (shown := pixels(sprite))[len(shown) // 2]
        (red, _, blue), middle, right = row[8], row[len(row) // 2], row[-8]
        assert blue > 2 * red
        assert middle.min() > 230
        assert right[0] > 2 * right[2]
    captions = page.locator(".channel figcaption").all_inner_texts()
    assert "90°, selectivity" in captions[0]
    assert "closest: rise 0 " in captions[0]
    assert "silent" in captions[2]


def test_any_tuning_curves_can_be_turned(visit, folder):
    curves = sw.tuning_curves("layer a\ncorner", stimulus="corner", values=[60, 90], step=2)
    sw.write_report(curves, folder / "curves.html", title="a\udcff\u202eb")
    page = visit(folder / "curves.html")
    page.locator("#angle").press("End")
    assert page.locator("#degrees").inner_text() == "354°"
    assert page.locator("h1").inner_text() == "a\ufffd\ufffdb"
