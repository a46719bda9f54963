from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import sightword as sw
from sightword.data.prepare.arrays import prepare
from sightword.data.prepare.pixels import as_float


def lossless_forms(folder, save, images, labels):
    flat = images.reshape(len(images), -1)
    shape = {"shape": images.shape[1:]}
    for suffix in (".png", ".bmp", ".tiff"):
        yield save.pictures(folder / suffix[1:], images, labels, suffix), {}
    for mode in ("RGB", "RGBA"):
        yield (
            save.pictures(folder / mode, images, labels, ".png", lambda p, m=mode: p.convert(m)),
            {},
        )
    palette = save.pictures(
        folder / "P", images, labels, ".png", lambda p: p.convert("RGB").quantize()
    )
    yield palette, {}
    if images.ndim == 3:
        yield save.pictures(folder / "png16", images.astype(np.uint16) * 257, labels), {}
        yield (
            save.pictures(
                folder / "tif16", (images * np.uint16(257)).astype(">u2"), labels, ".tif"
            ),
            {},
        )
        yield save.pictures(folder / "float", images / np.float32(255), labels, ".tif"), {}
    paths = [(f"png/{label}/{i}.png", label) for i, label in enumerate(labels)]
    yield save.table(folder / "paths.csv", paths), {}
    rows = [["label", *range(flat.shape[1])], *np.column_stack([labels, flat])]
    yield save.table(folder / "pixels.csv.gz", rows), shape
    np.savez(folder / "d.npz", images=images / 255, labels=labels)
    yield folder / "d.npz", {}
    np.save(folder / "x.npy", flat.astype(np.int32))
    np.save(folder / "y.npy", labels)
    yield folder / "x.npy", shape
    save.idx(folder / "labels-idx1-ubyte", labels)
    yield save.idx(folder / "images-idx3-ubyte", images), {}


@pytest.mark.parametrize("kind", ["grey", "colour"])
@pytest.mark.parametrize("size", [None, "16x20"])
def test_every_lossless_format_gives_the_same_features(request, tmp_path, save, labels, kind, size):
    images = request.getfixturevalue(kind)
    prints = {}
    for source, options in lossless_forms(tmp_path, save, images, labels):
        data = sw.load_data(source, size=size, **options)
        prints[source.name] = data.train.fingerprint(), data.test.fingerprint(), data.classes
    # Equal fingerprints are equal bytes, and features are a function of those.
    assert prints == dict.fromkeys(prints, prints["png"])


def test_digits():
    from sklearn.datasets import load_digits

    data = sw.load_data("digits")
    assert (data.train.images.shape, len(data.test)) == ((1438, 1, 8, 8), 359)
    assert data.classes == tuple("0123456789") and "359 of its 1,797" in data.notes[0]
    assert (data.train.images.min(), data.train.images.max()) == (0, 1)
    raw = as_float(prepare(load_digits().images, data.preprocessing))
    assert raw.sum() == data.train.images.sum() + data.test.images.sum()
    assert np.array_equal(prepare(data.test.images, data.preprocessing), data.test.images)
    assert sw.load_data("digits", like=data).test.fingerprint() == data.test.fingerprint()
    first = sw.load_data("Digits", train=100)
    assert first.train.fingerprint() == data.train.take(slice(100)).fingerprint()


def test_train_that_leaves_out_a_class(tmp_path, refusal, grey, labels):
    np.savez(tmp_path / "d.npz", x=grey, y=np.array(["a", "b", "c"])[labels])
    with pytest.warns(match="--train 5 leaves out class 'c'; the first 7 images are needed"):
        data = sw.load_data(tmp_path / "d.npz", train=5)
    assert (data.train.labels.tolist(), data.classes) == ([0, 0, 0, 1, 1], ("a", "b", "c"))
    assert "--train 3 leaves out classes 'b', 'c'" in refusal(tmp_path / "d.npz", train=3)
    with pytest.warns(match="has only 9 training images"):
        assert len(sw.load_data(tmp_path / "d.npz", train=50).train) == 9


