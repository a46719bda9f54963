import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sightword as sw
from sightword.graph.frozen import changed
from sightword.graph.heads import ClassVotes

PAGE = """size=28

layer clues grid=7
  gap:   blank over r3c3-5
  sole:  edge 90 over r5-6c1-5  from=0.1 to=0.5
  shaft: ink over r1-2c4-5

head votes
  Sandal:       +4 gap
  Sneaker:      +3 sole  -4 shaft  -2 gap
  "Ankle boot": +4 shaft  -2 gap  -1
"""


def test_a_page_is_canonical_and_tidy_as_it_stands():
    graph = sw.compile_spec(PAGE)
    assert graph.to_spec() == PAGE == sw.format_spec(PAGE)
    assert sw.Graph.from_json(graph.to_json()) == graph
    assert [column.name for column in graph.columns] == [
        "clues/gap/r3c3-5",
        "clues/sole/r5-6c1-5",
        "clues/shaft/r1-2c4-5",
    ]
    assert graph.head.classes[2] == ClassVotes(
        name="Ankle boot", votes=(("shaft", 4), ("gap", -2)), start=-1
    )
    assert (graph.images.size, graph.layers[0].normalise, graph.terms) == ((28, 28), "none", 3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ('"Ankle boot"', "Ankle  boot"),
        ('"Ankle boot"', "“Ankle boot”"),
        ("+3 sole  -4", "3 SOLE, − 4"),
        ("shaft  -2 gap\n", "shaft  # a comment\n\n\t-2 gap\n"),
        ("  from=0.1 to=0.5", "\n from = .1\nto=0.5"),
        ("layer clues grid=7\n", ""),
        ("head votes", "HEAD Votes size=28x28"),
        ("over r3c3-5", "OVER  r3c5-3"),
    ],
)
def test_as_people_type_it(old, new):
    typed = PAGE.replace(old, new)
    assert sw.compile_spec(typed) == sw.compile_spec(PAGE) == sw.compile_spec(sw.format_spec(typed))


@given(
    st.lists(
        st.text(min_size=1, max_size=90).map(lambda t: " ".join(t.split())),
        min_size=2,
        max_size=4,
        unique=True,
    )
)
def test_any_class_name_survives_the_text(names):
    names = [
        name
        for name in [*names, "layer", "define x", "#", "0"]
        if name.isprintable() and name.isascii() and name
    ]
    page = sw.compile_spec(PAGE)
    votes = (("gap", 1), ("sole", -2), ("shaft", 99))
    classes = [ClassVotes(name=name, votes=votes) for name in dict.fromkeys(names)]
    graph = page.with_head(changed(page.head, classes=classes))
    assert sw.compile_spec(graph.to_spec()) == graph
    assert sw.format_spec(graph.to_spec()) == graph.to_spec()


def test_long_lines_run_on_within_80_columns():
    names = [f"a_rather_long_name_{n}" for n in range(9)]
    lines = [
        f"{name}: brightline 150 scale 2 unless ink at {n},1 over r1-2c3-4 from=0.011 to=0.25"
        for n, name in enumerate(names)
    ]
    graph = sw.compile_spec(
        "\n".join([*lines, "head votes", "a: " + " ".join(f"+2 {n}" for n in names), "b:"])
    )
    text = graph.to_spec()
    assert max(map(len, text.splitlines())) <= 80
    assert sw.compile_spec(text) == graph and sw.format_spec(text) == text


def test_settings_after_from_belong_to_the_sentence_above():
    page = "layer clues\nlong_name_of_a_sentence: brightline 150 scale 12 over r1-2c3-4{}"
    page += "\nother: ink over top\nhead votes"
    graph = sw.compile_spec(page.format(" gamma=0.25 contrast=4 pool=max from=0.1 to=0.2"))
    assert graph == sw.compile_spec(page.format("\nfrom=0.1 to=0.2 gamma=0.25 contrast=4 pool=max"))
    text = graph.to_spec()
    assert max(map(len, text.splitlines())) <= 80
    assert sw.compile_spec(text) == graph and sw.format_spec(text) == text


