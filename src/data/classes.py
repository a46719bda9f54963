"""From the labels as they were written to numbered classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..wording import listed
from .readers.chunks import Chunk, Reading, label_key, natural_order


def number_labels(
    name: str, chunks: list[Chunk], reading: Reading, known: Sequence[str] | None
) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The classes, a model's ``known`` ones first, and each image's index among them."""
    like = known is not None
    texts = _in_one_spelling(name, chunks, reading, known or ())
    found = set(texts)
    own = [text for text in reading.classes if text in found]
    order = list(dict.fromkeys([*own, *sorted(found, key=natural_order)]))
    classes = order if known is None else list(known)
    index = {text: i for i, text in enumerate(classes)}
    if like and found.isdisjoint(classes):
        # One side has names and the other has their numbers, as IDX files of a named set do.
        numbers = {str(i): i for i in range(len(classes))}
        if found == set(numbers):
            index = numbers
        elif set(classes) == set(numbers) and len(reading.classes) == len(classes):
            index = {text: index[str(i)] for i, text in enumerate(reading.classes)}
        if found <= set(index):
            pairs = (f"{text} as {classes[index[text]]}" for text in order)
            reading.note(
                f"{name}: its labels are matched to the model's by position: {listed(pairs)}"
            )
    for text in order:
        if text not in index:
            index[text] = len(classes)
            classes.append(text)
    if not like and len(classes) == 1:
        raise DataError(f"{name}: there is only one class, {classes[0]!r}; two or more are needed")
    if not like and len(classes) == len(texts):
        raise DataError(
            f"{name}: each of the {len(texts):,} images has a label of its own"
            f" ({listed(classes, 3)}); a class needs several"
        )
    return tuple(classes), np.array([index[text] for text in texts], np.int64)


def _in_one_spelling(
    name: str, chunks: list[Chunk], reading: Reading, known: Sequence[str]
) -> list[str]:
    """Every label, with ``1`` spelled ``00001`` if that came first."""
    texts = [label for chunk in chunks for label in chunk.labels or ()]
    first = {label_key(text): text for text in reversed([*known, *dict.fromkeys(texts)])}
    spelled = {text: text if text in known else first[label_key(text)] for text in set(texts)}
    if merged := sorted(f"{text} as {other}" for text, other in spelled.items() if text != other):
        reading.note(f"{name}: labels that differ in leading zeros are one class: {listed(merged)}")
    return [spelled[text] for text in texts]
