"""How well finds agree with marks: by pictures, by things, by pixels and by counts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .truth import Tally

MEASURES = {
    "agreement": "Agreement is the F1 of pixels, or for boxes and dots that of finds. If some"
    " pictures are clear, it is the mean of that and the average precision of pictures.",
    "count-accuracy": "Count accuracy is 100%, less the count error as a share of the count.",
    "made-up-faults-found": "Real faults may be easier or harder to find.",
}
"""What the figures of a build mean."""
_MIXED = 0.1
"""From this share of clear pictures, telling them from the marked ones is an aim."""


@dataclass(frozen=True)
class ClassScore:
    marked: int
    hit: int
    """The marked things that a find of their class touches."""
    finds: int
    false: int
    """The finds that touch no thing of their class."""
    count_error: float
    """The mean difference, in a picture, between the things counted and those marked."""
    pixel_f1: float | None
    """Within the tolerance. None if things are marked by boxes or dots."""

    @property
    def f1(self) -> float:
        """Of finds. Each true one counts for one thing, so a blanket over many scores low."""
        return 2 * min(self.hit, self.finds - self.false) / max(self.marked + self.finds, 1)

    @property
    def agreement(self) -> float:
        """The F1 of pixels, or for boxes and dots that of finds."""
        return self.f1 if self.pixel_f1 is None else self.pixel_f1


@dataclass(frozen=True)
class FindingScore:
    pictures: int
    marked_pictures: int
    caught: int
    """The marked pictures that have a find."""
    false_alarms: int
    """The clear pictures that have one."""
    average_precision: float | None
    area_under_roc: float | None
    """Of pictures, ranked by their highest points. None unless some are marked and some clear."""
    classes: dict[str, ClassScore]

    def to_dict(self) -> dict[str, Any]:
        found = asdict(self)
        for name, each in self.classes.items():
            found["classes"][name]["f1"] = each.f1
        return found


class Tallies(NamedTuple):
    """Of some pictures."""

    names: Sequence[str]
    counts: NDArray[np.int64]
    """(pictures, classes, tallies)."""
    highest: NDArray[np.float64]
    is_marked: NDArray[np.bool_]

    @classmethod
    def of(cls, names: Sequence[str], rows: Sequence[tuple[Any, float, bool]]) -> "Tallies":
        counts, highest, is_marked = map(np.array, zip(*rows, strict=True))
        return cls(names, counts, highest, is_marked)

    def take(self, rows: NDArray[np.int64]) -> "Tallies":
        return Tallies(self.names, self.counts[rows], self.highest[rows], self.is_marked[rows])

    def score(self) -> FindingScore:
        from sklearn.metrics import roc_auc_score

        truth, alarms = self.is_marked, self.highest > 0
        has_both = 0 < truth.sum() < len(truth)
        return FindingScore(
            pictures=len(truth),
            marked_pictures=int(truth.sum()),
            caught=int(alarms[truth].sum()),
            false_alarms=int(alarms[~truth].sum()),
            average_precision=self.average_precision if has_both else None,
            area_under_roc=float(roc_auc_score(truth, self.highest)) if has_both else None,
            classes={name: class_score(self.counts[:, n]) for n, name in enumerate(self.names)},
        )

    @property
    def average_precision(self) -> float:
        """The mean, over the marked pictures, of the precision among those that rank as high."""
        own = self.highest[self.is_marked]
        marked, every = (len(a) - np.searchsorted(np.sort(a), own) for a in (own, self.highest))
        return float((marked / every).mean()) if len(own) else 0.0

    def agreement(self, with_pictures: bool) -> float:
        """The classes' mean F1; ``with_pictures``, the mean of that and the average precision."""
        scores = [class_score(own) for own in self.counts.swapaxes(0, 1)]
        f1 = float(np.mean([each.agreement for each in scores if each.marked] or 0))
        return (f1 + self.average_precision) / 2 if with_pictures else f1

    @property
    def count_accuracy(self) -> float:
        """1, less the count error as a share of the count; the mean of the classes."""
        marked, counted = self.counts[..., Tally.MARKED], self.counts[..., Tally.COUNTED]
        errors = np.abs(counted - marked).sum(axis=0) / marked.sum(axis=0).clip(min=1)
        return float((1 - errors).clip(min=0).mean())


def is_mixed(is_marked: Sequence[bool] | NDArray[np.bool_]) -> bool:
    return bool(0 < np.mean(is_marked) <= 1 - _MIXED)


def class_score(counts: NDArray[np.int64]) -> ClassScore:
    """From (pictures, tallies)."""
    total = counts.sum(axis=0).tolist()
    precision = total[Tally.TRUE_PIXELS] / max(total[Tally.FOUND_PIXELS], 1)
    recall = total[Tally.HIT_PIXELS] / max(total[Tally.MARKED_PIXELS], 1)
    f1 = 2 * precision * recall / (precision + recall or 1)
    return ClassScore(
        marked=total[Tally.MARKED],
        hit=total[Tally.HIT],
        finds=total[Tally.FINDS],
        false=total[Tally.FINDS] - total[Tally.TRUE],
        count_error=float(np.abs(counts[:, Tally.COUNTED] - counts[:, Tally.MARKED]).mean()),
        pixel_f1=f1 if total[Tally.MARKED_PIXELS] > total[Tally.BOXED_PIXELS] else None,
    )
