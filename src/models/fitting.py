"""From a graph and labelled images to a fitted head."""

import math
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from .. import memory
from ..compiler.spec_files import Spec, as_graph
from ..data.preprocessing import Preprocessing
from ..data.readers.chunks import label_key
from ..errors import DataError, SightwordError
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import HeadSpec
from ..runtime.extract import Extractor
from ..runtime.heads import Head, fit_head
from ..wording import listed

ClassWeight = str | Mapping[Any, float] | None
Scorer = Callable[[NDArray[Any]], NDArray[np.float64]]

_CHUNK_VALUES = 1 << 23


class Copy(NamedTuple):
    """A way to copy an image: mirrored left to right, or moved by some pixels."""

    mirror: bool = False
    dx: int = 0
    dy: int = 0

    def of(self, images: NDArray[Any]) -> NDArray[Any]:
        """The copies of (N, C, H, W) images. A move repeats the border that it uncovers."""
        if self.mirror:
            images = images[..., ::-1]
        for axis, step in ((2, self.dy), (3, self.dx)):
            if step:
                images = images.take(np.arange(images.shape[axis]) - step, axis, mode="clip")
        return np.ascontiguousarray(images)


def copies(config: HeadSpec) -> list[Copy]:
    """The original, then the copies that a head asks for."""
    step = config.shift
    moves = [(-step, 0), (step, 0), (0, -step), (0, step)] if step else []
    return [Copy(), *[Copy(mirror=True)] * config.mirror, *(Copy(False, *move) for move in moves)]


@dataclass(frozen=True)
class Examples:
    """The rows that a head is fitted on: the images' features, then each kind of copy's."""

    config: HeadSpec
    features: NDArray[np.float32]
    labels: NDArray[np.int64]
    groups: NDArray[np.int64] | None

    def of_images(self, rows: NDArray[np.int64]) -> "Examples":
        """Those of some images, with their copies."""
        kept = rows if self.groups is None else np.flatnonzero(np.isin(self.groups, rows))
        groups = None if self.groups is None else self.groups[kept]
        return Examples(self.config, self.features[kept], self.labels[kept], groups)

    def fit(self, n_classes: int, **options: Any) -> Head:
        """The options are those of ``fit_head``."""
        rows = self.features, self.labels
        return fit_head(self.config, *rows, n_classes, groups=self.groups, **options)


def examples(
    graph: Graph, images: NDArray[Any], labels: NDArray[np.int64], *, device: str = "cpu"
) -> Examples:
    """Extract the features. Copies of the images exist only a chunk at a time."""
    kinds, count = copies(graph.head), len(images)
    features = _matrix(len(kinds) * count, graph.dimensions)
    extract = Extractor(graph, device)
    for block, kind in zip(np.split(features, len(kinds)), kinds, strict=True):
        for rows in chunks(graph, images):
            block[rows] = extract(kind.of(images[rows]))
    groups = np.tile(np.arange(count), len(kinds)) if len(kinds) > 1 else None
    return Examples(graph.head, features, np.tile(labels, len(kinds)), groups)


def scorer(graph: Graph, head: Head, device: str) -> Scorer:
    return partial(scores_of, Extractor(graph, device), head)


def scores_of(extract: Extractor, head: Head, images: NDArray[Any]) -> NDArray[np.float64]:
    """(N, classes), without holding every image's features at once."""
    if len(images) == 1:
        return head.scores(extract(images))
    scores = np.empty((len(images), head.n_classes))
    for rows in chunks(extract.graph, images):
        scores[rows] = head.scores(extract(images[rows]))
    return scores


def probabilities(head: Head, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return head.confidence(torch.from_numpy(scores)).numpy()


def chunks(graph: Graph, images: NDArray[Any]) -> list[slice]:
    """Runs of images whose pixels and features take a few tens of megabytes."""
    step = max(1, _CHUNK_VALUES // max(graph.dimensions, math.prod(images.shape[1:])))
    return [slice(start, start + step) for start in range(0, len(images), step)]


def reading_options(graphs: Iterable[Graph]) -> dict[str, Any]:
    """The options of ``load_data`` that some specs state."""
    options: dict[str, Any] = {}
    for key, value in (pair for graph in graphs for pair in graph.images):
        if key in ("size", "resize") and value and options.setdefault(key, value) != value:
            raise SightwordError(f"these specs differ in `{key}`; score them separately")
    return options


def as_stated(graph: Graph, rule: Preprocessing) -> Preprocessing:
    """The rule, with the resizing and the value of white that a spec states."""
    rules = graph.images
    scale = (
        {} if rules.white is None else {"scale": rules.white - rules.black, "offset": rules.black}
    )
    return changed(rule, resize=rules.resize or rule.resize, **scale)


def checked_graph(spec: Spec, head: str | None, size: Sequence[int]) -> Graph:
    """The spec's graph under that head, once it is known to suit images of this size."""
    graph = as_graph(spec)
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
