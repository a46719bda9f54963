"""Pictures are drawn from the everyday words alone, and the sentence must prefer its own."""

import itertools
import re

import numpy as np
import pytest
from scipy import ndimage

import sightword as sw
from sightword.graph.words import WORDS, choices
from sightword.runtime.extract import extract

SIDE = 42
Y, X = np.mgrid[:SIDE, :SIDE] - SIDE // 2
SLANTS = {"steep uphill": 60, "steep downhill": 120, "uphill": 30, "downhill": 150}
SLANTS |= {"upright": 90, "flat": 0}
"""Degrees anticlockwise from flat, as a reader would draw them."""
TOWARDS = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0)}


def compiled(lines):
    return sw.compile_spec("\n".join(["import shapes", *lines, "head votes"]))


def said(line, ground=None):
    return compiled([line]).plain_english(ground)[0]


def values(lines, pictures):
    """(pictures, sentences)."""
    images = np.array(pictures, np.float32)
    return extract(compiled(lines), images[:, None] if images.ndim == 3 else images)


def normal(phrase):
    usual = 0 if re.search("(top|bottom) edge", phrase) else 90
    angle = np.radians(next((SLANTS[words] for words in SLANTS if words in phrase), usual))
    return np.array([np.sin(angle), np.cos(angle)])


def drawn(phrase, ground):
    """An edge or a line through the centre."""
    across = normal(phrase)
    if side := re.search("(top|bottom|left|right) edge", phrase):
        across = across * np.sign(across @ TOWARDS[side[1]])
    distance = across[0] * X + across[1] * Y
    if "edge" in phrase:
        thing = np.clip(0.5 - distance / 2, 0, 1)
        return 1 - thing if ground == "white" and "bright" not in phrase else thing
    width = 1 if "thin" in phrase else 5 if "broad" in phrase else 2.5
    line = np.clip(width / 2 + 0.5 - np.abs(distance), 0, 1)
    if "line" in phrase:
        return line if "bright" in phrase else 1 - line
    thing = line if "stroke" in phrase else 1 - line
    return 1 - thing if ground == "white" else thing


@pytest.mark.parametrize("ground", [None, "black", "white"])
@pytest.mark.parametrize("scale", [1, 2, 4])
@pytest.mark.parametrize("words", [["edge"], ["rise"], ["brightline", "darkline"]])
def test_each_edge_and_line_prefers_the_picture_of_its_own_words(words, scale, ground):
    lines = [
        f"{word} {angle} scale {scale} over r3c3"
        for word in words
        for angle in choices(WORDS[word].domain, 6)
    ]
    found = values(lines, [drawn(said(line, ground), ground) for line in lines])
    assert found.argmax(axis=1).tolist() == [*range(len(lines))]
    # A line of one pixel is crisper along the pixel grid, and there excites the next angles too.
    least = 0.7 if scale == 1 and len(words) == 2 else 1
    assert (found.diagonal() >= least * found.max(axis=0)).all()


RANGES = {
    "very dark but not black": (0.001, 0.125),
    "dark but not black": (0.125, 0.375),
    "pale but not white": (0.625, 0.875),
    "mid-toned": (0.375, 0.625),
    "very pale": (0.875, 0.999),
    "not black": (0.01, 1),
    "not dark": (0.3, 1),
    "black": (0, 0.05),
    "white": (0.95, 1),
    "bright": (0.5, 1),
    "pale": (0.6, 1),
    "dark": (0, 0.4),
}


@pytest.mark.parametrize("gamma", [0.5, 1, 2, 4])
def test_a_tone_is_highest_at_the_brightness_that_it_says(gamma):
    words = ["ink", "blank", "pixel", "not pixel", *(f"band {n}" for n in range(0, 101, 25))]
    lines = [f"{word} over all gamma={gamma}" for word in words]
    levels = np.linspace(0, 1, 256)
    found = values(lines, [np.full((7, 7), level) for level in levels])
    for line, curve in zip(lines, found.T, strict=True):
        low, high = RANGES[re.fullmatch("the picture is (.*) overall", said(line))[1]]
        assert low <= np.median(levels[curve > curve.max() - 1e-6]) <= high, line


