import tracemalloc

import numpy as np
import pytest

import sightword as sw
from sightword.data.batches import read_batches, settle_inputs
from sightword.data.prepare.arrays import settle
from sightword.data.preprocessing import Preprocessing


def gathered(batches, field):
    return [item for batch in batches for item in getattr(batch, field)]


def test_files_folders_and_arrays_keep_their_order_and_names(tmp_path, save, grey, monkeypatch):
    monkeypatch.chdir(save.pictures(tmp_path, grey, ["a"] * 11 + ["b"]))
    np.save("stack.npy", grey[:2])
    np.save("single.npy", grey[5])
    batches = list(
        read_batches(["b/11.png", "stack.npy", "a", "single.npy", "a/3.png"], settle(grey))
    )
    folder = [f"a/{i}.png" for i in range(11)]
    assert gathered(batches, "names") == [
        *("b/11.png", "stack.npy[0]", "stack.npy[1]"),
        *folder,
        *("single.npy[0]", "a/3.png"),
    ]
    assert np.array_equal(gathered(batches, "images"), grey[[11, 0, 1, *range(11), 5, 3], None])


def test_skipping_keeps_rows_tied_to_paths(tmp_path, save, grey, labels, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save.pictures(tmp_path / "p", grey, labels)
    (tmp_path / "p/0/0.png").write_bytes(b"junk")
    with pytest.raises(sw.DataError, match=r"p/0/0\.png: this is no picture"):
        list(read_batches("p", settle(grey)))
    batches = list(read_batches(["gone.jpg", "p"], settle(grey), skip_unreadable=True))
    assert gathered(batches, "skipped") == [
        ("gone.jpg", "No such file or directory"),
        ("p/0/0.png", "this is no picture in a format that Pillow reads"),
    ]
    assert gathered(batches, "names") == [f"p/{labels[i]}/{i}.png" for i in range(1, 12)]
    assert np.array_equal(gathered(batches, "images"), grey[1:, None])
    batches = read_batches("p", settle(grey), skip_unreadable=True, labelled=True)
    assert gathered(batches, "labels") == list("00011112222")
    assert settle_inputs("p", skip_unreadable=True).shape == (1, 6, 6)


def test_wrongly_scaled_input_is_flagged_and_can_be_mended(tmp_path, grey):
    np.save(tmp_path / "x.npy", np.concatenate([grey[:2] / 255, grey[:1] * 0]))
    (batch,) = read_batches(tmp_path / "x.npy", settle(grey))
    assert batch.flags == ["too dark", "too dark", "blank"]
    (batch,) = read_batches(tmp_path / "x.npy", settle(grey), scale=1)
    assert batch.flags == ["", "", "blank"] and np.array_equal(batch.images[:2, 0], grey[:2])


def test_loaded_images_stream_unchanged():
    data = sw.load_data("digits")
    for inputs in (data.test, data.test.images, data.test.images * 16):
        (batch,) = read_batches(inputs, data.preprocessing)
        assert np.array_equal(batch.images, data.test.images) and not any(batch.flags)
    assert settle_inputs("digits").scale == 16


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x-idx3-ubyte.gz", "x.csv"])
def test_memory_does_not_grow(tmp_path, save, monkeypatch, name):
    for module in ("batches", "readers.array_files", "readers.csv.images"):
        monkeypatch.setattr(f"sightword.data.{module}.rows_per_block", lambda values: 100)
    path, rule = tmp_path / name, Preprocessing(height=8, width=8)

    def peak(count):
        images = np.random.default_rng(0).integers(0, 256, (count, 8, 8), dtype=np.uint8)
        if name.endswith(".gz"):
            save.idx(path, images)
        elif name.endswith(".csv"):
            save.table(path, images.reshape(count, -1).tolist())
        else:
            (np.save if name.endswith(".npy") else np.savez_compressed)(path, images)
        tracemalloc.start()
        try:
            total = sum(int(batch.images.sum()) for batch in read_batches(path, rule))
            used = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert total == images.sum()
        return used

    few = 1500 if name.endswith(".csv") else 5000
    peak(few)  # The first reading also fills caches.
    assert peak(10 * few) < 1.25 * peak(few)
