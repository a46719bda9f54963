"""Every form is drawn, taken apart and explained."""

import numpy as np
import pytest
from bars import bars, write_npz

import sightword as sw
from sightword.runtime.network import Network
from sightword.views.inputs import as_batch
from sightword.views.show.maps import sentence_maps
from sightword.views.show.terms import reach, steps_of

SPEC = """\
import shapes
define near s, t: s and t with slack 2
layer fill rounds=9 hidden
  out: not pixel and (border or out with slack 1)
layer top grid=2
  vote: 2 of (out, edge 0 of texture, pixel somewhere above > 0.5)
  both: near vote (rise 0 at 1,0) with mirror at 0,1
  grain: edge 0 with weakest turn
  marks: inside pixel or blob pool=count
head ridge
"""
GRAPH = sw.compile_spec(SPEC)
NAMED = {sentence.label: sentence for sentence in GRAPH.sentences}


def test_steps_run_from_the_innermost_form_out():
    def said(name):
        steps = steps_of(NAMED[name])
        return [([t.label for t in s.terms], s.operator, s.result.label) for s in steps]

    assert said("vote") == [
        (["texture"], "edge 0 of", "(a)"),
        (["pixel"], "somewhere above", "(b)"),
        (["(b)"], "> 0.5", "(c)"),
        (["out", "(a)", "(c)"], "2 of", "vote"),
    ]
    assert [operator for _, operator, _ in said("both")] == [
        "with slack 2",
        "and",
        "with mirror",
        "",
    ]
    assert said("marks") == [(["pixel"], "inside", "(a)"), (["blob", "(a)"], "or", "marks")]


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("pixel with slack 2", (-3, -3, 4, 4)),
        ("pixel at 3,0 with mirror", (-4, -1, 5, 2)),
        ("pixel at 3,0 with any turn", (-4, -4, 5, 5)),
        ("edge 0 of corner", (-2, -2, 3, 3)),
    ],
)
def test_the_pixels_that_a_form_reads(text, box):
    graph = sw.compile_spec(f"layer a\n{text}")
    assert reach(graph, graph.sentences[0]) == box


def test_drawings_name_the_loop_and_the_forms():
    assert all(text in sw.draw_graph(GRAPH).source for text in ("rounds=9", "the round before"))
    focused = sw.draw_graph(GRAPH, focus="both").source
    assert all(text in focused for text in ("with mirror", "2 of", "edge 0 of", "&gt; 0.5"))


def test_an_explanation_shows_the_copy_that_was_pooled():
    image, network = (
        bars(1)[0][:, None],
        Network(sw.compile_spec("layer a grid=1 normalise=none\nedge 0 with weakest turn")),
    )
    shown = sentence_maps(network.graph, image)[network.graph.sentences[0]]
    assert shown.mean() == pytest.approx(float(network(as_batch(image))), rel=1e-4)


def test_pictures_explanations_and_the_report(tmp_path):
    data = sw.load_data(write_npz(tmp_path / "bars.npz"))
    model, image = sw.fit_model(GRAPH, data), data.test.images[0]
    assert sw.show_sentence(GRAPH, image, [*NAMED]).to_bytes()[:4] == b"\x89PNG"
    why = sw.explain(model, image)
    assert np.isclose(why.baseline + sum(why.contributions.values()), why.lead)
    assert "counted in the top left" in GRAPH.columns[-4].english
    sw.write_report(GRAPH, tmp_path / "report.html", data=data)
    assert "at whichever angle gives least" in (tmp_path / "report.html").read_text("utf-8")
