"""The model file: safetensors, with everything that is not a tensor as JSON in its metadata."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ..data.preprocessing import Preprocessing
from ..errors import ModelError
from ..files import replacing
from ..graph.diagnostics import SpecError
from ..graph.graph import Graph
from ..runtime.heads import Head, restore_head

FORMAT = "sightword-model"
VERSION = 1


class Parts(NamedTuple):
    graph: Graph
    preprocessing: Preprocessing
    head: Head
    classes: tuple[str, ...]
    seen: NDArray[np.int64]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid")

    graph: dict[str, Any]
    preprocessing: Preprocessing
    classes: tuple[str, ...]


def write_model(path: str | os.PathLike[str], parts: Parts) -> None:
    record = json.dumps(
        {
            "graph": json.loads(parts.graph.to_json()),
            "preprocessing": parts.preprocessing.model_dump(),
            "classes": parts.classes,
        }
    )
    state = parts.head.state_dict()
    tensors = {f"head.{name}": value.cpu().clone() for name, value in state.items()}
    tensors["seen"] = torch.tensor(parts.seen)
    metadata = {"format": FORMAT, "version": str(VERSION), "record": record}
    content = save(tensors, metadata | {"sha256": _checksum(record, tensors)})
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as safetensors does, which no spec can."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def read_model(path: str | os.PathLike[str]) -> Parts:
    Path(path).open("rb").close()  # safetensors' own errors do not name the file.
    if not is_model_file(path):
        what = "a spec, not a model" if Path(path).suffix == ".sight" else "not a Sightword model"
        raise ModelError(f"{path} is {what}; `sightword fit` writes models")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            # Clones, so that the model outlives whatever happens to the mapped file.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError:
        raise ModelError(f"{path} is damaged: it is cut short, or its header is wrong") from None
    record = metadata.get("record", "")
    if metadata.get("sha256") != _checksum(record, tensors):
        raise ModelError(f"{path} is damaged: its contents do not match their checksum")
    try:
        return _restore(record, tensors)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except SpecError as error:
        cause = f"{error.diagnostics[0].file}: {error.diagnostics[0].reason}"
    except ModelError as error:
        cause = str(error)
    raise ModelError(f"{path} cannot be read ({cause}); a newer Sightword may have written it")


def _check_format(path: str | os.PathLike[str], metadata: Mapping[str, str]) -> None:
    if (found := metadata.get("format", "")) != FORMAT:
        what = f"a {found} file" if found.startswith("sightword") else "some other safetensors file"
        raise ModelError(f"{path} is {what}, not a model from `sightword fit`")
    if (version := metadata.get("version")) != str(VERSION):
        raise ModelError(
            f"{path} is a version {version} model, and this Sightword reads version {VERSION};"
            " upgrade Sightword"
        )


def _restore(text: str, tensors: Mapping[str, torch.Tensor]) -> Parts:
    record = _Record.model_validate_json(text)
    graph = Graph.from_json(json.dumps(record.graph))
    state = {name.removeprefix("head."): value for name, value in tensors.items()}
    seen = state.pop("seen", torch.zeros(0))
    head = restore_head(graph.head, state)
    sizes = (graph.dimensions, len(record.classes), (2,))
    if (head.dimensions, head.n_classes, seen.shape[1:]) != sizes:
        raise ModelError("its tensors do not fit its spec and classes")
    return Parts(graph, record.preprocessing, head, record.classes, seen.long().numpy())


def _checksum(record: str, tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(record.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
