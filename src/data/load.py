"""Labelled images from any source, as a Dataset in memory."""

from collections.abc import Iterable
from typing import Any

from .batches import ShapeOption
from .dataset import Dataset
from .preprocessing import Resize, Stated
from .readers.choose import DataPath, DataSource
from .source import Fitted, Source


def load_data(
    source: DataSource,
    *,
    train: int | None = None,
    test: DataSource | None = None,
    labels: DataPath | None = None,
    label_column: str | None = None,
    groups: str | None = None,
    group_alike: bool = False,
    classes: str | Iterable[object] | None = None,
    shape: ShapeOption = None,
    size: ShapeOption = None,
    resize: Resize | None = None,
    scale: float | None = None,
    channels: int | None = None,
    like: Fitted | None = None,
    stated: Stated | None = None,
) -> Dataset:
    """Read a folder, a file, ``(images, labels)``, "digits", "fashion-mnist", "mnist" or "kmnist".

    ``classes`` keeps some classes, and ``train`` then the first so many training images. Without
    a test part, in the source or in ``test``, a fifth of the images are held out. The other
    options are the commands' own.

    With ``like``, a model, images are read as its training images were, its classes come first in
    ``classes``, and nothing is held out: a source without parts is both ``train`` and ``test``.
    ``stated`` is what a spec says about reading its images.

    >>> data = load_data("digits")
    >>> data.train.images.shape, data.classes[:3]
    ((1438, 1, 8, 8), ('0', '1', '2'))
    """
    return Source(**locals()).dataset()


Data = Dataset | DataSource


def as_dataset(data: Data, like: Fitted | None = None, **options: Any) -> Dataset:
    """The options are for data that is still to be read."""
    return data if isinstance(data, Dataset) else load_data(data, like=like, **options)