@pytest.mark.parametrize(
    ("released", "meaning"),
    [
        ("layer a\nover: ink\nlayer b\nover and edge 0", "layer a\nx: ink\nlayer b\nx and edge 0"),
        ("define f over=1: ink at over,0\nf over 2", "ink at 2,0"),
        ("define over top=1: ink at top,0\ncorner and over top 2", "corner and ink at 2,0"),
        (
            "define f over, r1: edge over at r1,0\ndefine g over, r1: f over r1\ng 30 1",
            "edge 30 at 1,0",
        ),
        ("define f over=0: edge over\nf over step", "edge 30"),
        (
            "size=2\ntemperature=1\ndefine f size=1, temperature=0: ink at size,temperature\nf",
            "ink at 2,1",
        ),
        (
            "define f from=0, to=0: ink at from,to\ncorner\nfrom=2\ncorner and f to=1",
            "corner and ink at 2,1",
        ),
    ],
)
def test_the_new_words_keep_the_meaning_that_a_spec_gives_them(released, meaning):
    graph, expected = sw.compile_spec(released), sw.compile_spec(meaning)
    ours, theirs = (each.sentences[-1] for each in (graph, expected))
    assert ours.detector.pooling == theirs.detector.pooling and graph.images.size is None
    assert (
        ours.detector.node.model_dump_json().replace('"over"', '"x"')
        == theirs.detector.node.model_dump_json()
    )
    assert sw.compile_spec(graph.to_spec()) == graph


def test_a_size_beside_a_kind_s_option_of_that_name_stands_on_the_head_line():
    graph = sw.compile_spec("define f size=1: ink at size,0\nf\nhead ridge size=30x20")
    assert graph.to_spec().endswith("head ridge size=30x20\n") and graph.images.size == (30, 20)


@pytest.mark.parametrize(
    ("spec", "terms"),
    [
        ("layer a\nedge all", 6),
        ("layer a\nedge 0 and edge 90 unless corner", 3),
        ("layer a hidden\nx: ink and edge 0\nlayer b\nx\nx and x at 1,0", 5),
        ("define f a: edge a unless corner or ink\nlayer a\nf all", 9),
    ],
)
def test_terms(spec, terms):
    assert sw.compile_spec(spec).terms == terms


@pytest.mark.parametrize(
    ("sentence", "english"),
    [
        ("edge 0 over all", "an upright edge, on average in the whole picture"),
        ("darkspot over all pool=max", "a small dark spot, anywhere in the picture"),
        ("blank over r3", "blank black ground, on average across the middle"),
        (
            "brightline 30 over c0-1",
            "a thin bright line slanting steeply up to the right (30°),"
            " on average down the left side",
        ),
        (
            "rise 90 over r5c3 pool=max",
            "a flat edge (brighter on its lower side), anywhere in the lower centre",
        ),
        (
            "ink unless edge 90 scale 2 at -1,0 over top-right",
            "ink (anything but black), unless there is a flat edge (blurred over 2 pixels)"
            " 2 pixels to the left, on average in the top right",
        ),
        (
            "junction 0 120 over r3c3",
            "an upright edge meeting an edge slanting gently down to the right (120°),"
            " on average in the centre",
        ),
    ],
)
def test_english(sentence, english):
    assert sw.compile_spec(f"layer a cell=2\n{sentence}").columns[0].english == english


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("head", "classes", 0, "votes"), [["strap", 1]], "the votes name `strap`"),
        (("head", "classes", 0, "name"), "Sneaker", "each named once"),
        (("layers", 0, "detectors", 0, "pooling", "over"), None, "each sentence is one number"),
        (("layers", 0, "detectors", 0, "pooling", "over"), [[0, 7], [0, 0]], "inside the 7×7 grid"),
    ],
)
def test_json_is_validated_like_text(path, value, message):
    target = data = json.loads(sw.compile_spec(PAGE).to_json())
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = value
    with pytest.raises(sw.SpecError, match=message):
        sw.Graph.from_json(json.dumps(data))
