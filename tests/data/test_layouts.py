"""Folders and tables as public data sets and their users lay them out."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sightword as sw
from sightword.data.batches import read_batches

PETS = ("cat", "dog")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put.count = 0


def put(pattern, count=6, names=PETS):
    """A picture's first pixel tells its class. Returns each one's number and class."""
    for number in range(count):
        path = Path(pattern.format(n=number, c=names[number % 2]))
        path.parent.mkdir(parents=True, exist_ok=True)
        put.count += 1
        Image.fromarray(np.uint8([[number % 2, put.count], [200, 9]])).save(path)
    return [(number, names[number % 2]) for number in range(count)]


def write(path, header, row, pairs):
    lines = [header] * bool(header) + [row.format(n=n, c=c, y=n % 2) for n, c in pairs]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")


def check(source, train, test, classes=PETS, /, **options):
    data = sw.load_data(source, **options)
    assert (data.classes, len(data.train), len(data.test)) == (classes, train, test)
    for part in (data.train, data.test):
        assert part.images[:, 0, 0, 0].tolist() == part.labels.tolist()
    return data


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set/{c}", "test_set/{c}"),
        ("seg_train/seg_train/{c}", "seg_test/seg_test/{c}"),
        ("Train2017/{c}", "Val2017/{c}"),
        ("trainset/images/{c}", "TestData/images/{c}"),
        ("{c}/train", "{c}/test"),
        ("{c}/Training", "{c}/validation"),
    ],
)
def test_parts_are_not_classes(train, test):
    put(f"d/{train}/{{n}}.png", 8), put(f"d/{test}/{{n}}.png", 4)
    data = check("d", 8, 4)
    assert all(
        test.format(c=PETS[y]) in p for p, y in zip(data.test.paths, data.test.labels, strict=True)
    )


def test_a_load_says_what_it_understood():
    put("d/train/{c}/{n}.png", 8), put("d/test/{c}/{n}.png", 4)
    assert sw.load_data("d").notes == (
        "d is read as class folders in train and class folders in test: 8 training and 4 test"
        " images, 2×2 grey, in 2 classes (cat, dog)",
    )


@pytest.mark.parametrize("names", [("car", "train"), ("invalid", "valid"), ("control", "test")])
def test_a_class_may_be_called_like_a_part(names):
    pairs = put("d/{c}/{n}.png", 10, names)
    check("d", 8, 2, names)
    write("d/all.csv", "file,status", "{c}/{n}.png,{c}", sorted(pairs, key=lambda p: -(p[0] % 2)))
    check("d/all.csv", 8, 2, names)


def test_flat_parts_without_labels_are_refused_unless_named_as_classes(refusal):
    put("d/{c}/{n}.png", 10, ("test", "train"))
    assert refusal("d") == (
        "d: train and test look like parts, but train has no class folders and no table of labels;"
        " if they are the classes, name all the classes with --classes"
    )
    check("d", 8, 2, ("test", "train"), classes="train,test")


@pytest.mark.parametrize("folder", ["test/images", "test/unknown", "val/images", "test/test"])
def test_a_part_without_labels_is_no_class(folder):
    put("d/train/{c}/{n}.png", 10), put(f"d/{folder}/{{n}}.png")
    assert "images have no labels, so they are left out" in check("d", 8, 2).notes[0]


@pytest.mark.parametrize("name", ["test", "test_images", "unlabelled"])
def test_a_doubtful_folder_beside_classes_asks(refusal, name):
    put("d/{c}/{n}.png", 10), put(f"d/{name}/{{n}}.png")
    assert "could be a class, or pictures without labels; name the classes with" in refusal("d")
    check("d", 8, 2, classes="cat,dog")
    assert sw.load_data("d", classes=[*PETS, name]).classes == (*PETS, name)


@pytest.mark.parametrize(
    ("tables", "sizes"),
    [
        ({"train.csv": "{n}.png,{c}"}, (8, 2)),
        ({"labels.csv": "{n},{c}"}, (8, 2)),
        ({"train.csv": "{n}.png,{c}", "test.csv": "{n}.png,{c}"}, (10, 10)),
        ({"train/_labels.csv": "{n}.png,{c}", "test/_labels.csv": "{n}.png,{c}"}, (10, 10)),
        ({"labels.csv": "train/{n}.png,{c}\ntest/{n}.png,{c}"}, (10, 10)),
    ],
)
def test_flat_parts_with_their_labels_in_tables(tables, sizes):
    pairs = put("d/train/{n}.png", 10)
    put("d/test/{n}.png", 10)
    for name, row in {**tables, "sample_submission.csv": "{n}.png,cat"}.items():
        write(f"d/{name}", "id,label", row, pairs)
    assert all("train" in path for path in check("d", *sizes).train.paths)
    if "test/" in tables.get("labels.csv", ""):
        check("d/labels.csv", *sizes)


def test_class_folders_in_one_part_and_a_table_in_the_other():
    put("d/train/{c}/images/{n}.png")
    write("d/val/notes.txt", "", "v{n}.png\t{c}\t0\t0\t9\t9", put("d/val/images/v{n}.png", 4))
    check("d", 6, 4)


def test_folders_that_a_table_contradicts(refusal):
    write("d/all.csv", "file,label", "{n}.png,{c}", put("d/images/{n}.png", 10))
    put("d/masks/{n}.png", 10)
    assert "the classes could be the folders, or the labels in all.csv" in refusal("d")
    check("d/all.csv", 8, 2)


@pytest.mark.parametrize(
    ("stored", "header", "row"),
    [
        ("img/a{n}f.png", "id,label", "a{n}f,{c}"),
        ("img/000{n}.png", "image_id,species", "{n},{c}"),
        ("img/{c}/a{n}.png", "name,label", "A{n}.PNG,{c}"),
        ("img/{c}/a{n}.png", "", "C:\\work\\{c}\\a{n}.png,{c}"),
        ("img/a.{n}.png", "", "a.{n},{c}"),
        (unicodedata.normalize("NFD", "é/ü{n}.png"), "path,label", "é/ü{n}.png,{c}"),
        ("é{n}.png", "path,label", unicodedata.normalize("NFD", "é{n}.png,{c}")),
        ("my {c}/a {n}.png", "", "my {c}/a {n}.png {c}"),
        ("{c}/a {n}.png", "", "{c}/a {n}.png"),
        ("images/{c}/{n}.png", "", "{c}/{n}"),
        ("{n}.png", "path,label," + ",".join("abcdefghijklmnop"), "{n}.png,{c}" + ",{n}" * 16),
        (
            "{n}.png",
            "path,label," + ",".join(f"f{n}" for n in range(16)),
            "{n}.png,{c}" + ",7" * 16,
        ),
    ],
)
def test_tables_that_name_pictures_loosely(stored, header, row):
    write("d/list.txt", header, row, put(f"d/{stored}", 10))
    data = check("d/list.txt", 8, 2)
    assert sum(map(len, read_batches("d/list.txt", data.preprocessing))) == 10


def test_a_missing_picture_is_not_replaced_by_its_namesake(refusal):
    pairs = put("d/train/{n}.png", 10)
    put("d/test/{n}.png", 10), Path("d/train/7.png").unlink()
    for row in ("{n}.png,{c}", "train/{n}.png,{c}", "train/{n},{c}"):
        write("d/train.csv", "file,label", row, pairs)
        assert refusal("d/train.csv").startswith("d/train/7")


def test_a_name_that_two_pictures_have(refusal):
    put("d/a/{n}.png"), write("d/all.csv", "file,label", "{n}.png,{c}", put("d/b/{n}.png"))
    assert "'0.png' could be d/a/0.png or d/b/0.png; write its path in full" in refusal("d/all.csv")


@pytest.mark.parametrize(
    ("header", "marks"),
    [
        ("filename, cat, dog", (" 1, 0", " 0, 1")),
        ("id,label_cat,label_dog", ("True,False", "False,True")),
        ("id,cat,dog", ("1.0E+00,0.0E+00", "0E+00,1E+00")),
    ],
)
def test_one_hot_labels(refusal, header, marks):
    pairs = [(n, marks[n % 2]) for n, _ in put("d/{n}.png", 10)]
    write("d/_classes.csv", header, "{n}.png,{c}", pairs)
    check("d", 8, 2)
    write("d/_classes.csv", header, "{n}.png,{c}", [*pairs[:9], (9, "1,1")])
    assert "line 11: the columns of the classes must hold one 1" in refusal("d")


def test_a_row_of_units_does_not_name_the_one_hot_classes():
    pairs = [(n, ("1,0", "0,1")[n % 2]) for n, _ in put("d/{n}.png", 10)]
    write("d/_classes.csv", "filename,cat,dog\nname,yes/no,yes/no", "{n}.png,{c}", pairs)
    check("d", 8, 2)


def test_leading_zeros():
    put("d/{c}/{n}.png", 6, ("000", "001"))
    write("test.csv", "Path,ClassId", "t/{n}.png,{y}", put("t/{n}.png", 4))
    data = check("d", 6, 4, ("000", "001"), test="test.csv")
    assert "are one class: 0 as 000, 1 as 001" in data.notes[1]
    assert sw.load_data("test.csv", like=data).classes == data.classes
