import numpy as np
import pytest

from sightword.errors import SightwordError
from sightword.views.probe.stimuli import STIMULI, find_stimulus, sweep_values


def draw(name, angle, value=None, **options):
    return STIMULI[name].draw([angle], value, size=(29, 29), **options)[0]


def test_zero_is_flat_and_angles_turn_clockwise():
    assert draw("line", 0)[12:17, 3].tolist() == [0, 0.5, 1, 0.5, 0]
    assert np.array_equal(draw("line", 90), draw("line", 0).T)
    falling = draw("line", 45)
    assert falling[24, 24] == 1 and falling[4, 24] == 0


@pytest.mark.parametrize("width", [0.5, 1, 2, 3.5])
def test_a_line_has_the_same_ink_for_its_length_at_every_angle(width):
    y, x = np.mgrid[-14:15, -14:15]
    window = np.exp(-(x**2 + y**2) / 32)
    ink = (STIMULI["line"].draw(range(0, 180, 5), size=(29, 29), line_width=width) * window).sum(
        (1, 2)
    )
    assert ink == pytest.approx(width * np.sqrt(32 * np.pi), rel=0.06)


@pytest.mark.parametrize(
    ("name", "value", "lit", "dark"),
    [
        ("edge", None, [(0, 5), (9, 1)], [(0, -1)]),
        ("end", None, [(0, 0), (13, 0)], [(-3, 0)]),
        ("corner", 90, [(9, 0), (0, 9)], [(-4, 0), (0, -4)]),
        ("crossing", 90, [(9, 0), (-9, 0), (0, 9), (0, -9)], [(5, 5)]),
        ("parallel", 6, [(9, 3), (-9, -3)], [(0, 0)]),
        ("curve", 5, [(0, 0), (3, 1), (-3, 1), (10, 8)], [(9, 0), (0, 10)]),
    ],
)
def test_shapes_at_zero(name, value, lit, dark):
    picture = draw(name, 0, value)
    assert [picture[14 + y, 14 + x] for x, y in lit] == pytest.approx([1] * len(lit), abs=0.01)
    assert [picture[14 + y, 14 + x] for x, y in dark] == [0] * len(dark)


@pytest.mark.parametrize("name", STIMULI)
def test_a_quarter_turn_turns_the_picture_and_a_period_restores_it(name):
    for value in STIMULI[name].values:
        picture = draw(name, 20, value)
        assert np.allclose(draw(name, 110, value), np.rot90(picture, -1), atol=1e-6)
        period = STIMULI[name].repeats_after(value)
        assert np.allclose(draw(name, 20 + period, value), picture, atol=1e-6)
        halfway = draw(name, 20 + period / 2, value)
        assert np.allclose(halfway, picture, atol=0.1) == (name == "ring")


def test_shifts_move_the_shape():
    assert np.array_equal(draw("end", 0, shifts=(2, 3))[3:, 2:], draw("end", 0)[:-3, :-2])


def test_mistakes_name_their_cause():
    with pytest.raises(SightwordError, match="no stimulus 'arc'; choose from line, edge, curve"):
        find_stimulus("arc")
    with pytest.raises(SightwordError, match="line stimulus has only an angle"):
        sweep_values(STIMULI["line"], [3])
    with pytest.raises(SightwordError, match="each opening of a corner must be between 0 and 180"):
        sweep_values(STIMULI["corner"], [90, 180])
