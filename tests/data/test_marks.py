"""Masks and annotation files are paired with their pictures, and never taken for examples."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sightword as sw
from sightword.data.readers.folders import files_under
from sightword.data.readers.marks import marks_among

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(pattern, make):
    """One file for each of six numbers and two classes, as far as the pattern has them."""
    for k, name in enumerate(("crack", "dent")):
        for number in range(6 * k, 6 * k + 6):
            path = Path("d", pattern.format(c=name, n=number))
            path.parent.mkdir(parents=True, exist_ok=True)
            content = make(number)
            path.write_text(content) if isinstance(content, str) else content.save(path)


def photograph(_):
    return Image.fromarray(RANDOM.integers(0, 255, (40, 48), np.uint8))


def mask(number, value=255):
    pixels = np.zeros((40, 48), np.uint8)
    pixels[8:16, number : number + 9] = value * (number % 4 > 0)
    return Image.fromarray(pixels)


def names_in(data):
    return sorted(path for part in (data.train, data.test) for path in part.paths)


@pytest.mark.parametrize("make", [mask, lambda n: mask(n, 2).convert("P")], ids=["white", "values"])
@pytest.mark.parametrize(
    ("pictures", "masks"),
    [
        ("{c}/{n}.jpg", "{c}/{n}.png"),
        ("{c}/{n}.png", "{c}/{n}.bmp"),
        ("{c}/{n}.png", "{c}/{n}_mask.png"),
        ("{c}/part ({n}).png", "{c}/part ({n})_mask_1.png"),
        ("{c}/Part{n}.jpg", "{c}/Part{n}_label.bmp"),
        ("{c}/{n}.ome.tif", "{c}/{n}_seg.tif"),
        ("{c}/{n}.png", "{c}/{n}_cp_masks.png"),
        ("{c}/im{n}.png", "{c}/im{n}Mask.png"),
        ("{c}/t{n}.png", "{c}/t{n}_Simple Segmentation.tif"),
        ("{c}/{n}.jpg", "{c}/{n}_lesion.png"),
        ("{c}/img_{n}.png", "{c}/mask_{n}.png"),
        ("{c}/{n}.png", "masks/{n}.png"),
        ("{c}/{n}.png", "ground_truth/{c}/{n}_mask.png"),
        ("{c}/images/{n}.png", "{c}/masks/{n}.png"),
        ("images/{c}/{n}.png", "GT/{c}/{n}.png"),
        ("{c}/{n}.png", "{c} masks/{n}.png"),
        ("train/{c}/{n}.png", "train/SegmentationClass/{n}.png"),
    ],
)
def test_masks_are_paired_and_left_out(pictures, masks, make):
    write(pictures, photograph)
    alone = names_in(sw.load_data("d/images" if pictures.startswith("images") else "d"))
    write(masks, make)
    data = sw.load_data("d")
    assert data.classes == ("crack", "dent") and names_in(data) == alone
    assert [note for note in data.notes if "left out" in note or "not a class" in note] == [
        f"d: left out 12 masks (d/{masks.format(c='crack', n=0)}, …), which mark places and are not"
        " examples"
    ]
    paired = marks_among(files_under(Path("d")), Path("d")).masks
    assert paired[Path("d", masks.format(c="dent", n=7))] == Path(
        "d", pictures.format(c="dent", n=7)
    )


@pytest.mark.parametrize(
    ("make", "other", "count"),
    [
        (photograph, "mask/{n}.png", 3),
        (photograph, "with_mask/{n}.png", 3),
        (photograph, "{c}/{n}_mask.png", 2),
        (photograph, "{c}/{n}.jpg", 2),
        (photograph, "{c}/{n}_flipped.png", 2),
        (mask, "mask/{n}.png", 3),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_pictures_that_are_only_called_masks_stay(make, other, count):
    write("{c}/{n}.png", make)
    write(other, make)
    data = sw.load_data("d")
    assert (len(data.classes), len(names_in(data))) == (count, 24)


def test_a_table_means_the_picture_and_not_its_mask():
    write("files/{n}.jpg", photograph)
    write("files/{n}.png", mask)
    Path("d/t.csv").write_text("id,label\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(12)))
    assert {Path(path).suffix for path in names_in(sw.load_data("d/t.csv"))} == {".jpg"}


COCO = json.dumps({"images": [{"id": 1, "file_name": "0.jpg"}], "annotations": []})
ANNOTATED = {
    "YOLO, by kind": ("images/train/{n}.jpg", "labels/train/{n}.txt", "0 0.5 0.5 0.1 0.25\n"),
    "YOLO, by part": ("train/images/{n}.jpg", "train/labels/{n}.txt", "12 .5 1 2e-05 0 0.3 0.3"),
    "YOLO, beside": ("{n}.jpg", "{n}.txt", "0 0.5 0.5 0.1 0.25\r\n"),
    "Pascal VOC": (
        "JPEGImages/{n}.jpg",
        "Annotations/{n}.xml",
        "<annotation><object/></annotation>",
    ),
    "LabelMe": ("{n}.jpg", "{n}.json", '{"version": "5", "shapes": []}'),
    "COCO": ("train2017/{n}.jpg", "annotations/instances.json", COCO),
}


@pytest.mark.parametrize("kind", ANNOTATED)
def test_annotations_are_named(kind, refusal):
    pictures, files, text = ANNOTATED[kind]
    write(pictures, photograph)
    write(files, lambda _: text.replace("2e-05", "2.0e-05"))
    if "train" in pictures:
        write(pictures.replace("train", "val"), photograph)
    assert f"{kind.partition(',')[0]} annotation file" in refusal("d")
    assert "a model needs a class for each whole picture" in refusal("d")


def test_folders_of_annotated_pictures_are_not_classes(refusal):
    write("IMAGES/{n}.jpg", photograph)
    write("Validation_Images/v{n}.jpg", photograph)
    write("ANNOTATIONS/{n}.xml", lambda _: "<annotation></annotation>")
    assert "it has 12 Pascal VOC annotation files" in refusal("d")


def test_a_coco_file_as_the_data_and_annotations_beside_classes(refusal):
    write("{c}/{n}.png", photograph)
    write("{c}/{n}.xml", lambda _: "<annotation></annotation>")
    assert "left out 12 Pascal VOC annotation files" in "".join(sw.load_data("d").notes)
    Path("coco.json").write_text(COCO)
    assert "coco.json: its COCO annotations mark places" in refusal("coco.json")


def test_masks_among_new_pictures_are_mentioned_and_not_answered():
    write("{c}/{n}.png", photograph)
    model = sw.fit_model("edge all\nhead centroid", "d")
    write("{c}/{n}_mask.png", mask)
    with pytest.warns(match="d/dent: passed over 6 masks: 6_mask.png, 7_mask.png"):
        assert len(model.predict("d/dent")) == 6


def test_small_photographs_on_white_are_not_masks_and_lossy_masks_are():
    def product(number):
        picture = Image.new("L", (48, 40), 255)
        picture.paste(photograph(number).crop((0, 0, 12, 12)), (10, 10))
        return picture

    write("{c}/{n}.png", photograph)
    write("mask/{n}.png", product)
    write("gt/{n}.jpg", lambda number: mask(number).resize((192, 160)).resize((240, 200)))
    assert sw.load_data("d").classes == ("crack", "dent", "mask")
    assert sw.load_data("d", classes="crack,gt").classes == ("crack", "gt")
