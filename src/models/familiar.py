"""Whether a picture is like those that a model was fitted on.

A model's own sentences were chosen to tell its classes apart, and may be blind to all else. So some
general sentences keep watch, and a picture is unfamiliar if their values lie far from those of
every training picture that is kept.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray

from ..compiler.compile import compile_spec
from ..data.dataset import Split
from ..errors import ModelError
from ..graph.graph import Graph
from ..graph.nodes import Word
from ..runtime.extract import extract

Floats = NDArray[np.float64]

UNFAMILIAR = "unfamiliar"
_FALSE_FLAGS = 0.012
"""The share of held-out training pictures that lie beyond the limit."""
_KEPT, _KEPT_PIXELS, _FEWEST_KEPT = 2000, 30_000_000, 300
FEWEST = 10
"""With fewer pictures nothing is known of their range."""
ENOUGH_TO_WATCH = 100
"""With fewer, the limit must lie far out in order to pass ordinary pictures."""
_NEIGHBOURS, _ALIKE = 2, 50
_SAMPLES = 32, 6
"""One in so many of the kept pictures is tried first."""
_AT_ONCE = 2048
WATCHED = 256
"""The side of the middle of a picture on which a page that finds keeps watch."""
_COMPACT = 1000
"""The pictures that an export keeps."""
_FLOOR = 0.002
"""Added before the logarithm, so that differences among values near 0 do not count."""


class Compact(NamedTuple):
    """What an export keeps. Values v are placed at (log(v + floor) − mean) · whitening."""

    floor: float
    mean: Floats
    whitening: Floats
    points: NDArray[np.int8]
    """Of some training pictures, in whole steps."""
    limit: float
    """On the mean distance to the two nearest points."""

    def is_far(self, values: NDArray[np.float32]) -> NDArray[np.bool_]:
        placed = (_logs(values) - self.mean) @ self.whitening
        squares = [np.square(self.points - point).sum(axis=1) for point in placed]
        return _mean_of_nearest(np.array(squares)) > self.limit


@dataclass(frozen=True, eq=False)
class Familiar:
    graph: Graph
    """The sentences that keep watch."""
    values: NDArray[np.float32]
    """(pictures, sentences), of some training pictures."""
    owners: NDArray[np.int64]
    limit: float

    @classmethod
    def of(cls, model: Graph, train: Split) -> Self | None:
        channels, height, width = train.images.shape[1:]
        most = min(_KEPT, max(_FEWEST_KEPT, _KEPT_PIXELS // (height * width)))
        kept = train.sample(most)
        if (groups := kept.independent) < FEWEST:
            return None
        words = [node for node in model.nodes if isinstance(node, Word) and node.style]
        relative = bool(words) and all(word.light == "relative" for word in words)
        graph = _watch(min(height, width), channels, relative)
        values = extract(graph, np.asarray(kept.images))
        distances = np.concatenate(
            [
                cls(graph, values[known], kept.targets[known], 0)._distances(values[held])
                for known, held in kept.folds(10)
            ]
        )
        # Few pictures have seldom met the rare ones, so the limit lies beyond the furthest.
        rank = (groups + 1) * (1 - _FALSE_FLAGS) / groups
        limit = np.quantile(distances, min(rank, 1), method="higher") * max(rank, 1) ** 8
        return cls(graph, values, kept.targets, float(limit))

    @cached_property
    def pictures(self) -> int:
        """The distinct ones that are kept."""
        return len(np.unique(self.values, axis=0))

    @cached_property
    def compact(self) -> Compact:
        """Keeps the pictures that mark the range's outline: each is the furthest from the two
        nearest before it. Those in crowded places are left out, and hardly move the outline.
        """
        space = self._space
        points = space.placed(self.values)
        nearest, kept = np.full((len(points), _NEIGHBOURS), 1e9), list[int]()
        for _ in range(min(_COMPACT, len(points))):
            distances = nearest.sum(axis=1)
            distances[kept] = -1
            kept.append(int(distances.argmax()))
            own = np.linalg.norm(points - points[kept[-1]], axis=1)
            nearest = np.sort(np.column_stack([nearest, own]), axis=1)[:, :_NEIGHBOURS]
        step = max(float(np.abs(points).max()), 1e-3) / 127
        steps = np.rint(points[kept[::-1]] / step).astype(np.int8)  # The commonest come first.
        # Rounding moves a point by at most so much, and its own picture must still pass.
        limit = max(self.limit + 1e-3, step * math.sqrt(points.shape[1]) / 2) / step
        return Compact(_FLOOR, space.mean, space.whitening / step, steps, limit)

    def reasons(self, images: NDArray[Any]) -> list[str]:
        """For each prepared image, the sentence that is most out of its range; or ""."""
        reasons = [""] * len(images)
        for start in range(0, len(images), _AT_ONCE):
            values = extract(self.graph, images[start : start + _AT_ONCE])
            points = self._space.placed(values)
            for row in self._far(points):
                reasons[start + row] = self._reason(values[row], points[row])
        return reasons

    def with_class(self, images: NDArray[Any], index: int) -> Self:
        more = extract(self.graph, images[:_FEWEST_KEPT])
        owners = np.append(self.owners, np.full(len(more), index))
        return replace(self, values=np.concatenate([self.values, more]), owners=owners)

    def without_class(self, index: int) -> Self | None:
        kept, owners = self.owners != index, self.owners - (self.owners > index)
        left = replace(self, values=self.values[kept], owners=owners[kept])
        return left if kept.sum() >= FEWEST else None

    def tensors(self) -> dict[str, torch.Tensor]:
        parts = {"values": self.values, "owners": self.owners, "limit": np.array(self.limit)}
        return {name: torch.tensor(array) for name, array in parts.items()}

    @classmethod
    def restored(cls, graph: Graph, tensors: Mapping[str, torch.Tensor]) -> Self:
        shapes = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
        count = max(_NEIGHBOURS, *shapes.get("owners", (0,)), 0)
        if shapes != {"values": (count, graph.dimensions), "owners": (count,), "limit": ()}:
            raise ModelError("its familiar pictures do not fit their sentences")
        values, owners = tensors["values"].float().numpy(), tensors["owners"].long().numpy()
        return cls(graph, values, owners, float(tensors["limit"]))

    @cached_property
    def _space(self) -> "_Space":
        return _Space(self.values)

    @cached_property
    def _whole_range(self) -> "_Range":
        return _Range.of(self.values)

    def _distances(self, values: NDArray[np.float32]) -> Floats:
        return _mean_of_nearest(self._space.squares(self._space.placed(values)))

    def _far(self, points: Floats) -> NDArray[np.intp]:
        """The rows beyond the limit. A sample of the kept pictures clears most of the others."""
        rows, limit = np.arange(len(points)), self.limit + 1e-3
        for every in _SAMPLES if len(rows) > 1 else ():
            near = self._space.squares(points[rows], every) <= limit**2
            rows = rows[np.count_nonzero(near, axis=1) < _NEIGHBOURS]
        return rows[_mean_of_nearest(self._space.squares(points[rows])) > limit]

    def _ranges(self, point: Floats) -> Iterator["_Range"]:
        """That of all the pictures, and then of fewer and fewer that are most like this one."""
        yield self._whole_range
        (squares,) = self._space.squares(point[None])
        for count in _ALIKE, _NEIGHBOURS:
            if count < len(squares):
                yield _Range.of(self.values[squares.argpartition(count - 1)[:count]])

    def _reason(self, row: NDArray[np.float32], point: Floats) -> str:
        logs = _logs(row)
        for known in self._ranges(point):
            beyond = np.maximum(_logs(known.low) - logs, logs - _logs(known.high)) / known.spread
            if beyond[worst := int(beyond.argmax())] > 0.5:
                break
        similar = "" if known is self._whole_range else "the most similar "
        ends = dict.fromkeys(f"{each[worst]:.2g}" for each in (known.low, known.high))
        return (
            f"{self.graph.sentences[worst].english} is {row[worst]:.2g}, where {similar}training"
            f" pictures have {' to '.join(ends)}"
        )


def middle_of(images: NDArray[Any], size: Sequence[int] = (WATCHED, WATCHED)) -> NDArray[Any]:
    """A page that finds takes pictures of any size, and keeps watch on this part of each."""
    height, width = (min(side, WATCHED) for side in size)
    top, left = max(0, images.shape[2] - height) // 2, max(0, images.shape[3] - width) // 2
    return images[:, :, top : top + height, left : left + width]


class _Range(NamedTuple):
    """Of each sentence in some pictures. ``spread`` is that of its logarithm."""

    low: NDArray[np.float32]
    high: NDArray[np.float32]
    spread: Floats

    @classmethod
    def of(cls, values: NDArray[np.float32]) -> Self:
        return cls(values.min(axis=0), values.max(axis=0), _logs(values).std(axis=0) + 0.05)


class _Space:
    """The values' logarithms, whitened: distance here is a regularised Mahalanobis distance."""

    def __init__(self, kept: NDArray[np.float32]) -> None:
        logs = _logs(kept)
        self.mean, spread = logs.mean(axis=0), logs.std(axis=0) + 0.02
        standard = (logs - self.mean) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard / len(logs))
        # Few pictures show less of the ways in which the sentences vary together.
        self.whitening = axes / np.sqrt(variances + 0.005 + 5 / len(logs)) / spread[:, None]
        points = self.placed(kept)
        self._doubled, self._squares = -2 * points, np.square(points).sum(axis=1)

    def placed(self, values: NDArray[np.float32]) -> Floats:
        return np.asarray((_logs(values) - self.mean) @ self.whitening)

    def squares(self, points: Floats, every: int = 1) -> Floats:
        """|p − k|² = |p|² − 2 p·k + |k|², from each point to every n-th kept picture."""
        found: Floats = points @ self._doubled[::every].T
        found += self._squares[::every]
        found += np.square(points).sum(axis=1, keepdims=True)
        return found


