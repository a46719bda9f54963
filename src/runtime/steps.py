"""Runs a list of steps in torch, like ones together."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .combinators import combine
from .geometry import cells
from .loops import fixed_point
from .plan import LOOP_CEILING, Loop, Step, needed
from .words import Toned, measure


class Maps:
    """The maps made so far, kept in the stacks that made them."""

    def __init__(self) -> None:
        self._places: dict[int, tuple[int, int]] = {}
        self._stacks: list[Tensor] = []

    def put(self, slots: list[int], stack: Tensor) -> None:
        self._places.update({slot: (len(self._stacks), row) for row, slot in enumerate(slots)})
        self._stacks.append(stack)

    def stack(self, slots: list[int]) -> Tensor:
        """The given maps as one stack; a view where they already lie in a row."""
        runs: list[list[int]] = []
        for index, row in map(self._places.__getitem__, slots):
            if runs and runs[-1][0] == index and runs[-1][2] == row:
                runs[-1][2] += 1
            else:
                runs.append([index, row, row + 1])
        parts = [self._stacks[index][start:stop] for index, start, stop in runs]
        return parts[0] if len(parts) == 1 else torch.cat(parts)


def like_steps(steps: Sequence[Step], wanted: Collection[int]) -> list[list[int]]:
    """The steps needed, in groups that one torch call can do together, in a workable order."""
    depths: dict[int, int] = {}
    groups: dict[tuple[int, Hashable], list[int]] = defaultdict(list)
    for slot in needed(steps, wanted):
        step = steps[slot]
        depths[slot] = 1 + max((depths[source] for source in step.inputs), default=0)
        likeness: Hashable = len(step.inputs), step.values
        if step.word:
            likeness = step.inputs, step.word.name, *step.word.style.values()
        elif step.loop:
            likeness = step.inputs, step.loop
        groups[depths[slot], (step.operation, step.cell, likeness)].append(slot)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def run_steps(
    steps: Sequence[Step],
    groups: list[list[int]],
    images: Tensor,
    luma: Tensor,
    given: Sequence[Tensor] = (),
) -> Maps:
    """``given`` are the maps that a loop hands to one round."""
    made = Maps()
    pictures: dict[Hashable, Toned] = {}
    for group in groups:
        own = [steps[slot] for slot in group]
        first = own[0]
        if word := first.word:
            tone = word.scale, word.gamma, word.light
            if (first.inputs, tone) not in pictures:
                picture = made.stack([*first.inputs]).transpose(0, 1) if first.inputs else images
                pictures[first.inputs, tone] = Toned(picture, luma, *tone)
            words = [step.word for step in own if step.word]
            made.put(group, measure(pictures[first.inputs, tone], words))
        elif first.loop:
            # Copied, since an exported loop may not read two views of one tensor.
            inputs = [made.stack([slot]).clone() for slot in first.inputs]
            results = _looped(first.loop, inputs, _zeros(images, first.cell), luma)
            made.put(group, torch.cat([results[int(step.values[0])] for step in own]))
        elif first.operation == "given":
            made.put(group, given[int(first.values[0])])
        elif first.operation == "border":
            made.put(group, _border(_zeros(images, first.cell)))
        else:
            columns = zip(*(step.inputs for step in own), strict=True)
            made.put(group, combine(first, [made.stack(list(slots)) for slots in columns]))
    return made


def _zeros(images: Tensor, cell: int) -> Tensor:
    height, width = (cells(side, cell) for side in images.shape[2:])
    return images[None, :, 0, :height, :width] * 0


def _border(zeros: Tensor) -> Tensor:
    """Padded with 0 and not with 1, which OpenCV cannot always read in an export."""
    inner = functional.pad(zeros + 1, (1, 1, 1, 1))
    return 1 - inner[..., :-2, :-2] * inner[..., 2:, 2:]


def _looped(loop: Loop, inputs: list[Tensor], zeros: Tensor, luma: Tensor) -> list[Tensor]:
    groups = like_steps(loop.steps, loop.results)

    def one_round(before: Tensor) -> Tensor:
        made = run_steps(loop.steps, groups, before, luma, [*before.split(1), *inputs])
        return made.stack([*loop.results]).clamp(max=LOOP_CEILING)

    return [*fixed_point(one_round, torch.cat([zeros] * len(loop.results)), loop.rounds).split(1)]
