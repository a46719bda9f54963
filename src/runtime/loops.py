"""Repeating a step until nothing changes, in torch itself and in what it records."""

from collections.abc import Callable

import torch
from torch import Tensor


def is_recording() -> bool:
    """Whether torch is compiling, exporting or tracing."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]


def fixed_point(step: Callable[[Tensor], Tensor], start: Tensor, rounds: int) -> Tensor:
    """The maps after so many rounds. A round that changes nothing is the last."""
    if torch.compiler.is_compiling():

        def one_round(done: Tensor, _: Tensor, before: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            after = step(before).contiguous()
            return done + 1, (after != before).any(), after

        state = torch.tensor(0), torch.tensor(True), start.contiguous()
        found: Tensor = torch.while_loop(
            lambda done, moved, _: moved & (done < rounds), one_round, state
        )[2]
        return found
    maps = start
    for _ in range(rounds):
        before, maps = maps, step(maps)
        if not is_recording() and torch.equal(before, maps):  # A trace must fit any image.
            break
    return maps
