"""Naming a trained channel: the spec detector whose maps rise and fall with it."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ...compiler.spec_files import Spec, as_graph
from ...data.batches import read_batches
from ...data.dataset import Dataset, Split
from ...data.load import Data, as_dataset
from ...data.prepare.arrays import prepare, settle
from ...data.prepare.pixels import join
from ...errors import DataError
from ...models.baselines.baseline import Baseline
from ...models.model import Model
from .layers import Preprocess
from .targets import Probed, SpecReader, layer_reader, open_probed

PIXELS_AT_ONCE = 2**16
Extent = tuple[int, int]


@dataclass(frozen=True)
class Match:
    """A channel and its likest detector. A channel whose map never varies has none.

    ``correlation`` is Pearson's, over every cell of every image.
    """

    channel: str
    detector: str | None
    english: str | None
    correlation: float | None


def match_channels(
    model: Probed,
    spec: Spec,
    images: Data | Split | NDArray[Any],
    *,
    layer: str | None = None,
    preprocess: Preprocess | None = None,
) -> list[Match]:
    """For each channel of ``model``'s layer, the detector of ``spec`` that correlates best.

    Every layer of the spec takes part. Maps are compared after ReLU, at the coarser of the two
    resolutions. ``images`` is an array of images, or a data set, whose training part is used.
    """
    graph = as_graph(spec)
    model = open_probed(model).item
    reader = layer_reader(model, layer, preprocess)
    pixels = _pixels(images, model)
    size = pixels.shape[2], pixels.shape[3]
    graph.check_size(*size)
    detectors = SpecReader(graph, None, None)

    def maps(batch: NDArray[Any]) -> tuple[Tensor, list[Tensor]]:
        planes = batch.repeat(reader.channels, 1) if batch.shape[1] == 1 else batch
        return reader(planes), detectors.every_layer(batch)

    step = max(1, PIXELS_AT_ONCE // (size[0] * size[1]))
    first = maps(pixels[:step])
    extent = _extent(*first, size)
    moments = _Moments()
    for start in range(0, len(pixels), step):
        moments.add(*(maps(pixels[start : start + step]) if start else first), extent, size)
    table = moments.correlations()
    matches = []
    for name, row in zip(reader.names(len(table)), table, strict=True):
        if np.isneginf(row.max()):
            matches.append(Match(name, None, None, None))
        else:
            sentence = graph.sentences[int(row.argmax())]
            matches.append(Match(name, sentence.label, sentence.english, float(row.max())))
    return matches


class _Moments:
    """Running sums for the correlation of each channel with each detector."""

    def __init__(self) -> None:
        self.sums: dict[int, list[Tensor]] = {}

    def add(self, channels: Tensor, layers: list[Tensor], extent: Extent, size: Extent) -> None:
        for index, detectors in enumerate(layers):
            x, y = (
                part.transpose(0, 1).flatten(1).double()
                for part in _aligned(channels, detectors, extent, size)
            )
            count = torch.tensor(x.shape[1])
            terms = [count, x.sum(1), y.sum(1), (x * x).sum(1), (y * y).sum(1), x @ y.T]
            before = self.sums.get(index, [torch.tensor(0)] * len(terms))
            self.sums[index] = [term + old for term, old in zip(terms, before, strict=True)]

    def correlations(self) -> NDArray[np.float64]:
        """(channel, detector), with −∞ where either never varies."""
        blocks = []
        for count, x, y, xx, yy, xy in self.sums.values():
            vary_x, vary_y = xx - x * x / count, yy - y * y / count
            varies = (vary_x > 1e-10 * xx)[:, None] & (vary_y > 1e-10 * yy)
            block = (xy - x.outer(y) / count) / vary_x.outer(vary_y).sqrt()
            blocks.append(block.clamp(-1, 1).where(varies, -torch.inf))
        return torch.cat(blocks, 1).numpy()


def _extent(channels: Tensor, layers: list[Tensor], size: Extent) -> Extent:
    """The central part of the image that the channels' maps cover, in pixels.

    A map of 12 cells may span all of 28 pixels, or 24 of them if its convolutions are not padded.
    A module does not say which, so take the reading under which its channels match best.
    """
    rows, columns = channels.shape[2:]
    widest = min(size[0] // rows, size[1] // columns)
    strides = {widest, widest - 1, 2 ** max(widest.bit_length() - 1, 0)}
    extents = [(rows * s, columns * s) for s in sorted(strides) if s > 0 and 2 * rows * s > size[0]]

    def fit(extent: Extent) -> float:
        moments = _Moments()
        moments.add(channels, layers, extent, size)
        return float(moments.correlations().max(1).clip(0).sum())

    return size if rows * columns == 1 else max([size, *extents], key=fit)


def _aligned(
    channels: Tensor, detectors: Tensor, extent: Extent, size: Extent
) -> tuple[Tensor, Tensor]:
    for axis in (2, 3):
        cells = detectors.shape[axis]
        kept = max(1, round(cells * extent[axis - 2] / size[axis - 2]))
        detectors = detectors.narrow(axis, (cells - kept) // 2, kept)
    grid = min(channels.shape[2], detectors.shape[2]), min(channels.shape[3], detectors.shape[3])
    pool = functional.adaptive_avg_pool2d
    return pool(channels, grid), pool(detectors, grid)


def _pixels(images: Any, model: Probed) -> NDArray[Any]:
    if isinstance(images, tuple):
        images = images[0]
    elif isinstance(images, Dataset | str | os.PathLike):
        images = as_dataset(images, model if isinstance(model, Baseline | Model) else None).train
    if len(images) == 0:
        raise DataError("there are no images to compare the maps on")
    if isinstance(model, Baseline | Model):
        return join([batch.images for batch in read_batches(images, model.preprocessing)])
    return images.images if isinstance(images, Split) else prepare(images, settle(images))
