import struct

import numpy as np
import pytest

import sightword as sw

TEXTS = list("000011112222")


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_folder(tmp_path, save, read, grey, labels, suffix):
    for part, rows in (("train", np.arange(12) % 4 > 0), ("t10k", np.arange(12) % 4 == 0)):
        save.idx(tmp_path / f"{part}-images-idx3-ubyte{suffix}", grey[rows])
        save.idx(tmp_path / f"{part}-labels-idx1-ubyte{suffix}", labels[rows])
        save.idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", labels[rows])
    (tmp_path / "README.txt").write_text("hello")
    data = read(tmp_path).data
    assert np.array_equal(data.test.images[:, 0], grey[::4])
    assert (len(data.train), data.test.labels.tolist(), data.notes[:-1]) == (9, [0, 1, 2], ())


def test_an_idx_file_of_floats_finds_its_labels(tmp_path, save, read, grey, labels):
    save.idx(tmp_path / "train-labels.idx1-ubyte", labels)
    got = read(save.idx(tmp_path / "train-images.idx3-ubyte", grey / 255, code=13))
    assert np.array_equal(got.pixels, grey) and got.labels == TEXTS


@pytest.mark.parametrize(
    "keys", [("images", "labels"), ("X", "y"), ("data", "target"), ("arr_0", "arr_1"), ("a", "b")]
)
def test_npz(tmp_path, read, grey, labels, keys):
    np.savez_compressed(tmp_path / "d.npz", **dict(zip(keys, (grey, labels), strict=True)), v=2)
    got = read(tmp_path / "d.npz")
    assert np.array_equal(got.pixels, grey) and got.labels == TEXTS
    assert "has no test part, so 3 of its 12 images are held out (stratified, seed 0)" in got.notes


@pytest.mark.parametrize(
    "form",
    [
        lambda y: y.astype(float),
        lambda y: y[:, None],
        lambda y: np.eye(3)[y],
        lambda y: y.astype(str),
        lambda y: y.astype(bytes),
    ],
)
def test_forms_of_labels(tmp_path, read, grey, labels, form):
    np.savez(tmp_path / "d.npz", x=np.asfortranarray(grey.reshape(12, 36)), y=form(labels))
    got = read(tmp_path / "d.npz")
    assert np.array_equal(got.pixels, grey) and got.labels == TEXTS


def test_parts_and_class_names(tmp_path, read, grey):
    arrays = {"class_names": ["zebra", "ant"]}
    for i, part in enumerate(("train", "val", "test")):
        arrays |= {f"{part}_images": grey[4 * i : 4 * i + 4], f"{part}_labels": [0, 1, 1, 1]}
    np.savez(tmp_path / "d.npz", **arrays)
    got = read(tmp_path / "d.npz")
    assert got.data.classes == ("zebra", "ant") and got.data.test.labels.tolist() == [0, 1, 1, 1]
    assert np.array_equal(got.data.train.images[:, 0], grey[:8])
    assert "the validation images join the training images" in got.notes


@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        "label\n{}\n",
        "animal\n{}",
    ],
)
def test_npy_with_a_list_of_labels(tmp_path, read, grey, text):
    names = ["sea lion", "cat", "émeu"] * 4
    np.save(tmp_path / "scans.npy", grey)
    (tmp_path / "names.txt").write_text(text.format("\n".join(names)), encoding="utf-8")
    assert read(tmp_path / "scans.npy", labels=tmp_path / "names.txt").labels == names


def test_npy_files_beside_each_other(tmp_path, save, read, grey, labels):
    np.save(tmp_path / "X.npy", grey)
    np.save(tmp_path / "y.npy", labels)
    assert read(tmp_path).labels == read(tmp_path / "X.npy").labels == TEXTS
    table = save.table(tmp_path / "l.csv", [("", "0"), *enumerate(labels)])
    assert read(tmp_path / "X.npy", labels=table).labels == TEXTS


def test_groups_and_a_choice_of_labels(tmp_path, read, refusal, grey, labels):
    np.savez(tmp_path / "d.npz", x=grey, kind=labels, patient=np.arange(12) // 2)
    assert "any of kind, patient could be the labels" in refusal(tmp_path / "d.npz")
    assert read(tmp_path / "d.npz", label_column="kind").labels == TEXTS
    data = sw.load_data(tmp_path / "d.npz", groups="patient")
    assert len(data.test) == 6 and not set(data.train.groups) & set(data.test.groups)


def lie(count, side):
    return lambda data: data[:4] + struct.pack(">3I", count, side, side) + data[16:]


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".gz", lambda data: data[:-40], "the archive is truncated; it ends before its data do"),
        (".gz", lambda data: data[:-8] + bytes(8), "the archive is truncated or damaged (CRC"),
        (".gz", lambda data: b"\n<!DOCTYPE html><p>404", "this is an HTML page, not data"),
        (".gz", lambda data: b"", "the file is empty"),
        ("", lambda data: data[:9], "the file is truncated; it ends inside its IDX header"),
        ("", lambda data: data[:-1], "the header promises 12×6×6 values, but the file ends after"),
        ("", lie(12, 5), "the header promises 12×5×5 values, but the file holds more"),
        ("", lie(12, 8000), "the header promises 12×8000×8000 values, but the file ends after 432"),
        ("", lie(12, 2**20), "an image of 1048576×1048576 is past the limit"),
        ("", lie(12, 2**32 - 1), "an image of 4294967295×4294967295 is past the limit"),
        ("", lambda data: b"junk" + data, "not a picture, nor an IDX, .npy, .npz or .csv file"),
    ],
)
def test_damaged_idx(tmp_path, save, refusal, grey, labels, suffix, damage, message):
    path = save.idx(tmp_path / f"train-images-idx3-ubyte{suffix}", grey)
    path.write_bytes(damage(path.read_bytes()))
    save.idx(tmp_path / "train-labels-idx1-ubyte", labels)
    assert refusal(tmp_path).startswith(f"{path.name}: {message}")


def test_unusable_npz(tmp_path, refusal, grey, labels):
    def message(**arrays):
        np.savez(tmp_path / "d.npz", **arrays)
        return refusal(tmp_path / "d.npz")

    holes = grey / 255
    holes[7, 2, 2] = np.nan
    assert message(x=holes, y=labels) == "d.npz[x]: image 7 (counting from 0) has NaN pixels"
    assert (
        message(x=grey, y=labels[1:])
        == "d.npz[y]: there are 11 labels for the 12 images of d.npz[x]"
    )
    assert message(x=grey, y=labels * 0).startswith("d.npz: there is only one class, '0'")
    assert "each of the 12 images has a label of its own" in message(x=grey, y=np.arange(12))
    assert "d.npz[y]: it holds pickled Python objects" in message(x=grey, y=labels.astype(object))
    assert "entry 0 (counting from 0) is nan" in message(x=grey, y=np.where(labels, labels, np.nan))
    assert "one label or a one-hot row" in message(x=grey, y=np.ones((12, 3)))
    assert "any of a, b could be the images" in message(a=grey, b=grey, y=labels)
    assert "the images have no labels; give them with --labels FILE" in message(x=grey)
    assert message(x=grey[:0], y=labels[:0]) == "d.npz: there are no images"
    (tmp_path / "d.npz").write_bytes((tmp_path / "d.npz").read_bytes()[:200])
    assert refusal(tmp_path / "d.npz").startswith("d.npz: the archive is truncated or damaged")
