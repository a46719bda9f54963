"""The marks in one annotation file, whatever its format, as outlines."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..preprocessing import MAX_PIXELS
from ..readers.chunks import label_text


class Outline(NamedTuple):
    name: str
    kind: Literal["box", "polygon", "line", "dot", "pixels"]
    points: NDArray[np.float64]
    """(N, 2): x and y from the picture's top-left corner. A box has two opposite corners."""
    in_shares: bool = False
    """They are shares of the width and the height, and not pixels."""


class Outlines(NamedTuple):
    """Those of one picture."""

    outlines: list[Outline]
    size: tuple[int, int] | None = None
    """The picture's height and width, if the file states them."""
    is_test: bool = False
    """Whether the file says that the picture is held out."""


@contextmanager
def _parsing(file: Path, format: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"{file}: it cannot be read as {format} ({cause})") from None


def _points(numbers: Any) -> NDArray[np.float64]:
    points = np.array(numbers, np.float64).reshape(-1, 2)
    if not (len(points) and np.isfinite(points).all()):
        raise ValueError("a mark has no points, or one that is not a number")
    return points


def _class_name(given: Any) -> str:
    if given is None or not (name := label_text(given)):
        raise ValueError("a class has no name")
    return name


def _size(height: Any, width: Any) -> tuple[int, int] | None:
    """Some tools write 0 for a size that they do not know."""
    size = round(float(height or 0)), round(float(width or 0))
    return size if all(size) else None


def read_yolo(file: Path, names: Mapping[int, str]) -> Outlines:
    found = []
    with _parsing(file, "YOLO"):
        for line in filter(str.strip, file.read_text(encoding="utf-8-sig").splitlines()):
            index, *numbers = map(float, line.split())
            name = names.get(int(index)) or label_text(index)
            if len(numbers) in (4, 5):  # A fifth is a detector's confidence.
                middle, sides = _points(numbers[:4])
                corners = np.stack([middle - sides / 2, middle + sides / 2])
                found.append(Outline(name, "box", corners, in_shares=True))
            else:
                found.append(Outline(name, "polygon", _points(numbers), in_shares=True))
    return Outlines(found)


def yolo_names(folders: Sequence[Path]) -> dict[int, str]:
    """By their numbers, from the first ``classes.txt`` or ``data.yaml`` in these folders."""
    for folder in folders:
        for file in (folder / "classes.txt", *sorted(folder.glob("*.names"))):
            if file.is_file():
                with _parsing(file, "a list of classes"):
                    lines = file.read_text("utf-8-sig").splitlines()
                return dict(enumerate(filter(None, map(label_text, lines))))
        for file in sorted(folder.glob("*.y*ml")):
            import yaml

            with _parsing(file, "YAML"):
                try:
                    settings = yaml.safe_load(file.read_bytes())
                except yaml.YAMLError as error:
                    raise ValueError(" ".join(str(error).split())) from None
                names = settings.get("names") if isinstance(settings, dict) else None
                if isinstance(names, dict | list):
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    return {int(number): _class_name(name) for number, name in pairs}
    return {}


def read_voc(file: Path) -> Outlines:
    with _parsing(file, "Pascal VOC"):
        root, found = ElementTree.fromstring(file.read_bytes()), []
        for thing in root.findall("object"):
            ends = [thing.findtext(f"bndbox/{end}") for end in ("xmin", "ymin", "xmax", "ymax")]
            corners = _points(ends) - [[1, 1], [0, 0]]  # It counts from 1, and includes both ends.
            found.append(Outline(_class_name(thing.findtext("name")), "box", corners))
        return Outlines(found, _size(root.findtext("size/height"), root.findtext("size/width")))


def read_labelme(file: Path) -> Outlines:
    with _parsing(file, "LabelMe"):
        content, found = json.loads(file.read_bytes()), list[Outline]()
        for shape in content["shapes"]:
            name, points = _class_name(shape["label"]), _points(shape["points"])
            match shape.get("shape_type") or "polygon":
                case "rectangle":
                    found.append(Outline(name, "box", np.stack([points.min(0), points.max(0)])))
                case "circle":
                    rim = np.exp(2j * np.pi * np.arange(32) / 32) * np.hypot(
                        *(points[1] - points[0])
                    )
                    found.append(Outline(name, "polygon", points[0] + np.c_[rim.real, rim.imag]))
                case "point" | "points":
                    found += [Outline(name, "dot", point[None]) for point in points]
                case "line" | "linestrip":
                    found.append(Outline(name, "line", points))
                case "polygon":
                    found.append(Outline(name, "polygon", points))
                case other:
                    raise ValueError(f"a shape of the type {other!r} is not read")
        return Outlines(found, _size(content.get("imageHeight"), content.get("imageWidth")))


def _run_lengths(mask: dict[str, Any]) -> NDArray[np.float64]:
    """Its pixels. The runs go down the columns, and every second one is of the thing."""
    (height, width), ends = mask["size"], np.cumsum(mask["counts"])
    if min(mask["counts"]) < 0 or not 0 < ends[-1] <= min(height * width, MAX_PIXELS):
        raise ValueError("a mask's runs do not fit its size")
    runs = [np.arange(start, stop) for start, stop in zip(ends[::2], ends[1::2], strict=False)]
    return _points(np.stack(np.divmod(np.concatenate(runs), height), axis=1))


def read_coco(file: Path) -> dict[str, Outlines]:
    """By each picture's ``file_name``. A compressed mask, or one in pieces, stands as its box."""
    with _parsing(file, "COCO"):
        content, found = json.loads(file.read_bytes()), defaultdict(list)
        names = {each["id"]: _class_name(each["name"]) for each in content.get("categories", ())}
        known = {"category_id": names, "image_id": {each["id"] for each in content["images"]}}
        for each in content["annotations"]:
            for key, listed in known.items():
                if each[key] not in listed:
                    raise ValueError(f"a mark has the {key} {each[key]!r}, which is not listed")
            name, pieces = names[each["category_id"]], each.get("segmentation")
            if isinstance(pieces, list) and len(pieces) == 1 and len(pieces[0]) >= 6:
                found[each["image_id"]].append(Outline(name, "polygon", _points(pieces[0])))
            elif isinstance(pieces, dict) and isinstance(pieces["counts"], list):
                found[each["image_id"]].append(Outline(name, "pixels", _run_lengths(pieces)))
            else:
                found[each["image_id"]].append(
                    Outline(name, "box", _points(each["bbox"]).cumsum(0))
                )
        return {
            each["file_name"].replace("\\", "/"): Outlines(
                found[each["id"]],
                _size(each.get("height"), each.get("width")),
                each.get("split") == "test",
            )
            for each in content["images"]
        }
