import sys

import numpy as np
import pytest
from PIL import Image

from sightword.errors import SightwordError
from sightword.views.figures import line_glyph, literal, new_picture, show_signed


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_saves_by_suffix(tmp_path, name, start):
    new_picture(1, 1).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert (
        "matplotlib.pyplot" not in sys.modules or not sys.modules["matplotlib.pyplot"].get_fignums()
    )


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(SightwordError, match=r"must end in \.png, \.svg or \.pdf"):
        new_picture(1, 1).save(tmp_path / "a.gif")
    assert not list(tmp_path.iterdir())


def test_kernels_are_blue_above_zero_orange_below_and_white_at_it(tmp_path):
    picture = new_picture(3, 1)
    show_signed(picture.add_axes((0, 0, 1, 1)), np.array([[2.0, 0, -1]]))
    picture.save(tmp_path / "k.png")
    blue, white, orange = np.asarray(Image.open(tmp_path / "k.png"), int)[50, 50::100, :3]
    assert orange[0] > orange[2] + 50 and blue[2] > blue[0] + 50 and white.min() > 240


@pytest.mark.filterwarnings("error")
def test_any_text_can_be_drawn():
    picture = new_picture(2, 1)
    picture.text(0, 0, literal("$\\frac{$ 衬衫\n\x00\ud800"))
    assert picture._repr_png_().startswith(b"\x89PNG")
    assert literal("a$b\ncdef", 6) == r"a\$b…ef"


def test_a_glyph_turns_clockwise():
    x, y = line_glyph(30).get_path().vertices[1]
    assert np.degrees(np.arctan2(-y, x)) == pytest.approx(30)
