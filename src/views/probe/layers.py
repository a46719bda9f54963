"""Reading one layer's maps, from a spec or from any torch module."""

import difflib
import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...errors import ModelError
from ...wording import counted, listed

Preprocess = Callable[[Tensor], Tensor]
Kernels = tuple[NDArray[np.float32] | None, ...]
PIXELS_AT_ONCE = 2**17
_CHANNELS_LAST = (nn.Linear, nn.LayerNorm)


class LayerReader:
    """Calling it turns (N, C, H, W) images in 0..1 into a layer's maps after ReLU.

    The maps are (N, channel, h, w), on the CPU. ``size`` and ``channels`` are what the model
    is known, or else assumed, to take.
    """

    layer: str
    size: tuple[int, int] = (28, 28)
    channels: int = 1

    def __init__(self, module: nn.Module, preprocess: Preprocess | None) -> None:
        self.module = module
        self.preprocess = preprocess

    def __call__(self, images: NDArray[Any]) -> Tensor:
        step = max(1, PIXELS_AT_ONCE // (images.shape[2] * images.shape[3]))
        with _evaluating(self.module), torch.no_grad():
            parts = [
                self._read(self.as_input(images[start : start + step])).cpu().float()
                for start in range(0, len(images), step)
            ]
        maps = torch.cat(parts)
        if not maps.isfinite().all():
            raise ModelError(f"layer {self.layer} gave values that are NaN or infinite")
        return maps

    def as_input(self, images: NDArray[Any]) -> Tensor:
        """The images as the module takes them: preprocessed, on its device and in its dtype."""
        tensors = itertools.chain(self.module.parameters(), self.module.buffers())
        like = next((tensor for tensor in tensors if tensor.is_floating_point()), torch.empty(0))
        batch = torch.from_numpy(np.array(images))
        batch = (batch / 255 if batch.dtype == torch.uint8 else batch).to(like)
        return batch if self.preprocess is None else self.preprocess(batch).to(like)

    def names(self, count: int) -> tuple[str, ...]:
        """What to call each of the layer's channels."""
        return tuple(map(str, range(count)))

    def kernels(self, count: int) -> Kernels:
        """Each channel's weights as a picture, where it has any. Call the reader first."""
        return (None,) * count

    def _read(self, batch: Tensor) -> Tensor:
        raise NotImplementedError


class ModuleReader(LayerReader):
    """Reads a named submodule's output through a hook that lasts for one forward pass."""

    def __init__(self, module: nn.Module, layer: str | None, preprocess: Preprocess | None) -> None:
        super().__init__(module, preprocess)
        if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
            raise ModelError("a TorchScript module takes no hooks; probe the module it came from")
        parts = dict(module.named_modules(remove_duplicate=False))
        convolutions = {name: part for name, part in parts.items() if isinstance(part, nn.Conv2d)}
        self.convolutions = set(convolutions.values())
        self.channels = next((part.in_channels or 1 for part in convolutions.values()), 1)
        self.convolution: nn.Conv2d | None = None
        name = next(iter(convolutions), "") if layer is None else str(layer)
        self.layer = name or type(module).__name__
        self.call: int | None = None
        stem, _, number = name.rpartition(":")
        if name not in parts and stem in parts and number.isdecimal():
            name, self.call = stem, int(number)
        if name not in parts:
            raise no_such_layer(name, [part for part in parts if part])
        self.name, self.target = name, parts[name]

    def kernels(self, count: int) -> Kernels:
        if self.convolution is None or self.convolution.out_channels != count:
            return super().kernels(count)
        weights = self.convolution.weight.detach().cpu().float()
        if self.convolution.in_channels == self.channels:
            # The probe is grey, so it meets the sum of a colour kernel's planes.
            return tuple(weights.sum(1).numpy())
        strongest = weights.square().sum((2, 3)).argmax(1)
        return tuple(weights[torch.arange(count), strongest].numpy())

    def _read(self, batch: Tensor) -> Tensor:
        calls: list[tuple[Tensor | None, nn.Conv2d | None]] = []
        latest: list[Any] = [None]

        def note(module: nn.Module, _: object, __: object) -> None:
            latest[0] = module

        def keep(_: nn.Module, __: object, output: object) -> None:
            # relu() copies, so a later in-place operation cannot change what was read.
            tensor = _first_tensor(output)
            calls.append((None if tensor is None else tensor.float().relu(), latest[0]))

        with ExitStack() as hooks:
            for each in self.convolutions:
                hooks.enter_context(each.register_forward_hook(note))
            hooks.enter_context(self.target.register_forward_hook(keep))
            try:
                self.module(batch)
            except Exception as error:
                _, channels, height, width = batch.shape
                raise ModelError(
                    f"the module failed on {height}×{width} images of "
                    f"{counted(channels, 'channel')} (are those the size and channels that it "
                    f"takes?): {type(error).__name__}: {error}"
                ) from error
        output, convolution = calls[self._which(len(calls))]
        if output is None:
            raise ModelError(f"layer {self.layer} returns no tensor")
        flat = output.ndim != 4 or isinstance(self.target, _CHANNELS_LAST)
        self.convolution = None if flat else convolution
        return self._as_maps(output, len(batch))

    def _which(self, calls: int) -> int:
        name = self.name
        if calls == 0:
            raise ModelError(f"layer {name} is never called when the module runs")
        if self.call is None and calls > 1:
            raise ModelError(
                f"layer {name} is called {'twice' if calls == 2 else f'{calls} times'} in one "
                f"forward pass; say which call, from {name}:1 to {name}:{calls}"
            )
        if self.call is not None and not 1 <= self.call <= calls:
            raise ModelError(f"there is no call {self.layer}; they run from 1 to {calls}")
        return (self.call or 1) - 1

    def _as_maps(self, output: Tensor, count: int) -> Tensor:
        if output.ndim not in (1, 2, 3, 4) or len(output) != count or output.numel() == 0:
            raise ModelError(
                f"layer {self.layer} returns shape {tuple(output.shape)} for {count} images, "
                "which is not a set of maps, tokens or values for each image"
            )
        if output.ndim <= 2:
            return output.reshape(count, -1, 1, 1)
        if output.ndim == 3:
            first = isinstance(self.target, nn.Conv1d | nn.BatchNorm1d)
            return (output if first else output.transpose(1, 2))[:, :, None]
        return output.permute(0, 3, 1, 2) if isinstance(self.target, _CHANNELS_LAST) else output


def no_such_layer(name: str, known: list[str]) -> ModelError:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    rest = (
        f"the layers are {listed(known, 40)}"
        if known
        else "this module has no parts, so name no layer"
    )
    return ModelError(f"there is no layer {name!r}{hint}; {rest}")


def _first_tensor(output: object) -> Tensor | None:
    if isinstance(output, Mapping):
        output = list(output.values())
    if isinstance(output, tuple | list):
        return next((found for found in map(_first_tensor, output) if found is not None), None)
    return output if isinstance(output, Tensor) else None


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode; afterwards each part has its own mode back, a frozen batch norm too."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        for part, _ in modes:
            part.training = False
        yield
    finally:
        for part, mode in modes:
            part.training = mode
