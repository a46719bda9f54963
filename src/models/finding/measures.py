"""How well finds agree with marks: by pictures, by things, by pixels and by counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.marked.things import Thing
from .finds import Finds

TOLERANCE = 2
"""In pixels. A mark that is drawn by hand is seldom truer than this."""


@dataclass(frozen=True)
class ClassScore:
    marked: int
    hit: int
    """The marked things that a find of their class touches."""
    finds: int
    false: int
    """The finds that touch no thing of their class."""
    count_error: float
    """The mean difference, in a picture, between the numbers of finds and of marked things."""
    pixel_f1: float | None
    """Within the tolerance. None if things are marked by boxes or dots."""

    @property
    def f1(self) -> float:
        """Of finds. Each true one counts for one thing, so a blanket over many scores low."""
        return 2 * min(self.hit, self.finds - self.false) / max(self.marked + self.finds, 1)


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


def measured(
    answers: Iterable[tuple[Finds, Sequence[Thing]]], names: Sequence[str]
) -> FindingScore:
    from sklearn.metrics import average_precision_score, roc_auc_score

    tallies, scores, marked = {name: Counter[str]() for name in names}, [], []
    for finds, things in answers:
        scores.append(finds.score)
        marked.append(bool(things))
        for name, tally in tallies.items():
            tally.update(_tally(finds, name, [thing for thing in things if thing.name == name]))
    truth, alarms = np.array(marked), np.array(scores) > 0
    is_mixed = 0 < truth.sum() < len(truth)
    return FindingScore(
        pictures=len(truth),
        marked_pictures=int(truth.sum()),
        caught=int(alarms[truth].sum()),
        false_alarms=int(alarms[~truth].sum()),
        average_precision=float(average_precision_score(truth, scores)) if is_mixed else None,
        area_under_roc=float(roc_auc_score(truth, scores)) if is_mixed else None,
        classes={name: _class_score(tally, len(truth)) for name, tally in tallies.items()},
    )


def _tally(finds: Finds, name: str, things: Sequence[Thing]) -> dict[str, int]:
    count = finds.counts.get(name, 0)
    tally = {"marked": len(things), "finds": count, "miscounted": abs(count - len(things))}
    tally["exact"] = sum(int(thing.inside.sum()) for thing in things if thing.is_exact)
    tally["boxed"] = sum(int(thing.inside.sum()) for thing in things if not thing.is_exact)
    if not (count or things):
        return tally
    truth = np.zeros(finds.size, bool)
    for thing in things:
        truth[thing.box] |= thing.inside
    found = finds.mask == finds.classes.index(name) if count else np.zeros(finds.size, bool)
    near_found, true = _near(found), found & _near(truth)
    return tally | {
        "hit": sum(bool((near_found[thing.box] & thing.inside).any()) for thing in things),
        "true": len(np.unique(finds.numbered[true])),
        "found pixels": int(found.sum()),
        "true pixels": int(true.sum()),
        "marked pixels": int(truth.sum()),
        "hit pixels": int((truth & near_found).sum()),
    }


def _near(pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    from scipy import ndimage

    y, x = np.ogrid[-TOLERANCE : TOLERANCE + 1, -TOLERANCE : TOLERANCE + 1]
    disc = x * x + y * y <= TOLERANCE**2
    return np.asarray(ndimage.binary_dilation(pixels, disc)) if pixels.any() else pixels


def _class_score(tally: Counter[str], pictures: int) -> ClassScore:
    precision = tally["true pixels"] / max(tally["found pixels"], 1)
    recall = tally["hit pixels"] / max(tally["marked pixels"], 1)
    f1 = 2 * precision * recall / (precision + recall or 1)
    return ClassScore(
        marked=tally["marked"],
        hit=tally["hit"],
        finds=tally["finds"],
        false=tally["finds"] - tally["true"],
        count_error=tally["miscounted"] / max(pictures, 1),
        pixel_f1=f1 if tally["exact"] > tally["boxed"] else None,
    )
