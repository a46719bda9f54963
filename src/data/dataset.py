"""Labelled images in the one form that everything else reads."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .prepare.pixels import as_float
from .preprocessing import Preprocessing


@dataclass(frozen=True, eq=False)
class Split:
    """Images, and what is known of each.

    ``images`` is (N, C, H, W) with C 1 or 3: uint8, where 255 is white, or float32 in 0..1.
    ``labels`` index the data set's classes. Images with equal ``groups`` are never parted by a
    split.
    """

    images: NDArray[Any]
    labels: NDArray[np.int64] | None = None
    paths: tuple[str, ...] | None = None
    groups: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.images)

    @property
    def targets(self) -> NDArray[np.int64]:
        """The labels of a split that is known to have them."""
        if self.labels is None:
            raise ValueError("these images have no labels")
        return self.labels

    def take(self, indices: ArrayLike | slice) -> "Split":
        """The rows picked by indices, a mask or a slice."""
        rows = indices if isinstance(indices, slice) else np.asarray(indices)
        if not isinstance(rows, slice) and rows.size == 0:
            rows = slice(0)
        paths = self.paths
        return Split(
            self.images[rows],
            None if self.labels is None else self.labels[rows],
            None if paths is None else tuple(paths[i] for i in np.arange(len(self))[rows]),
            None if self.groups is None else self.groups[rows],
        )

    def fingerprint(self) -> str:
        """A hash of the pixels, labels and groups, whatever files they came from."""
        digest = hashlib.sha256()
        for array in (self.images, self.labels, self.groups):
            digest.update(repr(None if array is None else (array.dtype.str, array.shape)).encode())
            if array is not None and array.size:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    """A training part and a test part, both labelled.

    ``notes`` tell what was decided while reading: a split that was made, a resizing, a column
    taken for the labels.
    """

    name: str
    train: Split
    test: Split
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    notes: tuple[str, ...] = ()


def repeated_rows(images: NDArray[Any], among: NDArray[Any]) -> list[tuple[int, int]]:
    """Pairs (i, j) in which ``images[i]`` equals ``among[j]``, at most one for each i."""
    if images.dtype != among.dtype:
        images, among = as_float(images), as_float(among)
    first = {hash(among[j].tobytes()): j for j in reversed(range(len(among)))}
    matches = ((i, first.get(hash(image.tobytes()))) for i, image in enumerate(images))
    return [(i, j) for i, j in matches if j is not None and np.array_equal(images[i], among[j])]
