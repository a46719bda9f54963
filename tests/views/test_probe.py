import csv
import io
import json

import numpy as np
import pytest
import torch
from torch import nn

import sightword as sw
from sightword.views.probe.measures import describe
from sightword.views.probe.stimuli import STIMULI

ANGLES = np.arange(0, 180, 5.0)


def oriented(angle, side=7):
    """A bright bar between dark flanks, turned clockwise from upright."""
    y, x = np.mgrid[:side, :side] - side // 2
    across = x * np.cos(np.radians(angle)) + y * np.sin(np.radians(angle))
    return np.cos(across * np.pi / 2.5) * np.exp(-(x**2 + y**2) / 8)


def gaussian(sigma, side=5):
    y, x = np.mgrid[:side, :side] - side // 2
    return np.exp(-(x**2 + y**2) / (2 * sigma**2))


def convolution(*kernels):
    layer = nn.Conv2d(1, len(kernels), len(kernels[0]), bias=False)
    layer.weight.data = torch.tensor(np.array(kernels), dtype=torch.float32)[:, None]
    return layer


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = convolution(oriented(30), oriented(120), -gaussian(1, 7))
        self.relu = nn.ReLU(inplace=True)
        self.norm = nn.BatchNorm2d(3)
        self.conv2 = nn.Conv2d(3, 2, 3)
        self.unused = nn.Linear(1, 1)

    def forward(self, x):
        x = self.relu(self.conv1(x)).mul_(-7)
        return self.relu(self.conv2(self.norm(x)))


def hooks(module):
    return sum(len(part._forward_hooks) for part in module.modules())


def test_an_oriented_kernel_peaks_at_its_angle():
    angles = list(range(0, 180, 15))
    curves = sw.tuning_curves(convolution(*map(oriented, angles)))
    assert curves.angles.tolist() == ANGLES.tolist()
    assert curves.angles[curves.responses.argmax(1)].tolist() == angles
    assert [channel.favourite for channel in curves.channels] == angles
    assert [each.article_angle for each in curves.channels] == [(a + 90) % 180 for a in angles]
    assert curves.selectivity.min() > 0.7
    assert curves.decoding.error < 2.5 < 10 < curves.decoding.single_error
    assert curves.decoding.chance == 45


@pytest.mark.parametrize("size", [28, 29, (20, 33)])
@pytest.mark.parametrize("line_width", [1.5, 2, 3])
def test_an_isotropic_kernel_is_not_selective(size, line_width):
    kernels = convolution(gaussian(0.5), gaussian(1), gaussian(1.5))
    assert sw.tuning_curves(kernels, size=size, line_width=line_width).selectivity.max() < 0.1


def test_a_response_is_the_maximum_of_the_map_after_relu():
    net = Net()
    curves = sw.tuning_curves(net, layer="conv1")
    maps = net.conv1(torch.from_numpy(STIMULI["line"].draw(ANGLES - 90))[:, None]).relu().detach()
    assert np.allclose(curves.responses, maps.amax((2, 3)).T)
    assert np.allclose(curves.maps, maps.transpose(0, 1))
    top, low = curves.responses[:2].max(1), curves.responses[:2].min(1)
    assert np.allclose(curves.selectivity[:2], (top - low) / top)
    assert np.allclose(curves.kernels[1], oriented(120))


def test_a_silent_channel_is_reported_as_silent():
    curves = sw.tuning_curves(Net(), "conv1")
    assert curves.silent.tolist() == [False, False, True]
    assert curves.selectivity[2] == 0
    row = json.loads(json.dumps(curves.to_dict(), allow_nan=False))["channels"][2]
    assert (row["silent"], row["selectivity"], row["favourite"]) == (True, None, None)
    row = list(csv.DictReader(io.StringIO(curves.to_csv())))[2]
    assert (row["silent"], row["selectivity"], row["at_175"]) == ("True", "", "0")


