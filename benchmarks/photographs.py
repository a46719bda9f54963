"""`sightword build` on public photographs, beside its peers, and how far its models can be trusted.

    python benchmarks/photographs.py --steel CLONE --solar CLONE --cifar CLONE [--rows …]

The clones are of the GitHub repositories in photograph_sets.py. Run it alone, since the builds are
timed. Each figure is kept in --folder, so a stopped run carries on. Needs the `benchmarks` extra.
"""

import argparse
import runpy
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import photograph_peers as peers
import photograph_sets as sets
from builds import timed_build
from depth import Figures, kept
from PIL import Image
from sklearn.metrics import balanced_accuracy_score

import sightword as sw

DRAWS = 10
CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "as they are": lambda picture: picture,
    "turned": lambda picture: picture.transpose(Image.Transpose.ROTATE_90),
    "mirrored": lambda picture: picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "darker": lambda picture: picture.point(lambda level: round(0.7 * level)),
}


def listed(folder: Path) -> tuple[list[str], np.ndarray]:
    paths = sorted(folder.glob("*/*.*"))
    return [*map(str, paths)], np.array([path.parent.name for path in paths])


def percent(labels: np.ndarray, answers: np.ndarray) -> float:
    return round(100 * balanced_accuracy_score(labels, answers), 2)


