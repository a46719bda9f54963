"""A small network in place of the votes, and the choice of its sentences among many."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...data.splits import Rows
from ...errors import SightwordError
from ...graph.describe.short_names import with_names
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import Finding
from ...runtime.heads.cells import CellNetwork
from ...runtime.heads.votes import Ramp, all_ramped, rounded_ramp
from ...runtime.precision import single_precision
from ..pages import shown, with_ramps, without_ramps
from .counting import CountLearner
from .density import peak_of
from .density_votes import Values, unchanged
from .from_marks import MarkLearner
from .learner import Fitted, Learner
from .marked_cells import CellRows
from .measures import is_mixed
from .windows import Window

_STEPS, _BATCH = 2000, 512
_COUNTING_STEPS, _COUNTING_CELLS, _COUNTING_RATE = 900, 33_000, 0.005
_LEAK, _IN_CELLS, _STRAY = 0.03, 1.0, 0.3
_NOISE = 0.15
"""Added to the standard scores in training, so that no one sentence is trusted too far."""
_EACH = 100


class _Network(nn.Module):
    """On standard scores. Its outputs are the classes' log-odds against ``clear``."""

    def __init__(self, values: Tensor, hidden: int, classes: int) -> None:
        super().__init__()
        self.mean, self.spread = values.mean(dim=0), values.std(dim=0) + 0.02
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.first, self.last = nn.Linear(len(self.mean), hidden), nn.Linear(hidden, classes)

    def forward(self, values: Tensor, noise: Tensor | float = 0) -> Tensor:
        weights = self.first.weight / self.spread
        values = values + noise * self.spread if isinstance(noise, Tensor) else values
        found: Tensor = self.last(
            (values @ weights.T + (self.first.bias - weights @ self.mean)).relu()
        )
        return found

    def head(self, config: Finding, scale: Tensor | float = 1) -> CellNetwork:
        hidden = self.first.weight.detach() / self.spread
        weights, bias = (
            each.detach().T * scale for each in (self.last.weight, self.last.bias[:, None])
        )
        return CellNetwork(
            config,
            hidden=hidden,
            hidden_bias=self.first.bias.detach() - hidden @ self.mean,
            weights=torch.cat([torch.zeros(1, len(hidden)), weights.T]),
            bias=torch.cat([torch.zeros(1), bias[0]]),
            temperature=torch.tensor(1.0),
        )


@single_precision()
def fitted_network(learner: Learner, graph: Graph, leading: int = 0) -> Fitted:
    """Of a spec with ``head finds hidden=N``. A sentence without a ramp gets a wide one.

    Few faults let a network learn their accidents. So where some pictures are clear, it is averaged
    with logistic regression on the ``leading`` sentences, which takes two of its units a class.
    """
    graph = with_names(graph)
    if isinstance(learner, CountLearner):
        return _counting(learner, graph)
    if not isinstance(learner, MarkLearner):
        raise SightwordError("a network needs marks; leave out `hidden`")
    config = graph.head
    assert isinstance(config, Finding)
    cells = learner.measurer
    values = cells.features(graph)
    ramps = _ramps(graph, values)
    graph, values = with_ramps(graph, ramps), all_ramped(values, torch.tensor([*ramps.values()]).T)

    spare = config.hidden - 2 * len(learner.classes)
    is_averaged = leading and is_mixed(learner.pictures.is_marked) and spare >= config.hidden // 2

    def head(pictures: Rows | None) -> CellNetwork:
        rows = cells.rows.take(some := cells.rows_of(pictures))
        hidden = spare if is_averaged else config.hidden
        network = _trained(values[some], rows, hidden, learner.tick).head(config)
        return (
            _averaged(network, rows.solved(values[some, :leading])[1:]) if is_averaged else network
        )

    network = head(None)
    folds = [learner.finder(graph, head(some)) for some, _ in learner.parts]
    leans, validation = learner.leaning(learner.finder(graph, network), folds)
    for index, lean in enumerate(leans, 1):
        network = network.leaning(index, lean)
    return Fitted(graph, validation, network)


