"""The things that can be probed: modules, specs, fitted models and baselines, live or on disk."""

import importlib
import pickle
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ...compiler.spec_files import Spec
from ...errors import ModelError, SightwordError
from ...graph.graph import Graph
from ...graph.nodes import Word
from ...models.baselines.baseline import Baseline
from ...models.container import format_of
from ...models.model import Model
from ...models.opener import Opened, open_one
from ...runtime.network import Network
from .layers import Kernels, LayerReader, ModuleReader, Preprocess, no_such_layer

Probed = nn.Module | Baseline | Model | Spec
SOBEL_X = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.float32)


class SpecReader(LayerReader):
    """Reads a spec's maps as a later layer would: before crop, pooling and normalisation."""

    module: Network

    def __init__(
        self, spec: Graph | Network, layer: str | None, preprocess: Preprocess | None
    ) -> None:
        super().__init__(
            spec if isinstance(spec, Network) else Network(spec, measured=True), preprocess
        )
        self.graph = self.module.graph
        names = [each.name for each in self.graph.layers]
        self.layer = names[0] if layer is None else str(layer).casefold()
        if self.layer not in names:
            raise no_such_layer(str(layer), names)
        self.sentences = [each for each in self.graph.sentences if each.layer.name == self.layer]

    def names(self, count: int) -> tuple[str, ...]:
        return tuple(sentence.label for sentence in self.sentences)

    def kernels(self, count: int) -> Kernels:
        return tuple(_sobel(sentence.detector.node) for sentence in self.sentences)

    def every_layer(self, images: NDArray[Any]) -> list[Tensor]:
        with torch.no_grad():
            return list(self.module.maps(self.as_input(images)).values())

    def _read(self, batch: Tensor) -> Tensor:
        return self.module.maps(batch)[self.layer]


def layer_reader(model: Probed, layer: str | None, preprocess: Preprocess | None) -> LayerReader:
    """A reader of one layer of anything that can be probed."""
    item = open_probed(model).item
    if isinstance(item, Baseline | Model):
        reader = layer_reader(
            item.graph if isinstance(item, Model) else item.network, layer, preprocess
        )
        reader.channels, reader.size = item.preprocessing.channels, item.preprocessing.shape[1:]
        return reader
    if isinstance(item, Graph | Network):
        return SpecReader(item, layer, preprocess)
    return ModuleReader(item, layer, preprocess)


def open_probed(model: object) -> Opened:
    return open_one(model, Graph, Model, Baseline, nn.Module)


def open_target(target: str, weights: Path | None = None) -> Opened:
    """What a command line names: anything that the opener takes, or ``source:name`` in Python."""
    source, _, name = target.rpartition(":")
    if source and all(map(str.isidentifier, name.split("."))) and not Path(target).exists():
        module = _import_module(source, name)
        if weights is not None:
            _load_weights(module, weights)
        return Opened(module, target)
    suffix = Path(target).suffix.lower()
    if suffix == ".py":
        raise ModelError(f"say which module in the file to use, as in {target}:Net")
    pickled = suffix in (".pt", ".pth", ".ckpt")
    if weights is not None or (pickled and not (Path(target).is_file() and format_of(target))):
        raise ModelError(
            "weights need the code of their module: give FILE.py:NAME, and the weights "
            "with --weights"
        )
    return open_probed(Path(target))


def _import_module(source: str, name: str) -> nn.Module:
    is_file = source.lower().endswith(".py")
    if is_file and not Path(source).is_file():
        raise ModelError(f"there is no file {source}")
    # As under `python FILE` or `python -m`, the code can import its neighbours and sees no flags.
    folder, arguments = str(Path(source).parent.resolve() if is_file else Path.cwd()), sys.argv
    sys.path.insert(0, folder)
    sys.argv = [source]
    try:
        found: Any = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
        first, *rest = name.split(".")
        if first not in found:
            raise ModelError(f"{source} defines no {first}")
        found = found[first]
        for attribute in rest:
            found = getattr(found, attribute)
        if callable(found) and not isinstance(found, nn.Module):
            # Weights that are left random are at least the same from run to run.
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)
                found = found()
    except SightwordError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"cannot load {source}:{name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
        sys.argv = arguments
    if not isinstance(found, nn.Module):
        raise ModelError(f"{source}:{name} gives a {type(found).__name__}, not a torch module")
    return found


def _load_weights(module: nn.Module, path: Path) -> None:
    path.open("rb").close()  # safetensors' own errors do not name the file.
    try:
        if path.suffix.lower() == ".safetensors":
            state = load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, SafetensorError) as error:
        raise ModelError(
            f"{path} holds no plain weights; save them with torch.save(module.state_dict(), path)"
        ) from error
    for key in ("state_dict", "model_state_dict", "model"):
        if isinstance(state, Mapping) and isinstance(state.get(key), Mapping):
            state = state[key]  # type: ignore[assignment]
    try:
        module.load_state_dict(state)
    except (RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise ModelError(f"the weights in {path} do not fit the module: {cause}") from error


def _sobel(node: object) -> NDArray[np.float32] | None:
    """The derivative in the direction that an edge word prefers. Other detectors have no kernel."""
    if not (isinstance(node, Word) and node.name in ("edge", "rise") and node.scale == 1):
        return None
    turn = np.radians(node.value or 0)
    return np.asarray(np.cos(turn) * SOBEL_X + np.sin(turn) * SOBEL_X.T, np.float32)
