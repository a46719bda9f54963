import struct
import unicodedata
import zlib

import numpy as np
import pytest
from PIL import Image

import sightword as sw
from sightword.data.preprocessing import Preprocessing
from sightword.data.readers.picture_runs import read_pictures_as


def test_a_folder_as_people_leave_it(tmp_path, save, read, grey):
    names = np.repeat(["big cat", unicodedata.normalize("NFD", "émeu"), "train"], 4)
    save.pictures(tmp_path, grey, names, ".PNG")
    save.pictures(tmp_path / "big cat", grey[:1], [".ipynb_checkpoints"])
    save.pictures(tmp_path, grey[:2], ["__MACOSX", ".git"])
    for stray in (".DS_Store", "big cat/._0.PNG", "big cat/Thumbs.db", "big cat/notes.txt"):
        (tmp_path / stray).write_text("x")
    (tmp_path / "empty").mkdir()
    (tmp_path / "train/loop").symlink_to(tmp_path / "train")
    got = read(tmp_path)
    assert got.data.classes == ("big cat", "train", "émeu")
    assert np.array_equal(got.pixels, grey)
    assert "left out 1 file, as only pictures in class folders are read: big cat/notes" in got.notes
    assert "empty holds no pictures" in got.notes
    for path, image in zip(got.data.test.paths, got.data.test.images, strict=True):
        assert np.array_equal(Image.open(path), image[0])


@pytest.mark.parametrize(("first", "second"), [("train", "test"), ("Training", "val")])
def test_train_and_test_folders(tmp_path, save, read, grey, labels, first, second):
    save.pictures(tmp_path / first, grey[1::2], labels[1::2])
    save.pictures(tmp_path / second, grey[::2], labels[::2])
    data = read(tmp_path).data
    assert np.array_equal(data.train.images[:, 0], grey[1::2])
    assert np.array_equal(data.test.images[:, 0], grey[::2])
    apart = sw.load_data(tmp_path / first, test=tmp_path / second)
    assert apart.test.fingerprint() == data.test.fingerprint()


def test_an_unlabelled_test_folder_is_left_out(tmp_path, save, grey, labels):
    save.pictures(tmp_path / "train", grey, labels)
    save.pictures(tmp_path, grey[:2], ["test", "test"])
    data = sw.load_data(tmp_path)
    assert (len(data.train), len(data.test)) == (9, 3)
    assert data.notes[0].endswith("its test images have no labels, so they are left out")


def test_transparency_shows_white(tmp_path):
    rule = Preprocessing(height=1, width=3)
    Image.fromarray(np.uint8([[[0, 0], [0, 255], [0, 51]]])).save(tmp_path / "a.png")
    assert read_pictures_as([f"{tmp_path}/a.png"], rule, {})[0][0].ravel().tolist() == [255, 0, 204]
    palette = Image.fromarray(np.uint8([[0, 9, 7]])).convert("P")
    palette.save(tmp_path / "p.png", transparency=9)
    assert read_pictures_as([f"{tmp_path}/p.png"], rule, {})[0][0].ravel().tolist() == [0, 255, 7]


def test_sixteen_bits_are_kept(tmp_path, save, read, grey, labels):
    deep = grey.astype(np.uint16) * 16
    save.pictures(tmp_path, deep, labels)
    assert np.allclose(read(tmp_path).pixels, deep / 257, atol=1e-3)
    assert np.allclose(read(tmp_path, scale=4095).pixels, deep / 4095 * 255, atol=1e-3)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
def test_exif_rotation(tmp_path, suffix):
    upright = np.add.outer(np.arange(8) * 20, np.arange(16) * 5).astype(np.uint8)
    exif = Image.Exif()
    exif[274] = 6
    for name in ("a/1", "a/2", "b/1", "b/2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        stored = np.rot90(upright + sum(name.encode()) % 4)
        Image.fromarray(stored).save(tmp_path / f"{name}{suffix}", exif=exif)
    with pytest.warns(match="duplicate"):
        images = sw.load_data(tmp_path, test=tmp_path).train.images
    assert images.shape == (4, 1, 8, 16) and np.abs(images - upright.astype(int)).max() < 8


def test_mixed_sizes_and_modes(tmp_path, save, read, colour, labels):
    sizes = [(10, 12)] * 8 + [(5, 5), (40, 30), (3, 90), (10, 12)]
    images = [
        np.array(Image.fromarray(x).resize(s[::-1])) for x, s in zip(colour, sizes, strict=True)
    ]
    images[0] = images[0][..., 0]
    save.pictures(tmp_path, images, labels)
    Image.fromarray(colour[0]).convert("CMYK").save(tmp_path / "2/print.jpeg")
    got = read(tmp_path)
    assert got.data.preprocessing.shape == (3, 10, 12) and "resized to 10×12 (stretch)" in got.notes
    assert np.array_equal(got.pixels[0, ..., 2], images[0])
    assert np.array_equal(got.pixels[1], images[1])
    rule = read(tmp_path, size="4x6", resize="pad").data.preprocessing
    assert (rule.shape, rule.resize) == ((3, 4, 6), "pad")


def test_groups_from_file_names(tmp_path, save, read, refusal, grey, labels):
    for i in range(12):
        save.pictures(tmp_path, grey[i : i + 1], labels[i : i + 1], f"-p{i // 2}-{i}.png")
    data = read(tmp_path, groups=r"-p(\d+)").data
    people = [{path.split("-")[-2] for path in part.paths} for part in (data.train, data.test)]
    assert [len(each) for each in people] == [3, 3] and not people[0] & people[1]
    assert "the pattern of --groups, who, is not found in 0/0-p0-0.png" in refusal(
        tmp_path, groups="who"
    )


def claiming(side):
    def damage(png):
        header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
        return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda png: png[:55], "the picture cannot be decoded (image file is truncated"),
        (lambda png: b"junk", "this is no picture in a format that Pillow reads"),
        (lambda png: b"", "the file is empty"),
        (lambda png: b"<html>", "this is an HTML page"),
        (claiming(10_000), "an image of 10000×10000 is past the limit of 80 million pixels"),
        (claiming(100_000), "the image is past the limit of 80 million pixels"),
    ],
)
def test_unreadable_pictures(tmp_path, save, refusal, grey, labels, damage, cause):
    path = save.pictures(tmp_path, grey, labels) / "1/5.png"
    path.write_bytes(damage(path.read_bytes()))
    assert refusal(tmp_path).startswith(f"1/5.png: {cause}")


def test_folders_without_two_classes(tmp_path, save, refusal, grey, labels):
    save.pictures(tmp_path / "one", grey, ["cat"] * 12)
    assert refusal(tmp_path / "one").startswith("one: there is only one class, 'cat'; put")
    assert refusal(tmp_path / "one/cat").startswith("one/cat: there are no labels; put")
    (tmp_path / "one/labels.csv").touch()
    assert refusal(tmp_path / "one").endswith(
        "one/labels.csv lists the labels, give that file instead"
    )
    save.pictures(tmp_path / "zip/pets", grey, labels)
    assert refusal(tmp_path / "zip").endswith("the folders in zip/pets, give that")
    (tmp_path / "none").mkdir()
    assert refusal(tmp_path / "none").startswith("none: the folder holds no pictures")
