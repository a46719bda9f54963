import numpy as np
import pytest
import torch
from bars import SPEC, bars, write_npz
from PIL import Image

import sightword as sw
from sightword.graph.pooling import Region
from sightword.views.show import figures as show
from sightword.views.show import terms as show_terms
from sightword.views.show.maps import Box, region_box
from sightword.views.show.terms import peak_in, reach, strongest_patches

IMAGE = np.random.default_rng(0).integers(0, 256, (28, 28), dtype=np.uint8)
BATCH = torch.from_numpy(IMAGE / np.float32(255))[None, None]


def drawn(picture):
    """The topmost array of each tile."""
    return [np.asarray(axes.images[-1].get_array()) for axes in picture.axes]


def words(picture):
    return [text.get_text() for text in picture.texts]


def test_every_detectors_map_is_drawn_under_its_name():
    graph = sw.compile_spec("junction 30 90")
    picture = sw.show_maps(graph, IMAGE)
    maps = sw.Network(graph).maps(BATCH)
    image, *tiles = drawn(picture)
    np.testing.assert_allclose(image, IMAGE / 255)
    for tile, expected in zip(tiles, [*maps["edges"][0], *maps["shapes"][0]], strict=True):
        np.testing.assert_allclose(tile, expected, atol=1e-5)
    assert {"edge 150", "junction 30 90", "layer shapes: 14×14 cells"} <= set(words(picture))
    assert len(sw.show_maps(graph, IMAGE, layer="Shapes").axes) == 2


@pytest.mark.parametrize(
    "form",
    [
        lambda image: image[None],
        lambda image: image[None, None],
        lambda image: image.ravel(),
        lambda image: np.stack([image] * 3),
        lambda image: np.stack([image] * 3, axis=2),
        lambda image: torch.from_numpy(image / 255),
        Image.fromarray,
    ],
)
def test_one_image_may_come_in_any_layout(form):
    picture = sw.show_maps("layer a\npixel", form(IMAGE))
    np.testing.assert_allclose(drawn(picture)[1], IMAGE / 255, atol=1e-6)


def test_a_model_reads_a_file_as_it_read_its_training_images(tmp_path):
    sw.fit_model(SPEC, write_npz(tmp_path / "bars.npz")).save(tmp_path / "bars.model")
    Image.fromarray(IMAGE).convert("RGB").save(tmp_path / "big.png")
    picture = sw.show_maps(tmp_path / "bars.model", tmp_path / "big.png")
    assert {tile.shape for tile in drawn(picture)} == {(12, 12)}


def test_a_sentence_is_drawn_operator_by_operator():
    spec = "hem: edge 90 and (edge 0 or corner) unless edge 90 at 0,1 k=2"
    picture = sw.show_sentence(spec, IMAGE, "hem")
    _, corner, edge0, _, edge90, either, _, both, below, result = drawn(picture)
    np.testing.assert_allclose(either, np.maximum(corner, edge0))
    np.testing.assert_allclose(both, np.minimum(edge90, either))
    np.testing.assert_allclose(below[:-1], edge90[1:])
    np.testing.assert_array_equal(result[..., 3] > 0, both > 2 * below)
    assert {"or", "and", "unless", "minus 2×", "(a)", "(b)", "hem"} <= set(words(picture))


def test_by_default_every_sentence_with_an_operator_is_put_together():
    picture = sw.show_sentence("junction 0 90\nedge 0 or edge 30", IMAGE)
    assert len(picture.axes) == 8
    long = " or ".join(f"edge {angle}" for angle in range(0, 180, 30))
    assert len(sw.show_sentence(long, IMAGE).axes) == 1 + 6 + 1
    assert len(sw.show_sentence("layer a\npixel", IMAGE).axes) == 2


def test_sentences_that_differ_only_in_their_rectangles_are_told_apart():
    picture = sw.show_maps("ink over r0c0-2\nink over r4-6c6\nhead votes", IMAGE)
    assert all(each in " ".join(words(picture)) for each in ("r0c0-2", "r4-6c6"))
    boxes = [axes.patches[0].get_bbox().bounds for axes in picture.axes[1:]]
    assert boxes == [(0, 0, 12, 4), (24, 16, 4, 12)]


