"""``with average`` and ``with length``, against SciPy and on a faint line in grain."""

import numpy as np
import pytest
import torch
from scipy import ndimage

import sightword as sw
from sightword.data.prepare.pixels import as_float
from sightword.runtime.extract import extract, extract_maps

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 1, 37, 90), np.uint8)


def maps_of(sentence, images=IMAGES, layer=""):
    """From the Program, once torch has agreed."""
    graph = sw.compile_spec(f"layer a grid=1 normalise=none {layer}\n{sentence}")
    found = extract_maps(graph, images)["a"][:, 0]
    reference = sw.Network(graph).maps(torch.from_numpy(as_float(images)))["a"][:, 0]
    np.testing.assert_allclose(found, reference, atol=2e-5)
    return found


@pytest.mark.parametrize("reach", [1, 2, 4, 5, 8, 15, 16, 17, 36, 37, 70, 1000])
@pytest.mark.parametrize("cell", [1, 4])
def test_an_average_is_the_mean_of_the_cells_inside(reach, cell):
    plain = maps_of("darkspot at 1,0", layer=f"cell={cell}").astype(float)
    sums, counts = (
        ndimage.uniform_filter(each, 2 * reach + 1, mode="constant", axes=(1, 2))
        for each in (plain, np.ones_like(plain))
    )
    found = maps_of(f"darkspot at 1,0 with average {reach}", layer=f"cell={cell}")
    np.testing.assert_allclose(found, sums / counts, atol=1e-6)


def test_a_long_line_is_the_word_of_the_picture_averaged_along_it():
    along = ndimage.uniform_filter1d((IMAGES / 255) ** 2, 9, axis=3, mode="nearest")
    expected = maps_of("darkline 90 contrast 2", along.astype("f4"))
    np.testing.assert_allclose(
        maps_of("darkline 90 contrast 2 gamma 2 with length 8"), expected, atol=2e-5
    )


def test_a_faint_line_stands_out_of_grain_only_at_length():
    random = np.random.default_rng(1)
    grain = random.normal(128, 20, (1, 1, 96, 96))
    grain[0, 0, np.arange(20, 76), np.arange(20, 76)] -= 45
    picture = grain.clip(0, 255).astype(np.uint8)

    def lead(sentence):
        (found,) = maps_of(f"{sentence} with any turn", picture, "orientations=12")
        return np.median(found.diagonal()[30:66]) / np.quantile(np.triu(found, 6)[:60, 36:], 0.99)

    assert lead("darkline 0") < 1 < lead("darkline 0 with length 24") / 1.3


def test_turned_and_mirrored_pictures_give_the_same_features():
    graph = sw.compile_spec(
        "layer a grid=1 normalise=none\nrise 30 scale 2 with length 14 with any turn with average 3"
    )
    expected = extract(graph, IMAGES)
    for changed in np.rot90(IMAGES, axes=(2, 3)), IMAGES[..., ::-1]:
        np.testing.assert_allclose(extract(graph, changed.copy()), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("sentence", "english"),
    [
        ("darkline 90 with length 12", "a long dark flat line anywhere"),
        ("darkline 0 with length 12 with any turn", "a long dark line at any angle, anywhere"),
        ("edge 0 of channel 1 with length 9", "a long upright edge in channel 1 anywhere"),
        ("darkspot with average 8", "a wide area of small dark spots anywhere"),
        (
            "(darkspot with average 1) unless (darkspot with average 8)",
            "more dark spots than around anywhere",
        ),
    ],
)
def test_text_and_english(sentence, english):
    graph = sw.compile_spec(f"{sentence} over all pool=max\nhead votes")
    assert graph == sw.compile_spec(graph.to_spec()) == sw.Graph.from_json(graph.to_json())
    assert graph.plain_english(None) == (english,)


def test_kinds_take_both_forms():
    defined = "define streak s, n=8: s with length n with average n/4\nstreak (edge 0) n 12"
    assert np.array_equal(maps_of(defined), maps_of("edge 0 with length 12 with average 3"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("darkspot with length 8", "`with length` follows one `edge`"),
        ("edge 0 with any turn with length 8", "write it before any other form"),
        ("edge 0 with length 300", "`length` cannot be 300"),
        ("edge 0 with average 1.5", "`average` cannot be 1.5"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(sw.SpecError, match=message):
        sw.compile_spec(text)
