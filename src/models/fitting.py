"""From a graph and labelled images to a fitted head."""

import math
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import memory
from ..compiler.spec_files import Spec, as_graph
from ..data.changes import Change, Varied
from ..data.readers.chunks import label_key
from ..data.splits import Rows
from ..errors import DataError, SightwordError
from ..graph.graph import Graph
from ..graph.heads import HeadSpec
from ..runtime.extract import extract
from ..runtime.heads import Head, fit_head
from ..wording import listed

ClassWeight = str | Mapping[Any, float] | None
Scorer = Callable[[NDArray[Any]], NDArray[np.float64]]

_CHUNK_VALUES = 1 << 23


def copies(config: HeadSpec) -> list[Change]:
    """The original, then the mirrored and moved copies that a head asks for."""
    found, step = [Change()], config.shift
    if config.mirror:
        found.append(Change(mirror=True))
    if step:
        found += [Change(dx=-step), Change(dx=step), Change(dy=-step), Change(dy=step)]
    return found


@dataclass(frozen=True)
class Examples:
    """The rows that a head is fitted on: one for each image, and then those of its copies."""

    config: HeadSpec
    features: NDArray[np.float32]
    labels: NDArray[np.int64]
    originals: Rows
    """Each row's image."""
    groups: Rows

    def take(self, rows: Rows | slice) -> "Examples":
        by_row = (each[rows] for each in (self.labels, self.originals, self.groups))
        return Examples(self.config, self.features[rows], *by_row)

    def of_images(self, images: Rows) -> "Examples":
        """Those of some images, with their copies."""
        return self.take(np.flatnonzero(np.isin(self.originals, images)))

    def fit(self, n_classes: int, **options: Any) -> Head:
        """The options are those of ``fit_head``."""
        options |= {"originals": self.originals, "groups": self.groups}
        return fit_head(self.config, self.features, self.labels, n_classes, **options)


def examples(
    graph: Graph, train: Varied, *, device: str = "cpu", tick: Callable[[], None] = lambda: None
) -> Examples:
    """Extract the features. Mirrored and moved copies exist only a chunk at a time.

    ``tick`` is called before each chunk.
    """
    kinds, images = copies(graph.head), train.images
    features = _matrix(len(kinds) * len(images), graph.dimensions)
    for block, kind in zip(np.split(features, len(kinds)), kinds, strict=True):
        for rows in chunks(graph, images):
            tick()
            block[rows] = extract(graph, kind.of(images[rows]), device)
    by_row = (np.tile(each, len(kinds)) for each in (train.labels, train.originals, train.groups))
    return Examples(graph.head, features, *by_row)


def scores_of(graph: Graph, head: Head, images: NDArray[Any], device: str) -> NDArray[np.float64]:
    """(N, classes), without holding every image's features at once."""
    if len(images) == 1:
        return head.scores(extract(graph, images, device))
    scores = np.empty((len(images), head.n_classes))
    for rows in chunks(graph, images):
        scores[rows] = head.scores(extract(graph, images[rows], device))
    return scores


def probabilities(head: Head, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return head.confidence(torch.from_numpy(scores)).numpy()


def chunks(graph: Graph, images: NDArray[Any]) -> list[slice]:
    """Runs of images whose pixels and features take a few tens of megabytes."""
    step = max(1, _CHUNK_VALUES // max(graph.dimensions, math.prod(images.shape[1:])))
    return [slice(start, start + step) for start in range(0, len(images), step)]


def checked_graph(spec: Spec, head: str | None, size: Sequence[int]) -> Graph:
    """The spec's graph under that head, once it is known to suit images of this size."""
    graph = as_graph(spec)
    graph.check_names_pictures("naming whole pictures")
    graph = graph if head is None else graph.with_head(head)
    graph.check_size(*size)
    if graph.images.size not in (None, tuple(size)):
        wanted = "x".join(map(str, graph.images.size or ()))
        raise SightwordError(
            f"the spec is for images of size={wanted} and these are {size[0]}×{size[1]};"
            f" read them with --size {wanted}"
        )
    if graph.head.shift >= min(size):
        raise SightwordError(
            f"the head's shift={graph.head.shift} moves everything out of an image of"
            f" {size[0]}×{size[1]} pixels"
        )
    return graph


def class_weights(
    setting: ClassWeight, labels: NDArray[np.int64], classes: Sequence[Any]
) -> NDArray[np.float64] | None:
    """A weight for each class, from "balanced" or from a mapping in which 1 is the default."""
    if setting is None:
        return None
    if setting == "balanced":
        counts = np.bincount(labels, minlength=len(classes))
        return np.asarray(len(labels) / (np.count_nonzero(counts) * np.maximum(counts, 1)))
    if not isinstance(setting, Mapping):
        raise SightwordError(
            f"class weights are 'balanced' or a weight for each named class, not {setting!r}"
        )
    weights = np.ones(len(classes))
    for name, weight in setting.items():
        if not 0 <= weight < math.inf:
            raise SightwordError(f"the weight of class {name!r} must be 0 or more, not {weight}")
        weights[class_index(name, classes)] = weight
    return weights


def class_index(name: object, classes: Sequence[Any]) -> int:
    """Where a class stands; the number 3 and the text "3" name the same one."""
    if name in classes:
        return classes.index(name)
    if label_key(name) in (keys := [label_key(known) for known in classes]):
        return keys.index(label_key(name))
    raise DataError(f"there is no class {name!r}; the classes are {listed(classes, 20)}")


def check_device(device: str) -> None:
    """Refuse a device that torch cannot use, before any long work."""
    if device == "cpu":
        return
    try:
        chosen = torch.device(device)
    except RuntimeError:
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise SightwordError(f"there is no device {device!r}; use cpu, cuda or cuda:N")
    if chosen.type == "cuda" and (chosen.index or 0) >= (found := torch.cuda.device_count()):
        raise SightwordError(f"cannot use {device}: torch finds {found} CUDA devices; use cpu")


def _matrix(rows: int, columns: int) -> NDArray[np.float32]:
    """Room for features: in memory, or in a temporary file if they would fill half of it."""
    if 4 * rows * columns <= memory.available() / 2:
        return np.empty((rows, columns), np.float32)
    size, folder = 4 * rows * columns, tempfile.gettempdir()
    if size > shutil.disk_usage(folder).free:
        raise SightwordError(
            f"{rows:,} rows of {columns:,} features take {size / 1e9:.1f} GB, which fits neither"
            f" in memory nor in {folder}; use fewer images, copies or dimensions"
        )
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.float32, "w+", shape=(rows, columns))
