"""The images that ``predict``, ``learn`` and ``transform`` stream, and what is said of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from warnings import warn

from ..data.batches import Batch, batches_of, settle_inputs, with_warnings
from ..data.prepare.arrays import with_scale
from ..data.prepare.axes import parse_shape
from ..data.preprocessing import Preprocessing
from ..data.readers.choose import DataSource, fixed_scale, read_source
from ..data.readers.chunks import Chunk, Reading, picked_classes
from ..errors import DataError
from ..graph.graph import Graph
from ..models.model import Model
from ..models.opener import rule_of
from ..wording import counted
from .console import notice
from .data_options import DataOptions


def watched(batches: Iterable[Batch], preprocessing: Preprocessing) -> Iterator[Batch]:
    """The batches that hold images. Skipped files are listed, and flags summed up at the end."""
    images = skipped = 0
    for batch in with_warnings(batches, preprocessing):
        for path, cause in batch.skipped:
            notice(f"skipped {path}: {cause}")
        images, skipped = images + len(batch), skipped + len(batch.skipped)
        if len(batch):
            yield batch
    if not images:
        raise DataError("none of the pictures can be read" if skipped else "there are no images")
    if skipped:
        warn(f"skipped {counted(skipped, 'unreadable picture')}", stacklevel=2)


def settled(data: DataOptions, subject: Graph | Model, *, skip: bool) -> Preprocessing:
    """How to read ``--data`` for a spec or a model."""
    wanted = ("label_column", "shape", "scale", "size", "resize", "channels")
    options = {key: value for key, value in data.keywords().items() if key in wanted}
    if (data.size or data.resize) and (isinstance(subject, Model) or subject.images.size):
        raise DataError("a model remembers its image size; leave out --size and --resize")
    rule = rule_of(subject, partial(settle_inputs, data.source, skip_unreadable=skip, **options))
    return with_scale(rule, fixed_scale(data.source) if data.scale is None else data.scale)


def data_batches(data: DataOptions, preprocessing: Preprocessing, *, skip: bool) -> Iterator[Batch]:
    """Every image of ``--data`` in the order stored, with its label and part if it has them."""
    shape = parse_shape(data.shape, "shape")
    reading = Reading(True, data.label_column, data.labels, data.groups, shape, preprocessing)
    reading.wanted, room = data.classes or (), data.train
    wanted = None
    if data.classes:  # A stream knows its classes only at its end, so it is read twice.
        known = {label for chunk in _chunks(data, reading) for label in chunk.labels or ()}
        wanted = set(picked_classes(data.classes, sorted(known)))
    for chunk in _chunks(data, reading):
        kept = (
            None if wanted is None else [n for n, y in enumerate(chunk.labels or ()) if y in wanted]
        )
        if room is not None and chunk.part != "test":
            kept = (list(range(len(chunk))) if kept is None else kept)[:room]
            room -= len(kept)
        yield from batches_of(chunk, preprocessing, skip_unreadable=skip, only=kept)
    for note in reading.notes:
        notice(f"note: {note}")


def _chunks(data: DataOptions, reading: Reading) -> Iterator[Chunk]:
    yield from _labelled_if_possible(data.source, reading)
    if data.test is not None:
        more = _labelled_if_possible(data.test, replace(reading, labels=None))
        yield from (replace(chunk, part="test") for chunk in more)


def _labelled_if_possible(source: DataSource, reading: Reading) -> Iterator[Chunk]:
    try:
        chunks = read_source(source, reading)
        first = next(chunks)
    except DataError as error:
        if reading.labels or reading.label_column not in (None, "none"):
            raise
        # If the fault is not in the labels, this reading meets it too.
        chunks = read_source(source, replace(reading, labelled=False))
        first = next(chunks)
        reading.note(f"no labels are written ({error})")
    yield first
    yield from chunks
