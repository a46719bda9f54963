import pytest

import sightword as sw

L1 = "layer edges grid=7\nedge all\ncorner\n"
L2 = L1 + "layer shapes cell=2 crop=1 grid=4\n"

SAME = [
    ("junction 30 90", L2 + "junction 30 90\nhead prototypes per_class=20"),
    ("junction 30 90", "junction 90 30"),
    ("junction 30 90", "edge 90 and edge 30"),
    ("junction 30 90", "junction 210 -90"),
    ("junction 30 90", "junction b=30 a=90"),
    ("junction 30 90", "JUNCTION   30°\t90 °  # note"),
    ("junction 30 90", "\ufeff\r\n junction\u00a030 90\r\n\r\n"),
    ("junction 30 90", "junction 15*2 (100 - 10)"),
    ("edge 0 at -1,0", "edge 0 at −1, 0"),
    ("continuation 0", "continuation 180"),
    ("continuation 0", "edge 0 and edge 0 at 0,1"),
    ("continuation 90", "edge 90 and edge 90 at -1,0"),
    ("continuation 0 reach 2", "continuation 0 reach = 2"),
    ("continuation 0 reach 2", "reach=2\ncontinuation 0"),
    ("continuation 0 reach 2", "continuation 0\nreach=2\nreach=2"),
    ("continuation 0 reach 2", "continuation 0 2"),
    ("continuation 0", "reach=2\ncontinuation 0 reach 1"),
    ("stripe 0", "stripe 0\nreach=2"),
    ("stripe 0", "edge 0 and (edge 0 at 2,0 or edge 0 at -2,0)"),
    ("bend 0", "edge 0 and (edge 30 or edge 150) at 0,1"),
    ("orientations=4\nbend 0", "orientations=4\nedge 0 and (edge 45 or edge 135) along 0"),
    ("orientations=7\nedge 25.7", "orientations=7\nedge step"),
    ("junction 0 90 and=geomean", "junction 0 90\nAND = Geomean"),
    ("(edge 0 and corner at 1,0) at 1,2", "edge 0 at 1,2 and corner at 2,2"),
    ("corner at 1,0 at -1,0", "corner"),
    ("edge 0 across 0 2", "edge 0 at 2,0"),
    (
        "edge 0 and corner or edge 90 unless edge 30",
        "((edge 0 and corner) or edge 90) unless edge 30",
    ),
    ("(edge 0 and corner) and edge 90", "edge 0 and (corner and edge 90)"),
    ("edge 0 or corner or edge 0", "corner or edge 0"),
    ("corner", "normalise=layer\ncorner"),
    ("rise 450", "rise 90"),
    ("edge 0 in top", "edge 0 in r1, r0"),
    ("edge 0 in top bottom", "edge 0"),
    ("edge 0 grid=2 in top-right", "edge 0 in r0c1 grid=2x2"),
    ("edge 0 scale 2", "scale=2\nedge 0"),
    ("edge 0\nhead prototypes per_class=5", "head prototypes\nedge 0\nper_class=5"),
    ('x: corner says "a  tip"', "X: corner\n  says “a tip”"),
    ("gamma=0.5\nlayer a\nedge 0\nlayer b\ncorner", "layer a gamma=.5\nedge 0\nlayer b\ncorner"),
]

