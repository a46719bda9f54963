"""Tiles with the margin that a Graph states have the whole picture's maps."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import ARTICLE_WORDS, FORMS, HARD_FORMS, specs

import sightword as sw
from sightword.runtime.extract import extract_maps

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
LOCAL_FORMS = [form for form in FORMS if "somewhere" not in form]
LOOPS = [
    "layer a rounds=4\nx: pixel > 0.9 or (x at 1,-2 and pixel)",
    "layer a cell=2 rounds=3\nx: corner or y with slack 1\ny: edge 0 of x",
    "layer a rounds=3 hidden\nx: pixel at 2,2 or x at 1,1\nlayer b cell=3\nx with any turn",
    "layer a rounds=3\nx: (pixel at 3,3 and corner) or (x at 1,1) with any turn",
    "import shapes\nlayer a cell=2\nreached (pixel > 0.7) pixel steps 5\ntee",
]


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (1, 3, height, width), np.uint8)


def tiles_agree(graph, margin):
    step = graph.reach.step
    side = step * (margin // step + 3)
    picture = noise(2 * side + 5, 3 * side - 1)
    whole = extract_maps(graph, picture)
    for y, x in itertools.product(*(range(0, length, side) for length in picture.shape[2:])):
        top, left = max(0, y - margin), max(0, x - margin)
        tile = extract_maps(graph, picture[..., top : y + side + margin, left : x + side + margin])
        for layer in graph.layers:
            own, expected = (
                maps[layer.name][..., a // layer.cell :, b // layer.cell :][
                    ..., : side // layer.cell, : side // layer.cell
                ]
                for maps, a, b in ((tile, y - top, x - left), (whole, y, x))
            )
            if not np.array_equal(own, expected):
                return False
    return True


@settings(max_examples=50)
@given(specs() | specs(ARTICLE_WORDS, LOCAL_FORMS + HARD_FORMS[:1]) | st.sampled_from(LOOPS))
def test_tiles_equal_the_whole(text):
    graph = sw.compile_spec(text.replace(" light relative", ""))
    assume(graph.reach.margin < 60)
    assert tiles_agree(graph, graph.reach.margin)


@pytest.mark.parametrize("text", LOOPS)
def test_tiles_equal_the_whole_under_loops(text):
    graph = sw.compile_spec(text)
    assert tiles_agree(graph, graph.reach.margin)


@pytest.mark.parametrize(
    ("text", "margin", "step"),
    [
        ("layer a\npixel", 0, 1),
        ("layer a\nedge 0", 1, 1),
        ("layer a\nband 50 scale 4", 3, 1),
        ("layer a\ntexture scale 2", 5, 1),
        ("layer a\ncorner scale 2 contrast 3", 6, 1),
        ("layer a\npixel at 3,-4", 4, 1),
        ("layer a orientations=36\npixel at 3,-4 with any turn", 5, 1),
        ("layer a cell=4\nborder", 4, 4),
        ("layer a cell=4\nedge 0 at 0.5,0 with slack 2", 16, 4),
        ("layer a cell=2\nx: pixel\nlayer b cell=6\nedge 0 scale 2 of x", 6, 6),
        ("layer a rounds=4\nx: pixel at 2,0 or x at 2,0", 8, 1),
    ],
)
def test_the_margin_is_no_wider_than_it_must_be(text, margin, step):
    graph = sw.compile_spec(text)
    assert graph.reach == (margin, step, False)
    assert tiles_agree(graph, margin)
    assert not margin or not tiles_agree(graph, margin - step)


@pytest.mark.parametrize(
    "text",
    [
        "pixel somewhere left",
        "edge 0 of corner light=relative",
        "layer a rounds=2\nx: pixel or x somewhere above",
    ],
)
def test_some_forms_reach_anywhere(text):
    assert sw.compile_spec(text).reach.margin is None


def test_relative_light_adds_only_the_mean():
    graph = sw.compile_spec("layer a light=relative\nedge 0 scale 2")
    assert graph.reach == (3, 1, True)
    picture = noise(30, 30)
    flipped_far_away = np.concatenate([picture[:, :, :13], picture[:, :, :12:-1]], axis=2)
    one, other = (extract_maps(graph, each)["a"] for each in (picture, flipped_far_away))
    assert np.array_equal(one[:, :, :10], other[:, :, :10]) and not np.array_equal(one, other)
