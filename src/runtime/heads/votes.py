"""The votes head: whole-number weights that stand in the spec, and how they are fitted.

Fitting finds real weights and each sentence's ``from`` and ``to`` together, removes the votes that
matter least, and rounds the rest one at a time. The others make up for each removal and rounding.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...graph import limits
from ...graph.graph import Graph
from ...graph.heads import Votes
from .linear import LinearHead
from .softmax import Softmax

LARGEST_VOTE = 9
_TAILS = 0.02
"""The share of the images that a first guess at a ramp leaves beyond each end."""

Ramp = tuple[float, float]


def votes_head(graph: Graph) -> LinearHead:
    """The head that a page states. A class's score is its points."""
    assert isinstance(graph.head, Votes)
    columns = {s.detector.name: s.columns.start for s in graph.sentences if s.columns}
    weights = torch.zeros(len(graph.head.classes), graph.dimensions)
    for row, each in zip(weights, graph.head.classes, strict=True):
        for name, count in each.votes:
            row[columns[name]] = count
    starts = torch.tensor([float(each.start) for each in graph.head.classes])
    return _linear(graph.head, weights, starts)


def real_head(config: Votes, problem: Softmax) -> LinearHead:
    """The weights that votes would be rounded from."""
    weights = problem.solve()
    return _linear(config, weights[:, :-1], weights[:, -1])


def _linear(config: Votes, weights: Tensor, bias: Tensor) -> LinearHead:
    zeros = {"mean": torch.zeros(weights.shape[1]), "penalty": torch.tensor(0.0)}
    temperature = torch.tensor(config.temperature)
    return LinearHead(config, weights=weights, bias=bias, temperature=temperature, **zeros)


class FittedVotes(NamedTuple):
    votes: Tensor
    """``(classes, sentences + 1)`` whole numbers; the last column is each class's start."""
    ramps: list[Ramp]
    temperature: float


