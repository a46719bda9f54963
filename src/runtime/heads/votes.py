"""The votes head: whole-number weights that stand in the spec, and how they are fitted.

Fitting finds real weights and each sentence's ``from`` and ``to`` together. It removes the votes
that matter least, and rounds the rest one at a time, while the others make up for each removal and
rounding (the optimal brain surgeon's update).

A class's *lead* on a sentence is the sentence's mean in that class, less its mean in the others. A
vote has the sign of that lead, and a class with hardly any lead gives none.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ...graph import limits
from ...graph.graph import Graph
from ...graph.heads import Votes, Voting
from ..program.lower import page_head
from .linear import LinearHead
from .softmax import Softmax, in_use, with_signs

LARGEST_VOTE = 9
LEAST_LEAD = 0.05
_TAILS = 0.02
"""The share of the images that a first guess at a ramp leaves beyond each end."""

Ramp = tuple[float, float]
Tuning = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From the mask of the ramps that may move, to weights and the ramps' ends."""


def votes_head(graph: Graph) -> LinearHead:
    """The head that a page states. A class's score is its points."""
    assert isinstance(graph.head, Voting)
    weights, starts, _ = page_head(graph)
    return _linear(graph.head, torch.from_numpy(weights).float(), torch.from_numpy(starts).float())


def real_head(config: Votes, weights: Tensor) -> LinearHead:
    """Of the weights that votes would be rounded from, with the starts as their last column."""
    return _linear(config, weights[:, :-1], weights[:, -1])


def _linear(config: Voting, weights: Tensor, bias: Tensor) -> LinearHead:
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


def lead_signs(values: Tensor, labels: Tensor, classes: int, each: Tensor | None = None) -> Tensor:
    """``(classes, sentences)``: the sign of each lead, or 0 if it is slight or may be chance.

    It must hold whether the other classes count by their images or each the same. A row stands
    for ``each`` images, or for one.
    """
    members = one_hot(labels, classes).T.to(values)
    members = members if each is None else members * each
    counts = members.sum(dim=1, keepdim=True)
    sums, present = members @ values, counts > 0
    means = sums / counts.clamp(min=1)
    others = (counts.sum() - counts).clamp(min=1)
    by_images = means - (sums.sum(dim=0) - sums) / others
    by_classes = means - (means.sum(dim=0) - means) / max(int(present.sum()) - 1, 1)
    within = (values - means[labels]).square().mean(dim=0)
    error = (within * (1 / counts.clamp(min=1) + 1 / others)).sqrt()
    signs = by_images.sign()
    clear = torch.minimum(by_images.abs(), signs * by_classes) >= error.clamp(min=LEAST_LEAD)
    return (signs * (clear & present)).double()


def cell_lead_signs(values: Tensor, labels: Tensor, classes: int, each: Tensor) -> Tensor:
    """The same for cells, of which a row stands for ``each``. The first class is clear: no votes.

    What tells against a find may be rare, so a lead is also enough if it is a tenth of the value.
    """
    members = (one_hot(labels, classes).T * each).to(values)
    counts, sums = members.sum(dim=1, keepdim=True), members @ values
    means = sums / counts.clamp(min=1e-9)
    others = (sums.sum(dim=0) - sums) / (counts.sum() - counts).clamp(min=1e-9)
    enough = (0.1 * torch.maximum(means, others)).clamp(1e-4, LEAST_LEAD)
    signs = (means - others).sign() * (((means - others).abs() >= enough) & (counts > 0))
    return torch.cat([0 * signs[:1], signs[1:]]).double()


class Measured(NamedTuple):
    """The sentences' values before any ramp, and the images' classes."""

    values: Tensor
    labels: Tensor
    offsets: Tensor | None = None
    """As for ``Softmax``."""


def choose_votes(
    rows: Measured,
    weights: Tensor,
    plain: Measured,
    classes: int,
    given: Sequence[Ramp | None],
    most: int | None,
    leads: Callable[[Tensor, Tensor, int], Tensor] = lead_signs,
) -> FittedVotes:
    """Votes for the weighted ``rows``, with the signs of the leads in the ``plain`` images.

    Ramps that are not ``given`` are fitted too.
    """
    firsts = [ramp or first_ramp(own) for ramp, own in zip(given, rows.values.T, strict=True)]
    ends = rows.values.new_tensor(firsts).view(-1, 2).T.contiguous()
    loose = rows.values.new_tensor([ramp is None for ramp in given], dtype=torch.bool)

    def problem(ends: Tensor) -> Softmax:
        return Softmax.of(
            all_ramped(rows.values, ends), rows.labels, weights, classes, rows.offsets
        )

    def signs_at(ends: Tensor) -> Tensor:
        return leads(all_ramped(plain.values, ends), plain.labels, classes)

    def tuned(real: Tensor, ends: Tensor, loose: Tensor) -> tuple[Tensor, Tensor]:
        directions = _directions(problem(ends), real, in_use(real))
        return _tuned(problem, real, directions, ends, loose)

    def keeping_leads(tune: Tuning, loose: Tensor) -> tuple[Tensor, Tensor]:
        """A ramp whose move would take the lead from under a vote stays, and the rest go again."""
        while True:
            real, moved = tune(loose)
            is_true = (with_signs(real, signs_at(moved)) == real)[:, :-1].all(dim=0)
            if is_true[loose].all():
                return real, moved
            loose = loose & is_true

    real, ends = tuned(problem(ends).solve(signs=signs_at(ends)), ends, loose)
    signs = signs_at(ends)
    real = _sparse(problem(ends), problem(ends).solve(real, signs), signs, most)
    real, ends = keeping_leads(partial(tuned, real, ends), loose)
    unit, votes = _whole(problem(ends), real, signs_at(ends))
    scaling = partial(_tuned, problem, unit * votes, unit * votes.view(-1, 1), ends)
    real, ends = keeping_leads(scaling, loose)
    if votes.any():  # The temperature is for honest probabilities, so it goes by the log loss.
        own, unit = problem(ends), float(real.norm() / votes.norm())
        unit = min(
            (unit * 0.93**n for n in range(-4, 24)), key=lambda u: float(own.loss(u * votes))
        )
    found = [ramp or rounded_ramp(*pair) for ramp, pair in zip(given, ends.T.tolist(), strict=True)]
    return FittedVotes(votes.long(), found, float(f"{min(1 / unit, 1000):.2g}"))


