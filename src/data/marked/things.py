"""The marked things of one picture, each as the pixels that it covers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...errors import DataError
from ..prepare.axes import written
from ..readers.pictures import decode
from .outlines import Outline, Outlines

CLEARED = "clear"
"""A mark of this name is no thing. It says that a find there would be false."""
MOST_VALUES = 16
"""A mask with more is not one of classes: it numbers its things, or has soft edges."""
_COLOURED = 2**24
"""It is added to a colour's 24 bits, so that none is taken for a grey level."""
_DOT_PIXELS = 9
_OVERHANG = 0.05
"""How far a mark may reach beyond its picture, as a share of the side, before that is a mistake."""


class Thing(NamedTuple):
    name: str
    top: int
    left: int
    inside: NDArray[np.bool_]
    """Which pixels of its box it covers."""
    is_exact: bool
    """It is drawn to its shape, and is not a box or a dot."""

    @property
    def box(self) -> tuple[slice, slice]:
        height, width = self.inside.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def things_outlined(marks: Outlines, size: tuple[int, int], file: Path) -> list[Thing]:
    _check_size(marks.size or size, size, file)
    return [_drawn(outline, size, file) for outline in marks.outlines]


def _check_size(stated: tuple[int, ...], size: tuple[int, int], file: Path) -> None:
    if stated != size:
        raise DataError(
            f"{file}: its marks are for a picture of {written(stated)}, but the picture is"
            f" {written(size)}"
        )


def _drawn(outline: Outline, size: tuple[int, int], file: Path) -> Thing:
    sides = np.array(size[::-1])
    points = outline.points * sides if outline.in_shares else outline.points
    low, high = points.min(axis=0), points.max(axis=0)
    is_beyond = (low < -_OVERHANG * sides - 1) | (high > (1 + _OVERHANG) * sides + 1)
    if (is_beyond & (outline.kind != "polygon")).any() or ((high < 0) | (low > sides)).any():
        where = ", ".join(f"{x:.0f},{y:.0f}" for x, y in (low, high))
        raise DataError(
            f"{file}: a mark of {outline.name!r} ({where}) lies outside its picture of"
            f" {written(size)}"
        )
    start = (low + (0.5 if outline.kind == "box" else 0)).astype(int).clip(0, sides - 1)
    stop = np.clip((high + (0.5 if outline.kind == "box" else 1)).astype(int), start + 1, sides)
    if outline.kind == "pixels":
        inside, (x, y) = np.zeros((stop - start)[::-1], bool), (points.astype(int) - start).T
        inside[y.clip(max=len(inside) - 1), x.clip(max=inside.shape[1] - 1)] = True
        return Thing(outline.name, int(start[1]), int(start[0]), inside, is_exact=True)
    canvas = Image.new("1", (int(stop[0] - start[0]), int(stop[1] - start[1])), 1)
    if is_exact := outline.kind in ("polygon", "line") and len(points) > 1:
        drawn = Image.new("1", canvas.size)
        pen, corners = ImageDraw.Draw(drawn), (points - start).astype(int).ravel().tolist()
        (pen.polygon if outline.kind == "polygon" else pen.line)(corners, 1)
        canvas = drawn if drawn.getbbox() else canvas
    return Thing(outline.name, int(start[1]), int(start[0]), np.array(canvas), is_exact)


def mask_values(file: Path) -> NDArray[Any]:
    """(H, W): a number for each grey level or colour, which is 0 for the ground.

    A mask that is lossy, or has soft edges, is cut at half of its greatest value.
    """
    decoded = decode(str(file))
    planes = decoded.values[0]
    if decoded.opacity is not None and not decoded.opacity.all():
        # Marks on a clear ground may be black, and the ground's own colour is not seen.
        planes = np.where(decoded.opacity[0] > 0, planes if planes.any() else 255, 0)
    if file.suffix.lower() in (".jpg", ".jpeg") or _has_soft_edges(planes):
        brightest = planes.max(axis=0)
        return np.where(brightest > max(float(brightest.max()) / 2, 8), 255, 0)
    if (planes == planes[:1]).all():
        return np.asarray(planes[0])
    red, green, blue = planes[:3].astype(np.int64)
    return np.where(planes.any(axis=0), _COLOURED | red << 16 | green << 8 | blue, 0)


def _has_soft_edges(planes: NDArray[Any]) -> bool:
    """Among numbered things, no one value covers much more than the others do."""
    values, counts = np.unique(planes.max(axis=0), return_counts=True)
    return len(values) > MOST_VALUES and counts[-1] > 0.2 * counts[1:].sum()


def value_name(value: int) -> str:
    return f"{value - _COLOURED:06x}" if value >= _COLOURED else str(value)


def things_masked(
    file: Path, size: tuple[int, int], names: Mapping[int, str], otherwise: str
) -> list[Thing]:
    """Touching pixels of one value are one thing. A value not in ``names`` is ``otherwise``."""
    values = mask_values(file)
    _check_size(values.shape, size, file)
    things = [*_pieces(values, names, otherwise)]
    if sum(thing.inside.size == 1 for thing in things) < 0.8 * len(things):
        return things
    # Among dots of one pixel, a few more pixels are dots that touch.
    return [dot for thing in things for dot in ([thing] if thing.is_exact else _dots(thing))]


def _dots(thing: Thing) -> Iterator[Thing]:
    for y, x in np.argwhere(thing.inside).tolist():
        yield Thing(thing.name, thing.top + y, thing.left + x, np.ones((1, 1), bool), False)


def _pieces(values: NDArray[Any], names: Mapping[int, str], otherwise: str) -> Iterator[Thing]:
    from scipy import ndimage

    present, indices = np.unique(values[values != 0], return_inverse=True)
    ranks = np.zeros(values.shape, np.int32)
    ranks[values != 0] = indices + 1
    for rank, (rows, columns) in enumerate(ndimage.find_objects(ranks), 1):
        numbers, _ = ndimage.label(ranks[rows, columns] == rank, np.ones((3, 3)))
        for number, box in enumerate(ndimage.find_objects(numbers), 1):
            inside, name = numbers[box] == number, names.get(int(present[rank - 1]), otherwise)
            top, left = rows.start + box[0].start, columns.start + box[1].start
            yield Thing(name, top, left, inside, is_exact=bool(inside.size > _DOT_PIXELS))
