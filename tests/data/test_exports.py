"""What people hand over: zip files, workbooks, labelling tools' tables, augmented copies."""

import zipfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from bars import bars, write_pictures
from PIL import Image
from surfaces import surfaces

import sightword as sw
from sightword.data import likeness


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(folder, name=lambda path: path.as_posix()):
    with zipfile.ZipFile("set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*.png")):
            archive.writestr(name(path), path.read_bytes())
            archive.writestr(f"__MACOSX/{path.parent}/._{path.name}", b"\0\5\26\7")
    return "set.zip"


@pytest.mark.parametrize(
    "name",
    [Path.as_posix, lambda p: f"{p.parent.name}/{p.name}", lambda p: "\\".join(("a", *p.parts))],
)
def test_a_zip_is_read_as_its_folder(name):
    folder = write_pictures(Path("parts"))
    expected, found = sw.load_data(folder), sw.load_data(zipped(folder, name))
    assert found.classes == expected.classes
    assert np.array_equal(found.train.images, expected.train.images)
    assert all(Path(path).is_file() for path in found.train.paths)


def test_answers_and_messages_name_the_zip(cli, refusal):
    folder = write_pictures(Path("parts"))
    sw.fit_model("edge all\nhead ridge", folder).save("m.model")
    assert "\nset.zip/parts/flat/0.png," in cli("predict", "m.model", zipped(folder), "--csv").out
    (folder / "flat/0.png").write_bytes(b"nothing")
    assert refusal(zipped(folder)).startswith("set.zip/parts/flat/0.png: this is no picture")


@pytest.mark.parametrize(
    "entry", ["../out.png", "/tmp/out.png", "a/../../out.png", "..\\o", "C:/o"]
)
def test_a_zip_writes_nothing_outside_its_folder(entry, refusal):
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr(entry, b"x")
    assert "leads outside its folder" in refusal("set.zip")


@pytest.mark.parametrize("name", ["set.zip", "labels.xlsx"])
def test_what_unpacks_to_too_much_or_is_damaged_is_refused(name, refusal):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        archive.writestr("a/b.png", b"x")
        archive.infolist()[0].file_size = 2**31
    assert "it unpacks to 2,147 MB in 1 files, past the limit of 268 MB" in refusal(name)
    Path(name).write_bytes(b"PK\3\4 cut short")
    assert f"{name}: it cannot be unpacked" in refusal(name)


@pytest.fixture
def parts():
    """The names of twelve pictures in d/images, and their labels."""
    Path("d/images").mkdir(parents=True)
    images, labels = bars(12)
    names = [f"pièce ({number}).png" for number in range(12)]
    for name, image in zip(names, images, strict=True):
        Image.fromarray(image).save(f"d/images/{name}")
    return dict(zip(names, labels.tolist(), strict=True))


def labels_read(source, **options):
    data = sw.load_data(source, **options)
    pairs = (pair for p in (data.train, data.test) for pair in zip(p.paths, p.labels, strict=True))
    return {Path(path).name: data.classes[label] for path, label in pairs}