DIFFERENT = [
    ("edge 0 and corner at 1,0", "edge 0 at -1,0 and corner"),
    ("rise 0", "rise 180"),
    ("edge 0 unless corner", "corner unless edge 0"),
    ("edge 0 unless corner", "edge 0 unless corner k=2"),
    ("(edge 0 and corner) and edge 90 and=geomean", "edge 0 and corner and edge 90 and=geomean"),
    ("junction 0 90\nbend 0", "bend 0\njunction 0 90"),
    ("junction 0 90", "junction 0 90\nhead ridge"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_equivalent_specs(one, other):
    first, second = sw.compile_spec(one), sw.compile_spec(other)
    assert first == second
    assert hash(first) == hash(second)
    assert first.content_hash == second.content_hash
    assert first.to_spec() == second.to_spec()


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_specs(one, other):
    first, second = sw.compile_spec(one), sw.compile_spec(other)
    assert first != second
    assert first.content_hash != second.content_hash


def labels(text):
    return [s.label for s in sw.compile_spec(text).sentences if s.layer.name != "edges"]


TEE = "define tee a, reach=1: edge a and edge a+90 along a reach\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("orientations=3\njunction all", ["junction 0 60", "junction 0 120", "junction 60 120"]),
        ("orientations=3\njunction 60 all", ["junction 0 60", "junction 60 120"]),
        ("orientations=2\nrise all", ["rise 0", "rise 90", "rise 180", "rise 270"]),
        (
            "orientations=2\ncorner unless edge all",
            ["corner unless edge 0", "corner unless edge 90"],
        ),
        (TEE + "orientations=2\ntee all\nreach=3", ["tee 0 reach 3", "tee 90 reach 3"]),
        (TEE + "tee 180 reach 1", ["tee 0"]),
        ("define x a b: edge a and edge b and corner\nx 90 30", ["x 30 90"]),
        ("define far a: continuation a reach 3\nfar 0\nreach=2", ["far 0"]),
        ("define soft k=2: edge 0 unless corner k=k\nsoft k=3\nsoft", ["soft k 3", "soft"]),
        ("bend 0\nbend 0 and=product", ["bend 0 and=min", "bend 0 and=product"]),
        ("corner in r0\ncorner in c1-2", ["corner in r0", "corner in c1-2"]),
        ("corner and edge 0 along 30 2", ["corner and edge 0 along 30 2"]),
        ("épaule: junction 0 30", ["épaule"]),
    ],
)
def test_what_a_line_expands_to(text, expected):
    assert labels(text) == expected
    graph = sw.compile_spec(text)
    assert sw.compile_spec(graph.to_spec()) == graph


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("define corner: edge 0 and edge 90\ncorner", "junction 0 90"),
        ("define edge a: builtin.edge a at 1,0\nedge 30", "edge 30 at 1,0"),
        ("define edge a: corner\njunction 0 90", "junction 0 90"),
        ("define junction a: edge a or corner\njunction 30", "edge 30 or corner"),
        ("ink: ink and corner", "ink and corner"),
    ],
)
def test_own_names_shadow_built_ins_but_not_inside_the_prelude(text, meaning):
    graph, plain = sw.compile_spec(text), sw.compile_spec(meaning)
    assert graph.layers[0] == plain.layers[0]
    assert graph.layers[1].detectors[0].node == plain.layers[1].detectors[0].node
    assert sw.compile_spec(graph.to_spec()) == graph


def test_a_named_sentence_shadows_a_word_in_the_layers_above():
    graph = sw.compile_spec("layer a\ncorner: junction 0 90\nlayer b\ncorner\nbuiltin.corner")
    assert [d.node.op for d in graph.layers[1].detectors] == ["ref", "word"]
    assert sw.compile_spec(graph.to_spec()) == graph


def test_a_hidden_layer_gives_no_columns_and_cells_are_inherited():
    graph = sw.compile_spec("layer a hidden cell=2\nx: corner\nlayer b grid=2x3\nx\nedge 0")
    assert graph.dimensions == 12
    assert [layer.cell for layer in graph.layers] == [2, 2]
    assert [c.name for c in graph.columns[2:4]] == ["b/x/r0c2", "b/x/r1c0"]


def test_every_dimension_has_its_own_name_and_english():
    graph = sw.read_spec("full")
    assert len({c.name for c in graph.columns}) == len({c.english for c in graph.columns}) == 871
    english = {column.name: column.english for column in graph.columns}
    assert english["shapes/junction 30 90/r0c3"] == (
        "an edge slanting steeply up to the right (30°) meeting a flat edge,"
        " on average in the top right"
    )
    assert english["edges/corner/r3c6"] == (
        "a corner or slanting edge, on average in the middle right (r3c6 of 7×7)"
    )
    assert "one straight edge between" in english["shapes/junction 30 60/r0c0"]
    assert "an upright edge followed, 2 pixels along, by an edge" in english["shapes/bend 0/r0c0"]


def test_wording_fills_in_parameters_and_runs_nothing():
    graph = sw.compile_spec(TEE + 'says "{a}° into {a+90}°, {reach} cells on"\ntee 120')
    assert graph.sentences[-1].english == "120° into 30°, 1 cell on"
    for braces in ("{a.__class__}", "{and}", "{}"):
        with pytest.raises(sw.SpecError, match="is not a parameter or a sum"):
            sw.compile_spec(f'{TEE}says "{braces}"')


def test_formatting_keeps_comments_and_order():
    messy = (
        "\n\n# top\nDEFINE t a,reach = 1 : edge a and edge a + 90 along a -reach\n"
        'says "A # B"\n\n\n\nlayer  e   grid = 7 # Why\n# About T\n'
        "\t\tT 30°\nx :( edge 0 or corner )at -1 , 0 in TOP,left\nhead ridge\n# end"
    )
    assert sw.format_spec(messy) == (
        "# top\ndefine t a, reach=1: edge a and edge a+90 along a -reach\n"
        '  says "A # B"\n\nlayer e grid=7  # Why\n  # About T\n'
        "  t 30\n  x: (edge 0 or corner) at -1,0 in top left\nhead ridge\n# end\n"
    )


def test_the_grammar_has_no_conflicts(root, caplog):
    import logging

    from lark import Lark, logger

    with caplog.at_level(logging.DEBUG, logger=logger.name):
        text = (root / "grammar/sightword.lark").read_text(encoding="utf-8")
        Lark(text, parser="lalr", lexer="basic", start=["line", "sum"], debug=True)
    assert "conflict" not in caplog.text.lower()