def all_ramped(values: Tensor, ends: Tensor) -> Tensor:
    """``ends`` are ``(2, sentences)``."""
    return ((values - ends[0]) / (ends[1] - ends[0])).clamp(0, 1)


def _whole(problem: Softmax, weights: Tensor, signs: Tensor) -> tuple[float, Tensor]:
    """Whole-number votes, and the weight of one. A finer unit rounds better, but caps them."""
    largest, free = max([1.0, *weights[:, :-1].abs().flatten().tolist()]), in_use(weights)
    inverse = _inverse(problem, weights, free)
    units = (share * largest / LARGEST_VOTE for share in (1, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3))
    options = [(unit, _rounded(weights / unit, inverse.clone(), free, signs)) for unit in units]
    return min(options, key=lambda pair: float(problem.misses(pair[0] * pair[1])))


def _directions(problem: Softmax, weights: Tensor, free: Tensor) -> Tensor:
    """Columns that span the free weights, along each of which the loss curves alike."""
    moved = free.flatten()
    root = torch.linalg.cholesky(problem.curvature(problem.chances(weights), moved))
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
    """The weights, moved along the directions, and the loose ramps, that are best together.

    No weight changes its sign, and the ramps come back rounded as they are written.
    """
    signs = weights[:, :-1].sign()
    along = directions.new_zeros(directions.shape[1], requires_grad=True)
    moves = ends.new_zeros(ends.shape, requires_grad=True)
    length = ends[1] - ends[0]

    def current() -> tuple[Tensor, Tensor]:
        low = (ends[0] + length * moves[0] * loose).clamp(min=0)
        high = low + length * ((moves[1] - moves[0]) * loose).clamp(-3, 3).exp()
        moved = with_signs(weights + (directions @ along).view_as(weights), signs)
        return moved, torch.stack([low, high])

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
    written = ends.new_tensor([rounded_ramp(*pair) for pair in ramps.T.tolist()]).view(-1, 2).T
    return moved.detach(), written.where(loose, ends)


def _pinned(weights: Tensor, inverse: Tensor, index: int, value: float) -> None:
    """Set one flat weight, and move the others as the inverse curvature says that they should."""
    column = inverse[:, index].clone()
    weights += column * ((value - weights[index]) / column[index])
    inverse.addr_(column, column / column[index], alpha=-1)
    weights[index], inverse[index], inverse[:, index] = value, 0, 0


def _inverse(problem: Softmax, weights: Tensor, free: Tensor) -> Tensor:
    directions = _directions(problem, weights, free)
    return directions @ directions.T


def _sparse(problem: Softmax, weights: Tensor, signs: Tensor, most: int | None) -> Tensor:
    """Remove votes, cheapest first, until no class has more than ``most``."""
    weights = weights.clone()
    for column in weights.T[:-1]:
        if column.all() and column.min() < 0:  # Points that every class gets say nothing.
            column -= column[column < 0].max()
    while most and (excess := int(((weights[:, :-1] != 0).sum(dim=1) - most).clamp(min=0).sum())):
        free = in_use(weights)
        inverse = _inverse(problem, weights, free)
        for _ in range(max(min(excess, 2), excess // 4)):
            removable = free & (free[:, :-1].sum(dim=1, keepdim=True) > most)
            removable[:, -1] = False
            costs = weights.flatten().square() / inverse.diagonal()
            index = int(costs.where(removable.flatten(), torch.inf).argmin())
            _pinned(weights.view(-1), inverse, index, 0.0)
            free.view(-1)[index] = False
        weights = problem.solve(weights, signs * free[:, :-1])
    return weights


def _rounded(weights: Tensor, inverse: Tensor, free: Tensor, signs: Tensor) -> Tensor:
    """Those out of range go first, and then the least flexible, so that the others can follow."""
    flat, waiting = weights.flatten(), free.flatten().clone()
    largest = torch.full_like(weights, LARGEST_VOTE)
    largest[:, -1] = limits.START
    low, high = (with_signs(side * largest, signs).flatten() for side in (-1, 1))
    while waiting.any():
        excess = torch.maximum(flat - high, low - flat).where(waiting, 0)
        stiffest = inverse.diagonal().where(waiting, torch.inf).argmin()
        index = int(excess.argmax() if excess.max() > 0 else stiffest)
        _pinned(flat, inverse, index, float(flat[index].round().clamp(low[index], high[index])))
        waiting[index] = False
    return flat.round().view_as(weights)
