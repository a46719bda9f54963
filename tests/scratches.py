"""Grainy plates with dark scratches and bright specks, and their marks in every format."""

import json

import numpy as np
from PIL import Image

PAGE = """\
layer clues cell=2
  # Each is measured at every cell.
  darkline 90 with length 8
  brightspot scale 2
  pixel with average 6

head finds
"""


def plate(number, size=(48, 64)):
    """A picture, and each thing's class and (left, top, right, bottom). Every third is clear."""
    random = np.random.default_rng(number)
    pixels, things = random.normal(128, 6, size), []
    if number % 3:
        x, y = random.integers(4, 30), random.integers(4, 18)
        pixels[y, x : x + 24] -= 70
        things.append(("scratch", (int(x), int(y), int(x) + 24, int(y) + 1)))
    if number % 3 == 2:
        x, y = random.integers(4, 56), random.integers(30, 42)
        pixels[y : y + 3, x : x + 3] += 100
        things.append(("speck", (int(x), int(y), int(x) + 3, int(y) + 3)))
    return pixels.clip(0, 255).astype(np.uint8), things


def _mask(things, values):
    mask = np.zeros((48, 64), np.uint8)
    for name, (left, top, right, bottom) in things:
        mask[top:bottom, left:right] = values[name]
    return Image.fromarray(mask)


def _yolo(things):
    rows = (
        (name == "speck", (x0 + x1) / 128, (y0 + y1) / 96, (x1 - x0) / 64, (y1 - y0) / 48)
        for name, (x0, y0, x1, y1) in things
    )
    return "".join(" ".join(f"{value:g}" for value in row) + "\n" for row in rows)


def _voc(things):
    objects = (
        f"<object><name>{name}</name><bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for name, (x0, y0, x1, y1) in things
    )
    size = "<size><width>64</width><height>48</height></size>"
    return f"<annotation>{size}{''.join(objects)}</annotation>"


def _labelme(things):
    shapes = [
        {"label": name, "points": [box[2:], box[:2]], "shape_type": "rectangle"}
        for name, box in things
    ]
    return json.dumps({"shapes": shapes, "imageHeight": 48, "imageWidth": 64})


def write_marked(folder, format, count=30):
    """``images`` holds the pictures, and ``labels`` their marks."""
    (folder / "images").mkdir(parents=True)
    (marks := folder / "labels").mkdir()
    coco = {"images": [], "annotations": []}
    for number in range(count):
        pixels, things = plate(number)
        Image.fromarray(pixels).save(folder / f"images/{number}.png")
        coco["images"].append({"id": number, "file_name": f"{number}.png"})
        coco["annotations"] += [
            {"image_id": number, "category_id": name, "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for name, (x0, y0, x1, y1) in things
        ]
        if format == "masks":
            _mask(things, {"scratch": 1, "speck": 2}).save(marks / f"{number}.png")
        elif format == "binary":
            _mask(things, {"scratch": 255, "speck": 255}).save(marks / f"{number}.png")
        elif format != "COCO":
            suffix, text = {"YOLO": ("txt", _yolo), "VOC": ("xml", _voc)}.get(
                format, ("json", _labelme)
            )
            (marks / f"{number}.{suffix}").write_text(text(things))
    if format == "YOLO":
        (folder / "data.yaml").write_text("names:\n  0: scratch\n  1: speck\n")
    if format == "COCO":
        coco["categories"] = [{"id": name, "name": name} for name in ("scratch", "speck")]
        (marks / "all.json").write_text(json.dumps(coco))
    return folder
