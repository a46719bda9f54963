"""Marks in any format come out as the same things, and a wrong one is refused by name."""

import json

import numpy as np
import pytest
from PIL import Image
from scratches import plate, write_marked

import sightword as sw
from sightword.data.marked.load import load_marked

SIZE = 48, 64


def boxes(picture):
    things = picture.things(SIZE)
    return [(t.name, (t.left, t.top, t.box[1].stop, t.box[0].stop)) for t in things]


@pytest.mark.parametrize("format", ["masks", "binary", "YOLO", "VOC", "LabelMe", "COCO"])
@pytest.mark.parametrize("apart", [False, True])
def test_every_format_gives_the_same_things(tmp_path, format, apart):
    folder = write_marked(tmp_path, format, 15)
    data = load_marked(folder / "images", folder / "labels") if apart else load_marked(folder)
    names = {
        "masks": {"scratch": "1", "speck": "2"},
        "binary": {"scratch": "marked", "speck": "marked"},
    }
    assert (len(data.train), len(data.test)) == (12, 3)
    for picture in data.train + data.test:
        things = plate(int(picture.path.stem))[1]
        assert boxes(picture) == [(names.get(format, {}).get(n, n), box) for n, box in things]


def test_shapes_are_drawn_and_dots_are_not_exact(tmp_path):
    folder = write_marked(tmp_path, "LabelMe", 6)
    shapes = [
        ("polygon", [[10, 10], [20, 10], [10, 20]]),
        ("circle", [[40, 30], [45, 30]]),
        ("linestrip", [[0, 40], [9, 40]]),
        ("point", [[5.5, 6.5]]),
    ]
    content = [{"label": kind, "shape_type": kind, "points": points} for kind, points in shapes]
    (folder / "labels/0.json").write_text(json.dumps({"shapes": content}))
    data = load_marked(folder)
    things = next(p for p in data.train + data.test if p.path.stem == "0").things(SIZE)
    assert [int(thing.inside.sum()) for thing in things] == [66, pytest.approx(85, abs=10), 10, 1]
    assert [thing.is_exact for thing in things] == [True, True, True, False]


def test_numbered_things_are_one_class_and_stay_apart(tmp_path):
    folder = write_marked(tmp_path, "binary", 6)
    numbered = np.zeros(SIZE, np.uint16)
    numbered[:4, :60] = np.arange(60) // 3 + 1
    Image.fromarray(numbered).save(folder / "labels/0.png")
    data = load_marked(folder)
    first = next(p for p in data.train + data.test if p.path.stem == "0")
    assert data.classes == ("marked",) and len(first.things(SIZE)) == 20


@pytest.mark.parametrize(
    ("format", "name", "change", "message"),
    [
        ("VOC", "1.xml", lambda t: t.replace("64", "128"), "for a picture of 48×128, but .* 48×64"),
        ("VOC", "1.xml", lambda t: t[:40], "cannot be read as Pascal VOC"),
        ("YOLO", "1.txt", lambda t: "0 30 20 8 8", "'scratch' .* lies outside its picture"),
        ("YOLO", "4.txt", lambda t: t + "0 0.5 0.5 0.1", "cannot be read as YOLO"),
        ("YOLO", "99.txt", lambda t: "0 0.5 0.5 0.1 0.1", "marks a picture that is not in"),
        ("COCO", "all.json", lambda t: t.replace("3.png", "x.png"), "marks a picture that is not"),
        (
            "COCO",
            "all.json",
            lambda t: t.replace('_id": 1', '_id": 77'),
            "image_id 77, which is not",
        ),
        (
            "COCO",
            "all.json",
            lambda t: t.replace('"id": "speck"', '"id": 2'),
            "category_id 'speck'",
        ),
        ("COCO", "all.json", lambda t: t.replace('"name": "speck"', '"name": null'), "has no name"),
        ("LabelMe", "1.json", lambda t: t.replace("scratch", " "), "a class has no name"),
        ("VOC", "1.xml", lambda t: t.replace("scratch", ""), "a class has no name"),
    ],
)
def test_a_wrong_mark_is_named(tmp_path, format, name, change, message):
    file = write_marked(tmp_path, format, 6) / "labels" / name
    file.write_text(change(file.read_text() if file.exists() else ""))
    with pytest.raises(sw.DataError, match=f"labels/{name}: .*{message}"):
        data = load_marked(tmp_path)
        [*map(boxes, data.train + data.test)]


def test_yolo_classes_are_named_by_their_numbers(tmp_path):
    names = write_marked(tmp_path, "YOLO", 6) / "data.yaml"
    names.write_text("names:\n  1: speck\n")
    assert set(load_marked(tmp_path).classes) == {"0", "speck"}
    for text, message in ("names:\n\t0: a", "line 2"), ("names:\n  0:", "a class has no name"):
        names.write_text(text)
        with pytest.raises(sw.DataError, match=f"data.yaml: .*{message}"):
            load_marked(tmp_path)


def test_a_mask_of_another_size_or_without_a_picture(tmp_path):
    folder = write_marked(tmp_path, "binary", 6)
    Image.new("L", (32, 24)).save(folder / "labels/1.png")
    with pytest.raises(sw.DataError, match=r"1\.png: its marks are for a picture of 24×32"):
        data = load_marked(folder)
        [*map(boxes, data.train + data.test)]
    (folder / "images/2.png").unlink()
    with pytest.raises(sw.DataError, match=r"labels/2\.png: this mask has no picture"):
        load_marked(folder)


@pytest.mark.parametrize("beside", [False, True])
def test_test_data_has_its_marks_beside_it_or_with_the_others(tmp_path, beside):
    for number, part in enumerate(["a", "a", "a", "b", "b"]):
        mask = np.zeros((9, 9), np.uint8)
        mask[2:6, 2:6] = 1 + (number == 0)
        masks = "b/masks" if beside and part == "b" else "drawn"
        for folder, pixels in (f"{part}/images", plate(number)[0][:9, :9]), (masks, mask):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / folder / f"{number}.png")
    found = load_marked(tmp_path / "a", tmp_path / "drawn", test=tmp_path / "b")
    assert [sorted(each.names) for each in found.train + found.test] == [["2"], *[["1"]] * 4]
    for file in tmp_path.glob("b/masks/*" if beside else "drawn/[34].png"):
        file.unlink()
    with pytest.raises(sw.DataError, match="none of its pictures has marks"):
        load_marked(tmp_path / "a", tmp_path / "drawn", test=tmp_path / "b")
