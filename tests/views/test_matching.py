import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from torch import nn

import sightword as sw
from sightword.views.probe import matching
from sightword.views.probe.targets import SOBEL_X

SPEC = "layer words\nrise all\npixel"


@pytest.fixture(scope="module")
def images():
    noise = np.random.default_rng(0).normal(size=(12, 20, 20))
    return (gaussian_filter(noise, (0, 1.2, 1.2)) > 0).astype(np.float32)


def network(padding, channels=1):
    """Sobel to the right, Sobel upwards, the pixel itself, and nothing, each in a 5×5 kernel."""
    kernels = [np.pad(kernel, 1) for kernel in (SOBEL_X, -SOBEL_X.T)]
    kernels += [np.pad([[1.0]], 2), np.zeros((5, 5))]
    conv = nn.Conv2d(channels, 4, 5, padding=padding, bias=False, padding_mode="replicate")
    conv.weight.data[:] = torch.tensor(np.array(kernels))[:, None]
    return nn.Sequential(conv, nn.ReLU(inplace=True), nn.AvgPool2d(2))


@pytest.mark.parametrize("layer", ["0", "2"])
@pytest.mark.parametrize("padding", [0, 2])
def test_known_kernels_get_their_names_however_the_map_is_cut(images, padding, layer):
    matches = sw.match_channels(network(padding), SPEC, images, layer=layer)
    assert [match.detector for match in matches] == ["rise 0", "rise 270", "pixel", None]
    assert matches[2].correlation == pytest.approx(1)
    assert (matches[2].english, matches[3].correlation) == ("brightness", None)


def test_the_correlation_is_pearsons_over_all_batches(images, monkeypatch):
    monkeypatch.setattr(matching, "PIXELS_AT_ONCE", 5 * 400)
    batch = torch.from_numpy(images)[:, None]
    ours = network(2)[0](batch)[:, 0].relu().detach()
    theirs = sw.Network(sw.compile_spec(SPEC)).maps(batch)["words"][:, 0]
    expected = np.corrcoef(ours.flatten(), theirs.flatten())[0, 1]
    eight_bit = (images * 255).astype(np.uint8)
    found = sw.match_channels(network(2, channels=3), SPEC, eight_bit)[0]
    assert found.correlation == pytest.approx(expected)


def test_every_layer_of_the_spec_takes_part(images):
    matches = sw.match_channels("bend 30\nstripe 90", "full", images, layer="shapes")
    assert [(match.detector, round(match.correlation, 6)) for match in matches] == [
        ("bend 30", 1),
        ("stripe 90", 1),
    ]


def test_no_images(images):
    with pytest.raises(sw.DataError, match="no images"):
        sw.match_channels(network(2), SPEC, images[:0])