def test_a_sentence_is_shown_the_polarity_that_it_names_and_rounding_is_silence():
    spec = "layer a\nbrightline 30\ndarkline 30 scale 2\nedge 0 with weakest turn"
    bright, dark, _ = sw.tuning_curves(spec, crop=4).channels
    assert (bright.polarity, bright.favourite) == ("bright", 30)
    assert (dark.polarity, dark.favourite) == ("dark", 30) and dark.peak > 0.3
    (residue,) = sw.tuning_curves("layer a\nedge 0 and edge 90", stimulus="edge", crop=4).channels
    assert (residue.silent, residue.selectivity, residue.peak) == (True, None, 0)


def test_channels_that_say_nothing_decode_at_chance():
    curves = sw.tuning_curves(convolution(np.zeros((3, 3))))
    assert curves.decoding.error == curves.decoding.chance == 45


@pytest.mark.parametrize(
    ("curve", "favourite", "width"),
    [
        (1 + np.cos(np.radians(2 * (ANGLES - 175))), 175, 90),
        (np.clip(30 - np.abs(ANGLES - 60), 0, None), 60, 30),
        (np.clip(np.cos(np.radians(2 * ANGLES)), -0.8, 0.8) + 1, 0, 90),
        (np.ones(36), None, None),
    ],
)
def test_favourite_and_width(curve, favourite, width):
    channel = describe("0", ANGLES, curve, STIMULI["line"], 0, "bright")
    assert (channel.favourite, channel.width) == (favourite, pytest.approx(width))


