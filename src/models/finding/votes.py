"""Votes for a page that finds, from marked cells.

It is logistic regression on a sample of cells, repeated. Marks are rough, so each later round keeps
only the better part of each thing (multiple-instance learning), and it adds the clear cells that
scored highest (hard negative mining). Last, each class's start is set where its finds agree best
with the marks.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ...errors import DataError
from ...graph import limits
from ...runtime.heads.votes import FittedVotes, Measured, Ramp, choose_votes
from ...runtime.precision import single_precision
from .cells import PictureCells
from .finds import Floats, Indices

Pictures = Callable[[], Iterable[PictureCells]]

_ROUNDS = 3
_CELLS = 12_000
"""Of each kind in a sample: marked, clear at random, and clear but high in one round."""
_KEPT_EXACT, _KEPT_BOXED = 0.6, 0.3
"""The share of a thing's cells that are taken to show it."""
_CLEAR_WEIGHT = 4
"""The clear cells weigh so many times as much as those of a class."""
_SHIFTS = range(-8, 5)
"""The changes of a start that are tried."""


@single_precision()
def fitted_votes(
    pictures: Pictures, classes: Sequence[str], ramps: Sequence[Ramp | None], most: int | None
) -> FittedVotes:
    """A row of votes for each class. ``ramps`` that are None are fitted too."""
    sizes = [len(picture.things) for picture in pictures()]
    each_clear, each_thing = -(-_CELLS // len(sizes)), -(-_CELLS // max(sum(sizes), 1))
    random, found = np.random.default_rng(0), None
    clear = [p.values[:, _some(np.flatnonzero(p.clear), each_clear, random)] for p in pictures()]
    usual = sum(part.shape[1] for part in clear)
    for _ in range(_ROUNDS):
        marked, labels = [], list[int]()
        for picture in pictures():
            points = None if found is None else _points(picture, found)
            for label, cells, is_exact in picture.things:
                if points is not None:
                    share = _KEPT_EXACT if is_exact else _KEPT_BOXED
                    cells = _highest(cells, points[label - 1], round(share * len(cells)))
                marked.append(picture.values[:, _some(cells, each_thing, random)])
                labels += [label] * marked[-1].shape[1]
            if points is not None:
                hard = _highest(np.flatnonzero(picture.clear), points.max(axis=0), each_clear)
                clear.append(picture.values[:, hard])
        for name in (name for n, name in enumerate(classes, 1) if n not in labels):
            raise DataError(f"no training picture has a mark of {name!r} where the page looks")
        if not usual:
            raise DataError(
                "the marks cover the training pictures, so nothing is known to be clear"
            )
        found = _solved(np.hstack(marked), np.array(labels), np.hstack(clear), usual, ramps, most)
    assert found is not None
    return _with_best_starts(pictures, found)


def _some(cells: Indices, most: int, random: np.random.Generator) -> Indices:
    return cells if len(cells) <= most else random.choice(cells, most, replace=False)


def _highest(cells: Indices, points: Floats, count: int) -> Indices:
    count = max(count, 1)
    return cells if len(cells) <= count else cells[np.argpartition(-points[cells], count)[:count]]


def _points(picture: PictureCells, found: FittedVotes) -> Floats:
    """(classes, cells)."""
    low, high = np.array(found.ramps, np.float32).reshape(-1, 2).T[..., None]
    votes = found.votes.numpy().astype(np.float32)
    return np.asarray(
        votes[:, :-1] @ ((picture.values - low) / (high - low)).clip(0, 1) + votes[:, -1:]
    )


def _solved(
    marked: Floats,
    labels: NDArray[np.int64],
    clear: Floats,
    usual: int,
    ramps: Sequence[Ramp | None],
    most: int | None,
) -> FittedVotes:
    """The first ``usual`` clear cells were drawn at random. Only they decide the votes' signs."""
    values = torch.from_numpy(np.hstack([marked, clear]).T.copy())
    every = torch.from_numpy(np.concatenate([labels, np.zeros(clear.shape[1], np.int64)]))
    shares = 1 / every.bincount().double()
    shares[0] *= _CLEAR_WEIGHT
    plain = Measured(values[: len(labels) + usual], every[: len(labels) + usual])
    found = choose_votes(
        Measured(values, every), shares[every], plain, len(shares), ramps, most, silent_first=True
    )
    return found._replace(votes=found.votes[1:] - found.votes[0])


def _with_best_starts(pictures: Pictures, found: FittedVotes) -> FittedVotes:
    """One class at a time, by the mean F1 of all classes' finds, since they compete for cells."""
    for index in range(count := len(found.votes)):
        tallies = np.zeros((len(_SHIFTS), 2, count))
        for picture in pictures():
            points = _points(picture, found)
            for place, shift in enumerate(_SHIFTS):
                tallies[place] += _matched(picture, points + shift * np.eye(count, 1, -index, "f4"))
        f1 = 2 * tallies[:, 0] / tallies[:, 1].clip(min=1)
        # Of starts that do equally well, the one nearest to the fitted one is taken.
        shift = _SHIFTS[(f1.mean(axis=1) - 1e-6 * np.abs(_SHIFTS)).argmax()]
        votes = found.votes.clone()
        votes[index, -1] += shift
        found = found._replace(votes=votes.clamp(-limits.START, limits.START))
    return found


def _matched(picture: PictureCells, points: Floats) -> NDArray[np.int64]:
    """(2, classes): the pairs of a find and a thing that it touches; and all finds and things."""
    from scipy import ndimage

    tally, highest = np.zeros((2, len(points)), np.int64), points.max(axis=0)
    is_found = (highest > 0) & ~picture.ignored.ravel()
    for index, own in enumerate(points):
        things = [thing.cells for thing in picture.things if thing.label == index + 1]
        tally[1, index] = len(things)
        if (inside := is_found & (own == highest)).any():
            numbers, count = ndimage.label(inside.reshape(picture.shape), np.ones((3, 3)))
            touched = [{*numbers.ravel()[cells].tolist()} - {0} for cells in things]
            tally[:, index] += min(sum(map(bool, touched)), len(set().union(*touched))), count
    return tally
