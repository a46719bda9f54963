"""A page that finds, scored on marked pictures."""

from collections.abc import Sequence

from ...data.marked.load import MarkedPicture, MarkedSet, load_marked
from ...data.readers.choose import DataPath
from ..model import Model
from ..opener import Entry, open_model
from .measures import FindingScore, measured


def score_finds(
    page: Entry, data: DataPath | MarkedSet, *, marks: DataPath | None = None
) -> FindingScore:
    """With its votes as written, on the test pictures. ``data`` is a folder or a zip."""
    model = open_model(page)
    marked = data if isinstance(data, MarkedSet) else load_marked(data, marks)
    return scored_on(model, marked.test, marked.classes)


def scored_on(
    model: Model, pictures: Sequence[MarkedPicture], classes: Sequence[str]
) -> FindingScore:
    """One class of the page and one of the marks are the same, whatever each is called."""
    own = model.classes[1:]
    renamed = dict(zip(classes, own, strict=True)) if len(own) == len(classes) == 1 else {}
    finds = ((model.find(picture.path), picture) for picture in pictures)
    answers = (
        (found, [t._replace(name=renamed.get(t.name, t.name)) for t in picture.things(found.size)])
        for found, picture in finds
    )
    return measured(
        answers, [*dict.fromkeys([*own, *(renamed.get(name, name) for name in classes)])]
    )
