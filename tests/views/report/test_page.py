"""Reports as a browser shows them."""

import io

import numpy as np
import pytest
import torch
from bars import SPEC, bars
from PIL import Image

import sightword as sw
from sightword.search.result import verdict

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
    sw.write_report(spec, folder / "spec.html", data=data, compare=SPEC, seeds=1)
    return folder / "spec.html"


@pytest.fixture(scope="module")
def run(folder, data):
    base = "layer edges grid=1\npixel\nedge 30\nhead ridge"
    options = {"budget": 2, "candidates": 16, "passes": 0, "words": ["edge 0"], "order": 1}
    result = sw.search_spec(base, data, out=folder / "run", sentences_only=True, **options)
    sw.write_report(folder / "run", folder / "run.html")
    return result


def pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), float)


def tab_to(page, selector):
    for _ in range(200):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the Tab key never reaches {selector}")


def test_the_figures_are_those_that_the_other_functions_give(visit, spec_report, data):
    page = visit(spec_report)
    assert page.locator("h2").all_inner_texts() == [
        "How good it is",
        "What it gets wrong",
        "What it looks for, and where",
        "What would fool it",
        *("Ladder", "Redundancy", "Possible sentences", "Probe"),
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
        *2
        * [
            "{:+z.1f} {:+z.1f} to {:+z.1f}".format(
                *100 * np.array([whole.value - base.value, *whole.difference_interval])
            )
        ],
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
    assert (english, name) == ("a flat edge, in the bottom right", "edges/edge 90/r1c1")
    assert float(value) == pytest.approx(features[7].item(), abs=1e-4)
    page.locator("#regions").click(position={"x": 150, "y": 20})
    assert page.locator("#dimension code").inner_text() == "edges/edge 90/r0c1"


def test_maps_and_curves_follow_the_probe(visit, spec_report):
    page, curves = visit(spec_report), sw.tuning_curves(LAYERS)
    upright = page.locator(".channel").first
    response = float(upright.locator(".response").inner_text())
    assert response == pytest.approx(curves.responses[0, 0], abs=0.01)
    for sprite in (upright.locator(".map"), page.locator(".turner .sprite")):
        lit = pixels(sprite)[2:-2, 2:-2].mean(2) > 100
        assert lit.any(1).all()
        assert lit.any(0).mean() < 0.25
    tab_to(page, "#angle")
    for _ in range(18):
        page.keyboard.press("ArrowRight")
    assert page.locator("#degrees, #article").all_inner_texts() == ["90°", "0°"]
    assert pixels(upright.locator(".map"))[2:-2, 2:-2].max() < 20
    chart, cursor = (upright.locator(part).bounding_box() for part in ("svg", "line"))
    assert cursor["x"] + cursor["width"] / 2 == pytest.approx(
        chart["x"] + chart["width"] / 2, abs=2
    )
    quarter = {"x": chart["width"] / 4, "y": 10}
    upright.locator("svg").hover(position=quarter)
    for event in ("pointerdown", "pointermove", "pointercancel"):  # A finger that scrolls.
        touch = {"pointerType": "touch", "buttons": 1, "clientX": chart["x"] + 5}
        upright.locator("svg").dispatch_event(event, touch)
    assert page.locator("#degrees").inner_text() == "90°"
    upright.locator("svg").click(position=quarter)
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
        assert red > 2 * blue
        assert middle.min() > 230
        assert right[2] > 2 * right[0]
    captions = page.locator(".channel figcaption").all_inner_texts()
    assert "0° (90°), selectivity" in captions[0]
    assert "closest: rise 0 " in captions[0]
    assert "silent" in captions[2]


def test_any_tuning_curves_can_be_turned(visit, folder):
    curves = sw.tuning_curves("layer a\ncorner", stimulus="corner", values=[60, 90], step=2)
    sw.write_report(curves, folder / "curves.html", title="a\udcff\u202eb")
    page = visit(folder / "curves.html")
    page.locator("#angle").press("End")
    assert page.locator("#degrees").inner_text() == "354°"
    assert page.locator("h1").inner_text() == "a\ufffd\ufffdb"


def test_after_back_the_panels_show_what_the_controls_say(browser, spec_report, folder):
    page = browser.new_page()
    page.goto(spec_report.as_uri() + "#probe")
    page.locator(".chips label", has_text="odd").click()
    page.locator(".images label").nth(2).click()
    page.locator("#angle").press("End")
    (folder / "other.html").write_text("elsewhere")
    page.goto((folder / "other.html").as_uri())
    page.go_back()
    page.wait_for_timeout(200)
    sentence, image = (page.input_value(f"[name={name}]:checked") for name in ("sentence", "image"))
    assert page.locator("article").nth(int(sentence)).is_visible()
    for section, frame in (("vocabulary", image), ("probe", page.input_value("#angle"))):
        assert page.evaluate(f"{section}.style.getPropertyValue('--frame')") == frame
    page.close()


def test_a_sentence_s_maps_share_one_scale_and_print_their_peaks(visit, spec_report):
    page = visit(spec_report)
    for image in (0, 4):
        page.locator(".images label").nth(image).click()
        peaks = [float(text) for text in page.locator("article:visible .peak").all_inner_texts()]
        tiles = page.locator("article:visible .terms .sprite").all()
        lightest = [pixels(tile)[2:-2, 2:-2].sum(2).max() for tile in tiles]
        assert peaks[2] <= min(peaks[:2]) < max(peaks)
        assert np.argmax(lightest) == np.argmax(peaks) and lightest[2] < max(lightest) - 30


def test_the_marked_region_and_the_legend_follow_the_image(visit, spec_report):
    page, marked = visit(spec_report), set()
    values = page.evaluate("numbers.vocabulary.sentences[2].values")
    for image, own in enumerate(values):
        page.locator(".images label").nth(image).click()
        marked.add(page.locator("#regions .box").get_attribute("data-index"))
        shown = page.locator("#dimension b, #brightest").all_inner_texts()
        assert [*map(float, shown)] == [max(own)] * 2
    assert len(marked) > 1


def test_patches_come_from_the_regions_that_are_kept(visit, folder):
    images = np.zeros((20, 12, 12), np.uint8)
    images[:, 1, 1], images[:, 10, 10] = 255, np.arange(20) + 99
    data = (images, ["a", "b"] * 10)
    spec = "layer a grid=2\npixel in r1c1\npixel over r1c1\nhead ridge"
    sw.write_report(spec, folder / "kept.html", data=data, redundancy=False)
    styles = (
        visit(folder / "kept.html")
        .locator(".patches .box")
        .evaluate_all("boxes => boxes.map(box => parseFloat(box.style.left))")
    )
    assert len(styles) == 12 and min(styles) > 50


def test_the_border_does_not_widen_a_curve(visit, folder):
    sw.write_report("layer a\nedge 0\nedge 30\nedge 90", folder / "edges.html")
    page = visit(folder / "edges.html")
    curves = [
        each.get_attribute("points").split() for each in page.locator(".channel polyline").all()
    ]
    widths = [sum(float(point.split(",")[1]) < 54 for point in curve[:-1]) for curve in curves]
    assert max(widths) - min(widths) <= 2
    assert "The rim of each map is left out" in page.locator("#probe").inner_text()


def test_a_search_says_in_words_what_it_found(visit, folder, data, run):
    page = visit(folder / "run.html")
    assert page.locator("#verdict").inner_text().endswith(" ".join(verdict(run)))
    last = page.locator("#found li").last
    assert run.graph.sentences[-1].exact not in last.inner_text()
    last.locator("summary").click()
    assert run.graph.sentences[-1].exact in last.inner_text()
    sw.write_report(sw.search_spec(SPEC, data, budget=0, sentences_only=True), folder / "none.html")
    text = visit(folder / "none.html").locator("#front").inner_text()
    assert "kept none. No gain over the base" in text and "lead" not in text


def test_a_rung_shows_its_gain_over_the_one_before(visit, folder, data):
    spec = "layer a grid=1\npixel\nlayer b grid=1\nedge 0\nlayer c grid=1\nedge 90\nhead ridge"
    sw.write_report(spec, folder / "ladder.html", data=data, redundancy=False)
    page = visit(folder / "ladder.html")
    assert "keeps all that the row above has" in page.locator("#ladder .note").first.inner_text()
    scores, gains = (
        [
            *map(
                float,
                page.locator(f"#ladder :is(.base, .step) [data-name={name}] b").all_inner_texts(),
            )
        ]
        for name in ("accuracy", "gain")
    )
    assert gains == pytest.approx(np.diff(scores), abs=0.11) and gains[0] > 5


def test_a_wide_matrix_says_that_it_scrolls_and_pairs_count_both_ways(visit, folder):
    images, labels = bars(240, noise=250)[0], np.arange(240) % 15
    data = sw.load_data((images, labels))
    sw.write_report(SPEC, folder / "wide.html", data=data, redundancy=False)
    assert visit(folder / "wide.html", 360).locator("#confusion .more").is_visible()
    page = visit(folder / "wide.html", 1400)
    assert not page.locator("#confusion .more").is_visible()
    counts = np.array(page.locator("#confusion td[style]").all_inner_texts(), int).reshape(15, 15)
    both = np.triu(counts + counts.T, 1)
    one, other = np.unravel_index(both.argmax(), both.shape)
    assert f"both ways: {one} and {other} ({both.max()})" in page.locator("#confusion").inner_text()


def test_what_would_fool_it_and_the_curve_of_misses(visit, folder):
    images, labels = bars(300, noise=140)
    data = sw.load_data((images, np.where(labels == "flat", "flat", "other")))
    model = sw.fit_model("layer a grid=2\nedge all\nhead ridge", data, recall={"flat": 0.95})
    sw.write_report(model, folder / "trust.html", data=data, redundancy=False)
    page = visit(folder / "trust.html")
    turned = (
        model.predict(np.rot90(data.test.images, axes=(2, 3)))
        == np.array(data.classes)[data.test.targets]
    )
    row = page.locator("#trust tr", has_text="turned a quarter")
    assert row.locator("b").first.inner_text() == f"{100 * turned.mean():.1f}"
    assert row.locator(".worse").count() == 1
    alarms, flat = model.predict(data.test) == "flat", data.test.targets == 0
    place = [float(page.locator("#trust circle").get_attribute(key)[:-1]) for key in ("cx", "cy")]
    assert place == pytest.approx(
        [100 * alarms[~flat].mean(), 100 * (~alarms[flat]).mean()], abs=0.1
    )
    assert "Set to find 95% of flat" in page.locator("#trust").inner_text()
