import itertools
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import sightword as sw
from sightword.views.colours import AGAINST, FOR
from sightword.views.report.render import asset

SVG = "{http://www.w3.org/2000/svg}"
ANGLES = range(0, 180, 30)
MANY = "\n".join(
    f"edge {a} {op} edge {b} at {dx},1"
    for a, b, dx, op in itertools.product(ANGLES, ANGLES, (-1, 0, 1), ("and", "unless"))
)


@pytest.fixture
def dot(need):
    need(shutil.which("dot"), "Graphviz is not installed")


def boxes(drawing):
    """Each box's texts, by its name in the DOT source."""
    found = re.findall(r"^\s*(n\d+) \[label=<(.*)> fillcolor", drawing.source, re.MULTILINE)
    return {name: re.findall(r">([^<>]+)<", label) for name, label in found}


def links(drawing):
    titles = {name: texts[0].split("  ")[0] for name, texts in boxes(drawing).items()}
    found = re.findall(r'(n\d+) -> (n\d+)(?: \[label="?([^"\]]+?)"?(?: \w+=|\]))?', drawing.source)
    return {(titles[a], titles[b], *filter(None, [label])) for a, b, label in found}


def test_the_full_spec_folds_by_kind_and_shows_shapes():
    drawing = sw.draw_graph("full")
    shapes = [(texts[0], texts[-1]) for texts in boxes(drawing).values()]
    assert sorted(shapes) == sorted([
        ("image", "28×28"), ("edge ×6", "6×28×28"), ("corner", "28×28"),
        ("mean pool", "7×7×7 = 343"), ("normalise by layer", "343"),
        ("junction ×15", "15×14×14"), ("continuation ×6", "6×14×14"), ("bend ×6", "6×14×14"),
        ("stripe ×6", "6×14×14"), ("mean pool", "33×4×4 = 528"), ("normalise by layer", "528"),
        ("features", "871"), ("head prototypes", "a score for each class"),
    ])  # fmt: skip
    assert all(sentence.label in drawing.source for sentence in sw.read_spec("full").sentences)
    assert re.findall(r"<i>(layer .*?)</i>", drawing.source) == [
        "layer edges",
        "layer shapes cell=2",
    ]


def test_unfolded_sentences_link_to_the_words_they_read():
    found = links(sw.draw_graph("full", fold=False))
    assert {a for a, b in found if b == "bend 0"} == {"edge 0", "edge 30", "edge 150"}


def test_hidden_layers_are_not_pooled_and_words_outside_a_layer_are_drawn():
    spec = "layer a hidden\nx: ink and edge 0\nlayer b cell=4 grid=2 normalise=none\nx at 1,0"
    drawing = sw.draw_graph(spec, size=(40, 62))
    assert links(drawing) == {
        ("image", "ink"), ("image", "edge 0"), ("ink", "x"), ("edge 0", "x"), ("x", "x at 1,0"),
        ("x at 1,0", "mean pool"), ("mean pool", "features"), ("features", "head prototypes"),
    }  # fmt: skip
    assert ["x at 1,0", "10×16"] in boxes(drawing).values()


def test_focus_draws_one_sentence_term_by_term():
    found = links(sw.draw_graph("examples/garments", focus="hem"))
    assert found >= {
        ("edge 90", "and"), ("edge 0", "or", "at 0,-1"), ("corner", "or", "at 0,-1"),
        ("or", "and"), ("and", "unless"), ("edge 90", "unless", "unless at 0,1"), ("unless", "hem"),
    }  # fmt: skip
    assert not any("junction" in title for link in found for title in link)
    top = links(sw.draw_graph("examples/garments", focus="notch and hem at 0,3"))
    assert {("hem", "and", "at 0,3"), ("unless", "hem")} <= top


@pytest.mark.parametrize(
    "said", ["Junction  90 30°", "shapes/junction 30 90", "edge 30 and edge 90"]
)
def test_focus_takes_any_way_of_saying_it(said):
    expected = sw.draw_graph("full", focus="junction 30 90").source
    assert sw.draw_graph("full", focus=said).source == expected


def test_focus_mistakes():
    with pytest.raises(sw.SightwordError, match=r"no sentence `noch`; .*notch"):
        sw.draw_graph("examples/garments", focus="noch")
    with pytest.raises(sw.SightwordError, match="more than one sentence: a/ink; b/ink"):
        sw.draw_graph("layer a\nink\nlayer b\nink", focus="ink")


def test_two_hundred_sentences_fit_on_a_screen(dot):
    drawing = sw.draw_graph(MANY)
    assert len(boxes(drawing)) == 12
    assert {"… unless … ×108", "… and 100 more"} <= set(itertools.chain(*boxes(drawing).values()))
    svg = ElementTree.fromstring(drawing.to_svg())
    assert all(int(svg.get(side).removesuffix("pt")) < 1400 for side in ("width", "height"))


