"""A whole vocabulary, scored against its base by the search's judge."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from ..data.load import Data
from ..errors import SightwordError
from ..graph.graph import Graph
from ..graph.heads import head_named
from ..graph.layers import Detector
from ..models import fitting
from ..models.reading import data_for
from ..models.scoring.compare import Progress
from ..models.workers import Workers
from ..runtime.precision import single_precision
from .evaluate.halving import Halving
from .objectives.features import FeatureObjective
from .objectives.page import PageObjective
from .propose.candidates import Vocabulary, call_of, frame_of
from .settings import Settings

if TYPE_CHECKING:
    import pandas as pd

MOST_RANKED = 1_000_000
_SURE = 50
"""So many of the best are measured on all the images."""


@single_precision()
@torch.no_grad()
def rank(
    vocabulary: Vocabulary,
    data: Data,
    head: str | None,
    device: str,
    progress: Progress | None,
) -> "pd.DataFrame":
    """See ``Vocabulary.rank``."""
    if not 0 < len(vocabulary) <= MOST_RANKED:
        raise SightwordError(
            f"1 to {MOST_RANKED:,} candidates can be ranked, not {len(vocabulary):,}; take a sample"
        )
    fitting.check_device(device)
    candidates, report = [*vocabulary], progress or (lambda *_: None)
    base: Graph = candidates[0].base
    config = base.head if head in (None, base.head.kind) else head_named(head)
    dataset = data_for(base, data)
    fitting.checked_graph(base, None, dataset.preprocessing.shape[1:])
    report("fitting the base", 0, None)
    kind = PageObjective if config.kind == "votes" else FeatureObjective
    objective = kind(base, config, dataset, Settings(), vocabulary, device)
    frame, present = objective.first.frame, objective.first.detectors
    pooling = objective.proposer(frame).plain
    detectors = [Detector(node=c.node, call=call_of(c), pooling=pooling) for c in candidates]
    judge = objective.held_out.judge(frame, present, 0)

    def tick() -> None:
        report("ranking", *halving.progress)

    # On a page, each candidate is judged in its best rectangle.
    most = 1 if config.kind == "votes" else None
    halving = Halving(Workers(objective.held_out.images), judge, frame.alone, most, tick)
    halving.run(detectors)
    halving.settle(_SURE)
    report("ranking", halving.progress[1], halving.progress[1])
    loss = max(float(judge.losses[: judge.sample.fitted].mean()), 1e-9)
    found: Sequence[tuple[float, int]] = [halving.seen[each][1:3] for each in detectors]
    table = frame_of(candidates)
    table.insert(1, "gain", [gain / loss for gain, _ in found])
    table.insert(2, "images", [images for _, images in found])
    return table.sort_values("gain", ascending=False, kind="stable")
