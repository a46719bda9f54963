"""Programs on the machine against torch, which is the reference."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import both_paths, in_torch
from strategies import ARTICLE_WORDS, FORMS, specs

import sightword as sw
from sightword.graph.words import WORDS, choices
from sightword.runtime.extract import extract, extract_maps
from sightword.runtime.machine import executable
from sightword.runtime.planner import plan_of
from sightword.runtime.program.layout import IN_BLOCKS, lay_out
from sightword.runtime.program.lower import lower
from sightword.runtime.program.records import Shape

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
ONE_TILE, MANY_TILES = (23, 30), (131, 100)
WIDE = (70, 530)


@pytest.fixture(autouse=True)
def guarded_scratch(monkeypatch):
    """Scratch memory starts as a huge number, so a stray read shows, and has fences round it."""
    made = []

    def scratch(size):
        made.append(np.full(size // 4 + 2048, 1e30, np.float32))
        return made[-1][1024:-1024].view(np.uint8)

    monkeypatch.setattr(executable, "_scratch", scratch)
    yield made
    for memory in made:
        assert (memory[:1024] == 1e30).all() and (memory[-1024:] == 1e30).all()


def pictures(count, channels, height, width, seed=0):
    """Noise, with a black patch, a flat one and a dim one."""
    images = np.random.default_rng(seed).integers(0, 256, (count, channels, height, width), "u1")
    images[..., : height // 3, : width // 3] = 0
    images[..., height // 2 :, : width // 4] = 200
    images[..., : height // 4, width // 2 :] //= 8
    return images


def assert_same(graph, images, tolerance=2e-5):
    """Equal to rounding. A root of nearly 0 magnifies rounding, so powers are undone first."""
    found, expected = extract(graph, images), in_torch(graph, images)
    for few in 0, 99:  # As a block, and one by one.
        with patch.multiple(executable, _FEW=few, _BLOCK_SCRATCH=2**30):
            assert np.array_equal(extract(graph, images), found)
    power = np.array([min(1, c.sentence.detector.pooling.power) for c in graph.columns])
    np.testing.assert_allclose(
        found ** (1 / power), expected ** (1 / power), rtol=10 * tolerance, atol=tolerance
    )
    return expected


@settings(max_examples=80)
@given(
    specs() | specs(ARTICLE_WORDS, FORMS),
    st.sampled_from([1, 3]),
    st.sampled_from([(20, 20), (29, 22), (21, 533), (90, 77)]),
)
def test_random_specs(text, channels, size):
    graph = sw.compile_spec(text)
    # A geomean takes roots of its terms, which cannot be undone afterwards.
    assert_same(graph, pictures(2, channels, *size), 3e-3 if "geomean" in text else 1e-4)


@pytest.mark.parametrize("name", WORDS)
@pytest.mark.parametrize("style", ["", "scale=2 gamma=0.5 contrast=2", "scale=3 gamma=1.7"])
def test_every_word_at_every_pixel(name, style):
    domain = WORDS[name].domain
    values = choices(domain, 4)[: 3 if name == "channel" else None] if domain else [""]
    sentences = "\n".join(f"{name} {value}" for value in values)
    for channels, (height, width) in (1, (9, 11)), (3, (19, 100)):
        head = f"layer a grid={height}x{width} normalise=none orientations=4 {style}"
        expected = assert_same(
            sw.compile_spec(f"{head}\n{sentences}"), pictures(2, channels, height, width)
        )
    assert expected.max() > 0


@pytest.mark.parametrize("size", [ONE_TILE, MANY_TILES, WIDE])
@pytest.mark.parametrize("pool", ["mean", "max", "smooth"])
@pytest.mark.parametrize(
    "pooling",
    [
        "grid=1",
        "grid=5x3 overlap=0.5 normalise=detector",
        "grid=4 pyramid=3 power=0.5 crop=1",
        "grid=2 crop=2 power=0.3 cell=3 normalise=none",
        "grid=3 cell=4 overlap=2 power=2",
    ],
)
def test_poolings(pooling, pool, size):
    regions = "" if "pyramid" in pooling else "in top-left"
    text = f"layer a pool={pool} {pooling}\nedge 30\npixel at 1,-1\ncorner {regions}"
    assert_same(sw.compile_spec(text), pictures(3, 1, *size))


@pytest.mark.parametrize("size", [ONE_TILE, MANY_TILES, WIDE, (300, 17)])
def test_shifts_of_shifts_and_beyond_the_image(size):
    graph = sw.compile_spec(
        """
        layer a grid=4 normalise=none
          moved: pixel at 3,-2
          half: corner at -0.5,0.25
          pixel at 1000,0
          pixel or pixel at 16.5,0
        layer b grid=4 normalise=none crop=1
          back: moved at -3,2
          half at 0.5,1 unless moved k=0.5
        layer c cell=4 grid=2 normalise=none
          moved
          back at 1,1 and half and moved and=geomean
        """
    )
    assert_same(graph, pictures(2, 1, *size))


@pytest.mark.parametrize(
    ("layer", "size"),
    [
        ("grid=1", (1, 1)),
        ("grid=1x3 scale=2 contrast=1", (1, 200)),
        ("grid=3x1 cell=2", (201, 3)),
        ("grid=2 scale=32 contrast=32", (9, 12)),
        ("grid=2 scale=7 contrast=5", (300, 250)),
        ("grid=2 cell=50 orientations=2", (130, 333)),
        ("grid=2 crop=70 orientations=36", (150, 160)),
        ("grid=2 gamma=0.1 power=4", (16, 16)),
        ("grid=2 gamma=4 power=0.1", (16, 16)),
    ],
)
def test_settings_and_sizes_at_their_limits(layer, size):
    sentences = "edge 90\nrise 270 or ink at 1,1\ndarkline 0\ntexture\nbluer"
    graph = sw.compile_spec(f"layer a normalise=none {layer}\n{sentences}")
    assert_same(graph, pictures(2, 3, *size))


@pytest.mark.parametrize("name", ["layer1", "full", "reach2", "layer2-alone", "pixels"])
@pytest.mark.parametrize("size", [(28, 28), (200, 300), WIDE])
def test_bundled_specs(name, size):
    assert_same(sw.read_spec(name), pictures(2, 1, *size), 1e-6)


def test_the_articles_features(shared):
    reference = np.load(shared / "reference" / "features.npz")
    features = extract(sw.read_spec("full"), reference["images"][:, None])
    expected = np.hstack([reference[key].reshape(16, -1) for key in ("layer1", "layer2_min")])
    np.testing.assert_allclose(features, expected, atol=1e-6)


@pytest.mark.parametrize("size", [ONE_TILE, MANY_TILES])
def test_an_image_gets_the_same_bits_in_any_batch_on_any_threads(monkeypatch, size):
    graph, images = sw.read_spec("full"), pictures(53, 3, *size)
    together = extract(graph, images)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert np.array_equal(extract(graph, images), together)
    for rows in slice(20, 21), slice(5, 22), slice(None, None, -3):
        assert np.array_equal(extract(graph, images[rows]), together[rows])


@both_paths
@pytest.mark.parametrize("size", [(9, 8), ONE_TILE])
def test_any_form_of_the_same_pixels(path, size):
    graph, images = sw.read_spec("layer1"), pictures(18, 3, *size)
    expected = path(graph, images)
    floats = images / np.float32(255)
    locked = images.copy()
    locked.flags.writeable = False
    channels_last = images.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
    mirrored_twice = images[..., ::-1].copy()[..., ::-1]
    forms = locked, channels_last, mirrored_twice, floats, np.asfortranarray(floats)
    for form in *forms, floats.astype(">f4"), floats.astype(np.float64):
        assert np.array_equal(path(graph, form), expected)


def test_scratch_memory_grows_with_neither_sentences_nor_pixels():
    def scratch(count, side):
        lines = (f"edge 0 and edge 30 at 1,0.5 unless corner k={n + 1}" for n in range(count))
        graph = sw.compile_spec("layer a cell=2 grid=1 normalise=none\n" + "\n".join(lines))
        return lay_out(lower(plan_of(graph), Shape(1, side, side)), IN_BLOCKS).scratch_bytes

    assert scratch(200, 28) < 1.1 * scratch(2, 28)
    assert scratch(2, 4096) < 1.1 * scratch(2, 256) < 2_000_000


def test_pictures_go_one_by_one_where_a_block_would_take_much_memory(guarded_scratch):
    graph = sw.compile_spec("layer a grid=2\npixel and corner at 500,500")
    images = pictures(9, 1, 600, 600)
    np.testing.assert_allclose(extract(graph, images), in_torch(graph, images), atol=1e-5)
    assert max(memory.nbytes for memory in guarded_scratch) < 8 * 4 * 1600**2


@pytest.mark.parametrize("size", [(40, 64), (70, 530), (131, 777)])
@pytest.mark.parametrize(
    "pooling",
    [
        "grid=32",
        "grid=17x37 pool=max",
        "grid=9x50 pool=smooth overlap=1",
        "grid=33 crop=3 pyramid=2",
    ],
)
def test_fine_grids(pooling, size):
    graph = sw.compile_spec(f"layer a {pooling}\nedge 30 with strongest turn power=0.5\npixel")
    assert_same(graph, pictures(2, 1, *size))


def test_a_large_flat_picture_keeps_its_mean():
    graph = sw.compile_spec("layer a grid=1 normalise=none\npixel")
    for level in 77, 150, 201:
        found = extract(graph, np.full((1, 1, 3000, 3000), level, np.uint8))
        assert found[0, 0] == pytest.approx(level / 255, rel=1e-4)


@pytest.mark.parametrize("size", [(9, 8), ONE_TILE, MANY_TILES])
@pytest.mark.parametrize(
    "sentence",
    [
        "edge 0 of corner light=relative",
        "pixel of (corner of (texture at 1,0) light=relative) scale=2 light=relative",
        "x: pixel or ((edge 0 of x light=relative) and corner)",
        "(redder light=relative) at 2,1 with slack 1",
        "pixel at 1,-1 pool=count",
        "(rise 30 > 0.1) with weakest turn pool=count pyramid=2 power=0.5 crop=1",
    ],
)
def test_forms_that_need_a_whole_map(sentence, size):
    rounds = "rounds=2" if sentence.startswith("x:") else ""
    graph = sw.compile_spec(f"layer a grid=2 normalise=none {rounds}\n{sentence}")
    assert assert_same(graph, pictures(19, 3, *size)).any()


@settings(max_examples=25)
@given(specs(ARTICLE_WORDS, FORMS), st.sampled_from([(5, 7), (29, 22), (70, 533)]))
def test_maps_are_torch_s(text, size):
    graph, images = sw.compile_spec(text), pictures(9, 1, *size)
    found, expected = (
        extract_maps(graph, images),
        sw.Network(graph).maps(torch.tensor(images) / 255),
    )
    last = graph.layers[-1].name
    assert np.array_equal(extract_maps(graph, images[3:4], [last])[last], found[last][3:4])
    assert found.keys() == expected.keys()
    for name, maps in found.items():
        tolerance = 3e-2 if "geomean" in text else 1e-4
        np.testing.assert_allclose(maps, expected[name], rtol=1e-3, atol=tolerance)