def _averaged(network: CellNetwork, linear: Tensor) -> CellNetwork:
    """With (classes, first sentences + 1) weights. A value x is relu(x) − relu(−x)."""
    both, own = torch.cat([linear, -linear]).float(), torch.eye(network.n_classes)[:, 1:]
    weights = nn.functional.pad(both[:, :-1], (0, network.dimensions + 1 - both.shape[1]))
    return CellNetwork(
        network.config,
        hidden=torch.cat([network.hidden, weights]),
        hidden_bias=torch.cat([network.hidden_bias, both[:, -1]]),
        weights=torch.cat([network.weights, own, -own], dim=1) / 2,
        bias=network.bias / 2,
        temperature=network.temperature,
    )


def _ramps(graph: Graph, values: Tensor) -> dict[str | None, Ramp]:
    some = values[:: len(values) // 20_000 + 1]
    ends = some.quantile(some.new_tensor([0.001, 0.999]), dim=0).T.tolist()
    return {
        d.name: d.pooling.ramp or rounded_ramp(*own)
        for d, own in zip(shown(graph), ends, strict=True)
    }


def _trained(
    values: Tensor, rows: CellRows, hidden: int, tick: Callable[[], None], sparse: float = 0
) -> _Network:
    """On batches that favour the cells in doubt. ``sparse`` is a group lasso on the sentences."""
    network, random = _Network(values, hidden, rows.classes - 1), torch.Generator().manual_seed(0)
    network.last.bias.data[:] = rows.guess(0)[1:, 0]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=_STEPS)

    def odds(values: Tensor, asked: Tensor, noise: Tensor | float = 0) -> Tensor:
        found: Tensor = network(values, noise).gather(1, asked[:, None] - 1)[:, 0]
        return found

    noise = _NOISE * torch.randn(2 * _BATCH, values.shape[1], generator=random)
    for step in range(_STEPS):
        if step % 250 == 0:
            tick()
            with torch.no_grad():
                order, hard = rows.hardest(odds(values, rows.asked), 40_000, step)
            weights = (
                hard.weights / hard.weights[hard.labels > 0].sum().clamp(min=1e-9) * len(order)
            )
        some = torch.randint(len(order), (_BATCH,), generator=random)
        optimiser.zero_grad()
        with torch.enable_grad():
            batch = hard.take(some)
            found = odds(values[order[some]], batch.asked, noise[step % _BATCH :][:_BATCH])
            loss = (weights[some] * batch.losses(found)).mean()
            (loss + sparse * network.first.weight.norm(dim=0).sum()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        schedule.step()
    return network


def _counting(learner: CountLearner, graph: Graph) -> Fitted:
    graph = changed(graph, head=changed(graph.head, each=_EACH))
    config = graph.head
    assert isinstance(config, Finding)
    graph = with_ramps(graph, _ramps(graph, _some_cells(learner.values(without_ramps(graph)))))
    values = learner.values(graph)

    def head(some: Values) -> CellNetwork:
        network, peak = (
            _Network(_some_cells(some), config.hidden, len(learner.classes)),
            peak_of(learner.sigma),
        )
        _train_to_count(network, some, learner)
        some = unchanged(some)
        with torch.no_grad():
            sums = [_counted(network, own, window).sum(dim=(1, 2)) for window, own in some]
        total = torch.stack(sums).sum(dim=0)
        things = torch.tensor(sum(window.planes["density"].sum(axis=(1, 2)) for window, _ in some))
        return network.head(config, _EACH * (things / total).where(total > 0, peak))

    parts = learner.parts
    finders = [learner.finder(graph, head(learner.of_pictures(values, some))) for some, _ in parts]
    return Fitted(graph, learner.held_out(finders) if finders else None, head(values))


def _counted(network: _Network, values: Tensor, window: Window) -> Tensor:
    """Each class's points in the cells that it wins. Gradients also reach cells that it should."""
    points: Tensor = network(values.flatten(1).T.float()).T.unflatten(1, values.shape[1:])
    wins = (points > 0) & (points == points.amax(dim=0))
    should = ~wins & torch.from_numpy(window.planes["density"] > 0)
    found = points * wins + _LEAK * (points - points.detach()) * should
    return found * torch.from_numpy(window.planes["counted"])


def _train_to_count(network: _Network, windows: Values, learner: CountLearner) -> None:
    """So that its points, in units of a thing's peak, match the density in blocks and cells."""
    network.last.weight.data *= 0.1
    network.last.bias.data[:] = 0.1
    optimiser, random = torch.optim.Adam(network.parameters()), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _COUNTING_RATE, _COUNTING_STEPS)
    blocks, size = learner.measurer, max(1, _COUNTING_CELLS // windows[0][1][0].numel())
    means = blocks.targets.mean(dim=0).clamp(min=1e-9)[:, None]
    for _ in range(_COUNTING_STEPS):
        learner.tick()
        optimiser.zero_grad()
        for window, values in (windows[row] for row in random.integers(len(windows), size=size)):
            density = torch.from_numpy(window.planes["density"]) / peak_of(learner.sigma)
            with torch.enable_grad():
                errors = _counted(network, values, window) - density
                in_blocks = blocks.summed(window, errors)[:, : -len(density)].square() / means
                in_cells = errors.flatten(1).square() / means / blocks.step**2
                stray = (
                    errors.flatten(1) * (density.sum(dim=0) == 0).flatten() / means / blocks.step**2
                )
                (in_blocks.mean() + _IN_CELLS * in_cells.mean() + _STRAY * stray.mean()).backward()
        optimiser.step()
        schedule.step()


def _some_cells(windows: Values) -> Tensor:
    """(cells, sentences)."""
    step = sum(maps[0].numel() for _, maps in windows) // 50_000 | 1
    return torch.cat([maps.flatten(1)[:, ::step].T for _, maps in windows]).float()


@single_precision()
def most_useful(learner: Learner, graph: Graph, count: int, hidden: int) -> Sequence[int]:
    """The places of so many of the Graph's sentences, for a network to be fitted on."""
    values = learner.measurer.features(graph)
    if isinstance(learner, CountLearner):
        blocks = learner.measurer
        owners = np.repeat(np.arange(graph.dimensions), [*map(blocks.width, shown(graph))])
        return _pursued(values * blocks.is_block, blocks.targets, blocks.areas[:, 0], owners, count)
    assert isinstance(learner, MarkLearner)
    kept = torch.arange(values.shape[1])
    for most in (2 * count, count):
        if len(kept) > most:
            network = _trained(values, learner.measurer.rows, hidden, learner.tick, sparse=3e-4)
            worth = (network.first.weight * network.last.weight.norm(dim=0)[:, None]).norm(dim=0)
            best = worth.topk(most).indices.sort().values
            kept, values = kept[best], values[:, best]
    return kept.tolist()


def _pursued(values: Tensor, targets: Tensor, ones: Tensor, owners: Rows, count: int) -> list[int]:
    """Forward selection by least squares, among columns that belong to the ``owners``."""
    both = torch.cat([values, targets / targets.norm(dim=0).clamp(min=1e-9)], dim=1)
    both -= torch.outer(ones, ones @ both / (ones @ ones))
    gram, width = (both.T @ both).double(), values.shape[1]
    ridge, chosen = 1e-3 * gram.diagonal()[:width] + 1e-9, dict[int, None]()
    for _ in range(3 * count):
        gains = gram[width:, :width].square().sum(dim=0) / (gram.diagonal()[:width].relu() + ridge)
        best = int(gains.argmax())
        chosen[int(owners[best])], column = None, gram[best].clone()
        gram.addr_(column, column, alpha=-1 / max(float(column[best]), 1e-9))
        if len(chosen) == count:
            break
    return sorted(chosen)
