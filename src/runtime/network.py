"""The plain torch path: the definition of what a Graph computes."""

import itertools
from collections import defaultdict
from collections.abc import Hashable

import torch
from torch import Tensor, nn

from ..errors import DataError, SightwordError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.nodes import Node
from ..graph.pooling import Pooling
from .combinators import combine
from .plan import LUMA, NORM_EPSILON, Output, Plan, cells
from .pooling import pool
from .words import Toned, measure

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

    ``C`` is 1 (grey) or 3 (red, green, blue). There is nothing to train, and gradients reach
    the image.

    >>> import sightword as sw
    >>> Network(sw.compile_spec("junction 30 90"))(torch.rand(5, 1, 28, 28)).shape
    torch.Size([5, 359])
    """

    luma: Tensor
    order: Tensor

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        if not isinstance(graph, Graph):
            raise SightwordError("Network takes a Graph; make one with compile_spec or read_spec")
        self.graph = graph
        self._plan = Plan.of(graph)
        self._groups = _like_steps(self._plan, [output.slot for output in self._plan.outputs])
        self._pools = _like_outputs(self._plan)
        self._smallest = graph.smallest_image
        self.register_buffer("luma", torch.tensor(LUMA))
        self.register_buffer("order", _column_order(self._pools), persistent=False)

    def extra_repr(self) -> str:
        return repr(self.graph)

    def forward(self, images: Tensor) -> Tensor:
        _check(images)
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
        return torch.cat([self._features(batch) for batch in batches])

    def batch_size(self, height: int, width: int, device: torch.device) -> int:
        """How many images of this size are worked on at once."""
        steps = [(self._plan.steps[group[0]].cell, len(group)) for group in self._groups]
        floats = sum(count * cells(height, cell) * cells(width, cell) for cell, count in steps)
        budget = _CPU_FLOATS if device.type == "cpu" else _GPU_FLOATS
        budget += _FLOATS_PER_GROUP * len(steps)
        return max(1, budget // (floats + 8 * height * width))

    def maps(self, images: Tensor) -> dict[str, Tensor]:
        """Each layer's maps, ``(N, detectors, rows, columns)``, before crop and pooling."""
        _check(images)
        layers = self._plan.maps
        groups = _like_steps(self._plan, list(itertools.chain(*layers.values())))
        made = self._run(self._plan, groups, images)
        return {name: made.stack(slots).transpose(0, 1) for name, slots in layers.items()}

    def node_map(self, images: Tensor, node: Node, layer: str) -> Tensor:
        """``(N, rows, columns)``: the map of any node, such as one term, in a layer's cells."""
        _check(images)
        plan = Plan.of(self.graph)
        slot = plan.add(node, {each.name: each.cell for each in self.graph.layers}[layer])
        return self._run(plan, _like_steps(plan, [slot]), images).stack([slot])[0]

    def _run(self, plan: Plan, groups: list[list[int]], images: Tensor) -> "_Maps":
        made = _Maps()
        pictures: dict[tuple[int, float], Toned] = {}
        for group in groups:
            steps = [plan.steps[slot] for slot in group]
            if words := [step.word for step in steps if step.word]:
                tone = words[0].scale, words[0].gamma
                if tone not in pictures:
                    pictures[tone] = Toned(images, self.luma.to(images), *tone)
                made.put(group, measure(pictures[tone], words))
            else:
                inputs = zip(*(step.inputs for step in steps), strict=True)
                made.put(group, combine(steps[0], [made.stack(list(slots)) for slots in inputs]))
        return made

    def _features(self, images: Tensor) -> Tensor:
        made = self._run(self._plan, self._groups, images)
        pooled = [
            pool(made.stack([output.slot for output in outputs]), pooling)
            for pooling, outputs in self._pools
        ]
        features = torch.cat(pooled, dim=1).index_select(1, self.order.to(images.device))
        parts, done = [], 0
        for run in self._plan.norms:
            part = features[:, run.start : run.stop]
            length = torch.linalg.vector_norm(part, dim=1, keepdim=True)
            parts += [features[:, done : run.start]] if done < run.start else []
            parts.append(part / (length + NORM_EPSILON))
            done = run.stop
        parts += [features[:, done:]] if done < features.shape[1] else []
        return torch.cat(parts, dim=1)


class _Maps:
    """The maps made so far, kept in the stacks that made them."""

    def __init__(self) -> None:
        self._places: dict[int, tuple[int, int]] = {}
        self._stacks: list[Tensor] = []

    def put(self, slots: list[int], stack: Tensor) -> None:
        self._places.update({slot: (len(self._stacks), row) for row, slot in enumerate(slots)})
        self._stacks.append(stack)

    def stack(self, slots: list[int]) -> Tensor:
        """The given maps as one stack; a view where they already lie in a row."""
        runs: list[list[int]] = []
        for index, row in map(self._places.__getitem__, slots):
            if runs and runs[-1][0] == index and runs[-1][2] == row:
                runs[-1][2] += 1
            else:
                runs.append([index, row, row + 1])
        parts = [self._stacks[index][start:stop] for index, start, stop in runs]
        return parts[0] if len(parts) == 1 else torch.cat(parts)


def _check(images: Tensor) -> None:
    if not isinstance(images, Tensor) or not images.is_floating_point():
        found = images.dtype if isinstance(images, Tensor) else type(images).__name__
        raise DataError(f"images must be a float tensor with values in 0..1, not {found}")
    if images.ndim != 4 or images.shape[1] not in (1, 3):
        shape = tuple(images.shape)
        raise DataError(f"images must be (N, C, H, W) with 1 or 3 channels, not {shape}")


def _like_steps(plan: Plan, wanted: list[int]) -> list[list[int]]:
    """The steps needed, in groups that one torch call can do together, in a workable order."""
    depths: dict[int, int] = {}
    groups: dict[tuple[int, Hashable], list[int]] = defaultdict(list)
    for slot in plan.needed(wanted):
        step = plan.steps[slot]
        depths[slot] = 1 + max((depths[source] for source in step.inputs), default=0)
        family = step.word and (step.word.name, *step.word.style.values())
        likeness = step.operation, step.cell, len(step.inputs), step.values, family
        groups[depths[slot], likeness].append(slot)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def _like_outputs(plan: Plan) -> list[tuple[Pooling, list[Output]]]:
    """The outputs in groups that are pooled alike, before any region is dropped."""
    groups: dict[tuple[Pooling, int], list[Output]] = defaultdict(list)
    for output in plan.outputs:
        whole = changed(output.pooling, regions=None)
        groups[whole, plan.steps[output.slot].cell].append(output)
    return [(pooling, outputs) for (pooling, _), outputs in groups.items()]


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