def test_patches_are_where_the_shape_was_planted():
    images = np.zeros((5, 1, 24, 40), np.uint8)
    for image, (x, y, level) in {1: (30, 5, 100), 3: (7, 18, 250), 4: (20, 10, 180)}.items():
        images[image, 0, y, x] = level
    graph = sw.compile_spec("layer a\nbrightspot\nredder")
    spots, silent = strongest_patches(graph, graph.sentences, images, 4)
    assert [(patch.image, patch.box) for patch in spots] == [
        (3, Box(6, 17, 9, 20)),
        (4, Box(19, 9, 22, 12)),
        (1, Box(29, 4, 32, 7)),
    ]
    assert silent == []
    picture = sw.show_patches(graph, images, count=2)
    assert [word for word in words(picture) if word[0] == "#"] == ["#3", "#4"]
    assert "silent on every image" in words(picture)


def test_patches_do_not_depend_on_the_batch(monkeypatch):
    graph, images = sw.compile_spec("junction 0 90"), bars(20)[0][:, None]
    whole = strongest_patches(graph, graph.sentences[-1:], images, 5)[0]
    monkeypatch.setattr(show_terms, "_PIXELS_AT_ONCE", 3000)
    parts = strongest_patches(graph, graph.sentences[-1:], images, 5)[0]
    assert [(p.image, p.box) for p in parts] == [(p.image, p.box) for p in whole]


@pytest.mark.parametrize(
    "spec",
    [
        "layer a\nedge 0 scale 2 contrast 1",
        "layer a cell=2\npixel at -1.5,2 or corner",
        "layer a cell=2\nb: pixel or pixel at 1,0\nlayer c cell=4\nb at 0,-1 or b",
    ],
)
def test_a_patch_is_exactly_what_the_cell_reads(spec):
    graph = sw.compile_spec(spec)
    sentence, batch = graph.sentences[-1], BATCH.repeat(300, 1, 1, 1)
    batch = torch.rand(batch.shape, generator=torch.manual_seed(0)).requires_grad_()
    cell = sentence.layer.cell
    sw.Network(graph).maps(batch)[sentence.layer.name][
        :, -1, 12 // cell, 12 // cell
    ].sum().backward()
    rows, columns = batch.grad.abs().sum(0)[0].nonzero().T - 12
    read = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    found = reach(graph, sentence)
    assert all(0 <= gap <= 1 for gap in np.subtract(read, found) * [1, 1, -1, -1])


def test_regions_count_the_crop_and_the_cell():
    junction = sw.compile_spec("junction 0 90").sentences[-1]
    assert region_box(junction, Region((4, 4), 0, 3), (28, 28)) == Box(20, 2, 26, 8)
    whole = sw.compile_spec("layer a cell=4 grid=1\npixel").sentences[0]
    assert region_box(whole, Region((1, 1), 0, 0), (10, 15)) == Box(0, 0, 15, 10)


def test_the_peak_of_a_plateau_is_its_middle():
    values = np.zeros((10, 10))
    values[0, 0], values[4:7, 5:8] = 9, 1
    assert peak_in(values, Box(4, 4, 20, 20), 2) == (13, 11)


def test_a_one_pixel_peak_survives_in_a_large_map():
    image = np.zeros((200, 300), np.uint8)
    image[101, 52] = 255
    assert drawn(sw.show_maps("layer a\npixel", image))[1].max() == 1


def test_wording_is_never_mathtext():
    picture = sw.show_sentence('junction 0 90\n  says "costs $\\frac{$ 5"', IMAGE)
    assert picture.to_bytes().startswith(b"\x89PNG")


def test_a_long_vocabulary_is_cut_with_a_warning(monkeypatch):
    monkeypatch.setattr(show, "MOST_MAPS", 2)
    with pytest.warns(UserWarning, match="first 2 of 7 sentences; choose a layer"):
        assert len(sw.show_maps("layer1", IMAGE).axes) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sw.show_maps("full", np.stack([IMAGE] * 6)), "give one image, not several"),
        (lambda: sw.show_maps("full", IMAGE[:8, :8]), "the images are 8×8, but this spec needs"),
        (lambda: sw.show_maps("full", IMAGE, layer="shape"), "shapes"),
        (lambda: sw.show_sentence("full", IMAGE, "bend 31"), "no sentence `bend 31`; did you"),
        (lambda: sw.show_sentence("full", IMAGE, []), "at least one sentence"),
        (lambda: sw.show_patches("full", IMAGE[None], count=0), "1 to 16 patches, not 0"),
        (lambda: sw.show_patches("full", IMAGE[None], "corner", layer="edges"), "not both"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(sw.SightwordError, match=message):
        call()
