"""The two levels of English: everyday words, and the exact measurement."""

import re

import pytest
from hypothesis import given, seed, settings
from strategies import DEFINITION, FORMS, HARD_FORMS, pages, specs

import sightword as sw
from sightword.graph.describe.plain import Phrasebook, Trait
from sightword.graph.words import WORDS, choices

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
GROUNDS = None, "black", "white"


def page(*lines):
    return sw.compile_spec("\n".join(["import shapes", *lines, "head votes"]))


@pytest.mark.parametrize(
    ("line", "unknown", "on_black", "on_white"),
    [
        (
            "darkline 0 scale 2 over r3-6c3",
            "a dark upright line in the bottom middle",
            "a dark upright gap in the bottom middle",
            "a dark upright stroke in the bottom middle",
        ),
        (
            "rise 90 over r3c0",
            "the top edge of something bright in the middle left",
            "the top edge of something in the middle left",
            "the bottom edge of something in the middle left",
        ),
        ("blank over r0", "the top is black", "the top is empty", "the top is black"),
        ("band 100 over r0", "the top is white", "the top is white", "the top is empty"),
        (
            "inside pixel over r3c3",
            "a hole closed in by bright patches in the centre",
            "a hole in the centre",
            "a hole closed in by bright patches in the centre",
        ),
    ],
)
def test_the_ground_decides_between_gap_and_stroke(line, unknown, on_black, on_white):
    said = [page(line).plain_english(ground)[0] for ground in GROUNDS]
    assert said == [unknown, on_black, on_white]


@pytest.mark.parametrize(
    ("line", "english"),
    [
        ("edge 0 with weakest turn over all", "strong edges in every direction, overall"),
        ("darkspot over all pool=max", "a small dark spot anywhere"),
        ("darkspot over all", "small dark spots overall"),
        ("darkspot over c0 pool=max", "a small dark spot somewhere down the left side"),
        ("darkspot > 0.1 over r0 pool=count", "separate small dark spots across the top"),
        ("edge 30 with any turn over r0c0", "an outline at any angle, in the top left"),
        ("band 25 over all light=relative from=0 to=0.2", "relatively dark patches overall"),
        (
            "edge 0 scale 4 with strongest turn over all",
            "strong coarse edges in at least one direction, overall",
        ),
        (
            "rise 210 with mirror over r6c6",
            "the steep slanting side edge of something in the bottom right",
        ),
        ("band 50 over c3 gamma=0.25", "the strip down the middle is very dark but not black"),
        ("blank over r0 from=0 to=0.2", "the top is partly empty"),
        ("pixel over r0 from=0 to=0.05", "the top is not black"),
        ("not ink over r0", "the top is empty"),
        ("not hole over r0", "no hole across the top"),
        ("not ink with slack 2 over r0", "nothing in or near the top"),
        ("(not ink) with slack 2 over r0", "empty space in or near the top"),
        ("ink somewhere left over r3c3", "something somewhere left of the centre"),
        ("ink at 0,-5 over r3c3", "something above the centre"),
        ("junction 0 90 over r3c3", "an upright edge meeting a flat edge in the centre"),
        ("junction 30 60 over r3c3", "an edge between steep uphill and uphill in the centre"),
        ("continuation 90 over r6", "a long flat edge across the bottom"),
        ("bend 0 over r6", "an upright edge that bends across the bottom"),
        ("stripe 0 over r6", "a pair of parallel upright edges across the bottom"),
        ("edge 90 of texture over r0", "a flat edge of an area of fine texture across the top"),
        (
            "edge 0 unless ink at 2,0 over r0",
            "an upright edge with nothing to the right of it, across the top",
        ),
        (
            "edge 0 and redder with slack 2 over all pool=max",
            "an upright edge with something reddish nearby, anywhere",
        ),
        ("edge 0 or edge 90 over r0", "an upright edge or a flat edge, across the top"),
        ("ring zoom 2 over r0", "a ring across the top"),
        ('ink over r0 says "a collar (30°)"', "a collar (30°)"),
        (
            'define t a: edge a and ink says "a {a}° notch"\nt 30 over r0',
            "a 30° notch across the top",
        ),
        (
            "layer a hidden\nx: edge 0\nlayer b grid=7 normalise=none\nx and ink at 0,1 over r0",
            "an upright edge with something below it, across the top",
        ),
    ],
)
def test_forms_in_everyday_words(line, english):
    assert page(line).plain_english("black") == (english,)


def test_a_word_and_its_place_take_about_a_dozen_words():
    words = [
        f"{name} {value} scale {scale}" if value is not None else f"{name} scale {scale}"
        for name, info in WORDS.items()
        for value in (choices(info.domain, 6) if info.domain else [None])
        for scale in (1, 3)
    ]
    graph = page(*(f"{word} over r5-6c5-6" for word in words))
    for ground in GROUNDS:
        book = Phrasebook(graph.sentences, ground)
        lengths = [len(book.phrases([column])[0].text.split()) for column in graph.columns]
        assert max(lengths) <= 12


