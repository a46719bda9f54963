"""The poolings that the interpreter lacks: counts, and the choice among turned copies.

It gives each copy's values, or a whole map where peaks are counted, and torch does the rest.
"""

import torch
from torch import Tensor

from ...graph.frozen import changed
from ...graph.pooling import Pooling
from ..geometry import cells
from ..plan import Output, Plan
from ..pooling import normalised, of_copies, pool


def is_bare(plan: Plan) -> bool:
    return all(len(each.slots) == 1 and each.pooling.pool != "count" for each in plan.outputs)


def bare(plan: Plan, height: int, width: int) -> Plan:
    """The plan with an output for each copy, no count and no norm."""
    outputs, column = [], 0
    for output in plan.outputs:
        pooling, cell = output.pooling, plan.steps[output.slots[0]].cell
        if pooling.pool == "count":
            pooling = Pooling.model_construct(grid=(cells(height, cell), cells(width, cell)))
        for slot in output.slots:
            outputs.append(
                Output((slot,), pooling, range(column, column := column + pooling.dimensions))
            )
    return Plan(plan.steps, plan.maps, outputs, ready=plan.ready)


def finished(plan: Plan, first: Plan, values: Tensor) -> Tensor:
    """The features of a plan, from those of ``first``, its bare one."""
    parts, done = [], 0
    for output in plan.outputs:
        copies = first.outputs[done : (done := done + len(output.slots))]
        own, pooling = values[:, copies[0].columns.start : copies[-1].columns.stop], output.pooling
        if pooling.pool == "count":
            maps = torch.unflatten(own, 1, (len(copies), *copies[0].pooling.grid)).transpose(0, 1)
            whole = torch.unflatten(
                pool(maps, changed(pooling, regions=None)), 1, (len(copies), -1)
            )
            kept = [row * pooling.grid[1] + column for row, column in pooling.regions or ()]
            own = (whole[:, :, kept] if kept else whole).flatten(1)
        parts.append(of_copies(own, output, pooling.dimensions))
    return normalised(torch.cat(parts, dim=1), plan.norms)
