"""A class explained, in words and as a picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.load import as_dataset
from ...data.preprocessing import Preprocessing
from ...errors import SightwordError
from ...models.model import Model
from ...models.opener import Entry, open_model
from .. import sheet as draw
from ..colours import AGAINST, FOR
from ..figures import Picture, literal
from ..inputs import Pixels
from ..sheet import FAINT, Sheet, tile_size, wrapped
from .figure import MARGIN
from .heat import glowing
from .portrait import EXAMPLES, SLANTS, Example, Portrait
from .portrayer import Portrayer

MOST_CLUES = 24
_TEXT = 3.3
_WEIGHT = "A number is what a usual change in that adds to the class's lead."


class ClassExplanation(Portrait):
    """What ``explain_class`` found. ``str`` gives it in words, and it shows itself in Jupyter."""

    def figure(self, *, exact: bool = False) -> Picture:
        """Each clue's rectangle on typical images of the class, and where it is high and low."""
        largest = sorted(self.clues, key=lambda clue: -abs(clue.weight))[:MOST_CLUES]
        sides = self.sides if exact else self.traits
        clues = [(title, clue) for title, side in sides for clue in side if clue in largest]
        tile = tile_size(self.size, 0.62 if max(self.size) <= 64 else 0.9)
        across, down = tile[0] + 0.05, max(tile[1], 0.95 if exact else 0.62) + 0.2
        examples = any(clue.high for _, clue in clues)
        groups = [
            MARGIN + _TEXT + n * (EXAMPLES * across + 0.15) for n in range(3 if examples else 1)
        ]
        width = groups[-1] + (EXAMPLES if examples else 1) * across + MARGIN
        tint = ["The tint shows where each thing is found."] if examples else []
        note = wrapped(" ".join([*tint, *self.notes(exact=exact)]), width - 2 * MARGIN, 7.5, 4)
        alike = [
            line
            for text in self._lookalike_lines({}, exact=exact)
            for line in wrapped(text, width - 2 * MARGIN, 8.5, 4)
        ]
        bottom = 0.7 + len(clues) * down
        sheet = Sheet(width, bottom + 0.15 * len(alike) + 0.1 + 0.14 * len(note) + MARGIN)
        sheet.write(
            MARGIN,
            MARGIN,
            [f"What {literal(self.name, 30)} is known by"],
            12,
            weight="bold",
        )
        ends = ("high in these", "low in these") if exact else ("these have it", "these have not")
        titles = "where it looks", *ends
        for left, title in zip(groups, titles, strict=False):
            sheet.write(left, 0.5, [title], 8, color=FAINT)
        blank = (Example(None, 0, np.full((1, *self.size), 0.2, np.float32)),)
        for row, (title, clue) in enumerate(clues):
            top, colour = 0.7 + row * down, FOR if clue.weight > 0 else AGAINST
            vote = wrapped(f"{self.weight_text(clue)}  {clue.name}", _TEXT - 0.3, 8, 1)
            sheet.write(MARGIN, top, vote, 8, weight="bold", color=colour)
            if exact:
                text, points = wrapped(clue.exact, _TEXT, 7, 7), 7
            else:
                text, points = wrapped(f"{title.capitalize()}: {clue.trait.text}", _TEXT, 9, 4), 9
            sheet.write(MARGIN, top + 0.18, text, points, color="#222222")
            shown = [clue.typical or blank, *((clue.high, clue.low) if exact else clue.examples)]
            for left, own in zip(groups, shown, strict=False):
                for column, each in enumerate(own):
                    axes = sheet.tile(left + column * across, top, tile)
                    draw.put_image(axes, _tinted(each))
                    if self.is_placed(clue) or each.fires is None:
                        draw.put_box(axes, clue.box)
                    lines = [literal(each.label or "", int(19 * tile[0]))]
                    sheet.write(left + column * across, top + tile[1] + 0.02, lines, 6, color=FAINT)
        sheet.write(MARGIN, bottom, alike, 8.5, color="#222222")
        sheet.write(MARGIN, bottom + 0.15 * len(alike) + 0.1, note, 7.5, color=FAINT)
        return sheet.picture

    def _repr_png_(self) -> bytes:
        return self.figure().to_bytes()

    def __repr__(self) -> str:
        return f"<ClassExplanation of {self.name}: {len(self.clues)} clues>"