def test_each_hue_prefers_its_own_colour():
    colours = {"red": (1, 0, 0), "green": (0, 1, 0), "yellow": (1, 1, 0), "blu": (0, 0, 1)}
    pictures = [np.ones((3, 7, 7)) * np.reshape(each, (3, 1, 1)) for each in colours.values()]
    for word in (name for name, info in WORDS.items() if info.colour):
        line = f"{word} over all"
        own = next(index for index, name in enumerate(colours) if name in said(line))
        found = values([line], pictures)[:, 0]
        assert found[own] == found.max() > found.min()


def test_a_place_is_where_its_rectangle_lies():
    stretches = [(a, b) for a in range(7) for b in range(a, 7)]
    for (top, bottom), (left, right) in itertools.product(stretches[::2], stretches[1::2]):
        phrase = said(f"corner over r{top}-{bottom}c{left}-{right}")
        y, x = (top + bottom + 1) / 14, (left + right + 1) / 14
        claims = {
            "top": top == 0 and y < 0.5,
            "bottom": bottom == 6 and y > 0.5,
            "upper": y < 0.5,
            "lower": y > 0.5,
            "left": x < 0.5,
            "right": x > 0.5,
            "across": right - left >= 4,
            "down": bottom - top >= 4,
            "most": min(right - left, bottom - top) >= 4,
        }
        assert all(holds for word, holds in claims.items() if word in phrase), phrase


def dots(*places):
    picture = np.zeros((SIDE, SIDE))
    for x, y in places:
        picture[SIDE // 2 + y, SIDE // 2 + x] = 1
    return picture


def towards(phrase):
    return (
        ("right of" in phrase) - ("left of" in phrase),
        ("below" in phrase) - ("above" in phrase),
    )


@pytest.mark.parametrize(("dx", "dy"), [(9, 0), (-9, 0), (0, 9), (0, -9), (9, -9), (-9, 9)])
def test_a_second_thing_lies_where_it_is_said_to(dx, dy):
    for link, expected in ("and", [1, 0]), ("unless", [0, 1]):
        line = f"brightspot {link} pixel at {dx},{dy} over r3c3 pool=max"
        x, y = towards(phrase := said(line))
        found = values([line], [dots((0, 0), (9 * x, 9 * y)), dots((0, 0), (-9 * x, -9 * y))])
        assert found[:, 0].tolist() == expected
        assert ("with nothing bright" in phrase) == (link == "unless")


@pytest.mark.parametrize(
    "form", [*(f"somewhere {side}" for side in ("above", "below", "left", "right")), "at 9,-9"]
)
def test_a_moved_sentence_looks_where_it_says(form):
    line = f"pixel {form} over r3c3 pool=max"
    x, y = towards(said(line))
    assert values([line], [dots((9 * x, 9 * y)), dots((-9 * x, -9 * y))])[:, 0].tolist() == [1, 0]


def test_anywhere_needs_one_and_overall_needs_many():
    lines = ["brightspot over all pool=max", "brightspot over all"]
    assert [*map(said, lines)] == ["a small bright spot anywhere", "small bright spots overall"]
    one, many = values(lines, [dots((15, 15)), dots(*((n, 0) for n in range(-15, 15, 3)))])
    assert one[0] == many[0] and many[1] == pytest.approx(10 * one[1])


def test_every_direction_needs_all_and_one_direction_needs_one():
    lines = [f"edge 0 with {how} turn over all" for how in ("strongest", "weakest")]
    assert "in at least one direction" in said(lines[0]) and "in every direction" in said(lines[1])
    stripes, rings = values(lines, [np.sin(X) / 2 + 0.5, np.sin(np.hypot(X, Y)) / 2 + 0.5])
    assert stripes[0] > rings[0] and rings[1] > 100 * stripes[1]


def test_a_hole_is_closed_and_a_long_line_is_long():
    ring = (np.abs(np.hypot(X, Y) - 8) < 1.5).astype(float)
    line = "inside pixel over r3c3"
    assert said(line, "black") == "a hole in the centre"
    assert values([line], [ring, ring * (Y < 5)])[:, 0].tolist() == [1, 0]
    line = "brightline 0 and brightline 0 along 0 6 over all pool=max"
    assert said(line) == "a long bright upright line anywhere"
    long, short = (ndimage.maximum_filter1d(dots((0, 0)), n, axis=0) for n in (12, 4))
    assert values([line], [long, short])[:, 0].tolist() == [1, 0]