def first_ramp(values: Tensor) -> Ramp:
    ordered = values[:: len(values) // 5000 + 1].sort().values
    low, high = (float(ordered[round(q * (len(ordered) - 1))]) for q in (_TAILS, 1 - _TAILS))
    if high - low <= 1e-4:  # It is nearly always the same, so its rare values are what tell.
        low, high = float(values.min()), float(values.max())
    return rounded_ramp(low, high)


def rounded_ramp(low: float, high: float) -> Ramp:
    """To as few decimals as keep each end within a few hundredths of the length."""
    low, length = max(low, 0.0), max(high - max(low, 0.0), 1e-4)
    decimals = max(0, 1 - math.floor(math.log10(length)))
    return round(low, decimals), round(low + length, decimals)


def choose_votes(
    values: Tensor,
    labels: Tensor,
    weights: Tensor,
    classes: int,
    ramps: Sequence[Ramp],
    fixed: Sequence[bool],
    most: int | None,
) -> FittedVotes:
    """``values`` are before any ramp. Ramps that are not ``fixed`` are first guesses."""
    ends = values.new_tensor(ramps).view(-1, 2).T.contiguous()
    loose = ~values.new_tensor(fixed, dtype=torch.bool)

    def problem(ends: Tensor) -> Softmax:
        return Softmax.of(
            ((values - ends[0]) / (ends[1] - ends[0])).clamp(0, 1), labels, weights, classes
        )

    real = problem(ends).solve()
    free = torch.ones_like(real, dtype=torch.bool)
    real, ends = _tuned(problem, real, _directions(problem(ends), real, free), ends, loose)
    if most is not None and most < values.shape[1]:
        real, free = _pruned(problem(ends), real, most)
        real, ends = _tuned(problem, real, _directions(problem(ends), real, free), ends, loose)
    else:  # Votes that every class gives alike say nothing.
        real = real - real.median(dim=0).values
        free.scatter_(0, real.abs().argmin(dim=0, keepdim=True), False)
    largest = max(float(real[:, :-1].abs().max()) if ramps else 0.0, 1.0)
    # A finer unit rounds better, but cuts the largest weights short.
    own, inverse = problem(ends), _inverse(problem(ends), real, free)
    units = (share * largest / LARGEST_VOTE for share in (1, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3))
    options = [(unit, _rounded(real / unit, inverse.clone(), free)) for unit in units]
    unit, votes = min(options, key=lambda pair: float(own.misses(pair[0] * pair[1])))
    real, ends = _tuned(problem, unit * votes, unit * votes.view(-1, 1), ends, loose)
    if votes.any():  # The temperature is for honest probabilities, so it goes by the log loss.
        own, unit = problem(ends), float(real.norm() / votes.norm())
        unit = min(
            (unit * 0.93**n for n in range(-4, 24)), key=lambda u: float(own.loss(u * votes))
        )
    pairs = zip(ramps, fixed, ends.T.tolist(), strict=True)
    found = [given if keep else rounded_ramp(*pair) for given, keep, pair in pairs]
    return FittedVotes(votes.long(), found, float(f"{min(1 / unit, 1000):.2g}"))


def _directions(problem: Softmax, weights: Tensor, free: Tensor) -> Tensor:
    """Columns that span the free weights, along each of which the loss curves alike."""
    moved = free.flatten()
    root = torch.linalg.cholesky(problem.curvature(problem.chances(weights))[moved][:, moved])
    directions: Tensor = root.new_zeros(len(moved), len(root))
    directions[moved] = torch.linalg.inv(root).T
    return directions


def _tuned(
    problem: Callable[[Tensor], Softmax],
    weights: Tensor,
    directions: Tensor,
    ends: Tensor,
    loose: Tensor,
) -> tuple[Tensor, Tensor]:
    """The weights, moved along the directions, and the loose ramps, that are best together."""
    along = directions.new_zeros(directions.shape[1], requires_grad=True)
    moves = torch.zeros_like(ends, requires_grad=True)
    length = ends[1] - ends[0]

    def current() -> tuple[Tensor, Tensor]:
        low = (ends[0] + length * moves[0] * loose).clamp(min=0)
        high = low + length * ((moves[1] - moves[0]) * loose).clamp(-3, 3).exp()
        return weights + (directions @ along).view_as(weights), torch.stack([low, high])

    def loss() -> Tensor:
        optimiser.zero_grad()
        moved, ramps = current()
        # A few images must not bend a ramp far.
        found = (own := problem(ramps)).misses(moved) + 10 * own.penalty * moves.square().sum()
        found.backward()
        return found

    optimiser = torch.optim.LBFGS(
        [along, moves],
        max_iter=50,
        history_size=20,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )
    with torch.enable_grad():
        optimiser.step(loss)
    moved, ramps = current()
    return moved.detach(), ramps.detach()


def _pinned(weights: Tensor, inverse: Tensor, index: int, value: float) -> None:
    """Set one flat weight, and move the others as the inverse curvature says that they should."""
    column = inverse[:, index].clone()
    weights += column * ((value - weights[index]) / column[index])
    inverse.addr_(column, column / column[index], alpha=-1)
    weights[index], inverse[index], inverse[:, index] = value, 0, 0


def _inverse(problem: Softmax, weights: Tensor, free: Tensor) -> Tensor:
    directions = _directions(problem, weights, free)
    return directions @ directions.T


def _pruned(problem: Softmax, weights: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Remove votes, cheapest first, until no class has more than ``most``."""
    free = torch.ones_like(weights, dtype=torch.bool)
    while excess := int((free[:, :-1].sum(dim=1) - most).clamp(min=0).sum()):
        inverse, weights = _inverse(problem, weights, free), weights.clone()
        for _ in range(max(min(excess, 3), excess // 4)):
            removable = free & (free[:, :-1].sum(dim=1, keepdim=True) > most)
            removable[:, -1] = False
            costs = weights.flatten().square() / inverse.diagonal()
            index = int(costs.where(removable.flatten(), torch.inf).argmin())
            _pinned(weights.view(-1), inverse, index, 0.0)
            free.view(-1)[index] = False
        weights = problem.solve(weights, free)
    return weights, free


def _rounded(weights: Tensor, inverse: Tensor, free: Tensor) -> Tensor:
    """Those too large go first, and then the least flexible, so that the others can follow."""
    flat, waiting = weights.flatten(), free.flatten().clone()
    largest = torch.full_like(weights, LARGEST_VOTE)
    largest[:, -1] = limits.START
    while waiting.any():
        excess = (flat.abs() - largest.flatten()).where(waiting, 0)
        stiffest = inverse.diagonal().where(waiting, torch.inf).argmin()
        index = int(excess.argmax() if excess.max() > 0 else stiffest)
        most = float(largest.view(-1)[index])
        _pinned(flat, inverse, index, float(flat[index].round().clamp(-most, most)))
        waiting[index] = False
    return flat.round().view_as(weights)
