"""The report's account of what each class has and has not."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.dataset import Dataset
from ...models.model import Model
from ..explain.portrait import Clue, Example, Portrait
from ..explain.portrayer import Portrayer
from ..show.maps import Box
from .sprites import Sprites
from .vocabulary import percents

MOST_CLASSES = 30
MOST_ON_A_SIDE = 8


def classes_view(model: Model, data: Dataset | None, sprites: Sprites) -> dict[str, Any]:
    portrayer, (height, width) = Portrayer(model, data), model.preprocessing.shape[1:]
    top = MOST_ON_A_SIDE if model.graph.head.kind == "votes" else 4
    blank = Example(None, 0, np.full((1, height, width), 0.2, np.float32))
    portraits = [Portrait(**portrayer.of(name, top)) for name in model.classes[:MOST_CLASSES]]

    def tiles(portrait: Portrait, clue: Clue, examples: Sequence[Example]) -> list[dict[str, Any]]:
        box = percents(clue.box, Box(0, 0, width, height))
        return [
            {
                "sprite": sprites.of_images([each.image]),
                "heat": None if each.fires is None else sprites.of_heat(each.fires),
                "box": box if portrait.is_placed(clue) or each.fires is None else None,
                "label": each.label or "",
            }
            for each in examples
        ]

    pictures = {
        (portrait.name, clue.name): [
            tiles(portrait, clue, each) for each in (clue.typical or [blank], *clue.examples)
        ]
        for portrait in portraits
        for clue in portrait.clues
    }
    return {
        "portraits": portraits,
        "pictures": pictures,
        "left_out": max(0, len(model.classes) - MOST_CLASSES),
        "top": top,
        "aspect": width / height,
    }
