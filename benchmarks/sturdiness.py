"""Models on test pictures as they are, and after unnoticed and mild changes.

    python benchmarks/sturdiness.py [--model FILE DATA]... [--commutators CLONE] [--rows …]

The bundled specs run on the garments. --model adds a model that another benchmark has built, such
as build/photographs/steel/page.model with build/photographs/data/steel. The clone is of the GitHub
repository in photograph_sets.py. Each figure is kept in --folder, so a stopped run carries on.

The changes are made here, one picture at a time and at the model's own size, by other code than
that which makes the copies for fitting.
"""

import argparse
import io
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import photograph_sets as sets
from builds import timed_build
from depth import Figures, kept
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from sklearn.metrics import average_precision_score, balanced_accuracy_score

import sightword as sw
from sightword.data.marked.load import load_marked

Picture = NDArray[Any]
"""(H, W), in levels from 0 to 255."""
Change = Callable[[Picture], Picture]

GARMENTS = "fashion-mnist"
RANDOM = np.random.default_rng(1)


def noisy(sigma: float, picture: Picture) -> Picture:
    return picture + RANDOM.normal(0, sigma, picture.shape)


def compressed(quality: int, picture: Picture) -> Picture:
    Image.fromarray(picture.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def blurred(share: float, picture: Picture) -> Picture:
    return ndimage.gaussian_filter(picture, max(0.4, share * math.sqrt(picture.size)))


def moved(picture: Picture) -> Picture:
    return ndimage.shift(picture, np.round(0.05 * np.array(picture.shape)), order=0, mode="nearest")


UNNOTICED: dict[str, Change] = {
    "black at 1": lambda picture: np.maximum(picture, 1),
    "all +4": lambda picture: picture + 4,
    "noise 2": partial(noisy, 2),
    "JPEG 90": partial(compressed, 90),
}
MILD: dict[str, Change] = {
    "noise 5": partial(noisy, 5),
    "JPEG 75": partial(compressed, 75),
    "15% darker": lambda picture: 0.85 * picture,
    "blur 0.5%": partial(blurred, 0.005),
    "turn 5°": lambda picture: ndimage.rotate(picture, 5, reshape=False, order=3, mode="reflect"),
}


PAGES = "page-10", "page-20", "page-30", "page-50", "page-20-from-20000"
SPECS = {"layer1": 20_000, "full": 20_000, "wall": 20_000}
SPECS |= dict.fromkeys(["small", "linear", "accurate"], 60_000)
"""With the number of training images."""


def changed(picture: Picture, change: Change) -> NDArray[np.uint8]:
    return change(picture.astype(float)).round().clip(0, 255).astype(np.uint8)


def answers(model: sw.Model, part: sw.Split, change: Change) -> NDArray[np.str_]:
    return model.predict(np.stack([changed(image[0], change) for image in part.images]))


def under_changes(measure: Callable[[Change], float]) -> Figures:
    changes = {"clean": lambda picture: picture, **UNNOTICED, **MILD}
    found = {name: round(100 * measure(change), 2) for name, change in changes.items()}
    worst = {"unnoticed": UNNOTICED, "mild": MILD}
    return found | {f"worst {key}": min(map(found.get, names)) for key, names in worst.items()}


def accuracies(model: sw.Model, source: str | Path) -> Figures:
    """Balanced accuracy; for a page that finds, the average precision of pictures."""
    if model.graph.finds:
        test = load_marked(source).test
        pictures = [np.asarray(Image.open(each.path).convert("L")) for each in test]
        truth = [bool(each.names) for each in test]
        return under_changes(
            lambda change: average_precision_score(
                truth, [model.find(changed(each, change)).score for each in pictures]
            )
        )
    data = sw.load_data(source, size=model.preprocessing.shape[1:])
    labels = np.array(data.classes)[data.test.targets]
    return under_changes(
        lambda change: balanced_accuracy_score(labels, answers(model, data.test, change))
    )


def saved(file: str, source: str) -> Figures:
    return accuracies(sw.load_model(file), source)


def fitted(spec: str, train: int) -> Figures:
    return accuracies(sw.fit_model(spec, sw.load_data(GARMENTS, train=train)), GARMENTS)


def commutators(folder: Path, clone: Path) -> Figures:
    """Of all 52 cracked pictures, most of which it was fitted on; and of the test part alone."""
    data = sets.commutators(clone, folder / "data/commutators")
    figures = timed_build(folder / "commutators", "--data", str(data), "--page-only")
    model = sw.load_model(folder / "commutators/page.sight")
    everything = sw.load_data(data, like=model).test
    test = sw.load_data(data, size=model.preprocessing.shape[1:], group_alike=True).test
    for part_name, part in (("all", everything), ("test", test)):
        cracked = part.targets == model.classes.index("cracked")
        for name, change in {"clean": np.asarray, "mirrored": np.fliplr, "moved": moved}.items():
            hits = (answers(model, part, change) == "cracked") == cracked
            figures[f"{part_name}, {name}"] = (
                f"finds {hits[cracked].sum()} of {cracked.sum()}, with false alarms on"
                f" {(~hits[~cracked]).sum()} of {(~cracked).sum()}"
            )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", nargs=2, action="append", default=[], metavar=("FILE", "DATA"))
    parser.add_argument("--commutators", type=Path, help=f"a clone of {sets.COMMUTATORS}")
    parser.add_argument("--rows", nargs="+")
    parser.add_argument("--folder", type=Path, default=Path("build/sturdiness"))
    options = parser.parse_args()
    (folder := options.folder).mkdir(parents=True, exist_ok=True)
    rows = {name: partial(saved, f"best/{name}", GARMENTS) for name in PAGES}
    rows |= {name: partial(fitted, name, train) for name, train in SPECS.items()}
    for file, source in options.model:
        rows["-".join(Path(file).parts[-2:])] = partial(saved, file, source)
    if options.commutators:
        rows["commutators"] = partial(commutators, folder, options.commutators)
    if unknown := {*(options.rows or ())} - rows.keys():
        parser.error(f"{min(unknown)} is not a row, or its clone is not given")
    print("In % on the test pictures\n")
    for name in options.rows or rows:
        figures = kept(folder / f"{name}-figures.json", rows[name])
        print(f"{name}: {'; '.join(f'{k} {v}' for k, v in figures.items())}", flush=True)


if __name__ == "__main__":
    main()
