"""The file of a model or baseline: safetensors, with the rest as JSON in its metadata."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import ModelError
from ..files import check_binary, is_safetensors, write_bytes

Format = Literal["model", "baseline"]
VERSIONS = {"model": ("1", "2"), "baseline": ("1",)}
"""Those that are read. The last is written."""
_WRITERS = {"model": "`sightword fit`", "baseline": "`sightword baseline -o`"}


def write_container(
    path: str | os.PathLike[str], format: Format, record: str, tensors: Mapping[str, Tensor]
) -> None:
    check_binary(path)
    layout = torch.contiguous_format
    kept = {name: value.cpu().clone(memory_format=layout) for name, value in tensors.items()}
    metadata = {"format": f"sightword-{format}", "version": VERSIONS[format][-1], "record": record}
    write_bytes(path, save(kept, metadata | {"sha256": _checksum(record, kept)}))


def format_of(path: str | os.PathLike[str]) -> str | None:
    """What a safetensors file says that it is; None for any other file."""
    if not is_safetensors(path):
        return None
    with _opened(path) as file:
        return str((file.metadata() or {}).get("format", ""))


def read_container(path: str | os.PathLike[str], format: Format) -> tuple[str, dict[str, Tensor]]:
    """The record and the tensors."""
    if (found := format_of(path)) is None:
        what = "a spec, not a" if Path(path).suffix == ".sight" else "not a Sightword"
        raise ModelError(f"{path} is {what} {format}; {_WRITERS[format]} writes {format}s")
    if found != f"sightword-{format}":
        what = f"a {found} file" if found.startswith("sightword") else "some other safetensors file"
        raise ModelError(f"{path} is {what}, not a {format} from {_WRITERS[format]}")
    with _opened(path) as file:
        metadata = file.metadata()
        check_version(str(path), format, metadata.get("version"))
        # Clones, so that the model outlives whatever happens to the mapped file.
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    record = metadata.get("record", "")
    # The first release wrote baselines without a checksum.
    if ("sha256" in metadata or format == "model") and (
        metadata.get("sha256") != _checksum(record, tensors)
    ):
        raise ModelError(f"{path} is damaged: its contents do not match their checksum")
    return record, tensors


def check_version(name: str, format: Format, version: str | None) -> None:
    if version not in VERSIONS[format]:
        raise ModelError(
            f"{name} is a version {version} {format}, and this Sightword reads version"
            f" {VERSIONS[format][-1]}; upgrade Sightword"
        )


def part_of(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[Any]:
    try:
        with _in_utf8(path) as name, safe_open(name, "pt") as file:
            yield file
    except SafetensorError:
        raise ModelError(f"{path} is damaged: it is cut short, or its header is wrong") from None


@contextmanager
def _in_utf8(path: str | os.PathLike[str]) -> Iterator[str]:
    """A name for the file that safetensors takes: its own, or that of a link to it."""
    if not re.search("[\udc80-\udcff]", os.fspath(path)):
        yield os.fspath(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "model")).symlink_to(Path(path).resolve())
        yield str(link)


def _checksum(record: str, tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(record.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
