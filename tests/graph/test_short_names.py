"""Generated names are whole words, and differ by what differs."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from strategies import pages

import sightword as sw
from sightword.graph.describe.numbers import spelt
from sightword.graph.describe.short_names import with_names

DICTIONARY = """
    a above absolute angle angles any anywhere as average below best midway black blank blue bluer
    bottom bright broadly by centre clear coarse coarsest column columns compound contrast corner
    count counted dark dim down downhill edge either every faint faintest fairly fine finest flat
    flood from further furthest gamma gentle gentler gentlest geometric grain green greener height
    higher highest in ink left level light line loose loosest lower lowest map mean medium middle
    minimum mirrored narrow narrowest near negated no of offset or others overall pale peak plain
    point product red redder relative right rim room row rows scale short shortest side slack
    slanting somewhere spot steep steeper steepest strong strongest tall tallest tee terms tight
    tightest times to together tone top up uphill upper upright usual veto way white wide widest
    width with without worst yellower pattern ramp reach hundred junction continuation bend stripe
    gap channel outline stroke clues area long small smallest length shorter longer longest
"""
KNOWN = {*DICTIONARY.split(), *(word for number in range(100) for word in spelt(number).split())}


def names(*lines):
    page = sw.compile_spec("\n".join(["import shapes", *lines, "head votes"]))
    return [sentence.label for sentence in with_names(page).sentences]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("darkline 0 scale 2 over r3-6c3", "dark_line_bottom"),
        ("rise 90 over r3c0", "flat_edge_middle_left"),
        ("rise 210 with mirror over r0", "slanting_top"),
        ("not inside ink over r3c3", "no_hole_centre"),
        ("not pixel over all", "dark_overall"),
        ("not (ink and texture) over r0", "no_ink_by_grain_top"),
        ("rise 120 or brightspot over c6", "bright_spot_or_downhill_right"),
        ("edge 0 with weakest turn over all", "edge_every_way_overall"),
        ("darkspot over all pool=max", "dark_spot_anywhere"),
        ("darkspot > 0.2 over r0 pool=count", "dark_spot_count_top"),
        ("ink somewhere above over r6", "ink_above_bottom"),
        ("edge 90 of texture over r1-5c1-5", "flat_edge_of_grain_broadly"),
        ("band 50 over all gamma=0.25", "dim_overall"),
        ("define buttonhole: darkspot and ink\nbuttonhole over r0", "buttonhole_top"),
    ],
)
def test_a_name_says_what_and_where(line, name):
    assert names(line) == [name]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("rise 300 over r1-2", "rise 330 over r1-2", "gentle_downhill_upper steep_downhill_upper"),
        ("ink over r0", "ink scale 3 over r0", "fine_ink_top coarse_ink_top"),
        (
            "rise 0 over r0",
            "rise 180 over r0",
            "upright_top_bright_right upright_top_bright_left",
        ),
        ("darkline 0 over r0", "darkline 90 over r0", "upright_dark_line_top flat_dark_line_top"),
        ("ink over r0", "ink unless corner over r0", "plain_ink_top ink_without_corner_top"),
        ("ink over r0c3", "ink over r0", "ink_top_narrow ink_top_wide"),
        ("ink over r1", "ink over r2", "ink_upper_higher ink_upper_lower"),
        ("ink over r0", "ink over r0 pool=max", "average_ink_top peak_ink_top"),
        ("ink over r0 from=0 to=0.2", "ink over r0 from=0.5 to=1", "faint_ink_top strong_ink_top"),
        (
            "not corner over r0",
            "not corner scale 2 over r0",
            "no_fine_corner_top no_coarse_corner_top",
        ),
        ("ring over r0", "ring zoom 2 over r0", "fine_ring_top coarse_ring_top"),
        (
            "ink and corner at 1,0 over r0",
            "ink and corner at -2,0 over r0",
            "ink_top_one_right ink_top_two_left",
        ),
    ],
)
def test_both_get_the_word_that_tells_them_apart(one, other, expected):
    assert names(one, other) == expected.split()
    assert names(other, one) == expected.split()[::-1]


def test_users_names_stay_and_are_never_taken():
    assert names("ink_top: ink over r0", "ink scale 2 over r0") == ["ink_top", "coarse_ink_top"]
    assert names("define ink_top: corner", "ink over r0") == ["ink_top_in_clues"]
    long = "a" * 100
    assert names(f"{long}: ink over r0", f"{long} over r6") == [long, "pattern_bottom"]


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (0, "zero"),
        (120, "one hundred twenty"),
        (-0.25, "minus point two five"),
        (21.0, "twenty one"),
    ],
)
def test_numbers_are_spelt(number, words):
    assert spelt(number) == words


@pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
@seed(1)
@settings(max_examples=60, deadline=None)
@given(pages(), st.randoms(use_true_random=False))
def test_random_pages_get_whole_words_whatever_their_order(lines, random):
    head, sentences = lines
    page = with_names(sw.compile_spec("\n".join([head, *sentences, "head votes"])))
    found = [sentence.label for sentence in page.sentences]
    assert len(set(found)) == len(found)
    assert all(re.fullmatch("[a-z]+(_[a-z]+)+", name) for name in found)
    assert {word for name in found for word in name.split("_")} - KNOWN == set()
    assert sw.compile_spec(page.to_spec()) == page == with_names(page)
    random.shuffle(sentences)
    again = with_names(sw.compile_spec("\n".join([head, *sentences, "head votes"])))
    assert {each.detector for each in again.sentences} == {each.detector for each in page.sentences}
