"""`sightword build` on public sets with marks, beside its peers, and the speed of its pages.

    python benchmarks/finding.py --commutators CLONE --roads CLONE --cells CLONE --blood CLONE

The clones are of the GitHub repositories in finding_sets.py. Run it alone, since the builds are
timed. Each figure is kept in --folder, so a stopped run carries on. Needs the `benchmarks` extra.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

import finding_sets as sets
import numpy as np
import torch
from builds import timed_build
from depth import Figures, kept
from finding_peers import Array, Forest, Patches
from PIL import Image
from scipy import ndimage
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

import sightword as sw
from sightword.data.marked.load import MarkedPicture, MarkedSet, held_out, load_marked

MODELS = {"page": "page.sight", "best": "best.model"}
CRACKED = {"all": None, "five": 5, "good": 0}
DISC = np.hypot(*np.ogrid[-2:3, -2:3]) <= 2
LEVELS = np.arange(0.1, 0.96, 0.05)
HUGE = """
import re, sys, numpy as np, sightword as sw
from PIL import Image
frame = np.asarray(Image.open(sys.argv[2]))
sw.load_model(sys.argv[1]).find(np.tile(frame, (6, 15))[:7072, :7072]).to_frame()
# getrusage would report the peak of the process that started this one.
print(int(re.search("VmHWM:[^0-9]*([0-9]+)", open("/proc/self/status").read())[1]) / 1e6)
"""


def masks(picture: MarkedPicture, classes: Sequence[str]) -> Array:
    """(classes, H, W)."""
    found = np.zeros((len(classes), *Image.open(picture.path).size[::-1]), bool)
    for thing in picture.things(found.shape[1:]):
        found[classes.index(thing.name)][thing.box] |= thing.inside
    return found


def pixel_f1(pairs: Iterable[tuple[Array, Array]]) -> float:
    """Of (found, marked) masks, within 2 pixels, over all the pictures' pixels together."""
    sums = np.zeros(4)
    for found, marked in pairs:
        near_found, near_marked = (ndimage.binary_dilation(each, DISC) for each in (found, marked))
        sums += [
            (found & near_marked).sum(),
            found.sum(),
            (marked & near_found).sum(),
            marked.sum(),
        ]
    precision, recall = sums[::2] / sums[1::2].clip(min=1)
    return round(200 * precision * recall / (precision + recall or 1), 1)


def centre_f1(pairs: Iterable[tuple[Array, MarkedPicture]], name: str) -> float:
    """A find is true if its centre lies in a box of its class that no larger find has taken."""
    true, every = 0, 0
    for found, picture in pairs:
        boxes = [thing.box for thing in picture.things(found.shape) if thing.name == name]
        numbers, count = ndimage.label(found, np.ones((3, 3)))
        every += count + len(boxes)
        by_size = np.argsort(-np.bincount(numbers.ravel())[1:]) + 1
        for y, x in ndimage.center_of_mass(found, numbers, by_size) if count else ():
            inside = (
                b for b in boxes if b[0].start <= y < b[0].stop and b[1].start <= x < b[1].stop
            )
            if box := next(inside, None):
                boxes.remove(box)
                true += 1
    return round(200 * true / max(every, 1), 1)


