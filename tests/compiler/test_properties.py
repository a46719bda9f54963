from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import FORMS, HARD_FORMS, specs

import sightword as sw

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")


@given(specs() | specs(forms=FORMS + HARD_FORMS))
def test_text_and_json_round_trip(text):
    graph = sw.compile_spec(text)
    printed = graph.to_spec()
    again = sw.compile_spec(printed)
    assert again == graph
    assert again.content_hash == graph.content_hash
    assert again.to_spec() == printed
    assert sw.Graph.from_json(graph.to_json()) == graph
    assert len({column.name for column in graph.columns}) == graph.dimensions


@given(specs() | specs(forms=FORMS + HARD_FORMS))
def test_formatting_keeps_the_meaning_and_settles(text):
    messy = (
        text.upper()
        .replace("A {A}° TEE", "a {a}° tee")
        .replace("} NEAR {", "} near {")
        .replace("=", " = ")
    )
    tidy = sw.format_spec(messy)
    assert sw.compile_spec(tidy) == sw.compile_spec(text)
    assert sw.format_spec(tidy) == tidy


SOUP = """edge junction stripe corner all and or unless at along across in top r1 define layer head
hidden says "x" "{a}" a x : , ( ) = + - * / 0 30 -1 2.5 1e999 4x2 reach reach= and= grid= k= min
ridge step not with slack any turn mirror of somewhere above > rounds= import shapes ring
border # \n \n \n""".split(" ")  # noqa: SIM905


@settings(max_examples=200)
@given(st.integers(0), st.sampled_from(["", sw.read_spec("garments").to_spec()]))
def test_any_text_compiles_or_gets_a_plain_message(seed, sound):
    random, words = Random(seed), sound.split(" ")
    for _ in range(1 if sound else 6):
        place = random.randrange(len(words))
        words[place : place + random.randint(0, 1)] = random.choices(SOUP)
    try:
        graph = sw.compile_spec(" ".join(words))
    except sw.SpecError as error:
        assert all(diagnostic.reason for diagnostic in error.diagnostics)
        assert not any(word in str(error) for word in ("Token", "pydantic", "NAME", "$END"))
    else:
        assert sw.compile_spec(graph.to_spec()) == graph
