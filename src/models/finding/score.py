"""A page that finds, scored on marked pictures."""

from collections.abc import Sequence

import numpy as np

from ...data.marked.load import MarkedPicture, MarkedSet, load_marked
from ...data.readers.choose import DataPath
from ..model import Model, finder_of
from ..opener import Entry, open_model
from .measures import FindingScore, Tallies
from .seen import SeenPictures


def score_finds(
    page: Entry, data: DataPath | MarkedSet, *, marks: DataPath | None = None
) -> FindingScore:
    """With its votes as written, on the test pictures. ``data`` is a folder or a zip."""
    model = open_model(page)
    marked = data if isinstance(data, MarkedSet) else load_marked(data, marks)
    return tallied(model, seen_by(model, marked.test)).score()


def seen_by(model: Model, pictures: Sequence[MarkedPicture], keeps: bool = False) -> SeenPictures:
    """A page of one class that no mark is named after is for all the marks."""
    own, names = model.classes[1:], sorted({name for each in pictures for name in each.names})
    renamed = dict.fromkeys(names, own[0]) if len(own) == 1 and own[0] not in names else {}
    classes = [*dict.fromkeys([*own, *(renamed.get(name, name) for name in names)])]
    return SeenPictures(pictures, model.graph, model.preprocessing, classes, renamed, keeps=keeps)


def tallied(model: Model, pictures: SeenPictures) -> Tallies:
    finder, every = finder_of(model), np.arange(len(pictures))
    return pictures.tallies(lambda seen: finder.points(seen.pixels), every, finder.head.each)
