"""The forms' values on both paths, against scipy and against turned pictures."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import PATHS, both_paths, in_torch
from scipy import ndimage
from strategies import DEFINITION, FORMS, expressions

import sightword as sw
from sightword.runtime import loops, steps

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
EIGHT = np.ones((3, 3))


def noise(*size, seed=0):
    return np.random.default_rng(seed).random((5, 1, *(size or (13, 17))), np.float32)


def blots(share=0.4, size=(15, 19)):
    return (noise(*size) < share).astype(np.float32)


def values(text, images, path):
    return path(sw.compile_spec(text), images)


def maps(sentence, images, path, above=""):
    height, width = images.shape[2:]
    text = f"{above}\nlayer top grid={height}x{width} normalise=none\n{sentence}"
    return values(text, images, path).reshape(len(images), 1, height, width)


@both_paths
@pytest.mark.parametrize("slack", [1, 2, 3, 5, 8, 40])
def test_slack_is_a_maximum_filter(slack, path):
    images, side = noise(), 2 * slack + 1
    expected = ndimage.maximum_filter(images, (1, 1, side, side), mode="constant")
    np.testing.assert_array_equal(maps(f"pixel with slack {slack}", images, path), expected)


@both_paths
def test_an_offset_outside_a_form_reads_zero_beyond_the_image(path):
    images = noise()
    for form in "pixel with slack 1", "not pixel":
        expected = np.zeros_like(images)
        expected[..., :-3] = maps(form, images, path)[..., 3:]
        np.testing.assert_array_equal(maps(f"({form}) at 3,0", images, path), expected)


@both_paths
@pytest.mark.parametrize(("side", "turns"), [("above", 0), ("right", 1), ("below", 2), ("left", 3)])
def test_somewhere_is_the_greatest_of_the_cells_straight_that_way(side, turns, path):
    images = noise()
    upright = np.rot90(images, turns, (2, 3))
    expected = np.zeros_like(upright)
    expected[:, :, 1:] = np.maximum.accumulate(upright, axis=2)[:, :, :-1]
    found = maps(f"pixel somewhere {side}", images, path)
    np.testing.assert_array_equal(np.rot90(found, turns, (2, 3)), expected)


@both_paths
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_some_of_is_the_kth_largest(count, path):
    images, terms = noise(), ["pixel", "corner", "pixel at 1,0", "edge 30"]
    each = np.sort([maps(term, images, path) for term in terms], axis=0)
    found = maps(f"{count} of ({', '.join(terms)})", images, path)
    np.testing.assert_array_equal(found, each[-count])


@both_paths
def test_thresholds_negation_and_the_border(path):
    images = noise()
    np.testing.assert_array_equal(maps("pixel > 0.4", images, path), images > 0.4)
    np.testing.assert_allclose(
        maps("not corner", images, path), (1 - maps("corner", images, path)).clip(0), atol=1e-6
    )
    assert not maps("edge 0 > 0", np.zeros_like(images), path).any()
    rim = np.pad(np.zeros((5, 7)), 1, constant_values=1).ravel()
    found = values("layer a cell=2 grid=7x9 normalise=none\nborder", noise(14, 18), path)
    np.testing.assert_array_equal(found[0], rim)


@both_paths
@pytest.mark.parametrize("word", ["edge 30", "darkline 60 scale 2", "texture contrast 1", "ink"])
@pytest.mark.parametrize("cell", [1, 3])
def test_a_word_of_the_pixels_is_the_word(word, cell, path):
    text = f"layer a hidden\np: pixel\nlayer b cell={cell} grid=3 normalise=none\n{word}"
    expected = values(text, noise(), path)
    for source in "p", "pixel":
        np.testing.assert_allclose(
            values(f"{text} of {source}", noise(), path), expected, atol=1e-6
        )


@both_paths
def test_a_word_of_a_map_is_measured_in_that_map_s_cells(path):
    images = noise(12, 16)
    coarse = images.reshape(5, 1, 6, 2, 8, 2).mean(axis=(3, 5))
    text = (
        "layer a hidden cell=2\np: pixel\nlayer b grid=6x8 normalise=none\nrise 120 of p\np at 1,1"
    )
    expected = np.concatenate(
        [maps(each, coarse, path) for each in ("rise 120", "pixel at 1,1")], 1
    )
    np.testing.assert_allclose(values(text, images, path), expected.reshape(5, -1), atol=1e-5)


@both_paths
@pytest.mark.parametrize("channels", [1, 3])
def test_relative_light_ignores_the_exposure(channels, path):
    images = noise().repeat(channels, 1) * np.float32([0.9, 0.5, 0.7])[:channels, None, None]
    text = (
        "layer a normalise=none light=relative\npixel grid=1\nedge 30\nredder\nink light=absolute"
    )
    bright, dim = (values(text, images * share, path) for share in (1, 0.1))
    np.testing.assert_allclose(bright[:, 0], 0.5, atol=1e-5)
    np.testing.assert_allclose(bright[:, :-49], dim[:, :-49], atol=1e-4)
    assert (bright[:, -49:] > dim[:, -49:]).all()
    assert np.isfinite(values(text, images * 0, path)).all()


@both_paths
@pytest.mark.parametrize("share", [0, 0.1, 0.3, 0.45, 1])
def test_a_count_of_marks_is_scipy_s(share, path):
    images = blots(share)
    found = values("layer a grid=1 pool=count normalise=none\npixel", images, path)
    assert found[:, 0].tolist() == [ndimage.label(image[0], EIGHT)[1] for image in images]


@both_paths
def test_a_peak_is_a_level_patch_above_all_its_neighbours(path):
    images = (noise(20, 20) * 4).round() / 4

    def peaks(image):
        found = 0
        for level in np.unique(image[image > 0]):
            labels, count = ndimage.label(image == level, EIGHT)
            rims = (ndimage.binary_dilation(labels == n, EIGHT) for n in range(1, count + 1))
            found += sum(image[rim].max() == level for rim in rims)
        return found

    text = "layer a pool=count normalise=none\npixel grid=1\npixel grid=3\npixel over all"
    found = values(text, images, path)
    assert found[:, 0].tolist() == found[:, -1].tolist() == [peaks(image[0]) for image in images]
    np.testing.assert_allclose(found[:, 1:-1].sum(axis=1), found[:, 0], atol=0.01)


FILL = "layer fill rounds=64 hidden\noutside: blank and (border or outside with slack 1)"


@both_paths
def test_loops_fill_holes_and_flood_as_scipy_does(path):
    images = blots(0.55)

    def holes(structure):
        filled = [ndimage.binary_fill_holes(image[0], structure) for image in images]
        return np.array(filled)[:, None] - images

    assert holes(EIGHT).any()
    np.testing.assert_array_equal(maps("blank unless outside", images, path, FILL), holes(EIGHT))
    np.testing.assert_array_equal(maps("inside ink", images, path, "import shapes"), holes(None))
    start = np.zeros_like(images[0, 0], bool)
    start[[0, -1]] = start[:, [0, -1]] = True
    expected = [ndimage.binary_propagation(start & (x[0] > 0), EIGHT, x[0]) for x in blots(0.35)]
    found = maps("reached border ink", blots(0.35), path, "import shapes")
    np.testing.assert_array_equal(found[:, 0], expected)


@both_paths
@pytest.mark.parametrize("rounds", [1, 2, 5])
def test_every_name_of_a_loop_is_read_as_it_was_in_the_round_before(rounds, path):
    images = noise(3, 9)
    text = f"layer a rounds={rounds} grid=3x9 normalise=none\nx: pixel or y at 1,0\ny: x\nnot y"
    x = y = np.zeros_like(images)
    for _ in range(rounds):
        x, y, last = np.maximum(images, np.pad(y[..., 1:], [(0, 0)] * 3 + [(0, 1)])), x, 1 - y
    expected = np.concatenate([x, y, last], axis=1).reshape(5, -1)
    np.testing.assert_array_equal(values(text, images, path), expected)


def test_a_loop_stops_when_nothing_changes(monkeypatch):
    calls = []

    def counting(step, start, rounds):
        return loops.fixed_point(lambda maps: calls.append(1) or step(maps), start, rounds)

    monkeypatch.setattr(steps, "fixed_point", counting)
    maps("outside", np.zeros((1, 1, 9, 9), np.float32), in_torch, FILL.replace("64", "9000"))
    assert len(calls) == 6


@both_paths
def test_a_loop_that_grows_stays_finite(path):
    text = "layer a rounds=300 grid=1 normalise=none\nx: pixel or corner of x"
    assert np.isfinite(values(text, noise(), path)).all()


def poses(images):
    for mirrored in images, images[..., ::-1]:
        yield from (np.rot90(mirrored, turns, (2, 3)) for turns in range(4))


WORDS = ("edge", "rise", "corner", "brightline", "darkspot", "texture", "border")
LOOP = "layer b hidden rounds=3\ny: x or (y at 1,0 and edge 90) with mirror"


@settings(max_examples=30)
@given(
    expressions(WORDS, 6, depth=1),
    expressions(WORDS, 6, ("x", "y"), forms=[*FORMS, "flood (pixel and {})"]),
    st.sampled_from(["any", "strongest", "weakest"]),
    st.sampled_from(PATHS),
)
def test_turns_and_mirrors_make_features_ignore_them(named, sentence, how, path):
    images = ndimage.gaussian_filter(noise(16, 16), (0, 0, 0.6, 0.6))[:2]
    above = (
        f"{DEFINITION}\nlayer a hidden\nx: {named}\n{LOOP}\nlayer c cell=2 grid=1 normalise=none"
    )
    lines = f"({sentence}) with mirror", f"({sentence}) with {how} turn"
    text = "\n".join([above, *lines, f"({sentence}) with mirror with {how} turn"])
    found = path(sw.compile_spec(text), np.concatenate([*poses(images)]))
    found = found.reshape(2, 4, 2, 3)
    close = {"atol": 5e-3 if "geomean" in text else 1e-4, "rtol": 1e-3}
    np.testing.assert_allclose(found[1, 0, :, 0], found[0, 0, :, 0], **close)
    np.testing.assert_allclose(found[0, :, :, 1], found[0, [0] * 4, :, 1], **close)
    np.testing.assert_allclose(
        found[..., 2], np.broadcast_to(found[0, 0, :, 2], (2, 4, 2)), **close
    )


@both_paths
def test_turns_are_the_copies_that_one_would_write(path):
    images, top = noise(), "layer a grid=2 normalise=none\n"
    copies = [f"(rise {a} and corner across {a} 2)" for a in range(0, 360, 30)]
    each = np.stack([values(top + copy, images, path) for copy in copies])
    expected = {
        "any": values(top + " or ".join(copies), images, path),
        "strongest": each.max(axis=0),
        "weakest": each.min(axis=0),
    }
    for how, wanted in expected.items():
        found = values(f"{top}{copies[0]} with {how} turn", images, path)
        np.testing.assert_allclose(found, wanted, atol=1e-4)
    mirrored = values(f"{top}(rise 30 and corner at 2,1) with mirror", images, path)
    either = "rise 30 and corner at 2,1 or rise 150 and corner at -2,1"
    np.testing.assert_array_equal(mirrored, values(top + either, images, path))


@both_paths
def test_a_flood_is_the_same_under_any_turn(path):
    images = blots(0.55)
    plain = maps("inside ink", images, path, "import shapes")
    np.testing.assert_array_equal(
        maps("inside ink with any turn", images, path, "import shapes"), plain
    )


@pytest.mark.parametrize(
    "sentence",
    [
        "pixel > 0.5",
        "ink pool=count",
        "border",
        "hole",
        "edge 0 of (pixel > 0.5)",
        "not edge 0 light=relative",
    ],
)
@pytest.mark.parametrize("level", [0, 1])
def test_gradients_are_never_nan(sentence, level):
    network = sw.Network(sw.compile_spec(f"import shapes\nlayer a grid=2 power=0.5\n{sentence}"))
    images = torch.from_numpy(blots() * level).requires_grad_()
    network(images).sum().backward()
    assert images.grad.isfinite().all()


@both_paths
def test_a_turn_may_carry_an_offset_past_the_limit(path):
    images, far = np.ones((1, 1, 400, 1400), np.float32), "pixel at 1000,1000 with any turn"
    found = maps(far, images[..., :9, :9], path), values(f"layer a pool=max\n{far}", images, path)
    assert not found[0].any() and found[1].any()
