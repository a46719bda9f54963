"""The architectures of the trained baselines."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...compiler.compile import compile_spec
from ...errors import ModelError
from ...runtime.network import Network


class Backbone(nn.Module):
    """A classifier in three parts: ``fixed`` is never trained, ``learned`` and ``output`` are."""

    output: nn.Linear

    def fixed(self, images: Tensor) -> tuple[Tensor, ...]:
        """What training cannot change, so that it is computed once and not in every epoch."""
        return (images,)

    def calibrate(self, *fixed: Tensor) -> None:
        """Take what statistics are needed from the training images, before training."""

    def learned(self, *fixed: Tensor) -> Tensor:
        """The features that the output layer reads."""
        raise NotImplementedError

    def trained_state(self) -> dict[str, Tensor]:
        """The tensors that a file keeps. A frozen first layer is rebuilt from its spec."""
        return {k: v for k, v in self.state_dict().items() if not k.startswith("first.")}

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.output(self.learned(*self.fixed(images)))
        return scores


class ConvNet(Backbone):
    """Two padded convolutions, each with ReLU and 2×2 max-pooling, then two linear layers."""

    def __init__(
        self, shape: tuple[int, int, int], classes: int, *, widths: tuple[int, int], kernel: int
    ) -> None:
        super().__init__()
        channels, height, width = shape
        self.conv1 = nn.Conv2d(channels, widths[0], kernel, padding=kernel // 2)
        self.conv2 = nn.Conv2d(widths[0], widths[1], kernel, padding=kernel // 2)
        self.hidden = nn.Linear(widths[1] * math.ceil(height / 4) * math.ceil(width / 4), 64)
        self.output = nn.Linear(64, classes)

    def learned(self, *fixed: Tensor) -> Tensor:
        (maps,) = fixed
        for convolution in (self.conv1, self.conv2):
            # ReLU and max-pooling commute, and in this order ReLU has a quarter of the work.
            maps = functional.max_pool2d(convolution(maps), 2, ceil_mode=True).relu()
        return torch.relu(self.hidden(maps.flatten(1)))


class SecondLayer(Backbone):
    """The article's first layer, frozen, under a trained twin of its hand-built second layer.

    Like that layer it has 33 detectors that read 2×2-pixel cells, loses the outer ring of cells,
    pools to a 4×4 grid and is divided by its norm. Only its 3×3 weights are not written by hand.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, shape: tuple[int, int, int], classes: int) -> None:
        super().__init__()
        _, height, width = shape
        if min(height, width) < 7:
            raise ModelError(
                f"the second-layer baseline needs images of at least 7×7, not {height}×{width}"
            )
        graph = compile_spec("layer edges grid=7\nedge all\ncorner")
        self.first = Network(graph, measured=True)
        self.conv2 = nn.Conv2d(len(graph.sentences), 33, 3)
        self.grid = min(4, height // 2 - 2), min(4, width // 2 - 2)
        self.output = nn.Linear(graph.dimensions + 33 * math.prod(self.grid), classes)
        self.register_buffer("centre", torch.zeros(graph.dimensions))
        self.register_buffer("spread", torch.ones(graph.dimensions))

    def fixed(self, images: Tensor) -> tuple[Tensor, ...]:
        return self.first(images), functional.avg_pool2d(self.first.maps(images)["edges"], 2)

    def calibrate(self, *fixed: Tensor) -> None:
        deviation = fixed[0].std(0, correction=0)
        self.centre.copy_(fixed[0].mean(0))
        # The floor keeps a dimension that is nearly constant in training from being blown up.
        self.spread.copy_(deviation + 0.1 * deviation.mean() + 1e-6)

    def learned(self, *fixed: Tensor) -> Tensor:
        first, cells = fixed
        second = functional.adaptive_avg_pool2d(self.conv2(cells).relu(), self.grid).flatten(1)
        second = functional.normalize(second, eps=1e-6) * math.sqrt(second.shape[1])
        return torch.cat([(first - self.centre) / self.spread, second], 1)


def build_network(kind: str, shape: tuple[int, int, int], classes: int) -> Backbone:
    """An untrained network for one of the kinds of baseline."""
    network: Backbone
    if kind == "second-layer":
        network = SecondLayer(shape, classes)
    elif kind == "small":
        network = ConvNet(shape, classes, widths=(8, 16), kernel=5)
    else:
        network = ConvNet(shape, classes, widths=(16, 32), kernel=3)
    for module in network.children():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.to(memory_format=torch.channels_last)
    return network
