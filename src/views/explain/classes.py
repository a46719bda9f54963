"""A class explained, in words and as a picture."""

from typing import Any

import numpy as np

from ...data.load import as_dataset
from ...data.preprocessing import Preprocessing
from ...errors import SightwordError
from ...models.opener import Entry, open_model
from .. import sheet as draw
from ..figures import Picture, literal
from ..sheet import FAINT, Sheet, tile_size, wrapped
from .figure import AGAINST, FOR, MARGIN
from .portrait import EXAMPLES, Portrait, Portrayer

MOST_CLUES = 24
_TEXT = 3.3


class ClassExplanation(Portrait):
    """What ``explain_class`` found. ``str`` gives it in words, and it shows itself in Jupyter."""

    def figure(self) -> Picture:
        """Each clue's rectangle on typical images of the class, and where it is high and low."""
        largest = sorted(self.clues, key=lambda clue: -abs(clue.weight))[:MOST_CLUES]
        clues = [clue for clue in self.clues if clue in largest]
        tile = tile_size(self.size, 0.62 if max(self.size) <= 64 else 0.9)
        across, down = tile[0] + 0.05, max(tile[1], 0.62) + 0.2
        examples = any(clue.high for clue in clues)
        groups = [
            MARGIN + _TEXT + n * (EXAMPLES * across + 0.15) for n in range(3 if examples else 1)
        ]
        width = groups[-1] + (EXAMPLES if examples else 1) * across + MARGIN
        note = wrapped(self.footnote, width - 2 * MARGIN, 7.5, 4)
        sheet = Sheet(width, 0.7 + len(clues) * down + 0.14 * len(note) + MARGIN)
        sheet.write(
            MARGIN,
            MARGIN,
            [f"What counts for and against {literal(self.name, 30)}"],
            12,
            weight="bold",
        )
        titles = "where it looks", "high in these", "low in these"
        for left, title in zip(groups, titles, strict=False):
            sheet.write(left, 0.5, [title], 8, color=FAINT)
        blank = np.full((1, *self.size), 0.2, np.float32)
        for row, clue in enumerate(clues):
            top, colour = 0.7 + row * down, FOR if clue.weight > 0 else AGAINST
            heading = wrapped(f"{self.weight_text(clue)}  {clue.name}", _TEXT - 0.3, 9, 1)
            sheet.write(MARGIN, top, heading, 9, weight="bold", color=colour)
            sheet.write(
                MARGIN, top + 0.18, wrapped(clue.english, _TEXT, 7.5, 4), 7.5, color="#222222"
            )
            own = zip(self.typical or [blank], ["average", self.name, self.name], strict=False)
            shown = [[(image, name * bool(self.typical)) for image, name in own]]
            shown += [[(e.image, e.label or "") for e in each] for each in (clue.high, clue.low)]
            for left, images in zip(groups, shown, strict=False):
                for column, (image, caption) in enumerate(images):
                    axes = sheet.tile(left + column * across, top, tile)
                    draw.put_image(axes, image)
                    draw.put_box(axes, clue.box)
                    lines = [literal(caption, int(19 * tile[0]))]
                    sheet.write(left + column * across, top + tile[1] + 0.02, lines, 6, color=FAINT)
        sheet.write(MARGIN, 0.7 + len(clues) * down, note, 7.5, color=FAINT)
        return sheet.picture

    def _repr_png_(self) -> bytes:
        return self.figure().to_bytes()

    def __repr__(self) -> str:
        return f"<ClassExplanation of {self.name}: {len(self.clues)} clues>"


def explain_class(
    model: Entry, name: object, *, data: Any = None, top: int | None = None
) -> ClassExplanation:
    """Say what counts for and against a class of a page, or of a ridge or logistic model.

    With ``data``, it has pictures too. ``top`` limits each side: by default a page gives all its
    votes, and another model its five strongest dimensions.

    >>> page = "size=8\\nbar: edge 90 over top\\nhead votes\\nseven: +3 bar\\none: +1"
    >>> print(explain_class(page, "seven").clues[0].english)
    a flat edge, on average across the top
    """
    if top is not None and top < 1:
        raise SightwordError(f"an explanation gives at least 1 reason, not {top}")
    usual = Preprocessing(height=28, width=28)  # A page's rectangles are the same at any size.
    fitted = open_model(model, lambda: usual if data is None else as_dataset(data).preprocessing)
    top = top or (None if fitted.graph.head.kind == "votes" else 5)
    return ClassExplanation(**Portrayer(fitted, data).of(name, top))
