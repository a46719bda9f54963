"""The first words' arithmetic, against SciPy's filters and against values worked out by hand."""

import numpy as np
import pytest
import torch
from scipy import ndimage

import sightword as sw
from sightword.graph.words import WORDS

IMAGE = np.random.default_rng(0).random((13, 17))
COLOURED = np.random.default_rng(1).random((3, 9, 11))


def maps(sentences, image=IMAGE):
    network = sw.Network(sw.compile_spec(f"layer words\n{sentences}"))
    images = torch.from_numpy(np.array(image, float).reshape(1, -1, *np.shape(image)[-2:]))
    return network.maps(images)["words"][0].numpy()


def sobel(image):
    return (ndimage.sobel(image, axis, mode="nearest") for axis in (1, 0))


def every(name):
    return {None: name, "channel": "channel 2"}.get(WORDS[name].domain, f"{name} all")


def test_rise_shares_the_gradient_between_its_two_nearest_directions():
    gx, gy = sobel(IMAGE)
    apart = np.abs(np.degrees(np.arctan2(gy, gx)) % 360 - np.arange(0, 360, 30)[:, None, None])
    expected = np.hypot(gx, gy) * np.maximum(0, 1 - np.minimum(apart, 360 - apart) / 30)
    np.testing.assert_allclose(maps("rise all"), expected, atol=1e-5)
    np.testing.assert_allclose(maps("edge all"), expected[:6] + expected[6:], atol=1e-5)


@pytest.mark.parametrize("name", ["edge", "rise", "corner", "brightline", "darkspot", "texture"])
@pytest.mark.parametrize("radius", [1, 3])
def test_contrast_divides_by_the_local_gradient_strength(name, radius):
    gx, gy = sobel(IMAGE)
    strength = np.sqrt(ndimage.uniform_filter(gx**2 + gy**2, 2 * radius + 1, mode="nearest"))
    expected = maps(every(name)) / (strength + 0.1)
    np.testing.assert_allclose(maps(f"{every(name)} contrast={radius}"), expected, atol=1e-9)


@pytest.mark.parametrize("name", WORDS)
def test_gamma_is_applied_to_the_pixels_first(name):
    expected = maps(every(name), IMAGE**0.5)
    np.testing.assert_allclose(maps(f"{every(name)} gamma=0.5"), expected, atol=1e-9)


def test_scale_smooths_by_a_triangle_and_spreads_the_taps():
    triangle = np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1]) / 81
    smooth = ndimage.correlate(IMAGE, triangle, mode="nearest")
    taps = np.zeros((7, 7))
    taps[::3, ::3] = np.outer([1, 2, 1], [-1, 0, 1])
    gx, gy = (ndimage.correlate(smooth, each, mode="nearest") for each in (taps, taps.T))
    found = maps("scale=3\npixel\ncorner")
    np.testing.assert_allclose(found, [smooth, np.abs(gx * gy)], atol=1e-9)


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ([[0, 1, 0], [0, 1, 0], [0, 1, 0]], 1),
        ([[0, 1, 0.75], [0, 1, 0.75], [0, 1, 0.75]], 0.25),
        ([[0, 0, 0], [0, 1, 0], [0, 0, 0]], 0.5),
        ([[0, 1, 1], [0, 1, 1], [0, 1, 1]], 0),
        ([[0, 0, 0], [1, 1, 1], [0, 0, 0]], 0),
        ([[1, 1, 1], [0, 0, 0], [1, 1, 1]], 0),
    ],
    ids=["line", "the brighter side counts", "spot", "edge", "crossing", "dark crossing"],
)
def test_an_upright_line_at_the_middle_of_a_patch(patch, expected):
    assert maps("brightline 0", patch)[0, 1, 1] == pytest.approx(expected)
    assert maps("brightline 90", np.transpose(patch))[0, 1, 1] == pytest.approx(expected)
    assert maps("darkline 0", 1 - np.array(patch))[0, 1, 1] == pytest.approx(expected)


def test_a_spot_stands_out_from_all_eight_neighbours():
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    highest = ndimage.maximum_filter(IMAGE, footprint=ring, mode="nearest")
    lowest = ndimage.minimum_filter(IMAGE, footprint=ring, mode="nearest")
    expected = np.maximum(0, [IMAGE - highest, lowest - IMAGE])
    np.testing.assert_allclose(maps("brightspot\ndarkspot"), expected)


def test_bands_share_out_each_pixel_and_ink_saturates():
    bands = maps("band all")
    np.testing.assert_allclose(bands.sum(axis=0), 1)
    np.testing.assert_allclose(np.tensordot([0, 0.25, 0.5, 0.75, 1], bands, 1), IMAGE)
    found = maps("ink\nblank", [[0, 0.0625, 0.125, 1]])[:, 0]
    assert found.tolist() == [[0, 0.5, 1, 1], [1, 0.5, 0, 0]]


def test_colour_words_and_luma():
    red, green, blue = COLOURED
    yellow = (red + green) / 2 - blue
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    expected = np.maximum(0, [red, green, blue, red - green, green - red, yellow, -yellow, luma])
    found = maps("red\ngreen\nblue\nredder\ngreener\nyellower\nbluer\npixel", COLOURED)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("name", WORDS)
def test_a_grey_image_reads_the_same_in_three_channels(name):
    np.testing.assert_array_equal(maps(every(name), [IMAGE] * 3), maps(every(name)))
