import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import specs

import sightword as sw

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")


@given(specs())
def test_text_and_json_round_trip(text):
    graph = sw.compile_spec(text)
    printed = graph.to_spec()
    again = sw.compile_spec(printed)
    assert again == graph
    assert again.content_hash == graph.content_hash
    assert again.to_spec() == printed
    assert sw.Graph.from_json(graph.to_json()) == graph
    assert len({column.name for column in graph.columns}) == graph.dimensions


@given(specs())
def test_formatting_keeps_the_meaning_and_settles(text):
    messy = text.upper().replace("A {A}° TEE", "a {a}° tee").replace("=", " = ")
    tidy = sw.format_spec(messy)
    assert sw.compile_spec(tidy) == sw.compile_spec(text)
    assert sw.format_spec(tidy) == tidy


SOUP = """edge junction stripe corner all and or unless at along across in top r1 define layer head
hidden says "x" "{a}" a x : , ( ) = + - * / 0 30 -1 2.5 1e999 4x2 reach reach= and= grid= k= min
ridge step # \n \n \n""".split(" ")  # noqa: SIM905


@given(st.lists(st.lists(st.sampled_from(SOUP), max_size=9).map(" ".join), min_size=20))
def test_any_text_compiles_or_gets_a_plain_message(texts):
    for text in texts:
        try:
            with warnings.catch_warnings():
                graph = sw.compile_spec(text)
        except sw.SpecError as error:
            assert all(diagnostic.reason for diagnostic in error.diagnostics)
            assert not any(word in str(error) for word in ("Token", "pydantic", "NAME", "$END"))
        else:
            assert sw.compile_spec(graph.to_spec()) == graph
