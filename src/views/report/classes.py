"""The section at the top of a report: what each class has and has not."""

from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...models.model import Model
from ..explain.portrait import Portrait
from ..explain.portrayer import Portrayer
from ..inputs import Pixels
from ..show.terms import Box
from .sprites import Sprites
from .vocabulary import percents

MOST_CLASSES = 30
MOST_ON_A_SIDE = 8


def classes_view(model: Model, data: Dataset | None, sprites: Sprites) -> dict[str, Any]:
    portrayer, (height, width) = Portrayer(model, data), model.preprocessing.shape[1:]
    top = MOST_ON_A_SIDE if model.graph.head.kind == "votes" else 4
    blank = np.full((1, height, width), 0.2, np.float32)
    portraits = [Portrait(**portrayer.of(name, top)) for name in model.classes[:MOST_CLASSES]]

    def sprite(image: Pixels) -> str:
        return sprites.of_images([image])

    # The page's styles are gathered before its body is written, so every sprite is made now.
    examples = (e.image for p in portraits for clue in p.clues for e in (*clue.high, *clue.low))
    for image in (blank, *examples, *(image for p in portraits for image in p.typical)):
        sprite(image)
    return {
        "portraits": portraits,
        "left_out": max(0, len(model.classes) - MOST_CLASSES),
        "top": top,
        "aspect": width / height,
        "blank": blank,
        "sprite": sprite,
        "box": lambda box: percents(box, Box(0, 0, width, height)),
    }