def test_a_sentence_and_its_opposite_share_no_trait():
    graph = page("ink over r0", "blank over r0-1", "hole over r6", "not hole scale 2 over r5-6")
    phrases = Phrasebook(graph.sentences, "black").phrases(graph.columns)
    assert phrases[0].low == Trait(True, "an empty top, over a short area")
    assert phrases[1].high == Trait(True, "an empty top, over a tall area")
    assert phrases[3].high == Trait(False, "a hole across the bottom, over a tall area")


def test_the_article_s_sentences_need_no_telling_apart():
    sentences = sw.read_spec("full").sentences
    headings = Phrasebook(sentences).headings(sentences).values()
    assert len(set(headings)) == len(sentences) and not any("," in each for each in headings)


def test_twins_are_told_apart_by_name():
    assert page("a: ink over r0", "b: ink over r0").plain_english("black") == (
        "the top is filled, as clues/a/r0c0-6",
        "the top is filled, as clues/b/r0c0-6",
    )


def test_an_unknown_ground_is_refused():
    with pytest.raises(sw.SightwordError, match='"black", "white" or None, not \'grey\''):
        page("ink over r0").plain_english("grey")


@pytest.mark.parametrize(
    ("line", "exact"),
    [
        ("not corner with slack 2", "the absence of [a corner or slanting edge within 2 pixels]"),
        ("(not corner) with slack 2", "[the absence of a corner or slanting edge] within 2 pixels"),
        (
            "band 50 gamma=0.25",
            "a very dark tone (brightness near 6.2%, or 50% after gamma;"
            " dim parts lifted by gamma 0.25)",
        ),
        (
            "edge 0 > 0.5 with weakest turn",
            "[an upright edge stronger than 0.5] turned to whichever angle gives least",
        ),
        (
            'pixel unless texture k=2 says "smooth"',
            "brightness, unless there is fine texture, weighed 2 times",
        ),
        (
            'define t: pixel and texture says "grain"\nt with slack 1',
            "[“t” [brightness, together with fine texture]] within 1 pixel",
        ),
    ],
)
def test_exact_measurements(line, exact):
    assert sw.compile_spec(f"layer a\n{line}").sentences[0].exact == exact


def test_a_column_s_exact_english_has_its_pooling():
    column = page("layer a cell=2 grid=7 power=0.5", "pixel over r0-1c3 from=0.1 to=0.8").columns[0]
    assert column.exact == (
        "brightness: its mean in the top centre (r0-1c3 of 7×7; cells of 2 pixels),"
        " to the power 0.5, on a ramp from 0.1 to 0.8"
    )


def test_no_two_stacks_of_forms_read_alike():
    forms = [*FORMS, "{} > 0.3", "{} at 1,0", "{} or ink", "{} and ink", "ink unless {}"]
    forms = [form.replace("({})", "{}").replace("{}", "({})") for form in forms]
    words = "edge 0", "rise 0", "edge 30"
    lines = {a.format(b.format(word)) for a in forms for b in forms for word in words}
    graph = sw.compile_spec("\n".join([DEFINITION, "layer a", *sorted(lines)]))
    assert len({each.exact for each in graph.sentences}) == len(graph.sentences) > 500


@seed(2)
@settings(max_examples=150, deadline=None)
@given(pages())
def test_on_random_pages_no_two_sentences_read_alike(lines):
    graph = sw.compile_spec("\n".join([lines[0], *lines[1], "head votes"]))
    maps = {each.detector.node.key for each in graph.sentences}
    assert len({each.exact for each in graph.sentences}) >= len(maps)
    assert len({column.exact for column in graph.columns}) == len(graph.columns)
    for ground in GROUNDS:
        phrases = Phrasebook(graph.sentences, ground).phrases(graph.columns)
        texts = [text for p in phrases for text in {p.text, p.high.text, p.low.text}]
        assert len(set(texts)) == len(texts)
        for text in texts:
            # The one kind here whose author gave it degrees.
            assert not re.search(r"[][()\d°]|pixel", re.sub(r"[\d.]+° tee|channel \d", "", text))


@seed(3)
@settings(max_examples=60, deadline=None)
@given(specs(forms=FORMS + HARD_FORMS[:1]))
def test_every_dimension_of_a_random_spec_has_words_of_its_own(text):
    graph = sw.compile_spec(text)
    assert len(set(graph.plain_english())) == graph.dimensions
    measured = {
        (c.sentence.layer.cell, c.sentence.detector.node.key, c.region) for c in graph.columns
    }
    assert len({column.exact for column in graph.columns}) >= len(measured)
