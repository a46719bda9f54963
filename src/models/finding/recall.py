"""Making a page that finds hit a given share of one class's things, at the cost of false finds."""

import math

import numpy as np

from ...errors import DataError
from ..pages import with_lean
from ..recall import Asked, Recall, least_to_find
from .finds import Finder
from .grid import lead_of
from .learner import Fitted
from .seen import SeenPictures


def with_recall(
    fitted: Fitted, finder: Finder, aside: SeenPictures, wanted: Asked
) -> tuple[Fitted, Recall]:
    """``wanted`` counts its class without ``clear``. The pictures ``aside`` steered nothing."""
    index = wanted.index

    def peaks(row: int) -> tuple[np.ndarray, float]:
        """Of the class's lead: near each of its things, and in the whole picture."""
        seen = aside[row]
        lead = lead_of(finder.points(seen.pixels), index, seen.ignored)
        return seen.truth.peaks(index, lead), float(lead.max())

    found = [*aside.each(peaks, np.arange(len(aside)))]
    own = np.concatenate([things for things, _ in found]).astype(float)
    others = np.array([highest for things, highest in found if not len(things)])
    if not len(own := own[np.isfinite(own)]):
        raise DataError(f"no training picture of {wanted.name!r} can be held out to set its recall")
    needed = 1e-3 - least_to_find(own, wanted, "marked thing")
    lean = needed if fitted.network else math.ceil(needed)
    recall = Recall(
        name=wanted.name,
        wanted=wanted.share,
        lean=lean / finder.head.temperature,
        found=(own + lean > 0).mean(),
        false_alarms=(others + lean > 0).sum() / max(len(others), 1),
        images=len(aside),
    )
    if fitted.network:
        return fitted._replace(network=fitted.network.leaning(index + 1, lean)), recall
    return fitted._replace(graph=with_lean(fitted.graph, index, recall.lean)), recall
