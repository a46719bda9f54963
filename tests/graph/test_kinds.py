import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import ARTICLE_WORDS, expressions

import sightword as sw
from sightword.compiler import extension
from sightword.compiler.libraries import built_in
from sightword.compiler.resolve import imports
from sightword.compiler.syntax.parse import parse
from sightword.graph.diagnostics import SpecText
from sightword.graph.kinds.definition_text import definition_text
from sightword.graph.kinds.library import Library, recognised
from sightword.migrations.definitions import read_definition

SUMS = st.recursive(
    st.sampled_from(["a", "step", "0", "1.50", "2e1", "30°"]),
    lambda part: st.builds(
        str.format,
        st.sampled_from(["{}+{}", "{} - {}", "{}*{}", "({})/{}", "-({})", "(-{})"]),
        part,
        part,
    ).filter(lambda text: "--" not in text),
    max_leaves=5,
)


def parsed(text):
    (definition,), mistakes = parse(SpecText("", tuple(text.split("\n"))))
    assert not mistakes
    return definition


@given(expressions(ARTICLE_WORDS, 6), SUMS, SUMS)
def test_a_definition_is_the_same_parsed_printed_and_migrated(body, one, other):
    text = (
        f'DEFINE x a b, c = {one}: {body} or edge {other} k=2 at {one},-1\n says "\\"{{{other}}}"'
    )
    definition = parsed(text)
    assert read_definition(text) == definition == parsed(definition_text(definition))


@pytest.mark.parametrize(
    "text", ["corner", "define x:", "define x: (corner", "define x: a\ndefine y: b"]
)
def test_stored_text_that_is_no_definition_is_refused(text):
    fields = json.loads(sw.compile_spec("corner").to_json()) | {"definitions": [text]}
    with pytest.raises(sw.SpecError, match="this is not one definition"):
        sw.Graph.from_json(json.dumps(fields))


def test_definitions_are_structure_in_json_and_text_in_python():
    graph = sw.compile_spec("define  x a  b: edge a and edge (b)\nx 0 30")
    (stored,) = json.loads(graph.to_json())["kinds"]
    assert stored["body"]["operator"] == "and" and "span" not in graph.to_json()
    assert graph.definitions == ("define x a, b: edge a and edge b",)
    assert sw.Graph(definitions=graph.definitions, layers=graph.layers) == graph


def test_the_prelude_defines_the_recognised_kinds_as_they_were_released():
    for name, kind in recognised().own.items():
        assert built_in().own[name].definition == kind.definition


@pytest.fixture
def longer_prelude(monkeypatch):
    more = [
        'define lone a: edge a unless edge a+90 says "a lone {a}° edge"',
        "define twin a: lone a and lone a at 2,0",
        "define cornered a: edge a and corner",
    ]
    known = [kind.definition for kind in built_in().own.values()]
    longer = Library([*known, *map(parsed, more)], None)
    for module in (imports, extension):
        monkeypatch.setattr(module, "built_in", lambda _: longer)
    extension.library_for.cache_clear()
    yield
    extension.library_for.cache_clear()


def test_a_sentence_keeps_the_kind_that_it_was_written_as(longer_prelude, monkeypatch):
    graph = sw.compile_spec("lone 30\ntwin 0")
    assert sw.compile_spec(graph.to_spec()) == graph and graph.definitions == ()
    assert [str(each) for each in sw.vocabulary(order=0, kinds="lone")][:2] == ["lone 0", "lone 30"]
    monkeypatch.undo()  # The Graph needs no prelude.
    lone, twin = sw.Graph.from_json(graph.to_json()).sentences[-2:]
    assert (lone.name, lone.english, twin.name) == (
        "shapes/lone 30",
        "a lone 30° edge",
        "shapes/twin 0",
    )


def test_a_new_kind_renames_nothing(longer_prelude):
    graph = sw.compile_spec("edge 0 and corner")
    assert graph.sentences[-1].name == "shapes/corner and edge 0" and graph.kinds == ()


def test_a_shadowed_kind_is_printed_as_the_built_in(longer_prelude):
    graph = sw.compile_spec("define lone: corner\nbuiltin.lone 0\nlone")
    assert [sentence.label for sentence in graph.sentences[-2:]] == ["builtin.lone 0", "lone"]
    assert sw.compile_spec(graph.to_spec()) == graph
