import gzip
import struct
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import sightword as sw
from sightword.data.batches import read_batches
from sightword.data.prepare.pixels import as_float


@pytest.fixture
def grey():
    """Twelve 6×6 images with a black border, sorted into three classes."""
    images = np.zeros((12, 6, 6), np.uint8)
    images[:, 1:-1, 1:-1] = np.random.default_rng(0).integers(1, 256, (12, 4, 4))
    return images


@pytest.fixture
def colour():
    return np.random.default_rng(1).integers(0, 256, (12, 6, 8, 3), dtype=np.uint8)


@pytest.fixture
def labels():
    return np.repeat([0, 1, 2], 4)


@pytest.fixture
def save():
    def pictures(folder, images, labels, suffix=".png", convert=lambda picture: picture):
        for i, (image, label) in enumerate(zip(images, labels, strict=True)):
            (folder / str(label)).mkdir(parents=True, exist_ok=True)
            convert(Image.fromarray(image)).save(folder / str(label) / f"{i}{suffix}")
        return folder

    def idx(path, array, code=8):
        header = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
        data = header + array.astype({8: "u1", 13: ">f4"}[code]).tobytes()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path

    def table(path, rows, separator=","):
        data = "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path

    return SimpleNamespace(pictures=pictures, idx=idx, table=table)


@pytest.fixture
def read():
    """All that a labelled source holds, in its own order: .pixels in 0..255, and .labels."""

    def run(source, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            data = sw.load_data(source, **options)
        kept = {k: v for k, v in options.items() if k in ("label_column", "labels", "shape")}
        batches = list(read_batches(source, data.preprocessing, labelled=True, **kept))
        pixels = np.concatenate([as_float(batch.images) for batch in batches]) * 255
        return SimpleNamespace(
            data=data,
            pixels=pixels.transpose(0, 2, 3, 1).squeeze().round(3),
            labels=[label for batch in batches for label in batch.labels],
            notes="\n".join(data.notes),
        )

    return run


@pytest.fixture
def refusal(tmp_path):
    """The message with which a source is refused, without the temporary folder's name."""

    def run(source, **options):
        with pytest.raises(sw.DataError) as caught:
            sw.load_data(source, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return run