def test_a_page_s_votes_are_a_table_of_sentences_by_classes():
    page = """layer clues grid=7 and=geomean
      left:  edge 0 and corner over r1-5c0-2
      right: edge 0 and corner over r1-5c4-6
    head votes
      a: +5 left  -1 right
      b: +4 right  +1
    """
    source = sw.draw_graph(page).source
    cells = re.findall(r'<td width="26" bgcolor="#(\w+)"><font[^>]*>(.*?)</font>', source)
    assert [text for _, text in cells] == ["+5", "·", "−1", "+4"]
    (red, _, blue), _, (against_red, _, against_blue), _ = (bytes.fromhex(c) for c, _ in cells)
    assert blue > red and against_red > against_blue
    assert all(each in source for each in ("and=geomean", "over r1-5c0-2", "over r1-5c4-6"))


def test_twenty_sentences_can_be_read_on_one_sheet_of_a4(dot):
    svg = ElementTree.fromstring(sw.draw_graph("best/page-20").to_svg())
    width, height = (float(svg.get(side).removesuffix("pt")) for side in ("width", "height"))
    shrunk = min(1, 540 / width, 785 / height)  # Points, within margins of a centimetre.
    assert shrunk * min(float(each.get("font-size")) for each in svg.iter(f"{SVG}text")) >= 6.5


def test_pages_in_the_browser_have_the_pictures_colours():
    style = asset("page.css")
    assert f"--for: {FOR}; --against: {AGAINST};" in style


def test_hostile_text_stays_text(dot):
    says = "<b>&amp;</td> \\N \\G ]]> <script>"
    graph = sw.compile_spec("x: junction 0 90")
    detector = graph.layers[1].detectors[0].model_copy(update={"says": says + '"\x01\\'})
    top = graph.layers[1].model_copy(update={"detectors": (detector,)})
    graph = sw.Graph(layers=(graph.layers[0], top))
    svg = ElementTree.fromstring(sw.draw_graph(graph, focus="x").to_svg())
    assert f'shapes/x: {says}" \\' in [text.text for text in svg.iter(f"{SVG}text")]
    assert not list(svg.iter(f"{SVG}script"))
    links = ElementTree.fromstring(sw.draw_graph(graph).to_svg()).iter(f"{SVG}a")
    assert f'{says}" \\' in [link.get("{http://www.w3.org/1999/xlink}title") for link in links]


@pytest.mark.parametrize(
    ("name", "start"), [("g.png", b"\x89PNG"), ("g.SVG", b"<?xml"), ("g.pdf", b"%PDF")]
)
def test_the_command_writes_pictures(dot, cli, tmp_path, name, start):
    assert cli("graph", "layer1", "-o", tmp_path / name).code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_without_graphviz_dot_files_and_jupyter_still_work(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("graph", "full", "-o", tmp_path / "g.dot").code == 0
    assert (tmp_path / "g.dot").read_text("utf-8") == cli("graph", "full").out
    refused = cli("graph", "full", "-o", tmp_path / "g.png")
    assert refused.code == 2 and "apt install graphviz" in refused.err
    assert [path.name for path in tmp_path.iterdir()] == ["g.dot"]
    bundle = sw.read_spec("full")._repr_mimebundle_(include=None, exclude=None)
    assert list(bundle) == ["text/plain"] and "junction all" in bundle["text/plain"]


def test_a_graph_shows_itself_in_jupyter(dot):
    assert "junction ×15" in sw.read_spec("full")._repr_mimebundle_()["image/svg+xml"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "g.gif"], "must end in .dot, .svg, .png or .pdf"),
        (["--size", "8"], "at least 12×12"),
    ],
)
def test_mistakes_exit_with_2(cli, options, message):
    result = cli("graph", "full", *options)
    assert result.code == 2 and message in result.err


def test_a_drawing_too_large_to_lay_out_is_refused(monkeypatch):
    monkeypatch.setattr("sightword.views.draw.dot.MOST_LINKS", 100)
    with pytest.raises(sw.SightwordError, match="links and the limit is 100; fold it"):
        sw.draw_graph("full", fold=False).to_svg()


def test_the_command_never_imports_torch():
    program = (
        "import sys, atexit; from sightword.cli.app import main\n"
        "atexit.register(lambda: print({'torch', 'matplotlib'} & set(sys.modules)))\n"
        "main(['graph', 'full', '--size', '32'])"
    )
    out = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert b"digraph" in out and out.split()[-1] == b"set()"