def test_duplicates_across_splits(tmp_path, save, grey, labels):
    save.pictures(tmp_path / "train", grey[1:], labels[1:])
    save.pictures(tmp_path / "test", grey[[0, 5, 9]], [0, 1, 2], ".bmp")
    text = r"2 of 3 test images are duplicates of training images \(.*1/1.bmp equals .*1/4.png\)"
    with pytest.warns(match=text):
        sw.load_data(tmp_path)


def test_classes_that_one_part_lacks(tmp_path, grey):
    train, test = ["cat", "Cat", "dog"] * 3, ["cat", "dog", "eel"]
    np.savez(tmp_path / "d.npz", x_train=grey[:9], y_train=train, x_test=grey[9:], y_test=test)
    with pytest.warns() as caught:
        sw.load_data(tmp_path / "d.npz")
    assert [str(each.message).split(": ")[1] for each in caught] == [
        "no training image has the label 'eel', which test images have",
        "no test image has the label 'Cat'",
        "'Cat' and 'cat' are spelled almost alike but are two classes",
    ]


def test_numbers_sort_as_numbers(tmp_path, read, grey):
    np.savez(tmp_path / "d.npz", x=grey, y=[10, 2, -1, -3] * 3)
    assert read(tmp_path / "d.npz").data.classes == ("-3", "-1", "2", "10")


def test_test_images_do_not_settle_the_scale(tmp_path, grey, labels):
    parts = {"x_train": grey / 255, "y_train": labels, "x_test": grey[:, ::-1], "y_test": labels}
    np.savez(tmp_path / "d.npz", **parts)
    with pytest.warns(match="12 images are out of range .* the model takes pixels from 0 to 1"):
        assert sw.load_data(tmp_path / "d.npz").preprocessing.scale == 1


def test_reading_for_a_model(tmp_path, save, refusal, grey, colour):
    known = sw.load_data(save.pictures(tmp_path / "old", grey, ["cat", "dog", "eel"] * 4))
    model = SimpleNamespace(preprocessing=known.preprocessing, classes=known.classes)
    new = save.pictures(tmp_path / "new", colour[:3], ["ant", "eel", "eel"])
    data = sw.load_data(new, like=model)
    assert (data.classes, data.test.labels.tolist()) == (("cat", "dog", "eel", "ant"), [3, 2, 2])
    assert data.train is data.test and data.test.images.shape == (3, 1, 6, 6)
    expected = Image.fromarray(colour[0]).resize((6, 6), Image.Resampling.BILINEAR).convert("L")
    assert np.abs(data.test.images[0, 0] - np.array(expected, int)).max() <= 1
    assert (
        len(sw.load_data(save.pictures(tmp_path / "one", grey, ["fox"] * 12), like=model).test)
        == 12
    )
    assert "a model remembers its image size" in refusal(new, like=model, size=8)
    np.savez(tmp_path / "numbered.npz", x=grey, y=[2, 1, 0] * 4)
    data = sw.load_data(tmp_path / "numbered.npz", like=model)
    assert data.test.labels[:3].tolist() == [2, 1, 0] and "0 as cat, 1 as dog" in data.notes[0]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("fashion-mnst", {}, "no such file, folder or data set; did you mean fashion-mnist?"),
        ("", {}, "no such file, folder or data set; the named sets are digits, fashion-mnist"),
        ("digits", {"size": "big"}, "the size is written as height x width, such as 48x64"),
        ("digits", {"size": 5000}, "each at most 4096"),
        ("digits", {"scale": 0}, "must be above 0"),
        ("digits", {"resize": "fit"}, "stretch, crop or pad, not 'fit'"),
        ("digits", {"train": 0}, "at least 1, not 0"),
        ("digits", {"groups": "writer"}, "digits has no groups"),
        ("digits", {"labels": "y.npy"}, "--labels goes with a .npy, .npz or IDX file"),
        ("digits", {"test": "digits"}, "has a test part of its own"),
    ],
)
def test_mistaken_options(refusal, source, options, message):
    assert message in refusal(source, **options)


def test_more_than_memory_holds_is_refused_before_reading(monkeypatch, refusal):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8e9))
    assert "take 24.1 GB, over half of the memory" in refusal("digits", size=4096)
