"""Arrays in IDX, .npy and .npz files, read a few rows at a time and never unpickled."""

import gzip
import lzma
import math
import struct
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError
from ..prepare.axes import Shape, written

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that may be gzipped. Damage met while reading it becomes a DataError."""
    try:
        with path.open("rb") as file:
            head = file.peek(64)[:64]
            if not head:
                raise DataError(f"{path}: the file is empty")
            if head.lower().lstrip(b"\xef\xbb\xbf \r\n\t").startswith((b"<!do", b"<htm", b"<?xml")):
                raise DataError(f"{path}: this is an HTML page, not data; download the file again")
            if head.startswith(b"version https://git-lfs"):
                raise DataError(f"{path}: this is a Git LFS pointer, not data; run git lfs pull")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if head[:2] == b"\x1f\x8b" else file
    except EOFError:
        raise DataError(f"{path}: the archive is truncated; it ends before its data do") from None
    except (gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: the archive is truncated or damaged ({error})") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from None


@dataclass(frozen=True)
class Stored:
    """An array of which only the header has been read."""

    key: str  # Its name within a folder or an archive.
    name: str  # Its name in messages.
    shape: Shape
    dtype: np.dtype[Any]
    opener: Opener
    offset: int
    fortran: bool = False

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 0

    def rows(self, step: int) -> Iterator[NDArray[Any]]:
        if self.dtype.hasobject:
            raise DataError(
                f"{self.name}: it holds pickled Python objects, which are never loaded; save"
                " numbers, or text as array.astype(str)"
            )
        with self.opener() as file:
            file.read(self.offset)
            if self.fortran:  # Its rows are scattered over the whole file.
                whole = self._read(file, math.prod(self.shape)).reshape(self.shape, order="F")
            for start in range(0, len(self), step):
                shape = (min(step, len(self) - start), *self.shape[1:])
                if self.fortran:
                    yield whole[start : start + step]
                else:
                    yield self._read(file, math.prod(shape)).reshape(shape)
            if file.read(1):
                raise DataError(f"{self.name}: {self._promise()}, but the file holds more")

    def _read(self, file: IO[bytes], values: int) -> NDArray[Any]:
        # In pieces, so that a header that lies cannot make us allocate what it promises.
        data, wanted = bytearray(), values * self.dtype.itemsize
        while len(data) < wanted:
            if not (piece := file.read(min(wanted - len(data), 2**24))):
                raise DataError(
                    f"{self.name}: {self._promise()}, but the file ends after"
                    f" {(file.tell() - self.offset) // self.dtype.itemsize:,}; it is truncated or"
                    " the header is wrong"
                )
            data += piece
        return np.frombuffer(data, self.dtype)

    def _promise(self) -> str:
        return f"the header promises {written(self.shape)} values"


def is_idx(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in IDX_TYPES and head[3] > 0


def is_array_file(path: Path) -> bool:
    """Whether the name of a file says IDX, .npy or .npz."""
    name = Path(path.name.lower().removesuffix(".gz"))
    return name.suffix in (".npy", ".npz") or any(
        mark in (name.suffix or name.name) for mark in ("ubyte", "idx")
    )


def arrays_in(path: Path) -> list[Stored]:
    """Every array in a file, whose first bytes say what kind it is."""
    whole = partial(open_bytes, path)
    with whole() as file:
        head = file.read(4)
        if is_idx(head):
            sides = file.read(4 * head[3])
            if len(sides) < 4 * head[3]:
                raise DataError(f"{path}: the file is truncated; it ends inside its IDX header")
            shape, dtype = struct.unpack(f">{head[3]}I", sides), np.dtype(IDX_TYPES[head[2]])
            return [Stored(path.name, str(path), shape, dtype, whole, file.tell())]
        if head == b"\x93NUM":
            return [_npy(path.name, str(path), whole)]
        if head[:2] != b"PK":
            raise DataError(
                f"{path}: not a picture, nor an IDX, .npy, .npz or .csv file"
                f" (it starts with {head!r})"
            )
    with _open_archive(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
    if not members:
        raise DataError(f"{path}: the archive holds no arrays; if it holds pictures, unpack it")
    return [
        _npy(member[:-4], f"{path}[{member[:-4]}]", partial(_open_member, path, member))
        for member in members
    ]


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    with open_bytes(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except DataError:
            raise
        # An unknown method, a password, or a name or offset that cannot be.
        except (RuntimeError, ValueError, OverflowError, OSError, lzma.LZMAError) as error:
            raise DataError(f"{path}: the archive cannot be unpacked ({error})") from None


@contextmanager
def _open_member(path: Path, member: str) -> Iterator[IO[bytes]]:
    with _open_archive(path) as archive, archive.open(member) as inner:
        yield inner


def _npy(key: str, name: str, opener: Opener) -> Stored:
    npy = np.lib.format
    with opener() as file:
        try:
            first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            with warnings.catch_warnings(action="ignore"):
                shape, fortran, dtype = read_header(file)
        except (ValueError, SyntaxError, TypeError, OverflowError, tokenize.TokenError):
            raise DataError(f"{name}: the .npy header is truncated or damaged") from None
        if not all(0 <= side < 2**40 for side in shape) or dtype.shape or not dtype.itemsize:
            raise DataError(f"{name}: the .npy header is damaged; it promises {shape} of {dtype}")
        return Stored(key, name, shape, dtype, opener, file.tell(), fortran)
