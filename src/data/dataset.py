"""Labelled images in the one form that everything else reads."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import splits
from .prepare.pixels import as_float
from .preprocessing import Preprocessing


@dataclass(frozen=True, eq=False)
class Split:
    """Images, and what is known of each.

    ``images`` is (N, C, H, W) with C 1 or 3: uint8, where 255 is white, or float32 in 0..1.
    ``labels`` index the data set's classes. Images with equal ``groups``, and exact copies, are
    never parted by a split.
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

    @cached_property
    def together(self) -> NDArray[np.int64] | None:
        """``groups`` with exact copies joined. None if every image stands alone."""
        return splits.with_copies(self.targets, self.groups, digests(self.images))

    @property
    def independent(self) -> int:
        """The number of images, with a group or a set of copies counted once."""
        return len(self) if self.together is None else len(np.unique(self.together))

    def one_of_each_group(self) -> "Split":
        if self.together is None:
            return self
        pairs = np.stack([self.together, self.targets], axis=1)
        return self.take(np.sort(np.unique(pairs, axis=0, return_index=True)[1]))

    def sample(self, most: int) -> "Split":
        return self if len(self) <= most else self.take(splits.sample(self.targets, most))

    def holdout(self, fraction: float = 0.2, seed: int = 0) -> tuple[splits.Rows, splits.Rows]:
        return splits.holdout(self.targets, groups=self.together, fraction=fraction, seed=seed)

    def folds(self, k: int) -> list[tuple[splits.Rows, splits.Rows]]:
        return splits.folds(self.targets, k, groups=self.together)

    def fingerprint(self) -> str:
        """A hash of the pixels, labels and groups, whatever files they came from."""
        found = hashlib.sha256()
        for array in (self.images, self.labels, self.groups):
            found.update(repr(None if array is None else (array.dtype.str, array.shape)).encode())
            if array is not None and array.size:
                found.update(np.ascontiguousarray(array).data)
        return found.hexdigest()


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
    decided: Mapping[str, Literal["given", "assumed"]] = field(default_factory=dict)
    """How ``resize`` and ``scale`` were decided. One that changed no pixel is not listed."""


def digests(images: NDArray[Any]) -> list[bytes]:
    """Equal for images with equal pixels, also if one stores its grey as colour."""
    size = repr(images.shape[2:]).encode()
    planes = (
        image[0] if len(image) == 1 or (image[0] == image[1:]).all() else image
        for image in np.asarray(images)
    )
    return [hashlib.sha256(size + each.tobytes()).digest() for each in planes]


def repeated_rows(images: NDArray[Any], among: NDArray[Any]) -> list[tuple[int, int]]:
    """Pairs (i, j) in which ``images[i]`` equals ``among[j]``, at most one for each i."""
    if images.dtype != among.dtype:
        images, among = as_float(images), as_float(among)
    first = {own: j for j, own in reversed([*enumerate(digests(among))])}
    return [(i, first[own]) for i, own in enumerate(digests(images)) if own in first]
