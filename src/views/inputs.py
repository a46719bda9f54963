"""What the views look at: a spec or a model, and one image or many."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..compiler.spec_files import Spec, as_graph
from ..data.batches import read_batches, settle_inputs
from ..data.dataset import Dataset, Split
from ..data.load import load_data
from ..data.prepare.arrays import Prepared, describe_flags, prepare, settle
from ..data.prepare.axes import as_real
from ..data.prepare.pixels import as_float
from ..data.preprocessing import Preprocessing
from ..errors import DataError, ModelError
from ..graph.graph import Graph
from ..models.baselines.baseline import is_baseline_file
from ..models.container import is_model_file
from ..models.model import Model, load_model

Subject = Spec | Model
"""A spec, a model, the file of either, or a fitted SpecClassifier."""
Pixels = NDArray[Any]


def open_subject(subject: Subject) -> Graph | Model:
    if hasattr(subject, "fit") and hasattr(subject, "predict"):
        if not isinstance(fitted := getattr(subject, "model_", None), Model):
            raise ModelError(f"this {type(subject).__name__} is not a fitted SpecClassifier")
        return fitted
    if isinstance(subject, Model):
        return subject
    # os.path, since Path.is_file raises on a spec's text that is too long for a file name.
    if isinstance(subject, str | os.PathLike) and os.path.isfile(subject):  # noqa: PTH113
        if is_baseline_file(subject):
            raise ModelError(f"{subject} is a trained baseline, which has no sentences; probe it")
        return load_model(subject) if is_model_file(subject) else as_graph(Path(subject))
    return as_graph(subject)


def graph_of(subject: Graph | Model) -> Graph:
    return subject.graph if isinstance(subject, Model) else subject


def rule_of(subject: Graph | Model) -> Preprocessing | None:
    return subject.preprocessing if isinstance(subject, Model) else None


def one_image(image: Any, rule: Preprocessing | None) -> Pixels:
    """(1, C, H, W), from a file, a part of a data set, or an array that holds a single image."""
    if isinstance(image, Dataset):
        raise DataError("give one image, such as data.test.images[0], not a whole data set")
    if isinstance(image, str | os.PathLike):
        rule = rule or settle_inputs(image)
    else:
        image = _stacked(image.images.view(Prepared) if isinstance(image, Split) else image, rule)
        rule = rule or settle(image, name="the image")
    batches = read_batches(image, rule)
    batch = next(batches, None)
    if batch is None or len(batch) != 1 or next(batches, None) is not None:
        found = "none" if batch is None else "several"
        raise DataError(f"give one image, not {found}; of a data set, take data.test.images[0]")
    for sentence in describe_flags(batch.flags, rule):
        warnings.warn(sentence, stacklevel=3)
    return np.asarray(batch.images)


def many_images(data: Any, subject: Graph | Model) -> tuple[Split, tuple[str, ...]]:
    """The training part of a data set, or the images given, and the names of their classes."""
    if isinstance(data, str | os.PathLike):
        data = load_data(data, like=subject if isinstance(subject, Model) else None)
    classes = data.classes if isinstance(data, Dataset) else ()
    part = data.train if isinstance(data, Dataset) else data
    images = part.images.view(Prepared) if isinstance(part, Split) else part
    images = np.asarray(prepare(images, rule_of(subject) or settle(images)))
    if not len(images):
        raise DataError("there are no images")
    if isinstance(part, Split):
        return Split(images, part.labels if classes else None, part.paths), classes
    return Split(images), classes


def as_batch(images: Pixels) -> torch.Tensor:
    return torch.from_numpy(np.array(as_float(images)))


def _stacked(image: Any, rule: Preprocessing | None) -> Pixels:
    """Give a lone image the axis that counts images."""
    array = image if isinstance(image, Prepared) else as_real(image, "the image")
    if array.ndim == 2 and rule and array.shape[0] == 1 and rule.height > 1:
        return array  # One flat row of a table.
    lone = array.ndim in (1, 2) or (array.ndim == 3 and min(array.shape[::2]) <= 4)
    return array[None] if lone else array
