"""What is legal in a data set but would make its scores mislead."""

import unicodedata
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, as_given
from ..wording import counted, listed
from . import likeness
from .dataset import Split, repeated_rows


def warn_of_classes(
    name: str,
    classes: Sequence[str],
    training: NDArray[np.int64],
    test: NDArray[np.int64],
    first: int | None,
) -> None:
    """Classes that a part lacks. ``first`` is how many of the training labels will be kept."""
    everywhere, kept = set(training.tolist()), set(training[:first].tolist())

    def names(indices: set[int]) -> str:
        return listed(repr(classes[index]) for index in sorted(indices))

    if len(everywhere) == 1:
        raise DataError(f"{name}: the training images have only one class, {names(everywhere)}")
    if lost := everywhere - kept:
        enough = np.unique(training, return_index=True)[1].max() + 1
        text = (
            f"{name}: --train {first} leaves out {'class' if len(lost) == 1 else 'classes'}"
            f" {names(lost)}; the first {enough:,} images are needed to reach every class"
        )
        if len(kept) == 1:
            raise DataError(text)
        _warn(text)
    if unseen := set(range(len(classes))) - everywhere:
        _warn(f"{name}: no training image has the label {names(unseen)}, which test images have")
    if untested := everywhere - set(test.tolist()):
        _warn(f"{name}: no test image has the label {names(untested)}")
    spellings: dict[str, str] = {}
    for text in classes:
        plain = unicodedata.normalize("NFKC", text).replace("_", " ")
        # Single letters may well be classes in both cases.
        plain = plain.casefold().rstrip(".") if len(plain) > 1 else plain
        if (other := spellings.setdefault(plain, text)) != text:
            _warn(f"{name}: {other!r} and {text!r} are spelled almost alike but are two classes")


def warn_of_leaks(name: str, fitted: Split, held: Split, held_name: str = "test") -> None:
    """Images or groups on both sides of a split."""
    if pairs := repeated_rows(held.images, fitted.images):
        one, other = _called(held, pairs[0][0], held_name), _called(fitted, pairs[0][1], "training")
        _warn(
            f"{name}: {len(pairs):,} of {counted(len(held), f'{held_name} image')}"
            f" {'is a duplicate' if len(pairs) == 1 else 'are duplicates'} of training images"
            f" ({one} equals {other}), which flatters the scores"
        )
    if fitted.groups is None or held.groups is None:
        return
    if both := len(np.intersect1d(fitted.groups, held.groups)):
        _warn(f"{name}: training and {held_name} images share {counted(both, 'group')}")


def warn_of_near_copies(name: str, fitted: Split, held: Split) -> None:
    found = likeness.sampled(held.images, fitted.images)
    if found.copies:
        one, other = (
            _called(held, found.example[0], "test"),
            _called(fitted, found.example[1], "training"),
        )
        _warn(
            f"{name}: {found.copies:,} of {counted(found.checked, 'test image')} checked"
            f" {'is a near-copy' if found.copies == 1 else 'are near-copies'} of training images"
            f" ({one} is like {other}), which flatters the scores; --group-alike keeps near-copies"
            " on one side of each split that Sightword makes"
        )


def _called(part: Split, row: int, name: str) -> str:
    return part.paths[row] if part.paths else f"{name} image {row}"


def _warn(text: str) -> None:
    warnings.warn(as_given(text), stacklevel=4)