class Benchmark:
    def __init__(self, clones: dict[str, Path], folder: Path) -> None:
        self.clones, self.folder = clones, folder
        self.data = cache(lambda name: sets.laid_out(name, clones[name], folder / "data" / name))

    def built(self, name: str, data: Path, *options: str) -> Figures:
        """One build from start to exit, and its two models on the test pictures."""

        def measure() -> Figures:
            found = timed_build(self.folder / name, "--data", str(data), *options)
            for kind in ("page", "best"):
                model = self.model(name, kind)
                test = sw.load_data(data, size=model.preprocessing.shape[1:]).test
                found[kind] = percent(np.array(model.classes)[test.targets], model.predict(test))
                found[f"{kind} dimensions"] = model.graph.dimensions
            return found | {"head": model.graph.head.kind}

        return kept(self.folder / f"{name}.json", measure)

    def model(self, name: str, kind: str = "best") -> sw.Model:
        return sw.load_model(self.folder / name / f"{kind}.model")

    def steel(self) -> Figures:
        return self.built("steel", self.data("steel"), "--sentences", "8")

    def steel_ignoring(self) -> Figures:
        data, figures = self.data("steel"), {}
        self.built("ignoring", data, "--sentences", "8", "--ignore", "turns,mirror,light")
        paths, labels = listed(data / "test")
        for name, change in CHANGES.items():
            pixels = np.stack([change(Image.open(path).convert("L")) for path in paths])
            for kind in ("best", "page"):
                answers = self.model("ignoring", kind).predict(pixels)
                figures[f"{kind}, {name}"] = percent(labels, answers)
        return figures

    def draws(self) -> list[Path]:
        whole = self.data("steel")
        return [sets.few(whole, whole.with_name(f"five-{n}"), 5, n) for n in range(DRAWS)]

    def steel_from_five(self) -> Figures:
        each = [self.built(draw.name, draw, "--sentences", "8") for draw in self.draws()]
        means = {key: round(np.mean([one[key] for one in each]), 2) for key in ("best", "page")}
        return means | {"draws": [one["best"] for one in each]}

    def solar(self) -> Figures:
        return self.built("solar", self.data("solar"))

    def cifar(self) -> Figures:
        return self.built("cifar", self.data("cifar"))

    def cifar_linear(self) -> Figures:
        return self.built("cifar-linear", self.data("cifar"), "--head", "logistic")

    def plates(self) -> Figures:
        data = self.folder / "data/plates"
        runpy.run_path(str(Path(__file__).parents[1] / "examples/plates.py"))["write"](data)
        figures, test = self.built("plates", data, "--sentences", "3"), sw.load_data(data).test
        rejected = self.model("plates", "page").predict(test.paths) == "faulty"
        faulty = test.targets == 0
        found = f"{rejected[faulty].sum()} of {faulty.sum()}"
        return figures | {"found": found, "false alarms": int(rejected[~faulty].sum())}

    def peers_on(self, name: str) -> Figures:
        (paths, labels), (test, truth) = (listed(self.data(name) / p) for p in ("train", "test"))
        figures = {}
        for peer in peers.PEERS:
            known, new = (peers.described(peer, each) for each in (paths, test))
            figures[peer] = percent(truth, peers.answers(peer, known, labels, new))
            scores = []
            for draw in self.draws() if name == "steel" else ():
                drawn = {Path(path).name for path in listed(draw / "train")[0]}
                rows = [Path(path).name in drawn for path in paths]
                scores.append(percent(truth, peers.answers(peer, known[rows], labels[rows], new)))
            figures |= {f"{peer} from five": round(np.mean(scores), 2)} if scores else {}
        return figures

    def unfamiliar(self, name: str) -> Figures:
        """The % that is flagged of noise, and of up to 1,000 test pictures of each set."""
        getattr(self, name)()
        model, random = self.model(name), np.random.default_rng(0)
        shown: dict[str, Any] = {"noise": random.integers(0, 256, (200, 200, 200), np.uint8)}
        for other in self.clones:
            shown[other] = random.permutation(listed(self.data(other) / "test")[0])[:1000].tolist()
        flagged = {key: np.array(model.unfamiliar(images)) != "" for key, images in shown.items()}
        return {key: round(100 * each.mean(), 1) for key, each in flagged.items()}

    def where(self) -> Figures:
        """How often, in %, the hottest point for the true class lies in a box."""
        self.steel()
        paths, labels = listed(self.data("steel") / "test")
        boxes = [sets.boxed(self.clones["steel"], path) for path in paths]
        figures = {"a random point": round(100 * np.mean(boxes), 1)}
        for kind in ("best", "page"):
            model, hits = self.model("steel", kind), []
            for path, label, inside in zip(paths, labels, boxes, strict=True):
                hottest = sw.explain(model, path, about=str(label), top=1).hottest
                hits.append(hottest is not None and inside[hottest[::-1]])
            figures[kind] = round(100 * np.mean(hits), 1)
        return figures

    def misses(self) -> Figures:
        """The solar cells' best spec, asked for some shares of the defective ones."""
        self.solar()
        graph, figures = self.model("solar").graph, {}
        data = sw.load_data(self.data("solar"), size=graph.images.size)
        defective = data.test.targets == data.classes.index("defective")
        for share in (None, 0.9, 0.95):
            recall = share and {"defective": share}
            model = sw.fit_model(graph, data, class_weight="balanced", recall=recall)
            alarms = model.predict(data.test) == "defective"
            found, false = alarms[defective].mean(), alarms[~defective].mean()
            figures[str(share)] = f"finds {found:.1%}, false alarms {false:.1%}"
        return figures

    def rows(self) -> dict[str, Callable[[], Figures]]:
        own = "steel steel_ignoring steel_from_five solar cifar cifar_linear plates where misses"
        found = {name.replace("_", "-"): getattr(self, name) for name in own.split()}
        for name in sets.REPOSITORIES:
            found[f"{name}-peers"] = partial(self.peers_on, name)
            found[f"{name}-unfamiliar"] = partial(self.unfamiliar, name)
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, repository in sets.REPOSITORIES.items():
        parser.add_argument(f"--{name}", type=Path, required=True, help=f"a clone of {repository}")
    parser.add_argument("--rows", nargs="+", choices=Benchmark({}, Path()).rows())
    parser.add_argument("--folder", type=Path, default=Path("build/photographs"))
    options = parser.parse_args()
    (options.folder / "rows").mkdir(parents=True, exist_ok=True)
    clones = {name: getattr(options, name) for name in sets.REPOSITORIES}
    rows = Benchmark(clones, options.folder).rows()
    print("Balanced accuracy in % on the test pictures, unless a figure says otherwise\n")
    for name in options.rows or rows:
        figures = kept(options.folder / f"rows/{name}.json", rows[name])
        print(f"{name}: {'; '.join(f'{k} {v}' for k, v in figures.items())}", flush=True)


if __name__ == "__main__":
    main()