@pytest.mark.parametrize(
    ("stimulus", "value", "angle"),
    [("curve", 5, 200), ("end", None, 250), ("corner", 60, 300), ("crossing", 60, 20),
     ("parallel", 6, 110), ("edge", None, 215)],
)  # fmt: skip
def test_a_template_of_each_shape_finds_its_angle_and_parameter(stimulus, value, angle):
    template = STIMULI[stimulus].draw([angle], value, size=(21, 21))[0]
    curves = sw.tuning_curves(convolution(2 * template - 1), stimulus=stimulus, size=21)
    assert (curves.channels[0].article_angle, curves.channels[0].value) == (angle, value)
    assert curves.surface.shape == (1, len(curves.values), STIMULI[stimulus].period // 5)
    assert np.allclose(curves.maps.max((2, 3)), curves.responses)


def test_polarity_and_preprocessing():
    layer = convolution(oriented(45) - oriented(45).mean())
    bright = sw.tuning_curves(layer).responses
    assert not np.allclose(sw.tuning_curves(layer, polarity="dark").responses, bright, atol=0.1)
    undone = sw.tuning_curves(layer, polarity="dark", preprocess=lambda x: 3 * (1 - x))
    assert np.allclose(undone.responses, 3 * bright, atol=1e-4)


def test_large_images_keep_small_maps_and_exact_responses():
    layer = convolution(oriented(45))
    curves = sw.tuning_curves(layer, size=(70, 100), step=45)
    pictures = torch.from_numpy(curves.drawing(curves.angles))[:, None]
    assert max(curves.maps.shape[2:]) <= 32
    assert np.allclose(curves.responses[0], layer(pictures).detach().amax((1, 2, 3)))


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_follows_the_dtype_and_channels(dtype):
    layer = nn.Conv2d(3, 1, 7, bias=False)
    layer.weight.data[:] = torch.tensor(oriented(90))
    curves = sw.tuning_curves(layer.to(dtype), step=15)
    assert curves.channels[0].favourite == 90
    assert np.allclose(curves.kernels[0], 3 * oriented(90), atol=0.02)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_follows_the_device():
    expected = sw.tuning_curves(Net(), "conv1").responses
    assert np.allclose(sw.tuning_curves(Net().cuda(), "conv1").responses, expected, atol=1e-2)


def test_a_module_called_twice_is_named_and_each_call_can_be_probed():
    net = Net()
    with pytest.raises(sw.ModelError, match=r"relu is called twice .* from relu:1 to relu:2"):
        sw.tuning_curves(net, "relu")
    for call, same in (("relu:1", "conv1"), ("relu:2", "conv2")):
        first, second = sw.tuning_curves(net, call), sw.tuning_curves(net, same)
        assert np.array_equal(first.responses, second.responses)
        assert np.array_equal(first.kernels, second.kernels)
    assert hooks(net) == 0


def test_the_module_is_left_as_it_was():
    net = Net()
    net.conv2.eval()
    state = {name: value.clone() for name, value in net.state_dict().items()}
    sw.tuning_curves(net, "conv2")
    with pytest.raises(sw.ModelError, match="failed on 28×28 images of 2 channels"):
        sw.tuning_curves(net, "conv2", channels=2)
    assert (net.training, net.norm.training, net.conv2.training) == (True, True, False)
    assert hooks(net) == 0
    assert all(torch.equal(value, state[name]) for name, value in net.state_dict().items())


def test_layers_that_are_not_maps():
    class Tokens(nn.Module):
        def __init__(self):
            super().__init__()
            self.rows = nn.GRU(28, 5, batch_first=True)
            self.last = nn.Linear(5, 4)

        def forward(self, x):
            return self.last(self.rows(x[:, 0])[0][:, -1])

    assert sw.tuning_curves(Tokens(), "rows", step=45).maps.shape == (5, 4, 1, 28)
    assert sw.tuning_curves(Tokens(), "last", step=45).maps.shape == (4, 4, 1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"layer": "conv"},
            r"no layer 'conv' \(did you mean conv.\?\); the layers are conv1, relu",
        ),
        ({"layer": "unused"}, "unused is never called"),
        ({"layer": "relu:3"}, "no call relu:3; they run from 1 to 2"),
        ({"step": 7}, "divide 180°, not 7°"),
        ({"size": 10**6}, "each from 3 to 4096"),
        ({"line_width": 0}, "width must be above 0"),
        ({"polarity": "white"}, "polarity is bright"),
        ({"crop": 11}, "cannot crop 11 rings from a 22×22 map"),
        ({"channels": 0}, "from 1 to 1024 channels"),
        ({"stimulus": "curve", "step": 0.1, "values": range(1, 9)}, "limit of 20,000 pictures"),
        ({"preprocess": lambda x: x / 0}, "NaN or infinite"),
    ],
)
def test_mistakes_name_their_cause(options, message):
    with pytest.raises(sw.SightwordError, match=message):
        sw.tuning_curves(Net(), **options)


def test_any_layer_of_a_spec():
    graph = sw.compile_spec("junction 30 90\ncontinuation 0")
    first = sw.tuning_curves(graph)
    assert first.names[:2] == ("edge 0", "edge 30")
    assert first.kernels[0].tolist() == [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
    second = sw.tuning_curves(sw.Network(graph), graph.layers[1].name)
    assert second.names == ("junction 30 90", "continuation 0")
    assert second.channels[1].favourite == 0
    with pytest.raises(sw.ModelError, match=f"no layer 'conv1'; the layers are {first.layer}, "):
        sw.tuning_curves(graph, "conv1")


def test_the_figure_has_a_kernel_a_map_and_a_curve_for_each_channel():
    curves = sw.tuning_curves(Net(), "conv1", step=15)
    picture = curves.figure([1, "2"])
    kernel, _, curve = picture.axes[:3]
    assert len(picture.axes) == 2 * 3 + 2
    assert kernel.images[0].get_clim() == (-1, 1)
    assert np.array_equal(curve.lines[0].get_ydata()[:-1], curves.responses[1])
    assert "silent" in [text.get_text() for text in picture.texts]
    assert curves._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(sw.SightwordError, match=r"no channel 3; .* from 0 to 2"):
        curves.figure([3])
