"""Counting by density (Lempitsky and Zisserman, 2010): points that add up to one for each thing."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from ...graph.graph import Graph
from ...graph.layers import Detector
from ...runtime.heads.votes import Ramp, rounded_ramp
from .grid import Floats
from .measuring import Columns, Measurer, half, maps_of
from .seen import Seen
from .windows import Window

_RAMPS = (0.02, 0.999), (0.02, 0.5), (0.3, 0.7), (0.3, 0.999), (0.6, 0.999), (0.85, 0.999)
"""Quantiles among cells, of which those on things and the others count alike."""
_SHORTEST, _NEVER = 0.004, (99.0, 100.0)
"""A ramp shorter than one grey level would count noise, so one that stays 0 takes its place."""
_RAMP_WINDOWS = 8
_BLOCK = 6
"""From one row's middle to the next, in σ of a thing's density."""
_WHOLE = 2.0
"""Each row also holds so many times its window's mean, since a bias does not average out."""


def density_of(seen: Seen, dot: float) -> Floats:
    """(classes, rows, columns): for each thing a Gaussian of mass 1, and of σ ``dot`` or more."""
    found = np.zeros((len(seen.names), *seen.ignored.shape), np.float32)
    for thing in seen.things:
        place, bells = [], []
        for cells, side in zip(seen.cells, thing.box, strict=True):
            count = len(cells.edges) - 1
            start, stop = np.interp([side.start, side.stop], cells.edges, np.arange(count + 1))
            middle, sigma = (start + stop) / 2, max(dot, (stop - start) / 6)
            first, last = max(0, int(middle - 3 * sigma)), min(count, int(middle + 3 * sigma) + 1)
            bell = np.exp(-(((np.arange(first, last) + 0.5 - middle) / sigma) ** 2) / 2)
            place.append(slice(first, last))
            bells.append(bell / bell.sum())
        found[seen.names.index(thing.name), place[0], place[1]] += np.outer(*bells)
    return found * ~seen.ignored


@cache
def _tents(cells: int, step: int) -> Tensor:
    """(rows, cells): triangles that overlap by half, and add up to 1 in every cell."""
    count = max(1, round(cells / step))
    places = (torch.arange(cells) + 0.5) * count / cells
    return (1 - (places - torch.arange(count + 1)[:, None]).abs()).relu()


class Blocks(Measurer):
    """Its rows are sums over soft blocks of cells. A sentence has a column for each ramp.

    Each window also has a row for each class: the covariance of value and density in its cells.
    """

    def __init__(self, windows: Sequence[Window], sigma: float) -> None:
        """The windows have the planes ``density`` and ``counted``. ``sigma`` is in cells."""
        self.step = max(2, round(_BLOCK * sigma))
        self._ramps: dict[Detector, list[Ramp]] = {}
        densities = [torch.from_numpy(window.planes["density"]) for window in windows]
        self._means = torch.stack([each.mean(dim=(1, 2)) for each in densities]).mean(dim=0)
        parts, classes = [*map(self.summed, windows, densities)], len(self._means)
        self.leads = torch.cat(
            [pad(torch.eye(classes), (p.shape[1] - classes, 0)) for p in parts], 1
        )
        """(classes, rows): 1 in the rows that add up to that class's lead."""
        self.is_block = 1 - self.leads.sum(dim=0)[:, None]
        self.targets = torch.cat(parts, dim=1).T * self.is_block
        """(rows, classes)."""
        ones = (torch.ones_like(each[:1]) for each in densities)
        self.areas = torch.cat([*map(self.summed, windows, ones)], dim=1).T * self.is_block
        """(rows, 1): what a constant of 1 comes to."""
        owners = np.repeat([each.picture for each in windows], [part.shape[1] for part in parts])
        super().__init__(windows, owners)

    def width(self, detector: Detector) -> int:
        return 1 if detector.pooling.ramp else len(_RAMPS)

    def ramps(self, graph: Graph, detectors: Sequence[Detector]) -> list[list[Ramp]]:
        """Those of each sentence's columns."""
        keys = [self._key(each) for each in detectors]
        if missing := [key for key in keys if not (key.pooling.ramp or key in self._ramps)]:
            self._ramps.update(zip(missing, self._usual_ramps(graph, missing), strict=True))
        return [[key.pooling.ramp] if key.pooling.ramp else self._ramps[key] for key in keys]

    def _usual_ramps(self, graph: Graph, detectors: list[Detector]) -> list[list[Ramp]]:
        maps, random, parts = maps_of(graph, detectors), np.random.default_rng(0), []
        for window in self.windows[:: -(-len(self.windows) // _RAMP_WINDOWS)]:
            density = window.planes["density"].sum(axis=0).ravel().astype(float)
            chances = density + (density.mean() or 1)
            cells = random.choice(len(density), 500, p=chances / chances.sum())
            parts.append(maps.of(window).reshape(len(detectors), -1)[:, cells])
        ends = np.quantile(np.hstack(parts), _RAMPS, axis=1).transpose(2, 0, 1)
        return [
            [rounded_ramp(a, b) if b - a >= _SHORTEST else _NEVER for a, b in own]
            for own in ends.tolist()
        ]

    def _key(self, detector: Detector) -> Detector:
        return Detector(node=detector.node, pooling=detector.pooling)

    def _measured(self, graph: Graph, detectors: list[Detector]) -> list[Columns]:
        ramps = self.ramps(graph, detectors)
        # A sentence that has a ramp is under it already.
        ends = [
            [(0, 1)] if d.pooling.ramp else own for d, own in zip(detectors, ramps, strict=True)
        ]
        maps = maps_of(graph, detectors)

        def summed(index: int) -> list[Columns]:
            window, found = self.windows[index], []
            for values, own in zip(torch.from_numpy(maps.of(window)), ends, strict=True):
                low, high = torch.tensor(own).T[..., None, None]
                found.append(self.summed(window, (values - low).div_(high - low).clamp_(0, 1)))
            return [half(each.numpy()) for each in found]

        return self._over_windows(summed)

    def summed(self, window: Window, maps: Any) -> Tensor:
        """(maps, rows, columns) to (maps, its rows)."""
        maps = torch.as_tensor(maps)
        maps = maps if (counted := window.planes["counted"]).all() else maps * torch.tensor(counted)
        down, across = (_tents(side, self.step) for side in maps.shape[1:])
        sums: Tensor = (down @ (maps @ across.T)).flatten(1) / self.step**2
        density = torch.from_numpy(window.planes["density"]).flatten(1)
        leads = maps.flatten(1) @ (density.T / self._means.clamp(min=1e-9) - 1) / density.shape[1]
        return torch.cat([sums + _WHOLE * sums.mean(dim=1, keepdim=True), leads], dim=1)


def peak_of(sigma: float) -> float:
    """The density in the middle of a thing."""
    return 1 / (2 * math.pi * sigma**2)


def planes_of(seen: Seen, dot: float) -> dict[str, NDArray[Any]]:
    return {"density": density_of(seen, dot), "counted": ~seen.ignored}
