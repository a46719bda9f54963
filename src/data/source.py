"""A source of labelled images that is listed and split, and can be read at any size."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import memory
from ..errors import DataError
from ..wording import counted, listed, listing
from . import likeness, splits
from .batches import ShapeOption, batches_of
from .classes import number_labels
from .dataset import Dataset, Split, digests
from .prepare.arrays import Prepared, Survey, describe_flags, faintest, with_scale
from .prepare.axes import Shape, parse_shape
from .prepare.notes import notes_on_channels, notes_on_scale, notes_on_size
from .prepare.pixels import as_float
from .preprocessing import Preprocessing, Resize, Stated, with_channels
from .readers.choose import DataPath, DataSource, add_to_survey, called, fixed_scale, read_source
from .readers.chunks import Chunk, Reading, label_key, picked_classes
from .readers.picture_runs import digest_pictures
from .several_labels import check_one_label_each
from .warning_signs import warn_of_classes, warn_of_leaks, warn_of_near_copies

_KEPT_BYTES = 2**28


class Fitted(Protocol):
    """What reading needs of a model."""

    @property
    def preprocessing(self) -> Preprocessing: ...

    @property
    def classes(self) -> Sequence[str]: ...


class Source:
    """The options are those of ``load_data``.

    With a ``group_alike`` of None, near-copies are grouped if a quick look finds some.
    """

    def __init__(
        self,
        source: DataSource,
        *,
        train: int | None = None,
        test: DataSource | None = None,
        labels: DataPath | None = None,
        label_column: str | None = None,
        groups: str | None = None,
        group_alike: bool | None = None,
        classes: str | Iterable[object] | None = None,
        shape: ShapeOption = None,
        size: ShapeOption = None,
        resize: Resize | None = None,
        scale: float | None = None,
        channels: int | None = None,
        like: Fitted | None = None,
        stated: Stated | None = None,
    ) -> None:
        if train is not None and train < 1:
            raise DataError(f"the number of training images must be at least 1, not {train}")
        if like and (size or resize):
            raise DataError("a model remembers its image size; leave out --size and --resize")
        if like and channels not in (None, like.preprocessing.channels):
            raise DataError("a model remembers its channels; leave out --channels")
        picks = None if classes is None else [classes] if isinstance(classes, str) else [*classes]
        self.name, self._like, self._stated = called(source), like, with_channels(stated, channels)
        self._decode = like.preprocessing.decode if like else self._stated.get("decode", 2)
        self._size, self._resize = parse_shape(size, "size"), resize
        self._scale = scale if scale is not None else fixed_scale(source)
        self._reading = Reading(
            label_column=None if label_column is None else str(label_column),
            labels=None if labels is None else Path(labels),
            groups=groups,
            shape=parse_shape(shape, "shape"),
            known=like.preprocessing if like else None,
            wanted=[*map(str, picks or ())],
            met={*map(label_key, like.classes if like else ())},
        )
        self._chunks = _read_parts(source, test, self._reading)
        known = like.classes if like else None
        check_one_label_each(self._chunks, self._reading, known or ())
        self.classes, self._targets = number_labels(self.name, self._chunks, self._reading, known)
        self._groups = None
        if all(chunk.groups for chunk in self._chunks):
            given = [group for chunk in self._chunks for group in chunk.groups or ()]
            self._groups = np.unique(given, return_inverse=True)[1]
        elif (named := self._named_sources()) is not None:
            self._groups = named
            self._reading.note(
                f"{self.name}: copies that are named after one source are kept together, which"
                f" makes {counted(named.max() + 1, 'group')} of its {len(named):,} images"
            )
        self._grouped_alike = group_alike is not False and self._group_alike(bool(group_alike))
        self._train, self._test = self._split()
        self._shared = self._train is self._test
        if picks is not None:  # After the split, so that an image is held out whatever is picked.
            self._pick(picks)
        if train is not None and train > len(self._train):
            text = f"{self.name} has only {len(self._train):,} training images"
            warnings.warn(text, stacklevel=3)
        if not like:
            warn_of_classes(self.name, self.classes, self.labels, self._targets[self._test], train)
        self._train = self._train[:train]
        self._survey = _surveyed([] if like else _select(self._chunks, self._train), self._decode)

    @property
    def labels(self) -> NDArray[np.int64]:
        """Of the training images."""
        return np.asarray(self._targets[self._train])

    @property
    def has_size(self) -> bool:
        """Whether an option or a spec fixes the size."""
        return bool(self._size) or "height" in self._stated

    def rule(self, size: Shape | None = None) -> Preprocessing:
        """How the images are read, at that size or else at their own."""
        if self._like:
            return with_scale(self._like.preprocessing, self._scale)
        found = self._survey.settle(size or self._size, self._scale, self._resize, self._stated)
        return found.model_copy(update={"faintest": 0.0})

    def training(self, rows: splits.Rows, size: Shape) -> Split:
        """Some of the training images, for a first look."""
        with warnings.catch_warnings(action="ignore"):  # They come again with all the images.
            return self._read(self._train[rows], self.rule(size))

    def dataset(self, size: Shape | None = None) -> Dataset:
        rule = self.rule(size)
        train = self._read(self._train, rule)
        if not self._like:
            self._note_rules(rule, chosen=bool(size))
            rule = rule.model_copy(update={"faintest": faintest(train.images)})
        same = self._shared and len(train) == len(self._test)
        test = train if same else self._read(self._test, rule)
        if not self._shared:
            warn_of_leaks(self.name, train, test)
            if self._chunks[0].part or not self._grouped_alike:
                warn_of_near_copies(self.name, train, test)
        sizes = f"{len(train):,}" + ("" if self._shared else f" training and {len(test):,} test")
        present = [self.classes[index] for index in np.union1d(train.targets, test.targets)]
        layouts = listing([*dict.fromkeys(self._reading.layouts)], "and")
        self._reading.note(
            f"{self.name} is read as {layouts}: {sizes} images, {rule}, in {len(present):,}"
            f" {'classes' if present[1:] else 'class'} ({listed(present, 10)})"
        )
        notes = tuple(self._reading.notes)
        return Dataset(self.name, train, test, self.classes, rule, notes, self._decided(rule))

    def _read(self, rows: splits.Rows, rule: Preprocessing) -> Split:
        chosen = _select(self._chunks, rows)
        paths = tuple(path for chunk in chosen for path in chunk.paths or ())
        return Split(
            _images(self.name, chosen, rule),
            self._targets[rows],
            paths if len(paths) == len(rows) > 0 else None,
            None if self._groups is None else self._groups[rows],
        )

    def _named_sources(self) -> NDArray[np.int64] | None:
        paths = [path for chunk in self._chunks for path in chunk.paths or ()]
        is_whole = len(paths) == len(self._targets)
        return likeness.groups_by_name(paths, self._targets) if is_whole else None

    def _group_alike(self, always: bool) -> bool:
        """From thumbnails of their own, so that the split is the same at any ``--size``."""
        survey = _surveyed(self._chunks, self._decode)

        def thumbnails(rows: splits.Rows, largest: int) -> NDArray[Any]:
            size = tuple(min(side, largest) for side in survey.usual_size())
            rule = survey.settle(size, self._scale)
            rule = rule if rule.measured else rule.model_copy(update={"channels": 1})
            with warnings.catch_warnings(action="ignore"):  # They come again with the images.
                return _images(self.name, _select(self._chunks, rows), rule)

        if not always:
            some = thumbnails(splits.sample(self._targets, likeness.SEARCHED), likeness.FINE.side)
            if not likeness.sampled(some, some).copies:
                return False
        everything = thumbnails(np.arange(len(self._targets)), likeness.COARSE.side)
        self._groups = likeness.groups_of(everything, self._targets, self._groups)
        self._reading.note(
            f"{self.name}: near-copies are kept together, which makes"
            f" {counted(self._groups.max() + 1, 'group')} of its {len(everything):,} images"
        )
        return True

    def _split(self) -> tuple[splits.Rows, splits.Rows]:
        chunks, targets = self._chunks, self._targets
        if chunks[0].part:
            held = np.repeat([chunk.part == "test" for chunk in chunks], [len(c) for c in chunks])
            return np.flatnonzero(~held), np.flatnonzero(held)
        if self._like:
            everything = np.arange(len(targets))
            return everything, everything
        groups = splits.with_copies(targets, self._groups, _digests(chunks, self._decode))
        try:
            train, test = splits.holdout(targets, groups=groups)
        except DataError as error:
            raise DataError(f"{self.name}: {error}") from None
        rule = "stratified" if self._groups is None else "stratified, in whole groups"
        if groups is not self._groups:
            rule += ", with exact copies kept together"
        self._reading.note(
            f"{self.name} has no test part, so {len(test):,} of its {len(targets):,} images are"
            f" held out ({rule}, seed 0)"
        )
        return train, test

    def _pick(self, classes: list[Any]) -> None:
        picked = np.isin(self.classes, picked_classes(classes, self.classes))
        self._train, self._test = (
            rows[picked[self._targets[rows]]] for rows in (self._train, self._test)
        )
        if not self._like:
            self.classes = tuple(compress(self.classes, picked))
            self._targets = (np.cumsum(picked) - 1)[self._targets]

    def _note_rules(self, rule: Preprocessing, chosen: bool) -> None:
        """What the training images decided, for want of an option."""
        survey, notes = self._survey, list[str]()
        if not (chosen or self.has_size):
            notes += notes_on_size(survey, rule)
        if self._decided(rule).get("scale") == "assumed":
            notes += notes_on_scale(survey, rule)
        if "channels" not in self._stated:
            notes += notes_on_channels(survey, rule)
        if self._scale is not None and survey.low == math.inf:
            notes.append("--scale changes nothing here: these pictures state their own white")
        for text in notes:
            self._reading.note(text)

    def _decided(self, rule: Preprocessing) -> dict[str, Literal["given", "assumed"]]:
        decided: dict[str, Literal["given", "assumed"]] = {}
        if self._resize or "resize" in self._stated:
            decided["resize"] = "given"
        elif any(h * rule.width != w * rule.height for h, w in self._survey.sizes):
            decided["resize"] = "assumed"
        if self._scale is not None or "scale" in self._stated:
            decided["scale"] = "given"
        elif self._survey.low != math.inf:
            decided["scale"] = "assumed"
        return decided


def _new_survey(decode: int) -> Survey:
    return Survey(min(_KEPT_BYTES, memory.limit() // 16), decode)


def _surveyed(chunks: list[Chunk], decode: int) -> Survey:
    survey = _new_survey(decode)
    for chunk in chunks:
        add_to_survey(survey, chunk)
    return survey


def _digests(chunks: list[Chunk], decode: int) -> Iterator[bytes]:
    survey = _new_survey(decode)
    for chunk in chunks:
        if chunk.pixels is None:
            yield from digest_pictures(chunk.paths or (), survey, chunk.kept)
        else:
            yield from digests(chunk.pixels)


def _read_parts(source: DataSource, test: DataSource | None, reading: Reading) -> list[Chunk]:
    """All the labelled chunks, each in the part "train" or "test", or all in none."""
    chunks, source = list(read_source(source, reading)), called(source)
    for part in dict.fromkeys(chunk.part or "test" for chunk in chunks if chunk.labels is None):
        reading.note(f"{source}: its {part} images have no labels, so they are left out")
    chunks = [chunk for chunk in chunks if chunk.labels is not None]
    if not chunks:
        raise DataError(f"{source}: the images have no labels")
    if test is not None:
        if any(chunk.part == "test" for chunk in chunks):
            raise DataError(f"{source} has a test part of its own; leave out --test-data")
        more = list(read_source(test, replace(reading, labels=None)))
        if any(chunk.labels is None for chunk in more):
            raise DataError(f"{called(test)}: the test images have no labels")
        if bool(chunks[0].groups) != bool(more[0].groups):
            raise DataError("give groups for both the training and the test images, or for neither")
        chunks += [replace(chunk, part="test") for chunk in more]
    parts = {chunk.part or "train" for chunk in chunks}
    if len(parts) == 1:
        return [replace(chunk, part=None) for chunk in chunks]
    held = "test" if "test" in parts else "validation"
    if "validation" in parts:
        use = "are the test part" if held == "validation" else "join the training images"
        reading.note(f"{source}: the validation images {use}")
    return [replace(chunk, part="test" if chunk.part == held else "train") for chunk in chunks]


def _select(chunks: list[Chunk], rows: NDArray[Any]) -> list[Chunk]:
    """The images in these ascending rows of all the chunks."""
    chosen, start = [], 0
    for chunk in chunks:
        low, high = np.searchsorted(rows, [start, start + len(chunk)])
        inside, start = rows[low:high] - start, start + len(chunk)
        if len(inside) == len(chunk):
            chosen.append(replace(chunk, labels=None))
        elif len(inside):
            chosen.append(replace(chunk, labels=None, groups=None).take(inside.tolist()))
    return chosen


def _images(name: str, chunks: list[Chunk], preprocessing: Preprocessing) -> NDArray[Any]:
    shape = (sum(map(len, chunks)), *preprocessing.shape)

    def room_for(kind: type[np.generic]) -> NDArray[Any]:
        if (size := math.prod(shape) * np.dtype(kind).itemsize) > memory.limit() / 2:
            raise DataError(
                f"{name}: {counted(shape[0], 'image')} at {preprocessing} take {size / 1e9:.1f} GB,"
                " over half of the memory; use --size or --train"
            )
        return np.empty(shape, kind)

    images, start, flags = room_for(np.uint8), 0, Counter[str]()
    for batch in (batch for chunk in chunks for batch in batches_of(chunk, preprocessing)):
        if images.dtype != batch.images.dtype == np.float32:
            images, before = room_for(np.float32), images[:start]
            np.divide(before, np.float32(255), out=images[:start])
        ready = batch.images if images.dtype == np.uint8 else as_float(batch.images)
        images[start : start + len(batch)], start = ready, start + len(batch)
        flags.update(batch.flags)
    for sentence in describe_flags(flags, preprocessing):
        warnings.warn(f"{name}: {sentence}", stacklevel=4)
    natural = (0, 255 if images.dtype == np.uint8 else 1)
    return (
        images if (preprocessing.offset, preprocessing.scale) == natural else images.view(Prepared)
    )
