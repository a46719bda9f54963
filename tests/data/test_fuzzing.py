"""A damaged file is read, or refused by name."""

import io
import os
import struct
from random import Random

import numpy as np
import pytest
import tifffile
from PIL import Image

import sightword as sw

TRIES = int(os.environ.get("SIGHTWORD_FUZZ_TRIES", "60"))
SPLINTERS = [b"\0", b"\x1c", b"\x7f", b"\xff" * 4, b"-", b"9" * 25, b'"', b"\r", b",", b" ", b"e99"]
SPLINTERS += ["²".encode(), "\x85".encode(), b"\n", b"/", b"[", b"\t"]
PICTURES = ("png", "jpg", "gif", "bmp", "tif", "webp", "pgm", "deep.tif")


def saved(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def damaged(random, content):
    data = bytearray(content)
    for _ in range(random.choice((1, 1, 2, 5))):
        ends = [(0, 130), (len(data) - 130, len(data)), (0, len(data))]
        at = max(0, min(random.randrange(*random.choice(ends)), len(data) - 1))
        splinter = random.choice([*SPLINTERS, *[random.randbytes(1)] * 10])
        data[at : at + random.choice((0, len(splinter), len(splinter), 9))] = splinter
    return data if random.random() < 0.9 else data[: random.randrange(len(data))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", ["npy", "npz", "packed.npz", "idx", "csv", "cell.csv", "paths.csv", "txt", *PICTURES]
)
def test_only_sightword_s_errors_come_out(tmp_path, save, grey, labels, kind):
    save.pictures(tmp_path / "p", grey, labels), np.save(tmp_path / "y.npy", labels)
    rows = [
        (y, [*map(str, x.ravel())], f"p/{y}/{n}.png")
        for n, (x, y) in enumerate(zip(grey, labels, strict=True))
    ]
    content = {
        "npy": lambda: saved(np.save, grey),
        "npz": lambda: saved(np.savez, x=grey, y=labels, class_names=[*"abc"]),
        "packed.npz": lambda: saved(np.savez_compressed, x=grey, y=labels),
        "idx": lambda: struct.pack(">4I", 0x803, *grey.shape) + grey.tobytes(),
        "csv": lambda: "".join(f"{y},{','.join(x)}\n" for y, x, _ in rows).encode(),
        "cell.csv": lambda: "".join(f"{y},{' '.join(x)},train\n" for y, x, _ in rows).encode(),
        "paths.csv": lambda: ("file,label\n" + "".join(f"{p},{y}\n" for y, _, p in rows)).encode(),
        "txt": lambda: "".join(f"{p} {y}\n" for y, _, p in rows).encode(),
        "deep.tif": lambda: saved(tifffile.imwrite, grey[0].astype("u2"), compression="lzw"),
    }.get(
        kind,
        lambda: saved(Image.fromarray(grey[0]).save, Image.registered_extensions()[f".{kind}"]),
    )()
    path = tmp_path / ("p/0" if kind in PICTURES else "") / f"damaged.{kind}"
    options = {"labels": tmp_path / "y.npy"} if kind in ("npy", "idx") else {}
    source, random, refused = tmp_path / "p" if kind in PICTURES else path, Random(kind), 0
    for _ in range(TRIES):
        path.write_bytes(damaged(random, content))
        try:
            sw.load_data(source, size=6, **options)
        except sw.DataError as error:
            refused += 1
            missing_picture = kind in ("paths.csv", "txt") and ": " in str(error)
            assert path.name in str(error) or missing_picture, path.read_bytes()
    assert refused


@pytest.mark.parametrize("shape", [b"(-1, 6, 6)", b"(12,-6,-6)", b"(9" + b"9" * 30 + b",6,6)"])
def test_impossible_sides(tmp_path, refusal, grey, labels, shape):
    content = saved(np.save, grey).replace(b"(12, 6, 6), }" + b" " * 30, (shape + b"}").ljust(43))
    (tmp_path / "x.npy").write_bytes(content), np.save(tmp_path / "y.npy", labels)
    assert refusal(tmp_path / "x.npy").startswith("x.npy: the .npy header is damaged")


def test_an_unknown_zip_method(tmp_path, refusal, grey, labels):
    content = bytearray(saved(np.savez, x=grey, y=labels))
    content[content.index(b"PK\1\2") + 10] = 99
    (tmp_path / "d.npz").write_bytes(content)
    assert refusal(tmp_path / "d.npz").startswith("d.npz: the archive cannot be unpacked")


@pytest.mark.parametrize("cell", ["131\x1c", "7" * 26, "7" * 5000])
@pytest.mark.parametrize("column", [0, 3])
def test_a_cell_that_only_looks_like_a_number(tmp_path, cell, column):
    rows = [[str(n), str(n % 2), "1", "2", "3", str(9 * n)] for n in range(10)]
    rows[0][column] = cell
    (path := tmp_path / "a.csv").write_text("\n".join(map(",".join, rows)), encoding="utf-8")
    with pytest.raises(sw.DataError, match=r"a\.csv"):
        sw.load_data(path, shape="3x3")
