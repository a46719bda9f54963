"""The forms as text: what they mean, how they print, and what they leave to users' own names."""

import json
import warnings

import pytest

import sightword as sw

NEAR = 'define near s, t, room=2: s and t with slack room says "{s} near {t}"\n'


def top(text):
    with warnings.catch_warnings(action="error"):
        graph = sw.compile_spec(text)
        assert sw.compile_spec(graph.to_spec()) == graph == sw.Graph.from_json(graph.to_json())
    assert sw.compile_spec(sw.format_spec(text)) == graph
    return graph.sentences[-1]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        (
            "pixel and texture with slack 2",
            "brightness, together with fine texture within 4 pixels",
        ),
        ("edge 30 with any turn", "an edge at any angle"),
        ("edge 0 with weakest turn", "an edge at whichever angle gives least"),
        (
            "(edge 0 and pixel) with mirror",
            "[an upright edge, together with brightness], or its mirror image",
        ),
        (
            "2 of (brightspot, pixel, texture)",
            "at least 2 of these: a small bright spot; brightness; fine texture",
        ),
        ("pixel somewhere left", "brightness somewhere straight to the left"),
        ("not pixel > 0.5", "the absence of [brightness above 0.5]"),
        ("edge 90 of texture", "a flat edge in the map of fine texture"),
        (
            "texture of (border or pixel)",
            "fine texture in the map of [the rim of the picture, or brightness]",
        ),
        (NEAR + "near pixel (edge 0) room 3", "brightness near an upright edge"),
        (
            "import shapes\nhole or tee zoom 2",
            "a hole that is closed all round, or a T of two lines (2 times as large)",
        ),
        ("import shapes\ninside pixel", "ground that is closed in by brightness"),
    ],
)
def test_canonical_text_and_english(text, english):
    sentence = top(text)
    assert (sentence.text, sentence.english) == (text.splitlines()[-1], english)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1 of (ink, corner)", "ink or corner"),
        ("2 of (ink, corner)", "ink and corner"),
        (
            "2 of (ink at 1,0, corner, pixel) at 0,1",
            "2 of (pixel at 0,1, ink at 1,1, corner at 0,1)",
        ),
        ("ink with slack 1 with slack 2", "ink with slack 3"),
        ("ink with slack 0", "ink"),
        ("not ink and corner with slack 1", "(not ink) and (corner with slack 1)"),
        ("not ink at 1,0 > 0.5", "not ((ink at 1,0) > 0.5)"),
        ("junction 0 90 of ink", "edge 0 of ink and edge 90 of ink"),
        ("edge 0 of corner of ink at 1,0", "(edge 0 of (corner of ink)) at 1,0"),
        ("INK  WITH  Any Turn OVER top", "(ink with any turn) over top"),
    ],
)
def test_equivalent_sentences(one, other):
    assert top(one).detector == top(other).detector


def test_a_kind_takes_sentences_and_hands_them_on():
    text = NEAR + "define twice s, n: n of (s, near s (s at 3,0), not s)\ntwice (edge 0) 2"
    plain = "2 of (edge 0, edge 0 and edge 0 at 3,0 with slack 2, not edge 0)"
    assert top(text).detector.node.source == top(plain).detector.node
    assert top(text).text == "twice (edge 0) 2"


def test_a_kind_keeps_its_name_inside_a_form():
    sentence = top('define t a: edge a and corner says "a {a}° notch"\nt 30 with any turn')
    assert (sentence.text, sentence.english) == (
        "t 30 with any turn",
        "a 30° notch turned to any angle",
    )


def test_a_name_can_be_read_further_down_its_layer():
    assert top("x: corner\nx and x at 1,0").detector.node.names == {"x"}
    assert top("border: corner\nborder at 1,0").detector.node.names == {"border"}


def test_in_its_own_layer_a_name_yields_to_a_word_of_the_first_release():
    with pytest.warns(sw.SpecWarning, match="this is the built-in `ink`"):
        graph = sw.compile_spec("ink: corner\nink at 1,0")
    assert graph.sentences[-1].text == "builtin.ink at 1,0"


@pytest.mark.parametrize(
    "name",
    [
        "any",
        "mirror",
        "over",
        "of",
        "rounds",
        "count",
        "size",
        "slack",
        "turn",
        "somewhere",
        "above",
        "light",
        "border",
        "shapes",
    ],
)
def test_the_new_words_are_still_free_as_names_and_parameters(name):
    uses = [
        "layer a\nN: corner\nlayer b\nN and edge 0 unless N at 1,0",
        "define N a: edge a and corner\nN 30 or N (30+30)",
        "define k N, above_: junction N above_ at N/30,0\nk 30 60",
        "define k a, N=1: edge a at N,0\ndefine j b: k b N b/30 or k b N (b/10)\nj 30\nk 0 N 2",
        "define k a, b=1, c=1: edge a at b,c\ndefine j N: k 30 N 2\nj 3",
        "define k s, N=1: edge s at N,0\nlayer a N=2\nk 0\nk 30 N=3",
    ]
    for use in uses:
        ours, plain = (sw.compile_spec(use.replace("N", each)) for each in (name, "zz"))
        assert ours.to_spec().replace("builtin.", "") == plain.to_spec().replace("zz", name)
        assert sw.compile_spec(ours.to_spec()) == ours


def test_terms_count_a_library_s_kind_as_a_word_and_a_part_once():
    text = "import shapes\nlayer a hidden\nx: ring and blob with slack 3\nlayer b\nx\nedge 0 of x"
    assert sw.compile_spec(text).terms == 2 + 1 + 2


def test_a_graph_holds_the_library_kinds_that_it_uses():
    graph = sw.compile_spec("import shapes\nlayer a\nblob")
    assert {kind.name.text for kind in graph.kinds} >= {"blob", "_blob"}
    assert "tee" not in graph.to_json() and graph.definitions == ()
    assert sw.compile_spec("import shapes\ncorner") == sw.compile_spec("corner")
    assert graph.extend(["ring"]).sentences[-1].text == "ring"


@pytest.mark.parametrize(
    ("text", "old", "new", "reason"),
    [
        ("import shapes\nblob", '"cells": 1', '"cells": 2', "does not match its definition"),
        ("ink somewhere above", "270.0", "45", "looks above, below, left or right"),
        ("ink with mirror", '"how"', '"pose": [30, false], "how"', "no turned copies"),
        (
            "layer a rounds=2\nx: ink or x at 1,0",
            '"rounds": 2',
            '"rounds": null',
            "would allow a cycle",
        ),
        ("layer a\nx: ink\nnot x", '"op": "ref", "name": "x"', '"op": "itself"', "can read itself"),
    ],
)
def test_json_is_verified_too(text, old, new, reason):
    stored = json.dumps(json.loads(sw.compile_spec(text).to_json()))
    assert old in stored
    with pytest.raises(sw.SpecError, match=reason):
        sw.Graph.from_json(stored.replace(old, new))
