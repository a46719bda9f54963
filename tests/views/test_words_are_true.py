"""A probe for each first word: it responds to what its English says, and not to the opposite."""

import numpy as np
import pytest
import torch

import sightword as sw
from sightword.graph.words import WORDS
from sightword.views.probe.stimuli import STIMULI
from sightword.views.probe.targets import layer_reader

ORIENTATIONS = list(range(0, 180, 30))
COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "yellow": (1, 1, 0)}


def probe(sentence, **options):
    return sw.tuning_curves(f"layer words\n{sentence}", **{"crop": 4, **options})


def favourites(curves):
    return [channel.favourite for channel in curves.channels]


def peak(sentence, picture):
    return float(layer_reader(f"layer words\n{sentence}", None, None)(picture[None, None]).max())


def spot():
    picture = np.zeros((21, 21), np.float32)
    picture[10, 10] = 1
    return picture


@pytest.mark.parametrize("stimulus", ["line", "edge"])
@pytest.mark.parametrize("settings", ["", "scale=2", "contrast=2", "gamma=0.5"])
def test_edges_peak_at_their_angle(stimulus, settings):
    curves = probe(f"edge all {settings}", stimulus=stimulus, step=15)
    assert favourites(curves) == ORIENTATIONS
    assert curves.selectivity.min() > 0.95


def test_corner_answers_to_slanted_edges_as_its_wording_admits():
    curve = probe("corner", stimulus="edge", step=45).responses[0]
    assert curve[::2].max() < 1e-4 and curve[1::2].min() > 5
    assert probe("corner", stimulus="corner", values=[90], step=90).responses.min() > 3


def test_rise_tells_the_two_sides_of_an_edge_apart():
    curves = probe("rise all", stimulus="edge", step=15)
    assert favourites(curves) == list(range(0, 360, 30))
    assert all(curve[(curve.argmax() + 12) % 24] < 1e-4 for curve in curves.responses)


@pytest.mark.parametrize(
    ("word", "own", "other"), [("brightline", "bright", "dark"), ("darkline", "dark", "bright")]
)
def test_lines_prefer_a_thin_line_of_their_own_angle_and_polarity(word, own, other):
    sentence = f"{word} all"
    curves = probe(sentence, polarity=own, line_width=1, step=30)
    assert favourites(curves) == ORIENTATIONS
    assert curves.selectivity.min() > 0.7
    rivals = [{"polarity": other}, {"polarity": own, "line_width": 6}, {"stimulus": "edge"}]
    for rival in rivals:
        responses = probe(sentence, step=30, **rival).responses
        assert (responses.max(1) < 0.5 * curves.responses.max(1)).all()
        # What little they do excite lies across the word's angle, not along it.
        assert responses[range(6), curves.responses.argmax(1)].max() < 0.02


def test_a_coarser_scale_answers_to_a_wider_line():
    fine, coarse = probe("brightline 0\nbrightline 0 scale=4", line_width=5).responses[:, 0]
    assert fine < 0.01 and coarse > 0.4


@pytest.mark.parametrize(("word", "polarity"), [("brightspot", "bright"), ("darkspot", "dark")])
def test_spots_prefer_a_small_spot_to_any_line_end_or_corner(word, polarity):
    own = spot() if polarity == "bright" else 1 - spot()
    assert (peak(word, own), peak(word, 1 - own)) == (1, 0)
    for stimulus in ("line", "edge", "end", "corner"):
        assert probe(word, stimulus=stimulus, polarity=polarity, step=15).responses.max() < 0.25


def test_texture_prefers_fine_patterns_to_any_line_or_edge():
    y, x = np.mgrid[:20, :20]
    assert peak("texture", ((x + y) % 2).astype(np.float32)) == pytest.approx(2)
    assert peak("texture", (x % 2).astype(np.float32)) == pytest.approx(1)
    assert probe("texture").responses.max() < 0.4
    assert probe("texture", stimulus="edge").silent.all()


def test_pixel_ink_and_blank_follow_the_line_at_any_angle():
    curves = probe("pixel\nink\nblank", preprocess=lambda x: x / 4, crop=0, polarity="bright")
    pictures = STIMULI["line"].draw(curves.angles - 90)
    pixel, ink, blank = curves.maps
    assert curves.selectivity.max() < 1e-6
    assert np.allclose(pixel, pictures / 4)
    assert (ink[pictures >= 0.5] == 1).all() and (ink[pictures == 0] == 0).all()
    assert np.allclose(blank, 1 - ink)


@pytest.mark.parametrize("level", [0, 25, 50, 75, 100])
def test_a_band_answers_to_its_own_brightness_alone(level):
    curves = probe("band all", step=90, preprocess=lambda x: 0 * x + level / 100)
    assert curves.responses[:, 0].tolist() == [name == f"band {level}" for name in curves.names]


@pytest.mark.parametrize(
    ("word", "favourite", "ignores"),
    [
        ("red", "red", "green blue"),
        ("green", "green", "red blue"),
        ("blue", "blue", "red green yellow"),
        ("redder", "red", "green blue yellow white"),
        ("greener", "green", "red blue yellow white"),
        ("yellower", "yellow", "blue white"),
        ("bluer", "blue", "red green yellow white"),
        ("channel 1", "green", "red blue"),
    ],
)
def test_colour_words_answer_to_lines_of_their_colour(word, favourite, ignores):
    def response(colour):
        tint = torch.tensor(COLOURS.get(colour, (1, 1, 1))).view(3, 1, 1)
        return probe(word, channels=3, step=90, preprocess=lambda x: x * tint).responses.max()

    assert response(favourite) == 1
    assert {response(colour) for colour in ignores.split()} == {0}


def test_every_word_has_a_probe_here():
    assert set(WORDS) - {"border"} == {  # That one does not look at the picture.
        "edge", "corner", "rise", "brightline", "darkline", "brightspot", "darkspot", "texture",
        "pixel", "ink", "blank", "band", "red", "green", "blue", "redder", "greener", "yellower",
        "bluer", "channel",
    }  # fmt: skip
