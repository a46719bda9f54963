"""Features written as they are made, in memory that does not grow with their number."""

import csv
import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import SightwordError
from ...files import csv_text, output_suffix, replacing


class Rows(NamedTuple):
    """Features, and for each row its image's name, its label and its part; "" if unknown."""

    features: NDArray[np.float32]
    sources: Sequence[str]
    labels: Sequence[str]
    parts: Sequence[str]


def write_features(path: Path, names: Sequence[str], batches: Iterable[Rows]) -> int:
    """Write a .npz or .csv file, all or nothing, and return the number of rows."""
    writers = {".csv": _write_csv, ".npz": _write_npz}
    if (suffix := output_suffix(path, *writers)) not in writers:
        raise SightwordError(f"cannot write {path}: features go in a .npz or .csv file")
    with replacing(path) as scratch:
        return writers[suffix](scratch, names, batches)


def csv_line(cells: Iterable[str]) -> str:
    """Users' texts as CSV cells, without a line end. Undecodable file names are spelled out."""
    line = io.StringIO()
    csv.writer(line).writerow(map(csv_text, cells))
    return line.getvalue().removesuffix("\r\n").encode(errors="backslashreplace").decode()


def _write_csv(path: Path, names: Sequence[str], batches: Iterable[Rows]) -> int:
    count, numbers = 0, ",%.9g" * len(names) + "\n"  # Nine digits restore a float32 exactly.
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(["source", "label", "part", *names]) + "\n")
        for batch in batches:
            for values, *texts in zip(*batch, strict=True):
                file.write(csv_line(texts) + numbers % tuple(values.tolist()))
            count += len(batch.features)
    return count


def _write_npz(path: Path, names: Sequence[str], batches: Iterable[Rows]) -> int:
    """An array's header holds its length, so the rows wait in unnamed files until it is known."""
    with ExitStack() as stack:
        archive = stack.enter_context(zipfile.ZipFile(path, "w"))
        features, *texts = (
            stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for _ in Rows._fields
        )
        count, widths = 0, [0] * len(texts)
        for batch in batches:
            features.write(np.ascontiguousarray(batch.features, "<f4").data)
            count += len(batch.features)
            for index, column in enumerate(batch[1:]):
                texts[index].write(json.dumps(list(column)).encode() + b"\n")
                widths[index] = max(widths[index], *map(len, column))
        features.seek(0)
        with _member(archive, "features", "<f4", (count, len(names))) as member:
            shutil.copyfileobj(features, member, 1 << 20)
        archive.compression, archive.compresslevel = zipfile.ZIP_DEFLATED, 1
        array = np.array(names)
        with _member(archive, "names", array.dtype.str, array.shape) as member:
            member.write(array.tobytes())
        for key, spool, width in zip(Rows._fields[1:], texts, widths, strict=True):
            if width:
                spool.seek(0)
                with _member(archive, key, f"<U{width}", (count,)) as member:
                    for line in spool:
                        member.write(np.array(json.loads(line), f"<U{width}").tobytes())
    return count


def _member(archive: zipfile.ZipFile, key: str, dtype: str, shape: tuple[int, ...]) -> IO[bytes]:
    member = archive.open(f"{key}.npy", "w", force_zip64=True)
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member, header)
    return member
