"""The marks that are drawn in the editor, kept with the data's own in one COCO file."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..data.marked.load import MarkedPicture, MarkedSet
from ..data.marked.things import CLEARED, Thing
from ..data.readers.pictures import decode
from ..errors import SightwordError
from ..files import write_text

_WRITER = "sightword edit"
Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""


def marks_beside(spec: Path) -> Path:
    return spec.with_suffix(".marks.json")


def is_ours(file: Path) -> bool:
    with file.open("rb") as opened:
        return _WRITER.encode() in opened.read(100)


class Marks:
    """A picture's place is its index among the training pictures."""

    def __init__(self, data: MarkedSet, file: Path) -> None:
        self.data, self.file, self.version = data, file, 0
        self._before: list[tuple[int, MarkedPicture]] = []
        self._entries: dict[Path, tuple[tuple[int, int], list[dict[str, Any]]]] = {}
        self._written = file.read_bytes() if file.exists() else None

    def add(self, place: int, size: tuple[int, int], box: Box, name: str) -> None:
        """A box of ``clear`` also takes away the marks whose middles lie in it."""
        left, right = np.clip(sorted(box[::2]), 0, size[1]).tolist()
        top, bottom = np.clip(sorted(box[1::2]), 0, size[0]).tolist()
        if left == right or top == bottom:
            raise SightwordError("that box holds no pixel of the picture")

        def is_inside(thing: Thing) -> bool:
            y, x = ((side.start + side.stop) / 2 for side in thing.box)
            return bool(top <= y <= bottom and left <= x <= right)

        old = self.data.train[place]
        things = [
            each
            for each in old.drawn(size)
            if (each.name == CLEARED) == (name == CLEARED) or not is_inside(each)
        ]
        things.append(Thing(name, top, left, np.ones((bottom - top, right - left), bool), False))
        names = frozenset(each.name for each in things) - {CLEARED}
        self._put(place, old._replace(readers=(lambda _: things,), names=names))
        self._before.append((place, old))

    def undo(self) -> int:
        """Returns the place of the picture that has changed."""
        if not self._before:
            raise SightwordError("there is no mark to undo")
        self._put(*self._before[-1])
        return self._before.pop()[0]

    def _put(self, place: int, picture: MarkedPicture) -> None:
        if (self.file.read_bytes() if self.file.exists() else None) != self._written:
            raise SightwordError(f"{self.file} was changed by another program; start `edit` again")
        train = [*self.data.train]
        train[place] = picture
        names = (name for each in train for name in sorted(each.names))
        classes = tuple(dict.fromkeys([*self.data.classes, *names]))
        data = MarkedSet(self.data.name, train, self.data.test, classes, self.data.notes)
        self._entries.pop(picture.path, None)
        try:
            write_text(self.file, text := json.dumps(self._coco(data)) + "\n")
        finally:
            self._entries.pop(picture.path, None)
        self.data, self.version, self._written = data, self.version + 1, text.encode()

    def _coco(self, data: MarkedSet) -> dict[str, Any]:
        """Of the test pictures too, or they would be taken for clear, or for training ones."""
        names, images, annotations = [*data.classes, CLEARED], [], list[dict[str, Any]]()
        for number, picture in enumerate([*data.train, *data.test]):
            split = {"split": "test"} if number >= len(data.train) else {}
            if not (picture.readers or split):
                continue
            if picture.path not in self._entries:
                height, width = decode(str(picture.path)).values.shape[2:]
                own = [
                    _annotation(each, (height, width)) for each in picture.drawn((height, width))
                ]
                self._entries[picture.path] = (height, width), own
            (height, width), own = self._entries[picture.path]
            path = Path(os.path.relpath(picture.path, self.file.parent)).as_posix()
            images.append(
                {"id": number, "file_name": path, "height": height, "width": width} | split
            )
            for each in own:
                ids = {"image_id": number, "category_id": names.index(each["category_id"]) + 1}
                annotations.append({"id": len(annotations) + 1, **each, **ids})
        return {
            "info": {"description": _WRITER},
            "categories": [{"id": n, "name": name} for n, name in enumerate(names, 1)],
            "images": images,
            "annotations": annotations,
        }


def _annotation(thing: Thing, size: tuple[int, int]) -> dict[str, Any]:
    """A shape keeps its pixels, as runs down the picture's columns."""
    found: dict[str, Any] = {
        "category_id": thing.name,
        "bbox": [thing.left, thing.top, *thing.inside.shape[::-1]],
        "area": int(thing.inside.sum()),
        "iscrowd": int(thing.is_exact),
    }
    if thing.is_exact:
        columns, rows = np.nonzero(thing.inside.T)
        places = (columns + thing.left) * size[0] + rows + thing.top
        edges = np.setxor1d(places, places + 1)
        counts = np.diff(edges, prepend=0, append=size[0] * size[1]).tolist()
        found["segmentation"] = {"size": size, "counts": counts}
    return found
