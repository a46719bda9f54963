"""A Graph in torch: the reference for its values, and the path for gradients, GPU and ONNX."""

import itertools
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..errors import DataError, SightwordError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.nodes import Node
from ..graph.pooling import Pooling
from .geometry import cells
from .plan import LUMA, Output, Plan, Step, check_channels
from .planner import Planner, plan_of
from .pooling import normalised, of_copies, pool
from .precision import without_autocast
from .steps import Maps, like_steps, run_steps

_CPU_FLOATS = 2_000_000
_GPU_FLOATS = 200_000_000
"""How many numbers the maps of one batch may hold: a share of the cache, or of a GPU."""
_FLOATS_PER_GROUP = 40_000
"""What each group of steps adds to that, since each has a fixed cost in every batch."""

# Once glibc has freed a block this large, it keeps that much freed memory for reuse. Otherwise
# it hands each batch's maps back to the system, and page faults take half of the time.
torch.empty(30 * 2**20, dtype=torch.uint8, device="cpu")


class Network(nn.Module):
    """A Graph as a module: float ``(N, C, H, W)`` images in 0..1 to ``(N, D)`` features.

    ``C`` is 1 (grey) or 3 (red, green, blue). Any other number must be ``measured`` channels, which
    a spec says with ``channels=`` or a ``channel`` word. There is nothing to train, and gradients
    reach the image. The features have the images' type, but are worked out in float32 at least.

    >>> import sightword as sw
    >>> Network(sw.compile_spec("junction 30 90"))(torch.rand(5, 1, 28, 28)).shape
    torch.Size([5, 359])
    """

    luma: Tensor
    order: Tensor

    def __init__(self, graph: Graph, *, measured: bool = False) -> None:
        super().__init__()
        if not isinstance(graph, Graph):
            raise SightwordError("Network takes a Graph; make one with compile_spec or read_spec")
        self.graph = graph
        self._measured = measured or bool(graph.images.channels or graph.fewest_channels)
        self._plan = plan_of(graph)
        shown = [slot for output in self._plan.outputs for slot in output.slots]
        self._groups = like_steps(self._plan.steps, shown)
        self._pools = _like_outputs(self._plan)
        self._smallest = graph.smallest_image
        self.register_buffer("luma", torch.tensor(LUMA))
        self.register_buffer("order", _column_order(self._pools), persistent=False)

    def extra_repr(self) -> str:
        return repr(self.graph)

    def forward(self, images: Tensor) -> Tensor:
        _check(self.graph, images, self._measured)
        height, width = images.shape[2:]
        if height < self._smallest[0] or width < self._smallest[1]:
            self.graph.check_size(height, width)
        if not self._pools:  # A page with no sentences.
            return images.flatten(1)[:, :0]
        if torch.compiler.is_compiling():
            return self._features(images)
        if not len(images):
            return images.new_zeros(0, len(self.order))
        batches = torch.split(images, self.batch_size(height, width, images.device))
        with without_autocast():
            return torch.cat([self._features(batch) for batch in batches])

    def batch_size(self, height: int, width: int, device: torch.device) -> int:
        """How many images of this size are worked on at once."""
        firsts = [(self._plan.steps[group[0]], len(group)) for group in self._groups]
        steps = [(step.cell, count) for step, count in firsts]
        steps += [(each.cell, 1) for step, _ in firsts if step.loop for each in step.loop.steps]
        floats = sum(count * cells(height, cell) * cells(width, cell) for cell, count in steps)
        budget = _CPU_FLOATS if device.type == "cpu" else _GPU_FLOATS
        budget += _FLOATS_PER_GROUP * len(steps)
        return max(1, budget // (floats + 8 * height * width))

    def maps(self, images: Tensor) -> dict[str, Tensor]:
        """Each layer's maps, ``(N, detectors, rows, columns)``, before crop and pooling."""
        _check(self.graph, images, self._measured)
        layers = self._plan.maps
        made = self._run(self._plan.steps, list(itertools.chain(*layers.values())), images)
        return {name: made.stack(slots).transpose(0, 1) for name, slots in layers.items()}

    def node_map(self, images: Tensor, node: Node, layer: str) -> Tensor:
        """``(N, rows, columns)``: the map of any node, such as one term, in a layer's cells."""
        _check(self.graph, images, self._measured)
        planner, (own,) = self._planner, (y for y in self.graph.layers if y.name == layer)
        whole = [
            slot
            for d, slot in zip(own.detectors, planner.plan.maps[layer], strict=True)
            if d.node == node
        ]
        slot = whole[0] if whole else planner.add(node, own.cell)
        return self._run(planner.steps, [slot], images).stack([slot])[0]

    @cached_property
    def _planner(self) -> Planner:
        """For ``node_map``, which adds steps that the features do not need."""
        return Planner(self.graph)

    def _run(self, steps: list[Step], wanted: list[int], images: Tensor) -> Maps:
        images = _at_least_single(images)
        with without_autocast():
            return run_steps(steps, like_steps(steps, wanted), images, self._luma(images))

    def _luma(self, images: Tensor) -> Tensor:
        """The buffer is rounded once the module has been halved."""
        return images.new_tensor(LUMA) if self.luma.itemsize < 4 else self.luma.to(images)

    def _features(self, given: Tensor) -> Tensor:
        images = _at_least_single(given)
        made = run_steps(self._plan.steps, self._groups, images, self._luma(images))
        pooled = []
        for pooling, outputs in self._pools:
            values = pool(made.stack([slot for each in outputs for slot in each.slots]), pooling)
            pooled.append(of_copies(values, outputs[0], pooling.dimensions))
        features = torch.cat(pooled, dim=1).index_select(1, self.order.to(images.device))
        return normalised(features, self._plan.norms).to(given.dtype)


def features_in_torch(network: Network, images: NDArray[Any]) -> NDArray[np.float32]:
    """Of uint8 or float images, on the network's device, a batch at a time."""
    device = network.luma.device
    features = np.empty((len(images), network.graph.dimensions), np.float32)
    step = network.batch_size(images.shape[2], images.shape[3], device)
    kind = np.uint8 if images.dtype == np.uint8 else np.float32
    # CUDA divides by a plain number by multiplying with its reciprocal, which rounds otherwise.
    white = torch.full((1,), 255 if kind is np.uint8 else 1, dtype=torch.float32, device=device)
    with torch.inference_mode():
        for start in range(0, len(images), step):
            pixels = torch.from_numpy(np.array(images[start : start + step], kind, order="C"))
            features[start : start + step] = network(pixels.to(device) / white).cpu().numpy()
    return features


def _at_least_single(images: Tensor) -> Tensor:
    """The floors under roots and norms are 0 in half precision, and the gradients then NaN."""
    return images.float() if images.itemsize < 4 else images


def _check(graph: Graph, images: Tensor, measured: bool) -> None:
    if not isinstance(images, Tensor) or not images.is_floating_point():
        found = images.dtype if isinstance(images, Tensor) else type(images).__name__
        raise DataError(f"images must be a float tensor with values in 0..1, not {found}")
    if images.ndim != 4 or not (measured or images.shape[1] in (1, 3)):
        kind = "" if measured else " with 1 or 3 channels, unless the spec gives `channels=`"
        raise DataError(f"images must be (N, C, H, W){kind}, not {tuple(images.shape)}")
    check_channels(graph, images.shape[1], images.shape[3])


def _like_outputs(plan: Plan) -> list[tuple[Pooling, list[Output]]]:
    """The outputs in groups that are pooled alike, before any region is dropped."""
    groups: dict[tuple[Pooling, int, int, bool], list[Output]] = defaultdict(list)
    for output in plan.outputs:
        whole = changed(output.pooling, regions=None)
        groups[whole, plan.steps[output.slots[0]].cell, len(output.slots), output.least].append(
            output
        )
    return [(pooling, outputs) for (pooling, *_), outputs in groups.items()]


def _column_order(pools: list[tuple[Pooling, list[Output]]]) -> Tensor:
    """Where each feature lies among the pooled values, which come group by group."""
    places: list[tuple[int, list[int]]] = []
    start = 0
    for pooling, outputs in pools:
        for output in outputs:
            kept = [row * pooling.grid[1] + column for row, column in output.pooling.regions or ()]
            places.append(
                (output.columns.start, [start + i for i in kept or range(pooling.dimensions)])
            )
            start += pooling.dimensions
    return torch.tensor([place for _, run in sorted(places) for place in run], dtype=torch.int64)
