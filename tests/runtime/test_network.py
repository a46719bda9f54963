import numpy as np
import pytest
import slow
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import ARTICLE_WORDS, specs

import sightword as sw

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")

SIZES = st.tuples(st.integers(20, 27), st.integers(20, 27))


def noise(*shape):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


@pytest.mark.parametrize(("spec", "key"), [("full", "min"), ("geomean",) * 2, ("reach2",) * 2])
def test_features_match_the_reference(shared, spec, key):
    reference = np.load(shared / "reference/features.npz")
    graph = sw.read_spec(spec)
    found = sw.Network(graph)(torch.from_numpy(reference["images"])[:, None] / 255).numpy()
    expected = [reference[name].reshape(16, -1) for name in ("layer1", f"layer2_{key}")]
    np.testing.assert_allclose(found, np.hstack(expected), atol=1e-4, rtol=0)
    names = [sentence.label.removesuffix(" reach 2") for sentence in graph.sentences]
    assert names == [*reference["words"], *reference["sentences"]]


@settings(max_examples=40)
@given(specs(ARTICLE_WORDS), SIZES)
def test_agrees_with_a_slow_evaluator(text, size):
    graph, image = sw.compile_spec(text), noise(1, 1, *size)
    found = sw.Network(graph)(image)[0].numpy()
    np.testing.assert_allclose(
        found, slow.features(graph, image[0, 0].numpy()), atol=1e-6, rtol=1e-6
    )


@settings(max_examples=25)
@given(specs(), SIZES, st.sampled_from([1, 3]))
def test_rows_are_independent_and_non_negative_with_finite_gradients(text, size, channels):
    network = sw.Network(sw.compile_spec(text))
    images = noise(4, channels, *size)
    images[1], images[2], images[3, :, 8:] = 0, 1, 0
    together = network(images)
    assert (together >= 0).all()
    torch.testing.assert_close(together, torch.cat([network(image[None]) for image in images]))
    single = images.float().requires_grad_()
    network(single).sum().backward()
    assert single.grad.isfinite().all()


@pytest.mark.parametrize("angle", range(0, 180, 30))
def test_a_bar_excites_the_word_that_bears_its_angle(angle):
    y, x = np.mgrid[-20:21, -20:21]
    across = x * np.cos(np.radians(angle)) + y * np.sin(np.radians(angle))
    bar = torch.from_numpy(np.clip(4 - np.abs(across), 0, 2) / 2)[None, None]
    graph = sw.compile_spec("layer a grid=1\nedge all")
    assert graph.sentences[int(sw.Network(graph)(bar).argmax())].label == f"edge {angle}"


def test_edge_0_is_upright_and_edge_30_leans_like_a_slash():
    network = sw.Network(sw.compile_spec("layer a grid=1\nedge 0\nedge 30\nedge 150"))
    upright, slash = torch.zeros(2, 1, 1, 20, 20)
    upright[..., 9:11] = 1
    for row in range(20):
        slash[..., row, 14 - row // 2 : 17 - row // 2] = 1
    assert network(upright).argmax() == 0
    assert network(slash).argmax() == 1


def test_offsets_look_right_and_down():
    image = torch.zeros(1, 1, 5, 5)
    image[..., 3, 4] = 1
    maps = sw.Network(sw.compile_spec("layer a grid=1\npixel at 2,1")).maps(image)
    assert maps["a"][0, 0].nonzero().tolist() == [[2, 2]]


def test_a_three_way_geomean_is_the_cube_root():
    image = torch.tensor([[[[0.1, 0.4, 0.8]]]])
    text = "layer a grid=1 pool=max normalise=none\n"
    text += "pixel and pixel at 1,0 and pixel at 2,0 and=geomean"
    assert float(sw.Network(sw.compile_spec(text))(image)) == pytest.approx(0.032 ** (1 / 3))


def test_the_pixel_rung_is_the_image():
    images = noise(2, 1, 28, 28)
    torch.testing.assert_close(sw.Network(sw.read_spec("pixels"))(images), images.flatten(1))


def test_batches_are_joined_in_order():
    network = sw.Network(sw.read_spec("layer1"))
    images = noise(network.batch_size(28, 28, torch.device("cpu")) + 3, 1, 28, 28).float()
    torch.testing.assert_close(network(images)[-3:], network(images[-3:]))
    assert network(images[:0]).shape == (0, 343)


def test_a_small_image_gets_the_line_and_the_least_size():
    network = sw.Network(sw.compile_spec("# two lines\njunction 30 90", file="a.sight"))
    with pytest.raises(sw.SpecError) as caught:
        network(torch.zeros(1, 1, 8, 30))
    assert str(caught.value).splitlines()[:2] == [
        "a.sight:2:1: error: the images are 8×30, but this spec needs at least 12×12",
        "  junction 30 90",
    ]
    assert network(torch.zeros(1, 1, 12, 12)).shape == (1, 359)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (torch.zeros(1, 1, 28, 28, dtype=torch.uint8), "float tensor with values in 0..1"),
        (torch.zeros(1, 28, 28), r"must be \(N, C, H, W\)"),
        (torch.zeros(1, 4, 28, 28), "1 or 3 channels"),
    ],
)
def test_bad_images(images, message):
    with pytest.raises(sw.DataError, match=message):
        sw.Network(sw.read_spec("layer1"))(images)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu():
    network, images = sw.Network(sw.read_spec("garments")), noise(8, 3, 28, 31).float()
    expected = network(images)
    torch.testing.assert_close(network.cuda()(images.cuda()).cpu(), expected, atol=1e-4, rtol=0)
