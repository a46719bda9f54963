"""Default builds on test pictures as they are, and after unnoticed and mild changes.

    python benchmarks/sturdiness.py --steel CLONE --commutators CLONE [--rows …]

The clones are of the GitHub repositories in photograph_sets.py. Run it alone, since the builds are
timed. Each figure is kept in --folder, so a stopped run carries on.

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

import sightword as sw

Picture = NDArray[Any]
"""(H, W), in levels from 0 to 255."""
Change = Callable[[Picture], Picture]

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


def right(model: sw.Model, part: sw.Split, change: Change) -> NDArray[np.bool_]:
    changed = np.stack([change(image[0].astype(float)) for image in part.images])
    pixels = changed.round().clip(0, 255).astype(np.uint8)
    return np.asarray(model.predict_proba(pixels).argmax(axis=1) == part.targets)


def accuracies(model: sw.Model, data: str | Path, **more: Change) -> Figures:
    test = sw.load_data(data, size=model.preprocessing.shape[1:]).test
    changes = {"clean": lambda picture: picture, **UNNOTICED, **MILD, **more}
    found = {name: round(100 * right(model, test, c).mean(), 2) for name, c in changes.items()}
    worst = {"unnoticed": UNNOTICED, "mild": MILD}
    return found | {f"worst {key}": min(map(found.get, names)) for key, names in worst.items()}


def garments(folder: Path, sentences: int, votes: str) -> Figures:
    out, size = folder / f"garments-{sentences}", ["--sentences", str(sentences), "--votes", votes]
    figures = timed_build(out, "--data", "fashion-mnist", *size, "--page-only")
    return figures | accuracies(sw.load_model(out / "page.sight"), "fashion-mnist")


def steel(folder: Path, clone: Path) -> Figures:
    data = sets.laid_out("steel", clone, folder / "data/steel")
    figures = timed_build(folder / "steel", "--data", str(data))
    for kind in ("page", "best"):
        model = sw.load_model(folder / f"steel/{kind}.model")
        found = accuracies(model, data, **{"blur 1%": partial(blurred, 0.01)})
        figures[kind] = found | {"dimensions": model.graph.dimensions}
    return figures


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
            hits = right(model, part, change)
            figures[f"{part_name}, {name}"] = (
                f"finds {hits[cracked].sum()} of {cracked.sum()}, with false alarms on"
                f" {(~hits[~cracked]).sum()} of {(~cracked).sum()}"
            )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, repository in (
        ("steel", sets.REPOSITORIES["steel"]),
        ("commutators", sets.COMMUTATORS),
    ):
        parser.add_argument(f"--{name}", type=Path, help=f"a clone of {repository}")
    parser.add_argument("--rows", nargs="+")
    parser.add_argument("--folder", type=Path, default=Path("build/sturdiness"))
    options = parser.parse_args()
    (folder := options.folder).mkdir(parents=True, exist_ok=True)
    rows = {
        "garments-20": partial(garments, folder, 20, "8"),
        "garments-50": partial(garments, folder, 50, "all"),
    }
    for name, measure in ("steel", steel), ("commutators", commutators):
        if clone := getattr(options, name):
            rows[name] = partial(measure, folder, clone)
    if unknown := {*(options.rows or ())} - rows.keys():
        parser.error(f"{min(unknown)} is not a row, or its clone is not given")
    print("Accuracy in % on the test pictures\n")
    for name in options.rows or rows:
        figures = kept(folder / f"{name}-figures.json", rows[name])
        print(f"{name}: {'; '.join(f'{k} {v}' for k, v in figures.items())}", flush=True)


if __name__ == "__main__":
    main()