def _mean_of_nearest(squares: Floats) -> Floats:
    nearest = np.partition(squares, _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
    return np.asarray(np.sqrt(np.maximum(nearest, 0)).sum(axis=1) / _NEIGHBOURS)


def _logs(values: NDArray[np.float32]) -> Floats:
    return np.log(values.astype(np.float64) + _FLOOR)


@cache
def _watch(side: int, channels: int, relative: bool) -> Graph:
    """Turning or mirroring a picture changes none of them."""
    said = {"pixel": "the mean brightness", "pixel pool=max": "the highest brightness"}
    said = (
        {"pixel pool=max": "the highest brightness (with the mean set to 0.5)"}
        if relative
        else said
    )
    said |= {f"band {n}": f"the share of brightness near {n}%" for n in (0, 25, 50, 75, 100)}
    hues = "redder", "greener", "yellower", "bluer"
    said |= {hue: f"the amount of {hue} colour" for hue in hues if channels == 3}
    for n in range(channels) if channels not in (1, 3) else ():
        said[f"channel {n}"] = f"the mean brightness of channel {n}"
        said[f"texture light absolute of channel {n}"] = f"the amount of grain in channel {n}"
    for scale in (2**n for n in range(max(1, min(4, int(math.log2(side)) - 2)))):
        wide = f"about {scale} pixels wide" if scale > 1 else "1 pixel wide"
        for sentence, english in {
            "edge 0 {} with strongest turn": "the amount of edges {} at their commonest angle",
            "edge 0 {} with weakest turn": "the amount of edges {} at their rarest angle",
            "edge 0 {} with any turn pool=max": "the strongest edge {}",
            "brightline 0 {} with any turn": "the amount of bright lines {}",
            "darkline 0 {} with any turn": "the amount of dark lines {}",
            "brightspot {}": "the amount of bright spots {}",
            "darkspot {}": "the amount of dark spots {}",
            "texture {}": "the amount of grain {}",
            "texture {} contrast 4": "the amount of grain {}, beside the edges near it,",
        }.items():
            said[sentence.format(f"scale {scale}")] = english.format(wide)
    light = "relative" if relative else "absolute"
    opening = f"layer watch grid=1 orientations=4 normalise=none light={light}"
    return compile_spec("\n".join([opening, *(f'{s} says "{text}"' for s, text in said.items())]))