def _tinted(example: Example) -> Pixels:
    if example.fires is None:
        return example.image
    return glowing(example.image, example.fires).transpose(2, 0, 1)


@dataclass(frozen=True, repr=False)
class ClassDescriptions:
    """What ``explain_classes`` found. It runs over the classes, and ``str`` describes them all."""

    classes: tuple[ClassExplanation, ...]

    @property
    def aliases(self) -> dict[str, str]:
        """What ``hide_names`` calls each class. The order tells nothing of the names or theirs."""
        order = sorted(self.classes, key=lambda each: [c.trait.text[::-1] for c in each.clues])
        return {each.name: f"Class {_letters(index)}" for index, each in enumerate(order)}

    def lines(self, *, exact: bool = False, hide_names: bool = False) -> list[str]:
        """``hide_names`` is for testing whether a reader can tell the classes by their English."""
        if exact and hide_names:
            raise SightwordError("the exact level shows the page's own names, so it hides none")
        if exact:
            return [line for each in self for line in (*each.lines(exact=True), "")][:-1]
        aliases = self.aliases if hide_names else {}
        by_name = {each.name: each for each in self}
        lines = [line for name in aliases or by_name for line in by_name[name].description(aliases)]
        is_page = all(each.start is not None for each in self)
        note = "A number is how many points that is worth." if is_page else _WEIGHT
        return [*lines, f"{note} {SLANTS}" if any(each.has_slants for each in self) else note]

    def to_dict(self) -> dict[str, Any]:
        return {"classes": [each.to_dict() for each in self]}

    def __iter__(self) -> Iterator[ClassExplanation]:
        return iter(self.classes)

    def __len__(self) -> int:
        return len(self.classes)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        return f"<ClassDescriptions of {len(self)} classes>"


def _letters(index: int) -> str:
    """A to Z, and then AA."""
    first, last = divmod(index, 26)
    return (_letters(first - 1) if first else "") + chr(ord("A") + last)


def explain_class(
    model: Entry, name: object, *, data: Any = None, top: int | None = None
) -> ClassExplanation:
    """Say what a class of a page, or of a ridge or logistic model, has and has not.

    With ``data``, it has pictures too. ``top`` limits each side: by default a page gives all its
    votes, and another model its five strongest dimensions.

    >>> page = "size=8\\nbar: edge 90 over top\\nhead votes\\nseven: +3 bar\\none: +1"
    >>> print(explain_class(page, "seven").clues[0].english)
    a flat edge in the top half
    """
    fitted, top = _opened(model, data, top)
    return ClassExplanation(**Portrayer(fitted, data).of(name, top))


def explain_classes(model: Entry, *, data: Any = None, top: int | None = None) -> ClassDescriptions:
    """``explain_class`` for every class.

    >>> page = "size=8\\nbar: edge 90 over r0\\nhead votes\\nseven: +3 bar\\none: -2 bar"
    >>> print(*explain_classes(page).lines()[:2], sep="\\n")
    seven has:
      3  a flat edge across the top
    """
    fitted, top = _opened(model, data, top)
    portrayer = Portrayer(fitted, data)
    found = (ClassExplanation(**portrayer.of(name, top)) for name in fitted.classes)
    return ClassDescriptions(tuple(found))


def _opened(model: Entry, data: Any, top: int | None) -> tuple[Model, int | None]:
    if top is not None and top < 1:
        raise SightwordError(f"an explanation gives at least 1 reason, not {top}")
    usual = Preprocessing(height=28, width=28)  # A page's rectangles are the same at any size.
    fitted = open_model(model, lambda: usual if data is None else as_dataset(data).preprocessing)
    fitted.graph.check_names_pictures("describing a class")
    return fitted, top or (None if fitted.graph.head.kind == "votes" else 5)
