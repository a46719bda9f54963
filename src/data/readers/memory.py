"""Images and labels that are arrays already."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..prepare.arrays import rows_per_block
from ..prepare.axes import as_real, channels_first, check_finite, row_shape_of
from ..prepare.frames import is_one_frame
from .chunks import SEVERAL_LABELS, Chunk, Reading, label_text
from .opened import as_arrays

IN_MEMORY = "the arrays"


def read_arrays(given: Any, reading: Reading) -> Iterator[Chunk]:
    """``(images, labels)``, with the images' groups as a third array if they have any."""
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        raise DataError(
            "data is a path, the name of a data set, what load_data returns, or a pair"
            f" (images, labels); not this {type(given).__name__}"
        )
    if reading.labels or reading.label_column or reading.groups:
        raise DataError("give arrays their labels and groups as (images, labels, groups)")
    images, columns = as_real(as_arrays(given[0], reading.known), "images"), list[list[str]]()
    for name, values in zip(("labels", "groups"), given[1:], strict=False):
        column = np.asarray(values.cpu() if hasattr(values, "cpu") else values)
        if column.shape[:1] != images.shape[:1]:
            raise DataError(f"the images have shape {images.shape}, but the {name} {column.shape}")
        columns.append(label_texts(column, name))
    reading.layouts.append("arrays")
    for chunk in array_chunks(images, reading):
        labels, *groups = (column[chunk.start : chunk.start + len(chunk)] for column in columns)
        yield replace(chunk, labels=labels, groups=groups[0] if groups else None)


def array_chunks(images: Any, reading: Reading) -> Iterator[Chunk]:
    name = "images"
    array = as_real(images, name)
    if reading.known and not reading.shape and is_one_frame(images, array, reading.known):
        array = array[None]
    row_shape = row_shape_of(array.shape, reading.shape, reading.known, name)
    step = rows_per_block(math.prod(row_shape))
    for start in range(0, len(array), step):
        pixels = channels_first(array[start : start + step], row_shape, name)
        check_finite(pixels, name, start)
        yield Chunk(name, start, pixels, row_shape=row_shape)


def label_texts(rows: NDArray[Any], name: str, start: int = 0) -> list[str]:
    if rows.ndim > 1 and rows.size != len(rows):
        if rows.ndim > 2 or not (((rows == 1).sum(1) == 1) & ((rows != 0).sum(1) == 1)).all():
            raise DataError(
                f"{name}: each image takes one label or a one-hot row, but a row has the"
                f" shape {rows.shape[1:]}"
                + (f", and some have {SEVERAL_LABELS}" if _is_multi_hot(rows) else "")
            )
        rows = rows.argmax(axis=1)
    values = rows.ravel().tolist()
    texts = [label_text(value) for value in values]
    for row, (value, text) in enumerate(zip(values, texts, strict=True), start):
        if not text or (text in ("nan", "None", "<NA>") and not isinstance(value, str | bytes)):
            raise DataError(f"{name}: entry {row} (counting from 0) is {text or 'empty'}")
    return texts


def _is_multi_hot(rows: NDArray[Any]) -> bool:
    return rows.ndim == 2 and bool(np.isin(rows, (0, 1)).all() and ((rows == 1).sum(1) > 1).any())
