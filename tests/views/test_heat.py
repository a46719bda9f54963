"""Explanations lie on the user's own picture, at its own size."""

import json
import math

import numpy as np
import pytest
from PIL import Image

import sightword as sw

SPEC = "layer a grid=1 normalise=none\nbrightspot scale 2 pool=max\nedge 0\nhead "
SPECK = 150, 60


def photograph(random, speck):
    pixels = random.normal(100, 4, (120, 240))
    if speck:
        pixels[speck[1] - 5 : speck[1] + 5, speck[0] - 5 : speck[0] + 5] += 120
    return pixels.astype(np.uint8)


def fitted(resize="stretch", head="ridge"):
    random = np.random.default_rng(0)
    specks = [tuple(random.integers((70, 20), (170, 100))) if n % 2 else None for n in range(40)]
    data = [photograph(random, speck) for speck in specks], ["clean", "speck"] * 20
    return sw.fit_model(SPEC + head, sw.load_data(data, size=40, resize=resize))


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(photograph(np.random.default_rng(1), SPECK)).save(tmp_path / "a.png")
    return tmp_path / "a.png"


@pytest.mark.parametrize(
    ("resize", "head", "box"),
    [
        ("stretch", "kernel", (0, 0, 240, 120)),
        ("crop", "centroid", (60, 0, 180, 120)),
        ("pad", "ridge", (0, 0, 240, 120)),
    ],
)
def test_places_are_in_the_picture_s_own_pixels(picture, resize, head, box):
    model = fitted(resize, head)
    for given in (picture, np.asarray(Image.open(picture))):
        why = sw.explain(model, given)
        assert why.heat.shape == why.image.shape[1:] == (120, 240)
        (mark,) = next(each.marks for each in why.reasons if "brightspot" in each.sentence)
        assert math.dist(why.hottest, SPECK) < 7 and math.dist(mark.peak, SPECK) < 7
        assert mark.box == box and why.heat[:, :50].max() < 0.3


def test_the_command_draws_the_heat_for_any_class(picture, cli, tmp_path):
    fitted().save(model := tmp_path / "a.model")
    done = cli(
        "explain", model, picture, "--heat", tmp_path / "h.png", "-o", tmp_path / "w.png", "--json"
    )
    x, y = json.loads(done.out)["hottest"]
    with Image.open(tmp_path / "h.png") as drawn:
        red, _, blue = drawn.getpixel((x, y))
        assert (
            drawn.size == (240, 120) and red > blue + 100 and len(set(drawn.getpixel((9, 9)))) == 1
        )
    assert cli("explain", model, picture, "--class", "clean").out.startswith("Not clean (")
    other = sw.explain(model, picture, about="clean")
    assert (other.predicted, other.about, other.rival) == ("speck", "clean", "speck")
    assert "must end in .png or .jpg" in cli("explain", model, picture, "--heat", "h.pdf").err