def test_a_workbook_is_read_as_its_csv_would_be(parts, refusal):
    table = pd.DataFrame({"file": [*parts], "label": [*parts.values()]})
    with pd.ExcelWriter("d/labels.xlsx") as book:
        pd.DataFrame({"about": ["Made on Monday"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Labels", startrow=2, startcol=1, index=False)
    Path("d/~$labels.xlsx").write_bytes(b"lock")
    assert labels_read("d/labels.xlsx") == labels_read("d") == parts
    table.assign(label=[1.0, 2.0] * 6).to_excel("d/labels.xlsx")
    assert sw.load_data("d").classes == ("1", "2")
    table.assign(label=["a", "b"] * 5 + ["a", None]).to_excel("d/labels.xlsx", index=False)
    assert "labels.xlsx, line 13: the label is empty" in refusal("d/labels.xlsx")


@pytest.mark.parametrize(
    "written",
    [
        lambda name: f"/data/upload/3/0a1b2c3d-{name}",
        lambda name: f"/data/upload/3/0a1b2c3d-{quote(name)}",
        lambda name: "0a1b2c3d-" + name.replace(" (", "_").replace(")", ""),
        lambda name: f"0a1b2c3d-1111-2222-3333-444455556666-{name}",
        lambda name: f"images/{quote(name)}",
        lambda name: f"/data/local-files/?d={quote(f'set/images/{name}', safe='')}",
        lambda name: f"https://example.org/images/{quote(name)}?Expires=1&Signature=a.b",
        lambda name: f"file:///C:/Users/a/{quote(name)}",
    ],
)
def test_paths_as_labelling_tools_write_them(parts, written):
    rows = {"image": [*map(written, parts)], "label": [*parts.values()]}
    pd.DataFrame(rows).to_csv("d/export.csv", index=False)
    assert labels_read("d/export.csv") == parts


def test_a_name_that_only_looks_changed_is_taken_as_it_is(parts):
    own = {"0a1b2c3d-a.png": "x", "a.png": "y", "b%20c.png": "x", "b c.png": "y"}
    for name, old in zip(own, parts, strict=False):
        Path("d/images", old).rename(f"d/images/{name}")
    pd.DataFrame({"image": [*own], "label": [*own.values()]}).to_csv("d/t.csv", index=False)
    assert labels_read("d/t.csv") == own


def write_labels(parts, labels):
    rows = {"image": [*parts], "label": [labels[n % len(labels)] for n in range(len(parts))]}
    pd.DataFrame(rows).to_csv("d/t.csv", index=False)
    return "d/t.csv"


@pytest.mark.parametrize(
    "labels",
    [
        ["rust", "scab", "rust scab"],
        ["rust", "rust;scab", "sound"],
        ["rust|scab", "scab|rust", "sound"],
        ["rust", "scab", "rust, scab"],
        ["rust", "scab", "rust and scab"],
        ["['rust']", "['rust', 'scab']"],
        ["rust", '{"choices": ["rust", "scab"]}'],
        ["0", "16", "16 0"],
        ["clear forest", "clear river", "clear forest river"],
    ],
)
def test_several_labels_in_a_cell_are_refused_unless_named_as_classes(parts, labels, refusal):
    assert "looks like several labels" in refusal(table := write_labels(parts, labels))
    assert len(sw.load_data(table, classes=labels).classes) == len(labels)


@pytest.mark.parametrize(
    "labels",
    [["dog", "hot dog"], ["corn, healthy", "corn, rust"], ["T-shirt/top", "Ankle boot", "boot"]],
)
def test_labels_of_several_words_are_classes(parts, labels):
    assert {*sw.load_data(write_labels(parts, labels)).classes} == {*labels}


def test_several_labels_in_rows_columns_or_arrays(parts, refusal):
    with Path(write_labels(parts, ["rust", "scab"])).open("a") as file:
        file.write("pièce (2).png,scab\n")
    assert "pièce (2).png is labelled both 'rust' and 'scab'" in refusal("d/t.csv")
    assert "some have several labels" in refusal((bars(3)[0], [[1, 0], [0, 1], [1, 1]]))


@pytest.mark.parametrize("width", [64, 40])
def test_mirrored_and_turned_copies_are_found(width):
    images, labels = surfaces(24, side=64)
    for number, (image, label) in enumerate(zip(images[..., :width], labels, strict=True)):
        Path(label).mkdir(exist_ok=True)
        for turns in range(4):
            copy = np.rot90(image[:, ::-1] if (number + turns) % 2 else image, turns)
            Image.fromarray(copy).save(f"{label}/{number}-{turns}.jpg", quality=90)
    with pytest.warns(match="are near-copies of training images"):
        sw.load_data(".")
    data = sw.load_data(".", group_alike=True)
    train, test = ({Path(p).name.split("-")[0] for p in s.paths} for s in (data.train, data.test))
    assert not train & test and "24 groups of its 96 images" in data.notes[0]
    assert len(set(likeness.groups_of(images[:, None], np.zeros(len(images))))) == 24


def test_copies_that_are_named_after_their_source_stay_together():
    for number, (image, label) in enumerate(zip(*bars(45), strict=True)):
        Path(label).mkdir(exist_ok=True)
        Image.fromarray(image).save(f"{label}/s{number // 9}_jpg.rf.{number:032x}.png")
    data = sw.load_data(".")
    train, test = ({p.split(".rf.")[0] for p in s.paths} for s in (data.train, data.test))
    assert len(train) == 12 and not train & test
