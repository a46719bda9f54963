"""Each of the 33 sentences against the shape that it names. docs/probe.md tabulates the result."""

from functools import cache

import numpy as np
import pytest

import sightword as sw
from sightword.views.probe.stimuli import STIMULI
from sightword.views.probe.targets import layer_reader

ANGLES = range(0, 180, 30)
LABELS = [sentence.label for sentence in sw.read_spec("full").sentences][7:]


def junctions(*gaps):
    return [f"junction {a} {b}" for a in ANGLES for b in ANGLES if b - a in gaps]


# The documented sentences that are true where the built-in ones are not.
MENDED = """
define arm a, b: (edge a unless edge b) along a 2 or (edge a unless edge b) along a -2
define meeting a, b: arm a b and arm b a
define stop a: edge a unless edge a along a 2
meeting all
stop all
"""


@cache
def reader(spec):
    return layer_reader(sw.read_spec(spec) if spec == "full" else spec, "shapes", None)


@cache
def peaks(spec, stimulus, angles, value=None):
    """By label: the most that the shape excites a sentence, wherever in its cell it falls."""
    pictures = np.concatenate([
        STIMULI[stimulus].draw(angles, value, size=(24, 24), shifts=(dx, dy))
        for dx in (0, 0.5, 1, 1.5) for dy in (0, 0.5, 1, 1.5)
    ])  # fmt: skip
    # Near the border every line ends and every edge is bent by the padding.
    maps = reader(spec)(pictures[:, None])[:, :, 2:-2, 2:-2]
    return dict(zip(reader(spec).names(0), maps.amax((0, 2, 3)).tolist(), strict=True))


def straight(label, spec="full"):
    """The response to the best of all straight edges and lines."""
    return max(
        peaks(spec, "edge", range(0, 360, 5))[label], peaks(spec, "line", range(0, 180, 5))[label]
    )


def named(label, turn=0, spec="full"):
    """The response to the named shape, turned by some degrees."""
    kind, a, *rest = label.split()
    a = int(a)
    ways = (a + 90 + turn, a + 270 + turn)
    if kind in ("junction", "meeting"):
        opening = int(rest[0]) - a
        others = tuple(way + opening for way in ways)
        shapes = [("corner", ways, opening), ("corner", others, 180 - opening)]
    elif kind == "bend":
        shapes = [("curve", ways, radius) for radius in STIMULI["curve"].values]
    elif kind == "stripe":
        shapes = [("parallel", ways, 4)]
    else:
        shapes = [("end" if kind == "stop" else "line", ways)]
    return max(peaks(spec, *shape)[label] for shape in shapes)


def turned_away(label, spec="full"):
    """A right angle turned by 90° has the same two edges, so that is turned by 45°."""
    numbers = [int(word) for word in label.split()[1:]]
    return named(label, 45 if numbers[-1] - numbers[0] == 90 else 90, spec)


@pytest.mark.parametrize("label", junctions(90) + LABELS[21:])
def test_right_angles_bends_and_stripes_prefer_what_they_name(label):
    assert named(label) > 1.3 * straight(label)
    assert named(label) > 10 * turned_away(label)


@pytest.mark.parametrize("label", junctions(30, 150))
def test_a_junction_of_neighbouring_angles_prefers_a_straight_edge(label):
    assert straight(label) > named(label) > 1.5 * turned_away(label)


@pytest.mark.parametrize("label", junctions(60, 120))
def test_a_sixty_degree_junction_prefers_its_corner_turned_away(label):
    assert turned_away(label) > named(label) > 5 * straight(label)


@pytest.mark.parametrize("angle", ANGLES)
def test_a_continuation_names_a_straight_edge_and_prefers_its_own(angle):
    label = f"continuation {angle}"
    assert named(label) == pytest.approx(straight(label), rel=0.1)
    assert named(label) > 10 * max(named(label, turn) for turn in (30, 60, 90, 120, 150))


@pytest.mark.parametrize(
    "label",
    [label.replace("junction", "meeting") for label in LABELS[:15]] + [f"stop {a}" for a in ANGLES],
)
def test_sentences_with_unless_are_true(label):
    assert named(label, 0, MENDED) > 2 * max(straight(label, MENDED), turned_away(label, MENDED))


def test_the_docs_show_those_sentences(root):
    assert MENDED.strip() in (root / "docs/probe.md").read_text("utf-8")
