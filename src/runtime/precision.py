"""Sightword works in single precision, whatever the program around it has set in torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


@contextmanager
def without_autocast() -> Iterator[None]:
    with ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield


@contextmanager
def single_precision() -> Iterator[None]:
    """For fitting, searching and training. It also decorates a function."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with without_autocast():
            yield
    finally:
        torch.set_default_dtype(before)
