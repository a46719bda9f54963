"""Which mild changes of a picture a model can be fitted to withstand.

A change is left out if the classes really differ by it, as sharp and blurred pictures do by blur.
That shows as a clear rise in the errors of a quick model whose pictures have all had that change.
"""

import math
import warnings
from collections.abc import Collection, Iterable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.compile import compile_spec
from ..data.changes import (
    MILD,
    Change,
    Ignorable,
    Mild,
    Variation,
    Varied,
    change_in_place,
    ignorable_named,
    required_by,
    with_mild,
)
from ..data.dataset import Dataset, Split
from ..errors import SightwordError
from ..graph.graph import Graph
from ..runtime.extract import extract
from ..wording import listing
from .fitting import ClassWeight
from .leave_one_out import Errors, LeaveOneOut, standard_error

_MOST, _FEWEST, _PIXELS = 800, 200, 8_000_000
"""The pictures that are looked at: as many as have so many pixels, within those bounds."""
_RISE = 0.15
"""The least rise that counts, as a share of what the quick model gains over guessing."""
_NOUNS: dict[Mild, str] = {
    "light": "light",
    "noise": "noise",
    "blur": "focus",
    "tilt": "small turns",
    "place": "small shifts",
}


def ignored_in_fitting(names: str | Iterable[str]) -> tuple[Ignorable, ...]:
    """``fit --ignore``."""
    ignore = ignorable_named(names)
    for name in (name for name in ignore if name in ("turns", "mirror")):
        form = "with any turn" if name == "turns" else "with mirror"
        raise SightwordError(f"fitting alone cannot ignore `{name}`; write `{form}`, or use build")
    return ignore


def varied_for(
    graph: Graph, data: Dataset, weight: ClassWeight = None, ignore: Collection[Ignorable] = ()
) -> Varied:
    """The training images that a spec is fitted on. Warns of a change that it will depend on."""
    if not (graph.head.sturdy or ignore) or not graph.dimensions:
        return Varied.unchanged(data.train)
    variation = variation_for(data.train, data.classes, weight, ignore, graph)
    if variation.left_out:
        warnings.warn(dependence(variation), stacklevel=4)
    return variation.applied(data.train)


def variation_for(
    train: Split,
    classes: tuple[str, ...],
    weight: ClassWeight = None,
    ignore: Collection[Ignorable] = (),
    graph: Graph | None = None,
) -> Variation:
    """``graph`` has sentences that may see more of the classes than the general ones do."""
    channels, *size = train.images.shape[1:]
    most = min(max(_PIXELS // math.prod(size), _FEWEST), _MOST)
    judge, required = LeaveOneOut.of(train, classes, weight, most), required_by(ignore)
    if len(judge.pictures) < 4:
        return Variation(MILD, required)
    general = _general(min(size), channels)
    graphs = [*general, graph] if graph and graph.dimensions else general

    def errors(images: NDArray[Any]) -> Errors:
        return min((judge.errors(extract(each, images)) for each in graphs), key=np.mean)

    plain = errors(np.asarray(judge.pictures.images))

    def tells(kind: Mild) -> bool:
        images, random = np.array(judge.pictures.images), np.random.default_rng(0)
        draw = partial(with_mild, Change(), kind, random, math.sqrt(math.prod(size)))
        change_in_place(images, np.arange(len(images)), draw)
        rise = errors(images) - plain
        least = max(_RISE * (judge.guessing - plain.mean()), 3 * standard_error(rise))
        return bool(rise.mean() > least)

    return Variation(tuple(k for k in MILD if k in required or not tells(k)), required)


def dependence(variation: Variation) -> str:
    """What to tell the user of the changes that were left out."""
    nouns = listing([_NOUNS[kind] for kind in variation.left_out], "and")
    return f"the classes differ by {nouns}, so the model depends on {nouns} staying as in training"


@cache
def _general(side: int, channels: int) -> list[Graph]:
    """One spec for what a picture has anywhere, and one for where."""
    scales = [scale for scale in (1, 2, 4) if scale == 1 or 10 * scale <= side]
    marks = "edge all", "brightline all", "darkline all", "brightspot", "darkspot"
    lines = [f"{mark} scale {scale}" for scale in scales for mark in marks]
    hues = ["redder", "greener", "yellower", "bluer"]
    tones = ["pixel", *{1: [], 3: hues}.get(channels, [f"channel {n}" for n in range(channels)])]
    anywhere = [
        "layer amounts grid=1 power=0.5 normalise=none orientations=4",
        *lines,
        *tones,
        "band all",
        "layer peaks grid=1 power=0.5 normalise=none pool=max",
        *lines,
        *tones,
    ]
    where = [
        f"layer places grid={min(5, side)} pool=smooth power=0.5 normalise=none orientations=4",
        f"rise all scale {scales[-1]}",
        *tones,
    ]
    return [compile_spec("\n".join(each)) for each in (anywhere, where)]
