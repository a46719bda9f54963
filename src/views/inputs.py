"""The images that the views look at: one, or many."""

import os
import warnings
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.batches import read_batches, settle_inputs
from ..data.dataset import Dataset, Split
from ..data.load import load_data
from ..data.prepare.arrays import Prepared, describe_flags, prepare, settle
from ..data.prepare.axes import as_real
from ..data.prepare.pixels import as_float
from ..data.preprocessing import Preprocessing
from ..data.readers.opened import as_arrays
from ..errors import DataError
from ..graph.graph import Graph
from ..models.model import Model
from ..models.opener import graph_of, model_of, rule_of
from ..models.reading import Look, stated

Pixels = NDArray[Any]


def one_image(image: Any, rule: Preprocessing) -> Pixels:
    """(1, C, H, W), from a file, a part of a data set, or an array that holds a single image."""
    if not isinstance(image, str | os.PathLike):
        image = stacked(image, rule)
    batches = read_batches(image, rule)
    batch = next(batches, None)
    if batch is None or len(batch) != 1 or next(batches, None) is not None:
        found = "none" if batch is None else "several"
        raise DataError(f"give one image, not {found}; of a data set, take data.test.images[0]")
    for sentence in describe_flags(batch.flags, rule):
        warnings.warn(sentence, stacklevel=3)
    return np.asarray(batch.images)


def look_at(image: Any) -> Look:
    """Settles from one image what a spec leaves unsaid."""
    if isinstance(image, str | os.PathLike):
        return partial(settle_inputs, image)
    return lambda stated: settle(
        stacked(image, None, stated.get("channels", 1)), stated=stated, name="the image"
    )


def many_images(data: Any, subject: Graph | Model) -> tuple[Split, tuple[str, ...]]:
    """The training part of a data set, or the images given, and the names of their classes."""
    graph_of(subject).check_names_pictures("a set of pictures of one size")
    like: Any = model_of(subject)
    if isinstance(data, tuple) and not like:  # Nothing is held out, so that rows keep their places.
        like = SimpleNamespace(preprocessing=rule_of(subject, partial(settle, data[0])), classes=())
    if isinstance(data, str | os.PathLike | tuple):
        data = load_data(data, like=like, stated=stated(graph_of(subject)))
    classes = data.classes if isinstance(data, Dataset) else ()
    part = data.train if isinstance(data, Dataset) else data
    images = part.images.view(Prepared) if isinstance(part, Split) else as_arrays(part, None)
    images = np.asarray(prepare(images, rule_of(subject, partial(settle, images))))
    if not len(images):
        raise DataError("there are no images")
    if isinstance(part, Split):
        return Split(images, part.labels if classes else None, part.paths), classes
    return Split(images), classes


def as_batch(images: Pixels) -> torch.Tensor:
    return torch.from_numpy(np.array(as_float(images)))


def stacked(image: Any, rule: Preprocessing | None, channels: int = 1) -> Pixels:
    """Give a lone image the axis that counts images. ``channels`` stand in for a rule's."""
    if isinstance(image, Dataset):
        raise DataError("give one image, such as data.test.images[0], not a whole data set")
    image = image.images.view(Prepared) if isinstance(image, Split) else as_arrays(image, rule)
    array = image if isinstance(image, Prepared) else as_real(image, "the image")
    if array.ndim == 2 and rule and array.shape[0] == 1 and rule.height > 1:
        return array  # One flat row of a table.
    has_channels = array.ndim == 3 and (
        min(array.shape[::2]) <= 4
        or 2 * array.shape[2] < min(array.shape[:2])
        or (rule.channels if rule else channels) in array.shape[::2]
    )
    lone = array.ndim in (1, 2) or has_channels
    return array[None] if lone else array
