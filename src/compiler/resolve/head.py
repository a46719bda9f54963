"""What a spec says besides its layers: the head, and how images are read."""

from typing import Annotated

from pydantic import ValidationError

from ...data.preprocessing import Resize
from ...graph.diagnostics import Mistake, Span, reason_of
from ...graph.heads import EVERY_HEAD, VOTING, ClassVotes, Finding, HeadSpec, settings_of
from ...graph.images import Channels, Decode, ImageRules, Magnify, Side
from ...graph.kinds import expression as e
from ...graph.kinds.values import Chosen, read_setting, unknown_setting
from ...graph.settings import GridSide
from ...wording import listing, suggest
from .notes import Notes
from .outline import Outline
from .regions import read_regions
from .votes import read_votes

_IMAGE_SETTINGS = {
    "size": Side,
    "resize": Resize,
    "channels": Channels,
    "decode": Decode,
    "magnify": Magnify,
}


def head_kind(outline: Outline) -> str:
    head = outline.head
    return head.kind.text if head and head.kind.text in EVERY_HEAD else "prototypes"


def read_head(outline: Outline, notes: Notes) -> HeadSpec | None:
    line, kind = outline.head, head_kind(outline)
    if line and line.kind.text != kind:
        hint = (
            suggest(line.kind.text, EVERY_HEAD)
            or f"the heads are {listing(list(EVERY_HEAD), 'and')}"
        )
        notes.add(Mistake(line.kind.span, f"there is no head `{line.kind.text}`", hint))
        return None
    fields = settings_of(EVERY_HEAD[kind])
    chosen = Chosen()
    for setting in outline.head_settings:
        with notes.noting():
            info = fields.get(setting.key.text)
            if info is None:
                raise unknown_setting(setting.key, fields, f"head `{kind}` has")
            own = Annotated[info.annotation, *info.metadata, "setting"]  # type: ignore[name-defined]
            is_grid = setting.key.text == "grid"  # Its two sides are read one by one.
            chosen.put(setting.key, read_setting(setting, GridSide if is_grid else own, {}))
    if line and line.ignored:
        with notes.noting():
            if kind != "finds":
                raise Mistake(line.ignored.span, "only `head finds` can leave out regions")
            grid = chosen.get("grid", Finding().grid)
            chosen["ignored"] = tuple(sorted(read_regions(line.ignored, grid, notes.warnings)))
    if kind in VOTING:
        chosen["classes"] = _votes(outline, notes)
    try:
        return None if notes.mistakes else EVERY_HEAD[kind](**chosen)
    except ValidationError as error:
        notes.add(Mistake(line.span if line else Span(), reason_of(error)))
        return None


def _votes(outline: Outline, notes: Notes) -> tuple[ClassVotes, ...]:
    shown, hidden = (
        {n.text: n for y in outline.sections if y.hidden == hide for n, *_ in y.sentences if n}
        for hide in (False, True)
    )
    classes = read_votes(outline.votes, {*shown, *outline.broken}, hidden, notes)
    used = {name for each in classes for name, _ in each.votes}
    bodies = tuple(x.body for y in outline.sections for x in y.sentences)
    used |= {part.text for part in e.parts(bodies) if isinstance(part, e.Name)}
    for sentence in (x for y in outline.sections if not y.hidden for x in y.sentences):
        if classes and not (sentence.name and sentence.name.text in used):
            hint = "fit the votes again; if it then has none, remove it"
            notes.warnings.append(Mistake(sentence.span, "no class votes on this sentence", hint))
    return classes


def read_images(outline: Outline, notes: Notes) -> ImageRules:
    chosen = Chosen()
    for setting in outline.image_settings:
        with notes.noting():
            chosen.put(
                setting.key, read_setting(setting, _IMAGE_SETTINGS.get(setting.key.text, float), {})
            )
    try:
        return ImageRules(**chosen)
    except ValidationError as error:
        notes.add(Mistake(setting.key.span, reason_of(error)))
        return ImageRules()