class Benchmark:
    def __init__(self, clones: dict[str, Path], folder: Path) -> None:
        self.clones, self.folder = clones, folder
        self.data = cache(self._data)

    def _data(self, name: str) -> MarkedSet:
        """``name`` is a set's, or for the commutators ``all-0`` to ``good-2``."""
        place, (kind, _, fold) = self.folder / "data" / name, name.partition("-")
        if not fold:
            return load_marked(getattr(sets, name)(self.clones[name], place))
        parts = [*sets.commutator_folds(self.clones["commutators"])][int(fold)]
        return load_marked(sets.commutators(place, *parts, CRACKED[kind]))

    def built(self, name: str, *options: str) -> tuple[Figures, dict[str, sw.Model]]:
        out = self.folder / name
        figures = timed_build(out, "--data", self.data(name).name, *options)
        models = {key: sw.load_model(out / file) for key, file in MODELS.items()}
        return figures | {"sentences": models["page"].graph.dimensions}, models

    def magnify(self, name: str) -> float:
        return sw.read_spec(self.folder / name / "page.sight").images.magnify or 1

    def ranked(self, name: str, score: Callable[[Image.Image], float]) -> float:
        test = self.data(name).test
        measure = roc_auc_score if name.startswith("good") else average_precision_score
        scores = [score(Image.open(each.path)) for each in test]
        return round(100 * measure([bool(each.names) for each in test], scores), 1)

    def commutators(self, name: str) -> Figures:
        options = ["--good-only"] if name.startswith("good") else ["--sentences", "8"]
        figures, models = self.built(name, *options)
        for key, model in models.items():
            figures[key] = self.ranked(name, lambda picture, own=model: own.find(picture).score)
        score = sw.score_finds(models["page"], self.data(name))
        clear = score.pictures - score.marked_pictures
        verdicts = f"{score.caught} of {score.marked_pictures}, and {score.false_alarms} of {clear}"
        return figures | {"the page finds something in": verdicts}

    def forest(self, name: str, pictures: Sequence[MarkedPicture], blur: float = 0) -> Forest:
        targets = [masks(each, self.data(name).classes).astype(np.float32) for each in pictures]
        targets = [ndimage.gaussian_filter(each, blur, axes=(1, 2)) for each in targets]
        return Forest([each.path for each in pictures], targets, self.magnify(name))

    def commutator_peer(self, name: str) -> Forest | Patches:
        train = self.data(name).train
        if name.startswith("good"):
            return Patches([each.path for each in train], self.magnify(name))
        return self.forest(name, train)

    def commutators_peer(self, name: str) -> Figures:
        return {"peer": self.ranked(name, self.commutator_peer(name).score)}

    def forest_masks(
        self, name: str, measures: dict[int, Callable[..., float]]
    ) -> dict[int, float]:
        """For each class, a level and a smoothing are chosen on held-out training pictures."""
        data, (fitted, held) = self.data(name), held_out(self.data(name).train)
        forest = self.forest(name, fitted)
        maps = {each.path: forest.maps(Image.open(each.path)) for each in held + data.test}

        def value(pictures: Sequence[MarkedPicture], index: int, setting: tuple) -> float:
            def found(each: MarkedPicture) -> Array:
                own = ndimage.gaussian_filter(maps[each.path][index], setting[1]) > setting[0]
                return np.asarray(Image.fromarray(own).resize(Image.open(each.path).size))

            return measures[index]((found(each), each) for each in pictures)

        settings = [(level, blur) for level in LEVELS[::2] for blur in (0, 2)]
        return {
            n: value(data.test, n, max(settings, key=partial(value, held, n))) for n in measures
        }

    def road_f1(self, pairs: Iterable[tuple[Array, MarkedPicture]]) -> float:
        return pixel_f1((found, masks(each, ["marked"])[0]) for found, each in pairs)

    def roads(self) -> Figures:
        (figures, models), test = self.built("roads", "--sentences", "12"), self.data("roads").test
        for key, model in models.items():
            figures[key] = self.road_f1((model.find(each.path).mask > 0, each) for each in test)
        return figures

    def roads_peer(self) -> Figures:
        return {"peer": self.forest_masks("roads", {0: self.road_f1})[0]}

    def count_error(self, count: Callable[[Path], float]) -> float:
        test = self.data("cells").test
        return round(np.mean([abs(count(p.path) - masks(p, ["marked"]).sum()) for p in test]), 2)

    def cells(self) -> Figures:
        figures, models = self.built("cells", "--count")
        for key, model in models.items():
            figures[key] = self.count_error(lambda path, own=model: own.find(path).count)
        return figures

    def cells_peer(self) -> Figures:
        """It learns a density, and is scaled to count right on the training pictures."""
        train = self.data("cells").train
        forest = self.forest("cells", train, blur=2.5)
        counted = sum(forest.maps(Image.open(each.path)).sum() for each in train)
        scale = sum(masks(each, ["marked"]).sum() for each in train) / counted
        return {"peer": self.count_error(lambda path: scale * forest.maps(Image.open(path)).sum())}

    def blood(self) -> Figures:
        (figures, models), test = self.built("blood"), self.data("blood").test
        for key, model in models.items():
            found = [model.find(each.path).mask for each in test]
            for index, name in enumerate(model.classes[1:], 1):
                pairs = zip((mask == index for mask in found), test, strict=True)
                figures[f"{key} {name}"] = centre_f1(pairs, name)
        return figures

    def blood_peer(self) -> Figures:
        classes = self.data("blood").classes
        measures = {
            n: partial(centre_f1, name=name) for n, name in enumerate(classes) if name != "RBC"
        }
        return {f"peer {classes[n]}": f1 for n, f1 in self.forest_masks("blood", measures).items()}

    def speed(self) -> Figures:
        """On one commutator frame and one thread. Rivals take turns; each keeps its best time."""
        path = self.data("all-0").test[0].path
        frame, pages = (
            Image.open(path),
            {n: self.folder / n / "page.sight" for n in ("all-0", "good-0")},
        )
        frame.load()
        rivals = {f"{n} peer": partial(self.commutator_peer(n).score, frame) for n in pages}
        for name, page in pages.items():
            model = sw.load_model(page)
            rivals[f"{name} page"] = lambda own=model: own.find(frame).count
        best = sw.load_model(self.folder / "all-0/best.model")
        rivals["all-0 best"] = lambda: best.find(frame).count
        torch.set_num_threads(1)
        times = dict.fromkeys(rivals, np.inf)
        with threadpool_limits(1):
            for name in [*rivals] * 7:
                started = time.perf_counter()
                rivals[name]()
                times[name] = min(times[name], 1000 * (time.perf_counter() - started))
        huge = [sys.executable, "-c", HUGE, pages["all-0"], path]
        gigabytes = float(subprocess.run(huge, capture_output=True, check=True).stdout)
        milliseconds = {f"{name}, ms": round(each, 1) for name, each in times.items()}
        return milliseconds | {"GB for 50 megapixels": round(gigabytes, 2)}

    def rows(self) -> dict[str, Callable[[], Figures]]:
        found: dict[str, Callable[[], Figures]] = {}
        for name in (f"{kind}-{fold}" for kind in CRACKED for fold in range(3)):
            found[name] = partial(self.commutators, name)
            found[f"{name}-peer"] = partial(self.commutators_peer, name)
        own = "roads roads_peer cells cells_peer blood blood_peer speed"
        return found | {name.replace("_", "-"): getattr(self, name) for name in own.split()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, repository in sets.REPOSITORIES.items():
        parser.add_argument(f"--{name}", type=Path, required=True, help=f"a clone of {repository}")
    parser.add_argument("--rows", nargs="+", choices=Benchmark({}, Path()).rows())
    parser.add_argument("--folder", type=Path, default=Path("build/finding"))
    options = parser.parse_args()
    (options.folder / "rows").mkdir(parents=True, exist_ok=True)
    clones = {name: getattr(options, name) for name in sets.REPOSITORIES}
    rows = Benchmark(clones, options.folder).rows()
    for name in options.rows or rows:
        figures = kept(options.folder / f"rows/{name}.json", rows[name])
        print(f"{name}: {'; '.join(f'{k} {v}' for k, v in figures.items())}", flush=True)


if __name__ == "__main__":
    main()
